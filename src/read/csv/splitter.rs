//! Splits text into rows and cells. A quote opens a quoted cell only as the cell's first byte.

use crate::json::structure::{BLOCK, block_at, is, mask};
use crate::read::lines;
use crate::value::Arena;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Ending {
    #[default]
    LineEnd,
    EndOfText,
    InsideQuote,
}

/// The places of one row's cells.
#[derive(Default)]
pub struct Row {
    /// Where each cell starts, and then one past the end of the last.
    starts: Vec<usize>,
    pub ending: Ending,
    pub has_text_after_quote: bool,
    /// The line ends inside quoted cells.
    pub inner_lines: u64,
}

impl Row {
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    #[inline(always)]
    pub fn cell<'a>(&self, index: usize, text: &'a str, arena: &'a Arena) -> &'a str {
        let written = &text[self.starts[index]..self.starts[index + 1] - 1];
        if written.as_bytes().first() == Some(&b'"') { unquote(written, arena) } else { written }
    }

    #[inline(always)]
    pub fn is_only_delimiters(&self) -> bool {
        self.starts[self.len()] - self.starts[0] == self.len()
    }

    pub fn is_blank(&self, text: &str) -> bool {
        self.len() == 1 && text[self.starts[0]..self.starts[1] - 1].trim_ascii().is_empty()
    }
}

#[inline(never)]
fn unquote<'a>(written: &'a str, arena: &'a Arena) -> &'a str {
    let mut rest = written[1..].strip_suffix('"').unwrap_or(&written[1..]);
    let Some(mut quote) = memchr::memchr(b'"', rest.as_bytes()) else { return rest };
    let mut plain = bumpalo::collections::String::with_capacity_in(rest.len(), arena);
    loop {
        plain.push_str(&rest[..=quote]);
        rest = rest.get(quote + 2..).unwrap_or_default();
        let Some(next) = memchr::memchr(b'"', rest.as_bytes()) else { break };
        quote = next;
    }
    plain.push_str(rest);
    plain.into_bump_str()
}

/// Walks the delimiters, quotes and line ends, which it finds 64 bytes at a time.
pub struct Splitter<'t> {
    bytes: &'t [u8],
    delimiter: u8,
    /// Where the next row starts.
    pub at: usize,
    next_block: usize,
    marks: u64,
}

impl<'t> Splitter<'t> {
    pub fn new(text: &'t str, delimiter: u8) -> Self {
        Splitter { bytes: text.as_bytes(), delimiter, at: 0, next_block: 0, marks: 0 }
    }

    #[inline(always)]
    fn next_mark(&mut self) -> Option<(usize, u8)> {
        while self.marks == 0 {
            if self.next_block >= self.bytes.len() {
                return None;
            }
            let block = block_at(self.bytes, self.next_block);
            self.marks =
                mask(&block, |lanes| is(lanes, self.delimiter) | is(lanes, b'"') | is(lanes, b'\n') | is(lanes, b'\r'));
            self.next_block += BLOCK;
        }
        let at = self.next_block - BLOCK + self.marks.trailing_zeros() as usize;
        self.marks &= self.marks - 1;
        Some((at, *self.bytes.get(at)?))
    }

    /// Reads the next row, if there is one.
    #[inline(always)]
    pub fn next(&mut self, row: &mut Row) -> bool {
        if self.at >= self.bytes.len() {
            return false;
        }
        row.starts.clear();
        row.starts.push(self.at);
        (row.ending, row.has_text_after_quote, row.inner_lines) = (Ending::EndOfText, false, 0);
        let mut end = self.bytes.len();
        while let Some((at, mark)) = self.next_mark() {
            if mark == self.delimiter {
                row.starts.push(at + 1);
            } else if mark != b'"' {
                (end, row.ending) = (at, Ending::LineEnd);
                break;
            } else if row.starts.last() == Some(&at) {
                self.pass_quoted(row);
            }
        }
        row.starts.push(end + 1);
        self.at = lines::after_end(self.bytes, end);
        if self.at == end + 2 {
            self.next_mark();
        }
        true
    }

    #[inline(always)]
    fn pass_quoted(&mut self, row: &mut Row) {
        while let Some((at, mark)) = self.next_mark() {
            match (mark, self.bytes.get(at + 1).copied()) {
                (b'"', Some(b'"')) => _ = self.next_mark(),
                (b'"', after) => {
                    row.has_text_after_quote |= after.is_some_and(|byte| !ends_cell(byte, self.delimiter));
                    return;
                }
                (b'\r', Some(b'\n')) => {}
                (b'\r' | b'\n', _) => row.inner_lines += 1,
                _ => {}
            }
        }
        row.ending = Ending::InsideQuote;
    }
}

#[inline(always)]
fn ends_cell(byte: u8, delimiter: u8) -> bool {
    byte == delimiter || byte == b'\n' || byte == b'\r'
}

/// Where the last whole row ends. Only quotes are visited, since this runs on one thread at a time.
pub fn last_row_end(bytes: &[u8], delimiter: u8) -> Option<usize> {
    let mut quotes = Vec::with_capacity(bytes.len() / 32);
    for_each_quote(bytes, delimiter, |at| quotes.push(at));
    let mut end = lines::last_end(bytes)?;
    loop {
        let before = quotes.partition_point(|quote| *quote < end);
        if before % 2 == 0 {
            return Some(end);
        }
        end = lines::last_end(&bytes[..=quotes[before - 1]])?;
    }
}

/// Calls `visit` with each quote that opens or closes a cell. A doubled quote closes and opens it again.
#[inline(always)]
fn for_each_quote(bytes: &[u8], delimiter: u8, mut visit: impl FnMut(usize)) {
    let (mut inside, mut last) = (false, usize::MAX);
    for base in (0..bytes.len()).step_by(BLOCK) {
        let mut quotes = mask(&block_at(bytes, base), |lanes| is(lanes, b'"'));
        while quotes != 0 {
            let at = base + quotes.trailing_zeros() as usize;
            quotes &= quotes - 1;
            if inside || at == 0 || last == at - 1 || ends_cell(bytes[at - 1], delimiter) {
                (inside, last) = (!inside, at);
                visit(at);
            }
        }
    }
}
