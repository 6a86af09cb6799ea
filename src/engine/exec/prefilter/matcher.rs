//! Matches the two sides' rows by key. A row holds the values of the loose fields, and then a locator.

use std::collections::hash_map::Entry;

use foldhash::{HashMap, HashMapExt};

use super::changes::{ChangeCounter, locator};
use crate::batch::{Digest, Locator};
use crate::cases::unchanged::FieldTest;
use crate::engine::plan::Prefilter;
use crate::value::key::Fingerprint;
use crate::value::pack::Unpacker;
use crate::value::{Arena, Value};

/// A row's fingerprint is the top of its key's, and then this many bits of the digest of its key and its record.
/// Two keys with the same top are taken for a repeat, which only costs a second reading.
const DIGEST_BITS: u32 = 80;

pub fn fingerprint(key: Fingerprint, digest: Digest) -> Fingerprint {
    key >> DIGEST_BITS << DIGEST_BITS | digest.join(key).0 >> (128 - DIGEST_BITS)
}

fn top_of_key(fingerprint: Fingerprint) -> u64 {
    (fingerprint >> DIGEST_BITS) as u64
}

pub struct Settlement {
    pub settled: u64,
    /// The pairs that went to a `ChangeCounter`.
    pub counted: u64,
    /// The baseline's keys that are not settled, leaving out those that are only lost.
    pub differing: u64,
    /// `None` if they are more than the memory budget has room for.
    pub unsettled: Option<Vec<Locator>>,
}

impl Settlement {
    pub fn new() -> Settlement {
        Settlement { settled: 0, counted: 0, differing: 0, unsettled: Some(Vec::new()) }
    }

    pub fn merge(&mut self, other: Settlement) {
        self.settled += other.settled;
        self.counted += other.counted;
        self.differing += other.differing;
        match (&mut self.unsettled, other.unsettled) {
            (Some(own), Some(more)) => own.extend(more),
            _ => self.unsettled = None,
        }
    }
}

/// A key of the baseline, and what the output has shown of it so far.
struct Candidate<'a> {
    fingerprint: Fingerprint,
    old: Unpacker<'a>,
    state: State<'a>,
}

#[derive(Clone, Copy)]
enum State<'a> {
    Unmet,
    /// The digests are equal. `is_alike` if the loose fields are too.
    Met {
        new: Unpacker<'a>,
        is_alike: bool,
    },
    Unsettled,
}

/// Matches the rows of some partitions: first all of the baseline's, and then the output's.
pub struct Matcher<'a> {
    /// For each loose field, how each case compares it.
    tests: Vec<Vec<FieldTest<'a>>>,
    numbers: HashMap<u64, u32>,
    candidates: Vec<Candidate<'a>>,
    unsettled: Vec<Unpacker<'a>>,
    arena: &'a Arena,
}

impl<'a> Matcher<'a> {
    pub fn new(prefilter: &'a Prefilter, capacity: usize, arena: &'a Arena) -> Self {
        let tests =
            |name: &String| prefilter.cases.iter().filter_map(|(_, tolerated)| tolerated.test(name, arena)).collect();
        Matcher {
            tests: prefilter.loose.iter().map(tests).collect(),
            numbers: HashMap::with_capacity(capacity),
            candidates: Vec::with_capacity(capacity),
            unsettled: Vec::new(),
            arena,
        }
    }

    #[inline(always)]
    pub fn take_old(&mut self, fingerprint: Fingerprint, old: Unpacker<'a>) {
        match self.numbers.entry(top_of_key(fingerprint)) {
            Entry::Vacant(place) => {
                place.insert(self.candidates.len() as u32);
                self.candidates.push(Candidate { fingerprint, old, state: State::Unmet });
            }
            Entry::Occupied(known) => {
                self.candidates[*known.get() as usize].state = State::Unsettled;
                self.unsettled.push(old);
            }
        }
    }

    #[inline(always)]
    pub fn take_new(&mut self, fingerprint: Fingerprint, new: Unpacker<'a>, scratch: &Arena) {
        let Some(number) = self.numbers.get(&top_of_key(fingerprint)) else {
            return self.unsettled.push(new);
        };
        let candidate = &mut self.candidates[*number as usize];
        let is_first = matches!(candidate.state, State::Unmet);
        if is_first && candidate.fingerprint == fingerprint {
            candidate.state = State::Met { new, is_alike: are_alike(&self.tests, new, candidate.old, scratch) };
            return;
        }
        if let State::Met { new: earlier, .. } = std::mem::replace(&mut candidate.state, State::Unsettled) {
            self.unsettled.push(earlier);
        }
        self.unsettled.push(new);
    }

    pub fn finish(mut self, mut changes: Option<&mut ChangeCounter<'_>>) -> Settlement {
        let mut settlement = Settlement::new();
        for Candidate { old, state, .. } in self.candidates {
            match (state, &mut changes) {
                (State::Met { is_alike: true, .. }, _) => settlement.settled += 1,
                (State::Met { new, .. }, Some(changes)) => {
                    changes.add(new, old);
                    settlement.counted += 1;
                }
                (State::Met { new, .. }, None) => {
                    self.unsettled.extend([new, old]);
                    settlement.differing += 1;
                }
                (State::Unsettled, _) => {
                    self.unsettled.push(old);
                    settlement.differing += 1;
                }
                (State::Unmet, _) => self.unsettled.push(old),
            }
        }
        let locators = self.unsettled.into_iter().map(|row| locator(row, self.tests.len(), self.arena));
        Settlement { unsettled: Some(locators.collect()), ..settlement }
    }
}

#[inline(always)]
fn are_alike<'a>(tests: &[Vec<FieldTest<'a>>], mut new: Unpacker<'a>, mut old: Unpacker<'a>, arena: &'a Arena) -> bool {
    let mut new_value = Value::Missing;
    let mut old_value = Value::Missing;
    for tests in tests {
        let mut new_rest = new;
        let mut old_rest = old;
        if let Some(new_float) = new_rest.float()
            && let Some(old_float) = old_rest.float()
        {
            if tests.iter().all(|test| test.surely_holds(new_float, old_float)) {
                new = new_rest;
                old = old_rest;
                continue;
            }
            if tests.iter().any(|test| test.surely_fails(new_float, old_float)) {
                return false;
            }
        }
        new.value_into(&mut new_value, arena);
        old.value_into(&mut old_value, arena);
        if !tests.iter().all(|test| test.holds(&new_value, &old_value, arena)) {
            return false;
        }
    }
    true
}
