//! Decides each case's outcome, and says why.

use std::cell::OnceCell;

use indexmap::IndexSet;

use super::failures::Findings;
use super::records_in;
use crate::cases::Kind;
use crate::engine::plan::{CasePlan, Level, Role, Watch};
use crate::engine::state::{State, Tally};
use crate::engine::{Job, sample};
use crate::error::Result;
use crate::report::Outcome;
use crate::suite::Case;
use crate::syntax::nearest;
use crate::value::Path;

pub struct Decision {
    pub outcome: Outcome,
    pub note: Option<String>,
}

fn blocked(note: String) -> Decision {
    Decision { outcome: Outcome::Blocked, note: Some(note) }
}

struct Judge<'j> {
    job: &'j Job,
    state: &'j State,
    /// For each table, the paths of its first records.
    samples: Vec<OnceCell<IndexSet<Path>>>,
}

/// One decision for each case of the plan.
pub fn decide(job: &Job, state: &State) -> Result<Vec<Decision>> {
    let judge = Judge { job, state, samples: job.inputs.tables.iter().map(|_| OnceCell::new()).collect() };
    let mut decisions: Vec<Decision> = (0..job.plan.cases.len()).map(|index| judge.alone(index)).collect();
    let (suite, needs) = (&job.suite.0, job.suite.0.needs());
    let index_of = |number: usize| job.plan.cases.binary_search_by_key(&number, |planned| planned.number).ok();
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
    let case = |index: usize| &suite.cases[job.plan.cases[index].number];
    let broken: Vec<usize> =
        (0..decisions.len()).filter(|index| case(*index).precondition && is_broken(&decisions[*index])).collect();
    if let Some(first) = broken.first() {
        let cause = format!("the precondition {} {}", case(*first).id, verb(&decisions[*first]));
        for (index, decision) in decisions.iter_mut().enumerate() {
            *decision = match (broken.contains(&index), decision.outcome) {
                (false, _) => blocked(cause.clone()),
                (true, Outcome::Blocked) => continue,
                (true, _) => blocked(
                    [Findings::new(job, state, index).in_brief()]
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
    /// The decision before `needs` and preconditions have their say.
    fn alone(&self, index: usize) -> Decision {
        let (planned, tally) = (&self.job.plan.cases[index], &self.state.tallies[index]);
        let (case, findings) = (&self.job.suite.0.cases[planned.number], Findings::new(self.job, self.state, index));
        let absent = self.absent_fields(case, planned, tally);
        if let Some(note) =
            planned.blocked.clone().or_else(|| self.shadowed_prefix(planned)).or_else(|| findings.repeated_key())
        {
            return blocked([note].into_iter().chain(absent).collect::<Vec<_>>().join("; "));
        }
        let is_excused = case.allow.as_ref().is_some_and(|allow| allow.covers(tally.violations, tally.examined));
        if findings.found_nothing() || tally.violations > 0 && !is_excused {
            return Decision { outcome: Outcome::Failed, note: absent };
        }
        let is_unjudged = |(expectation, count): (&crate::engine::plan::Planned, &crate::engine::state::Count)| {
            expectation.role == Role::Declared && count.judged == 0
        };
        let is_unknown =
            matches!(case.kind, Kind::Overall(_)) && planned.expectations.iter().zip(&tally.counts).any(is_unjudged);
        match absent {
            Some(note) => blocked(note),
            None if tally.examined == 0 || is_unknown => {
                Decision { outcome: Outcome::NotApplicable, note: Some(why_idle(case, tally).into()) }
            }
            None => Decision { outcome: Outcome::Passed, note: None },
        }
    }

    fn shadowed_prefix(&self, planned: &CasePlan) -> Option<String> {
        let (name, _) = planned.prefixes.iter().find(|(_, probe)| self.state.seen[*probe])?;
        Some(format!(
            "`{name}.` is a prefix, and the records also have a field named {name}; for the field, write $.{name}"
        ))
    }

    fn absent_fields(&self, case: &Case, planned: &CasePlan, tally: &Tally) -> Option<String> {
        let reached = match () {
            () if case.elements.is_some() && tally.elements == 0 => Level::List,
            () if case.filters().next().is_some() && tally.selected == 0 => Level::Filter,
            () => Level::Judgement,
        };
        let has_records = |watch: &Watch| watch.tables.iter().any(|table| records_in(self.job, self.state, *table) > 0);
        let is_absent = |watch: &&Watch| {
            watch.level <= reached && has_records(watch) && !watch.probes.iter().any(|probe| self.state.seen[*probe])
        };
        let absent: IndexSet<String> =
            planned.watches.iter().filter(is_absent).map(|watch| self.describe(watch, planned.table)).collect();
        let listed = absent.iter().take(5).map(String::as_str).collect::<Vec<_>>().join("; ");
        (!absent.is_empty()).then(|| {
            format!("{listed}; a field that may be absent is tested with `is missing` or listed under `input.optional`")
        })
    }

    fn describe(&self, watch: &Watch, own_table: usize) -> String {
        let (table, name) = (watch.tables[0], watch.path.to_string());
        let is_secret = |path: &&Path| {
            self.job.suite.0.redacted_paths().any(|redacted| path.is_within(redacted) && !redacted.is_within(path))
        };
        let sample = self.samples[table].get_or_init(|| sample::paths(&self.job.inputs, table).into_keys().collect());
        let known: Vec<String> =
            sample.iter().filter(|path| !is_secret(path)).map(Path::to_string).filter(|known| *known != name).collect();
        let last = watch.path.names().last().unwrap_or_default();
        let moved = || known.iter().map(String::as_str).find(|known| known.rsplit('.').next() == Some(last));
        let near = nearest(&name, known.iter().map(String::as_str))
            .or_else(moved)
            .map(|near| format!(" (did you mean {near}?)"));
        let place =
            if table == own_table { String::new() } else { format!(" of {}", self.job.inputs.table(table).name) };
        format!("no record{place} has the field {name}{}", near.unwrap_or_default())
    }
}

fn why_idle(case: &Case, tally: &Tally) -> &'static str {
    if case.elements.is_some() && tally.elements == 0 {
        "every list under `for` is empty"
    } else if case.when.is_some() && tally.selected == 0 {
        "`when` selects no record"
    } else if case.reads_previous() || matches!(case.kind, Kind::Transitions(_)) {
        "no record has one ahead of it"
    } else {
        "there are no records"
    }
}
