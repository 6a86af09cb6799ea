//! Items of a few bytes that are read back in order. They are sorted in place, unless there are too many to hold.

use rayon::slice::ParallelSliceMut;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::exchange::{Memory, Sorter};

/// From so many items on, idle threads help to sort.
const MANY: usize = 1 << 16;

#[derive(Default, Serialize, Deserialize)]
pub struct SortedWords<const SIZE: usize> {
    #[serde(with = "serde_bytes")]
    held: Vec<u8>,
    #[serde(skip)]
    overflow: Option<Box<Sorter>>,
}

impl<const SIZE: usize> SortedWords<SIZE> {
    #[inline(always)]
    pub fn push(&mut self, item: [u8; SIZE]) {
        self.held.extend_from_slice(&item);
    }

    /// The other has come from an exchange, so it holds all of its items.
    pub fn merge(&mut self, other: Self, memory: &Memory) -> Result<()> {
        self.held.extend_from_slice(&other.held);
        self.spill_if_full(memory)
    }

    pub fn spill_if_full(&mut self, memory: &Memory) -> Result<()> {
        if self.held.len() <= memory.share() {
            return Ok(());
        }
        let sorter = self.overflow.get_or_insert_default();
        for item in self.held.as_chunks::<SIZE>().0 {
            sorter.push(|out| out.extend(item));
            sorter.spill_if_full(memory)?;
        }
        self.held.clear();
        Ok(())
    }

    /// All items in order. It can be called again for another pass.
    pub fn sorted(&mut self) -> Box<dyn Iterator<Item = Result<[u8; SIZE]>> + '_> {
        let Some(sorter) = &mut self.overflow else {
            let items = self.held.as_chunks_mut::<SIZE>().0;
            sort(items);
            return Box::new(items.iter().copied().map(Ok));
        };
        for item in self.held.as_chunks::<SIZE>().0 {
            sorter.push(|out| out.extend(item));
        }
        self.held.clear();
        let mut sorted = sorter.sorted();
        Box::new(std::iter::from_fn(move || sorted.next().map(|item| item?.try_into().ok()).transpose()))
    }
}

fn sort<const SIZE: usize>(items: &mut [[u8; SIZE]]) {
    // Outside a pool, as in a run on one thread, rayon would start threads of its own.
    if items.len() >= MANY && rayon::current_thread_index().is_some() {
        items.par_sort_unstable();
    } else {
        items.sort_unstable();
    }
}

/// Bytes that sort as the float does.
#[inline(always)]
pub fn word_of(float: f64) -> [u8; 8] {
    // Adding 0 makes one value of the two zeros.
    let bits = (float + 0.0).to_bits();
    (if float < 0.0 { !bits } else { bits | 1 << 63 }).to_be_bytes()
}

pub fn float_of(word: [u8; 8]) -> f64 {
    let bits = u64::from_be_bytes(word);
    f64::from_bits(if bits >> 63 == 0 { !bits } else { bits & !(1 << 63) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn floats_come_back_in_order_with_any_memory() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut floats: Vec<f64> = (0..40_000).map(|_| f64::from(rng.i16(..)) / 7.0).collect();
        let mut all = [SortedWords::<8>::default(), SortedWords::default()];
        for (words, budget) in all.iter_mut().zip([1, 1 << 30]) {
            for float in &floats {
                words.push(word_of(*float));
                words.spill_if_full(&Memory::new(budget, 1)).unwrap();
            }
        }
        assert!(all[0].overflow.is_some());
        floats.sort_by(f64::total_cmp);
        for words in &mut all {
            assert_eq!(Vec::from_iter(words.sorted().map(|word| float_of(word.unwrap()))), floats);
        }
    }
}
