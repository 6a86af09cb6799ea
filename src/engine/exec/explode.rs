//! The step for `for`: a row for each element of a list.

use crate::batch::{Batch, Column, Position, Slot};
use crate::value::{Arena, Path, Value};

/// `elements` are the slots to fill from each element, and `kept` those to copy from its record.
pub fn explode<'a>(
    lists: Column<'a>,
    elements: &[(Slot, Path)],
    kept: &[Slot],
    batch: &Batch<'a>,
    arena: &'a Arena,
) -> Batch<'a> {
    let items = |row: usize| if let Value::List(items) = lists.at(row) { *items } else { &[] };
    let mut count = 0;
    let starts = arena.alloc_slice_fill_with(batch.len(), |row| {
        let start = count;
        count += items(row).len();
        start
    });
    let owners = owners(starts, count, arena);

    let places = || owners.iter().enumerate().map(|(at, owner)| (*owner as usize, at - starts[*owner as usize]));
    let positions = places().map(|(row, index)| Position { element: index as u32 + 1, ..batch.positions[row] });
    let mut exploded = Batch::new(arena.alloc_slice_fill_iter(positions), batch.columns.len());
    for slot in kept {
        exploded.columns[*slot] = batch.columns[*slot].gather(owners, arena);
    }
    for (slot, path) in elements {
        exploded.columns[*slot] = Column::below(places().map(|(row, index)| &items(row)[index]), count, &path.0, arena);
    }
    exploded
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
