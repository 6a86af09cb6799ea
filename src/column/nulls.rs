//! Which rows of a typed column are null.

use std::ops::Range;

use crate::value::{Arena, Value};

/// What the column holds in such a row means nothing.
#[derive(Clone, Copy)]
pub struct Nulls<'a>(Option<&'a [bool]>);

impl<'a> Nulls<'a> {
    pub const NONE: Nulls<'static> = Nulls(None);

    pub fn new(is_null: &'a [bool]) -> Self {
        Nulls(Some(is_null))
    }

    /// Whether each row is null, unless it is known that none is.
    pub fn flags(self) -> Option<&'a [bool]> {
        self.0
    }

    #[inline(always)]
    pub fn has(self, row: usize) -> bool {
        self.0.is_some_and(|is_null| is_null[row])
    }

    /// The rows that are null in either.
    pub fn union(self, other: Nulls<'a>, arena: &'a Arena) -> Self {
        match (self.0, other.0) {
            (Some(own), Some(other)) => {
                Nulls::new(arena.alloc_slice_fill_iter(own.iter().zip(other).map(|(own, other)| own | other)))
            }
            (own, other) => Nulls(own.or(other)),
        }
    }

    pub(super) fn slice(self, rows: Range<usize>) -> Self {
        Nulls(self.0.map(|is_null| &is_null[rows]))
    }

    pub fn gather(self, rows: &[u32], arena: &'a Arena) -> Self {
        Nulls(self.0.map(|is_null| super::gather(is_null, rows, arena)))
    }

    /// Puts `null` in the place of each row that is null.
    pub fn overwrite<T: Copy>(self, rows: &mut [T], null: T) {
        for (row, is_null) in rows.iter_mut().zip(self.0.unwrap_or_default()) {
            if *is_null {
                *row = null;
            }
        }
    }

    pub(super) fn apply<'v>(self, values: &'v mut [Value<'v>]) -> &'v [Value<'v>] {
        self.overwrite(values, Value::Null);
        values
    }
}
