//! The values of one field or expression over the rows of a batch.

use super::Decimals;
use crate::value::{Arena, Small, Step, Value, Walker};

/// One value for each row, or a single value that stands for all of them.
#[derive(Clone, Copy)]
pub struct Column<'a> {
    values: &'a [Value<'a>],
    /// The same values with their cells read as numbers, where the reader has done that once for all.
    numeric: Option<&'a [Value<'a>]>,
    /// The numbers once more, for a column that many cases compare.
    pub decimals: Option<&'a Decimals<'a>>,
}

impl<'a> Column<'a> {
    pub const MISSING: Column<'static> = Column { values: &[Value::Missing], numeric: None, decimals: None };

    pub fn new(values: &'a [Value<'a>]) -> Self {
        Column { values, numeric: None, decimals: None }
    }

    pub fn with_numeric(self, numeric: Option<&'a [Value<'a>]>) -> Self {
        Column { numeric, ..self }
    }

    pub fn with_decimals(self, arena: &'a Arena) -> Self {
        Column { decimals: Some(arena.alloc(Decimals::of(self.numeric().values, arena))), ..self }
    }

    pub fn constant(value: Value<'a>, arena: &'a Arena) -> Self {
        Column::new(std::slice::from_ref(arena.alloc(value)))
    }

    #[inline(always)]
    pub fn from_fn(rows: usize, arena: &'a Arena, value: impl FnMut(usize) -> Value<'a>) -> Self {
        Column::new(arena.alloc_slice_fill_with(rows, value))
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

    /// A column of what `small` gives for each row or, where that gives nothing, what `general` does.
    #[inline(always)]
    pub fn of_numbers(
        rows: usize,
        arena: &'a Arena,
        small: impl Fn(usize) -> Option<Small>,
        general: &dyn Fn(usize) -> Value<'a>,
    ) -> Self {
        let values = arena.alloc_slice_fill_with(rows, |_| Value::Null);
        for (row, value) in values.iter_mut().enumerate() {
            match small(row) {
                Some(small) => *value = Value::Number(small.into()),
                None => *value = general(row),
            }
        }
        Column::new(values)
    }

    /// The values that are stored: one, if the column is constant.
    pub fn stored(&self) -> &'a [Value<'a>] {
        self.values
    }

    /// The column as an operation on numbers wants it.
    pub fn numeric(self) -> Self {
        Column { values: self.numeric.unwrap_or(self.values), numeric: None, ..self }
    }

    #[inline(always)]
    pub fn map(self, arena: &'a Arena, mut function: impl FnMut(Value<'a>) -> Value<'a>) -> Self {
        Column::new(arena.alloc_slice_fill_iter(self.values.iter().map(|value| function(*value))))
    }

    /// The values at `steps` below these.
    pub fn walk(self, steps: &[Step], arena: &'a Arena) -> Self {
        if steps.is_empty() { self } else { Column::below(self.values.iter(), self.values.len(), steps, arena) }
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
        let (found, mut walker) = (arena.alloc_slice_fill_with(count, |_| Value::Missing), Walker::new(steps));
        values.zip(found.iter_mut()).for_each(|(value, place)| walker.walk_into(value, place, arena));
        Column::new(found)
    }

    pub fn gather(self, rows: &[u32], arena: &'a Arena) -> Self {
        match self.values {
            [_] => self,
            values => Column::from_fn(rows.len(), arena, |at| values[rows[at] as usize]),
        }
    }
}
