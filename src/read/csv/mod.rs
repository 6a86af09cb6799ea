//! Delimited text.

mod grid;
mod header;
mod quotes;

pub use grid::Grid;
use grid::{Ending, Row};
pub use header::read_header;
pub use quotes::last_row_end;

use super::Request;
use super::cells::CellReader;
use super::rows::{Flaw, Rows};
use crate::batch::{Column, Digest};
use crate::value::{Arena, Small, Value};

/// The columns of one file.
pub struct Table {
    pub delimiter: u8,
    pub names: Vec<String>,
}

/// The well-formed records of a chunk.
struct Records<'a, 'g> {
    text: &'a str,
    grid: &'g Grid,
    /// The number of each record's first cell.
    firsts: Vec<usize>,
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
        grid.fill(text, self.delimiter);
        let mut records = Records { text, grid, firsts: Vec::with_capacity(rows.positions.capacity()), arena };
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
        let (count, wanted) = (row.cells.len(), self.names.len());
        if row.ending == Ending::InsideQuote {
            return Err(rows.flaw("it ends inside a quoted cell", true));
        } else if row.has_text_after_quote {
            rows.reject("text follows a closing quote; a quote inside a quoted cell is written twice", request)?;
        } else if count == wanted {
            let is_empty = count > 1 && row.is_only_delimiters();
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

    fn fill_columns<'a>(&'a self, records: &Records<'a, '_>, request: &Request<'_>, rows: &mut Rows<'a>) {
        let reader = |name: &String| request.options.cells.for_column(name);
        for (number, path) in request.projection.paths().iter().enumerate() {
            let (name, values) = (path.column_name(), &mut rows.columns[number]);
            values.resize(records.firsts.len(), Value::Missing);
            if path.0.is_empty() {
                records.read_whole(&self.names, &self.names.iter().map(reader).collect::<Vec<_>>(), values);
            } else if let Some(index) = self.names.iter().position(|own| *own == name) {
                records.read_cells(index, reader(&name), values);
                if request.projection.is_numeric(number) {
                    rows.numeric.push((number, records.numbers(index, reader(&name), values)));
                }
            }
        }
    }

    fn digest(&self, records: &Records<'_, '_>, request: &Request<'_>, rows: &mut Rows<'_>) {
        let (grid, width) = (records.grid, self.names.len());
        let header = Digest::of_texts(self.names.iter().map(String::as_str)).absorb(&[self.delimiter]);
        let left_out: Vec<usize> = (0..width).filter(|at| request.projection.is_undigested(&self.names[*at])).collect();
        for first in &records.firsts {
            let span = grid.span(*first).start..grid.span(first + width - 1).end;
            let holes = left_out.iter().map(|index| grid.span(first + index));
            rows.trace(header.absorb_around(records.text.as_bytes(), span.clone(), holes), span);
        }
    }

    fn wrong_count(&self, count: usize) -> String {
        format!(
            "the row has {count} cells and the header has {}; if a title stands above the header, set \
             `input.skip_lines`; \
             if the delimiter is not {:?}, set `input.delimiter`; if the header itself is wrong, skip it and set `input.header`",
            self.names.len(),
            char::from(self.delimiter)
        )
    }
}

impl<'a> Records<'a, '_> {
    #[inline(never)]
    fn read_cells(&self, index: usize, reader: CellReader<'_>, values: &mut [Value<'a>]) {
        for (first, place) in self.firsts.iter().zip(values) {
            reader.read_into(self.grid.cell(first + index, self.text, self.arena), place, self.arena);
        }
    }

    fn read_whole(&self, names: &'a [String], readers: &[CellReader<'_>], values: &mut [Value<'a>]) {
        for (first, record) in self.firsts.iter().zip(values) {
            let members = self.arena.alloc_slice_fill_iter(names.iter().map(|name| (name.as_str(), Value::Missing)));
            for (cell, ((_, place), reader)) in (*first..).zip(members.iter_mut().zip(readers)) {
                reader.read_into(self.grid.cell(cell, self.text, self.arena), place, self.arena);
            }
            *record = Value::Object(members);
        }
    }

    /// The column's `values`, with those that are numbers read as such.
    #[inline(never)]
    fn numbers(&self, index: usize, reader: CellReader<'_>, values: &[Value<'a>]) -> Column<'a> {
        let in_place = |row: usize| {
            let span = reader.is_plain().then(|| self.grid.span(self.firsts[row] + index))?;
            Small::parse_within(self.text.as_bytes(), span)
        };
        Column::of_numbers(values.len(), self.arena, in_place, &|row| values[row].as_numeric())
    }
}
