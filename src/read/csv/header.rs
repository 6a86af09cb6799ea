//! Finds a file's delimiter and column names.

use std::collections::{BTreeSet, HashSet};

use super::grid::{Ending, Grid, Row};
use super::totals::cells_of;
use super::{Dialect, Table};
use crate::error::{Code, Result};
use crate::read::bytes::ENCODING_ADVICE;
use crate::read::chunks::Preamble;
use crate::read::rows::Flaw;
use crate::read::{Context, Format, ReadOptions, lines, syntax};

pub const DELIMITERS: [u8; 4] = [b',', b';', b'\t', b'|'];
/// How many rows below the header have a say in which delimiter it is.
const SAMPLE_ROWS: usize = 2;
/// A table below a title is looked for in so many rows.
const TITLE_ROWS: usize = 40;
/// They are looked for in this many bytes at most.
const LOOKAHEAD: usize = 1 << 20;
const TITLE_ADVICE: &str = "if a title stands above the header, set `input.skip_lines` to its number of lines";

/// What the start of a text comes to.
struct ParsedHeader {
    /// Where the records start, or where the flaw is.
    offset: usize,
    table: Result<Table, Flaw>,
}

/// Reads up to the first record, and adds the lines passed to `lines`.
pub fn read_header(context: &Context<'_>, format: Format, preamble: &mut Preamble, lines: &mut u64) -> Result<Table> {
    let options = context.request.options;
    let declared = options.delimiter.or((format == Format::Tsv).then_some(b'\t'));
    let found = preamble.take(context, |bytes, at_end| {
        let whole = if at_end { bytes } else { &bytes[..lines::last_end(bytes)?] };
        let text = match syntax::as_text(whole, at_end) {
            Ok(text) => text,
            Err(flaw) => return Some((0, Err(flaw))),
        };

        let ParsedHeader { offset, table } = parse_header(text, at_end, declared, options)?;
        let passed = lines::count_ends(&whole[..offset]);
        let found = match table {
            Ok(table) => Ok((table, passed)),
            Err(flaw) => Err(Flaw { line: passed + 1, ..flaw }),
        };
        Some((offset, found))
    })?;

    let (table, passed) = found.map_err(|flaw| {
        let code = if flaw.is_cut { Code::Incomplete } else { Code::Unreadable };
        context.error(code, *lines + flaw.line, flaw.cause)
    })?;
    *lines += passed;
    Ok(table)
}

fn flaw(cause: impl Into<String>) -> Flaw {
    Flaw { line: 0, cause: cause.into(), is_cut: false }
}

/// `None` if more text is needed.
fn parse_header(text: &str, at_end: bool, declared: Option<u8>, options: &ReadOptions) -> Option<ParsedHeader> {
    let (start, announced) = match options.header {
        Some(_) => (0, None),
        None => pass_preamble(text),
    };
    let body = &text[start..];
    if !at_end && !is_enough_to_choose(body, options) {
        return None;
    }

    let delimiter = match declared.or(announced).map_or_else(|| choose_delimiter(body, options), Ok) {
        Ok(delimiter) => delimiter,
        Err(flaw) => return Some(ParsedHeader { offset: start, table: Err(flaw) }),
    };
    let dialect = dialect(body, delimiter, options);
    let first_cell = |offset: usize| cells_of(&text[offset..], dialect).into_iter().next().unwrap_or_default();
    let unpadded = |names: Vec<String>| {
        Ok(Table { dialect, width: names.len(), names, padded: BTreeSet::new(), first_cell: first_cell(0) })
    };
    if let Some(names) = &options.header {
        return Some(ParsedHeader { offset: 0, table: unpadded(names.clone()) });
    }

    let grid = Grid::of(body, dialect);
    let Some(row) = grid.rows(body).next() else {
        return at_end.then(|| ParsedHeader { offset: start, table: unpadded(Vec::new()) });
    };
    if !at_end && row.ending == Ending::InsideCell {
        return None;
    }

    let names = match column_names(body, &row, dialect) {
        Ok(names) => names,
        Err(flaw) => return Some(ParsedHeader { offset: start, table: Err(flaw) }),
    };
    let padded = padded_names(&names, body, &grid, &row, dialect);
    let offset = start + lines::after_end(body.as_bytes(), row.span.end);
    let table = Table { dialect, names, width: row.cells.len(), padded, first_cell: first_cell(offset) };
    Some(ParsedHeader { offset, table: Ok(table) })
}

/// Whether the text has all the rows that have a say in the delimiter.
fn is_enough_to_choose(text: &str, options: &ReadOptions) -> bool {
    let has_sample = |delimiter: &u8| cell_counts(text, *delimiter, options).len() > SAMPLE_ROWS;
    text.len() >= LOOKAHEAD || DELIMITERS.iter().any(has_sample)
}

/// Passes blank lines, and the `sep=;` line with which a spreadsheet announces its delimiter.
fn pass_preamble(text: &str) -> (usize, Option<u8>) {
    let bytes = text.as_bytes();
    let mut start = 0;
    let mut announced = None;
    while start < bytes.len() {
        let end = lines::end_of(bytes, start);
        match &bytes[start..end] {
            [b's', b'e', b'p', b'=', delimiter] => announced = Some(*delimiter),
            line if line.trim_ascii().is_empty() => {}
            _ => break,
        }
        start = lines::after_end(bytes, end);
    }
    (start, announced)
}

/// The cells have a space after each delimiter if the header line has.
fn dialect(text: &str, delimiter: u8, options: &ReadOptions) -> Dialect {
    let is_spaced = options.header.is_none() && has_spaced_header(text, delimiter, options);
    Dialect::new(delimiter, is_spaced, options)
}

fn has_spaced_header(text: &str, delimiter: u8, options: &ReadOptions) -> bool {
    let grid = Grid::of(text, Dialect::new(delimiter, true, options));
    let Some(header) = grid.rows(text).next() else { return false };
    let mut names: Vec<&str> = header.cells.skip(1).map(|cell| &text[grid.cells().span(cell)]).collect();
    // A delimiter that ends the line needs no space.
    names.pop_if(|last| last.is_empty());
    !names.is_empty() && names.iter().all(|name| name.starts_with(' '))
}

/// How many cells the first rows have. A row with misplaced quotes counts as none.
fn cell_counts(text: &str, delimiter: u8, options: &ReadOptions) -> Vec<usize> {
    let grid = Grid::of(text, dialect(text, delimiter, options));
    let rows = grid.rows(text).filter(|row| row.ending != Ending::InsideCell && !row.is_blank(text));
    rows.take(TITLE_ROWS).map(|row| if row.has_text_after_quote { 0 } else { row.cells.len() }).collect()
}

/// A delimiter, and how many cells it gives each of the first rows.
struct Candidate {
    delimiter: u8,
    counts: Vec<usize>,
}

impl Candidate {
    /// The counts that have a say in which delimiter it is.
    fn sample(&self) -> &[usize] {
        &self.counts[..self.counts.len().min(SAMPLE_ROWS + 1)]
    }

    /// How many cells the header has. Where the suite names the columns, the first row stands in for it.
    fn width(&self, options: &ReadOptions) -> usize {
        let first = self.counts.first().copied().unwrap_or(0);
        let is_split = self.sample().iter().any(|count| *count > 1);
        match &options.header {
            Some(names) if options.pads_short_rows && is_split => names.len(),
            _ => first,
        }
    }

    fn splits_header(&self, options: &ReadOptions) -> bool {
        let count = self.width(options);
        count > 1 && options.header.as_ref().is_none_or(|names| names.len() == count)
    }

    fn splits_later_rows(&self) -> bool {
        let is_table = |counts: &[usize]| counts.len() >= SAMPLE_ROWS && counts[0] > 1 && all_equal(counts);
        // Further down it takes more, since a few cells of a single column may hold a delimiter.
        let lower_half = &self.counts[self.counts.len() / 2..];
        self.sample().get(1..).is_some_and(is_table) || lower_half.len() > SAMPLE_ROWS && is_table(lower_half)
    }

    /// Rows of one width count for most, and then more columns.
    fn fit(&self, options: &ReadOptions) -> (bool, usize) {
        let width = self.width(options);
        let fits = |count: &usize| *count == width || options.pads_short_rows && (1..width).contains(count);
        // Any row can be padded, so the rows then have a say in the number of columns too.
        let columns = if options.pads_short_rows { self.sample().iter().sum() } else { width };
        (self.sample().iter().all(fits), columns)
    }
}

fn all_equal(counts: &[usize]) -> bool {
    counts.iter().all(|count| *count == counts[0])
}

fn choose_delimiter(text: &str, options: &ReadOptions) -> Result<u8, Flaw> {
    let candidates = DELIMITERS.map(|delimiter| Candidate { delimiter, counts: cell_counts(text, delimiter, options) });
    let mut ranked: Vec<&Candidate> = candidates.iter().filter(|one| one.splits_header(options)).collect();
    ranked.sort_unstable_by_key(|candidate| std::cmp::Reverse(candidate.fit(options)));

    match ranked.as_slice() {
        [best, second, ..] if best.fit(options) == second.fit(options) => Err(flaw(format!(
            "two delimiters fit; set `input.delimiter: {}` or `input.delimiter: {}`",
            as_setting(best.delimiter),
            as_setting(second.delimiter)
        ))),
        [best, ..] => Ok(best.delimiter),
        [] if options.header.is_none() && candidates.iter().any(Candidate::splits_later_rows) => Err(flaw(format!(
            "this line has no delimiter and later ones do; {TITLE_ADVICE}; if the file has one column, set \
             `input.delimiter` to a character that it does not hold"
        ))),
        [] => Ok(b','),
    }
}

/// A delimiter as a suite names it.
pub fn as_setting(delimiter: u8) -> String {
    if delimiter == b'\t' { "tab".to_owned() } else { format!("'{}'", char::from(delimiter)) }
}

fn padded_names(names: &[String], text: &str, grid: &Grid, row: &Row, dialect: Dialect) -> BTreeSet<String> {
    let is_padded = |cell: usize| {
        let own = dialect.without_space(&text[grid.cells().span(cell)], cell - row.cells.start);
        own.starts_with(' ') || own.ends_with(' ')
    };
    row.cells.clone().zip(names).filter(|(cell, _)| is_padded(*cell)).map(|(_, name)| name.clone()).collect()
}

/// Nameless columns at the end are left out.
fn column_names(text: &str, row: &Row, dialect: Dialect) -> Result<Vec<String>, Flaw> {
    if row.ending == Ending::InsideCell {
        return Err(Flaw { is_cut: true, ..flaw("it ends inside a quoted name") });
    }
    if row.has_text_after_quote {
        return Err(flaw(format!(
            "text follows a closing quote in the header; {TITLE_ADVICE}; if quotes are text, set `input.quote: none`"
        )));
    }
    let mut names: Vec<String> = cells_of(text, dialect).iter().map(|name| name.trim().to_owned()).collect();
    let named = names.iter().rposition(|name| !name.is_empty()).map_or(1, |last| last + 1);
    names.truncate(named);
    if names.iter().any(|name| name.contains('\0')) {
        return Err(flaw(format!("the header holds NUL bytes; {ENCODING_ADVICE}")));
    }

    let mut seen = HashSet::new();
    match names.iter().position(|name| !seen.insert(name)) {
        Some(at) if names[at].is_empty() => Err(flaw(format!(
            "several columns have no name; {TITLE_ADVICE}; to name them, add 1 to `input.skip_lines` and list all \
             names in `input.header`"
        ))),
        Some(at) => Err(flaw(format!(
            "column {} repeats the name of an earlier one; if the file has no header line, list its columns in \
             `input.header`; to rename the column, do that and add 1 to `input.skip_lines`",
            at + 1
        ))),
        None => Ok(names),
    }
}
