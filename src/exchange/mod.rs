//! Brings rows with the same key together, in memory or through temporary files.

mod memory;
mod sorter;

use std::ops::Range;

pub use memory::{Extent, Memory, Spill};
pub use sorter::Sorter;

use crate::error::Result;
use crate::value::key::Fingerprint;
use crate::value::pack::{Unpacker, write_bytes};

pub const PARTITIONS: usize = 256;

#[inline(always)]
pub fn partition_of(key: Fingerprint) -> usize {
    (key >> 120) as usize
}

/// Rows on their way out of one thread.
#[derive(Default)]
pub struct Outbox {
    staged: Vec<u8>,
    /// Each row's partition, and where it ends in `staged`.
    rows: Vec<(u8, usize)>,
}

impl Outbox {
    #[inline(always)]
    pub fn push(&mut self, key: Fingerprint, write: impl FnOnce(&mut Vec<u8>)) {
        self.staged.extend_from_slice(&key.to_le_bytes());
        write(&mut self.staged);
        self.rows.push((partition_of(key) as u8, self.staged.len()));
    }

    pub fn size(&self) -> usize {
        self.staged.len()
    }

    /// Empties the outbox into `sorted` in partition order, and returns where each partition starts.
    pub fn sort_into(&mut self, sorted: &mut Vec<u8>) -> Vec<usize> {
        let mut firsts = [0; PARTITIONS + 1];
        self.rows.iter().for_each(|(partition, _)| firsts[usize::from(*partition) + 1] += 1);
        (0..PARTITIONS).for_each(|partition| firsts[partition + 1] += firsts[partition]);
        let (mut next, mut ranges, mut start) = (firsts, vec![0..0; self.rows.len()], 0);
        for (partition, end) in self.rows.drain(..) {
            ranges[next[usize::from(partition)]] = start..end;
            next[usize::from(partition)] += 1;
            start = end;
        }
        sorted.clear();
        let mut offsets = vec![0];
        for bounds in firsts.windows(2) {
            ranges[bounds[0]..bounds[1]].iter().for_each(|row| write_bytes(&self.staged[row.clone()], sorted));
            offsets.push(sorted.len());
        }
        self.staged.clear();
        offsets
    }
}

/// Rows in partition order.
pub struct Run {
    offsets: Vec<usize>,
    data: Data,
}

enum Data {
    Resident(Box<[u8]>),
    Spilled(Extent),
}

impl Run {
    pub fn resident(offsets: Vec<usize>, sorted: &[u8]) -> Run {
        Run { offsets, data: Data::Resident(sorted.into()) }
    }

    pub fn spilled(offsets: Vec<usize>, extent: Extent) -> Run {
        Run { offsets, data: Data::Spilled(extent) }
    }

    /// The offsets of a run that holds `length` bytes of one partition.
    pub fn offsets_of_one(partition: usize, length: usize) -> Vec<usize> {
        (0..=PARTITIONS).map(|at| if at > partition { length } else { 0 }).collect()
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
