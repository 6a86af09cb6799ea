//! Delimited text.

mod dialect;
mod grid;
mod header;
mod quotes;
mod records;
mod totals;

use std::collections::BTreeSet;

use dialect::{Dialect, Quoting};
use foldhash::HashMap;
pub use grid::Grid;
use grid::{Cells, Ending, Row};
pub use header::{DELIMITERS, as_setting, read_header};
pub use quotes::last_row_end;
use records::{Record, Records};

use super::Request;
use super::cells::CellReader;
use super::rows::{Flaw, Rows};
use crate::batch::Digest;
use crate::column::{Column, Values};
use crate::value::{Arena, ArenaVec, Value};

/// So many records are gone over for each column in turn, while their text is in the nearest cache.
const TILE: usize = 64;

const TOO_FEW_CELLS: &str = "if rows leave out empty cells at their end, set `input.short_rows: pad`; if a footer \
    starts here, set `input.skip_footer` to its number of lines";
const TOO_MANY_CELLS: &str = "if a title stands above the header, set `input.skip_lines` to its number of lines; if \
    the header lacks a name, add 1 to `input.skip_lines` and list all names in `input.header`; if the delimiter is \
    another, set `input.delimiter`";
const NAMELESS_VALUE: &str = "a column at the end has no name, and holds a value; to name it, add 1 to \
    `input.skip_lines` and list all names in `input.header`; if this line is the header, set `input.skip_lines` to the \
    number above it";
const NOT_DOUBLED: &str = "text follows a closing quote; if a backslash escapes a quote, set `input.escape: \
    backslash`; if quotes are text, set `input.quote: none`";
const NOT_BACKSLASHED: &str = "text follows a closing quote; if a quote is written twice, set `input.escape: double`; \
    if quotes are text, set `input.quote: none`";
const SWALLOWS_ROWS: &str = "a quoted cell spans lines that look like whole rows; if quotes are text, set \
    `input.quote: none`; if they enclose cells, set `input.quote: double`";

/// The columns of one file.
pub struct Table {
    pub dialect: Dialect,
    pub names: Vec<String>,
    /// How many cells a row has. Those that have no name are at the end, and must be empty.
    width: usize,
    /// The names that were padded with spaces, as the cells below them then are.
    padded: BTreeSet<String>,
    /// That of the first record, which a footer is held against.
    first_cell: String,
}

/// Where a column of the projection comes from.
enum Origin<'r> {
    Cell(usize, CellReader<'r>),
    /// A cell that is also read as a number.
    Number(usize, CellReader<'r>),
    WholeRow(Vec<CellReader<'r>>),
    Absent,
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
        let all = ArenaVec::with_capacity_in(rows.positions.capacity(), arena);
        let mut records = Records { text, cells: grid.cells(), all, dialect: self.dialect, arena };
        for row in grid.rows(text) {
            if self.is_record(&row, text, records.cells, request, rows)? {
                rows.start_record();
                records.all.push(Record::of(&row));
            }
            rows.lines += 1 + row.inner_lines;
        }
        if self.dialect.is_usual() && !request.options.pads_short_rows {
            self.fill_columns::<true>(&records, request, rows);
        } else {
            self.fill_columns::<false>(&records, request, rows);
        }
        if request.projection.has_digest() {
            self.digest(&records, request, rows);
        }
        Ok(())
    }

    #[inline(always)]
    fn is_record(
        &self,
        row: &Row,
        text: &str,
        cells: Cells<'_>,
        request: &Request<'_>,
        rows: &mut Rows<'_>,
    ) -> Result<bool, Flaw> {
        let is_regular = row.cells.len() == self.names.len()
            && self.names.len() == self.width
            && row.ending != Ending::InsideCell
            && row.inner_lines == 0
            && !row.has_text_after_quote;
        if !is_regular && !self.admits(row, text, cells, request, rows)? {
            return Ok(false);
        }
        let is_empty = row.cells.len() > 1
            && (row.is_only_delimiters() || self.dialect.is_spaced && self.is_only_spaced_delimiters(row, text));
        let is_kept = !(is_empty && request.options.cells.skips_empty_rows);
        rows.empty_rows += u64::from(is_empty && is_kept);
        Ok(is_kept)
    }

    /// Whether a row that is out of the ordinary is a record all the same.
    #[inline(never)]
    fn admits(
        &self,
        row: &Row,
        text: &str,
        cells: Cells<'_>,
        request: &Request<'_>,
        rows: &mut Rows<'_>,
    ) -> Result<bool, Flaw> {
        let count = row.cells.len();
        let width = self.width;
        if row.ending == Ending::InsideCell {
            let cell = if self.dialect.quoting.has_quotes() { "a quoted cell" } else { "a cell" };
            return Err(rows.flaw(format!("it ends inside {cell}"), true));
        }
        // This is never just one malformed record, since there is no telling how many it has swallowed.
        if self.swallows_rows(row, text, request) {
            return Err(rows.flaw(SWALLOWS_ROWS, false));
        }

        if row.has_text_after_quote {
            let cause = if self.dialect.quoting == Quoting::Doubled { NOT_DOUBLED } else { NOT_BACKSLASHED };
            rows.reject(cause, request)?;
        } else if count != width && row.is_blank(text) {
            // A blank line is no record.
        } else if count < width && row.ending == Ending::EndOfText {
            // Padding would hide a cut.
            return Err(rows.flaw(format!("it ends inside a row, after {count} of {width} cells"), true));
        } else if count > width || count < width && !request.options.pads_short_rows {
            rows.reject(self.wrong_count(count), request)?;
        } else if self.has_nameless_value(row, text, cells) {
            rows.reject(NAMELESS_VALUE, request)?;
        } else {
            return Ok(true);
        }
        Ok(false)
    }

    /// Many writers of TSV never quote, so two quotes in their text would make one cell of all the rows between.
    fn swallows_rows(&self, row: &Row, text: &str, request: &Request<'_>) -> bool {
        if row.inner_lines == 0 || self.dialect.delimiter != b'\t' || request.options.quote.is_some() {
            return false;
        }
        let written = &text[row.span.clone()];
        let cell_count = |line: &str| line.split('\t').count();
        if request.options.pads_short_rows {
            return cell_count(written) > row.cells.len() || self.width == 1;
        }
        written.split(['\n', '\r']).filter(|line| cell_count(line) >= self.width).count() > 1
    }

    fn has_nameless_value(&self, row: &Row, text: &str, cells: Cells<'_>) -> bool {
        let is_empty = |written: &str| match written.trim_matches(' ') {
            "\"\"" => self.dialect.quoting.has_quotes(),
            other => other.is_empty(),
        };
        !row.cells.clone().skip(self.names.len()).all(|cell| is_empty(&text[cells.span(cell)]))
    }

    #[inline(never)]
    fn is_only_spaced_delimiters(&self, row: &Row, text: &str) -> bool {
        let mut cells = text[row.span.clone()].split(char::from(self.dialect.delimiter));
        cells.next() == Some("") && cells.all(|cell| matches!(cell, "" | " "))
    }

    fn fill_columns<'a, const USUAL: bool>(
        &'a self,
        records: &Records<'a, '_>,
        request: &Request<'_>,
        rows: &mut Rows<'a>,
    ) {
        let origins = self.origins(request);
        let count = records.all.len();
        let column = |count: usize| records.arena.alloc_slice_fill_with(count, |_| Value::Missing);
        let numeric = |origin: &Origin<'_>| column(if matches!(origin, Origin::Number(..)) { count } else { 0 });
        let mut columns: Vec<_> = origins.iter().map(|origin| (column(count), numeric(origin))).collect();
        for (start, tile) in (0..).step_by(TILE).zip(records.all.chunks(TILE)) {
            for (origin, (values, numeric)) in origins.iter().zip(&mut columns) {
                let values = &mut values[start..];
                match origin {
                    Origin::Cell(index, reader) => records.read_cells::<USUAL>(tile, *index, *reader, values),
                    Origin::Number(index, reader) => {
                        records.read_cells::<USUAL>(tile, *index, *reader, values);
                        records.read_numbers::<USUAL>(tile, *index, *reader, values, &mut numeric[start..]);
                    }
                    Origin::WholeRow(readers) => records.read_whole::<USUAL>(tile, &self.names, readers, values),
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
        let indexes: HashMap<&str, usize> =
            self.names.iter().map(String::as_str).zip(0..self.names.len()).rev().collect();
        let origins = request.projection.paths().iter().enumerate().map(|(column, path)| {
            let name = path.column_name();
            match indexes.get(name.as_str()).copied() {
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
        let Dialect { delimiter, is_spaced, quoting } = self.dialect;
        // The same bytes are other cells under another header or dialect, so those are digested too.
        let header = Digest::of_texts(self.names.iter().chain(&self.padded).map(String::as_str));
        let header = header.absorb(&[delimiter, u8::from(is_spaced), quoting as u8]);
        let is_left_out = |column: &usize| request.projection.is_undigested(&self.names[*column]);
        let left_out: Vec<usize> = (0..self.names.len()).filter(is_left_out).collect();

        for record in &records.all {
            let span = record.span(cells);
            let holes = left_out.iter().map_while(|column| record.cell(*column)).map(|cell| cells.span(cell));
            rows.trace(header.absorb_around(records.text.as_bytes(), span.clone(), holes), span);
        }
    }

    fn wrong_count(&self, count: usize) -> String {
        let cells = if count == 1 { "cell" } else { "cells" };
        let advice = if count < self.width { TOO_FEW_CELLS } else { TOO_MANY_CELLS };
        format!("the row has {count} {cells} and the header has {}; {advice}", self.width)
    }
}
