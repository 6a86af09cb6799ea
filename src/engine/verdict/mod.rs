//! From the final state to the report.

mod concentration;
mod failures;
mod fields;
mod inputs;
mod judge;
mod metrics;
mod outcomes;
mod settle;
mod slices;

use indexmap::IndexMap;
use judge::Judge;
use outcomes::Decision;

use super::context::RunContext;
use super::inputs::OUTPUT;
use super::state::State;
use crate::error::Result;
use crate::report::{FORMAT, Outcome, Report, Run, Summary, Verdict};
use crate::suite::Case;
use crate::value::Path;

struct CaseOutcome<'c> {
    case: &'c Case,
    outcome: Outcome,
}

pub fn report(run: &RunContext, state: &State) -> Result<Report> {
    let judge = Judge::new(run, state);
    let decisions = outcomes::decide(&judge)?;
    let mut outcomes = Vec::new();
    for (index, decision) in decisions.iter().enumerate() {
        outcomes.push(CaseOutcome { case: judge.case(index), outcome: decision.outcome });
    }
    // An incidental case is reported, but has no say in the verdict.
    outcomes.retain(|one| !one.case.incidental);

    let suite = &run.suite.0;
    let recall = run.inputs.recall.as_ref();
    let slice_fields = run.inputs.table(OUTPUT).slice_fields.as_ref();
    let slice_fields = slice_fields.filter(|_| !judge.redactor_of(OUTPUT).hides_everything());
    let run = Run {
        id: run.inputs.run_id.clone(),
        params: run.inputs.all_params(suite),
        pin: run.inputs.pin,
        partial: !run.request.only.is_empty(),
        now: run.inputs.now.map(|now| now.to_string()),
        slices: slice_fields.map(|fields| fields.paths.iter().map(Path::to_string).collect()),
        history: recall.filter(|_| suite.history.is_some()).map(|recall| recall.run_names()),
        output: recall.and_then(|recall| recall.output.clone()),
    };
    let mut report = Report {
        format: FORMAT,
        verdict: verdict(&outcomes),
        suite: suite.identity.clone(),
        run,
        inputs: inputs::list(&judge),
        summary: summary(&decisions),
        metrics: IndexMap::new(),
        baseline_metrics: IndexMap::new(),
        metric_notes: IndexMap::new(),
        cases: Vec::new(),
        failures: Vec::new(),
        allowed: Vec::new(),
        notes: inputs::notes(&judge),
        has_masked_file: judge.redactor_of(OUTPUT).hides_everything(),
    };
    report.notes.extend(slices::notes(&judge));
    metrics::add_to(&mut report, &judge);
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

fn verdict(outcomes: &[CaseOutcome<'_>]) -> Verdict {
    let any = |wanted| outcomes.iter().any(|one| one.outcome == wanted);
    let has_pass = outcomes.iter().any(|one| one.outcome == Outcome::Passed && !one.case.precondition);
    if any(Outcome::Failed) {
        Verdict::Failed
    } else if has_pass && !any(Outcome::Blocked) && !only_form_is_judged(outcomes) {
        Verdict::Passed
    } else {
        Verdict::Inconclusive
    }
}

/// Whether `well_formed` passed, and there are other cases that count, of which none applied.
fn only_form_is_judged(outcomes: &[CaseOutcome<'_>]) -> bool {
    let counting = outcomes.iter().filter(|one| !one.case.precondition);
    let (form, others): (Vec<_>, Vec<_>) = counting.partition(|one| one.case.kind.traits().judges_form);
    all_are(&form, Outcome::Passed) && all_are(&others, Outcome::NotApplicable)
}

/// Whether there are cases, and all have this outcome.
fn all_are(cases: &[&CaseOutcome<'_>], wanted: Outcome) -> bool {
    !cases.is_empty() && cases.iter().all(|one| one.outcome == wanted)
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
