//! Packed rows by their keys.

use std::collections::hash_map::Entry;

use foldhash::{HashMap, HashMapExt};

use crate::batch::PackedRow;
use crate::exchange;
use crate::value::key::Fingerprint;

#[derive(Clone, Copy)]
pub struct KeyedRow<'a> {
    pub key: Fingerprint,
    pub row: PackedRow<'a>,
}

pub fn keyed_rows(bytes: &[u8]) -> impl Iterator<Item = KeyedRow<'_>> {
    exchange::rows(bytes).map(|(key, row)| KeyedRow { key, row: PackedRow::new(row) })
}

/// The first row of each key, and the rows that repeat one.
pub struct Index<'a> {
    /// Where each key's row is in `firsts`.
    pub numbers: HashMap<Fingerprint, u32>,
    pub firsts: Vec<PackedRow<'a>>,
    pub repeats: Vec<PackedRow<'a>>,
}

impl<'a> Index<'a> {
    /// The rows can come in any order.
    pub fn new(rows: impl Iterator<Item = KeyedRow<'a>>, capacity: usize) -> Self {
        let mut numbers = HashMap::with_capacity(capacity);
        let mut firsts: Vec<PackedRow<'a>> = Vec::with_capacity(capacity);
        let mut repeats = Vec::new();
        for KeyedRow { key, mut row } in rows {
            match numbers.entry(key) {
                Entry::Vacant(place) => {
                    place.insert(firsts.len() as u32);
                    firsts.push(row);
                }
                Entry::Occupied(known) => {
                    let first = &mut firsts[*known.get() as usize];
                    if row.position < first.position {
                        std::mem::swap(first, &mut row);
                    }
                    repeats.push(row);
                }
            }
        }
        Index { numbers, firsts, repeats }
    }

    pub fn get(&self, key: &Fingerprint) -> Option<&PackedRow<'a>> {
        self.numbers.get(key).map(|number| &self.firsts[*number as usize])
    }
}

#[cfg(test)]
pub mod tests {
    use super::*;
    use crate::batch::Position;
    use crate::value::pack::Unpacker;

    pub fn row(key: Fingerprint, record: u64) -> KeyedRow<'static> {
        KeyedRow { key, row: PackedRow { position: Position { record, ..Position::default() }, values: Unpacker(&[]) } }
    }

    #[test]
    fn the_first_row_of_a_key_is_the_first_by_position() {
        let index = Index::new([row(7, 5), row(8, 4), row(7, 2), row(7, 9)].into_iter(), 0);
        assert_eq!(index.get(&7).unwrap().position.record, 2);
        assert_eq!(Vec::from_iter(index.repeats.iter().map(|row| row.position.record)), [5, 9]);
        assert!(index.get(&9).is_none());
    }
}
