//! A digest of each row, taken a column at a time.

use arrow_array::cast::AsArray;
use arrow_array::{Array, RecordBatch, new_empty_array};
use arrow_schema::{Field, Fields};
use xxhash_rust::xxh3::xxh3_128;

use super::convert;
use crate::batch::{Digest, Projection};
use crate::value::Arena;
use crate::value::pack::write_value;

/// No number and no short text has these bits.
const NULL: u128 = u128::MAX;

pub struct Digester {
    /// The same bytes stand for the same value only under the same name and type.
    schema: Digest,
    columns: Vec<usize>,
}

impl Digester {
    /// A type that cannot be read may have lost what tells its values apart, so it is refused as it is without a digest.
    pub fn new(fields: &Fields, projection: &Projection) -> Result<Digester, String> {
        let (mut schema, mut columns) = (Digest::default(), Vec::new());
        for (column, field) in fields.iter().enumerate() {
            convert::values(field, &new_empty_array(field.data_type()), &Arena::new())?;
            if !projection.is_undigested(field.name()) {
                schema = schema.absorb(field.name().as_bytes()).absorb(field.data_type().to_string().as_bytes());
                columns.push(column);
            }
        }
        Ok(Digester { schema, columns })
    }

    /// Each value is brought to 16 bytes, so that a row takes one hash and not one for each column.
    pub fn of_rows(&self, batch: &RecordBatch, arena: &Arena) -> Result<impl Iterator<Item = Digest>, String> {
        let width = self.columns.len().max(1);
        let cells = arena.alloc_slice_fill_copy(batch.num_rows() * width, [0; 16]);
        for (index, column) in self.columns.iter().enumerate() {
            let places = cells.chunks_exact_mut(width).map(|row| &mut row[index]);
            fill_column(batch.schema_ref().field(*column), batch.column(*column), places, arena)?;
        }
        Ok(cells.chunks_exact(width).map(|row| self.schema.absorb(row.as_flattened())))
    }
}

type Cell = [u8; 16];

fn fill_column<'c>(
    field: &Field,
    array: &dyn Array,
    cells: impl Iterator<Item = &'c mut Cell>,
    arena: &Arena,
) -> Result<(), String> {
    if let Some(texts) = array.as_string_view_opt() {
        // The view of a short text holds its length and all of its bytes.
        let is_short = |view: u128| view as u32 <= 12;
        fill(array, cells, |row| match texts.views()[row] {
            view if is_short(view) => view,
            _ => xxh3_128(texts.value(row).as_bytes()),
        });
    } else if let Some(width @ (4 | 8)) = array.data_type().primitive_width() {
        let data = array.to_data();
        match width {
            4 => fill_with_bits(array, cells, data.buffer::<u32>(0)),
            _ => fill_with_bits(array, cells, data.buffer::<u64>(0)),
        }
    } else {
        let (values, mut packed) = (convert::values(field, array, arena)?, Vec::new());
        fill(array, cells, |row| {
            packed.clear();
            write_value(&values[row], &mut packed);
            xxh3_128(&packed)
        });
    }
    Ok(())
}

fn fill_with_bits<'c>(array: &dyn Array, cells: impl Iterator<Item = &'c mut Cell>, bits: &[impl Copy + Into<u128>]) {
    fill(array, cells, |row| bits[row].into());
}

#[inline(always)]
fn fill<'c>(array: &dyn Array, cells: impl Iterator<Item = &'c mut Cell>, mut of_row: impl FnMut(usize) -> u128) {
    let nulls = array.nulls().filter(|nulls| nulls.null_count() > 0);
    for (row, cell) in cells.enumerate() {
        *cell = if nulls.is_some_and(|nulls| nulls.is_null(row)) { NULL } else { of_row(row) }.to_le_bytes();
    }
}
