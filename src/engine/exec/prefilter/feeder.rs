//! Sends the prefilter a small row for each record of a scan.

use super::matcher::fingerprint;
use crate::batch::{ColumnPacker, Locator};
use crate::engine::context::RunContext;
use crate::engine::exec::pair_key::PairKeys;
use crate::engine::exec::results::Results;
use crate::engine::exec::send::Outlet;
use crate::engine::plan::PrefilterFeed;
use crate::error::Result;
use crate::read::Rows;
use crate::value::Arena;

pub struct Feeder<'r> {
    feed: &'r PrefilterFeed,
    outlet: Outlet,
}

impl<'r> Feeder<'r> {
    pub fn new(run: &RunContext, feed: &'r PrefilterFeed) -> Self {
        Feeder { feed, outlet: Outlet::new(run, feed.exchange) }
    }

    pub fn push(&mut self, rows: &Rows<'_>, results: &mut Results<'_>, arena: &Arena) -> Result<()> {
        let keys = PairKeys::of(rows, &self.feed.key, results.run, arena);
        let loose: Vec<ColumnPacker<'_>> =
            self.feed.loose.iter().map(|column| ColumnPacker::new(rows.columns[*column], arena)).collect();
        for (row, key) in keys.fingerprints.iter().enumerate() {
            let (mut digest, stretch) = rows.traces[row];
            if keys.in_error.binary_search(&row).is_ok() {
                // With digests that differ from side to side, these records are read again.
                digest = digest.join(self.feed.exchange as u128);
            }
            self.outlet.outbox.push(fingerprint(*key, digest), |out| {
                for column in &loose {
                    column.pack(row, out);
                }
                Locator { position: rows.positions[row], stretch }.pack(out);
            });
        }
        self.outlet.flush_if_full(results)
    }

    pub fn flush(&mut self, results: &mut Results<'_>) -> Result<()> {
        self.outlet.flush(results)
    }
}
