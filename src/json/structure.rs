//! Finds brackets and commas outside strings, 64 bytes at a time, to cut a document without parsing it.

use crate::simd::{self, BLOCK, Block, Simd, widest};

/// Where a run of values can be cut.
#[derive(Default)]
pub struct Boundaries {
    /// The last separator between two of the values.
    pub separator: Option<usize>,
    /// The bracket that closes whatever holds the values.
    pub closer: Option<usize>,
}

/// Scans a run of values, which `separator` divides. With `just_one`, it stops at the first.
pub fn boundaries(bytes: &[u8], separator: u8, just_one: bool) -> Boundaries {
    widest!(simd => scan(simd, bytes, separator, just_one))
}

#[inline(always)]
fn scan<S: Simd>(simd: S, bytes: &[u8], separator: u8, just_one: bool) -> Boundaries {
    let mut found = Boundaries::default();
    let mut strings = Strings::default();
    let mut depth = 0usize;
    for base in (0..bytes.len()).step_by(BLOCK) {
        let block = Block::at(simd, bytes, base);
        let outside = !strings.inside(block) & simd::within(bytes, base);
        let opens = block.is_either(b'{', b'[') & outside;
        let closes = block.is_either(b'}', b']') & outside;
        // Separators count only at depth 0, which most blocks cannot reach.
        let may_reach_top = depth <= closes.count_ones() as usize;
        let separators = if may_reach_top { block.is(separator) & outside } else { 0 };

        for place in simd::places(opens | closes | separators) {
            let at = base + place;
            if opens >> place & 1 == 1 {
                depth += 1;
            } else if closes >> place & 1 == 1 {
                if depth == 0 {
                    return Boundaries { closer: Some(at), ..found };
                }
                depth -= 1;
            } else if depth == 0 {
                found.separator = Some(at);
                if just_one {
                    return found;
                }
            }
        }
    }
    found
}

/// What one block passes on to the next.
#[derive(Default)]
struct Strings {
    /// All ones if the block ended inside a string.
    open: u64,
    /// Whether it ended with a backslash that escapes the next byte.
    escaping: bool,
}

impl Strings {
    /// The bytes of this block that lie within a string.
    #[inline(always)]
    fn inside<S: Simd>(&mut self, block: Block<S>) -> u64 {
        let mut escaped = u64::from(std::mem::take(&mut self.escaping));
        let mut backslashes = block.is(b'\\') & !escaped;
        while backslashes != 0 {
            let bit = backslashes & backslashes.wrapping_neg();
            escaped |= bit << 1;
            self.escaping = bit << 1 == 0;
            backslashes &= !(bit | bit << 1);
        }
        let inside = simd::between(block.is(b'"') & !escaped) ^ self.open;
        self.open = simd::carried(inside);
        inside
    }
}
