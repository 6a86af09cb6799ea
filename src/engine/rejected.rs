//! Which of the output's records broke which cases.

use std::collections::{BTreeMap, BTreeSet};

use crate::batch::{Locator, Position, Stretch};

/// By file and then by case, a bit for each record.
#[derive(Default)]
pub struct Rejected(BTreeMap<u32, BTreeMap<usize, Vec<u64>>>);

fn word_and_bit(record: u64) -> (usize, u64) {
    ((record / 64) as usize, 1 << (record % 64))
}

impl Rejected {
    pub fn add(&mut self, case: usize, position: &Position) {
        let words = self.0.entry(position.file).or_default().entry(case).or_default();
        let (word, bit) = word_and_bit(position.record);
        words.resize(words.len().max(word + 1), 0);
        words[word] |= bit;
    }

    pub fn merge(&mut self, other: Rejected) {
        for (file, cases) in other.0 {
            for (case, more) in cases {
                let words = self.0.entry(file).or_default().entry(case).or_default();
                words.resize(words.len().max(more.len()), 0);
                words.iter_mut().zip(more).for_each(|(word, more)| *word |= more);
            }
        }
    }

    pub fn retain_cases(&mut self, counts: impl Fn(usize) -> bool) {
        for cases in self.0.values_mut() {
            cases.retain(|case, _| counts(*case));
        }
        self.0.retain(|_, cases| !cases.is_empty());
    }

    pub fn files(&self) -> Vec<usize> {
        self.0.keys().map(|file| *file as usize).collect()
    }

    /// The cases that a record broke, in order.
    pub fn cases_of(&self, file: u32, record: u64) -> impl Iterator<Item = usize> {
        let (word, bit) = word_and_bit(record);
        let cases = self.0.get(&file).into_iter().flatten();
        cases.filter(move |(_, words)| words.get(word).is_some_and(|word| word & bit != 0)).map(|(case, _)| *case)
    }

    /// The records in order, unless they are more than `limit`.
    pub fn locators(&self, limit: usize) -> Option<Vec<Locator>> {
        let mut positions = BTreeSet::new();
        for (file, cases) in &self.0 {
            let words = cases.values().flat_map(|words| words.iter().zip(0u64..));
            for (word, index) in words.filter(|(word, _)| **word != 0) {
                let records = (0..64).filter(|bit| word >> bit & 1 == 1).map(|bit| index * 64 + bit);
                positions.extend(records.map(|record| Position { file: *file, record, ..Position::default() }));
                if positions.len() > limit {
                    return None;
                }
            }
        }
        Some(positions.into_iter().map(|position| Locator { position, stretch: Stretch::default() }).collect())
    }
}
