//! The rows that some partitions have in the exchanges.

use std::ops::Range;

use super::results::Runs;
use crate::error::Result;
use crate::exchange::PARTITIONS;
use crate::value::Arena;

/// Small partitions are reduced together, up to about this size.
const TASK_SIZE: usize = 256 << 10;
/// A side that is streamed is read in pieces of about this size.
const PIECE_SIZE: usize = 1 << 20;

pub struct Part<'p> {
    pub runs: &'p Runs<'p>,
    pub partitions: Range<usize>,
}

/// One thread's buffers, which it reuses from part to part.
#[derive(Default)]
pub struct Buffers {
    pub rows: Vec<u8>,
    /// For the side that a join builds its index of.
    pub indexed_rows: Vec<u8>,
    pub arena: Arena,
}

impl<'p> Part<'p> {
    pub fn size(&self, exchange: usize) -> usize {
        self.runs.of(exchange).iter().map(|run| run.size_of(&self.partitions)).sum()
    }

    /// About how many rows there are.
    pub fn rows(&self, exchange: usize) -> usize {
        self.runs.of(exchange).iter().map(|run| run.rows_of(&self.partitions)).sum()
    }

    /// Smaller parts, each with about `TASK_SIZE` in these exchanges or else one partition.
    pub fn divide(&self, exchanges: &[usize]) -> impl Iterator<Item = Part<'p>> + use<'p> {
        let size: usize = exchanges.iter().map(|exchange| self.size(*exchange)).sum();
        let width = (self.partitions.len() * TASK_SIZE / size.max(1)).clamp(1, PARTITIONS);
        let runs = self.runs;
        let end = self.partitions.end;
        self.partitions
            .clone()
            .step_by(width)
            .map(move |start| Part { runs, partitions: start..end.min(start + width) })
    }

    pub fn load(&self, exchange: usize, bytes: &mut Vec<u8>) -> Result<()> {
        bytes.clear();
        self.runs.of(exchange).iter().try_for_each(|run| run.read(&self.partitions, bytes))
    }

    /// Shows `visit` all rows, some at a time.
    pub fn for_each_piece(
        &self,
        exchange: usize,
        bytes: &mut Vec<u8>,
        mut visit: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        bytes.clear();
        for run in self.runs.of(exchange) {
            run.read(&self.partitions, bytes)?;
            if bytes.len() >= PIECE_SIZE {
                visit(bytes)?;
                bytes.clear();
            }
        }
        visit(bytes)
    }
}
