//! From the final state to the report.

mod failures;
mod fields;
mod outcomes;
mod settle;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::Range;

use outcomes::Decision;

use super::context::RunContext;
use super::masking::Masking;
use super::state::{SplitState, State};
use crate::digest::FileDigest;
use crate::error::Result;
use crate::report::{FORMAT, Input, Outcome, Redactor, Report, Run, Summary, Verdict, words};
use crate::suite::Case;

/// What the outcomes are decided from.
struct Judge<'j> {
    run: &'j RunContext,
    state: &'j State,
    masking: Masking<'j>,
    /// For a range of files, the paths in their first records that may be shown.
    samples: RefCell<BTreeMap<(usize, usize), Vec<String>>>,
}

pub fn report(run: &RunContext, state: &State) -> Result<Report> {
    let judge = Judge { run, state, masking: Masking::new(run, state), samples: RefCell::default() };
    let suite = &run.suite.0;
    let decisions = outcomes::decide(&judge)?;
    let cases = run.plan.cases.iter().map(|planned| &suite.cases[planned.number]);
    let outcomes: Vec<(&Case, Outcome)> = cases.zip(decisions.iter().map(|decision| decision.outcome)).collect();
    let run = Run {
        id: run.inputs.run_id.clone(),
        params: run.inputs.all_params(suite),
        pin: run.inputs.pin,
        partial: !run.request.only.is_empty(),
    };
    let mut report = Report {
        format: FORMAT,
        verdict: verdict(&outcomes),
        suite: suite.identity.clone(),
        run,
        inputs: judge.inputs(),
        summary: summary(&decisions),
        cases: Vec::new(),
        failures: Vec::new(),
        allowed: Vec::new(),
        notes: judge.notes(),
    };
    if only_form_is_judged(&outcomes) {
        report.notes.push("`well_formed` alone is no pass, and none of the other cases applied.".into());
    }
    for (index, decision) in decisions.into_iter().enumerate() {
        let findings = failures::Findings::new(&judge, index);
        match decision.outcome {
            Outcome::Failed => report.failures.extend(findings.failures()),
            Outcome::Passed => report.allowed.extend(findings.failures()),
            Outcome::Blocked | Outcome::NotApplicable => {}
        }
        report.cases.push(findings.result(decision));
    }
    Ok(report)
}

fn verdict(outcomes: &[(&Case, Outcome)]) -> Verdict {
    let counting = || outcomes.iter().filter(|(case, _)| !case.incidental);
    let any = |wanted| counting().any(|(_, outcome)| *outcome == wanted);
    let has_pass = counting().any(|(case, outcome)| *outcome == Outcome::Passed && !case.precondition);
    if any(Outcome::Failed) {
        Verdict::Failed
    } else if has_pass && !any(Outcome::Blocked) && !only_form_is_judged(outcomes) {
        Verdict::Passed
    } else {
        Verdict::Inconclusive
    }
}

/// Whether `well_formed` passed, and there are other cases that count, of which none applied.
fn only_form_is_judged(outcomes: &[(&Case, Outcome)]) -> bool {
    let counting = outcomes.iter().filter(|(case, _)| !case.incidental && !case.precondition);
    let (form, others): (Vec<_>, Vec<_>) = counting.partition(|(case, _)| case.kind.traits().judges_form);
    let all_are =
        |cases: &[&(&Case, Outcome)], wanted| !cases.is_empty() && cases.iter().all(|(_, own)| *own == wanted);
    all_are(&form, Outcome::Passed) && all_are(&others, Outcome::NotApplicable)
}

fn summary(decisions: &[Decision]) -> Summary {
    let count = |outcome| decisions.iter().filter(|decision| decision.outcome == outcome).count();
    Summary {
        passed: count(Outcome::Passed),
        failed: count(Outcome::Failed),
        blocked: count(Outcome::Blocked),
        not_applicable: count(Outcome::NotApplicable),
    }
}

impl Judge<'_> {
    fn splits_of(&self, table: usize) -> &Range<usize> {
        &self.run.inputs.table(table).splits
    }

    fn records_in(&self, table: usize) -> u64 {
        self.state.records_in(self.splits_of(table))
    }

    fn redactor_of(&self, table: usize) -> &Redactor {
        let masking = self.masking.for_table(table);
        if masking.hides_everything() { masking } else { self.run.inputs.redactor_of(table) }
    }

    fn inputs(&self) -> Vec<Input> {
        let tables = self.run.inputs.tables.iter().enumerate();
        let given = tables.filter_map(|(number, table)| Some((number, table.as_ref()?)));
        let digest = |(number, split): (usize, &SplitState)| {
            Some(FileDigest { path: self.masking.file_name(number), ..split.digest.clone()? })
        };
        let inputs = given.map(|(number, table)| Input {
            name: table.name.clone(),
            location: table.location(self.masking.for_table(number)),
            records: self.records_in(number),
            files: self.state.splits_in(&table.splits).filter_map(digest).collect(),
        });
        inputs.collect()
    }

    fn notes(&self) -> Vec<String> {
        let empty_rows = (self.state.empty_rows > 0).then(|| {
            format!(
                "Rows of nothing but delimiters were read as records of nulls ({}). To pass over them, set \
                 `input.empty_rows: skip`.",
                self.state.empty_rows
            )
        });
        self.masked_files().into_iter().chain(empty_rows).chain(self.hollow_files()).collect()
    }

    fn masked_files(&self) -> Option<String> {
        let mut masked =
            self.state.splits.iter().filter_map(|(number, file)| Some((*number, file.unmatched_redaction?)));
        let (first, index) = masked.next()?;
        let path = &self.run.inputs.table(self.run.inputs.owner(first)).spec.redact[index];
        let others = Some(masked.count() as u64).filter(|count| *count > 0);
        Some(format!(
            "All values and names from {}{} are masked, because no record there has the `redact` field {path}.",
            self.masking.file_name(first),
            others.map(|count| format!(" and {}", words::counted(count, "other file"))).unwrap_or_default()
        ))
    }

    fn hollow_files(&self) -> Option<String> {
        let tables = self.run.inputs.tables.iter().flatten().filter(|table| self.state.records_in(&table.splits) > 0);
        let files = tables.flat_map(|table| self.state.splits_in(&table.splits));
        let mut hollow = files.filter(|(number, split)| split.records == 0 && self.run.inputs.split(*number).size > 0);
        let first = self.masking.file_name(hollow.next()?.0);
        Some(format!("Files that have bytes but no records: {}, such as {first}.", 1 + hollow.count()))
    }
}
