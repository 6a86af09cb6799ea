//! Rows in columns: the unit that readers produce and expressions consume.

mod collector;
mod header;
mod packed;
mod position;
mod projection;
mod shape;
mod trace;

pub use collector::Collector;
pub use header::{Header, HeaderColumn, StatedType};
pub use packed::{ColumnPacker, PackedRow, Packer, position_column};
pub use position::Position;
pub use projection::{Projection, Use};
pub use shape::{Kinds, ONLY_NULL, Shape};
pub use trace::{Digest, Locator, Stretch};

use crate::column::Column;
use crate::value::Arena;

/// The index of a column in a batch.
pub type Slot = usize;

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
