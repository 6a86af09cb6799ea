//! What a run has found so far. States merge in any order to the same result.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use super::ledger::Entry;
use super::masking::Evidence;
use super::plan::{CasePlan, Plan};
use crate::batch::{Header, Position};
use crate::cases::unchanged;
use crate::digest::FileDigest;

#[derive(Serialize, Deserialize)]
pub struct State {
    /// One for each case of the plan.
    pub tallies: Vec<Tally>,
    /// Each file that has been read, by its number.
    pub files: BTreeMap<usize, FileState>,
    /// Each different header once, since most parts share theirs.
    pub headers: IndexSet<Header>,
    pub empty_rows: u64,
}

#[derive(Serialize, Deserialize)]
pub struct FileState {
    pub records: u64,
    pub digest: FileDigest,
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
        let (counts, stretch) = (self.files.entry(position.file).or_default(), (record >> self.shift) as usize);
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

    fn merge(&mut self, other: Count, limit: usize) {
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
        State { tallies, files: BTreeMap::new(), headers: IndexSet::new(), empty_rows: 0 }
    }

    pub fn merge(&mut self, other: State, examples: usize) {
        self.tallies.iter_mut().zip(other.tallies).for_each(|(own, other)| own.merge(other, examples));
        let indexes: Vec<usize> = other.headers.into_iter().map(|header| self.headers.insert_full(header).0).collect();
        for (number, file) in other.files {
            self.files.insert(number, FileState { header: file.header.map(|index| indexes[index]), ..file });
        }
        self.empty_rows += other.empty_rows;
    }

    pub fn files_in(&self, numbers: &Range<usize>) -> impl Iterator<Item = (usize, &FileState)> + Clone {
        self.files.range(numbers.clone()).map(|(number, file)| (*number, file))
    }

    pub fn records_in(&self, numbers: &Range<usize>) -> u64 {
        self.files_in(numbers).map(|(_, file)| file.records).sum()
    }

    pub fn header_of(&self, file: &FileState) -> Option<&Header> {
        file.header.map(|index| &self.headers[index])
    }
}
