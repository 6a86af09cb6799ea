//! Rows as bytes, for their way through an exchange: a position, and then some values.

use super::{Batch, Position, Slot};
use crate::column::{Column, Floats, Lists, Nulls, Precision, Values};
use crate::value::pack::{DOUBLES, SINGLES, Unpacker, write_float, write_floats, write_value};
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
    FloatLists(&'a Lists<'a>, Precision<'a>),
}

impl<'a> ColumnPacker<'a> {
    pub fn new(column: Column<'a>, arena: &'a Arena) -> Self {
        match column {
            Column::Floats(&Floats { values: Precision::Double(doubles), nulls }) => {
                ColumnPacker::Doubles(doubles, nulls)
            }
            Column::Lists(lists) if let Some(floats) = lists.floats() => ColumnPacker::FloatLists(lists, floats),
            _ => ColumnPacker::Values(column.values(arena)),
        }
    }

    #[inline(always)]
    pub fn pack(&self, row: usize, out: &mut Vec<u8>) {
        match self {
            ColumnPacker::Values(values) => write_value(values.at(row), out),
            ColumnPacker::Doubles(_, nulls) if nulls.has(row) => write_value(&Value::Null, out),
            ColumnPacker::Doubles(doubles, _) => write_float(doubles[row], out),
            ColumnPacker::FloatLists(lists, _) if lists.nulls.has(row) => write_value(&Value::Null, out),
            ColumnPacker::FloatLists(lists, floats) => pack_floats(floats.part(lists.span(row)), out),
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

fn pack_floats(floats: Precision<'_>, out: &mut Vec<u8>) {
    match floats {
        Precision::Single(floats) => write_floats(SINGLES, floats.iter().map(|float| float.to_le_bytes()), out),
        Precision::Double(floats) => write_floats(DOUBLES, floats.iter().map(|float| float.to_le_bytes()), out),
    }
}

/// Takes the next value of each row as a typed column, if all are lists of floats of one precision.
fn unpack_float_lists<'a>(rows: &mut [Option<Unpacker<'a>>], arena: &'a Arena) -> Option<Column<'a>> {
    let next_tag = |row: &Option<Unpacker<'_>>| row.as_ref()?.0.first().copied();
    let tag = next_tag(rows.first()?).filter(|tag| [SINGLES, DOUBLES].contains(tag))?;
    if !rows.iter().all(|row| next_tag(row) == Some(tag)) {
        return None;
    }
    let offsets = arena.alloc_slice_fill_copy(rows.len() + 1, 0);
    let values = match tag {
        SINGLES => Precision::Single(concatenate(rows, offsets, f32::from_le_bytes, arena)),
        _ => Precision::Double(concatenate(rows, offsets, f64::from_le_bytes, arena)),
    };
    let items = Column::Floats(arena.alloc(Floats { values, nulls: Nulls::NONE }));
    Some(Column::Lists(arena.alloc(Lists { offsets, items, nulls: Nulls::NONE })))
}

/// The floats of all rows' next lists. `offsets` is told where each list ends.
fn concatenate<'a, T: Copy + Default, const N: usize>(
    rows: &mut [Option<Unpacker<'a>>],
    offsets: &mut [usize],
    from_bytes: impl Fn([u8; N]) -> T,
    arena: &'a Arena,
) -> &'a [T] {
    let lists: Vec<&[[u8; N]]> = rows.iter_mut().flatten().map(Unpacker::floats).collect();
    let floats = arena.alloc_slice_fill_default(lists.iter().map(|list| list.len()).sum());
    for (row, list) in lists.iter().enumerate() {
        offsets[row + 1] = offsets[row] + list.len();
        for (float, bytes) in floats[offsets[row]..].iter_mut().zip(*list) {
            *float = from_bytes(*bytes);
        }
    }
    floats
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
            if let Some(lists) = unpack_float_lists(&mut rows, arena) {
                self.columns[*slot] = lists;
                continue;
            }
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::column::samples::{self, packed};

    #[test]
    fn any_column_comes_out_of_its_bytes_as_it_went_in() {
        let positions = [Position::default(); 4];
        let mut typed_lists = 0;
        for seed in 0..1_000 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let arena = Arena::new();
            let columns = (0..2).map(|_| samples::any(positions.len(), 1, &mut rng, &arena)).collect();
            let sent = Batch { positions: &positions, columns };
            let packer = sent.packer(&[0, 1], &arena);
            let mut bytes = vec![Vec::new(); positions.len()];
            for (row, out) in bytes.iter_mut().enumerate() {
                packer.pack(row, out);
            }

            let mut received = Batch::new(&positions, 2);
            let rows = bytes.iter().map(|row| Some(PackedRow::new(Unpacker(row)).values));
            received.unpack(&[0, 1], rows, |_| Value::Missing, &arena);
            for (sent, received) in sent.columns.iter().zip(&received.columns) {
                typed_lists += usize::from(matches!(received, Column::Lists(_)));
                for row in 0..positions.len() {
                    assert_eq!(packed(received.get(row, &arena)), packed(sent.get(row, &arena)), "seed {seed}");
                }
            }
        }
        assert!(typed_lists > 20, "only {typed_lists} stayed typed");
    }
}
