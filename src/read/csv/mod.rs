//! Delimited text.

mod grid;
mod header;
mod quotes;

use std::collections::BTreeSet;

pub use grid::Grid;
use grid::{Cells, Ending, Row};
pub use header::read_header;
pub use quotes::last_row_end;

use super::Request;
use super::cells::CellReader;
use super::rows::{Flaw, Rows};
use crate::batch::Digest;
use crate::column::{Column, Values};
use crate::value::{Arena, ArenaVec, Small, Value};

/// So many records are gone over for each column in turn, while their text is in the nearest cache.
const TILE: usize = 64;

/// The columns of one file.
pub struct Table {
    pub dialect: Dialect,
    pub names: Vec<String>,
    /// The names that were padded with spaces, as the cells below them then are.
    padded: BTreeSet<String>,
}

/// What stands between two cells.
#[derive(Clone, Copy)]
pub struct Dialect {
    delimiter: u8,
    /// Whether a space follows each delimiter, and belongs to no cell.
    is_spaced: bool,
}

impl Dialect {
    #[inline(always)]
    fn starts_a_spaced_cell(self, bytes: &[u8], at: usize) -> bool {
        self.is_spaced && bytes[..at].ends_with(&[self.delimiter, b' '])
    }
}

/// Where a column of the projection comes from.
enum Origin<'r> {
    Cell(usize, CellReader<'r>),
    /// A cell that is also read as a number.
    Number(usize, CellReader<'r>),
    WholeRow(Vec<CellReader<'r>>),
    Absent,
}

/// The well-formed records of a chunk.
struct Records<'a, 'g> {
    text: &'a str,
    cells: Cells<'g>,
    /// The number of each record's first cell.
    firsts: ArenaVec<'a, usize>,
    is_spaced: bool,
    arena: &'a Arena,
}

impl Table {
    pub fn parse<'a>(
        &'a self,
        text: &'a str,
        request: &Request<'_>,
        grid: &mut Grid,
        rows: &mut Rows<'a>,
        arena: &'a Arena,
    ) -> Result<(), Flaw> {
        grid.fill(text, self.dialect);
        let mut records = Records {
            text,
            cells: grid.cells(),
            firsts: ArenaVec::with_capacity_in(rows.positions.capacity(), arena),
            is_spaced: self.dialect.is_spaced,
            arena,
        };
        for row in grid.rows(text) {
            if self.is_record(&row, text, request, rows)? {
                rows.start_record();
                records.firsts.push(row.cells.start);
            }
            rows.lines += 1 + row.inner_lines;
        }
        self.fill_columns(&records, request, rows);
        if request.projection.has_digest() {
            self.digest(&records, request, rows);
        }
        Ok(())
    }

    #[inline(always)]
    fn is_record(&self, row: &Row, text: &str, request: &Request<'_>, rows: &mut Rows<'_>) -> Result<bool, Flaw> {
        let count = row.cells.len();
        let wanted = self.names.len();
        if row.ending == Ending::InsideQuote {
            return Err(rows.flaw("it ends inside a quoted cell", true));
        }

        if row.has_text_after_quote {
            rows.reject("text follows a closing quote; a quote inside a quoted cell is written twice", request)?;
        } else if count == wanted {
            let is_empty = count > 1
                && (row.is_only_delimiters() || self.dialect.is_spaced && self.is_only_spaced_delimiters(row, text));
            let is_kept = !(is_empty && request.options.cells.skips_empty_rows);
            rows.empty_rows += u64::from(is_empty && is_kept);
            return Ok(is_kept);
        } else if row.is_blank(text) {
            // A blank line is no record.
        } else if count < wanted && row.ending == Ending::EndOfText {
            return Err(rows.flaw(format!("it ends inside a row, after {count} of {wanted} cells"), true));
        } else {
            rows.reject(self.wrong_count(count), request)?;
        }
        Ok(false)
    }

    #[inline(never)]
    fn is_only_spaced_delimiters(&self, row: &Row, text: &str) -> bool {
        let mut cells = text[row.span.clone()].split(char::from(self.dialect.delimiter));
        cells.next() == Some("") && cells.all(|cell| matches!(cell, "" | " "))
    }

    fn fill_columns<'a>(&'a self, records: &Records<'a, '_>, request: &Request<'_>, rows: &mut Rows<'a>) {
        let origins = self.origins(request);
        let count = records.firsts.len();
        let column = |count: usize| records.arena.alloc_slice_fill_with(count, |_| Value::Missing);
        let numeric = |origin: &Origin<'_>| column(if matches!(origin, Origin::Number(..)) { count } else { 0 });
        let mut columns: Vec<_> = origins.iter().map(|origin| (column(count), numeric(origin))).collect();
        for (start, firsts) in (0..).step_by(TILE).zip(records.firsts.chunks(TILE)) {
            for (origin, (values, numeric)) in origins.iter().zip(&mut columns) {
                let values = &mut values[start..];
                match origin {
                    Origin::Cell(index, reader) => records.read_cells(firsts, *index, *reader, values),
                    Origin::Number(index, reader) => {
                        records.read_cells(firsts, *index, *reader, values);
                        records.read_numbers(firsts, *index, *reader, values, &mut numeric[start..]);
                    }
                    Origin::WholeRow(readers) if records.is_spaced => {
                        records.read_whole::<true>(firsts, &self.names, readers, values)
                    }
                    Origin::WholeRow(readers) => records.read_whole::<false>(firsts, &self.names, readers, values),
                    Origin::Absent => {}
                }
            }
        }
        for (values, numeric) in columns {
            let mut values = Values::new(values);
            if !numeric.is_empty() {
                values = values.with_numeric(records.arena.alloc(Column::new(numeric)));
            }
            rows.columns.push(values.into());
        }
    }

    fn origins<'r>(&self, request: &'r Request<'_>) -> Vec<Origin<'r>> {
        let reader = |name: &String| request.options.cells.for_column(name).with_padding(self.padded.contains(name));
        let origins = request.projection.paths().iter().enumerate().map(|(column, path)| {
            let name = path.column_name();
            match self.names.iter().position(|own| *own == name) {
                _ if path.0.is_empty() => Origin::WholeRow(self.names.iter().map(reader).collect()),
                Some(index) if request.projection.numeric_uses(column) > 0 => Origin::Number(index, reader(&name)),
                Some(index) => Origin::Cell(index, reader(&name)),
                None => Origin::Absent,
            }
        });
        origins.collect()
    }

    fn digest(&self, records: &Records<'_, '_>, request: &Request<'_>, rows: &mut Rows<'_>) {
        let cells = records.cells;
        let width = self.names.len();
        // The same bytes are other cells under another header or dialect, so those are digested too.
        let header = Digest::of_texts(self.names.iter().chain(&self.padded).map(String::as_str));
        let header = header.absorb(&[self.dialect.delimiter, u8::from(self.dialect.is_spaced)]);
        let left_out: Vec<usize> = (0..width).filter(|at| request.projection.is_undigested(&self.names[*at])).collect();

        for first in &records.firsts {
            let span = cells.span(*first).start..cells.span(first + width - 1).end;
            let holes = left_out.iter().map(|index| cells.span(first + index));
            rows.trace(header.absorb_around(records.text.as_bytes(), span.clone(), holes), span);
        }
    }

    fn wrong_count(&self, count: usize) -> String {
        format!(
            "the row has {count} cells and the header has {}; if a title stands above the header, set \
             `input.skip_lines`; \
             if the delimiter is not {:?}, set `input.delimiter`; if the header itself is wrong, skip it and set `input.header`",
            self.names.len(),
            char::from(self.dialect.delimiter)
        )
    }
}

impl<'a> Records<'a, '_> {
    #[inline(never)]
    fn read_cells(&self, firsts: &[usize], index: usize, reader: CellReader<'_>, values: &mut [Value<'a>]) {
        let Records { text, cells, arena, .. } = *self;
        let places = firsts.iter().zip(values);
        if self.is_spaced && index > 0 {
            for (first, place) in places {
                reader.read_into(cells.text_after_space(first + index, text, arena), place, arena);
            }
        } else {
            for (first, place) in places {
                reader.read_into(cells.text(first + index, text, arena), place, arena);
            }
        }
    }

    fn read_whole<const SPACED: bool>(
        &self,
        firsts: &[usize],
        names: &'a [String],
        readers: &[CellReader<'_>],
        values: &mut [Value<'a>],
    ) {
        let Records { text, cells, arena, .. } = *self;
        for (first, record) in firsts.iter().zip(values) {
            let members = arena.alloc_slice_fill_iter(names.iter().map(|name| (name.as_str(), Value::Missing)));
            for (cell, ((_, place), reader)) in (*first..).zip(members.iter_mut().zip(readers)) {
                let content = if SPACED && cell > *first {
                    cells.text_after_space(cell, text, arena)
                } else {
                    cells.text(cell, text, arena)
                };
                reader.read_into(content, place, arena);
            }
            *record = Value::Object(members);
        }
    }

    /// Fills `numeric` with the `values`, those that are numbers read as such.
    #[inline(never)]
    fn read_numbers(
        &self,
        firsts: &[usize],
        index: usize,
        reader: CellReader<'_>,
        values: &[Value<'a>],
        numeric: &mut [Value<'a>],
    ) {
        let bytes = self.text.as_bytes();
        let cells = self.cells;
        for ((first, value), place) in firsts.iter().zip(values).zip(numeric) {
            let small = if reader.is_plain() { Small::parse_within(bytes, cells.span(first + index)) } else { None };
            match small {
                Some(small) => *place = Value::Number(small.into()),
                None => *place = value.as_numeric(),
            }
        }
    }
}
