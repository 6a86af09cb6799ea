//! Reads a stretch of records batch by batch, for a caller that takes from two tables in turn.

use std::ops::Range;

use arrow_array::RecordBatch;

use super::{Conversion, Converter, Slices, placed};
use crate::error::{Code, Result};
use crate::read::{Context, Rows, guard};
use crate::value::Arena;

pub type Batches<'r> = Box<dyn Iterator<Item = Result<RecordBatch>> + 'r>;

pub struct Cursor<'r> {
    context: &'r Context<'r>,
    converter: &'r Converter,
    batches: Batches<'r>,
    /// The records that are still to come, counted from 0.
    records: Range<u64>,
    /// What the last rows borrow from.
    batch: Option<RecordBatch>,
    slices: Slices,
    arena: Arena,
}

impl<'r> Cursor<'r> {
    /// `batches` have to hold just these records.
    pub fn new(context: &'r Context<'r>, converter: &'r Converter, batches: Batches<'r>, records: Range<u64>) -> Self {
        Cursor { context, converter, batches, records, batch: None, slices: Slices::new(), arena: Arena::new() }
    }

    /// At least one row, or `None` at the end.
    pub fn next_rows(&mut self) -> Result<Option<Rows<'_>>> {
        let context = self.context;
        let unreadable = |cause: &str| context.error(Code::Unreadable, 0, cause);
        self.slices = Slices::new();
        self.arena.reset();
        // Its pages are given up before the next are read.
        self.batch = None;
        self.batch = self.batches.next().transpose()?;

        let count = self.batch.as_ref().map_or(0, RecordBatch::num_rows) as u64;
        let left = self.records.end - self.records.start;
        if count > left || count == 0 && left > 0 {
            return Err(unreadable("it states another number of rows than were read"));
        }
        let Some(batch) = self.batch.as_ref().filter(|_| count > 0) else { return Ok(None) };
        let before = self.records.start;
        self.records.start += count;

        let conversion = Conversion { arena: &self.arena, slices: &self.slices };
        let converted = guard::catch_quietly(|| self.converter.convert(context, batch, conversion));
        let rows = converted.ok_or_else(|| unreadable("its data is damaged"))?.map_err(|cause| unreadable(&cause))?;
        placed(context, rows, before + 1..before + count + 1).map(Some)
    }
}
