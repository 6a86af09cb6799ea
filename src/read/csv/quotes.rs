//! Tells which bytes are escaped or inside quoted cells. A quote opens one only as the cell's first byte.

use super::dialect::{Dialect, Quoting};
use crate::read::lines;
use crate::simd::{self, BLOCK, Block, Simd, widest};

/// What one block passes on to the next.
pub struct Quotes {
    dialect: Dialect,
    /// All ones if the last block ended inside quotes.
    inside: u64,
    /// Whether a quote could open a cell at the start of the next block.
    may_open: u64,
    /// Whether the last block ended with a closing quote.
    just_closed: u64,
    /// The first bytes of the next block that a backslash escapes.
    escaped: u64,
}

/// The bytes of one block that give the text its structure, with a bit for each.
pub struct BlockMasks {
    /// The delimiters and line ends outside quotes.
    pub cell_ends: u64,
    pub row_ends: u64,
    /// The line ends inside cells.
    pub inner_line_ends: u64,
    /// Text right after a closing quote.
    pub text_after_quotes: u64,
}

impl Quotes {
    pub fn new(dialect: Dialect) -> Quotes {
        Quotes { dialect, inside: 0, may_open: 1, just_closed: 0, escaped: 0 }
    }

    pub fn is_open(&self) -> bool {
        self.inside != 0
    }

    /// The masks of the block at `at`, which follows the last one. `DOUBLED` spares that quoting the test for others.
    #[inline(always)]
    pub fn next<const DOUBLED: bool, S: Simd>(&mut self, simd: S, bytes: &[u8], at: usize) -> BlockMasks {
        let block = Block::at(simd, bytes, at);
        if DOUBLED || self.dialect.quoting.has_quotes() {
            self.with_quotes::<DOUBLED, S>(block, bytes, at)
        } else {
            self.without_quotes(block, bytes, at)
        }
    }

    #[inline(always)]
    fn without_quotes<S: Simd>(&mut self, block: Block<S>, bytes: &[u8], at: usize) -> BlockMasks {
        let line_ends = block.is_either(b'\n', b'\r') & simd::within(bytes, at);
        let mut text = 0;
        if self.dialect.quoting == Quoting::Dump {
            // MySQL leaves a CR as it is, so one that no LF follows is text.
            let is_fed = bytes.get(at + BLOCK) == Some(&b'\n');
            let before_feeds = (block.is(b'\n') & line_ends) >> 1 | u64::from(is_fed) << 63;
            text = self.escaped_in(block, bytes, at) | block.is(b'\r') & !before_feeds;
        }
        BlockMasks {
            cell_ends: (block.is(self.dialect.delimiter) | line_ends) & !text,
            row_ends: line_ends & !text,
            inner_line_ends: line_ends & text,
            text_after_quotes: 0,
        }
    }

    /// The bytes that a backslash escapes. A CRLF counts as one.
    #[inline(always)]
    fn escaped_in<S: Simd>(&mut self, block: Block<S>, bytes: &[u8], at: usize) -> u64 {
        let mut escaped = u128::from(self.escaped);
        for place in simd::places(block.is(b'\\')) {
            if escaped >> place & 1 == 0 {
                let bits = if bytes[at + place + 1..].starts_with(b"\r\n") { 0b110 } else { 0b10 };
                escaped |= bits << place;
            }
        }
        self.escaped = (escaped >> BLOCK) as u64;
        escaped as u64
    }

    #[inline(always)]
    fn with_quotes<const DOUBLED: bool, S: Simd>(&mut self, block: Block<S>, bytes: &[u8], at: usize) -> BlockMasks {
        let within = simd::within(bytes, at);
        let line_ends = block.is_either(b'\n', b'\r') & within;
        let mut quotes = block.is(b'"');
        if !DOUBLED {
            // A backslash in a bare cell escapes nothing, but a quote that follows it there is text anyway.
            quotes &= !self.escaped_in(block, bytes, at);
        }
        let ends = block.is(self.dialect.delimiter) | line_ends;
        let mut may_open = self.may_open;

        // A doubled quote closes the cell and opens it again. Any other quote within a bare cell is text.
        let (inside, closing) = loop {
            let inside = simd::between(quotes) ^ self.inside;
            let closing = quotes & !inside;
            let cell_starts = (ends | closing) << 1 | may_open;
            let misplaced = quotes & inside & !cell_starts;
            if misplaced == 0 {
                break (inside, closing);
            }

            // Only the first is certain, since it changes what all later quotes mean.
            let first = misplaced & misplaced.wrapping_neg();
            if self.dialect.starts_a_spaced_cell(bytes, at + misplaced.trailing_zeros() as usize) {
                may_open |= first;
            } else {
                quotes ^= first;
            }
        };
        let may_follow_quote = if DOUBLED { ends | quotes } else { ends };
        let text_after_quotes = (closing << 1 | self.just_closed) & !may_follow_quote & within;
        self.inside = simd::carried(inside);
        self.may_open = (ends | closing) >> 63;
        self.just_closed = closing >> 63;
        BlockMasks {
            cell_ends: ends & !inside,
            row_ends: line_ends & !inside,
            inner_line_ends: line_ends & inside,
            text_after_quotes,
        }
    }
}

/// Where the last whole row ends. A CR at the very end may yet turn out to be a CRLF.
pub fn last_row_end(bytes: &[u8], dialect: Dialect) -> Option<usize> {
    let settled = bytes.strip_suffix(b"\r").unwrap_or(bytes);
    let has_quote = || memchr::memchr(b'"', bytes).is_some();
    match dialect.quoting {
        Quoting::Doubled if has_quote() => widest!(simd => last_end_outside_cells::<true, _>(simd, settled, dialect)),
        Quoting::Doubled | Quoting::Bare => lines::last_end(bytes),
        Quoting::Backslashed | Quoting::Dump => {
            widest!(simd => last_end_outside_cells::<false, _>(simd, settled, dialect))
        }
    }
}

#[inline(always)]
fn last_end_outside_cells<const DOUBLED: bool, S: Simd>(simd: S, bytes: &[u8], dialect: Dialect) -> Option<usize> {
    let mut quotes = Quotes::new(dialect);
    let mut end = 0;
    for at in (0..bytes.len()).step_by(BLOCK) {
        let row_ends = quotes.next::<DOUBLED, S>(simd, bytes, at).row_ends;
        end = std::hint::select_unpredictable(row_ends == 0, end, at + BLOCK - row_ends.leading_zeros() as usize);
    }
    (end > 0).then_some(end)
}
