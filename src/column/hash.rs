//! A 64-bit hash of each row's value, the same however a number's or a text's array is laid out.

use xxhash_rust::xxh3::xxh3_64;

use super::{Column, Nulls, Precision};
use crate::value::pack::write_value;
use crate::value::{Arena, Value};

const NULL: u64 = 0x6e75_6c6c_6e75_6c6c;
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
            Column::Texts(texts) => {
                (arena.alloc_slice_fill_with(rows, |row| xxh3_64(texts.text(row).as_bytes())), texts.nulls)
            }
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

#[inline(always)]
fn of_value(value: &Value<'_>, buffer: &mut Vec<u8>) -> u64 {
    match value {
        Value::Null => NULL,
        Value::Text(text) => xxh3_64(text.as_bytes()),
        Value::Time(time) => mix(mix(time.kind as u64, time.nanos() as u64), (time.nanos() >> 64) as u64),
        _ => {
            buffer.clear();
            write_value(value, buffer);
            !xxh3_64(buffer)
        }
    }
}
