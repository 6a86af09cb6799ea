//! Decides each case's outcome, and says why.

use super::failures::Findings;
use super::fields::absent_fields;
use super::judge::Judge;
use super::settle::settle;
use crate::engine::plan::{CasePlan, Role};
use crate::engine::state::Tally;
use crate::error::Result;
use crate::report::Outcome;
use crate::suite::Case;

pub struct Decision {
    pub outcome: Outcome,
    pub note: Option<String>,
    pub skipped_nulls: u64,
}

impl Decision {
    /// Whether it blocks the cases that depend on this one.
    fn is_broken(&self) -> bool {
        matches!(self.outcome, Outcome::Failed | Outcome::Blocked)
    }

    /// How a note says that the case is broken.
    fn verb(&self) -> &'static str {
        if self.outcome == Outcome::Failed { "failed" } else { "is blocked" }
    }
}

fn blocked(note: String) -> Decision {
    Decision { outcome: Outcome::Blocked, note: Some(note), skipped_nulls: 0 }
}

/// One decision for each case of the plan.
pub fn decide(judge: &Judge<'_>) -> Result<Vec<Decision>> {
    let count = judge.run.plan.chosen_cases;
    let mut decisions: Vec<Decision> =
        (0..count).map(|index| with_shortage(judge, index, decide_alone(judge, index))).collect();
    apply_needs(judge, &mut decisions)?;
    apply_preconditions(judge, &mut decisions);
    Ok(decisions)
}

/// A case that the history has too few runs for can still fail, by the conditions that do not read them.
fn with_shortage(judge: &Judge<'_>, index: usize, decision: Decision) -> Decision {
    let planned = &judge.run.plan.cases[index];
    let Some(shortage) = &planned.shortage else { return decision };
    if planned.blocked.is_none() && decision.is_broken() {
        return decision;
    }
    let outcome = if shortage.blocks { Outcome::Blocked } else { Outcome::NotApplicable };
    Decision { outcome, note: Some(shortage.note.clone()), ..decision }
}

/// Blocks each case that needs a broken one. In order of need, one pass reaches the end of any chain.
fn apply_needs(judge: &Judge<'_>, decisions: &mut [Decision]) -> Result<()> {
    let suite = &judge.run.suite.0;
    let needs = suite.needs();
    let chosen = &judge.run.plan.cases[..decisions.len()];
    let index_of = |number: usize| chosen.binary_search_by_key(&number, |planned| planned.number).ok();

    for number in suite.in_order_of_need()? {
        let Some(index) = index_of(number) else { continue };
        let mut needed = needs[number].iter().copied().filter_map(index_of);
        if let Some(broken) = needed.find(|needed| decisions[*needed].is_broken()) {
            let note = format!("it needs {}, which {}", judge.case(broken).id, decisions[broken].verb());
            decisions[index] = blocked(note);
        }
    }
    Ok(())
}

/// A broken precondition blocks every case. One that failed is blocked too, with its failure as the note.
fn apply_preconditions(judge: &Judge<'_>, decisions: &mut [Decision]) {
    let is_broken_precondition = |index: &usize| judge.case(*index).precondition && decisions[*index].is_broken();
    let broken: Vec<usize> = (0..decisions.len()).filter(is_broken_precondition).collect();
    let Some(&first) = broken.first() else { return };
    let cause = format!("the precondition {} {}", judge.case(first).id, decisions[first].verb());

    for (index, decision) in decisions.iter_mut().enumerate() {
        if !broken.contains(&index) {
            *decision = blocked(cause.clone());
        } else if decision.outcome != Outcome::Blocked {
            let failure = Findings::new(judge, index).in_brief();
            *decision = blocked(join_notes(failure, decision.note.take()));
        }
    }
}

fn join_notes(first: String, second: Option<String>) -> String {
    match second {
        Some(second) => format!("{first}; {second}"),
        None => first,
    }
}

/// The decision before `needs` and preconditions have their say. No other place lets a case pass.
fn decide_alone(judge: &Judge<'_>, index: usize) -> Decision {
    let planned = &judge.run.plan.cases[index];
    let case = judge.case(index);
    let tally = &judge.state.tallies[index];
    let findings = Findings::new(judge, index);
    let cause = planned.blocked.clone().or_else(|| shadowed_prefix(judge, planned)).or_else(|| findings.repeated_key());
    if let Some(cause) = cause {
        return blocked(join_notes(cause, absent_fields(judge, index)));
    }

    let settlement = settle(judge, index);
    let is_allowed = case.allow.as_ref().is_some_and(|allow| allow.covers(tally.violations, tally.examined));
    let is_excused = tally.violations == 0 || is_allowed && tally.changed_columns == 0;
    let mut counts = planned.expectations.iter().zip(&tally.counts);
    let is_unknown = case.kind.traits().judges_groups
        && counts.any(|(expectation, count)| expectation.role == Role::Declared && count.judged == 0);

    let outcome = if findings.found_nothing() || !is_excused {
        Outcome::Failed
    } else if settlement.blocks() {
        Outcome::Blocked
    } else if tally.examined == 0 || is_unknown {
        Outcome::NotApplicable
    } else {
        Outcome::Passed
    };

    let mut note = settlement.note();
    if outcome == Outcome::NotApplicable {
        note = Some(join_notes(why_idle(case, tally).to_owned(), note));
    }
    Decision { outcome, note, skipped_nulls: settlement.skipped_nulls }
}

fn shadowed_prefix(judge: &Judge<'_>, planned: &CasePlan) -> Option<String> {
    let (name, _) = planned.prefixes.iter().find(|(_, probe)| judge.has_seen(probe))?;
    Some(format!(
        "`{name}.` is a prefix, and the records also have a field named {name}; for the field, write $.{name}"
    ))
}

fn why_idle(case: &Case, tally: &Tally) -> &'static str {
    if case.elements.is_some() && tally.elements == 0 {
        "every list under `for` is empty"
    } else if case.when.is_some() && tally.selected == 0 {
        "`when` selects no record"
    } else if case.reads_previous() {
        "no record has one ahead of it"
    } else {
        case.kind.traits().why_idle.unwrap_or("there are no records")
    }
}
