//! The stages: each takes some partitions of its exchanges, and turns their rows back into batches.

mod groups;
mod index;
mod lookup;
mod pairs;
mod repeats;
mod sequence;
mod task;

use std::collections::BTreeMap;

use task::Task;

use super::operator::Operator;
use super::part::{Buffers, Part};
use super::pipeline::Pipeline;
use super::results::Results;
use crate::engine::context::RunContext;
use crate::engine::plan::Reducer;
use crate::error::Result;

/// One thread's share of a round.
pub struct StageWorker<'r> {
    run: &'r RunContext,
    /// What follows each stage that this thread has worked on.
    pipelines: BTreeMap<usize, Pipeline<'r>>,
    buffers: Buffers,
}

impl<'r> StageWorker<'r> {
    pub fn new(run: &'r RunContext) -> Self {
        StageWorker { run, pipelines: BTreeMap::new(), buffers: Buffers::default() }
    }

    pub fn reduce(&mut self, number: usize, part: &Part<'_>, results: &mut Results<'r>) -> Result<()> {
        self.run.may_go_on()?;
        let stage = &self.run.plan.stages[number];
        let next = self.pipelines.entry(number).or_insert_with(|| Pipeline::new(self.run, &stage.then));
        let mut task = Task { next, results };
        let buffers = &mut self.buffers;
        match &stage.reducer {
            Reducer::Repeats(plan) => repeats::reduce(plan, part, &mut task, buffers),
            Reducer::Pairs(plan) => pairs::reduce(plan, part, &mut task, buffers),
            Reducer::Lookup(plan) => lookup::reduce(plan, part, &mut task, buffers),
            Reducer::Sequence(plan) => sequence::reduce(plan, part, &mut task, buffers),
            Reducer::Groups(plan) => groups::reduce(plan, part, &mut task, buffers),
        }
    }

    pub fn flush(&mut self, results: &mut Results<'_>) -> Result<()> {
        self.pipelines.values_mut().try_for_each(|pipeline| pipeline.flush(results))
    }
}
