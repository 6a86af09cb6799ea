//! Tries the prefilter on the first records, since a second reading of most would cost more than it saves.

use foldhash::{HashMap, HashMapExt};
use indexmap::IndexMap;
use xxhash_rust::xxh3::xxh3_64;

use super::changes::ChangeCounter;
use super::feeder::Feeder;
use super::matcher::Settlement;
use super::settle::settle_part;
use crate::engine::context::RunContext;
use crate::engine::exec::pair_key::PairKeys;
use crate::engine::exec::part::{Buffers, Part};
use crate::engine::exec::results::{Results, Runs};
use crate::engine::inputs::{BASELINE, OUTPUT, sample};
use crate::engine::plan::{Prefilter, Scan};
use crate::error::Result;
use crate::exchange::PARTITIONS;
use crate::value::key::Fingerprint;
use crate::value::pack::write_value;
use crate::value::{Arena, Path, Value};

/// A sample has to have this many pairs to tell anything.
const TELLING_PAIRS: u64 = 4;
/// A field is volatile if it differs in more than one of this many pairs.
const PAIRS_FOR_EACH_CHANGE: usize = 20;

/// In different orders, k records of each side have about k²/n pairs, and a record takes dozens of bytes.
fn records_for_any_order(run: &RunContext) -> usize {
    run.inputs.size().isqrt() as usize / 4
}

/// Whether the plan's prefilter spares most of the first pairs a second reading.
pub fn pays(run: &RunContext) -> Result<bool> {
    let Some(prefilter) = &run.plan.prefilter else { return Ok(false) };
    let mut found = settle_sample(run, prefilter, 1)?;
    if found.settled + found.counted + found.differing < TELLING_PAIRS {
        found = settle_sample(run, prefilter, records_for_any_order(run))?;
    }
    Ok(found.settled + found.counted >= found.differing)
}

fn settle_sample(run: &RunContext, prefilter: &Prefilter, records: usize) -> Result<Settlement> {
    let mut results = Results::new(run);
    let mut arena = Arena::new();
    for side in [OUTPUT, BASELINE] {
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
    let part = Part { runs: &runs, partitions: 0..PARTITIONS };
    settle_part(prefilter, &part, ChangeCounter::new(run, prefilter).as_mut(), &mut Buffers::default())
}

/// The top-level fields that differ in many of the first pairs. Left out of the digest, they need no second reading.
pub fn volatile_fields(run: &RunContext) -> Vec<String> {
    let mut old: HashMap<Fingerprint, Vec<u64>> = HashMap::new();
    let mut buffer = Vec::new();
    let mut hash = |value: &Value<'_>| {
        buffer.clear();
        write_value(value, &mut buffer);
        xxh3_64(&buffer)
    };
    for_each_sampled(run, BASELINE, |key, members| {
        old.insert(key, members.iter().map(|(_, value)| hash(value)).collect());
    });

    let mut pairs = 0;
    let mut changes: IndexMap<String, usize> = IndexMap::new();
    for_each_sampled(run, OUTPUT, |key, members| {
        let Some(old_hashes) = old.get(&key) else { return };
        pairs += 1;
        // Members in other places would keep the digests apart anyway.
        for ((name, value), old_hash) in members.iter().zip(old_hashes) {
            if hash(value) != *old_hash {
                *changes.entry((*name).to_owned()).or_default() += 1;
            }
        }
    });
    changes.retain(|_, count| *count * PAIRS_FOR_EACH_CHANGE > pairs);
    changes.into_keys().collect()
}

fn for_each_sampled(run: &RunContext, table: usize, mut visit: impl FnMut(Fingerprint, &[(&str, Value<'_>)])) {
    let mut scan = Scan::default();
    let records = scan.projection.add(&Path::default());
    let key = scan.add_key(&run.suite.0.input.key);
    let splits = run.inputs.table(table).splits.clone();
    sample::first_records(&run.inputs, splits, &scan.projection, records_for_any_order(run), &mut |rows| {
        let keys = PairKeys::of(rows, &key, run, rows.arena());
        for (key, record) in keys.fingerprints.iter().zip(rows.values(records).stored()) {
            if let Value::Object(members) = record {
                visit(*key, members);
            }
        }
        Ok(())
    });
}
