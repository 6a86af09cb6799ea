//! How cells are written, and the text that a written cell stands for.

use bumpalo::collections::String as ArenaString;

use crate::read::ReadOptions;
use crate::read::options::{Escape, Quote};
use crate::value::Arena;

#[derive(Clone, Copy)]
pub struct Dialect {
    pub(super) delimiter: u8,
    /// Whether a space follows each delimiter, and belongs to no cell.
    pub(super) is_spaced: bool,
    pub(super) quoting: Quoting,
}

/// How a cell holds a delimiter or a line end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quoting {
    /// In quotes, where a quote is written twice.
    Doubled,
    /// In quotes, where a backslash precedes a quote or a backslash. In a bare cell a backslash is text, as in Spark.
    Backslashed,
    /// It cannot.
    Bare,
    /// After a backslash, with no quotes, as PostgreSQL and MySQL dump a table.
    Dump,
}

impl Quoting {
    fn of(options: &ReadOptions) -> Quoting {
        match (options.quote, options.escape) {
            (Some(Quote::None), Escape::Backslash) => Quoting::Dump,
            (Some(Quote::None), Escape::Double) => Quoting::Bare,
            (_, Escape::Backslash) => Quoting::Backslashed,
            (_, Escape::Double) => Quoting::Doubled,
        }
    }

    pub(super) fn has_quotes(self) -> bool {
        matches!(self, Quoting::Doubled | Quoting::Backslashed)
    }
}

impl Dialect {
    pub(super) fn new(delimiter: u8, is_spaced: bool, options: &ReadOptions) -> Dialect {
        Dialect { delimiter, is_spaced, quoting: Quoting::of(options) }
    }

    /// Whether `usual_content` reads its cells.
    pub(super) fn is_usual(self) -> bool {
        self.quoting == Quoting::Doubled && !self.is_spaced
    }

    #[inline(always)]
    pub(super) fn starts_a_spaced_cell(self, bytes: &[u8], at: usize) -> bool {
        self.is_spaced && bytes[..at].ends_with(&[self.delimiter, b' '])
    }

    /// The text of the cell that is written so in this column.
    #[inline(always)]
    pub(super) fn content<'a>(self, written: &'a str, column: usize, arena: &'a Arena) -> &'a str {
        let written = self.without_space(written, column);
        match self.quoting {
            Quoting::Doubled => usual_content(written, arena),
            Quoting::Backslashed if written.starts_with('"') => unescape(inside_quotes(written), in_quotes, arena),
            Quoting::Dump if written == "\\N" => "",
            Quoting::Dump => unescape(written, in_dump, arena),
            Quoting::Backslashed | Quoting::Bare => written,
        }
    }

    #[inline(always)]
    pub(super) fn without_space(self, written: &str, column: usize) -> &str {
        if self.is_spaced && column > 0 { written.strip_prefix(' ').unwrap_or(written) } else { written }
    }
}

#[inline(always)]
pub(super) fn usual_content<'a>(written: &'a str, arena: &'a Arena) -> &'a str {
    if written.as_bytes().first() == Some(&b'"') { undouble(written, arena) } else { written }
}

fn inside_quotes(written: &str) -> &str {
    written[1..].strip_suffix('"').unwrap_or(&written[1..])
}

#[inline(never)]
fn undouble<'a>(written: &'a str, arena: &'a Arena) -> &'a str {
    let mut rest = inside_quotes(written);
    let Some(mut quote) = memchr::memchr(b'"', rest.as_bytes()) else { return rest };

    // Each quote is doubled: keep the first, and pass over the second.
    let mut plain = ArenaString::with_capacity_in(rest.len(), arena);
    loop {
        plain.push_str(&rest[..=quote]);
        rest = rest.get(quote + 2..).unwrap_or_default();
        let Some(next) = memchr::memchr(b'"', rest.as_bytes()) else { break };
        quote = next;
    }
    plain.push_str(rest);
    plain.into_bump_str()
}

/// A backslash that starts no known escape stays, so that it cannot drop out unseen.
#[inline(never)]
fn unescape<'a>(written: &'a str, meaning: fn(u8) -> Option<u8>, arena: &'a Arena) -> &'a str {
    if !written.contains('\\') {
        return written;
    }
    let mut plain = ArenaString::with_capacity_in(written.len(), arena);
    let mut rest = written;
    while let Some((before, after)) = rest.split_once('\\') {
        let escaped = after.bytes().next().and_then(meaning);
        plain.push_str(before);
        plain.push(escaped.map_or('\\', char::from));
        rest = if escaped.is_some() { &after[1..] } else { after };
    }
    plain.push_str(rest);
    plain.into_bump_str()
}

/// What a byte stands for after a backslash. Only MySQL escapes line ends and NUL inside quotes.
fn in_quotes(byte: u8) -> Option<u8> {
    match byte {
        b'"' | b'\\' | b'\n' | b'\r' => Some(byte),
        b'0' => Some(0),
        _ => None,
    }
}

fn in_dump(byte: u8) -> Option<u8> {
    match byte {
        b't' => Some(b'\t'),
        b'n' => Some(b'\n'),
        b'r' => Some(b'\r'),
        b'b' => Some(0x08),
        b'v' => Some(0x0b),
        b'f' => Some(0x0c),
        b'0' => Some(0),
        _ => (byte.is_ascii() && !byte.is_ascii_alphanumeric()).then_some(byte),
    }
}
