//! The rows of a sequence: their bytes in the exchange, and their neighbours in a batch.
//!
//! A row's bytes sort as the row does: the types of its `order_by` values, those values, and its position.
//! Then come whether it is to be judged, the packed row, and last the length of the part that sorts.

use crate::batch::{Batch, PackedRow, Packer, Position, Slot};
use crate::column::{Column, Values};
use crate::exchange::Outbox;
use crate::expr::{Expr, Fact, evaluate};
use crate::value::key::Fingerprint;
use crate::value::order::Ordered;
use crate::value::ordinal::write_sort_key;
use crate::value::pack::Unpacker;
use crate::value::{Arena, Value};

/// Sends each row to its group. `order` has the `order_by` values, and whether each descends.
pub fn send_all<'a>(
    batch: &Batch<'a>,
    groups: &[Fingerprint],
    order: &'a [(Expr, bool)],
    slots: &[Slot],
    outbox: &mut Outbox,
    arena: &'a Arena,
) {
    let columns: Vec<Values<'a>> = order.iter().map(|(value, _)| evaluate(value, batch, arena).values(arena)).collect();
    let packer = batch.packer(slots, arena);
    let mut values = Vec::new();
    for (row, group) in groups.iter().enumerate() {
        values.clear();
        for (column, (_, descends)) in columns.iter().zip(order) {
            // A row with a value that has no place in an order has been set aside before.
            values.extend(Ordered::of(column.get(row)).map(|value| (value, *descends)));
        }
        outbox.push(*group, |out| write(&packer, row, batch.positions[row], &values, true, out));
    }
}

#[inline(always)]
pub fn write(
    packer: &Packer<'_>,
    row: usize,
    position: Position,
    order: &[(Ordered<'_>, bool)],
    is_judged: bool,
    out: &mut Vec<u8>,
) {
    let start = out.len();
    out.extend(order.iter().map(|(value, _)| match value {
        Ordered::Number(_) => 0,
        Ordered::Time(_) => 1,
        Ordered::Text(_) => 2,
    }));
    for (value, descends) in order {
        write_sort_key(*value, *descends, out);
    }
    out.extend(position.sort_key());
    let sort_length = (out.len() - start) as u32;
    out.push(is_judged.into());
    packer.pack(row, out);
    out.extend(sort_length.to_le_bytes());
}

/// Whether the row is to be judged, and the row.
pub fn read(bytes: &[u8]) -> (bool, PackedRow<'_>) {
    let sort_length = bytes.last_chunk().map_or(0, |length| u32::from_le_bytes(*length)) as usize;
    (bytes[sort_length] == 1, PackedRow::new(Unpacker(&bytes[sort_length + 1..])))
}

/// The rows `judged` of `batch`, each with what it needs of its neighbours there. `group` gives a row's group.
pub fn with_neighbours<'a>(
    batch: &Batch<'a>,
    group: impl Fn(usize) -> Fingerprint,
    judged: &[u32],
    previous: &[(Slot, Slot)],
    arena: &'a Arena,
) -> Batch<'a> {
    let is_first = |row: usize| row == 0 || group(row - 1) != group(row);
    let is_last = |row: usize| row + 1 == batch.len() || is_first(row + 1);
    let column =
        |value: &dyn Fn(usize) -> Value<'a>| Column::from_fn(judged.len(), arena, |at| value(judged[at] as usize));

    let mut rows = batch.gather(judged, arena);
    rows.columns[Fact::FirstInGroup as Slot] = column(&|row| Value::Bool(is_first(row)));
    rows.columns[Fact::LastInGroup as Slot] = column(&|row| Value::Bool(is_last(row)));
    for (to, from) in previous {
        let values = batch.columns[*from].values(arena);
        rows.columns[*to] = column(&|row| if is_first(row) { Value::Missing } else { values.get(row - 1) });
    }
    rows
}
