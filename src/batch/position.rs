//! Where a row comes from.

use serde::{Deserialize, Serialize};

use crate::value::pack::{Unpacker, write_size};

/// Positions sort in file order, and never depend on how a file was split.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Position {
    /// Counts from 0 over the files of all inputs.
    pub file: u32,
    /// Counts from 1 within the file. It is 0 for a row that stands for no record.
    pub record: u64,
    /// Counts from 1 within the record's list under `for`, and is 0 otherwise.
    pub element: u32,
    /// 0 in a format that has no lines.
    pub line: u64,
}

impl Position {
    /// Bytes that sort as positions do.
    #[inline(always)]
    pub fn sort_key(&self) -> [u8; 16] {
        (u128::from(self.file) << 96 | u128::from(self.record) << 32 | u128::from(self.element)).to_be_bytes()
    }

    #[inline(always)]
    pub fn pack(&self, out: &mut Vec<u8>) {
        write_size(self.file.into(), out);
        write_size(self.record, out);
        write_size(self.element.into(), out);
        // A line number is seldom far past the record's, so the difference is short.
        write_size(if self.line == 0 { 0 } else { self.line.wrapping_sub(self.record).wrapping_add(1) << 1 | 1 }, out);
    }

    #[inline(always)]
    pub fn unpack(bytes: &mut Unpacker<'_>) -> Position {
        let file = bytes.size() as u32;
        let record = bytes.size();
        let element = bytes.size() as u32;
        let line = match bytes.size() as i64 {
            0 => 0,
            marked => record.wrapping_add_signed((marked >> 1) - 1),
        };
        Position { file, record, element, line }
    }
}
