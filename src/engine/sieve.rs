//! Settles the pairs that are plainly unchanged, so that only the others have to be carried whole.
//!
//! For each record, the scan sends a digest, the few fields that have leeway, and a locator. A key is settled if it
//! has one record on each side, with equal digests and with those fields alike. The sieve never declares a change:
//! the records of every other key are read again, and go through the case's own flows.

use std::collections::hash_map::Entry;

use foldhash::{HashMap, HashMapExt};

use super::crew::Crew;
use super::inputs::{BASELINE, OUTPUT};
use super::plan::{Sieve, SieveFeed};
use super::reduce::{Buffers, Part};
use super::worker::{Worker, fingerprints};
use super::{Job, sample};
use crate::batch::{Column, Locator};
use crate::cases::unchanged::FieldTest;
use crate::error::Result;
use crate::exchange::{self, PARTITIONS};
use crate::read::Rows;
use crate::value::key::Fingerprint;
use crate::value::pack::{Unpacker, write_value};
use crate::value::{Arena, Value};

/// A row's fingerprint is the top of its key's, and then this many bits of the digest of its key and its record.
/// Two keys with the same top are taken for a repeat, which only costs a second reading.
const DIGEST_BITS: u32 = 80;

#[derive(Default)]
pub struct Sifted {
    pub settled: u64,
    /// The keys that both sides have, and that are not settled.
    pub differing: u64,
    pub unsettled: Vec<Locator>,
    /// Whether there were more unsettled records than the memory budget has room for.
    pub overflows: bool,
}

impl Sifted {
    pub fn merge(&mut self, other: Sifted) {
        (self.settled, self.differing) = (self.settled + other.settled, self.differing + other.differing);
        self.unsettled.extend(other.unsettled);
        self.overflows |= other.overflows;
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
    Settled { new: Unpacker<'a> },
    Unsettled,
}

/// Sifts the rows of some partitions.
struct Sifter<'a> {
    /// For each loose field, how each case compares it.
    tests: Vec<Vec<FieldTest<'a>>>,
    numbers: HashMap<u64, u32>,
    candidates: Vec<Candidate<'a>>,
    unsettled: Vec<Unpacker<'a>>,
    arena: &'a Arena,
}

impl<'a> Sifter<'a> {
    fn new(sieve: &'a Sieve, capacity: usize, arena: &'a Arena) -> Self {
        let tests = |name: &String| sieve.cases.iter().filter_map(|(_, leeway)| leeway.test(name, arena)).collect();
        Sifter {
            tests: sieve.loose.iter().map(tests).collect(),
            numbers: HashMap::with_capacity(capacity),
            candidates: Vec::with_capacity(capacity),
            unsettled: Vec::new(),
            arena,
        }
    }

    #[inline(always)]
    fn take_old(&mut self, fingerprint: Fingerprint, old: Unpacker<'a>) {
        match self.numbers.entry((fingerprint >> DIGEST_BITS) as u64) {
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
    fn take_new(&mut self, fingerprint: Fingerprint, new: Unpacker<'a>, scratch: &Arena) {
        let Some(number) = self.numbers.get(&((fingerprint >> DIGEST_BITS) as u64)) else {
            return self.unsettled.push(new);
        };
        let candidate = &mut self.candidates[*number as usize];
        match candidate.state {
            State::Unmet
                if candidate.fingerprint == fingerprint && are_alike(&self.tests, new, candidate.old, scratch) =>
            {
                return candidate.state = State::Settled { new };
            }
            State::Settled { new: earlier } => self.unsettled.push(earlier),
            State::Unmet | State::Unsettled => {}
        }
        candidate.state = State::Unsettled;
        self.unsettled.push(new);
    }

    fn finish(mut self) -> Sifted {
        let mut sifted = Sifted::default();
        for Candidate { old, state, .. } in self.candidates {
            sifted.differing += u64::from(matches!(state, State::Unsettled));
            match state {
                State::Settled { .. } => sifted.settled += 1,
                State::Unmet | State::Unsettled => self.unsettled.push(old),
            }
        }
        let locator = |mut row: Unpacker<'a>| {
            self.tests.iter().for_each(|_| row.skip_value(self.arena));
            Locator::unpack(&mut row)
        };
        Sifted { unsettled: self.unsettled.into_iter().map(locator).collect(), ..sifted }
    }
}

#[inline(always)]
fn are_alike<'a>(tests: &[Vec<FieldTest<'a>>], mut new: Unpacker<'a>, mut old: Unpacker<'a>, arena: &'a Arena) -> bool {
    let mut values = [Value::Missing; 2];
    tests.iter().all(|tests| {
        new.value_into(&mut values[0], arena);
        old.value_into(&mut values[1], arena);
        tests.iter().all(|test| test.holds(&values[0], &values[1], arena))
    })
}

impl Worker<'_> {
    pub(super) fn feed_sieve(&mut self, feed: &SieveFeed, rows: &Rows<'_>, arena: &Arena) -> Result<()> {
        let part = |(column, steps): &(usize, Vec<_>)| rows.column(*column).walk(steps, arena);
        let parts: Vec<Column<'_>> = if feed.key.is_empty() {
            vec![self.ordinals(&rows.positions, arena)]
        } else {
            feed.key.iter().map(part).collect()
        };
        let outbox = &mut self.outboxes[feed.exchange];
        for (row, key) in fingerprints(&parts, rows.positions.len(), arena).iter().enumerate() {
            let (digest, extent) = rows.traces[row];
            let fingerprint = key >> DIGEST_BITS << DIGEST_BITS | digest.join(*key).0 >> (128 - DIGEST_BITS);
            outbox.push(fingerprint, |out| {
                feed.loose.iter().for_each(|column| write_value(&rows.columns[*column][row], out));
                Locator { position: rows.positions[row], extent }.pack(out);
            });
        }
        self.seal_if_full(feed.exchange)
    }

    pub(super) fn sift(&mut self, sieve: &Sieve, part: &Part<'_>, buffers: &mut Buffers) -> Result<()> {
        self.job.may_go_on()?;
        let (Buffers { bytes, arena: scratch }, arena) = (buffers, Arena::new());
        sieve.exchanges.iter().zip(bytes.iter_mut()).try_for_each(|(exchange, bytes)| part.load(*exchange, bytes))?;
        let mut sifter = Sifter::new(sieve, part.rows(sieve.exchanges[1]), &arena);
        exchange::rows(&bytes[1]).for_each(|(fingerprint, old)| sifter.take_old(fingerprint, old));
        for (fingerprint, new) in exchange::rows(&bytes[0]) {
            scratch.reset();
            sifter.take_new(fingerprint, new, scratch);
        }
        let mut sifted = sifter.finish();
        if !self.job.memory.reserve_apart(size_of_val(&sifted.unsettled[..])) {
            sifted = Sifted { overflows: true, ..Sifted::default() };
        }
        self.sifted.merge(sifted);
        Ok(())
    }
}

impl Job {
    /// Tries the sieve on the first records. If most of their pairs differ, a second reading would cost too much.
    pub(super) fn sieve_pays(&self, sieve: &Sieve) -> Result<bool> {
        let (mut worker, arena) = (Worker::new(self), Arena::new());
        for table in [OUTPUT, BASELINE] {
            let scan = &self.plan.scans[table];
            let mut feed =
                |rows: &Rows<'_>| scan.sieve.iter().try_for_each(|feed| worker.feed_sieve(feed, rows, &arena));
            sample::first_rows(&self.inputs, table, &scan.projection, &mut feed);
        }
        worker.flush()?;
        let mut runs = self.no_runs();
        worker.hand_over(&mut runs);
        worker.sift(sieve, &Part { runs: &runs, partitions: 0..PARTITIONS }, &mut Buffers::default())?;
        Ok(worker.sifted.settled >= worker.sifted.differing && !worker.sifted.overflows)
    }

    /// Sifts what the scan has sent, and reads the unsettled records again. It gives up if they are too many.
    pub(super) fn apply_sieve(
        &self,
        sieve: &Sieve,
        crew: &mut Crew<'_>,
        runs: &mut [Vec<exchange::Run>],
    ) -> Result<bool> {
        crew.hand_over(runs);
        let Sifted { settled, mut unsettled, overflows: false, .. } = crew.sift(sieve, runs)? else { return Ok(false) };
        sieve.exchanges.iter().for_each(|exchange| self.release(&mut runs[*exchange]));
        sieve.cases.iter().for_each(|(case, _)| crew.count_as_held(*case, settled));
        unsettled.sort_unstable_by_key(|locator| locator.position);
        let mut files: Vec<usize> = unsettled.iter().map(|locator| locator.position.file as usize).collect();
        files.dedup();
        crew.scan(&files, &sieve.rereads, Some(&unsettled)).map(|()| true)
    }
}
