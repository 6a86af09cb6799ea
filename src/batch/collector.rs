//! Columns that are filled a record at a time.

use crate::column::Column;
use crate::value::{Arena, Value};

/// Every value is missing until it is given.
#[derive(Default)]
pub struct Collector<'a> {
    columns: Vec<&'a mut [Value<'a>]>,
    rows: usize,
    capacity: usize,
}

impl<'a> Collector<'a> {
    pub fn new(columns: usize, capacity: usize, arena: &'a Arena) -> Self {
        let columns = (0..columns).map(|_| arena.alloc_slice_fill_with(capacity, |_| Value::Missing)).collect();
        Collector { columns, rows: 0, capacity }
    }

    #[inline(always)]
    pub fn add_row(&mut self, arena: &'a Arena) {
        if self.rows == self.capacity {
            self.grow(arena);
        }
        self.rows += 1;
    }

    #[cold]
    fn grow(&mut self, arena: &'a Arena) {
        self.capacity = (2 * self.capacity).max(16);
        for column in &mut self.columns {
            *column =
                arena.alloc_slice_fill_with(self.capacity, |row| column.get(row).copied().unwrap_or(Value::Missing));
        }
    }

    /// The last row's place in a column.
    #[inline(always)]
    pub fn place(&mut self, column: usize) -> &mut Value<'a> {
        &mut self.columns[column][self.rows - 1]
    }

    pub fn truncate(&mut self, rows: usize) {
        self.columns.iter_mut().for_each(|column| column[rows..self.rows].fill(Value::Missing));
        self.rows = rows;
    }

    pub fn finish(self) -> Vec<Column<'a>> {
        self.columns.into_iter().map(|column| Column::new(&column[..self.rows])).collect()
    }
}
