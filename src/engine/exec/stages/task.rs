//! Where a stage's rows go.

use crate::batch::{Batch, PackedRow, Position};
use crate::engine::exec::check::check;
use crate::engine::exec::operator::Operator;
use crate::engine::exec::pipeline::Pipeline;
use crate::engine::exec::results::Results;
use crate::engine::ledger::Entry;
use crate::engine::plan::{Check, Inlet, Join};
use crate::error::Result;
use crate::value::{Arena, Value};

pub const BATCH_ROWS: usize = 512;

pub struct Task<'t, 'r> {
    /// What follows the stage.
    pub next: &'t mut Pipeline<'r>,
    pub results: &'t mut Results<'r>,
}

impl<'r> Task<'_, 'r> {
    /// A batch in which every slot is missing.
    pub fn batch<'a>(&self, positions: impl ExactSizeIterator<Item = Position>, arena: &'a Arena) -> Batch<'a> {
        self.next.batch(arena.alloc_slice_fill_iter(positions))
    }

    pub fn unpacked<'a>(&self, inlet: &Inlet, rows: &[PackedRow<'a>], arena: &'a Arena) -> Batch<'a> {
        let mut batch = self.batch(rows.iter().map(|row| row.position), arena);
        batch.unpack(&inlet.slots, rows.iter().map(|row| Some(row.values)), |_| Value::Missing, arena);
        batch
    }

    pub fn push<'a>(&mut self, batch: Batch<'a>, arena: &'a Arena) -> Result<()>
    where
        'r: 'a,
    {
        self.next.push(batch, self.results, arena)
    }

    /// Hands rows that go no further to their check.
    pub fn set_aside(&mut self, to: &Check, inlet: &Inlet, rows: &[PackedRow<'_>], arena: &mut Arena) -> Result<()> {
        for rows in rows.chunks(BATCH_ROWS) {
            arena.reset();
            check(to, &self.unpacked(inlet, rows, arena), self.results, arena)?;
        }
        Ok(())
    }

    /// The ledger's entry for the rows that a join matches.
    pub fn matches(&mut self, join: &Join) -> &mut Entry {
        self.results.entry(self.next.case(), join.account)
    }
}
