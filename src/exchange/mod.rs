//! Brings rows with the same key together, in memory or through temporary files.

mod memory;
mod sorter;

use std::ops::Range;

pub use memory::{Extent, Memory, Spill};
pub use sorter::Sorter;

use crate::error::Result;
use crate::value::key::Fingerprint;
use crate::value::pack::{Unpacker, write_sized};

pub const PARTITIONS: usize = 256;

#[inline(always)]
pub fn partition_of(key: Fingerprint) -> usize {
    (key >> 120) as usize
}

/// A buffer that has grown past this, because its keys are frequent, is not kept for the next run.
const KEPT_CAPACITY: usize = 32 << 10;

/// Rows on their way out of one thread. A row is its length, its key, and what its sender writes.
#[derive(Default)]
pub struct Outbox {
    partitions: Vec<Vec<u8>>,
    size: usize,
    rows: usize,
}

impl Outbox {
    #[inline(always)]
    pub fn push(&mut self, key: Fingerprint, write: impl FnOnce(&mut Vec<u8>)) {
        if self.partitions.is_empty() {
            self.partitions.resize(PARTITIONS, Vec::new());
        }
        let out = &mut self.partitions[partition_of(key)];
        let start = out.len();
        write_sized(out, |out| {
            out.extend_from_slice(&key.to_le_bytes());
            write(out);
        });
        (self.size, self.rows) = (self.size + out.len() - start, self.rows + 1);
    }

    pub fn size(&self) -> usize {
        self.size
    }

    /// Empties an outbox that has rows.
    pub fn take(&mut self) -> Run {
        let (mut bytes, mut offsets) = (Vec::with_capacity(std::mem::take(&mut self.size)), vec![0]);
        for rows in &mut self.partitions {
            bytes.append(rows);
            rows.shrink_to(KEPT_CAPACITY);
            offsets.push(bytes.len());
        }
        Run { offsets, rows: std::mem::take(&mut self.rows), data: Data::Resident(bytes) }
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
    let mut rest = Unpacker(bytes);
    std::iter::from_fn(move || {
        let mut row = (!rest.0.is_empty()).then(|| Unpacker(rest.bytes()))?;
        Some((Fingerprint::from_le_bytes(row.array()), row))
    })
}
