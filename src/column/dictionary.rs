//! A column of few different values, each of which has to be judged only once.

use std::ops::Range;

use crate::value::{Arena, Value};

pub struct Dictionary<'a> {
    /// For each row, the index of its entry.
    pub keys: &'a [u32],
    /// If any row is null, null is one of them. Some may belong to no row.
    pub entries: &'a [Value<'a>],
}

impl<'a> Dictionary<'a> {
    pub fn get(&self, row: usize) -> Value<'a> {
        self.entries[self.keys[row] as usize]
    }

    /// What `of_entry` gives for each row's entry.
    #[inline(always)]
    pub fn map<T: Copy>(&self, arena: &'a Arena, of_entry: impl FnMut(&'a Value<'a>) -> T) -> &'a [T] {
        let results = arena.alloc_slice_fill_iter(self.entries.iter().map(of_entry));
        super::gather(results, self.keys, arena)
    }

    pub(super) fn to_values(&self, arena: &'a Arena) -> &'a [Value<'a>] {
        super::gather(self.entries, self.keys, arena)
    }

    pub(super) fn slice(&self, rows: Range<usize>) -> Dictionary<'a> {
        Dictionary { keys: &self.keys[rows], entries: self.entries }
    }

    pub(super) fn gather(&self, rows: &[u32], arena: &'a Arena) -> Dictionary<'a> {
        Dictionary { keys: super::gather(self.keys, rows, arena), entries: self.entries }
    }
}
