//! What a run has found so far. States merge in any order to the same result.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::plan::Plan;
use crate::artifact::FileDigest;
use crate::batch::Position;
use crate::cases::unchanged;
use crate::report::Example;

#[derive(Serialize, Deserialize)]
pub struct State {
    /// One for each case of the plan.
    pub tallies: Vec<Tally>,
    /// Whether each probe has found its path.
    pub seen: Vec<bool>,
    /// The records and the digest of each file that has been read.
    pub files: BTreeMap<usize, (u64, FileDigest)>,
    pub empty_rows: u64,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Tally {
    pub examined: u64,
    pub violations: u64,
    /// How many elements `for` gave, and how many rows `when` and `find` selected.
    pub elements: u64,
    pub selected: u64,
    pub counts: Vec<Count>,
}

/// The tally of one expectation.
#[derive(Default, Serialize, Deserialize)]
pub struct Count {
    pub judged: u64,
    pub violations: u64,
    /// The first violations, in order.
    pub examples: Vec<(Position, Example)>,
    /// What was observed of the output as a whole, whether or not that held.
    pub whole: Option<Example>,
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
        self.examples.len() < limit || self.examples.last().is_some_and(|(last, _)| position <= last)
    }

    pub fn keep(&mut self, position: Position, example: Example, limit: usize) {
        // Groups can share their first record, and so can the rows of one case's several flows.
        let tie_break = |example: &Example| serde_json::to_string(example).unwrap_or_default();
        let at = self.examples.partition_point(|(known, other)| {
            known.cmp(&position).then_with(|| tie_break(other).cmp(&tie_break(&example))).is_le()
        });
        self.examples.insert(at, (position, example));
        self.examples.truncate(limit);
    }

    fn merge(&mut self, other: Count, limit: usize) {
        (self.judged, self.violations) = (self.judged + other.judged, self.violations + other.violations);
        other.examples.into_iter().for_each(|(position, example)| self.keep(position, example, limit));
        self.whole = self.whole.take().or(other.whole);
        other.changes.into_iter().for_each(|changes| self.changes.get_or_insert_default().merge(changes));
        self.spread.merge(other.spread);
    }
}

impl State {
    pub fn new(plan: &Plan) -> State {
        let tally = |expectations: usize| Tally {
            counts: (0..expectations).map(|_| Count::default()).collect(),
            ..Tally::default()
        };
        let tallies = plan.cases.iter().map(|case| tally(case.expectations.len())).collect();
        State { tallies, seen: vec![false; plan.probes], files: BTreeMap::new(), empty_rows: 0 }
    }

    pub fn merge(&mut self, other: State, examples: usize) {
        for (own, other) in self.tallies.iter_mut().zip(other.tallies) {
            (own.examined, own.violations) = (own.examined + other.examined, own.violations + other.violations);
            (own.elements, own.selected) = (own.elements + other.elements, own.selected + other.selected);
            own.counts.iter_mut().zip(other.counts).for_each(|(own, other)| own.merge(other, examples));
        }
        self.seen.iter_mut().zip(other.seen).for_each(|(own, other)| *own |= other);
        self.files.extend(other.files);
        self.empty_rows += other.empty_rows;
    }
}
