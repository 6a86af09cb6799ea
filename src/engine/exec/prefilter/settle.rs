//! Matches what the scans have sent, on all threads.

use std::sync::Mutex;

use super::changes::ChangeCounter;
use super::matcher::{Matcher, Settlement};
use crate::engine::context::RunContext;
use crate::engine::exec::part::{Buffers, Part};
use crate::engine::exec::pool::Pool;
use crate::engine::exec::results::{Results, Runs};
use crate::engine::plan::Prefilter;
use crate::engine::state::Count;
use crate::error::Result;
use crate::exchange::{self, PARTITIONS};
use crate::sync::lock;
use crate::value::Arena;

/// It also gives the violations that were counted with no second reading.
pub fn settle(
    run: &RunContext,
    prefilter: &Prefilter,
    runs: &Runs<'_>,
    pool: &mut Pool<Results<'_>>,
) -> Result<(Settlement, Count)> {
    let whole = Part { runs, partitions: 0..PARTITIONS };
    let parts: Vec<Part<'_>> = whole.divide(&prefilter.exchanges).collect();
    let total = Mutex::new(Settlement::new());
    let changed = Mutex::new(Count::default());
    pool.share_out(&parts, |_, parts| {
        let mut buffers = Buffers::default();
        let mut changes = ChangeCounter::new(run, prefilter);
        for part in parts {
            run.may_go_on()?;
            let mut settlement = settle_part(prefilter, part, changes.as_mut(), &mut buffers)?;
            settlement.unsettled.take_if(|locators| !run.memory.reserve_apart(size_of_val(&locators[..])));
            lock(&total).merge(settlement);
        }
        if let Some((count, examples)) = changes.map(ChangeCounter::finish) {
            lock(&changed).merge(count, 0);
            lock(&total).merge(Settlement { unsettled: Some(examples), ..Settlement::new() });
        }
        Ok(())
    })?;
    let total = std::mem::replace(&mut *lock(&total), Settlement::new());
    Ok((total, std::mem::take(&mut *lock(&changed))))
}

pub fn settle_part(
    prefilter: &Prefilter,
    part: &Part<'_>,
    changes: Option<&mut ChangeCounter<'_>>,
    buffers: &mut Buffers,
) -> Result<Settlement> {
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
    Ok(matcher.finish(changes))
}
