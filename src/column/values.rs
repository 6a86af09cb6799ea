//! The general form of a column: a tagged value for each row.

use std::ops::Range;

use super::Column;
use crate::value::{Arena, Small, Step, Value, Walker};

/// One value for each row, or a single value that stands for all of them.
#[derive(Clone, Copy)]
pub struct Values<'a> {
    values: &'a [Value<'a>],
    /// The same with their cells read as numbers, where that has been done once for all flows.
    numeric: Option<&'a Column<'a>>,
}

impl<'a> Values<'a> {
    pub const MISSING: Values<'static> = Values { values: &[Value::Missing], numeric: None };

    pub fn new(values: &'a [Value<'a>]) -> Self {
        Values { values, numeric: None }
    }

    pub fn with_numeric(self, numeric: &'a Column<'a>) -> Self {
        Values { numeric: Some(numeric), ..self }
    }

    pub(super) fn numeric(self) -> Column<'a> {
        self.numeric.copied().unwrap_or(self.into())
    }

    /// What `small` gives for each row or, where that gives nothing, what `general` does.
    #[inline(always)]
    pub fn of_numbers(
        rows: usize,
        arena: &'a Arena,
        small: impl Fn(usize) -> Option<Small>,
        general: &dyn Fn(usize) -> Value<'a>,
    ) -> &'a mut [Value<'a>] {
        let values = arena.alloc_slice_fill_with(rows, |_| Value::Null);
        for (row, value) in values.iter_mut().enumerate() {
            match small(row) {
                Some(small) => *value = Value::Number(small.into()),
                None => *value = general(row),
            }
        }
        values
    }

    /// The values at `steps` below `count` others.
    pub fn below<'v>(
        values: impl Iterator<Item = &'v Value<'a>>,
        count: usize,
        steps: &[Step],
        arena: &'a Arena,
    ) -> Self
    where
        'a: 'v,
    {
        let found = arena.alloc_slice_fill_with(count, |_| Value::Missing);
        let mut walker = Walker::new(steps);
        for (value, place) in values.zip(found.iter_mut()) {
            walker.walk_into(value, place, arena);
        }
        Values::new(found)
    }

    #[inline(always)]
    pub fn get(&self, row: usize) -> Value<'a> {
        *self.at(row)
    }

    /// Hot loops look at a value in place, since copying one that was just written stalls the processor.
    #[inline(always)]
    pub fn at(&self, row: usize) -> &'a Value<'a> {
        &self.values[row.min(self.values.len() - 1)]
    }

    /// The values that are stored: one, if the column is constant.
    pub fn stored(&self) -> &'a [Value<'a>] {
        self.values
    }

    pub(super) fn slice(self, rows: Range<usize>) -> Self {
        if self.values.len() == 1 { self } else { Values::new(&self.values[rows]) }
    }

    pub fn gather(self, rows: &[u32], arena: &'a Arena) -> Self {
        if self.values.len() == 1 { self } else { Values::new(super::gather(self.values, rows, arena)) }
    }
}
