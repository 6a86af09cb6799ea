//! Executes a plan: scans the tables, and then reduces the exchanges round by round.
//!
//! Each thread takes batches through a `Pipeline` of its own for each flow. The operator at its end owns what is
//! under way, and whatever is final goes to that thread's `Results`.

mod aggregate;
mod check;
mod explain;
mod explode;
mod filter;
mod in_order;
mod lockstep;
mod open_split;
mod operator;
mod pair_key;
mod part;
mod pipeline;
mod pool;
mod prefilter;
mod rejects;
mod results;
mod scan;
mod send;
mod sequence_rows;
mod slicing;
mod stages;
mod table_flows;

use std::ops::Range;
use std::sync::Arc;

pub use lockstep::starts_in_step;
use part::Part;
use pool::Pool;
pub use prefilter::{pays as prefilter_pays, volatile_fields};
pub use rejects::RejectedRecords;
use results::Results;
pub use results::{Exports, Runs};
use scan::{Reading, Scanner};
use stages::StageWorker;

use super::context::RunContext;
use super::inputs::{BASELINE, OUTPUT};
use super::plan::{Prefilter, Scan};
use super::rejected::Rejected;
use super::state::State;
use crate::error::Result;
use crate::exchange::{PARTITIONS, Sorter};
use crate::read::Family;

/// More rejected records than this are picked from a reading of all.
const MAX_LOCATORS: usize = 250_000;

/// All steps of a run. It gives what they found, and what is to be exported.
pub fn execute(run: &RunContext) -> Result<(State, Exports)> {
    run.request.control.start(run.inputs.size());
    let mut executor = Executor::new(run)?;
    let mut runs = Runs::new(run);
    executor.scan(&Vec::from_iter(0..run.inputs.split_count()))?;
    if let Some(prefilter) = &run.plan.prefilter {
        executor.hand_over(&mut runs);
        executor.reread_unsettled(prefilter, &mut runs)?;
    }
    if let Some(plan) = &run.plan.lockstep {
        executor.hand_over(&mut runs);
        lockstep::confirm_keys(plan, &runs, &mut executor.pool)?;
        runs.release(plan.paired_keys);
        runs.release(plan.unpaired_keys);
    }
    for round in 1..=run.plan.rounds() {
        executor.hand_over(&mut runs);
        executor.reduce(round, &runs, 0..PARTITIONS)?;
        for (number, exchange) in run.plan.exchanges.iter().enumerate() {
            if exchange.round == round {
                runs.release(number);
            }
        }
    }
    Ok(executor.finish())
}

/// The threads of a run, and the results of each.
pub struct Executor<'r> {
    run: &'r RunContext,
    pool: Pool<Results<'r>>,
}

impl<'r> Executor<'r> {
    pub fn new(run: &'r RunContext) -> Result<Self> {
        let is_small = run.inputs.size() < run.request.chunk_size as u64;
        let threads = if is_small { 1 } else { run.threads };
        Ok(Executor { run, pool: Pool::new((0..threads).map(|_| Results::new(run)).collect())? })
    }

    /// Takes these splits through the flows of their tables.
    pub fn scan(&mut self, splits: &[usize]) -> Result<()> {
        self.read(splits, &self.run.plan.scans, Reading::First)
    }

    /// How many records each of these splits has.
    pub fn count(mut self, splits: &[usize]) -> Result<Vec<(usize, u64)>> {
        let no_flows: Vec<Scan> = self.run.plan.scans.iter().map(|_| Scan::default()).collect();
        self.read(splits, &no_flows, Reading::First)?;
        let (state, _) = self.finish();
        Ok(state.splits.into_iter().map(|(number, split)| (number, split.records)).collect())
    }

    fn read(&mut self, splits: &[usize], scans: &[Scan], reading: Reading<'_>) -> Result<()> {
        let requests = scan::requests(self.run, scans, reading);
        let scanner = Scanner::new(self.run, scans, &requests, splits);
        let flushed = self.pool.on_each(|results| scanner.work(results));
        scanner.finish().map_err(|error| self.run.inputs.redact(error))?;
        flushed
    }

    /// Settles what the prefilter can, and reads the other records again for the cases that it serves.
    fn reread_unsettled(&mut self, prefilter: &Prefilter, runs: &mut Runs<'_>) -> Result<()> {
        let (settlement, changed) = prefilter::settle(self.run, prefilter, runs, &mut self.pool)?;
        for exchange in prefilter.exchanges {
            runs.release(exchange);
        }
        let Some(mut unsettled) = settlement.unsettled else {
            let splits: Vec<usize> =
                [OUTPUT, BASELINE].iter().flat_map(|side| self.run.inputs.table(*side).splits.clone()).collect();
            return self.read(&splits, &prefilter.rereads, Reading::AllAgain);
        };
        for (case, _) in &prefilter.cases {
            self.pool.first().count_as_held(*case, settlement.settled);
        }
        if let [(case, _)] = prefilter.cases[..] {
            self.pool.first().count_as_broken(case, changed);
        }
        unsettled.sort_unstable_by_key(|locator| locator.position);
        let mut splits: Vec<usize> = unsettled.iter().map(|locator| locator.position.file as usize).collect();
        splits.dedup();
        self.read(&splits, &prefilter.rereads, Reading::SomeAgain(&unsettled))
    }

    /// Reads the output again, and gives the chunks of these records.
    pub fn fetch(mut self, rejected: &Arc<Rejected>) -> Result<Sorter> {
        let mut scans: Vec<Scan> = self.run.plan.scans.iter().map(|_| Scan::second()).collect();
        scans[OUTPUT].keep_records(Some(rejected.clone()));
        let splits = rejected.files();
        // Only in columns does a position say where a record lies.
        let can_skip = splits.iter().all(|split| self.run.inputs.split(*split).family == Some(Family::Arrow));
        match rejected.locators(MAX_LOCATORS).filter(|_| can_skip) {
            Some(locators) => self.read(&splits, &scans, Reading::SomeAgain(&locators))?,
            None => self.read(&splits, &scans, Reading::AllAgain)?,
        }
        let (_, exports) = self.finish();
        Ok(exports.records)
    }

    /// Runs the stages of one round on these partitions.
    pub fn reduce(&mut self, round: usize, runs: &Runs<'_>, partitions: Range<usize>) -> Result<()> {
        let run = self.run;
        let whole = Part { runs, partitions };
        let mut tasks = Vec::new();
        for (number, stage) in run.plan.stages.iter().enumerate().filter(|(_, stage)| stage.round == round) {
            tasks.extend(whole.divide(&stage.reducer.exchanges()).map(|part| (number, part)));
        }
        self.pool.share_out(&tasks, |results, tasks| {
            let mut worker = StageWorker::new(run);
            for (stage, part) in tasks {
                worker.reduce(*stage, part, results)?;
            }
            worker.flush(results)
        })
    }

    /// Moves the finished runs of all threads to the lists of their exchanges.
    pub fn hand_over(&mut self, runs: &mut Runs<'_>) {
        for results in self.pool.states() {
            results.hand_over(runs);
        }
    }

    pub fn finish(self) -> (State, Exports) {
        let mut state = State::new(&self.run.plan);
        let mut exports = Exports::default();
        for results in self.pool.into_states() {
            state.merge(results.state, self.run.example_limit());
            exports.merge(results.exports);
        }
        (state, exports)
    }
}
