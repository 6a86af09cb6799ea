//! Parquet: row groups side by side, and only the columns that are needed.

mod schema;
mod written;

use std::io::{self, Read};
use std::iter;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder, RowSelection,
};
use parquet::file::metadata::RowGroupMetaData;
use parquet::file::reader::{ChunkReader, Length};
use parquet::schema::types::SchemaDescriptor;

use self::schema::Types;
use super::arrow::{self, BATCH_ROWS, Batches, Conversion, Converter, Cursor, Slices};
use super::bytes::Compression;
use super::hashing::{Hashed, HashingPass};
use super::{Context, Scratch, Seekable, Sink, guard};
use crate::batch::{Header, Projection};
use crate::error::{Code, Error, Result};
use crate::store::Bytes;
use crate::sync::EarliestFailure;
use crate::value::Arena;

const MAGIC: &[u8] = b"PAR1";
/// About so many items of one list column make a batch.
const BATCH_ITEMS: usize = 16 << 10;
const MISCOUNTED: &str = "its footer gives another number of rows than were read";

pub struct ParquetReader {
    source: Source,
    metadata: ArrowReaderMetadata,
    mask: ProjectionMask,
    /// How many rows come before each row group, and last how many there are in all.
    rows_before: Vec<u64>,
    converter: Converter,
    hashing: HashingPass,
    is_hashed_in_parallel: bool,
    /// Each row group is a task, and hashing the file is one more.
    next_task: AtomicUsize,
    is_stopped: AtomicBool,
    failure: EarliestFailure,
}

#[derive(Clone)]
struct Source(Bytes);

impl Length for Source {
    fn len(&self) -> u64 {
        self.0.size()
    }
}

impl ChunkReader for Source {
    type T = io::BufReader<Bytes>;

    fn get_read(&self, start: u64) -> parquet::errors::Result<Self::T> {
        Ok(io::BufReader::new(self.0.at(start)))
    }

    fn get_bytes(&self, start: u64, length: usize) -> parquet::errors::Result<bytes::Bytes> {
        if start.saturating_add(length as u64) > self.len() {
            return Err(parquet::errors::ParquetError::EOF("a page lies past the end of the file".into()));
        }
        let mut content = vec![0; length];
        self.0.at(start).read_exact(&mut content)?;
        Ok(content.into())
    }
}

/// Runs a call into the library, which may panic on a damaged file.
fn guarded<T>(context: &Context<'_>, call: impl FnOnce() -> T) -> Result<T> {
    guard::catch_quietly(call).ok_or_else(|| unreadable(context, "its data is damaged"))
}

/// The same, for a call that can also fail.
fn attempt<T, E: ToString>(context: &Context<'_>, call: impl FnOnce() -> Result<T, E>) -> Result<T> {
    guarded(context, call)?.map_err(|cause| unreadable(context, &cause.to_string()))
}

fn unreadable(context: &Context<'_>, cause: &str) -> Error {
    context.error(Code::Unreadable, 0, format!("cannot read it as Parquet: {cause}"))
}

impl ParquetReader {
    pub fn open(
        context: &mut Context<'_>,
        bytes: Bytes,
        compression: Compression,
        hashed: &Hashed,
    ) -> Result<ParquetReader> {
        if compression != Compression::None {
            return Err(context.error(
                Code::Unreadable,
                0,
                "Parquet inside gzip or zstd cannot be read in place; unpack it first",
            ));
        }
        let hashing = HashingPass::new(bytes.clone(), hashed);
        let source = Source(bytes);
        require_footer(context, &source)?;
        let types = attempt(context, || Types::load(&source))?;
        let metadata = types.metadata.clone();
        let fields = metadata.schema().fields();
        arrow::refuse_repeated_names(context, fields)?;
        context.watch_partitions(Some(&arrow::header_of(fields)));
        let projection = context.widened_request().projection;
        let mask = guarded(context, || columns_for(projection, metadata.parquet_schema()))?;
        let rows_before = running_totals(metadata.metadata().row_groups());
        let rows_before =
            rows_before.ok_or_else(|| unreadable(context, "its footer gives an impossible number of rows"))?;
        let has_rows = rows_before.last() != Some(&0);
        if has_rows && let Some(cause) = guarded(context, || types.refusal(&mask))? {
            return Err(context.error(Code::Unreadable, 0, cause));
        }
        let converter = attempt(context, || Converter::new(context, fields, has_rows))?;
        Ok(ParquetReader {
            source,
            metadata,
            mask,
            rows_before,
            converter,
            hashing,
            is_hashed_in_parallel: hashed.is_parallel(),
            next_task: AtomicUsize::new(0),
            is_stopped: AtomicBool::new(false),
            failure: EarliestFailure::default(),
        })
    }

    pub fn drain(&self, context: &Context<'_>, scratch: &mut Scratch, sink: &mut Sink<'_>) -> Result<()> {
        let groups = self.metadata.metadata().num_row_groups();
        // All threads hash at the end, which evens them out. Serial hashing starts early, but not ahead of a first look.
        let hashing_task = if self.is_hashed_in_parallel { groups } else { groups.min(1) };
        while !self.is_stopped.load(Ordering::Relaxed) {
            let task = self.next_task.fetch_add(1, Ordering::Relaxed);
            let outcome = if task == hashing_task || task > groups && self.is_hashed_in_parallel {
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
        let before = self.rows_before[group];
        let count = self.rows_before[group + 1] - before;
        let Some(only) = context.only() else {
            let batches = attempt(context, || self.batches(group..group + 1, None))?;
            return self.read_batches(context, batches, before + 1..before + count + 1, arena, sink);
        };
        let records = arrow::wanted(only, before, count);
        if records.len() == 0 {
            return Ok(true);
        }
        let rows = records.clone().map(|record| (record - before) as usize).map(|row| row - 1..row);
        let selection = RowSelection::from_consecutive_ranges(rows, count as usize);
        let batches = attempt(context, || self.batches(group..group + 1, Some(selection)))?;
        self.read_batches(context, batches, records, arena, sink)
    }

    fn batches(
        &self,
        groups: Range<usize>,
        selection: Option<RowSelection>,
    ) -> parquet::errors::Result<ParquetRecordBatchReader> {
        let mut builder =
            ParquetRecordBatchReaderBuilder::new_with_metadata(self.source.clone(), self.metadata.clone());
        if let Some(selection) = selection {
            builder = builder.with_row_selection(selection);
        }
        let rows = self.batch_rows(groups.clone());
        builder.with_row_groups(groups.collect()).with_projection(self.mask.clone()).with_batch_size(rows).build()
    }

    /// Long lists come in fewer rows, so that a batch stays in the cache.
    fn batch_rows(&self, groups: Range<usize>) -> usize {
        let longest = |group: &RowGroupMetaData| {
            let needed = group.columns().iter().enumerate().filter(|(leaf, _)| self.mask.leaf_included(*leaf));
            needed.map(|(_, leaf)| leaf.num_values() / group.num_rows().max(1)).max()
        };
        let items = self.metadata.metadata().row_groups()[groups].iter().filter_map(longest).max().unwrap_or(1);
        (BATCH_ITEMS / items.max(1) as usize).clamp(1, BATCH_ROWS)
    }

    /// `records` are the numbers of the rows that the footer has promised.
    fn read_batches(
        &self,
        context: &Context<'_>,
        mut batches: ParquetRecordBatchReader,
        mut records: impl Iterator<Item = u64>,
        arena: &mut Arena,
        sink: &mut Sink<'_>,
    ) -> Result<bool> {
        while let Some(batch) = attempt(context, || batches.next().transpose())? {
            if records.size_hint().0 < batch.num_rows() {
                return Err(unreadable(context, MISCOUNTED));
            }
            arena.reset();
            let conversion = Conversion { arena, slices: &Slices::new() };
            let rows = attempt(context, || self.converter.convert(context, &batch, conversion))?;
            if !sink(&arrow::placed(context, rows, records.by_ref().take(batch.num_rows()))?)? {
                return Ok(false);
            }
        }
        if records.next().is_some() { Err(unreadable(context, MISCOUNTED)) } else { Ok(true) }
    }

    pub fn seekable<'s>(&'s self, context: &'s Context<'s>) -> Box<dyn Seekable + 's> {
        Box::new(Seeker { reader: self, context })
    }

    pub fn header(&self) -> Header {
        arrow::header_of(self.metadata.schema().fields())
    }

    pub fn finish(&self) -> Result<u64> {
        self.failure.result()?;
        Ok(self.rows_before.last().copied().unwrap_or_default())
    }
}

struct Seeker<'s> {
    reader: &'s ParquetReader,
    context: &'s Context<'s>,
}

impl Seeker<'_> {
    fn open(&self, records: Range<u64>) -> Result<ParquetRecordBatchReader> {
        let rows_before = &self.reader.rows_before;
        let first = rows_before.partition_point(|before| *before <= records.start) - 1;
        let end = rows_before.partition_point(|before| *before < records.end).max(first);
        let in_groups = (rows_before[end] - rows_before[first]) as usize;
        let wanted = (records.start - rows_before[first]) as usize..(records.end - rows_before[first]) as usize;
        let is_partial = wanted.len() < in_groups;
        let selection = is_partial.then(|| RowSelection::from_consecutive_ranges([wanted].into_iter(), in_groups));
        attempt(self.context, || self.reader.batches(first..end, selection))
    }
}

impl Seekable for Seeker<'_> {
    fn boundaries(&self) -> &[u64] {
        &self.reader.rows_before
    }

    fn cursor(&self, records: Range<u64>) -> Cursor<'_> {
        let context = self.context;
        let batches: Batches<'_> = match self.open(records.clone()) {
            Ok(mut reader) => {
                Box::new(iter::from_fn(move || attempt(context, || reader.next().transpose()).transpose()))
            }
            Err(error) => Box::new(iter::once(Err(error))),
        };
        Cursor::new(context, &self.reader.converter, batches, records)
    }

    fn hash(&self, scratch: &mut Scratch) -> Result<()> {
        self.reader.hash(self.context, &mut scratch.buffer).map(drop)
    }
}

/// The number of rows before each group and after the last, unless a count is negative or the sum overflows.
fn running_totals(groups: &[RowGroupMetaData]) -> Option<Vec<u64>> {
    let mut total: u64 = 0;
    let mut totals = vec![total];
    for group in groups {
        let count = u64::try_from(group.num_rows()).ok()?;
        total = total.checked_add(count)?;
        totals.push(total);
    }
    Some(totals)
}

fn require_footer(context: &Context<'_>, source: &Source) -> Result<()> {
    let size = source.len();
    let length = size.min(4);
    let read = |start| attempt(context, || source.get_bytes(start, length as usize));
    let head = read(0)?;
    let tail = read(size - length)?;
    if head == b"PARE"[..] || tail == b"PARE"[..] {
        Err(context.error(Code::Unreadable, 0, "it is encrypted Parquet, which regcheck does not read"))
    } else if !MAGIC.starts_with(&head) {
        Err(context.error(Code::Unreadable, 0, "it does not start as a Parquet file does; check `input.format`"))
    } else if size < 12 || tail != MAGIC {
        Err(context.error(Code::Incomplete, 0, "it ends before the Parquet footer"))
    } else {
        Ok(())
    }
}

/// The leaves that each path leads to or, where it leads into a map, all those of its first name.
fn columns_for(projection: &Projection, schema: &SchemaDescriptor) -> ProjectionMask {
    if projection.has_digest() {
        return ProjectionMask::all();
    }
    let starting_with = |names: &[String]| -> Vec<usize> {
        (0..schema.num_columns()).filter(|leaf| schema.column(*leaf).path().parts().starts_with(names)).collect()
    };
    let leaves = projection.paths().iter().flat_map(|path| {
        let names: Vec<String> = path.names().map(str::to_owned).collect();
        let ways = [&names[..], &[path.column_name()], &names[..names.len().min(1)]];
        ways.into_iter().map(starting_with).find(|leaves| !leaves.is_empty()).unwrap_or_default()
    });
    ProjectionMask::leaves(schema, leaves.collect::<Vec<_>>())
}
