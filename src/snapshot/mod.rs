//! A table that is read once into a temporary file, to be judged many times and with any damage.
//!
//! Each chunk holds its whole records and, apart, each top-level field. So a run unpacks only the fields that it reads.

mod damage;
mod table;

use std::ops::Range;
use std::sync::{Arc, Mutex};

pub use damage::{Damage, FieldDamage};
use indexmap::IndexMap;
pub use table::SnapshotTable;

use crate::batch::{Header, Position, Projection};
use crate::engine::Request;
use crate::error::Result;
use crate::exchange::{Extent, Spill};
use crate::read::{self, ReadOptions, Reader, Rows, Scratch};
use crate::sync::lock;
use crate::table::{Split, Table};
use crate::value::pack::{Unpacker, write_size, write_value};
use crate::value::{Arena, Value};

/// In a chunk whose records have more names, the others are taken from the whole records.
const MAX_COLUMNS: usize = 5_000;

pub struct Snapshot {
    locations: Vec<String>,
    pub splits: Vec<Split>,
    pub parts: Vec<Part>,
}

/// What one split had.
pub struct Part {
    pub header: Option<Header>,
    pub records: u64,
    /// In order.
    pub chunks: Vec<Arc<Chunk>>,
}

pub struct Chunk {
    first_record: u64,
    rows: usize,
    malformed: Vec<(Position, String)>,
    /// The ranges below lie in it.
    extent: Extent,
    numbers: Range<usize>,
    records: Range<usize>,
    columns: IndexMap<String, Range<usize>>,
}

impl Snapshot {
    /// Reads every byte, and holds them against the table's pins.
    pub fn take(
        table: &dyn Table,
        options: &ReadOptions,
        keeps_malformed: bool,
        request: &Request,
    ) -> Result<Snapshot> {
        let projection = Projection::whole();
        let plain = read::Request::new(options, &projection, request.chunk_size);
        let reading = read::Request { keeps_malformed, hashes: Some(&[]), ..plain };
        let file = Mutex::new(Spill::default());
        let mut parts = Vec::new();
        for (index, split) in table.splits().iter().enumerate() {
            let reader = table.open(index, 0, &reading)?;
            let threads = if split.size < request.chunk_size as u64 { 1 } else { request.thread_count() };
            let chunks = store_chunks(&*reader, threads, &file, request)?;
            parts.push(Part { records: reader.finish()?.records, header: reader.header(), chunks });
        }
        table.confirm_unchanged()?;

        // Its reader gives no digests of records, and cannot skip.
        let splits = table.splits().iter().map(|split| Split { is_cheap_to_reread: false, ..split.clone() }).collect();
        Ok(Snapshot { locations: table.locations(), splits, parts })
    }

    pub fn records(&self) -> u64 {
        self.parts.iter().map(|part| part.records).sum()
    }

    pub fn chunks(&self) -> impl Iterator<Item = &Chunk> {
        self.parts.iter().flat_map(|part| &part.chunks).map(Arc::as_ref)
    }

    /// Only the chunk that has this record. Records keep their numbers.
    pub fn around(&self, split: usize, record: u64) -> Snapshot {
        let part = &self.parts[split];
        let chunk = part.chunks.iter().rfind(|chunk| chunk.rows > 0 && chunk.first_record <= record);
        Snapshot {
            locations: self.locations.clone(),
            splits: vec![Split { size: 1, ..self.splits[split].clone() }],
            parts: vec![Part {
                header: part.header.clone(),
                records: part.records,
                chunks: Vec::from_iter(chunk.cloned()),
            }],
        }
    }
}

fn store_chunks(
    reader: &dyn Reader,
    threads: usize,
    file: &Mutex<Spill>,
    request: &Request,
) -> Result<Vec<Arc<Chunk>>> {
    let chunks = Mutex::new(Vec::new());
    let drain = || {
        reader.drain(&mut Scratch::default(), &mut |rows| {
            let chunk = Chunk::store(rows, file)?;
            lock(&chunks).push(Arc::new(chunk));
            request.may_go_on().map(|()| true)
        })
    };
    std::thread::scope(|scope| {
        let others: Vec<_> = (1..threads).map(|_| scope.spawn(drain)).collect();
        drain()?;
        others.into_iter().try_for_each(|other| other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })?;
    let mut chunks = std::mem::take(&mut *lock(&chunks));
    chunks.sort_by_key(|chunk| chunk.first_record);
    Ok(chunks)
}

/// Appends what `write` writes, and says where that is.
fn append(bytes: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>)) -> Range<usize> {
    let start = bytes.len();
    write(bytes);
    start..bytes.len()
}

/// A column for each top-level name, packed.
fn split_members<'a>(records: &[Value<'a>]) -> IndexMap<&'a str, Vec<u8>> {
    // Each with the number of rows that it has so far.
    let mut columns: IndexMap<&str, (usize, Vec<u8>), foldhash::fast::RandomState> = IndexMap::default();
    let pad = |(filled, bytes): &mut (usize, Vec<u8>), rows: usize| {
        (*filled..rows).for_each(|_| write_value(&Value::Missing, bytes));
        *filled = rows;
    };
    for (row, record) in records.iter().enumerate() {
        let Value::Object(members) = record else { continue };
        for (index, (name, value)) in members.iter().enumerate() {
            let is_in_place = columns.get_index(index).is_some_and(|(own, _)| own == name);
            if !is_in_place && columns.len() == MAX_COLUMNS && !columns.contains_key(name) {
                continue;
            }
            let column = if is_in_place { &mut columns[index] } else { columns.entry(name).or_default() };
            // Of two members with one name, the first counts.
            if column.0 <= row {
                pad(column, row);
                write_value(value, &mut column.1);
                column.0 += 1;
            }
        }
    }
    columns.values_mut().for_each(|column| pad(column, records.len()));
    columns.into_iter().map(|(name, (_, bytes))| (name, bytes)).collect()
}

impl Chunk {
    fn store(rows: &Rows<'_>, file: &Mutex<Spill>) -> Result<Chunk> {
        let values: Vec<Value<'_>> = match rows.positions.len() {
            0 => Vec::new(),
            count => {
                let values = rows.values(0);
                (0..count).map(|row| values.get(row)).collect()
            }
        };
        let mut bytes = Vec::new();
        let numbers =
            append(&mut bytes, |out| rows.positions.iter().for_each(|position| write_size(position.record, out)));
        let records = append(&mut bytes, |out| values.iter().for_each(|record| write_value(record, out)));
        let mut columns = IndexMap::new();
        for (name, packed) in split_members(&values) {
            columns.insert(name.to_owned(), append(&mut bytes, |out| out.extend(packed)));
        }
        Ok(Chunk {
            first_record: rows.positions.first().map_or(0, |position| position.record),
            rows: values.len(),
            malformed: rows.malformed.clone(),
            extent: lock(file).write(&bytes)?,
            numbers,
            records,
            columns,
        })
    }

    fn read<'a>(&self, range: &Range<usize>, arena: &'a Arena) -> Result<Unpacker<'a>> {
        let mut bytes = Vec::new();
        self.extent.read(range.clone(), &mut bytes)?;
        Ok(Unpacker(arena.alloc_slice_copy(&bytes)))
    }

    fn values<'a>(&self, range: &Range<usize>, arena: &'a Arena) -> Result<&'a [Value<'a>]> {
        let mut bytes = self.read(range, arena)?;
        let values = arena.alloc_slice_fill_copy(self.rows, Value::Missing);
        values.iter_mut().for_each(|value| bytes.value_into(value, arena));
        Ok(values)
    }

    /// Each record's number in its split.
    pub fn numbers<'a>(&self, arena: &'a Arena) -> Result<&'a [u64]> {
        if self.malformed.is_empty() {
            return Ok(arena.alloc_slice_fill_with(self.rows, |row| self.first_record + row as u64));
        }
        let mut bytes = self.read(&self.numbers, arena)?;
        Ok(arena.alloc_slice_fill_with(self.rows, |_| bytes.size()))
    }

    pub fn records<'a>(&self, arena: &'a Arena) -> Result<&'a [Value<'a>]> {
        self.values(&self.records, arena)
    }

    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.columns.keys()
    }

    /// The member with this name of each record.
    pub fn column<'a>(&self, name: &str, arena: &'a Arena) -> Result<&'a [Value<'a>]> {
        match self.columns.get(name) {
            Some(range) => self.values(range, arena),
            None if self.columns.len() < MAX_COLUMNS => Ok(arena.alloc_slice_fill_copy(self.rows, Value::Missing)),
            None => Ok(arena.alloc_slice_fill_iter(self.records(arena)?.iter().map(|record| record.member(name)))),
        }
    }
}
