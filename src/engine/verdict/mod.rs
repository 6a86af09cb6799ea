//! From the final state to the report.

mod failures;
mod outcomes;

use outcomes::Decision;

use super::Job;
use super::state::State;
use crate::artifact::FileDigest;
use crate::error::Result;
use crate::report::{FORMAT, Input, Outcome, Report, Run, Summary, Verdict};
use crate::value::Path;

/// A `redact` path that no record has. It may be a typing error, so then nothing is shown.
pub fn unmatched_redaction<'j>(job: &'j Job, state: &State) -> Option<&'j Path> {
    job.plan.redacted.iter().find(|(_, probe)| !state.seen[*probe]).map(|(path, _)| path)
}

fn records_in(job: &Job, state: &State, table: usize) -> u64 {
    job.inputs.table(table).files.clone().map(|file| state.files[&file].0).sum()
}

pub fn report(job: &Job, state: &State) -> Result<Report> {
    let (suite, decisions) = (&job.suite.0, outcomes::decide(job, state)?);
    let run = Run {
        id: job.inputs.run_id.clone(),
        params: job.inputs.all_params(suite),
        pin: job.inputs.pin,
        partial: !job.request.only.is_empty(),
    };
    let mut report = Report {
        format: FORMAT,
        verdict: verdict(job, &decisions),
        suite: suite.identity.clone(),
        run,
        inputs: inputs(job, state),
        summary: summary(&decisions),
        cases: Vec::new(),
        failures: Vec::new(),
        allowed: Vec::new(),
        notes: notes(job, state),
    };
    for (index, decision) in decisions.into_iter().enumerate() {
        let findings = failures::Findings::new(job, state, index);
        match decision.outcome {
            Outcome::Failed => report.failures.extend(findings.failures()),
            Outcome::Passed => report.allowed.extend(findings.failures()),
            Outcome::Blocked | Outcome::NotApplicable => {}
        }
        report.cases.push(findings.result(decision));
    }
    Ok(report)
}

fn verdict(job: &Job, decisions: &[Decision]) -> Verdict {
    let cases = job.plan.cases.iter().map(|planned| &job.suite.0.cases[planned.number]);
    let counting = cases.zip(decisions).filter(|(case, _)| !case.incidental);
    let any = |outcome| {
        counting
            .clone()
            .any(|(case, decision)| decision.outcome == outcome && (outcome != Outcome::Passed || !case.precondition))
    };
    if any(Outcome::Failed) {
        Verdict::Failed
    } else if any(Outcome::Passed) && !any(Outcome::Blocked) {
        Verdict::Passed
    } else {
        Verdict::Inconclusive
    }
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

fn inputs(job: &Job, state: &State) -> Vec<Input> {
    let given = job.inputs.tables.iter().enumerate().filter_map(|(number, table)| Some((number, table.as_ref()?)));
    let inputs = given.map(|(number, table)| Input {
        name: table.name.clone(),
        location: super::inputs::hide_redacted_folders(&job.suite.0, &table.location()),
        records: records_in(job, state, number),
        files: table
            .files
            .clone()
            .map(|file| FileDigest { path: job.inputs.files[file].shown.clone(), ..state.files[&file].1.clone() })
            .collect(),
    });
    inputs.collect()
}

fn notes(job: &Job, state: &State) -> Vec<String> {
    let masked = unmatched_redaction(job, state)
        .map(|path| format!("All values are masked, because no record has the `redact` field {path}."));
    let empty_rows = (state.empty_rows > 0).then(|| {
        format!(
            "Rows of nothing but delimiters were read as records of nulls ({}). To pass over them, set \
         `input.empty_rows: skip`.",
            state.empty_rows
        )
    });
    let is_hollow = |(number, (records, digest)): &(&usize, &(u64, FileDigest))| {
        *records == 0 && digest.bytes > 0 && records_in(job, state, job.inputs.files[**number].table) > 0
    };
    let hollow: Vec<&str> =
        state.files.iter().filter(is_hollow).map(|(number, _)| job.inputs.files[*number].shown.as_str()).collect();
    let hollow =
        hollow.first().map(|first| format!("Files that have bytes but no records: {}, such as {first}.", hollow.len()));
    masked.into_iter().chain(empty_rows).chain(hollow).collect()
}
