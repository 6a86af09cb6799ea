//! The step for `for`: a row for each element of a list.

use crate::batch::{Batch, Position, Slot};
use crate::column::{Column, Values};
use crate::value::{Arena, ArenaVec, Path, Value};

/// `elements` are the slots to fill from each element, and `kept` those to copy from its record.
pub fn explode<'a>(
    lists: Column<'a>,
    elements: &[(Slot, Path)],
    kept: &[Slot],
    batch: &Batch<'a>,
    arena: &'a Arena,
) -> Batch<'a> {
    let (offsets, items) = match lists {
        Column::Lists(lists) if lists.nulls.flags().is_none() => (lists.offsets, lists.items),
        _ => flatten(lists.values(arena), batch.len(), arena),
    };
    let owners = owners(&offsets[..batch.len()], offsets[batch.len()], arena);
    let position = |(at, owner): (usize, &u32)| {
        let index = at - offsets[*owner as usize];
        Position { element: index as u32 + 1, ..batch.positions[*owner as usize] }
    };
    let positions = arena.alloc_slice_fill_iter(owners.iter().enumerate().map(position));

    let mut exploded = Batch::new(positions, batch.columns.len());
    for slot in kept {
        exploded.columns[*slot] = batch.columns[*slot].gather(owners, arena);
    }
    for (slot, path) in elements {
        exploded.columns[*slot] = items.walk(&path.0, arena);
    }
    exploded
}

/// Where each row's items start and last where they end, and the items of all rows.
fn flatten<'a>(lists: Values<'a>, rows: usize, arena: &'a Arena) -> (&'a [usize], Column<'a>) {
    let items_of = |row: usize| if let Value::List(items) = lists.at(row) { *items } else { &[] };
    let offsets = arena.alloc_slice_fill_copy(rows + 1, 0);
    for row in 0..rows {
        offsets[row + 1] = offsets[row] + items_of(row).len();
    }
    let mut items = ArenaVec::with_capacity_in(offsets[rows], arena);
    for row in 0..rows {
        items.extend_from_slice_copy(items_of(row));
    }
    (offsets, Column::new(items.into_bump_slice()))
}

/// For each of `count` elements, the row of its list. `starts` says where each list begins among them.
fn owners<'a>(starts: &[usize], count: usize, arena: &'a Arena) -> &'a [u32] {
    // Marking where each list starts, and then carrying the marks forward, needs no branch on a list's length.
    let marks = arena.alloc_slice_fill_copy(count + 1, 0u32);
    for (row, start) in starts.iter().enumerate() {
        marks[*start] = row as u32;
    }
    let mut owner = 0;
    for mark in &mut marks[..count] {
        owner = owner.max(*mark);
        *mark = owner;
    }
    &marks[..count]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_empty_list_owns_no_element() {
        let lengths_0_2_0_1_0 = [0, 0, 2, 2, 3];
        assert_eq!(owners(&lengths_0_2_0_1_0, 3, &Arena::new()), [1, 1, 3]);
    }
}
