//! The rows of one chunk, as a reader collects them.

use std::ops::Range;

use super::Request;
use crate::batch::{Collector, Digest, Position, Stretch};
use crate::column::{Column, Values};
use crate::value::{Arena, ArenaVec};

/// What grows with the chunk lies in its arena. From the heap, it would be given back to the system after each chunk.
pub struct Rows<'a> {
    pub positions: ArenaVec<'a, Position>,
    /// One for each path of the projection.
    pub columns: Vec<Column<'a>>,
    /// One for each record, if the projection asks for digests and the format has them.
    pub traces: ArenaVec<'a, (Digest, Stretch)>,
    pub malformed: Vec<(Position, String)>,
    /// Rows of nothing but delimiters, which were read as records of nulls.
    pub empty_rows: u64,
    /// The line ends passed so far.
    pub(super) lines: u64,
}

/// What stops a chunk from being read.
pub struct Flaw {
    /// Counts from 1 within the chunk.
    pub line: u64,
    /// What is wrong and, after a semicolon, what may help.
    pub cause: String,
    pub is_cut: bool,
}

impl<'a> Rows<'a> {
    /// `capacity` is a guess at the number of records.
    pub(super) fn new(request: &Request<'_>, capacity: usize, arena: &'a Arena) -> Self {
        Rows {
            positions: ArenaVec::with_capacity_in(capacity, arena),
            columns: Vec::new(),
            traces: ArenaVec::with_capacity_in(if request.projection.has_digest() { capacity } else { 0 }, arena),
            malformed: Vec::new(),
            empty_rows: 0,
            lines: 0,
        }
    }

    /// Rows that no reader of a format has made.
    pub fn of(positions: ArenaVec<'a, Position>, columns: Vec<Column<'a>>) -> Self {
        let traces = ArenaVec::new_in(positions.bump());
        Rows { positions, columns, traces, malformed: Vec::new(), empty_rows: 0, lines: 0 }
    }

    pub(super) fn collector(&self, request: &Request<'_>) -> Collector<'a> {
        Collector::new(request.projection.paths().len(), self.positions.capacity(), self.arena())
    }

    pub fn arena(&self) -> &'a Arena {
        self.positions.bump()
    }

    pub fn values(&self, column: usize) -> Values<'a> {
        self.columns[column].values(self.arena())
    }

    pub fn records(&self) -> u64 {
        (self.positions.len() + self.malformed.len()) as u64
    }

    #[inline(always)]
    fn next_position(&self) -> Position {
        Position { record: self.records() + 1, line: self.lines + 1, ..Position::default() }
    }

    /// Adds a record that starts on the current line. Its values are pushed to `columns`.
    #[inline(always)]
    pub(super) fn start_record(&mut self) {
        self.positions.push(self.next_position());
    }

    #[inline(always)]
    pub(super) fn trace(&mut self, digest: Digest, span: Range<usize>) {
        self.traces.push((digest, Stretch { start: span.start as u64, length: span.len() as u32 }));
    }

    pub(super) fn flaw(&self, cause: impl ToString, is_cut: bool) -> Flaw {
        Flaw { line: self.lines + 1, cause: cause.to_string(), is_cut }
    }

    /// Notes a malformed record on the current line, or fails if such records are not wanted.
    pub(super) fn reject(&mut self, cause: impl ToString, request: &Request<'_>) -> Result<(), Flaw> {
        if !request.keeps_malformed {
            return Err(self.flaw(cause, false));
        }
        self.malformed.push((self.next_position(), cause.to_string()));
        Ok(())
    }

    /// Turns positions within the chunk into positions within the file.
    pub(super) fn place(&mut self, file: u32, records_before: u64, lines_before: u64, offset: u64) {
        self.traces.iter_mut().for_each(|(_, stretch)| stretch.start += offset);
        for position in self.positions.iter_mut().chain(self.malformed.iter_mut().map(|(position, _)| position)) {
            *position = Position {
                file,
                record: position.record + records_before,
                line: position.line + lines_before,
                element: 0,
            };
        }
    }
}
