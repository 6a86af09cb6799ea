//! A digest of each row, taken a column at a time.

use arrow_array::cast::AsArray;
use arrow_array::{Array, RecordBatch};
use xxhash_rust::xxh3::xxh3_128;

use super::convert;
use crate::batch::{Digest, Projection};
use crate::value::Arena;
use crate::value::pack::write_value;

pub fn of_rows(batch: &RecordBatch, projection: &Projection, arena: &Arena) -> Result<Vec<Digest>, String> {
    let columns = batch.schema_ref().fields().iter().zip(batch.columns());
    let columns: Vec<_> = columns.filter(|(field, _)| !projection.is_undigested(field.name())).collect();
    // The same bytes stand for the same value only in the same type.
    let schema = columns.iter().fold(Digest::default(), |digest, (field, _)| {
        digest.absorb(field.name().as_bytes()).absorb(field.data_type().to_string().as_bytes())
    });
    let mut digests = vec![schema; batch.num_rows()];
    columns.iter().try_for_each(|(_, array)| absorb_column(array, &mut digests, arena))?;
    Ok(digests)
}

fn absorb_column(array: &dyn Array, digests: &mut [Digest], arena: &Arena) -> Result<(), String> {
    if let Some(texts) = array.as_string_view_opt() {
        absorb(array, digests, |row| xxh3_128(texts.value(row).as_bytes()));
    } else if let Some(width @ (4 | 8)) = array.data_type().primitive_width() {
        let data = array.to_data();
        let bytes = &data.buffers()[0][data.offset() * width..];
        match width {
            4 => absorb(array, digests, |row| xxh3_128(&bytes[4 * row..][..4])),
            _ => absorb(array, digests, |row| xxh3_128(&bytes[8 * row..][..8])),
        }
    } else {
        let (values, mut packed) = (convert::values(array, arena)?, Vec::new());
        absorb(array, digests, |row| {
            packed.clear();
            write_value(&values[row], &mut packed);
            xxh3_128(&packed)
        });
    }
    Ok(())
}

#[inline(always)]
fn absorb(array: &dyn Array, digests: &mut [Digest], mut hash: impl FnMut(usize) -> u128) {
    let nulls = array.nulls().filter(|nulls| nulls.null_count() > 0);
    for (row, digest) in digests.iter_mut().enumerate() {
        *digest = digest.join(if nulls.is_some_and(|nulls| nulls.is_null(row)) { Digest::NULL } else { hash(row) });
    }
}
