//! Counts of rows for each id of each dimension, and for each pair of ids of two dimensions.

use serde::{Deserialize, Serialize};

/// Its tables grow as ids are met. What lies past their ends is 0.
#[derive(Default, Serialize, Deserialize)]
pub struct Cube {
    singles: Vec<Vec<u64>>,
    /// By `pair_index`, then by the id in the first dimension, and then by that in the second.
    pairs: Vec<Vec<Vec<u64>>>,
}

fn pair_index([first, second]: [usize; 2]) -> usize {
    second * (second - 1) / 2 + first
}

fn grown<T: Default>(items: &mut Vec<T>, length: usize) -> &mut [T] {
    if items.len() < length {
        items.resize_with(length, T::default);
    }
    items
}

fn place<T: Default>(items: &mut Vec<T>, index: usize) -> &mut T {
    &mut grown(items, index + 1)[index]
}

/// Each two of the items, in order.
fn pairs_of<T: Copy>(items: &[T]) -> impl Iterator<Item = [T; 2]> {
    (0..items.len()).flat_map(move |second| (0..second).map(move |first| [items[first], items[second]]))
}

impl Cube {
    pub fn single(&self, dimension: usize, id: usize) -> u64 {
        let count = self.singles.get(dimension).and_then(|counts| counts.get(id));
        count.copied().unwrap_or(0)
    }

    pub fn pair(&self, dimensions: [usize; 2], [first, second]: [usize; 2]) -> u64 {
        let count = self.pairs.get(pair_index(dimensions)).and_then(|table| table.get(first)?.get(second));
        count.copied().unwrap_or(0)
    }

    pub fn add_single(&mut self, dimension: usize, id: usize, rows: u64) {
        *place(place(&mut self.singles, dimension), id) += rows;
    }

    /// `ids` has each row's id in each dimension. `paired` has the dimensions to count in pairs, with their sizes.
    pub fn add(&mut self, ids: &[Option<&[u32]>], paired: &[(usize, usize)]) {
        for (dimension, ids) in ids.iter().enumerate() {
            let counts = place(&mut self.singles, dimension);
            for id in ids.unwrap_or_default() {
                *place(counts, *id as usize) += 1;
            }
        }
        for [(first, first_size), (second, second_size)] in pairs_of(paired) {
            let table = grown(place(&mut self.pairs, pair_index([first, second])), first_size);
            for counts in table.iter_mut() {
                grown(counts, second_size);
            }
            for (first_id, second_id) in ids[first].unwrap_or_default().iter().zip(ids[second].unwrap_or_default()) {
                table[*first_id as usize][*second_id as usize] += 1;
            }
        }
    }

    /// `ids` has our id for each of the other's, in each dimension.
    pub fn merge(&mut self, other: &Cube, ids: &[Option<Vec<usize>>], paired: &[(usize, usize)]) {
        let ids_in = |dimension: usize| ids[dimension].as_deref().unwrap_or_default();
        for (dimension, counts) in other.singles.iter().enumerate() {
            for (count, id) in counts.iter().zip(ids_in(dimension)) {
                self.add_single(dimension, *id, *count);
            }
        }
        for [(first, _), (second, _)] in pairs_of(paired) {
            let index = pair_index([first, second]);
            for (counts, first_id) in other.pairs.get(index).into_iter().flatten().zip(ids_in(first)) {
                let own = place(place(&mut self.pairs, index), *first_id);
                for (count, second_id) in counts.iter().zip(ids_in(second)) {
                    *place(own, *second_id) += count;
                }
            }
        }
    }
}
