//! Looks at text 64 bytes at a time, and gives a bit for each byte.
//!
//! Code that is generic over `Simd` must be `#[inline(always)]` all the way up to its `widest!`.

pub use fearless_simd::Simd;
use fearless_simd::prelude::*;
use fearless_simd::u8x64;

pub const BLOCK: usize = 64;

/// Runs an expression with the widest instructions that this processor has. One build serves all processors.
macro_rules! widest {
    ($simd:pat => $work:expr) => {
        fearless_simd::dispatch!(fearless_simd::Level::new(), $simd => $work)
    };
}
pub(crate) use widest;

#[derive(Clone, Copy)]
pub struct Block<S: Simd>(u8x64<S>);

impl<S: Simd> Block<S> {
    /// The bytes from `at` on. Past the end come line feeds, which end any cell, number or string.
    #[inline(always)]
    pub fn at(simd: S, bytes: &[u8], at: usize) -> Self {
        let rest = &bytes[at..];
        if let Some(block) = rest.first_chunk() {
            return Block(u8x64::load_array_ref(simd, block));
        }
        let mut padded = [b'\n'; BLOCK];
        padded[..rest.len()].copy_from_slice(rest);
        Block(u8x64::load_array(simd, padded))
    }

    #[inline(always)]
    pub fn is(self, byte: u8) -> u64 {
        self.0.simd_eq(byte).to_bitmask()
    }

    #[inline(always)]
    pub fn is_either(self, one: u8, other: u8) -> u64 {
        (self.0.simd_eq(one) | self.0.simd_eq(other)).to_bitmask()
    }

    #[inline(always)]
    pub fn is_control_or(self, one: u8, other: u8) -> u64 {
        (self.0.simd_le(0x1f) | self.0.simd_eq(one) | self.0.simd_eq(other)).to_bitmask()
    }

    #[inline(always)]
    pub fn is_digit(self) -> u64 {
        (self.0 - b'0').simd_le(9).to_bitmask()
    }
}

/// Appends the first `length` bytes. Up to a block is copied as a whole block, which takes no call and no branch.
#[inline(always)]
pub fn append(out: &mut Vec<u8>, bytes: &[u8], length: usize) {
    let end = out.len() + length;
    match bytes.first_chunk::<BLOCK>() {
        Some(block) if length <= BLOCK => out.extend_from_slice(block),
        _ => out.extend_from_slice(&bytes[..length]),
    }
    out.truncate(end);
}

/// The bits of the block at `at` that stand for bytes, and not for padding.
#[inline(always)]
pub fn within(bytes: &[u8], at: usize) -> u64 {
    !u64::MAX.unbounded_shl((bytes.len() - at).min(BLOCK) as u32)
}

/// The bits from each odd-numbered bit of `toggles` up to the next one, which is left out.
#[inline(always)]
pub fn between(toggles: u64) -> u64 {
    let mut bits = toggles;
    for shift in [1, 2, 4, 8, 16, 32] {
        bits ^= bits << shift;
    }
    bits
}

/// All ones if the last bit is set, which is how a stretch carries over to the next block.
#[inline(always)]
pub fn carried(bits: u64) -> u64 {
    (bits.cast_signed() >> 63).cast_unsigned()
}

/// The places of the bits that are set, from the lowest.
#[inline(always)]
pub fn places(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || if bits == 0 { None } else { Some(take_lowest(&mut bits) as usize) })
}

/// Writes `base` plus the place of each set bit. What comes after those in `out` means nothing.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
pub fn write_places<S: Simd>(simd: S, bits: u64, base: u32, out: &mut [u32; BLOCK]) {
    #[cfg(target_arch = "x86_64")]
    if simd.level().as_avx512().is_some() {
        let all = u8x64::load_array(simd, std::array::from_fn(|place| place as u8));
        let places = all.compress(fearless_simd::mask8x64::from_bitmask(simd, bits)).to_array();
        return write_in_steps::<16>(bits, out, |index| base + u32::from(places[index]));
    }
    let mut rest = bits;
    write_in_steps::<8>(bits, out, |_| base + take_lowest(&mut rest));
}

/// Writes an item for each set bit, `STEP` at a time, since a branch on the exact number would be mispredicted.
#[inline(always)]
pub fn write_in_steps<const STEP: usize>(bits: u64, out: &mut [u32; BLOCK], mut item: impl FnMut(usize) -> u32) {
    let (steps, _) = out.as_chunks_mut::<STEP>();
    for (start, step) in (0..).step_by(STEP).zip(steps) {
        for (index, place) in step.iter_mut().enumerate() {
            *place = item(start + index);
        }
        if bits.count_ones() as usize <= start + STEP {
            break;
        }
    }
}

/// Clears the lowest set bit and gives its place, or 64 if there is none.
#[inline(always)]
pub fn take_lowest(bits: &mut u64) -> u32 {
    let place = bits.trailing_zeros();
    *bits &= bits.wrapping_sub(1);
    place
}
