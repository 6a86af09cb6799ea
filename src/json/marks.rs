//! Where strings and runs of digits end, worked out for a whole text before it is parsed.
//!
//! Each value starts where the last one ended, so a parser waits for one search after another.
//! Looking up a bit keeps that wait short.

use crate::simd::{BLOCK, Block, Simd, widest};
use crate::value::Arena;

#[derive(Clone, Copy)]
pub struct Marks<'a> {
    /// Quotes, backslashes and control characters.
    pub specials: Bits<'a>,
    pub non_digits: Bits<'a>,
}

/// A bit for each byte of the text. All bits past its end are set.
#[derive(Clone, Copy)]
pub struct Bits<'a>(&'a [u8]);

impl Bits<'_> {
    /// The bits from `at` on: at least 57 of them, and then zeros.
    #[inline(always)]
    pub fn window(self, at: usize) -> Option<u64> {
        let word = self.0.get(at / 8..at / 8 + 8)?.first_chunk()?;
        Some(u64::from_le_bytes(*word) >> (at % 8))
    }

    /// The first marked place from `at` on.
    #[inline(always)]
    pub fn next(self, mut at: usize) -> usize {
        loop {
            match self.window(at) {
                Some(0) => at += 56,
                Some(bits) => return at + bits.trailing_zeros() as usize,
                None => return at,
            }
        }
    }
}

impl<'a> Marks<'a> {
    pub fn of(bytes: &[u8], arena: &'a Arena) -> Marks<'a> {
        let words = || arena.alloc_slice_fill_copy(bytes.len().div_ceil(BLOCK) + 1, [0xff; 8]);
        let specials = words();
        let non_digits = words();
        widest!(simd => mark(simd, bytes, specials, non_digits));
        Marks { specials: Bits(specials.as_flattened()), non_digits: Bits(non_digits.as_flattened()) }
    }
}

#[inline(always)]
fn mark<S: Simd>(simd: S, bytes: &[u8], specials: &mut [[u8; 8]], non_digits: &mut [[u8; 8]]) {
    let words = specials.iter_mut().zip(non_digits);
    for (base, (specials, non_digits)) in (0..bytes.len()).step_by(BLOCK).zip(words) {
        let block = Block::at(simd, bytes, base);
        *specials = block.is_control_or(b'"', b'\\').to_le_bytes();
        *non_digits = (!block.is_digit()).to_le_bytes();
    }
}
