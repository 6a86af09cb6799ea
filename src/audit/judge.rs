//! Judges the output with some damage, against the same baseline, sources and history each time.

use std::sync::Arc;

use super::reach;
use crate::engine::{
    BASELINE, Control, FIRST_SOURCE, GivenTable, GivenTables, Inputs, Job, OUTPUT, PinPolicy, Request, find_inputs,
};
use crate::error::{Error, Result};
use crate::report::{CaseResult, Outcome, Report};
use crate::snapshot::{Damage, Snapshot, SnapshotTable};
use crate::suite::{Origin, Suite};
use crate::table::Table;

pub struct Judge<'j> {
    pub suite: &'j Suite,
    pub inputs: Inputs,
    pub snapshot: Arc<Snapshot>,
    /// It has every input but the output.
    pub request: Request,
    /// The caller's, which can stop the audit.
    outer: &'j Request,
    good: Vec<CaseResult>,
}

#[derive(Default)]
pub struct Verdict {
    /// Empty if the run would have passed.
    pub caught_by: Vec<String>,
    /// The cases that failed, incidental or not.
    pub failed: Vec<String>,
}

/// The format of standard input is known only to the request that names it.
fn can_read_again(table: &dyn Table, request: &Request) -> bool {
    request.stdin_format.is_none() && table.splits().iter().all(|split| split.is_cheap_to_reread)
}

fn snapshot_of(suite: &Suite, inputs: &Inputs, table: usize, request: &Request) -> Result<Arc<Snapshot>> {
    let input = inputs.table(table);
    let is_own = |source: Option<&String>| source.map_or(table == OUTPUT, |name| *name == input.name);
    let keeps_malformed =
        suite.0.cases.iter().any(|case| case.kind.traits().judges_form && is_own(case.source.as_ref()));
    let snapshot = Snapshot::take(&*input.table, &input.spec.read, keeps_malformed, request);
    snapshot.map(Arc::new).map_err(|error| inputs.redact(error))
}

/// The baseline and the sources as tables. What can be read only once, or slowly, is a snapshot.
fn other_tables(suite: &Suite, inputs: &Inputs, request: &Request) -> Result<GivenTables> {
    let given = |table: usize| -> Result<Option<GivenTable>> {
        let Some(input) = &inputs.tables[table] else { return Ok(None) };
        if can_read_again(&*input.table, request) {
            return Ok(Some(GivenTable(input.table.clone())));
        }
        let snapshot = snapshot_of(suite, inputs, table, request)?;
        Ok(Some(GivenTable(Arc::new(SnapshotTable { snapshot, damage: None }))))
    };
    let mut tables = GivenTables { baseline: given(BASELINE)?, ..GivenTables::default() };
    for (table, source) in (FIRST_SOURCE..).zip(&suite.0.sources) {
        if !matches!(source.origin, Origin::Fixture(_) | Origin::History) {
            tables.sources.extend(given(table)?.map(|table| (source.name.clone(), table)));
        }
    }
    Ok(tables)
}

impl<'j> Judge<'j> {
    /// Fails unless the undamaged output passes.
    pub fn new(suite: &'j Suite, outer: &'j Request) -> Result<Judge<'j>> {
        let inputs = find_inputs(&suite.0, outer)?.inputs;
        let snapshot = snapshot_of(suite, &inputs, OUTPUT, outer)?;
        let request = Request {
            outputs: Vec::new(),
            baseline: None,
            sources: Default::default(),
            stdin_format: None,
            tables: other_tables(suite, &inputs, outer)?,
            params: inputs.params.clone(),
            now: inputs.now.map(|now| now.to_string()),
            recall: inputs.recall.clone(),
            pin: PinPolicy::Ignore,
            examples: 0,
            control: Control::default(),
            ..outer.clone()
        };
        let mut judge = Judge { suite, inputs, snapshot, request, outer, good: Vec::new() };

        let copy = judge.run(Arc::new(SnapshotTable { snapshot: judge.snapshot.clone(), damage: None }), Vec::new())?;
        let output = judge.inputs.table(OUTPUT);
        let real =
            can_read_again(&*output.table, outer).then(|| judge.run(output.table.clone(), Vec::new())).transpose()?;
        let real = real.as_ref().unwrap_or(&copy);
        let location = output.location(&judge.inputs.redactor);
        if !real.passed() {
            let advice = "an audit needs an output that passes; `regcheck check` says why this one does not";
            return Err(Error::Usage(format!("{location}: {advice} ({})", real.headline())));
        }
        if let Some((case, _)) = real.cases.iter().zip(&copy.cases).find(|(real, copy)| real.outcome != copy.outcome) {
            return Err(Error::Usage(format!(
                "{location}: the case {} reads it in a way that an audit cannot repeat",
                case.id
            )));
        }
        crate::profile::refuse_masked(real)?;
        judge.good = copy.cases;
        Ok(judge)
    }

    fn run(&self, output: Arc<dyn Table>, only: Vec<String>) -> Result<Report> {
        self.outer.may_go_on()?;
        let mut request = Request { only, ..self.request.clone() };
        request.tables.output = Some(GivenTable(output));
        Job::new(self.suite, &request)?.run()
    }

    pub fn judge(&self, damage: &Damage) -> Result<Verdict> {
        let reached: Vec<String> = reach::cases(&self.suite.0, damage).iter().map(|case| case.id.clone()).collect();
        if reached.is_empty() {
            return Ok(Verdict::default());
        }
        let table = SnapshotTable { snapshot: self.snapshot.clone(), damage: Some(damage.clone()) };
        let report = match self.run(Arc::new(table), reached) {
            Err(Error::NotEvaluated(reason)) if reason.code == crate::Code::Empty => {
                return Ok(Verdict { caught_by: vec!["(the empty result)".into()], failed: Vec::new() });
            }
            outcome => outcome?,
        };

        let ids =
            |is_it: fn(&&CaseResult) -> bool| report.cases.iter().filter(is_it).map(|case| case.id.clone()).collect();
        let failed = ids(|case| case.outcome == Outcome::Failed);
        let mut caught_by: Vec<String> =
            ids(|case| !case.incidental && matches!(case.outcome, Outcome::Failed | Outcome::Blocked));
        if caught_by.is_empty() && !report.passed() && !self.passes_elsewhere(&report) {
            caught_by.push("(no case applies)".into());
        }
        Ok(Verdict { caught_by, failed })
    }

    /// Whether a case that was not run again makes the verdict a pass.
    fn passes_elsewhere(&self, report: &Report) -> bool {
        let was_run = |id: &String| report.cases.iter().any(|case| case.id == *id);
        self.good.iter().any(|case| case.outcome == Outcome::Passed && !case.incidental && !was_run(&case.id))
    }
}
