//! What a run has found so far. States merge in any order to the same result.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use super::inputs::Inputs;
use super::ledger::Entry;
use super::plan::{CasePlan, Plan};
use crate::batch::{Header, Position, Shape};
use crate::cases::unchanged;
use crate::digest::FileDigest;
use crate::read::ValuesDigest;
use crate::report::{Example, Redactor};

#[derive(Serialize, Deserialize)]
pub struct State {
    /// One for each case of the plan.
    pub tallies: Vec<Tally>,
    /// Each split that has been read, by its number.
    pub splits: BTreeMap<usize, SplitState>,
    /// Each different header once, since most parts share theirs.
    pub headers: IndexSet<Header>,
    /// By their table, the fields of the splits that have no header, if a case asks for those.
    pub shapes: BTreeMap<usize, Shape>,
    pub empty_rows: u64,
}

#[derive(Serialize, Deserialize)]
pub struct SplitState {
    pub records: u64,
    pub digest: Option<FileDigest>,
    pub values: Option<ValuesDigest>,
    /// Its index in `State::headers`.
    pub header: Option<usize>,
    /// The probes of its table that found nothing in it.
    pub unseen: BTreeSet<usize>,
    /// The index of a `redact` path that matches nothing in it. That field may be there under another name.
    pub unmatched_redaction: Option<usize>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Tally {
    pub examined: u64,
    pub violations: u64,
    /// How many elements `for` gave, and how many rows `when` and `find` selected.
    pub elements: u64,
    pub selected: u64,
    /// The violations that `allow` does not cover, because each stands for a whole column.
    pub changed_columns: u64,
    pub counts: Vec<Count>,
    /// One entry for each of the case's accounts.
    pub ledger: Vec<Entry>,
}

/// The tally of one expectation.
#[derive(Default, Serialize, Deserialize)]
pub struct Count {
    pub judged: u64,
    pub violations: u64,
    /// The first violations, in order.
    pub examples: Vec<Evidence>,
    /// What was observed of the output as a whole, whether or not that held.
    pub whole: Option<Evidence>,
    pub changes: Option<unchanged::Summary>,
    pub spread: Histogram,
}

/// An example in both of its forms. See `masking`.
#[derive(Clone, Serialize, Deserialize)]
pub struct Evidence {
    pub position: Position,
    pub shown: Example,
    pub masked: Option<Box<Example>>,
}

impl Evidence {
    /// `explain` makes an example, with all of its data passing through the redactor that it is given.
    pub fn new(
        inputs: &Inputs,
        position: Position,
        own: &Redactor,
        explain: impl Fn(&Redactor) -> Example,
    ) -> Evidence {
        let redacts = inputs.redactor.clear_all().is_none();
        let masked = redacts.then(|| Box::new(explain(&Redactor::hiding_everything())));
        Evidence { position, shown: explain(own), masked }
    }

    pub fn order(&self, other: &Evidence) -> Ordering {
        // Groups can share their first record, and so can the rows of one case's several flows.
        let tie_break = |evidence: &Evidence| serde_json::to_string(evidence).unwrap_or_default();
        self.position.cmp(&other.position).then_with(|| tie_break(self).cmp(&tie_break(other)))
    }

    /// The form for a file that is not masked, and then the other if there is one.
    pub fn forms(&self) -> impl Iterator<Item = &Example> {
        [&self.shown].into_iter().chain(self.masked.as_deref())
    }
}

/// Violations by file and by stretch of 2^`shift` records.
#[derive(Default, Serialize, Deserialize)]
pub struct Histogram {
    pub shift: u32,
    pub files: BTreeMap<u32, Vec<u64>>,
}

impl Histogram {
    const STRETCHES: u64 = 64;

    pub fn add(&mut self, position: &Position) {
        let record = position.record.saturating_sub(1);
        while record >> self.shift >= Histogram::STRETCHES {
            self.widen();
        }
        let counts = self.files.entry(position.file).or_default();
        let stretch = (record >> self.shift) as usize;
        counts.resize(counts.len().max(stretch + 1), 0);
        counts[stretch] += 1;
    }

    fn widen(&mut self) {
        self.shift += 1;
        self.files.values_mut().for_each(|counts| *counts = counts.chunks(2).map(|pair| pair.iter().sum()).collect());
    }

    fn merge(&mut self, mut other: Histogram) {
        while self.shift != other.shift {
            if self.shift < other.shift { self.widen() } else { other.widen() }
        }
        for (file, more) in other.files {
            let counts = self.files.entry(file).or_default();
            counts.resize(counts.len().max(more.len()), 0);
            counts.iter_mut().zip(more).for_each(|(count, more)| *count += more);
        }
    }
}

impl Count {
    /// Whether a violation at this position could be among the first `limit`.
    #[inline]
    pub fn wants(&self, position: &Position, limit: usize) -> bool {
        self.examples.len() < limit || self.examples.last().is_some_and(|last| *position <= last.position)
    }

    pub fn keep(&mut self, evidence: Evidence, limit: usize) {
        let at = self.examples.partition_point(|known| known.order(&evidence).is_le());
        self.examples.insert(at, evidence);
        self.examples.truncate(limit);
    }

    pub fn merge(&mut self, other: Count, limit: usize) {
        self.judged += other.judged;
        self.violations += other.violations;
        other.examples.into_iter().for_each(|evidence| self.keep(evidence, limit));
        self.whole = self.whole.take().or(other.whole);
        other.changes.into_iter().for_each(|changes| self.changes.get_or_insert_default().merge(changes));
        self.spread.merge(other.spread);
    }
}

impl Tally {
    fn new(case: &CasePlan) -> Tally {
        let counts = case.expectations.iter().map(|_| Count::default()).collect();
        Tally { counts, ledger: vec![Entry::default(); case.accounts.len()], ..Tally::default() }
    }

    fn merge(&mut self, other: Tally, examples: usize) {
        self.examined += other.examined;
        self.violations += other.violations;
        self.elements += other.elements;
        self.selected += other.selected;
        self.changed_columns += other.changed_columns;
        self.counts.iter_mut().zip(other.counts).for_each(|(own, other)| own.merge(other, examples));
        self.ledger.iter_mut().zip(other.ledger).for_each(|(own, other)| own.merge(other));
    }
}

impl State {
    pub fn new(plan: &Plan) -> State {
        let tallies = plan.cases.iter().map(Tally::new).collect();
        State { tallies, splits: BTreeMap::new(), headers: IndexSet::new(), shapes: BTreeMap::new(), empty_rows: 0 }
    }

    pub fn merge(&mut self, other: State, examples: usize) {
        self.tallies.iter_mut().zip(other.tallies).for_each(|(own, other)| own.merge(other, examples));
        let indexes: Vec<usize> = other.headers.into_iter().map(|header| self.headers.insert_full(header).0).collect();
        for (number, split) in other.splits {
            self.splits.insert(number, SplitState { header: split.header.map(|index| indexes[index]), ..split });
        }
        for (table, shape) in other.shapes {
            self.shapes.entry(table).or_default().merge(shape);
        }
        self.empty_rows += other.empty_rows;
    }

    pub fn splits_in(&self, numbers: &Range<usize>) -> impl Iterator<Item = (usize, &SplitState)> + Clone {
        self.splits.range(numbers.clone()).map(|(number, file)| (*number, file))
    }

    pub fn records_in(&self, numbers: &Range<usize>) -> u64 {
        self.splits_in(numbers).map(|(_, file)| file.records).sum()
    }

    /// The different headers of these splits, in order.
    pub fn headers_in(&self, numbers: &Range<usize>) -> Vec<&Header> {
        let indexes: IndexSet<usize> = self.splits_in(numbers).filter_map(|(_, split)| split.header).collect();
        indexes.into_iter().map(|index| &self.headers[index]).collect()
    }

    pub fn header_of(&self, file: &SplitState) -> Option<&Header> {
        file.header.map(|index| &self.headers[index])
    }
}
