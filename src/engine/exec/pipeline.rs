//! One flow of the plan, as one thread runs it: its steps, and then its operator.

use super::aggregate::Aggregator;
use super::check::Checker;
use super::explode::explode;
use super::in_order::InOrder;
use super::operator::Operator;
use super::results::Results;
use super::send::Sender;
use super::{filter, slicing};
use crate::batch::{Batch, Position};
use crate::engine::context::RunContext;
use crate::engine::plan::{End, Flow, Reducer, Step};
use crate::engine::slices::Counted;
use crate::error::Result;
use crate::expr::evaluate;
use crate::value::Arena;

pub struct Pipeline<'r> {
    flow: &'r Flow,
    slots: usize,
    end: Option<Box<dyn Operator<'r> + 'r>>,
}

impl<'r> Pipeline<'r> {
    pub fn new(run: &'r RunContext, flow: &'r Flow) -> Self {
        let end: Option<Box<dyn Operator<'r> + 'r>> = match &flow.end {
            End::Nothing => None,
            End::Check(check) => Some(Box::new(Checker(check))),
            End::Send(send) => Some(Box::new(Sender::new(run, send))),
            End::Fold(folding) => Some(Box::new(Aggregator::new(run, flow.case, folding))),
            End::InOrder { edges, stage } => {
                let stage = &run.plan.stages[*stage];
                let Reducer::Sequence(sequence) = &stage.reducer else { unreachable!("the plan names a sequence") };
                Some(Box::new(InOrder::new(run, edges, sequence, Box::new(Pipeline::new(run, &stage.then)))))
            }
        };
        Pipeline { flow, slots: run.plan.cases[flow.case].slots, end }
    }

    pub fn case(&self) -> usize {
        self.flow.case
    }

    /// A batch for this flow, in which every slot is missing.
    pub fn batch<'a>(&self, positions: &'a [Position]) -> Batch<'a> {
        Batch::new(positions, self.slots)
    }

    /// What the steps make of a batch, without the operator at the end.
    pub fn run_steps<'a>(&self, mut batch: Batch<'a>, results: &mut Results<'_>, arena: &'a Arena) -> Result<Batch<'a>>
    where
        'r: 'a,
    {
        let case = self.flow.case;
        for step in &self.flow.steps {
            if batch.positions.is_empty() {
                break;
            }
            match step {
                Step::Compute(slot, expr) => batch.columns[*slot] = evaluate(expr, &batch, arena),
                Step::Select(selection) => batch = filter::select(case, selection, batch, results, arena)?,
                Step::Key(guard) => batch = filter::guard_key(case, guard, batch, results, arena)?,
                Step::Count(counter) => filter::count_drops(case, counter, &batch, results, arena),
                Step::CountSlices(slicer) => {
                    slicing::count_all(slicer, Counted::Reached { case }, &batch, results, arena)
                }
                Step::Explode { list, elements, kept } => {
                    batch = explode(evaluate(list, &batch, arena), elements, kept, &batch, arena);
                    results.tally(case).elements += batch.len() as u64;
                }
            }
        }
        Ok(batch)
    }
}

/// A pipeline takes an empty batch too.
impl<'r> Operator<'r> for Pipeline<'r> {
    fn push<'a>(&mut self, batch: Batch<'a>, results: &mut Results<'_>, arena: &'a Arena) -> Result<()>
    where
        'r: 'a,
    {
        let batch = self.run_steps(batch, results, arena)?;
        match &mut self.end {
            Some(end) if !batch.positions.is_empty() => end.push(batch, results, arena),
            _ => Ok(()),
        }
    }

    fn flush(&mut self, results: &mut Results<'_>) -> Result<()> {
        self.end.as_mut().map_or(Ok(()), |end| end.flush(results))
    }
}
