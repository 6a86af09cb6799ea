//! What names a table that has no stored bytes.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::column::{Column, mix};
use crate::value::Arena;

/// Two sums of a hash of each record, so neither the records' order nor their batches matter.
///
/// It guards against accident, and not against someone who crafts a collision.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct ValuesDigest([u64; 2]);

impl ValuesDigest {
    pub fn of<'a>(records: Column<'a>, rows: usize, arena: &'a Arena) -> ValuesDigest {
        let mut digest = ValuesDigest::default();
        for hash in records.hashes(rows, arena) {
            let first = mix(mix(*hash, 1), 2);
            digest.merge(ValuesDigest([first, mix(mix(first, 3), 4)]));
        }
        digest
    }

    #[inline]
    pub fn merge(&mut self, other: ValuesDigest) {
        self.0[0] = self.0[0].wrapping_add(other.0[0]);
        self.0[1] = self.0[1].wrapping_add(other.0[1]);
    }
}

impl fmt::Display for ValuesDigest {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:016x}{:016x}", self.0[0], self.0[1])
    }
}
