//! Turns the cells of well-formed rows into values.
//!
//! `USUAL` stands for the usual dialect with no short rows, whose loops are spared the tests for the others.

use std::ops::Range;

use super::dialect::{self, Dialect};
use super::grid::{Cells, Row};
use crate::read::cells::CellReader;
use crate::value::{Arena, ArenaVec, Small, Value};

/// The well-formed records of a chunk.
pub struct Records<'a, 'g> {
    pub text: &'a str,
    pub cells: Cells<'g>,
    pub all: ArenaVec<'a, Record>,
    pub dialect: Dialect,
    pub arena: &'a Arena,
}

/// The numbers of a record's cells.
#[derive(Clone, Copy)]
pub struct Record {
    first: u32,
    end: u32,
}

impl Record {
    #[inline(always)]
    pub fn of(row: &Row) -> Record {
        Record { first: row.cells.start as u32, end: row.cells.end as u32 }
    }

    /// `None` if the row is too short to have that column.
    #[inline(always)]
    pub fn cell(self, column: usize) -> Option<usize> {
        Some(self.first as usize + column).filter(|cell| *cell < self.end as usize)
    }

    /// Where the row is written.
    #[inline(always)]
    pub fn span(self, cells: Cells<'_>) -> Range<usize> {
        cells.span(self.first as usize).start..cells.span(self.end as usize - 1).end
    }

    #[inline(always)]
    fn cell_span<const USUAL: bool>(self, column: usize, cells: Cells<'_>) -> Option<Range<usize>> {
        let cell = if USUAL { self.first as usize + column } else { self.cell(column)? };
        Some(cells.span(cell))
    }
}

impl<'a> Records<'a, '_> {
    #[inline(never)]
    pub fn read_cells<const USUAL: bool>(
        &self,
        tile: &[Record],
        column: usize,
        reader: CellReader<'_>,
        values: &mut [Value<'a>],
    ) {
        let Records { text, cells, dialect, arena, .. } = *self;
        for (record, place) in tile.iter().zip(values) {
            let written = record.cell_span::<USUAL>(column, cells).map_or("", |span| &text[span]);
            reader.read_into(content::<USUAL>(written, column, dialect, arena), place, arena);
        }
    }

    pub fn read_whole<const USUAL: bool>(
        &self,
        tile: &[Record],
        names: &'a [String],
        readers: &[CellReader<'_>],
        values: &mut [Value<'a>],
    ) {
        let Records { text, cells, dialect, arena, .. } = *self;
        for (record, whole) in tile.iter().zip(values) {
            let members = arena.alloc_slice_fill_iter(names.iter().map(|name| (name.as_str(), Value::Missing)));
            for (column, ((_, place), reader)) in members.iter_mut().zip(readers).enumerate() {
                let written = record.cell_span::<USUAL>(column, cells).map_or("", |span| &text[span]);
                reader.read_into(content::<USUAL>(written, column, dialect, arena), place, arena);
            }
            *whole = Value::Object(members);
        }
    }

    /// Fills `numeric` with the `values`, those that are numbers read as such.
    #[inline(never)]
    pub fn read_numbers<const USUAL: bool>(
        &self,
        tile: &[Record],
        column: usize,
        reader: CellReader<'_>,
        values: &[Value<'a>],
        numeric: &mut [Value<'a>],
    ) {
        let bytes = self.text.as_bytes();
        let cells = self.cells;
        for ((record, value), place) in tile.iter().zip(values).zip(numeric) {
            let small = match record.cell_span::<USUAL>(column, cells) {
                Some(span) if reader.is_plain() => Small::parse_within(bytes, span),
                _ => None,
            };
            match small {
                Some(small) => *place = Value::Number(small.into()),
                None => *place = value.as_numeric(),
            }
        }
    }
}

#[inline(always)]
fn content<'a, const USUAL: bool>(written: &'a str, column: usize, dialect: Dialect, arena: &'a Arena) -> &'a str {
    if USUAL { dialect::usual_content(written, arena) } else { dialect.content(written, column, arena) }
}
