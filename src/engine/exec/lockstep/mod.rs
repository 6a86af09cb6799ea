//! Reads the output and the baseline side by side, and pairs the records that have the same key in the same order.
//!
//! Such pairs go straight to what follows their stage, as typed columns. All other records go through the exchange. That
//! gives the same report unless a paired key repeats, so the keys are sent on to be held against each other.
//! An attempt fails if one does, or if the sides are in different orders. The run then starts anew with another plan.

mod alignment;
mod join;
mod pairer;

use std::ops::Range;

use foldhash::{HashSet, HashSetExt};
pub use pairer::Pairer;

use super::pair_key::PairKeys;
use super::part::Part;
use super::pool::Pool;
use super::results::{Results, Runs};
use crate::engine::context::RunContext;
use crate::engine::inputs::{BASELINE, OUTPUT, sample};
use crate::engine::plan::{Lockstep, Scan};
use crate::error::{Code, Error, Result};
use crate::exchange::{self, PARTITIONS};
use crate::read::Seekable;

/// Ends an attempt. No user sees it.
pub fn give_up(cause: &str) -> Error {
    Code::NotFinished.because(format!("the sides cannot be read in lockstep: {cause}"))
}

/// Whether most of the first keys of one side are among the other's first.
pub fn starts_in_step(run: &RunContext) -> bool {
    let mut scan = Scan::default();
    let key = scan.add_key(&run.suite.0.input.key);
    let [new, old] = [OUTPUT, BASELINE].map(|table| {
        let mut keys = HashSet::new();
        sample::first_rows(&run.inputs, run.inputs.table(table).splits.clone(), &scan.projection, &mut |rows| {
            keys.extend(PairKeys::of(rows, &key, run, rows.arena()).fingerprints.iter().copied());
            Ok(())
        });
        keys
    });
    2 * new.intersection(&old).count() >= new.len().min(old.len())
}

/// The records that each side gives to one task, or `None` past the last task.
pub fn stretches(sides: [&dyn Seekable; 2], task: usize) -> Option<[Range<u64>; 2]> {
    let boundaries = sides.map(Seekable::boundaries);
    // Skipping into a large part costs more than reading several small ones.
    let coarsest = boundaries.into_iter().min_by_key(|own| own.len())?;
    let start = *coarsest.get(task)?;
    // The last task takes the records that only the longer side has.
    let end = coarsest.get(task + 1).copied().unwrap_or(u64::MAX);
    Some(boundaries.map(|own| {
        let records = own.last().copied().unwrap_or_default();
        start.min(records)..end.min(records)
    }))
}

/// Fails if any record but its two has the key of a pair.
pub fn confirm_keys(plan: &Lockstep, runs: &Runs<'_>, pool: &mut Pool<Results<'_>>) -> Result<()> {
    let whole = Part { runs, partitions: 0..PARTITIONS };
    let parts: Vec<Part<'_>> = whole.divide(&[plan.paired_keys, plan.unpaired_keys]).collect();
    pool.share_out(&parts, |results, parts| {
        let mut bytes = Vec::new();
        // Two keys with the same half are taken for a repeat, which only costs another attempt.
        let mut halves = HashSet::new();
        for part in parts {
            results.run.may_go_on()?;
            halves.clear();
            part.load(plan.paired_keys, &mut bytes)?;
            let are_unique = exchange::rows(&bytes).all(|(key, _)| halves.insert(key as u64));
            part.load(plan.unpaired_keys, &mut bytes)?;
            if !are_unique || exchange::rows(&bytes).any(|(key, _)| halves.contains(&(key as u64))) {
                return Err(give_up("a key repeats"));
            }
        }
        Ok(())
    })
}
