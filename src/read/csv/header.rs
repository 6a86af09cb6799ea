//! Finds a file's delimiter and column names.

use std::collections::{BTreeSet, HashSet};

use super::grid::{Ending, Grid, Row};
use super::{Dialect, Table};
use crate::error::{Code, Result};
use crate::read::bytes::ENCODING_ADVICE;
use crate::read::chunks::Preamble;
use crate::read::rows::Flaw;
use crate::read::{Context, Format, ReadOptions, lines, syntax};
use crate::value::Arena;

const DELIMITERS: [u8; 4] = [b',', b';', b'\t', b'|'];
/// How many rows below the header have a say in which delimiter it is.
const WITNESSES: usize = 2;
/// They are looked for in this many bytes at most.
const LOOKAHEAD: usize = 1 << 20;
const TITLE_ADVICE: &str = "if a title stands above the header, set `input.skip_lines`";

/// Reads up to the first record, and adds the lines passed to `lines`.
pub fn read_header(context: &Context<'_>, format: Format, preamble: &mut Preamble, lines: &mut u64) -> Result<Table> {
    let options = context.request.options;
    let declared = options.delimiter.or((format == Format::Tsv).then_some(b'\t'));
    let found = preamble.take(context, |bytes, at_end| {
        let whole = if at_end { bytes } else { &bytes[..lines::last_end(bytes)?] };
        Some(match syntax::as_text(whole, at_end) {
            Err(flaw) => (0, Err(flaw)),
            Ok(text) => {
                let (length, table) = parse_header(text, at_end, declared, options)?;
                let line = lines::count_ends(&whole[..length]);
                (length, table.map(|table| (table, line)).map_err(|flaw| Flaw { line: line + 1, ..flaw }))
            }
        })
    })?;
    let (table, passed) = found.map_err(|flaw| {
        context.error(if flaw.is_cut { Code::Incomplete } else { Code::Unreadable }, *lines + flaw.line, flaw.cause)
    })?;
    *lines += passed;
    Ok(table)
}

fn flaw(cause: impl Into<String>) -> Flaw {
    Flaw { line: 0, cause: cause.into(), is_cut: false }
}

/// The table and where its records start, or a flaw and where it is. `None` if more text is needed.
fn parse_header(
    text: &str,
    at_end: bool,
    declared: Option<u8>,
    options: &ReadOptions,
) -> Option<(usize, Result<Table, Flaw>)> {
    let (start, announced) = match options.header {
        Some(_) => (0, None),
        None => pass_preamble(text),
    };
    let body = &text[start..];
    let enough = at_end
        || body.len() >= LOOKAHEAD
        || DELIMITERS.iter().any(|delimiter| cell_counts(body, *delimiter, options).len() > WITNESSES);
    enough.then_some(())?;
    let delimiter = match declared.or(announced).map_or_else(|| choose_delimiter(body, options), Ok) {
        Ok(delimiter) => delimiter,
        Err(flaw) => return Some((start, Err(flaw))),
    };
    let dialect = dialect(body, delimiter, options);
    if let Some(names) = &options.header {
        return Some((0, Ok(Table { dialect, names: names.clone(), padded: BTreeSet::new() })));
    }
    let grid = Grid::of(body, dialect);
    let Some(row) = grid.rows(body).next() else {
        return at_end.then_some((start, Ok(Table { dialect, names: Vec::new(), padded: BTreeSet::new() })));
    };
    (at_end || row.ending != Ending::InsideQuote).then(|| match column_names(body, &grid, &row, dialect) {
        Ok(names) => {
            let padded = padded_names(&names, body, &grid, &row, dialect);
            (start + lines::after_end(body.as_bytes(), row.span.end), Ok(Table { dialect, names, padded }))
        }
        Err(flaw) => (start, Err(flaw)),
    })
}

/// Passes blank lines, and the `sep=;` line with which a spreadsheet announces its delimiter.
fn pass_preamble(text: &str) -> (usize, Option<u8>) {
    let (bytes, mut start, mut announced) = (text.as_bytes(), 0, None);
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
    let is_spaced = options.header.is_none() && has_spaced_header(text, delimiter);
    Dialect { delimiter, is_spaced }
}

fn has_spaced_header(text: &str, delimiter: u8) -> bool {
    let grid = Grid::of(text, Dialect { delimiter, is_spaced: true });
    let Some(header) = grid.rows(text).next() else { return false };
    let mut names: Vec<&str> = header.cells.skip(1).map(|cell| &text[grid.cells().span(cell)]).collect();
    // A delimiter that ends the line needs no space.
    names.pop_if(|last| last.is_empty());
    !names.is_empty() && names.iter().all(|name| name.starts_with(' '))
}

/// How many cells the first rows have. A row with misplaced quotes counts as none.
fn cell_counts(text: &str, delimiter: u8, options: &ReadOptions) -> Vec<usize> {
    let grid = Grid::of(text, dialect(text, delimiter, options));
    let rows = grid.rows(text).filter(|row| row.ending != Ending::InsideQuote && !row.is_blank(text));
    rows.take(WITNESSES + 1).map(|row| if row.has_text_after_quote { 0 } else { row.cells.len() }).collect()
}

fn choose_delimiter(text: &str, options: &ReadOptions) -> Result<u8, Flaw> {
    let counted = DELIMITERS.map(|delimiter| (delimiter, cell_counts(text, delimiter, options)));
    let is_even = |counts: &[usize]| counts.iter().all(|count| *count == counts[0]);
    let splits =
        |count: &usize| options.header.as_ref().map_or(*count > 1, |names| *count == names.len() && *count > 1);
    let in_header = counted.iter().filter(|(_, counts)| counts.first().is_some_and(splits));
    let mut ranked: Vec<_> = in_header.map(|(delimiter, counts)| ((is_even(counts), counts[0]), *delimiter)).collect();
    ranked.sort_unstable_by_key(|(fit, _)| std::cmp::Reverse(*fit));
    let splits_the_rest =
        |(_, counts): &(u8, Vec<usize>)| counts.len() > WITNESSES && counts[1] > 1 && is_even(&counts[1..]);
    match ranked.as_slice() {
        [(best, one), (second, other), ..] if best == second => Err(flaw(format!(
            "the delimiter could be {:?} or {:?}; set `input.delimiter`",
            char::from(*one),
            char::from(*other)
        ))),
        [(_, delimiter), ..] => Ok(*delimiter),
        [] if options.header.is_none() && counted.iter().any(splits_the_rest) => Err(flaw(format!(
            "this line has no delimiter and the next ones do; {TITLE_ADVICE}; if the file has one column, set \
             `input.delimiter`"
        ))),
        [] => Ok(b','),
    }
}

fn padded_names(names: &[String], text: &str, grid: &Grid, row: &Row, dialect: Dialect) -> BTreeSet<String> {
    let is_padded = |cell: usize| {
        let written = &text[grid.cells().span(cell)];
        let follows_space = dialect.is_spaced && cell > row.cells.start;
        let own = written.strip_prefix(' ').filter(|_| follows_space).unwrap_or(written);
        own.starts_with(' ') || own.ends_with(' ')
    };
    row.cells.clone().zip(names).filter(|(cell, _)| is_padded(*cell)).map(|(_, name)| name.clone()).collect()
}

fn column_names(text: &str, grid: &Grid, row: &Row, dialect: Dialect) -> Result<Vec<String>, Flaw> {
    if row.ending == Ending::InsideQuote {
        return Err(Flaw { is_cut: true, ..flaw("it ends inside a quoted name") });
    }
    if row.has_text_after_quote {
        return Err(flaw("text follows a closing quote in the header; check `input.delimiter` and `input.skip_lines`"));
    }
    let arena = Arena::new();
    let name = |cell: usize| match dialect.is_spaced && cell > row.cells.start {
        true => grid.cells().text_after_space(cell, text, &arena),
        false => grid.cells().text(cell, text, &arena),
    };
    let names: Vec<String> = row.cells.clone().map(|cell| name(cell).trim().to_owned()).collect();
    if names.iter().any(|name| name.contains('\0')) {
        return Err(flaw(format!("the header holds NUL bytes; {ENCODING_ADVICE}")));
    }
    let mut seen = HashSet::new();
    match names.iter().position(|name| !seen.insert(name)) {
        Some(at) if names[at].is_empty() => Err(flaw(format!("several columns have no name; {TITLE_ADVICE}"))),
        Some(at) => Err(flaw(format!(
            "column {} repeats the name of an earlier one; if the file has no header line, name its columns in \
             `input.header`",
            at + 1
        ))),
        None => Ok(names),
    }
}
