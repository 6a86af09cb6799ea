//! Brings rows with the same key together, in memory or through temporary files.

mod memory;
mod sorter;

use std::ops::Range;

pub use memory::{Extent, Memory, Spill};
pub use sorter::{SORTED_AT_ONCE, Sorted, Sorter, in_order};

use crate::error::Result;
use crate::simd;
use crate::value::key::Fingerprint;
use crate::value::pack::{Unpacker, write_sized};

pub const PARTITIONS: usize = 256;

#[inline(always)]
pub fn partition_of(key: Fingerprint) -> usize {
    (key >> 120) as usize
}

/// Rows on their way out of one thread. A row is its length, its key, and what its sender writes.
#[derive(Default)]
pub struct Outbox {
    /// In the order in which they came. Writing each to its partition at once would crowd the reader out of the cache.
    staged: Vec<u8>,
    rows: Vec<StagedRow>,
}

#[derive(Clone, Copy, Default)]
struct StagedRow {
    start: usize,
    length: u32,
    partition: u8,
}

impl Outbox {
    #[inline(always)]
    pub fn push(&mut self, key: Fingerprint, write: impl FnOnce(&mut Vec<u8>)) {
        let start = self.staged.len();
        write_sized(
            &mut self.staged,
            self.rows.last().map_or(0, |last| last.length as usize),
            #[inline(always)]
            |out| {
                out.extend_from_slice(&key.to_le_bytes());
                write(out);
            },
        );
        self.rows.push(StagedRow {
            start,
            length: (self.staged.len() - start) as u32,
            partition: partition_of(key) as u8,
        });
    }

    pub fn size(&self) -> usize {
        self.staged.len()
    }

    /// Empties the outbox.
    pub fn take(&mut self) -> Run {
        let mut offsets = vec![0; PARTITIONS + 1];
        let mut places = [0; PARTITIONS + 1];
        for row in &self.rows {
            offsets[usize::from(row.partition) + 1] += row.length as usize;
            places[usize::from(row.partition) + 1] += 1;
        }
        for partition in 0..PARTITIONS {
            offsets[partition + 1] += offsets[partition];
            places[partition + 1] += places[partition];
        }
        let mut sorted = vec![StagedRow::default(); self.rows.len()];
        for row in self.rows.drain(..) {
            let place = &mut places[usize::from(row.partition)];
            sorted[*place] = row;
            *place += 1;
        }

        let mut bytes = Vec::with_capacity(self.staged.len() + simd::BLOCK);
        for row in &sorted {
            simd::append(&mut bytes, &self.staged[row.start..], row.length as usize);
        }
        self.staged.clear();
        Run { offsets, rows: sorted.len(), data: Data::Resident(bytes) }
    }
}

/// Rows in partition order.
pub struct Run {
    offsets: Vec<usize>,
    /// How many rows it has, or 0 if that is not known.
    rows: usize,
    data: Data,
}

enum Data {
    Resident(Vec<u8>),
    Spilled(Extent),
}

impl Run {
    pub fn of_one(partition: usize, rows: &[u8]) -> Run {
        let offsets = (0..=PARTITIONS).map(|at| if at > partition { rows.len() } else { 0 }).collect();
        Run { offsets, rows: 0, data: Data::Resident(rows.to_vec()) }
    }

    pub fn spill(self, spill: &mut Spill) -> Result<Run> {
        let Data::Resident(bytes) = &self.data else { return Ok(self) };
        Ok(Run { data: Data::Spilled(spill.write(bytes)?), ..self })
    }

    /// About how many rows these partitions have.
    pub fn rows_of(&self, partitions: &Range<usize>) -> usize {
        (self.rows * self.size_of(partitions)).div_ceil(self.offsets[PARTITIONS].max(1))
    }

    pub fn size_of(&self, partitions: &Range<usize>) -> usize {
        self.offsets[partitions.end] - self.offsets[partitions.start]
    }

    pub fn resident_size(&self) -> usize {
        if let Data::Resident(bytes) = &self.data { bytes.len() } else { 0 }
    }

    /// Appends the rows of these partitions to `out`.
    pub fn read(&self, partitions: &Range<usize>, out: &mut Vec<u8>) -> Result<()> {
        let range = self.offsets[partitions.start]..self.offsets[partitions.end];
        match &self.data {
            Data::Resident(bytes) => out.extend_from_slice(&bytes[range]),
            Data::Spilled(extent) => extent.read(range, out)?,
        }
        Ok(())
    }
}

/// Each row's key and the bytes that were written after it.
#[inline(always)]
pub fn rows(bytes: &[u8]) -> impl Iterator<Item = (Fingerprint, Unpacker<'_>)> {
    Unpacker(bytes).each_bytes().map(split_key)
}

#[inline(always)]
pub fn split_key(row: &[u8]) -> (Fingerprint, Unpacker<'_>) {
    let mut row = Unpacker(row);
    (Fingerprint::from_le_bytes(row.array()), row)
}
