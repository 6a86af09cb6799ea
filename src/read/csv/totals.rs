//! Tells a line of totals, or a remark below a table, from one of its records.

use super::grid::{Ending, Grid};
use super::{Dialect, Table};
use crate::read::ReadOptions;
use crate::value::{Arena, spelling};

/// What footers say, besides the words for a total.
#[rustfmt::skip]
const REMARKS: [&str; 22] = [
    "average", "avg", "copyright", "count", "created", "end", "eof", "exported", "footer", "generated", "lines", "mean",
    "note", "printed", "record", "records", "row", "rows", "source", "summary", "trailer", "trl",
];
const COMMENT_MARKS: [&str; 6] = ["# ", "```", "--", "==", "**", "\\."];

impl Table {
    /// Whether the line could be a record, or what a cut has left of one. In doubt it could.
    pub fn could_be_record(&self, line: &str, has_line_end: bool, options: &ReadOptions) -> bool {
        if Grid::of(line, self.dialect).rows(line).any(|row| row.ending == Ending::InsideCell) {
            return true;
        }
        let cells = cells_of(line, self.dialect);
        let may_be_short = options.pads_short_rows || !has_line_end;
        let has_fitting_width = cells.len() == self.width || cells.len() < self.width && may_be_short;
        has_fitting_width && !self.is_labelled(&cells, has_line_end, options)
    }

    /// Whether the cells say that they are a footer, or start as the first record does not.
    fn is_labelled(&self, cells: &[String], has_line_end: bool, options: &ReadOptions) -> bool {
        let label = cells.first().map_or("", |cell| cell.trim());
        let is_footer_word = |word: &str| spelling::is_total_word(word) || REMARKS.contains(&&*word.to_lowercase());
        let says_so = label.split([' ', ':', '(', ')']).any(is_footer_word)
            || COMMENT_MARKS.iter().any(|mark| label.starts_with(mark))
            || cells.iter().any(|cell| spelling::is_total_word(cell));

        // The first letters of an id look like a word.
        let may_be_cut = cells.len() == 1 && !has_line_end && !label.contains(' ');
        let is_null = spelling::is_null_word(label) || options.cells.nulls.iter().any(|word| word == label);
        let is_word = label.chars().any(char::is_alphabetic) && !label.chars().any(char::is_numeric) && !is_null;
        let replaces_digits = is_word && self.first_cell.starts_with(|first: char| first.is_ascii_digit());
        let lacks_label = label.is_empty() && !self.first_cell.is_empty();
        says_so || !may_be_cut && (replaces_digits || lacks_label)
    }
}

/// The cells of the text's first row that is not blank.
pub fn cells_of(text: &str, dialect: Dialect) -> Vec<String> {
    let grid = Grid::of(text, dialect);
    let Some(row) = grid.rows(text).find(|row| !row.is_blank(text)) else { return Vec::new() };
    let arena = Arena::new();
    let written = row.cells.map(|cell| &text[grid.cells().span(cell)]);
    written.enumerate().map(|(column, cell)| dialect.content(cell, column, &arena).to_owned()).collect()
}
