//! A snapshot as the engine reads it, with or without damage.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

use super::damage::{change_at, rearranged};
use super::{Chunk, Damage, Snapshot};
use crate::batch::{Header, Position, Projection};
use crate::column::Column;
use crate::error::Result;
use crate::read::{self, Family, Reader, Rows, Scratch, Seekable, Sink, Totals};
use crate::report::Fault;
use crate::table::{Split, Table};
use crate::value::{Arena, ArenaVec, Path, Value, walk};

pub struct SnapshotTable {
    pub snapshot: Arc<Snapshot>,
    pub damage: Option<Damage>,
}

impl SnapshotTable {
    pub fn header(&self, split: usize) -> Option<Header> {
        let mut header = self.snapshot.parts[split].header.clone()?;
        if let Some(Damage::Field(damage)) = &self.damage {
            damage.restate(&mut header);
        }
        Some(header)
    }

    /// In the order of their records after the damage.
    pub fn chunks(&self, split: usize) -> Vec<&Chunk> {
        let mut chunks = Vec::from_iter(self.snapshot.parts[split].chunks.iter().map(Arc::as_ref));
        if matches!(self.damage, Some(Damage::Records(Fault::Reordered))) {
            chunks.reverse();
        }
        chunks
    }

    /// The rows of a chunk, with a column for each path.
    pub fn rows<'a>(&'a self, split: usize, chunk: &Chunk, paths: &[Path], arena: &'a Arena) -> Result<Rows<'a>> {
        let numbers = chunk.numbers(arena)?;
        let mut columns = Vec::new();
        for path in paths {
            columns.push(self.values(split, chunk, numbers, path, arena)?);
        }
        let position = |record: u64| Position { record, ..Position::default() };
        let Some(Damage::Records(fault)) = self.damage else {
            let positions = ArenaVec::from_iter_in(numbers.iter().copied().map(position), arena);
            return Ok(Rows::of(positions, columns.into_iter().map(Column::new).collect()));
        };
        let rows = rearranged(fault, numbers, self.snapshot.parts[split].records);
        let positions = ArenaVec::from_iter_in(rows.iter().map(|(_, number)| position(*number)), arena);
        let gather = |values: &'a [Value<'a>]| Column::from_fn(rows.len(), arena, |at| values[rows[at].0]);
        Ok(Rows::of(positions, columns.into_iter().map(gather).collect()))
    }

    fn values<'a>(
        &'a self,
        split: usize,
        chunk: &Chunk,
        numbers: &[u64],
        path: &Path,
        arena: &'a Arena,
    ) -> Result<&'a [Value<'a>]> {
        let Some(first) = path.names().next() else { return self.records(chunk, numbers, arena) };
        // A flat column answers to the path that its name spells, and so does a folder above the output.
        let flat_name = path.column_name();
        if chunk.columns.contains_key(&flat_name) {
            return self.member(chunk, numbers, &flat_name, arena);
        }
        let mut folders = self.snapshot.splits[split].partitions.iter();
        if let Some(folder) = folders.find(|folder| folder.key == flat_name) {
            let value = if folder.text.is_empty() { Value::Blank } else { Value::Cell(&folder.text) };
            return Ok(arena.alloc_slice_fill_copy(numbers.len(), value));
        }
        let parents = self.member(chunk, numbers, first, arena)?;
        Ok(arena.alloc_slice_fill_iter(parents.iter().map(|parent| walk(*parent, &path.0[1..], arena))))
    }

    fn member<'a>(&self, chunk: &Chunk, numbers: &[u64], name: &str, arena: &'a Arena) -> Result<&'a [Value<'a>]> {
        let values = chunk.column(name, arena)?;
        Ok(match &self.damage {
            Some(Damage::Field(damage)) if damage.member() == name => damage.apply(numbers, values, arena),
            _ => values,
        })
    }

    fn records<'a>(&self, chunk: &Chunk, numbers: &[u64], arena: &'a Arena) -> Result<&'a [Value<'a>]> {
        let records = chunk.records(arena)?;
        let Some(Damage::Field(damage)) = &self.damage else { return Ok(records) };
        let members = self.member(chunk, numbers, damage.member(), arena)?;
        let with_member = |(record, member): (&Value<'a>, &Value<'a>)| {
            change_at(*record, &damage.path.0[..1], arena, &mut |_| *member)
        };
        Ok(arena.alloc_slice_fill_iter(records.iter().zip(members).map(with_member)))
    }
}

impl Table for SnapshotTable {
    fn locations(&self) -> Vec<String> {
        self.snapshot.locations.clone()
    }

    fn splits(&self) -> &[Split] {
        &self.snapshot.splits
    }

    fn open<'r>(&'r self, index: usize, number: u32, request: &'r read::Request<'r>) -> Result<Box<dyn Reader + 'r>> {
        Ok(Box::new(SnapshotReader {
            table: self,
            split: index,
            number,
            projection: request.projection,
            chunks: self.chunks(index),
            next: AtomicUsize::new(0),
            records: AtomicU64::new(0),
        }))
    }

    fn identity(&self, _: usize) -> Option<String> {
        None
    }

    fn confirm_unchanged(&self) -> Result<()> {
        Ok(())
    }
}

struct SnapshotReader<'r> {
    table: &'r SnapshotTable,
    split: usize,
    number: u32,
    projection: &'r Projection,
    chunks: Vec<&'r Chunk>,
    next: AtomicUsize,
    records: AtomicU64,
}

impl Reader for SnapshotReader<'_> {
    fn drain(&self, _: &mut Scratch, sink: &mut Sink<'_>) -> Result<()> {
        let has_cells = self.table.snapshot.splits[self.split].family == Some(Family::Delimited);
        let mut arena = Arena::new();
        while let Some(chunk) = self.chunks.get(self.next.fetch_add(1, Ordering::Relaxed)) {
            arena.reset();
            let mut rows = self.table.rows(self.split, chunk, self.projection.paths(), &arena)?;
            for (index, column) in rows.columns.iter_mut().enumerate() {
                // As the CSV reader does, it reads a column's numbers in one go.
                if has_cells && self.projection.numeric_uses(index) > 0 {
                    let numbers = arena.alloc(column.map(&arena, Value::as_numeric));
                    *column = column.values(&arena).with_numeric(numbers).into();
                }
            }
            rows.malformed = chunk.malformed.clone();
            for position in rows.positions.iter_mut().chain(rows.malformed.iter_mut().map(|(position, _)| position)) {
                position.file = self.number;
            }
            self.records.fetch_add(rows.records(), Ordering::Relaxed);
            if rows.records() > 0 && !sink(&rows)? {
                break;
            }
        }
        Ok(())
    }

    fn finish(&self) -> Result<Totals> {
        Ok(Totals { records: self.records.load(Ordering::Relaxed), digest: None, values: None })
    }

    fn header(&self) -> Option<Header> {
        self.table.header(self.split)
    }

    fn bytes_read(&self) -> u64 {
        0
    }

    fn seekable(&self) -> Option<Box<dyn Seekable + '_>> {
        None
    }
}
