//! Parquet: row groups side by side, and only the columns that are needed.

mod convert;
mod digest;
mod guard;
mod header;
mod schema;
mod written;

use std::collections::HashSet;
use std::io::{self, Read};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use arrow_array::RecordBatch;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder, RowSelection,
};
use parquet::file::metadata::RowGroupMetaData;
use parquet::file::reader::{ChunkReader, Length};
use parquet::schema::types::SchemaDescriptor;

use self::digest::Digester;
use self::schema::Types;
use super::bytes::Compression;
use super::hashing::{Hashed, HashingPass};
use super::partitions::Contradiction;
use super::rows::Rows;
use super::{Context, Request, Scratch, Sink};
use crate::batch::{Header, Locator, Position, Projection, Stretch};
use crate::error::{Code, Error, Result};
use crate::store::Bytes;
use crate::sync::EarliestFailure;
use crate::value::{Arena, Path, Value};

const MAGIC: &[u8] = b"PAR1";
const BATCH_ROWS: usize = 1_024;
const MISCOUNTED: &str = "its footer gives another number of rows than were read";

pub struct ParquetReader {
    source: Source,
    metadata: ArrowReaderMetadata,
    mask: ProjectionMask,
    /// How many rows come before each row group, and last how many there are in all.
    rows_before: Vec<u64>,
    digester: Option<Digester>,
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
        let mut names = HashSet::new();
        if !metadata.schema().fields().iter().all(|field| names.insert(field.name())) {
            return Err(context.error(Code::Unreadable, 0, "a column name is repeated"));
        }
        context.watch_partitions(Some(&header::of_fields(metadata.schema().fields())));
        let projection = context.widened_request().projection;
        let mask = guarded(context, || columns_for(projection, metadata.parquet_schema()))?;
        let rows_before = running_totals(metadata.metadata().row_groups());
        let rows_before =
            rows_before.ok_or_else(|| unreadable(context, "its footer gives an impossible number of rows"))?;
        let has_rows = rows_before.last() != Some(&0);
        if has_rows && let Some(cause) = guarded(context, || types.refusal(&mask))? {
            return Err(context.error(Code::Unreadable, 0, cause));
        }
        let digests = projection.has_digest() && has_rows;
        let digester =
            attempt(context, || digests.then(|| Digester::new(metadata.schema().fields(), projection)).transpose())?;
        Ok(ParquetReader {
            source,
            metadata,
            mask,
            rows_before,
            digester,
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
        let selected = context.only().map(|only| wanted_rows(only, before, count));
        if selected.as_ref().is_some_and(Vec::is_empty) {
            return Ok(true);
        }
        let mut batches = attempt(context, || self.batches(group, selected.as_deref(), count))?;
        let wanted = selected.unwrap_or_else(|| vec![Range { start: 0, end: count as usize }]);
        let mut records = wanted.into_iter().flatten().map(|row| before + row as u64 + 1);
        while let Some(batch) = attempt(context, || batches.next().transpose())? {
            arena.reset();
            let mut rows = attempt(context, || self.to_rows(&batch, &context.widened_request(), arena))?;
            let position = |record| Position { file: context.number, record, ..Position::default() };
            rows.positions.extend(records.by_ref().take(batch.num_rows()).map(position));
            if rows.positions.len() < batch.num_rows() {
                return Err(unreadable(context, MISCOUNTED));
            }
            if let Err(Contradiction { position, cause }) = context.interpret(&mut rows) {
                return Err(context.error(Code::Unreadable, 0, format!("record {}: {cause}", position.record)));
            }
            if !context.deliver(rows, sink)? {
                return Ok(false);
            }
        }
        if records.next().is_some() { Err(unreadable(context, MISCOUNTED)) } else { Ok(true) }
    }

    /// The rows of a group that has `count`: all, or those that are selected.
    fn batches(
        &self,
        group: usize,
        selected: Option<&[Range<usize>]>,
        count: u64,
    ) -> parquet::errors::Result<ParquetRecordBatchReader> {
        let mut builder =
            ParquetRecordBatchReaderBuilder::new_with_metadata(self.source.clone(), self.metadata.clone());
        if let Some(selected) = selected {
            let selection = RowSelection::from_consecutive_ranges(selected.iter().cloned(), count as usize);
            builder = builder.with_row_selection(selection);
        }
        builder.with_row_groups(vec![group]).with_projection(self.mask.clone()).with_batch_size(BATCH_ROWS).build()
    }

    fn to_rows<'a>(&self, batch: &'a RecordBatch, request: &Request<'_>, arena: &'a Arena) -> Result<Rows<'a>, String> {
        let mut rows = Rows::new(request, batch.num_rows(), arena);
        rows.columns =
            request.projection.paths().iter().map(|path| column(batch, path, arena)).collect::<Result<_, _>>()?;
        if let Some(digester) = &self.digester {
            rows.traces.extend(digester.of_rows(batch, arena)?.map(|digest| (digest, Stretch::default())));
        }
        Ok(rows)
    }

    pub fn header(&self) -> Header {
        header::of_fields(self.metadata.schema().fields())
    }

    pub fn finish(&self) -> Result<u64> {
        self.failure.result()?;
        Ok(self.rows_before.last().copied().unwrap_or_default())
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

/// The rows of a group that are among `only`. The group has `count` rows, after `before` others.
fn wanted_rows(only: &[Locator], before: u64, count: u64) -> Vec<Range<usize>> {
    let [start, end] = [before, before + count].map(|last| only.partition_point(|only| only.position.record <= last));
    let rows = only[start..end].iter().map(|only| (only.position.record - before) as usize);
    rows.map(|row| row - 1..row).collect()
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

fn column<'a>(batch: &'a RecordBatch, path: &Path, arena: &'a Arena) -> Result<&'a mut [Value<'a>], String> {
    let named = |name: &str| convert::member(batch.schema_ref().fields(), batch.columns(), name);
    match (path.names().next().map(named), named(&path.column_name())) {
        (None, _) => convert::objects(batch.schema_ref().fields(), batch.columns(), batch.num_rows(), arena),
        (_, Some((field, flat))) => convert::values(field, flat, arena),
        (Some(Some((field, nested))), _) => convert::values_at(field, nested, &path.0[1..], arena),
        (Some(None), _) => Ok(convert::all(Value::Missing, batch.num_rows(), arena)),
    }
}
