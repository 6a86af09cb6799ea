//! The places of a text's rows and cells.

use std::ops::Range;

use super::quotes::Quotes;
use crate::read::lines;
use crate::simd::{self, BLOCK, Simd, widest};
use crate::value::Arena;

/// One thread keeps one, and fills it anew for each text.
#[derive(Default)]
pub struct Grid {
    /// Where each cell starts, and last one past the end of the text. A CRLF has an empty cell in its middle.
    starts: Vec<u32>,
    /// For each line end outside quotes, the number of the cell after it.
    row_ends: Vec<u32>,
    rows: usize,
    cells: usize,
    inner_line_ends: Vec<usize>,
    strays: Vec<usize>,
    is_open: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    LineEnd,
    EndOfText,
    InsideQuote,
}

pub struct Row {
    /// The numbers of its cells.
    pub cells: Range<usize>,
    pub span: Range<usize>,
    pub ending: Ending,
    pub has_text_after_quote: bool,
    /// The line ends inside quoted cells.
    pub inner_lines: u64,
}

impl Row {
    #[inline(always)]
    pub fn is_only_delimiters(&self) -> bool {
        self.span.len() + 1 == self.cells.len()
    }

    pub fn is_blank(&self, text: &str) -> bool {
        self.cells.len() == 1 && text[self.span.clone()].trim_ascii().is_empty()
    }
}

/// Writes what `item` makes of each set bit after the first `count` items, and returns the new count.
///
/// It writes `AT_ONCE` items whether or not there are so many, since a branch on that would be mispredicted.
#[inline(always)]
fn append<const AT_ONCE: usize>(items: &mut Vec<u32>, count: usize, mut bits: u64, item: impl Fn(u32) -> u32) -> usize {
    if items.len() < count + BLOCK + 1 {
        items.resize(2 * count + BLOCK + 1, 0);
    }
    let total = count + bits.count_ones() as usize;
    for some in items[count..count + BLOCK].chunks_exact_mut(AT_ONCE) {
        for place in some {
            *place = item(bits.trailing_zeros());
            bits &= bits.wrapping_sub(1);
        }
        if bits == 0 {
            break;
        }
    }
    total
}

impl Grid {
    pub fn of(text: &str, delimiter: u8) -> Grid {
        let mut grid = Grid::default();
        grid.fill(text, delimiter);
        grid
    }

    pub fn fill(&mut self, text: &str, delimiter: u8) {
        self.inner_line_ends.clear();
        self.strays.clear();
        widest!(simd => self.find_cells(simd, text.as_bytes(), delimiter));
    }

    #[inline(always)]
    fn find_cells<S: Simd>(&mut self, simd: S, bytes: &[u8], delimiter: u8) {
        let mut quotes = Quotes::new(delimiter);
        let (mut cells, mut rows) = (append::<1>(&mut self.starts, 0, 1, |_| 0), 0);
        for at in (0..bytes.len()).step_by(BLOCK) {
            let form = quotes.next(simd, bytes, at);
            let cell_after = |place: u32| cells as u32 + (form.cell_ends & !u64::MAX.unbounded_shl(place)).count_ones();
            rows = append::<2>(&mut self.row_ends, rows, form.row_ends, cell_after);
            cells = append::<16>(&mut self.starts, cells, form.cell_ends, |place| at as u32 + place + 1);
            if form.inner_line_ends | form.strays != 0 {
                self.inner_line_ends.extend(simd::places(form.inner_line_ends).map(|place| at + place));
                self.strays.extend(simd::places(form.strays).map(|place| at + place));
            }
        }
        self.starts[cells] = bytes.len() as u32 + 1;
        (self.cells, self.rows, self.is_open) = (cells, rows, quotes.is_open());
    }

    /// Where a cell is written, with its quotes.
    #[inline(always)]
    pub fn span(&self, cell: usize) -> Range<usize> {
        self.starts[cell] as usize..self.starts[cell + 1] as usize - 1
    }

    #[inline(always)]
    pub fn cell<'a>(&self, cell: usize, text: &'a str, arena: &'a Arena) -> &'a str {
        let written = &text[self.span(cell)];
        if written.as_bytes().first() == Some(&b'"') { unquote(written, arena) } else { written }
    }

    /// The rows of the text that the grid was filled from.
    #[inline(always)]
    pub fn rows(&self, text: &str) -> impl Iterator<Item = Row> {
        let (bytes, mut row_ends, mut first) = (text.as_bytes(), self.row_ends[..self.rows].iter(), 0);
        let (mut inner_line_ends, mut strays) = (&self.inner_line_ends[..], &self.strays[..]);
        std::iter::from_fn(move || {
            let start = Some(self.starts[first] as usize).filter(|start| *start < bytes.len())?;
            let (after, ending) = match row_ends.next() {
                Some(after) => (*after as usize, Ending::LineEnd),
                None => (self.cells, if self.is_open { Ending::InsideQuote } else { Ending::EndOfText }),
            };
            let (cells, end) = (first..after, self.starts[after] as usize - 1);
            let is_crlf = lines::after_end(bytes, end) == end + 2;
            first = if is_crlf { row_ends.next().map_or(after, |after| *after as usize) } else { after };
            let ends_a_line = |at: &&usize| lines::after_end(bytes, **at) == **at + 1;
            let inner_lines = take_before(&mut inner_line_ends, end).iter().filter(ends_a_line).count() as u64;
            let has_text_after_quote = !take_before(&mut strays, end).is_empty();
            Some(Row { cells, span: start..end, ending, has_text_after_quote, inner_lines })
        })
    }
}

#[inline(always)]
fn take_before<'p>(places: &mut &'p [usize], end: usize) -> &'p [usize] {
    let count = places.iter().take_while(|place| **place < end).count();
    places.split_off(..count).unwrap_or_default()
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
