//! Items of a few bytes that are read back in order. They are sorted in place, unless there are too many to hold.

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::exchange::{Memory, Sorted, Sorter};

/// From so many items on, idle threads help to sort.
const MANY: usize = 1 << 19;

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
    pub fn sorted(&mut self) -> Words<'_, SIZE> {
        let Some(sorter) = &mut self.overflow else {
            let items = self.held.as_chunks_mut::<SIZE>().0;
            sort(items);
            return Words::Held(items.iter());
        };
        for item in self.held.as_chunks::<SIZE>().0 {
            sorter.push(|out| out.extend(item));
        }
        self.held.clear();
        Words::Merged(sorter.sorted())
    }
}

pub enum Words<'w, const SIZE: usize> {
    Held(std::slice::Iter<'w, [u8; SIZE]>),
    Merged(Sorted<'w>),
}

impl<const SIZE: usize> Iterator for Words<'_, SIZE> {
    type Item = Result<[u8; SIZE]>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        match self {
            Words::Held(items) => items.next().copied().map(Ok),
            Words::Merged(sorted) => sorted.next().map(|item| item?.try_into().ok()).transpose(),
        }
    }
}

fn sort<const SIZE: usize>(items: &mut [[u8; SIZE]]) {
    // Outside a pool, as in a run on one thread, rayon would start threads of its own.
    if items.len() < MANY || rayon::current_thread_index().is_none() {
        return items.sort_unstable();
    }
    let middle = items.len() / 2;
    let (lower, _, upper) = items.select_nth_unstable(middle);
    rayon::join(|| sort(lower), || sort(upper));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_come_back_in_order_with_any_memory() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut numbers: Vec<u64> = (0..40_000).map(|_| rng.u64(..30_000)).collect();
        let mut all = [SortedWords::<8>::default(), SortedWords::default()];
        for (words, budget) in all.iter_mut().zip([1, 1 << 30]) {
            for number in &numbers {
                words.push(number.to_be_bytes());
                words.spill_if_full(&Memory::new(budget, 1)).unwrap();
            }
        }
        assert!(all[0].overflow.is_some());
        numbers.sort_unstable();
        for words in &mut all {
            assert_eq!(Vec::from_iter(words.sorted().map(|word| u64::from_be_bytes(word.unwrap()))), numbers);
        }
    }
}
