//! Decides each case's outcome, and says why.

use super::Judge;
use super::failures::Findings;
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

fn blocked(note: String) -> Decision {
    Decision { outcome: Outcome::Blocked, note: Some(note), skipped_nulls: 0 }
}

/// One decision for each case of the plan.
pub fn decide(judge: &Judge<'_>) -> Result<Vec<Decision>> {
    let run = judge.run;
    let mut decisions: Vec<Decision> = (0..run.plan.cases.len()).map(|index| judge.alone(index)).collect();
    let (suite, needs) = (&run.suite.0, run.suite.0.needs());
    let index_of = |number: usize| run.plan.cases.binary_search_by_key(&number, |planned| planned.number).ok();
    let is_broken = |decision: &Decision| matches!(decision.outcome, Outcome::Failed | Outcome::Blocked);
    let verb = |decision: &Decision| if decision.outcome == Outcome::Failed { "failed" } else { "is blocked" };
    for (number, index) in suite.in_order_of_need()?.into_iter().filter_map(|number| Some((number, index_of(number)?)))
    {
        let mut needed =
            needs[number].iter().filter_map(|needed| Some((&suite.cases[*needed].id, &decisions[index_of(*needed)?])));
        if let Some((id, decision)) = needed.find(|(_, decision)| is_broken(decision)) {
            decisions[index] = blocked(format!("it needs {id}, which {}", verb(decision)));
        }
    }
    let case = |index: usize| &suite.cases[run.plan.cases[index].number];
    let broken: Vec<usize> =
        (0..decisions.len()).filter(|index| case(*index).precondition && is_broken(&decisions[*index])).collect();
    if let Some(first) = broken.first() {
        let cause = format!("the precondition {} {}", case(*first).id, verb(&decisions[*first]));
        for (index, decision) in decisions.iter_mut().enumerate() {
            *decision = match (broken.contains(&index), decision.outcome) {
                (false, _) => blocked(cause.clone()),
                (true, Outcome::Blocked) => continue,
                (true, _) => blocked(
                    [Findings::new(judge, index).in_brief()]
                        .into_iter()
                        .chain(decision.note.take())
                        .collect::<Vec<_>>()
                        .join("; "),
                ),
            };
        }
    }
    Ok(decisions)
}

impl Judge<'_> {
    /// The decision before `needs` and preconditions have their say. No other place lets a case pass.
    fn alone(&self, index: usize) -> Decision {
        let planned = &self.run.plan.cases[index];
        let case = &self.run.suite.0.cases[planned.number];
        let tally = &self.state.tallies[index];
        let findings = Findings::new(self, index);
        let cause =
            planned.blocked.clone().or_else(|| self.shadowed_prefix(planned)).or_else(|| findings.repeated_key());
        if let Some(cause) = cause {
            return blocked([cause].into_iter().chain(self.absent_fields(index)).collect::<Vec<_>>().join("; "));
        }

        let settlement = self.settle(index);
        let is_allowed = case.allow.as_ref().is_some_and(|allow| allow.covers(tally.violations, tally.examined));
        let is_excused = tally.violations == 0 || is_allowed && tally.changed_columns == 0;
        let mut counts = planned.expectations.iter().zip(&tally.counts);
        let is_unknown = case.kind.traits().judges_groups
            && counts.any(|(expectation, count)| expectation.role == Role::Declared && count.judged == 0);
        let outcome = match () {
            () if findings.found_nothing() || !is_excused => Outcome::Failed,
            () if settlement.blocks() => Outcome::Blocked,
            () if tally.examined == 0 || is_unknown => Outcome::NotApplicable,
            () => Outcome::Passed,
        };
        let why_idle = (outcome == Outcome::NotApplicable).then(|| why_idle(case, tally).to_owned());
        let note = why_idle.into_iter().chain(settlement.note()).reduce(|first, second| format!("{first}; {second}"));
        Decision { outcome, note, skipped_nulls: settlement.skipped_nulls }
    }

    fn shadowed_prefix(&self, planned: &CasePlan) -> Option<String> {
        let (name, _) = planned.prefixes.iter().find(|(_, probe)| self.has_seen(probe))?;
        Some(format!(
            "`{name}.` is a prefix, and the records also have a field named {name}; for the field, write $.{name}"
        ))
    }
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
