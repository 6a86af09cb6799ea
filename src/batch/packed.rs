//! Rows as bytes, for their way through an exchange: a position, and then some values.

use super::{Batch, Position, Slot};
use crate::column::{Column, Floats, Nulls, Precision, Values};
use crate::value::pack::{Unpacker, write_float, write_value};
use crate::value::{Arena, Value};

/// Packs the values that the rows of a batch have in some slots.
pub struct Packer<'a> {
    positions: &'a [Position],
    columns: &'a [ColumnPacker<'a>],
}

/// Packs the values of one column.
#[derive(Clone, Copy)]
pub enum ColumnPacker<'a> {
    Values(Values<'a>),
    Doubles(&'a [f64], Nulls<'a>),
}

impl<'a> ColumnPacker<'a> {
    pub fn new(column: Column<'a>, arena: &'a Arena) -> Self {
        match column {
            Column::Floats(&Floats { values: Precision::Double(doubles), nulls }) => {
                ColumnPacker::Doubles(doubles, nulls)
            }
            _ => ColumnPacker::Values(column.values(arena)),
        }
    }

    #[inline(always)]
    pub fn pack(&self, row: usize, out: &mut Vec<u8>) {
        match self {
            ColumnPacker::Values(values) => write_value(values.at(row), out),
            ColumnPacker::Doubles(_, nulls) if nulls.has(row) => write_value(&Value::Null, out),
            ColumnPacker::Doubles(doubles, _) => write_float(doubles[row], out),
        }
    }
}

impl Packer<'_> {
    #[inline(always)]
    pub fn pack(&self, row: usize, out: &mut Vec<u8>) {
        self.positions[row].pack(out);
        for column in self.columns {
            column.pack(row, out);
        }
    }
}

/// A packed row whose position has been read.
#[derive(Clone, Copy)]
pub struct PackedRow<'a> {
    pub position: Position,
    pub values: Unpacker<'a>,
}

impl<'a> PackedRow<'a> {
    #[inline(always)]
    pub fn new(mut bytes: Unpacker<'a>) -> Self {
        PackedRow { position: Position::unpack(&mut bytes), values: bytes }
    }
}

impl<'a> Batch<'a> {
    pub fn packer(&self, slots: &[Slot], arena: &'a Arena) -> Packer<'a> {
        let columns =
            arena.alloc_slice_fill_iter(slots.iter().map(|slot| ColumnPacker::new(self.columns[*slot], arena)));
        Packer { positions: self.positions, columns }
    }

    /// Fills the slots from packed values. A row that is `None` gets what `absent` gives for the slot's index.
    pub fn unpack(
        &mut self,
        slots: &[Slot],
        rows: impl Iterator<Item = Option<Unpacker<'a>>>,
        absent: impl Fn(usize) -> Value<'a>,
        arena: &'a Arena,
    ) {
        let mut rows: Vec<_> = rows.collect();
        for (index, slot) in slots.iter().enumerate() {
            let values = arena.alloc_slice_fill_with(rows.len(), |_| Value::Missing);
            for (row, value) in rows.iter_mut().zip(values.iter_mut()) {
                match row {
                    Some(row) => row.value_into(value, arena),
                    None => *value = absent(index),
                }
            }
            self.columns[*slot] = Column::new(values);
        }
    }
}

/// Positions as values, for the slot that says where a row's partner is.
pub fn position_column<'a>(positions: impl ExactSizeIterator<Item = Option<Position>>, arena: &'a Arena) -> Column<'a> {
    let mut scratch = Vec::new();
    let pack = |position: Option<Position>| {
        let Some(position) = position else { return Value::Missing };
        scratch.clear();
        position.pack(&mut scratch);
        Value::Packed(arena.alloc_slice_copy(&scratch))
    };
    Column::new(arena.alloc_slice_fill_iter(positions.map(pack)))
}
