//! Reads records that lie in memory in their packed form, each with any members.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::arrow::{self, BATCH_ROWS};
use super::{Context, Reader, Request, Rows, Scratch, Seekable, Sink, Totals, ValuesDigest};
use crate::batch::Header;
use crate::column::Column;
use crate::error::Result;
use crate::sync::lock;
use crate::value::Value;
use crate::value::pack::{Unpacker, write_value};

#[derive(Default)]
pub struct PackedRecords {
    /// Each but the last has `BATCH_ROWS` records.
    chunks: Vec<Vec<u8>>,
    count: usize,
}

impl PackedRecords {
    pub fn push(&mut self, record: &Value<'_>) {
        if self.count.is_multiple_of(BATCH_ROWS) {
            self.chunks.push(Vec::new());
        }
        write_value(record, &mut self.chunks[self.count / BATCH_ROWS]);
        self.count += 1;
    }

    pub fn size(&self) -> u64 {
        self.chunks.iter().map(|chunk| chunk.len() as u64).sum()
    }
}

pub struct RecordReader<'r> {
    context: Context<'r>,
    records: &'r PackedRecords,
    next: AtomicUsize,
    digest: Mutex<ValuesDigest>,
}

impl<'r> RecordReader<'r> {
    pub fn open(name: &str, records: &'r PackedRecords, number: u32, request: &'r Request<'r>) -> Result<Self> {
        let context = Context::new(request, name.to_owned(), number, Vec::new(), false);
        context.refuse_records_path()?;
        Ok(RecordReader { context, records, next: AtomicUsize::new(0), digest: Mutex::default() })
    }
}

impl Reader for RecordReader<'_> {
    fn drain(&self, scratch: &mut Scratch, sink: &mut Sink<'_>) -> Result<()> {
        let request = self.context.request;
        loop {
            let index = self.next.fetch_add(1, Ordering::Relaxed);
            let Some(chunk) = self.records.chunks.get(index) else { return Ok(()) };
            let before = index * BATCH_ROWS;
            let count = BATCH_ROWS.min(self.records.count - before);
            scratch.arena.reset();
            let arena = &scratch.arena;
            let mut bytes = Unpacker(chunk);
            let records = &*arena.alloc_slice_fill_with(count, |_| bytes.value(arena));
            let digest = ValuesDigest::of(Column::new(records), count, arena);
            lock(&self.digest).merge(digest);

            let mut rows = Rows::new(request, count, arena);
            let mut columns = rows.collector(request);
            records.iter().for_each(|record| request.projection.push(*record, &mut columns, arena));
            rows.columns = columns.finish();
            if !sink(&arrow::placed(&self.context, rows, (before as u64 + 1..).take(count))?)? {
                return Ok(());
            }
        }
    }

    fn finish(&self) -> Result<Totals> {
        Ok(Totals { records: self.records.count as u64, digest: None, values: Some(*lock(&self.digest)) })
    }

    fn header(&self) -> Option<Header> {
        None
    }

    fn bytes_read(&self) -> u64 {
        0
    }

    fn seekable(&self) -> Option<Box<dyn Seekable + '_>> {
        None
    }
}
