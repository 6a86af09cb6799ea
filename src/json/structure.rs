//! Finds brackets and commas outside strings, 64 bytes at a time, to cut a document without parsing it.

use wide::u8x16;

pub const BLOCK: usize = 64;

/// The block of `bytes` at `at`, padded with spaces.
#[inline(always)]
pub fn block_at(bytes: &[u8], at: usize) -> [u8x16; 4] {
    let rest = &bytes[at..];
    let block = rest.first_chunk::<BLOCK>().copied().unwrap_or_else(|| {
        let mut padded = [b' '; BLOCK];
        padded[..rest.len()].copy_from_slice(rest);
        padded
    });
    wide::bytemuck::cast(block)
}

/// A bit for each byte of the block that passes the test.
#[inline(always)]
pub fn mask(block: &[u8x16; 4], test: impl Fn(u8x16) -> u8x16) -> u64 {
    let part = |index: usize| u64::from(test(block[index]).to_bitmask()) << (16 * index);
    part(0) | part(1) | part(2) | part(3)
}

#[inline(always)]
pub fn is(lanes: u8x16, byte: u8) -> u8x16 {
    lanes.simd_eq(u8x16::splat(byte))
}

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
    let (mut found, mut strings, mut depth) = (Boundaries::default(), Strings::default(), 0usize);
    for base in (0..bytes.len()).step_by(BLOCK) {
        let block = block_at(bytes, base);
        let outside = !strings.inside(&block);
        // Setting bit 5 turns a square bracket into the curly one.
        let opens = mask(&block, |lanes| is(lanes | u8x16::splat(0x20), b'{')) & outside;
        let closes = mask(&block, |lanes| is(lanes | u8x16::splat(0x20), b'}')) & outside;
        let may_surface = depth <= closes.count_ones() as usize;
        let separators = if may_surface { mask(&block, |lanes| is(lanes, separator)) & outside } else { 0 };
        let mut marks = opens | closes | separators;
        while marks != 0 {
            let (bit, at) = (marks & marks.wrapping_neg(), base + marks.trailing_zeros() as usize);
            marks ^= bit;
            match (opens & bit != 0, closes & bit != 0, depth) {
                (true, ..) => depth += 1,
                (_, true, 0) => return Boundaries { closer: Some(at), ..found },
                (_, true, _) => depth -= 1,
                (.., 0) if just_one => return Boundaries { separator: Some(at), closer: None },
                (.., 0) => found.separator = Some(at),
                _ => {}
            }
        }
    }
    found
}

/// What one block passes on to the next.
#[derive(Default)]
struct Strings {
    open: bool,
    escaping: bool,
}

impl Strings {
    /// The bytes of this block that lie within a string.
    #[inline(always)]
    fn inside(&mut self, block: &[u8x16; 4]) -> u64 {
        let mut escaped = u64::from(std::mem::take(&mut self.escaping));
        let mut backslashes = mask(block, |lanes| is(lanes, b'\\')) & !escaped;
        while backslashes != 0 {
            let bit = backslashes & backslashes.wrapping_neg();
            escaped |= bit << 1;
            self.escaping = bit << 1 == 0;
            backslashes &= !(bit | bit << 1);
        }
        let quotes = mask(block, |lanes| is(lanes, b'"')) & !escaped;
        let toggled = [1, 2, 4, 8, 16, 32].iter().fold(quotes, |bits, shift| bits ^ bits << shift);
        let inside = if self.open { !toggled } else { toggled };
        self.open = inside >> 63 == 1;
        inside
    }
}
