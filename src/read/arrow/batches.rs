//! Reads record batches that lie in memory.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use arrow_array::RecordBatch;
use arrow_schema::Fields;

use super::{BATCH_ROWS, Conversion, Converter, Cursor, Slices, header_of, placed, refuse_repeated_names, wanted};
use crate::batch::Header;
use crate::error::{Code, Result};
use crate::read::{Context, Reader, Request, Scratch, Seekable, Sink, Totals};

/// So many slices are a part for `Seekable`.
const SLICES_IN_PART: usize = 64;

pub struct BatchReader<'r> {
    context: Context<'r>,
    fields: &'r Fields,
    converter: Converter,
    /// The batches in slices of at most `BATCH_ROWS`, which the threads take one by one.
    slices: Vec<Slice<'r>>,
    next: AtomicUsize,
    records: u64,
    size: u64,
}

struct Slice<'r> {
    batch: &'r RecordBatch,
    start: usize,
    length: usize,
    records_before: u64,
}

impl<'r> BatchReader<'r> {
    /// Every batch has to have these fields. `size` is their bytes, for the progress bar.
    pub fn open(
        name: &str,
        fields: &'r Fields,
        batches: &'r [RecordBatch],
        size: u64,
        number: u32,
        request: &'r Request<'r>,
    ) -> Result<BatchReader<'r>> {
        let context = Context::new(request, name.to_owned(), number, Vec::new(), false);
        if request.options.records.is_some() {
            return Err(context.error(
                Code::Unreadable,
                0,
                "`input.records` picks records from JSON, and this is a table",
            ));
        }
        refuse_repeated_names(&context, fields)?;
        let mut slices = Vec::new();
        let mut records = 0;
        for batch in batches {
            for start in (0..batch.num_rows()).step_by(BATCH_ROWS) {
                let length = BATCH_ROWS.min(batch.num_rows() - start);
                slices.push(Slice { batch, start, length, records_before: records });
                records += length as u64;
            }
        }
        let converter =
            Converter::new(&context, fields, records > 0).map_err(|cause| context.error(Code::Unreadable, 0, cause))?;
        Ok(BatchReader { context, fields, converter, slices, next: AtomicUsize::new(0), records, size })
    }

    /// The slice's rows that are asked for, and their record numbers.
    fn rows_of(&self, slice: &Slice<'_>) -> Result<(RecordBatch, Vec<u64>), String> {
        let batch = slice.batch.slice(slice.start, slice.length);
        let Some(only) = self.context.only() else {
            return Ok((batch, (1..=slice.length as u64).map(|row| slice.records_before + row).collect()));
        };
        let records: Vec<u64> = wanted(only, slice.records_before, slice.length as u64).collect();
        let rows =
            arrow_array::UInt64Array::from_iter_values(records.iter().map(|record| record - slice.records_before - 1));
        let taken = arrow_select::take::take_record_batch(&batch, &rows).map_err(|cause| cause.to_string())?;
        Ok((taken, records))
    }
}

impl Reader for BatchReader<'_> {
    fn drain(&self, scratch: &mut Scratch, sink: &mut Sink<'_>) -> Result<()> {
        let unreadable = |cause: String| self.context.error(Code::Unreadable, 0, cause);
        while let Some(slice) = self.slices.get(self.next.fetch_add(1, Ordering::Relaxed)) {
            let (batch, records) = self.rows_of(slice).map_err(unreadable)?;
            if records.is_empty() {
                continue;
            }
            scratch.arena.reset();
            let conversion = Conversion { arena: &scratch.arena, slices: &Slices::new() };
            let rows = self.converter.convert(&self.context, &batch, conversion).map_err(unreadable)?;
            if !sink(&placed(&self.context, rows, records.into_iter())?)? {
                break;
            }
        }
        Ok(())
    }

    fn finish(&self) -> Result<Totals> {
        Ok(Totals { records: self.records, digest: None })
    }

    fn header(&self) -> Option<Header> {
        Some(self.context.restated(header_of(self.fields)))
    }

    fn bytes_read(&self) -> u64 {
        let taken = self.next.load(Ordering::Relaxed).min(self.slices.len());
        self.size * taken as u64 / self.slices.len().max(1) as u64
    }

    fn seekable(&self) -> Option<Box<dyn Seekable + '_>> {
        let starts = self.slices.iter().step_by(SLICES_IN_PART).map(|slice| slice.records_before);
        Some(Box::new(Seeker { reader: self, boundaries: starts.chain([self.records]).collect() }))
    }
}

struct Seeker<'s> {
    reader: &'s BatchReader<'s>,
    boundaries: Vec<u64>,
}

impl Seekable for Seeker<'_> {
    fn boundaries(&self) -> &[u64] {
        &self.boundaries
    }

    fn cursor(&self, records: Range<u64>) -> Cursor<'_> {
        let BatchReader { context, converter, slices, .. } = self.reader;
        let Range { start, end } = records;
        let first = slices.partition_point(|slice| slice.records_before + slice.length as u64 <= start);
        let wanted_part = move |slice: &Slice<'_>| {
            let skipped = start.saturating_sub(slice.records_before) as usize;
            let kept = slice.length.min((end - slice.records_before) as usize);
            Ok(slice.batch.slice(slice.start + skipped, kept - skipped))
        };
        let batches = slices[first..].iter().take_while(move |slice| slice.records_before < end).map(wanted_part);
        Cursor::new(context, converter, Box::new(batches), records)
    }

    fn hash(&self, _: &mut Scratch) -> Result<()> {
        Ok(())
    }
}
