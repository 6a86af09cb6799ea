//! Settles the pairs that are plainly unchanged, so that only the others have to be carried whole.
//!
//! For each record, the scan sends a digest, the few fields that have a tolerance, and a locator. A key is settled if it
//! has one record on each side, with equal digests and with those fields alike. The prefilter never declares a change:
//! the records of every other key are read again, and go through the case's own flows.

mod feeder;
mod matcher;

use std::sync::Mutex;

pub use feeder::Feeder;
use matcher::{Matcher, Settlement};

use super::part::{Buffers, Part};
use super::pool::Pool;
use super::results::{Results, Runs};
use crate::engine::context::RunContext;
use crate::engine::inputs::{BASELINE, OUTPUT, sample};
use crate::engine::plan::Prefilter;
use crate::error::Result;
use crate::exchange::{self, PARTITIONS};
use crate::sync::lock;
use crate::value::Arena;

pub const SIDES: [usize; 2] = [OUTPUT, BASELINE];

/// A sample has to have this many pairs to tell anything.
const TELLING_PAIRS: u64 = 4;

/// Tries the plan's prefilter on the first records. If most of their pairs differ, a second reading would cost too much.
pub fn pays(run: &RunContext) -> Result<bool> {
    let Some(prefilter) = &run.plan.prefilter else { return Ok(false) };
    let mut settlement = settle_sample(run, prefilter, 1)?;
    if settlement.settled + settlement.differing < TELLING_PAIRS {
        // In different orders, k records of each side have about k²/n pairs, and a record takes dozens of bytes.
        settlement = settle_sample(run, prefilter, run.inputs.size().isqrt() as usize / 4)?;
    }
    Ok(settlement.settled >= settlement.differing)
}

fn settle_sample(run: &RunContext, prefilter: &Prefilter, records: usize) -> Result<Settlement> {
    let mut results = Results::new(run);
    let mut arena = Arena::new();
    for side in SIDES {
        let scan = &run.plan.scans[side];
        let Some(feed) = &scan.prefilter else { continue };
        let mut feeder = Feeder::new(run, feed);
        let splits = run.inputs.table(side).splits.clone();
        sample::first_records(&run.inputs, splits, &scan.projection, records, &mut |rows| {
            arena.reset();
            feeder.push(rows, &mut results, &arena)
        });
        feeder.flush(&mut results)?;
    }
    let mut runs = Runs::new(run);
    results.hand_over(&mut runs);
    settle_part(prefilter, &Part { runs: &runs, partitions: 0..PARTITIONS }, &mut Buffers::default())
}

/// Matches what the scans have sent.
pub fn settle(
    run: &RunContext,
    prefilter: &Prefilter,
    runs: &Runs<'_>,
    pool: &mut Pool<Results<'_>>,
) -> Result<Settlement> {
    let whole = Part { runs, partitions: 0..PARTITIONS };
    let parts: Vec<Part<'_>> = whole.divide(&prefilter.exchanges).collect();
    let total = Mutex::new(Settlement::new());
    pool.share_out(&parts, |_, parts| {
        let mut buffers = Buffers::default();
        for part in parts {
            run.may_go_on()?;
            let mut settlement = settle_part(prefilter, part, &mut buffers)?;
            settlement.unsettled.take_if(|locators| !run.memory.reserve_apart(size_of_val(&locators[..])));
            lock(&total).merge(settlement);
        }
        Ok(())
    })?;
    Ok(std::mem::replace(&mut lock(&total), Settlement::new()))
}

fn settle_part(prefilter: &Prefilter, part: &Part<'_>, buffers: &mut Buffers) -> Result<Settlement> {
    let [new_exchange, old_exchange] = prefilter.exchanges;
    part.load(new_exchange, &mut buffers.rows)?;
    part.load(old_exchange, &mut buffers.indexed_rows)?;
    let arena = Arena::new();
    let mut matcher = Matcher::new(prefilter, part.rows(old_exchange), &arena);
    for (fingerprint, old) in exchange::rows(&buffers.indexed_rows) {
        matcher.take_old(fingerprint, old);
    }
    for (fingerprint, new) in exchange::rows(&buffers.rows) {
        buffers.arena.reset();
        matcher.take_new(fingerprint, new, &buffers.arena);
    }
    Ok(matcher.finish())
}
