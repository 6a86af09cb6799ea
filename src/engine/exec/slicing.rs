//! Counts rows for the slices of their table.

use super::results::Results;
use crate::batch::Batch;
use crate::column::Column;
use crate::engine::plan::Slicer;
use crate::engine::slices::Counted;
use crate::expr::evaluate;
use crate::value::Arena;

pub fn count_all<'a>(
    slicer: &'a Slicer,
    counted: Counted,
    batch: &Batch<'a>,
    results: &mut Results<'_>,
    arena: &'a Arena,
) {
    let fields: Vec<Column<'a>> = slicer.fields.iter().map(|field| evaluate(field, batch, arena)).collect();
    results.slices(slicer.table).add(counted, batch.positions, &fields, arena);
}

pub fn count_some<'a>(
    slicer: &'a Slicer,
    counted: Counted,
    rows: impl Iterator<Item = usize>,
    batch: &Batch<'a>,
    results: &mut Results<'_>,
    arena: &'a Arena,
) {
    let rows: Vec<u32> = rows.map(|row| row as u32).collect();
    if rows.is_empty() {
        return;
    }
    let positions = arena.alloc_slice_fill_iter(rows.iter().map(|row| batch.positions[*row as usize]));
    let column = |field| evaluate(field, batch, arena).gather(&rows, arena);
    let fields: Vec<Column<'a>> = slicer.fields.iter().map(column).collect();
    results.slices(slicer.table).add(counted, positions, &fields, arena);
}
