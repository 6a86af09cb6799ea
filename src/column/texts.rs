//! Texts that lie in an Arrow array.

use std::ops::Range;

use arrow_array::{Array, LargeStringArray, StringArray, StringViewArray};

use super::Nulls;
use crate::value::{Arena, Value};

pub struct Texts<'a> {
    pub(super) array: TextArray<'a>,
    /// Where in the array the rows are.
    pub(super) indexes: Range<usize>,
    pub nulls: Nulls<'a>,
}

#[derive(Clone, Copy)]
pub enum TextArray<'a> {
    Offsets(&'a StringArray),
    LargeOffsets(&'a LargeStringArray),
    Views(&'a StringViewArray),
}

impl<'a> Texts<'a> {
    pub fn new(array: TextArray<'a>, nulls: Nulls<'a>) -> Self {
        let rows = match array {
            TextArray::Offsets(texts) => texts.len(),
            TextArray::LargeOffsets(texts) => texts.len(),
            TextArray::Views(texts) => texts.len(),
        };
        Texts { array, indexes: 0..rows, nulls }
    }

    /// What the array holds for a row, even if that is null.
    #[inline(always)]
    pub fn text(&self, row: usize) -> &'a str {
        let index = self.indexes.start + row;
        match self.array {
            TextArray::Offsets(texts) => texts.value(index),
            TextArray::LargeOffsets(texts) => texts.value(index),
            TextArray::Views(texts) => texts.value(index),
        }
    }

    #[inline]
    pub fn get(&self, row: usize) -> Value<'a> {
        if self.nulls.has(row) { Value::Null } else { Value::Text(self.text(row)) }
    }

    pub(super) fn slice(&self, rows: Range<usize>) -> Texts<'a> {
        let indexes = self.indexes.start + rows.start..self.indexes.start + rows.end;
        Texts { array: self.array, indexes, nulls: self.nulls.slice(rows) }
    }

    pub(super) fn to_values(&self, arena: &'a Arena) -> &'a [Value<'a>] {
        self.nulls.apply(arena.alloc_slice_fill_with(self.indexes.len(), |row| Value::Text(self.text(row))))
    }
}
