//! Parquet: row groups side by side, and only the columns that are needed.

mod overlay;
mod row_groups;
mod schema;
mod written;

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

pub use overlay::Overlay;
use parquet::arrow::arrow_reader::RowSelection;
use row_groups::RowGroups;

use super::arrow::{self, Batches, Conversion, Converter, Cursor, Slices};
use super::binary::BinaryFile;
use super::hashing::HashingPass;
use super::{Context, Scratch, Seekable, Sink};
use crate::batch::Header;
use crate::error::{Code, Result};
use crate::sync::EarliestFailure;
use crate::value::Arena;

const MAGIC: &[u8] = b"PAR1";
const ENCRYPTED_MAGIC: &[u8] = b"PARE";
const MISCOUNTED: &str = "its footer gives another number of rows than were read";

pub struct ParquetReader {
    groups: RowGroups,
    converter: Converter,
    hashing: HashingPass,
    /// Each row group is a task, and hashing the file is one more.
    next_task: AtomicUsize,
    is_stopped: AtomicBool,
    failure: EarliestFailure,
}

impl ParquetReader {
    pub fn open(
        context: &mut Context<'_>,
        file: BinaryFile,
        hashing: HashingPass,
        overlay: Option<Arc<dyn Overlay>>,
    ) -> Result<ParquetReader> {
        require_footer(&file)?;
        let groups = RowGroups::open(context, file, overlay)?;
        let converter = groups.file.attempt(|| Converter::new(context, &groups.fields, groups.records() > 0))?;
        Ok(ParquetReader {
            groups,
            converter,
            hashing,
            next_task: AtomicUsize::new(0),
            is_stopped: AtomicBool::new(false),
            failure: EarliestFailure::default(),
        })
    }

    pub fn drain(&self, context: &Context<'_>, scratch: &mut Scratch, sink: &mut Sink<'_>) -> Result<()> {
        let groups = self.groups.count();
        // All threads hash at the end, which evens them out. Serial hashing starts early, but not ahead of a first look.
        let hashing_task = if self.hashing.is_parallel() { groups } else { groups.min(1) };
        while !self.is_stopped.load(Ordering::Relaxed) {
            let task = self.next_task.fetch_add(1, Ordering::Relaxed);
            let outcome = if task == hashing_task || task > groups && self.hashing.is_parallel() {
                self.hash(context, &mut scratch.buffer)
            } else if task <= groups {
                let group = if task > hashing_task { task - 1 } else { task };
                self.read_group(context, group, &mut scratch.arena, sink)
            } else {
                Ok(true)
            };
            if !matches!(outcome, Ok(true)) {
                self.is_stopped.store(true, Ordering::Relaxed);
            }
            if let Err(error) = outcome {
                self.failure.note(task, error);
            }
            if task >= groups {
                break;
            }
        }
        Ok(())
    }

    fn hash(&self, context: &Context<'_>, buffer: &mut Vec<u8>) -> Result<bool> {
        self.hashing.join(buffer).map_err(|cause| context.error(Code::Unreadable, 0, cause))?;
        Ok(true)
    }

    fn read_group(&self, context: &Context<'_>, group: usize, arena: &mut Arena, sink: &mut Sink<'_>) -> Result<bool> {
        let before = self.groups.records_before[group];
        let count = self.groups.records_before[group + 1] - before;
        let Some(only) = context.only() else {
            let batches = self.groups.batches(group..group + 1, None);
            return self.read_batches(context, batches, before + 1..before + count + 1, arena, sink);
        };
        let records = arrow::wanted(only, before, count);
        if records.len() == 0 {
            return Ok(true);
        }
        let rows = records.clone().map(|record| (record - before) as usize).map(|row| row - 1..row);
        let selection = RowSelection::from_consecutive_ranges(rows, count as usize);
        self.read_batches(context, self.groups.batches(group..group + 1, Some(selection)), records, arena, sink)
    }

    /// `records` are the numbers of the rows that the footer has promised.
    fn read_batches(
        &self,
        context: &Context<'_>,
        batches: Batches<'_>,
        mut records: impl Iterator<Item = u64>,
        arena: &mut Arena,
        sink: &mut Sink<'_>,
    ) -> Result<bool> {
        let file = &self.groups.file;
        for batch in batches {
            let batch = batch?;
            if records.size_hint().0 < batch.num_rows() {
                return Err(file.unreadable(MISCOUNTED));
            }
            arena.reset();
            let conversion = Conversion { arena, slices: &Slices::new() };
            let rows = file.attempt(|| self.converter.convert(context, &batch, conversion))?;
            if !sink(&arrow::placed(context, rows, records.by_ref().take(batch.num_rows()))?)? {
                return Ok(false);
            }
        }
        if records.next().is_some() { Err(file.unreadable(MISCOUNTED)) } else { Ok(true) }
    }

    pub fn seekable<'s>(&'s self, context: &'s Context<'s>) -> Box<dyn Seekable + 's> {
        Box::new(Seeker { reader: self, context })
    }

    pub fn header(&self) -> Header {
        arrow::header_of(&self.groups.fields)
    }

    pub fn finish(&self) -> Result<u64> {
        self.failure.result()?;
        Ok(self.groups.records())
    }
}

struct Seeker<'s> {
    reader: &'s ParquetReader,
    context: &'s Context<'s>,
}

impl Seekable for Seeker<'_> {
    fn boundaries(&self) -> &[u64] {
        &self.reader.groups.records_before
    }

    fn cursor(&self, records: Range<u64>) -> Cursor<'_> {
        let boundaries = self.boundaries();
        let first = boundaries.partition_point(|before| *before <= records.start) - 1;
        let end = boundaries.partition_point(|before| *before < records.end).max(first);
        let in_groups = (boundaries[end] - boundaries[first]) as usize;
        let wanted = (records.start - boundaries[first]) as usize..(records.end - boundaries[first]) as usize;
        let is_partial = wanted.len() < in_groups;
        let selection = is_partial.then(|| RowSelection::from_consecutive_ranges([wanted].into_iter(), in_groups));
        Cursor::new(self.context, &self.reader.converter, self.reader.groups.batches(first..end, selection), records)
    }

    fn hash(&self, scratch: &mut Scratch) -> Result<()> {
        self.reader.hash(self.context, &mut scratch.buffer).map(drop)
    }
}

fn require_footer(file: &BinaryFile) -> Result<()> {
    if file.bytes.size() >= 4 && file.may_start_with(ENCRYPTED_MAGIC)? {
        return Err(file.unreadable("it is encrypted Parquet, which regcheck does not read"));
    }
    file.require_start(MAGIC)?;
    file.require_ending(MAGIC, "the Parquet footer")
}
