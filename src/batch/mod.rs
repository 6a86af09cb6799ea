//! Rows in columns: the unit that readers produce and expressions consume.

mod collector;
mod decimals;
mod projection;
mod trace;

pub use collector::Collector;
pub use decimals::Decimals;
pub use projection::{Projection, Use};
use serde::{Deserialize, Serialize};
pub use trace::{Digest, Extent, Locator};

use crate::value::pack::{Unpacker, write_size};
use crate::value::{Arena, Small, Step, Truth, Value, Walker};

/// Where a row comes from. Positions sort in file order, and never depend on how a file was split.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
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
        let (file, record, element) = (bytes.size() as u32, bytes.size(), bytes.size() as u32);
        let line = match bytes.size() as i64 {
            0 => 0,
            marked => record.wrapping_add_signed((marked >> 1) - 1),
        };
        Position { file, record, element, line }
    }
}

/// The index of a column in a batch.
pub type Slot = usize;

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

/// What a condition comes to for each row, or a single truth that stands for all of them.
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
        Truths::from_fn(column.values.len(), arena, |row| truth(&column.values[row]))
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
                let (mut rows, mut kept) = (vec![0; some + 1], 0);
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

/// At least one row.
#[derive(Clone)]
pub struct Batch<'a> {
    pub positions: &'a [Position],
    pub columns: Vec<Column<'a>>,
}

impl<'a> Batch<'a> {
    /// A batch in which every slot is missing.
    pub fn new(positions: &'a [Position], slots: usize) -> Self {
        Batch { positions, columns: vec![Column::MISSING; slots] }
    }

    pub fn len(&self) -> usize {
        self.positions.len()
    }

    /// These rows, in this order.
    pub fn gather(&self, rows: &[u32], arena: &'a Arena) -> Batch<'a> {
        Batch {
            positions: arena.alloc_slice_fill_iter(rows.iter().map(|row| self.positions[*row as usize])),
            columns: self.columns.iter().map(|column| column.gather(rows, arena)).collect(),
        }
    }
}
