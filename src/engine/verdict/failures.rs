//! One case's tally, as the report shows it.

use crate::engine::state::Evidence;
use std::path::Path;

use super::Judge;
use super::outcomes::Decision;
use crate::engine::context::RunContext;
use crate::engine::masking::Masking;
use crate::engine::plan::{CasePlan, Planned, Role};
use crate::engine::state::{Count, Histogram, State, Tally};
use crate::report::{CaseResult, Example, ExpectationResult, Failure, Outcome, Spread, words};
use crate::suite::Case;

const STRETCHES: u64 = 48;

pub struct Findings<'f> {
    run: &'f RunContext,
    state: &'f State,
    case: &'f Case,
    planned: &'f CasePlan,
    tally: &'f Tally,
    masking: &'f Masking<'f>,
    index: usize,
}

/// With no groups at all, `find` has found nothing, although no group says so.
fn violations(expectation: &Planned, count: &Count) -> u64 {
    count.violations + u64::from(expectation.role == Role::Presence && count.judged == 0)
}

impl<'f> Findings<'f> {
    pub fn new(judge: &'f Judge<'f>, index: usize) -> Self {
        let Judge { run, state, masking, .. } = judge;
        let planned = &run.plan.cases[index];
        Findings {
            run,
            state,
            case: &run.suite.0.cases[planned.number],
            planned,
            tally: &state.tallies[index],
            masking,
            index,
        }
    }

    fn with_role(&self, role: Role) -> impl Iterator<Item = (&'f Planned, &'f Count)> {
        self.planned
            .expectations
            .iter()
            .zip(&self.tally.counts)
            .filter(move |(expectation, _)| expectation.role == role)
    }

    /// The expectations that the report lists.
    fn listed(&self) -> impl Iterator<Item = (&'f Planned, &'f Count)> {
        let is_only_find = self.with_role(Role::Declared).next().is_none();
        let presence = self
            .with_role(Role::Presence)
            .filter(move |(expectation, count)| is_only_find || violations(expectation, count) > 0);
        self.with_role(Role::Declared)
            .chain(presence)
            .chain(self.with_role(Role::Implied).filter(|(_, count)| count.violations > 0))
    }

    fn shown(&self, evidence: &Evidence) -> Example {
        self.masking.example(self.index, evidence)
    }

    pub fn found_nothing(&self) -> bool {
        self.with_role(Role::Presence).any(|(expectation, count)| violations(expectation, count) > 0)
    }

    pub fn repeated_key(&self) -> Option<String> {
        let (table, example) = self
            .with_role(Role::Pairing)
            .find_map(|(table, count)| Some((table, self.shown(count.examples.first()?))))?;
        Some(format!(
            "{} repeats the key {} at {}, so records cannot be paired",
            table.text,
            words::values(&example.key),
            example.place()?
        ))
    }

    /// The first failure in one line.
    pub fn in_brief(&self) -> String {
        let Some((expectation, count)) = self.listed().find(|(expectation, count)| violations(expectation, count) > 0)
        else {
            return String::new();
        };
        let first = count
            .examples
            .first()
            .map(|example| words::example(&self.shown(example)))
            .filter(|first| !first.is_empty());
        let violations = words::counted(violations(expectation, count), "violation");
        format!(
            "expected {}, and found {violations}{}",
            expectation.text,
            first.map(|first| format!(": {first}")).unwrap_or_default()
        )
    }

    pub fn result(&self, Decision { outcome, note, skipped_nulls }: Decision) -> CaseResult {
        let counts = |count: u64| if outcome == Outcome::Blocked { 0 } else { count };
        let expectations = self
            .listed()
            .filter(|(expectation, _)| outcome != Outcome::Blocked || expectation.role != Role::Implied)
            .map(|(expectation, count)| {
                let whole = count
                    .whole
                    .as_ref()
                    .filter(|_| outcome != Outcome::Blocked)
                    .map(|whole| self.shown(whole))
                    .unwrap_or_default();
                let (violations, was_judged) =
                    (violations(expectation, count), counts(count.judged) > 0 || outcome == Outcome::Passed);
                ExpectationResult {
                    expected: expectation.text.clone(),
                    met: was_judged && violations == 0,
                    violations: counts(violations),
                    observed: whole.observed,
                    note: whole.note,
                }
            });
        CaseResult {
            id: self.case.id.clone(),
            labels: self.case.labels.clone(),
            incidental: self.case.incidental,
            outcome,
            examined: counts(self.tally.examined),
            violations: counts(self.tally.violations.max(self.found_nothing().into())),
            allow: self.case.allow.as_ref().map(|allow| allow.0.clone()),
            skipped_nulls,
            note,
            expectations: expectations.collect(),
        }
    }

    pub fn failures(&self) -> impl Iterator<Item = Failure> {
        self.listed().filter(|(expectation, count)| violations(expectation, count) > 0).map(|(expectation, count)| {
            let file = Path::new(&expectation.span.document.name);
            Failure {
                case: self.case.id.clone(),
                labels: self.case.labels.clone(),
                incidental: self.case.incidental,
                suite_file: file.strip_prefix(&self.run.suite.0.folder).unwrap_or(file).display().to_string(),
                suite_line: if file.as_os_str().is_empty() { 0 } else { expectation.span.line },
                expected: expectation.text.clone(),
                violations: violations(expectation, count),
                changes: count.changes.as_ref().map(|summary| summary.finish(self.masking.masks_case(self.index))),
                spread: self.spread(&count.spread),
                examples: count
                    .examples
                    .iter()
                    .take(self.run.request.examples)
                    .map(|example| self.shown(example))
                    .collect(),
            }
        })
    }

    fn spread(&self, histogram: &Histogram) -> Option<Spread> {
        let total = self.state.records_in(&self.run.inputs.table(self.planned.table).splits);
        let records = total.div_ceil(STRETCHES).max(1).next_multiple_of(1 << histogram.shift);
        let (mut counts, mut before) = (vec![0; total.div_ceil(records) as usize], 0);
        for file in self.run.inputs.table(self.planned.table).splits.clone() {
            for (count, stretch) in histogram.files.get(&(file as u32)).into_iter().flatten().zip(0u64..) {
                *counts.get_mut(((before + (stretch << histogram.shift)) / records) as usize)? += count;
            }
            before += self.state.splits[&file].records;
        }
        counts.iter().any(|count| *count > 0).then_some(Spread { records, counts })
    }
}
