//! Finds the rows whose key an earlier row has.

use foldhash::{HashMap, HashMapExt, HashSet, HashSetExt};

use super::index::{KeyedRow, keyed_rows};
use super::task::{BATCH_ROWS, Task};
use crate::batch::{Position, Slot, position_column};
use crate::engine::exec::check::check;
use crate::engine::exec::part::{Buffers, Part};
use crate::engine::plan::Repeats;
use crate::error::Result;
use crate::exchange;
use crate::expr::Fact;
use crate::value::key::Fingerprint;

pub fn reduce(plan: &Repeats, part: &Part<'_>, task: &mut Task<'_, '_>, buffers: &mut Buffers) -> Result<()> {
    let Buffers { rows: bytes, arena, .. } = buffers;
    let Keys { count, firsts } = find_keys(part, plan.rows.exchange, bytes)?;
    let tally = task.results.tally(plan.check.case);
    tally.examined += count;
    tally.counts[plan.check.tests[0].expectation].judged += count;
    if firsts.is_empty() {
        return Ok(());
    }
    part.for_each_piece(plan.rows.exchange, bytes, |piece| {
        let mut repeats = Vec::new();
        let mut earlier = Vec::new();
        for KeyedRow { key, row } in keyed_rows(piece) {
            if let Some(first) = firsts.get(&key).filter(|first| **first != row.position) {
                repeats.push(row);
                earlier.push(Some(*first));
            }
        }
        for (rows, earlier) in repeats.chunks(BATCH_ROWS).zip(earlier.chunks(BATCH_ROWS)) {
            arena.reset();
            let mut batch = task.unpacked(&plan.rows, rows, arena);
            batch.columns[Fact::OtherPosition as Slot] = position_column(earlier.iter().copied(), arena);
            check(&plan.check, &batch, task.results, arena)?;
        }
        Ok(())
    })
}

struct Keys {
    /// How many different ones there are.
    count: u64,
    /// Where each that may repeat comes first.
    firsts: HashMap<Fingerprint, Position>,
}

fn find_keys(part: &Part<'_>, exchange: usize, bytes: &mut Vec<u8>) -> Result<Keys> {
    // Repeats are rare, so a small set of half keys finds the suspects before any position is read.
    let mut halves = HashSet::with_capacity(part.rows(exchange).min(1 << 16));
    let mut suspects = HashSet::new();
    part.for_each_piece(exchange, bytes, |piece| {
        for (key, _) in exchange::rows(piece) {
            if !halves.insert(key as u64) {
                suspects.insert(key as u64);
            }
        }
        Ok(())
    })?;

    let mut firsts: HashMap<Fingerprint, Position> = HashMap::new();
    if !suspects.is_empty() {
        part.for_each_piece(exchange, bytes, |piece| {
            for KeyedRow { key, row } in keyed_rows(piece).filter(|row| suspects.contains(&(row.key as u64))) {
                let first = firsts.entry(key).or_insert(row.position);
                *first = row.position.min(*first);
            }
            Ok(())
        })?;
    }
    let single_keys = halves.len() - suspects.len();
    Ok(Keys { count: (single_keys + firsts.len()) as u64, firsts })
}
