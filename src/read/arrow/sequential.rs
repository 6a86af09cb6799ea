//! Decodes record batches that come one after another. Threads take turns to cut a slice off them.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use arrow_array::{RecordBatch, UInt64Array};
use arrow_schema::Fields;

use super::{BATCH_ROWS, Conversion, Converter, Slices, header_of, is_data, placed, refuse_repeated_names, wanted};
use crate::batch::Header;
use crate::column::{Column, Nulls, Structs};
use crate::error::{Code, Result};
use crate::read::{Context, Scratch, Sink, ValuesDigest, guard};
use crate::sync::{EarliestFailure, lock};
use crate::value::Arena;

pub type BatchStream<'r> = Box<dyn Iterator<Item = Result<RecordBatch>> + Send + 'r>;

pub struct SequentialDecoder<'r> {
    /// Those that are data.
    fields: Fields,
    pub converter: Converter,
    source: Mutex<Source<'r>>,
    /// How many have been taken. It can be read while a thread waits for more.
    records: AtomicU64,
    /// If it is asked for.
    digest: Option<Mutex<ValuesDigest>>,
    failure: EarliestFailure,
}

struct Source<'r> {
    /// `None` once no more is to be read.
    batches: Option<BatchStream<'r>>,
    current: Option<RecordBatch>,
    /// How many rows of `current`, and how many in all, have been taken.
    offset: usize,
    records: u64,
}

impl Source<'_> {
    /// The next rows, and how many records come before them.
    fn next_slice(&mut self) -> Result<Option<(RecordBatch, u64)>> {
        while let Some(batches) = &mut self.batches {
            if let Some(batch) = self.current.as_ref().filter(|batch| self.offset < batch.num_rows()) {
                let slice = batch.slice(self.offset, BATCH_ROWS.min(batch.num_rows() - self.offset));
                let before = self.records;
                self.offset += slice.num_rows();
                self.records += slice.num_rows() as u64;
                return Ok(Some((slice, before)));
            }
            self.offset = 0;
            self.current = None;
            match batches.next() {
                Some(Ok(batch)) => self.current = Some(without_index(batch)),
                end => {
                    self.batches = None;
                    end.transpose()?;
                }
            }
        }
        Ok(None)
    }
}

/// The batch without the columns that are no data.
pub fn without_index(mut batch: RecordBatch) -> RecordBatch {
    while let Some(index) = batch.schema_ref().fields().iter().position(|field| !is_data(field.name())) {
        batch.remove_column(index);
    }
    batch
}

impl<'r> SequentialDecoder<'r> {
    /// Every batch has to have these fields.
    pub fn new(context: &mut Context<'_>, fields: &Fields, batches: BatchStream<'r>, has_digest: bool) -> Result<Self> {
        let fields: Fields = fields.iter().filter(|field| is_data(field.name())).cloned().collect();
        refuse_repeated_names(context, &fields)?;
        context.watch_partitions(Some(&header_of(&fields)));
        let converter =
            Converter::new(context, &fields, true).map_err(|cause| context.error(Code::Unreadable, 0, cause))?;
        Ok(SequentialDecoder {
            fields,
            converter,
            source: Mutex::new(Source { batches: Some(batches), current: None, offset: 0, records: 0 }),
            records: AtomicU64::new(0),
            digest: has_digest.then(Mutex::default),
            failure: EarliestFailure::default(),
        })
    }

    pub fn drain(&self, context: &Context<'_>, scratch: &mut Scratch, sink: &mut Sink<'_>) {
        self.for_each_slice(scratch, |slice, before, arena| self.deliver(context, slice, before, arena, sink));
    }

    /// Goes through the records only to count and digest them.
    pub fn pass_over(&self, scratch: &mut Scratch) {
        self.for_each_slice(scratch, |_, _, _| Ok(true));
    }

    /// `visit` says whether it wants more. What goes wrong is kept for `finish`.
    fn for_each_slice(&self, scratch: &mut Scratch, mut visit: impl FnMut(&RecordBatch, u64, &Arena) -> Result<bool>) {
        loop {
            // The thread that holds the lock may be waiting for a database, so the others sleep.
            let taken = lock(&self.source).next_slice();
            let (slice, before) = match taken {
                Ok(Some(taken)) => taken,
                Ok(None) => return,
                Err(error) => return self.failure.note(usize::MAX, error),
            };
            self.records.fetch_add(slice.num_rows() as u64, Ordering::Relaxed);
            scratch.arena.reset();
            if let Some(digest) = &self.digest {
                let of_slice = values_digest(&slice, Conversion { arena: &scratch.arena, slices: &Slices::new() });
                lock(digest).merge(of_slice);
                scratch.arena.reset();
            }
            let outcome = visit(&slice, before, &scratch.arena);
            if !matches!(outcome, Ok(true)) {
                lock(&self.source).batches = None;
            }
            if let Err(error) = outcome {
                self.failure.note(before as usize, error);
            }
        }
    }

    fn deliver(
        &self,
        context: &Context<'_>,
        slice: &RecordBatch,
        before: u64,
        arena: &Arena,
        sink: &mut Sink<'_>,
    ) -> Result<bool> {
        let count = slice.num_rows() as u64;
        let Some(only) = context.only() else {
            return self.convert(context, slice, before + 1..before + count + 1, arena, sink);
        };
        let records = wanted(only, before, count);
        if records.len() == 0 {
            return Ok(true);
        }
        let rows = UInt64Array::from_iter_values(records.clone().map(|record| record - before - 1));
        let taken = arrow_select::take::take_record_batch(slice, &rows);
        let taken = taken.map_err(|cause| context.error(Code::Unreadable, 0, cause))?;
        self.convert(context, &taken, records, arena, sink)
    }

    fn convert(
        &self,
        context: &Context<'_>,
        batch: &RecordBatch,
        records: impl Iterator<Item = u64>,
        arena: &Arena,
        sink: &mut Sink<'_>,
    ) -> Result<bool> {
        let conversion = Conversion { arena, slices: &Slices::new() };
        let converted = guard::catch_quietly(|| self.converter.convert(context, batch, conversion));
        let rows = converted.unwrap_or_else(|| Err("its data is damaged".into()));
        let rows = rows.map_err(|cause| context.error(Code::Unreadable, 0, cause))?;
        sink(&placed(context, rows, records)?)
    }

    pub fn records(&self) -> u64 {
        self.records.load(Ordering::Relaxed)
    }

    pub fn finish(&self) -> Result<u64> {
        self.failure.result()?;
        Ok(self.records())
    }

    pub fn digest(&self) -> Option<ValuesDigest> {
        self.digest.as_ref().map(|digest| *lock(digest))
    }

    pub fn header(&self) -> Header {
        header_of(&self.fields)
    }
}

/// A column of a type that cannot be read adds only its name. No case can judge it either.
fn values_digest<'a>(batch: &'a RecordBatch, conversion: Conversion<'a>) -> ValuesDigest {
    let Conversion { arena, .. } = conversion;
    let columns = batch.schema_ref().fields().iter().zip(batch.columns());
    let members = columns
        .map(|(field, array)| (field.name().as_str(), conversion.column(field, array).unwrap_or(Column::MISSING)));
    let records = Structs { members: arena.alloc_slice_fill_iter(members), rows: batch.num_rows(), nulls: Nulls::NONE };
    ValuesDigest::of(Column::Structs(arena.alloc(records)), batch.num_rows(), arena)
}
