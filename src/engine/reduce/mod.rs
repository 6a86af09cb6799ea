//! The stages: each takes some partitions of its exchanges, and turns their rows back into batches.

mod groups;
mod joins;
mod sequence;

use std::ops::Range;

use super::plan::{Check, Flow, Inlet, Reducer, Stage};
use super::worker::Worker;
use crate::batch::{Batch, Column, Position, Slot};
use crate::error::Result;
use crate::exchange::Run;
use crate::value::pack::Unpacker;
use crate::value::{Arena, Value};

const BATCH_ROWS: usize = 512;
/// A side that is streamed is read in pieces of about this size.
const PIECE_SIZE: usize = 1 << 20;

/// Some partitions of all exchanges.
pub struct Part<'p> {
    pub runs: &'p [Vec<Run>],
    pub partitions: Range<usize>,
}

/// One thread's buffers, which it reuses from part to part.
#[derive(Default)]
pub struct Buffers {
    pub bytes: [Vec<u8>; 2],
    pub arena: Arena,
}

impl Part<'_> {
    pub fn size(&self, exchange: usize) -> usize {
        self.runs[exchange].iter().map(|run| run.size_of(&self.partitions)).sum()
    }

    /// About how many rows there are.
    pub fn rows(&self, exchange: usize) -> usize {
        self.runs[exchange].iter().map(|run| run.rows_of(&self.partitions)).sum()
    }

    pub fn load(&self, exchange: usize, bytes: &mut Vec<u8>) -> Result<()> {
        bytes.clear();
        self.runs[exchange].iter().try_for_each(|run| run.read(&self.partitions, bytes))
    }

    fn for_each_piece(
        &self,
        exchange: usize,
        bytes: &mut Vec<u8>,
        mut visit: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        bytes.clear();
        for run in &self.runs[exchange] {
            run.read(&self.partitions, bytes)?;
            if bytes.len() >= PIECE_SIZE {
                visit(bytes)?;
                bytes.clear();
            }
        }
        visit(bytes)
    }
}

/// A packed row whose position has been read.
#[derive(Clone, Copy)]
struct Row<'a> {
    position: Position,
    values: Unpacker<'a>,
}

impl<'a> Row<'a> {
    #[inline(always)]
    fn new(mut bytes: Unpacker<'a>) -> Self {
        Row { position: Position::unpack(&mut bytes), values: bytes }
    }
}

/// Fills the slots from the rows' values. A row that is `None` gets what `absent` gives for the slot's index.
fn unpack<'a>(
    batch: &mut Batch<'a>,
    slots: &[Slot],
    rows: impl Iterator<Item = Option<Unpacker<'a>>>,
    absent: impl Fn(usize) -> Value<'a>,
    arena: &'a Arena,
) {
    let mut rows: Vec<_> = rows.collect();
    for (index, slot) in slots.iter().enumerate() {
        let values = arena.alloc_slice_fill_with(rows.len(), |_| Value::Missing);
        for (row, value) in rows.iter_mut().zip(values.iter_mut()) {
            match row {
                Some(row) => row.value_into(value, arena),
                None => *value = absent(index),
            }
        }
        batch.columns[*slot] = Column::new(values);
    }
}

fn packed_position<'a>(position: &Position, scratch: &mut Vec<u8>, arena: &'a Arena) -> Value<'a> {
    scratch.clear();
    position.pack(scratch);
    Value::Packed(arena.alloc_slice_copy(scratch))
}

impl<'j> Worker<'j> {
    pub fn reduce(&mut self, stage: &'j Stage, part: &Part<'_>, buffers: &mut Buffers) -> Result<()> {
        self.job.may_go_on()?;
        let flow = &stage.then;
        match &stage.reducer {
            Reducer::Repeats { rows, check } => self.repeats(rows, check, flow, part, buffers),
            Reducer::Pairs { new, old, pairing } => self.pairs([new, old], pairing, flow, part, buffers),
            Reducer::Lookup { rows, table, absent, join } => {
                self.lookup([rows, table], absent, join.as_ref(), flow, part, buffers)
            }
            Reducer::Sequence { .. } => self.sequence(stage, part, buffers),
            Reducer::Groups(grouping) => self.merge_groups(grouping, flow, part, buffers),
        }
    }

    fn unpacked<'a>(&self, flow: &Flow, inlet: &Inlet, rows: &[Row<'a>], arena: &'a Arena) -> Batch<'a> {
        let mut batch = self.batch(flow, arena.alloc_slice_fill_iter(rows.iter().map(|row| row.position)));
        unpack(&mut batch, &inlet.slots, rows.iter().map(|row| Some(row.values)), |_| Value::Missing, arena);
        batch
    }

    /// Hands rows that a stage has set aside to their check.
    fn set_aside(
        &mut self,
        check: Option<&Check>,
        flow: &Flow,
        inlet: &Inlet,
        rows: &[Row<'_>],
        arena: &mut Arena,
    ) -> Result<()> {
        let Some(check) = check else { return Ok(()) };
        rows.chunks(BATCH_ROWS).try_for_each(|rows| {
            arena.reset();
            self.check(check, &self.unpacked(flow, inlet, rows, arena), arena)
        })
    }
}
