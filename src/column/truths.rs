//! What a condition comes to over the rows of a batch.

use super::Column;
use crate::value::{Arena, Truth, Value};

/// One truth for each row, or a single one that stands for all of them.
#[derive(Clone, Copy)]
pub struct Truths<'a>(&'a [Truth]);

impl<'a> Truths<'a> {
    pub fn new(truths: &'a [Truth]) -> Self {
        Truths(truths)
    }

    #[inline(always)]
    pub fn from_fn<T: Into<Truth>>(rows: usize, arena: &'a Arena, mut truth: impl FnMut(usize) -> T) -> Self {
        let truths = arena.alloc_slice_fill_copy(rows, Truth::Unknown);
        for (row, place) in truths.iter_mut().enumerate() {
            *place = truth(row).into();
        }
        Truths(truths)
    }

    #[inline(always)]
    pub fn of_each(column: Column<'a>, arena: &'a Arena, mut truth: impl FnMut(&'a Value<'a>) -> Truth) -> Self {
        if let Column::Dictionary(dictionary) = column
            && dictionary.entries.len() <= dictionary.keys.len()
        {
            return Truths(dictionary.map(arena, truth));
        }
        let values = column.values(arena).stored();
        Truths::from_fn(values.len(), arena, |row| truth(&values[row]))
    }

    #[inline(always)]
    pub fn get(&self, row: usize) -> Truth {
        self.0[row.min(self.0.len() - 1)]
    }

    /// The truths that are stored: one, if all are the same.
    pub fn stored(&self) -> &'a [Truth] {
        self.0
    }

    /// Those of `count` rows whose truth passes the test.
    #[inline(always)]
    pub fn rows(&self, count: usize, test: impl Fn(Truth) -> bool) -> Vec<u32> {
        match self.0.iter().map(|truth| u32::from(test(*truth))).sum::<u32>() as usize {
            0 => Vec::new(),
            all if all == self.0.len() => (0..count as u32).collect(),
            some => {
                // Every row is written, and only one that passes is kept, since a branch would be mispredicted.
                let mut rows = vec![0; some + 1];
                let mut kept = 0;
                for (row, truth) in (0..).zip(self.0) {
                    rows[kept] = row;
                    kept += usize::from(test(*truth));
                }
                rows.truncate(some);
                rows
            }
        }
    }

    pub fn to_column(self, arena: &'a Arena) -> Column<'a> {
        Column::from_fn(self.0.len(), arena, |row| self.0[row].reading().into())
    }
}
