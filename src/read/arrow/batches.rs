//! Reads record batches that no file holds: those in memory, and those of a stream.

use std::ops::Range;

use arrow_array::RecordBatch;
use arrow_schema::Fields;

use super::sequential::{BatchStream, SequentialDecoder, without_index};
use super::{BATCH_ROWS, Cursor};
use crate::batch::Header;
use crate::error::Result;
use crate::read::{Context, Reader, Request, Scratch, Seekable, Sink, Totals};

/// So many records are a part for `Seekable`.
const PART_ROWS: usize = 64 * BATCH_ROWS;

pub enum BatchSource<'r> {
    /// With the bytes that they take, for the progress bar.
    Resident(&'r [RecordBatch], u64),
    Stream(BatchStream<'r>),
}

pub struct BatchReader<'r> {
    context: Context<'r>,
    decoder: SequentialDecoder<'r>,
    resident: Option<Resident<'r>>,
}

struct Resident<'r> {
    batches: &'r [RecordBatch],
    /// How many records come before each batch, and last how many there are in all.
    records_before: Vec<u64>,
    size: u64,
}

impl<'r> Resident<'r> {
    fn new(batches: &'r [RecordBatch], size: u64) -> Self {
        let mut records_before = vec![0];
        for (index, batch) in batches.iter().enumerate() {
            records_before.push(records_before[index] + batch.num_rows() as u64);
        }
        Resident { batches, records_before, size }
    }

    fn records(&self) -> u64 {
        self.records_before[self.batches.len()]
    }

    /// Takes the first rows off `records`.
    fn take_slice(&self, records: &mut Range<u64>) -> Option<RecordBatch> {
        if records.is_empty() {
            return None;
        }
        let index = self.records_before.partition_point(|before| *before <= records.start) - 1;
        let end = records.end.min(self.records_before[index + 1]).min(records.start + BATCH_ROWS as u64);
        let offset = records.start - self.records_before[index];
        let slice = self.batches[index].slice(offset as usize, (end - records.start) as usize);
        records.start = end;
        Some(without_index(slice))
    }
}

impl<'r> BatchReader<'r> {
    /// Every batch has to have these fields.
    pub fn open(
        name: &str,
        fields: &Fields,
        source: BatchSource<'r>,
        number: u32,
        request: &'r Request<'r>,
    ) -> Result<Self> {
        let mut context = Context::new(request, name.to_owned(), number, Vec::new(), false);
        context.refuse_records_path()?;
        let (batches, resident): (BatchStream<'r>, _) = match source {
            BatchSource::Resident(batches, size) => {
                (Box::new(batches.iter().cloned().map(Ok)), Some(Resident::new(batches, size)))
            }
            BatchSource::Stream(batches) => (batches, None),
        };
        let decoder = SequentialDecoder::new(&mut context, fields, batches, request.hashes.is_some())?;
        Ok(BatchReader { context, decoder, resident })
    }
}

impl Reader for BatchReader<'_> {
    fn drain(&self, scratch: &mut Scratch, sink: &mut Sink<'_>) -> Result<()> {
        self.decoder.drain(&self.context, scratch, sink);
        Ok(())
    }

    fn finish(&self) -> Result<Totals> {
        Ok(Totals { records: self.decoder.finish()?, digest: None, values: self.decoder.digest() })
    }

    fn header(&self) -> Option<Header> {
        Some(self.context.restated(self.decoder.header()))
    }

    fn bytes_read(&self) -> u64 {
        self.resident.as_ref().map_or(0, |resident| resident.size / resident.records().max(1) * self.decoder.records())
    }

    fn seekable(&self) -> Option<Box<dyn Seekable + '_>> {
        let resident = self.resident.as_ref()?;
        let boundaries = (0..resident.records()).step_by(PART_ROWS).chain([resident.records()]).collect();
        Some(Box::new(Seeker { reader: self, resident, boundaries }))
    }
}

struct Seeker<'s, 'r> {
    reader: &'s BatchReader<'r>,
    resident: &'s Resident<'r>,
    boundaries: Vec<u64>,
}

impl Seekable for Seeker<'_, '_> {
    fn boundaries(&self) -> &[u64] {
        &self.boundaries
    }

    fn cursor(&self, records: Range<u64>) -> Cursor<'_> {
        let mut left = records.clone();
        let batches = std::iter::from_fn(move || self.resident.take_slice(&mut left).map(Ok));
        Cursor::new(&self.reader.context, &self.reader.decoder.converter, Box::new(batches), records)
    }

    fn hash(&self, scratch: &mut Scratch) -> Result<()> {
        self.reader.decoder.pass_over(scratch);
        Ok(())
    }
}
