//! Settles the pairs that are plainly unchanged, so that only the others have to be carried whole.
//!
//! For each record, the scan sends a digest, the few fields that have leeway, and a locator. A key is settled if it
//! has one record on each side, with equal digests and with those fields alike. The sieve never declares a change:
//! the records of every other key are read again, and go through the case's own flows.

mod sifter;

pub use sifter::Sifted;
use sifter::{Sifter, fingerprint};

use super::crew::Crew;
use super::inputs::{BASELINE, OUTPUT};
use super::plan::{Sieve, SieveFeed};
use super::reduce::{Buffers, Part};
use super::worker::{Worker, fingerprints};
use super::{Job, sample};
use crate::batch::{Column, Locator};
use crate::error::Result;
use crate::exchange::{self, PARTITIONS, Run};
use crate::read::Rows;
use crate::value::pack::write_value;
use crate::value::{Arena, Value};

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
            let (mut digest, stretch) = rows.traces[row];
            if parts.iter().any(|part| matches!(part.at(row), Value::Error(..))) {
                // An error is no key. With digests that differ from side to side, its records are read again.
                digest = digest.join(feed.exchange as u128);
            }
            outbox.push(fingerprint(*key, digest), |out| {
                feed.loose.iter().for_each(|column| write_value(&rows.columns[*column][row], out));
                Locator { position: rows.positions[row], stretch }.pack(out);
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
            sample::first_rows(&self.inputs, self.inputs.table(table).files.clone(), &scan.projection, &mut feed);
        }
        worker.flush()?;
        let mut runs = self.no_runs();
        worker.hand_over(&mut runs);
        worker.sift(sieve, &Part { runs: &runs, partitions: 0..PARTITIONS }, &mut Buffers::default())?;
        Ok(worker.sifted.settled >= worker.sifted.differing && !worker.sifted.overflows)
    }

    /// Sifts what the scan has sent, and reads the unsettled records again. It gives up if they are too many.
    pub(super) fn apply_sieve(&self, sieve: &Sieve, crew: &mut Crew<'_>, runs: &mut [Vec<Run>]) -> Result<bool> {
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
