//! A digest of each row, taken a column at a time.

use arrow_array::cast::AsArray;
use arrow_array::{Array, RecordBatch, new_empty_array};
use arrow_schema::{DataType, Field, Fields};
use xxhash_rust::xxh3::xxh3_128;

use super::Meaning;
use super::convert::{Conversion, Slices};
use crate::batch::{Digest, Projection};
use crate::column::Column;
use crate::value::pack::write_value;
use crate::value::{Arena, Value};

/// No number and no short text has these bits.
const NULL: u128 = u128::MAX;
/// The view of a text up to this length is its length, and then all of its bytes.
const SHORT_TEXT: usize = 12;

pub struct Digester {
    /// The same bits stand for the same value only under the same name and type.
    schema: Digest,
    columns: Vec<usize>,
}

impl Digester {
    /// A type that cannot be read may have lost what tells its values apart, so it is refused as it is without a digest.
    pub fn new(fields: &Fields, projection: &Projection) -> Result<Digester, String> {
        let mut schema = Digest::default();
        let mut columns = Vec::new();
        for (column, field) in fields.iter().enumerate() {
            let empty = new_empty_array(field.data_type());
            Conversion { arena: &Arena::new(), slices: &Slices::new() }.column(field, &empty)?;
            if !projection.is_undigested(field.name()) {
                schema = schema.absorb(field.name().as_bytes()).absorb(type_name(field).as_bytes());
                columns.push(column);
            }
        }
        Ok(Digester { schema, columns })
    }

    pub fn of_rows<'a>(&self, batch: &'a RecordBatch, conversion: Conversion<'a>) -> Result<&'a [Digest], String> {
        let digests = conversion.arena.alloc_slice_fill_copy(batch.num_rows(), self.schema);
        for column in &self.columns {
            add_column(batch.schema_ref().field(*column), batch.column(*column), digests, conversion)?;
        }
        Ok(digests)
    }
}

/// A text has the same bits however it is stored.
fn type_name(field: &Field) -> String {
    match field.data_type() {
        DataType::Dictionary(_, entries) if entries.is_string() => "text".into(),
        text if text.is_string() && Meaning::of(field).is_none() => "text".into(),
        other => format!("{other} {:?}", Meaning::of(field).map(|meaning| meaning as u8)),
    }
}

fn add_column<'a>(
    field: &Field,
    array: &'a dyn Array,
    digests: &mut [Digest],
    conversion: Conversion<'a>,
) -> Result<(), String> {
    let arena = conversion.arena;
    if let Some(texts) = array.as_string_view_opt() {
        let views = &texts.views()[..];
        add_bits(array, digests, |row| match views[row] {
            view if view as u32 <= SHORT_TEXT as u32 => view,
            _ => xxh3_128(texts.value(row).as_bytes()),
        });
    } else if array.data_type().primitive_width() == Some(8) {
        let data = array.to_data();
        let bits = data.buffer::<u64>(0);
        add_bits(array, digests, |row| bits[row].into());
    } else if array.data_type().primitive_width() == Some(4) {
        let data = array.to_data();
        let bits = data.buffer::<u32>(0);
        add_bits(array, digests, |row| bits[row].into());
    } else {
        let is_text = type_name(field) == "text";
        let mut packed = Vec::new();
        let of_value = |value: &Value<'_>| match value {
            Value::Null => NULL,
            Value::Text(text) if is_text => text_bits(text),
            _ => {
                packed.clear();
                write_value(value, &mut packed);
                xxh3_128(&packed)
            }
        };
        let bits = match conversion.column(field, array)? {
            Column::Dictionary(dictionary) => dictionary.map(arena, of_value),
            column => arena.alloc_slice_fill_iter(column.values(arena).stored().iter().map(of_value)),
        };
        for (digest, bits) in digests.iter_mut().zip(bits) {
            *digest = digest.join(*bits);
        }
    }
    Ok(())
}

fn text_bits(text: &str) -> u128 {
    if text.len() > SHORT_TEXT {
        return xxh3_128(text.as_bytes());
    }
    let mut view = [0; 16];
    view[0] = text.len() as u8;
    view[4..4 + text.len()].copy_from_slice(text.as_bytes());
    u128::from_le_bytes(view)
}

#[inline(always)]
fn add_bits(array: &dyn Array, digests: &mut [Digest], of_row: impl Fn(usize) -> u128) {
    let nulls = array.nulls().filter(|nulls| nulls.null_count() > 0);
    for (row, digest) in digests.iter_mut().enumerate() {
        let is_null = nulls.is_some_and(|nulls| nulls.is_null(row));
        *digest = digest.join(if is_null { NULL } else { of_row(row) });
    }
}
