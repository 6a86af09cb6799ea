//! Delimited text.

mod header;
mod splitter;

pub use header::read_header;
pub use splitter::last_row_end;
use splitter::{Ending, Row, Splitter};

use super::Request;
use super::cells::CellReader;
use super::rows::{Flaw, Rows};
use crate::value::{Arena, Value};

/// The columns of one file.
pub struct Table {
    pub delimiter: u8,
    pub names: Vec<String>,
}

/// Where a column of the projection comes from.
enum Origin<'r> {
    Cell(usize, CellReader<'r>),
    WholeRow(Vec<CellReader<'r>>),
    Absent,
}

impl Table {
    pub fn parse<'a>(
        &'a self,
        text: &'a str,
        request: &Request<'_>,
        rows: &mut Rows<'a>,
        arena: &'a Arena,
    ) -> Result<(), Flaw> {
        let origins = self.origins(request);
        let (mut splitter, mut row) = (Splitter::new(text, self.delimiter), Row::default());
        while splitter.next(&mut row) {
            let count = row.len();
            if row.ending == Ending::InsideQuote {
                return Err(rows.flaw("it ends inside a quoted cell", true));
            } else if row.has_text_after_quote {
                rows.reject("text follows a closing quote; a quote inside a quoted cell is written twice", request)?;
            } else if count == self.names.len() {
                let is_empty = count > 1 && row.is_only_delimiters();
                if !(is_empty && request.options.cells.skips_empty_rows) {
                    rows.empty_rows += u64::from(is_empty);
                    self.push(text, &row, &origins, rows, arena);
                }
            } else if row.is_blank(text) {
                // A blank line is no record.
            } else if count < self.names.len() && row.ending == Ending::EndOfText {
                return Err(
                    rows.flaw(format!("it ends inside a row, after {count} of {} cells", self.names.len()), true)
                );
            } else {
                rows.reject(self.wrong_count(count), request)?;
            }
            rows.lines += 1 + row.inner_lines;
        }
        Ok(())
    }

    fn origins<'r>(&self, request: &'r Request<'_>) -> Vec<Origin<'r>> {
        let reader = |name: &String| request.options.cells.for_column(name);
        let origins = request.projection.paths().iter().map(|path| {
            let name = path.column_name();
            match self.names.iter().position(|own| *own == name) {
                _ if path.0.is_empty() => Origin::WholeRow(self.names.iter().map(reader).collect()),
                Some(index) => Origin::Cell(index, reader(&name)),
                None => Origin::Absent,
            }
        });
        origins.collect()
    }

    #[inline(always)]
    fn push<'a>(&'a self, text: &'a str, row: &Row, origins: &[Origin<'_>], rows: &mut Rows<'a>, arena: &'a Arena) {
        rows.start_record();
        for (origin, column) in origins.iter().zip(&mut rows.columns) {
            let place = column.push_mut(Value::Missing);
            match origin {
                Origin::Cell(index, reader) => reader.read_into(row.cell(*index, text, arena), place, arena),
                Origin::WholeRow(readers) => {
                    let members =
                        arena.alloc_slice_fill_iter(self.names.iter().map(|name| (name.as_str(), Value::Missing)));
                    for (index, ((_, place), reader)) in members.iter_mut().zip(readers).enumerate() {
                        reader.read_into(row.cell(index, text, arena), place, arena);
                    }
                    *place = Value::Object(members);
                }
                Origin::Absent => {}
            }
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
