//! A run from its request to its report, on this machine's threads.

mod export;
mod keep;

use std::sync::{Arc, OnceLock};

pub use keep::keep_in_history;

use super::context::RunContext;
use super::exec::{self, Executor, Exports};
use super::inputs::{self, BASELINE, OUTPUT};
use super::plan::{End, Flow, Key, Plan};
use super::request::Request;
use super::state::State;
use super::{headers, select, verdict};
use crate::error::{Code, Result};
use crate::exchange::Sorter;
use crate::report::{Export, Report};
use crate::suite::Suite;

/// A run that is ready to start: its inputs are found, gated and held against the pin, and its plan is made.
pub struct Job {
    pub(super) run: RunContext,
    /// It covers every file, and a cluster asks for it at every step.
    pub(super) digest: OnceLock<String>,
}

impl Job {
    /// Prepares a run. No record is judged yet.
    pub fn new(suite: &Suite, request: &Request) -> Result<Job> {
        let request = request.start();
        request.violations.as_deref().map(Export::of_path).transpose()?;
        let cases = select::cases(&suite.0, &request.only)?;
        let mut inputs = inputs::find(&suite.0, &request)?.inputs;
        inputs::choose_slice_fields(&mut inputs, &request.slices)?;
        let mut plan = Plan::new(&suite.0, &inputs, &cases)?;
        let mut splits = inputs.table(OUTPUT).table.splits().iter();
        if request.rejects.is_some() && splits.any(|split| !split.is_cheap_to_reread) {
            plan.scans[OUTPUT].keep_records(None);
        }
        Ok(Job { run: RunContext::new(suite, &request, Arc::new(inputs), plan)?, digest: OnceLock::new() })
    }

    /// Prepares and runs a job, and adds its result to the history.
    pub(crate) fn judge(suite: &Suite, request: &Request) -> Result<Report> {
        let job = Job::new(suite, request);
        let settled = job.as_ref().map_or_else(|_| request.clone(), Job::settled_request);
        let outcome = job.and_then(Job::run);
        keep_in_history(suite, &settled, &outcome)?;
        outcome
    }

    /// The request with its time and what the history gave, so that another machine prepares the same job.
    pub fn settled_request(&self) -> Request {
        let inputs = &self.run.inputs;
        let now = inputs.now.map(|now| now.to_string());
        Request { now, recall: inputs.recall.clone(), ..self.run.request.clone() }
    }

    /// Reads everything, and gives the report. It does not add that to the history.
    pub fn run(mut self) -> Result<Report> {
        let counts = self.count(&self.files_to_count())?;
        self.set_counts(&counts);
        if let Some(run) = self.in_lockstep()?.filter(exec::starts_in_step) {
            // Whatever ends this attempt, the plain one finds it again if it is a fault of the input.
            if let Ok((state, exports)) = exec::execute(&run) {
                return self.conclude_and_export(&run, state, exports);
            }
        }
        let prefiltered = self.prefiltered()?;
        let run = prefiltered.as_ref().unwrap_or(&self.run);
        let (state, exports) = exec::execute(run)?;
        self.conclude_and_export(run, state, exports)
    }

    fn conclude_and_export(&self, run: &RunContext, mut state: State, mut exports: Exports) -> Result<Report> {
        let report = conclude(run, &mut state, &mut exports.violations)?;
        export::violations(run, &state, &report, &mut exports.violations)?;
        // The plain plan reads the output without its baseline.
        export::rejects(&self.run, &state, &report, exports)?;
        Ok(report)
    }

    /// The same run with its two sides read in lockstep, if they can be.
    fn in_lockstep(&self) -> Result<Option<RunContext>> {
        let plan = self.run.plan.with_lockstep(&self.run.suite.0, &self.run.inputs)?;
        Ok(plan.map(|plan| self.run.with_plan(plan)))
    }

    /// The same run with a prefilter, if one applies and pays on the first records.
    fn prefiltered(&self) -> Result<Option<RunContext>> {
        let Some(run) = self.with_prefilter(&[])? else { return Ok(None) };
        if exec::prefilter_pays(&run)? {
            return Ok(Some(run));
        }
        let Some(run) = self.with_prefilter(&exec::volatile_fields(&run))? else { return Ok(None) };
        Ok(exec::prefilter_pays(&run)?.then_some(run))
    }

    fn with_prefilter(&self, volatile: &[String]) -> Result<Option<RunContext>> {
        let plan = self.run.plan.with_prefilter(&self.run.suite.0, &self.run.inputs, volatile)?;
        Ok(plan.map(|plan| self.run.with_plan(plan)))
    }

    /// The files whose records must be counted before records can be paired by position.
    pub fn files_to_count(&self) -> Vec<usize> {
        let sends_by_position = |flow: &Flow| matches!(&flow.end, End::Send(send) if matches!(send.key, Key::Ordinal));
        if !self.run.plan.scans[OUTPUT].flows.iter().any(|from| sends_by_position(&from.flow)) {
            return Vec::new();
        }
        let all_but_last = |table: usize| {
            let splits = &self.run.inputs.table(table).splits;
            splits.start..splits.end.saturating_sub(1)
        };
        all_but_last(OUTPUT).chain(all_but_last(BASELINE)).collect()
    }

    /// Counts the records of these files.
    pub fn count(&self, files: &[usize]) -> Result<Vec<(usize, u64)>> {
        if files.is_empty() {
            return Ok(Vec::new());
        }
        Executor::new(&self.run)?.count(files)
    }

    /// Takes the counts of all of [`Job::files_to_count`], in that order.
    pub fn set_counts(&mut self, counts: &[(usize, u64)]) {
        let records_before = &mut self.run.records_before;
        for (file, records) in counts {
            records_before[file + 1] = records_before[*file] + records;
        }
    }
}

/// From what all steps have found to the report.
pub fn conclude(run: &RunContext, state: &mut State, violations: &mut Sorter) -> Result<Report> {
    confirm(run, state)?;
    headers::compare(run, state, violations)?;
    verdict::report(run, state)
}

/// The last part of the gate: every table has records, and nothing has changed since it was listed.
pub fn confirm(run: &RunContext, state: &State) -> Result<()> {
    run.may_go_on()?;
    confirm_inputs(run, state).map_err(|error| run.inputs.redact(error))
}

fn confirm_inputs(run: &RunContext, state: &State) -> Result<()> {
    let inputs = &run.inputs;
    if let Some(unread) = (0..inputs.split_count()).find(|split| !state.splits.contains_key(split)) {
        return Err(Code::NotFinished.because(format!("{} was not read", inputs.split(unread).place)));
    }
    for input in inputs.tables.iter().flatten() {
        input.table.confirm_unchanged()?;
        if !input.spec.allow_empty && state.records_in(&input.splits) == 0 {
            let records = if input.spec.read.records.is_some() { " at `input.records`" } else { "" };
            return Err(Code::Empty.because(format!(
                "{}: it has no records{records}; if that can be right, set `input.allow_empty`",
                input.location(&inputs.redactor)
            )));
        }
        headers::refuse_lone_headers(inputs, input, state)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests;
