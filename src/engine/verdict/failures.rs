//! One case's tally, as the report shows it.

use std::path::Path;

use indexmap::IndexMap;

use super::judge::Judge;
use super::outcomes::Decision;
use super::slices;
use crate::engine::context::RunContext;
use crate::engine::examples::Evidence;
use crate::engine::masking::Masking;
use crate::engine::plan::{CasePlan, Planned, Role};
use crate::engine::state::{Count, Histogram, State, Tally};
use crate::report::{CaseResult, Example, ExpectationResult, Failure, Outcome, Spread, words};
use crate::suite::Case;

/// The most bins into which a failure's spread divides the records.
const MAX_BINS: u64 = 48;

pub struct Findings<'f> {
    judge: &'f Judge<'f>,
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
        Findings { judge, run, state, case: run.case(index), planned, tally: &state.tallies[index], masking, index }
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
        let (table, count) = self.with_role(Role::Pairing).find(|(_, count)| count.violations > 0)?;
        let example = self.shown(count.examples.first(1).pop()?);
        Some(format!(
            "{} repeats the key {} at {}, so records cannot be paired",
            table.text,
            words::values(&example.key),
            example.place()?
        ))
    }

    /// The listed expectations that have violations.
    fn violated(&self) -> impl Iterator<Item = (&'f Planned, &'f Count)> {
        self.listed().filter(|(expectation, count)| violations(expectation, count) > 0)
    }

    /// The first failure in one line.
    pub fn in_brief(&self) -> String {
        let Some((expectation, count)) = self.violated().next() else { return String::new() };
        let violations = words::counted(violations(expectation, count), "violation");
        let brief = format!("expected {}, and found {violations}", expectation.text);

        let example =
            count.examples.first(1).pop().map(|example| words::example(&self.shown(example))).unwrap_or_default();
        if example.is_empty() { brief } else { format!("{brief}: {example}") }
    }

    pub fn result(&self, Decision { outcome, note, skipped_nulls }: Decision) -> CaseResult {
        let is_blocked = outcome == Outcome::Blocked;
        let unless_blocked = |count: u64| if is_blocked { 0 } else { count };
        let expectations = self
            .listed()
            .filter(|(expectation, _)| !is_blocked || expectation.role != Role::Implied)
            .map(|(expectation, count)| self.expectation_result(expectation, count, outcome));

        CaseResult {
            id: self.case.id.clone(),
            labels: self.case.labels.clone(),
            incidental: self.case.incidental,
            when: self.case.when.as_ref().map(|when| when.text.clone()),
            params: self.params(),
            outcome,
            examined: unless_blocked(self.tally.examined),
            violations: unless_blocked(self.tally.violations.max(self.found_nothing().into())),
            allow: self.case.allow.as_ref().map(|allow| allow.0.clone()),
            skipped_nulls,
            note,
            expectations: expectations.collect(),
        }
    }

    fn params(&self) -> IndexMap<String, String> {
        let used = self.case.params();
        let mut params = self.run.inputs.all_params(&self.run.suite.0);
        params.retain(|name, _| used.contains(&name.as_str()));
        params
    }

    fn expectation_result(&self, expectation: &Planned, count: &Count, outcome: Outcome) -> ExpectationResult {
        let is_blocked = outcome == Outcome::Blocked;
        let whole = match &count.whole {
            Some(whole) if !is_blocked => self.shown(whole),
            _ => Example::default(),
        };
        let violations = violations(expectation, count);
        let was_judged = outcome == Outcome::Passed || (!is_blocked && count.judged > 0);

        ExpectationResult {
            expected: expectation.text.clone(),
            met: was_judged && violations == 0,
            violations: if is_blocked { 0 } else { violations },
            observed: whole.observed,
            note: whole.note,
        }
    }

    pub fn failures(&self) -> impl Iterator<Item = Failure> {
        self.violated().map(|(expectation, count)| {
            let mut failure = self.failure(expectation, count);
            let number = self.planned.expectations.element_offset(expectation).expect("it is one of them");
            failure.slices = slices::of(self.judge, self.index, number, &failure);
            failure.examples.truncate(self.run.request.examples);
            failure
        })
    }

    fn failure(&self, expectation: &Planned, count: &Count) -> Failure {
        let file = Path::new(&expectation.span.document.name);
        let examples = count.examples.first(self.run.example_limit());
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
            slices: Vec::new(),
            examples: examples.into_iter().map(|example| self.shown(example)).collect(),
        }
    }

    /// Joins the files' histograms into one over the whole table.
    fn spread(&self, histogram: &Histogram) -> Option<Spread> {
        let files = &self.run.inputs.table(self.planned.table).splits;
        let total = self.state.records_in(files);
        let bin_size = total.div_ceil(MAX_BINS).max(1).next_multiple_of(1 << histogram.shift);

        let mut counts = vec![0; total.div_ceil(bin_size) as usize];
        let mut records_before = 0;
        for file in files.clone() {
            if let Some(file_counts) = histogram.files.get(&(file as u32)) {
                for (count, file_bin) in file_counts.iter().zip(0u64..) {
                    let first_record = records_before + (file_bin << histogram.shift);
                    let bin = counts.get_mut((first_record / bin_size) as usize)?;
                    *bin += count;
                }
            }
            records_before += self.state.splits[&file].records;
        }

        let has_violations = counts.iter().any(|count| *count > 0);
        has_violations.then_some(Spread { records: bin_size, counts })
    }
}
