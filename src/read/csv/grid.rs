//! The places of a text's rows and cells.

use std::ops::Range;

use super::dialect::{Dialect, Quoting};
use super::quotes::Quotes;
use crate::read::lines;
use crate::simd::{self, BLOCK, Simd, widest};

/// One thread keeps one, and fills it anew for each text.
#[derive(Default)]
pub struct Grid {
    /// Where each cell starts, and last one past the end of the text. A CRLF has an empty cell in its middle.
    starts: Vec<u32>,
    /// For each line end outside quotes, the number of the cell after it.
    row_ends: Vec<u32>,
    rows: usize,
    cells: usize,
    /// The places of the line ends inside cells.
    inner_line_ends: Vec<usize>,
    /// The places where text follows a closing quote.
    text_after_quotes: Vec<usize>,
    /// Whether the text ends inside quotes, or a dump where its cell has to go on.
    is_open: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    LineEnd,
    EndOfText,
    InsideCell,
}

pub struct Row {
    /// The numbers of its cells.
    pub cells: Range<usize>,
    pub span: Range<usize>,
    pub ending: Ending,
    pub has_text_after_quote: bool,
    /// The line ends inside cells.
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

/// Finds cells by their number.
#[derive(Clone, Copy)]
pub struct Cells<'g>(&'g [u32]);

impl Cells<'_> {
    /// Where a cell is written, with its quotes.
    #[inline(always)]
    pub fn span(self, cell: usize) -> Range<usize> {
        let next = self.0[cell + 1];
        self.0[cell] as usize..next as usize - 1
    }
}

/// Room for a block's items after the first `count`.
#[inline(always)]
fn room(items: &mut Vec<u32>, count: usize) -> &mut [u32; BLOCK] {
    if items.len() < count + BLOCK {
        items.resize(2 * count + BLOCK, 0);
    }
    items[count..].first_chunk_mut().expect("there is room")
}

impl Grid {
    pub fn of(text: &str, dialect: Dialect) -> Grid {
        let mut grid = Grid::default();
        grid.fill(text, dialect);
        grid
    }

    pub fn fill(&mut self, text: &str, dialect: Dialect) {
        self.inner_line_ends.clear();
        self.text_after_quotes.clear();
        let bytes = text.as_bytes();
        if dialect.quoting == Quoting::Doubled {
            widest!(simd => self.find_cells::<true, _>(simd, bytes, dialect));
        } else {
            widest!(simd => self.find_cells::<false, _>(simd, bytes, dialect));
        }
        self.is_open |= dialect.quoting == Quoting::Dump && self.ends_inside_an_escape(bytes);
    }

    /// Whether the text ends with a backslash that has nothing to escape, or with a line end inside a cell.
    fn ends_inside_an_escape(&self, bytes: &[u8]) -> bool {
        let backslashes = bytes.iter().rev().take_while(|byte| **byte == b'\\').count();
        backslashes % 2 == 1 || self.inner_line_ends.last().is_some_and(|at| at + 1 == bytes.len())
    }

    #[inline(always)]
    fn find_cells<const DOUBLED: bool, S: Simd>(&mut self, simd: S, bytes: &[u8], dialect: Dialect) {
        let mut quotes = Quotes::new(dialect);
        let mut cells = 1;
        let mut rows = 0;
        room(&mut self.starts, 0)[0] = 0;
        for at in (0..bytes.len()).step_by(BLOCK) {
            let masks = quotes.next::<DOUBLED, S>(simd, bytes, at);

            // The cell after a row's end is numbered by how many cells end ahead of it.
            let mut row_ends = masks.row_ends;
            simd::write_in_steps::<2>(masks.row_ends, room(&mut self.row_ends, rows), |_| {
                let earlier = !u64::MAX.unbounded_shl(simd::take_lowest(&mut row_ends));
                cells as u32 + (masks.cell_ends & earlier).count_ones()
            });
            simd::write_places(simd, masks.cell_ends, at as u32 + 1, room(&mut self.starts, cells));
            cells += masks.cell_ends.count_ones() as usize;
            rows += masks.row_ends.count_ones() as usize;
            if masks.inner_line_ends | masks.text_after_quotes != 0 {
                self.inner_line_ends.extend(simd::places(masks.inner_line_ends).map(|place| at + place));
                self.text_after_quotes.extend(simd::places(masks.text_after_quotes).map(|place| at + place));
            }
        }
        room(&mut self.starts, cells)[0] = bytes.len() as u32 + 1;
        self.cells = cells;
        self.rows = rows;
        self.is_open = quotes.is_open();
    }

    pub fn cells(&self) -> Cells<'_> {
        Cells(&self.starts)
    }

    /// The rows of the text that the grid was filled from.
    #[inline(always)]
    pub fn rows(&self, text: &str) -> impl Iterator<Item = Row> {
        let bytes = text.as_bytes();
        let mut row_ends = self.row_ends[..self.rows].iter();
        let mut first = 0;
        let mut inner_line_ends = &self.inner_line_ends[..];
        let mut text_after_quotes = &self.text_after_quotes[..];
        std::iter::from_fn(move || {
            let start = self.starts[first] as usize;
            if start >= bytes.len() {
                return None;
            }
            let (after, ending) = match row_ends.next() {
                Some(after) => (*after as usize, Ending::LineEnd),
                None => (self.cells, if self.is_open { Ending::InsideCell } else { Ending::EndOfText }),
            };
            let cells = first..after;
            let end = self.starts[after] as usize - 1;

            // Both bytes of a CRLF are marked as row ends, so the second is passed over.
            let is_crlf = lines::after_end(bytes, end) == end + 2;
            first = if is_crlf { row_ends.next().map_or(after, |after| *after as usize) } else { after };

            let ends_a_line = |at: &&usize| lines::after_end(bytes, **at) == **at + 1;
            let inner_lines = take_before(&mut inner_line_ends, end).iter().filter(ends_a_line).count() as u64;
            let has_text_after_quote = !take_before(&mut text_after_quotes, end).is_empty();
            Some(Row { cells, span: start..end, ending, has_text_after_quote, inner_lines })
        })
    }
}

#[inline(always)]
fn take_before<'p>(places: &mut &'p [usize], end: usize) -> &'p [usize] {
    let count = places.iter().take_while(|place| **place < end).count();
    places.split_off(..count).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::{Dialect, Ending, Grid, Quoting};
    use crate::read::csv::last_row_end;
    use crate::read::lines;

    #[derive(Debug, PartialEq)]
    struct Row<'t> {
        /// As they are written.
        cells: Vec<&'t str>,
        has_text_after_quote: bool,
        inner_lines: u64,
        next_start: usize,
    }

    /// The rules, a byte at a time.
    fn plain_rows(text: &str, dialect: Dialect) -> (Vec<Row<'_>>, bool) {
        let Dialect { is_spaced, quoting, .. } = dialect;
        let bytes = text.as_bytes();
        let is_row_end = |at: usize| match bytes[at] {
            b'\r' => quoting != Quoting::Dump || bytes.get(at + 1) == Some(&b'\n'),
            byte => byte == b'\n',
        };
        let mut rows = Vec::new();
        let mut at = 0;
        let mut is_open = false;
        while at < bytes.len() {
            let mut cells = Vec::new();
            let mut has_stray = false;
            let mut closed_at = None;
            let row_start = at;
            let mut start = at;
            while at < bytes.len() && (is_open || !is_row_end(at)) {
                match (bytes[at], bytes.get(at + 1)) {
                    (b'\\', next) if quoting == Quoting::Dump => {
                        at = lines::after_end(bytes, at + 1) - 1;
                        is_open = at + 1 == bytes.len() && next.is_none_or(|next| b"\r\n".contains(next));
                    }
                    (b'\r', None) if quoting == Quoting::Dump => is_open = true,
                    (b'\\', Some(_)) if is_open && quoting == Quoting::Backslashed => at += 1,
                    (b'"', _) if !quoting.has_quotes() => {}
                    (b'"', Some(b'"')) if is_open && quoting == Quoting::Doubled => at += 1,
                    (b'"', next) if is_open => {
                        is_open = false;
                        closed_at = Some(at);
                        has_stray |= next.is_some_and(|next| !b",\r\n".contains(next));
                    }
                    (b'"', _) => {
                        let follows_space = is_spaced && bytes[..at].ends_with(b", ");
                        is_open = at == start || follows_space || closed_at.is_some_and(|closed| closed + 1 == at);
                    }
                    (b',', _) if !is_open => {
                        cells.push(&text[start..at]);
                        start = at + 1;
                    }
                    _ => {}
                }
                at += 1;
            }
            cells.push(&text[start..at]);
            let inner_lines = lines::count_ends(&bytes[row_start..at]);
            at = lines::after_end(bytes, at);
            rows.push(Row { cells, has_text_after_quote: has_stray, inner_lines, next_start: at });
        }
        (rows, is_open)
    }

    const ALPHABETS: [&str; 7] =
        [",\"\r\na", ",,  \"\na", ",,,\"\naaaaaaaaaaaaaa", ",,,,,,,,,,,,\n", "\n\n\r", ",\"\\\r\na", ",,\"\\\\\\\n"];

    #[test]
    fn any_text_is_split_as_a_byte_at_a_time() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut grid = Grid::default();
        for _ in 0..std::env::var("REGCHECK_FUZZ").map_or(1, |factor| factor.parse().unwrap()) * 12_000 {
            let letters = rng.choice(ALPHABETS).unwrap();
            let text: String =
                (0..rng.usize(..200)).filter_map(|_| rng.choice(letters.bytes()).map(char::from)).collect();
            let quoting = rng.choice([Quoting::Doubled, Quoting::Backslashed, Quoting::Bare, Quoting::Dump]).unwrap();
            let dialect = Dialect { delimiter: b',', is_spaced: rng.bool(), quoting };
            grid.fill(&text, dialect);
            let rows = grid.rows(&text).map(|row| {
                let cells = row.cells.map(|cell| &text[grid.cells().span(cell)]).collect();
                let next_start = lines::after_end(text.as_bytes(), row.span.end);
                Row { cells, has_text_after_quote: row.has_text_after_quote, inner_lines: row.inner_lines, next_start }
            });
            let is_open = grid.rows(&text).any(|row| row.ending == Ending::InsideCell);
            assert_eq!((rows.collect(), is_open), plain_rows(&text, dialect), "{quoting:?} {text:?}");
            let is_whole = |end: &usize| *end < text.len() || !is_open && text.ends_with('\n');
            let last_end = plain_rows(&text, dialect).0.iter().map(|row| row.next_start).rfind(is_whole);
            assert_eq!(last_row_end(text.as_bytes(), dialect), last_end, "{quoting:?} {text:?}");
        }
    }
}
