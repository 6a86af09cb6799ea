//! Texts that lie in an Arrow array.

use arrow_array::{Array, LargeStringArray, StringArray, StringViewArray};

use super::Nulls;
use crate::value::{Arena, Value};

pub struct Texts<'a> {
    pub array: TextArray<'a>,
    pub nulls: Nulls<'a>,
}

#[derive(Clone, Copy)]
pub enum TextArray<'a> {
    Offsets(&'a StringArray),
    LargeOffsets(&'a LargeStringArray),
    Views(&'a StringViewArray),
}

impl<'a> Texts<'a> {
    pub fn get(&self, row: usize) -> Value<'a> {
        match self.array {
            _ if self.nulls.has(row) => Value::Null,
            TextArray::Offsets(texts) => Value::Text(texts.value(row)),
            TextArray::LargeOffsets(texts) => Value::Text(texts.value(row)),
            TextArray::Views(texts) => Value::Text(texts.value(row)),
        }
    }

    pub(super) fn to_values(&self, arena: &'a Arena) -> &'a [Value<'a>] {
        self.nulls.apply(match self.array {
            TextArray::Offsets(texts) => arena.alloc_slice_fill_with(texts.len(), |row| Value::Text(texts.value(row))),
            TextArray::LargeOffsets(texts) => {
                arena.alloc_slice_fill_with(texts.len(), |row| Value::Text(texts.value(row)))
            }
            TextArray::Views(texts) => arena.alloc_slice_fill_with(texts.len(), |row| Value::Text(texts.value(row))),
        })
    }
}
