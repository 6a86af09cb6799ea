//! What stands for a record that is not kept: a digest of it, and where to read it again.

use std::ops::Range;

use xxhash_rust::xxh3::xxh3_128;

use super::Position;
use crate::value::pack::{Unpacker, write_size};

/// A 128-bit hash of a series of parts, in their order. Only records that are written alike have the same one.
#[derive(Clone, Copy, Default)]
pub struct Digest(pub u128);

impl Digest {
    const ODD: u128 = 0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835;

    /// With one more part of 128 bits. Each step can be undone, so a change in one part always changes the digest.
    #[inline(always)]
    pub fn join(self, part: u128) -> Digest {
        let product = (self.0 ^ part).wrapping_mul(Digest::ODD);
        Digest(product ^ (product >> 64))
    }

    #[inline(always)]
    pub fn absorb(self, part: &[u8]) -> Digest {
        self.join(xxh3_128(part))
    }

    pub fn of_texts<'t>(texts: impl IntoIterator<Item = &'t str>) -> Digest {
        texts.into_iter().fold(Digest::default(), |digest, text| digest.absorb(text.as_bytes()))
    }

    /// With each stretch of `span` between the holes, which lie in it in order.
    #[inline(always)]
    pub fn absorb_around(
        mut self,
        bytes: &[u8],
        mut span: Range<usize>,
        holes: impl Iterator<Item = Range<usize>>,
    ) -> Digest {
        for hole in holes {
            self = self.absorb(&bytes[span.start..hole.start]);
            span.start = hole.end;
        }
        self.absorb(&bytes[span])
    }
}

/// Where a record is in its file's text. In Parquet its position says all, and this is empty.
#[derive(Clone, Copy, Default)]
pub struct Stretch {
    pub start: u64,
    pub length: u32,
}

/// All that a reader needs to give a record once more.
#[derive(Clone, Copy)]
pub struct Locator {
    pub position: Position,
    pub stretch: Stretch,
}

impl Locator {
    #[inline(always)]
    pub fn pack(&self, out: &mut Vec<u8>) {
        self.position.pack(out);
        write_size(self.stretch.start, out);
        write_size(self.stretch.length.into(), out);
    }

    pub fn unpack(bytes: &mut Unpacker<'_>) -> Locator {
        let position = Position::unpack(bytes);
        Locator { position, stretch: Stretch { start: bytes.size(), length: bytes.size() as u32 } }
    }
}
