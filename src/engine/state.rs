//! What a run has found so far. States merge in any order to the same result.

use std::collections::{BTreeMap, BTreeSet, btree_map};
use std::ops::Range;

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use super::examples::{Evidence, Examples};
use super::ledger::Entry;
use super::plan::{CasePlan, Plan};
use super::slices::SliceCounts;
use crate::batch::{Header, Position, Shape};
use crate::cases::unchanged;
use crate::digest::FileDigest;
use crate::read::ValuesDigest;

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
    /// By their table.
    pub slices: BTreeMap<usize, SliceCounts>,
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
    pub examples: Examples,
    /// What was observed of the output as a whole, whether or not that held.
    pub whole: Option<Evidence>,
    pub changes: Option<unchanged::Summary>,
    pub spread: Histogram,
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
    pub fn merge(&mut self, other: Count, limit: usize) {
        self.judged += other.judged;
        self.violations += other.violations;
        self.examples.merge(other.examples, limit);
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
        State {
            tallies,
            splits: BTreeMap::new(),
            headers: IndexSet::new(),
            shapes: BTreeMap::new(),
            slices: BTreeMap::new(),
            empty_rows: 0,
        }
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
        for (table, counts) in other.slices {
            match self.slices.entry(table) {
                btree_map::Entry::Vacant(place) => _ = place.insert(counts),
                btree_map::Entry::Occupied(own) => own.into_mut().merge(counts),
            }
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
