//! A 64-bit hash of each row's value, the same however a number's or a text's array is laid out.

use arrow_array::builder::make_view;
use arrow_data::{ByteView, MAX_INLINE_VIEW_LEN};
use xxhash_rust::xxh3::xxh3_64;

use super::{Column, Nulls, Precision, TextArray, Texts};
use crate::value::pack::write_value;
use crate::value::{Arena, Value};

const NULL: u64 = 0x6e75_6c6c_6e75_6c6c;
const TEXT: u64 = 0x7465_7874_7465_7874;
const FLOAT: u64 = 0x666c_6f61_7473_0000;

/// A hash with one more part. Each step can be undone, so a change in one part always changes it.
#[inline(always)]
pub fn mix(hash: u64, part: u64) -> u64 {
    let product = (hash ^ part).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    product ^ (product >> 32)
}

impl<'a> Column<'a> {
    pub fn hashes(self, rows: usize, arena: &'a Arena) -> &'a [u64] {
        let (hashes, nulls) = match self {
            Column::Decimals(decimals) => {
                let scale = u64::from(decimals.scale) << 56;
                (arena.alloc_slice_fill_iter(decimals.mantissas.iter().map(|one| *one as u64 ^ scale)), decimals.nulls)
            }
            Column::Floats(floats) => (of_floats(floats.values, arena), floats.nulls),
            Column::Texts(texts) => (of_texts(texts, arena), texts.nulls),
            Column::Dictionary(dictionary) => {
                let entries = Column::new(dictionary.entries).hashes(dictionary.entries.len(), arena);
                return super::gather(entries, dictionary.keys, arena);
            }
            Column::Lists(lists) => {
                let items = lists.items.hashes(lists.offsets[lists.len()], arena);
                let of_row = |row| items[lists.span(row)].iter().fold(1, |hash, item| mix(hash, *item));
                (arena.alloc_slice_fill_with(rows, of_row), lists.nulls)
            }
            Column::Structs(structs) => {
                let hashes = arena.alloc_slice_fill_copy(rows, 0u64);
                for (name, member) in structs.members {
                    let name = xxh3_64(name.as_bytes());
                    for (hash, part) in hashes.iter_mut().zip(member.hashes(rows, arena)) {
                        *hash = mix(hash.wrapping_add(name), *part);
                    }
                }
                (hashes, structs.nulls)
            }
            Column::Values(values) => {
                let mut buffer = Vec::new();
                (arena.alloc_slice_fill_with(rows, |row| of_value(values.at(row), &mut buffer)), Nulls::NONE)
            }
        };
        nulls.overwrite(hashes, NULL);
        hashes
    }
}

fn of_floats<'a>(floats: Precision<'_>, arena: &'a Arena) -> &'a mut [u64] {
    match floats {
        Precision::Single(floats) => {
            arena.alloc_slice_fill_iter(floats.iter().map(|one| f64::from(*one).to_bits() ^ FLOAT))
        }
        Precision::Double(floats) => arena.alloc_slice_fill_iter(floats.iter().map(|one| one.to_bits() ^ FLOAT)),
    }
}

fn of_texts<'a>(texts: &Texts<'_>, arena: &'a Arena) -> &'a mut [u64] {
    let TextArray::Views(array) = texts.array else {
        return arena.alloc_slice_fill_with(texts.indexes.len(), |row| of_text(texts.text(row)));
    };
    let views = array.views()[texts.indexes.clone()].iter().map(|view| (*view, ByteView::from(*view)));
    let pages = array.data_buffers();
    arena.alloc_slice_fill_iter(views.map(|(bits, view)| match view.length {
        ..=MAX_INLINE_VIEW_LEN => of_short_view(bits),
        length => xxh3_64(&pages[view.buffer_index as usize][view.offset as usize..][..length as usize]),
    }))
}

#[inline(always)]
fn of_text(text: &str) -> u64 {
    if text.len() > MAX_INLINE_VIEW_LEN as usize {
        xxh3_64(text.as_bytes())
    } else {
        of_short_view(make_view(text.as_bytes(), 0, 0))
    }
}

/// Such a view is a text's length and all of its bytes.
#[inline(always)]
fn of_short_view(view: u128) -> u64 {
    mix(mix(TEXT, view as u64), (view >> 64) as u64)
}

#[inline(always)]
fn of_value(value: &Value<'_>, buffer: &mut Vec<u8>) -> u64 {
    match value {
        Value::Null => NULL,
        Value::Text(text) => of_text(text),
        Value::Time(time) => mix(mix(time.kind as u64, time.nanos() as u64), (time.nanos() >> 64) as u64),
        _ => {
            buffer.clear();
            write_value(value, buffer);
            !xxh3_64(buffer)
        }
    }
}
