//! Gives each row the values of the record that has its key in another table.

use super::index::{Index, KeyedRow, keyed_rows};
use super::task::{BATCH_ROWS, Task};
use crate::batch::PackedRow;
use crate::engine::exec::part::{Buffers, Part};
use crate::engine::plan::LookupJoin;
use crate::error::Result;

pub fn reduce<'r>(plan: &'r LookupJoin, part: &Part<'_>, task: &mut Task<'_, 'r>, buffers: &mut Buffers) -> Result<()> {
    let Buffers { rows: bytes, indexed_rows, arena } = buffers;
    part.load(plan.table.exchange, indexed_rows)?;
    let index = Index::new(keyed_rows(indexed_rows), part.rows(plan.table.exchange));
    if let Some(join) = &plan.join {
        task.set_aside(&join.on_repeat, &plan.table, &index.repeats, arena)?;
    }
    part.for_each_piece(plan.rows.exchange, bytes, |piece| {
        let all: Vec<KeyedRow<'_>> = keyed_rows(piece).collect();
        for keyed in all.chunks(BATCH_ROWS) {
            arena.reset();
            let rows: Vec<PackedRow<'_>> = keyed.iter().map(|keyed| keyed.row).collect();
            let partners: Vec<_> = keyed.iter().map(|keyed| Some(index.get(&keyed.key)?.values)).collect();
            if let Some(join) = &plan.join {
                let matches = task.matches(join);
                for (row, partner) in rows.iter().zip(&partners) {
                    matches.count_match(row.position, partner.is_some());
                }
            }
            let mut batch = task.unpacked(&plan.rows, &rows, arena);
            batch.unpack(&plan.table.slots, partners.into_iter(), |slot| plan.absent[slot].get(arena), arena);
            task.push(batch, arena)?;
        }
        Ok(())
    })
}
