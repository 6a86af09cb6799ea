//! Sorts byte strings, more of them than fit in memory.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::ops::Range;

use rayon::slice::ParallelSliceMut;
use serde::{Deserialize, Serialize};

use super::{Extent, Memory, Spill};
use crate::error::Result;
use crate::value::pack::{Unpacker, write_bytes, write_sized};

/// A merge holds one block of each run.
const BLOCK_SIZE: usize = 32 << 10;
/// Fewer items than this are not worth waking another thread for.
const MANY_ITEMS: usize = 50_000;

/// An item beside some of its bytes, which decide most comparisons without a look at the item.
type Entry<'i> = (u128, &'i [u8]);

/// Only a sorter that has not spilled is ever sent elsewhere.
#[derive(Default, Serialize, Deserialize)]
pub struct Sorter {
    /// Each item after its length.
    #[serde(with = "serde_bytes")]
    items: Vec<u8>,
    count: usize,
    is_sorted: bool,
    #[serde(skip)]
    runs: Vec<Vec<Extent>>,
    #[serde(skip)]
    spill: Spill,
}

/// The items of `bytes`, each of which follows its length, in order.
pub fn in_order(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut entries: Vec<Entry<'_>> = Unpacker(bytes).each_bytes().map(|item| (0, item)).collect();
    sort(&mut entries, true);
    entries.into_iter().map(|(_, item)| item)
}

/// Sorts by the first 16 bytes that not all items share, and then each group of ties in the same way.
fn sort(entries: &mut [Entry<'_>], may_go_deeper: bool) {
    let Some((_, first)) = entries.first().copied() else { return };
    let shared = entries.iter().fold(first.len(), |shared, (_, item)| match item.starts_with(&first[..shared]) {
        true => shared,
        false => first.iter().zip(*item).take_while(|(one, other)| one == other).count(),
    });
    entries.iter_mut().for_each(|(start, item)| *start = start_of(&item[shared..]));
    let is_many = entries.len() >= MANY_ITEMS && rayon::current_thread_index().is_some();
    match (may_go_deeper, is_many) {
        (true, true) => entries.par_sort_unstable_by_key(|(start, _)| *start),
        (true, false) => entries.sort_unstable_by_key(|(start, _)| *start),
        (false, true) => return entries.par_sort_unstable(),
        (false, false) => return entries.sort_unstable(),
    }
    entries
        .chunk_by_mut(|one, other| one.0 == other.0)
        .filter(|ties| ties.len() > 1)
        .for_each(|ties| sort(ties, false));
}

#[inline(always)]
fn start_of(bytes: &[u8]) -> u128 {
    let padded = || std::array::from_fn(|at| bytes.get(at).copied().unwrap_or(0));
    u128::from_be_bytes(bytes.first_chunk().copied().unwrap_or_else(padded))
}

impl Sorter {
    #[inline]
    pub fn push(&mut self, write: impl FnOnce(&mut Vec<u8>)) {
        write_sized(&mut self.items, write);
        (self.count, self.is_sorted) = (self.count + 1, self.count == 0);
    }

    /// Takes items that each follow their length.
    pub fn push_all(&mut self, items: &[u8]) {
        self.items.extend_from_slice(items);
        (self.count, self.is_sorted) = (self.count + Unpacker(items).each_bytes().count(), false);
    }

    pub fn append(&mut self, other: Sorter) {
        self.runs.extend(other.runs);
        if self.count == 0 {
            (self.items, self.count, self.is_sorted) = (other.items, other.count, other.is_sorted);
        } else {
            self.items.extend(other.items);
            (self.count, self.is_sorted) = (self.count + other.count, false);
        }
    }

    /// Writes the items out as a sorted run, if sorting more would take more than a thread's share of memory.
    pub fn spill_if_full(&mut self, memory: &Memory) -> Result<()> {
        if self.items.len() + self.count * size_of::<Entry<'_>>() <= memory.share() {
            return Ok(());
        }
        let (mut run, mut block) = (Vec::new(), Vec::new());
        for (item, left) in in_order(&self.items).zip((0..self.count).rev()) {
            write_bytes(item, &mut block);
            if block.len() >= BLOCK_SIZE || left == 0 {
                run.push(self.spill.write(&block)?);
                block.clear();
            }
        }
        self.runs.push(run);
        self.items.clear();
        self.count = 0;
        Ok(())
    }

    /// All items in order. It can be called again for another pass.
    pub fn sorted(&mut self) -> Sorted<'_> {
        if !std::mem::replace(&mut self.is_sorted, true) {
            let mut sorted = Vec::with_capacity(self.items.len());
            in_order(&self.items).for_each(|item| write_bytes(item, &mut sorted));
            self.items = sorted;
        }
        let resident = Cursor { block: Cow::Borrowed(&self.items), item: 0..0, blocks: &[] };
        let spilled = self.runs.iter().map(|blocks| Cursor { block: Cow::default(), item: 0..0, blocks });
        Sorted { unstarted: spilled.chain([resident]).collect(), heads: BinaryHeap::new() }
    }
}

/// A merge of sorted runs.
pub struct Sorted<'s> {
    unstarted: Vec<Cursor<'s>>,
    heads: BinaryHeap<Cursor<'s>>,
}

impl Sorted<'_> {
    /// The next item, which is lent until the next call.
    #[inline]
    pub fn next(&mut self) -> Result<Option<&[u8]>> {
        if let Some(mut head) = self.heads.peek_mut()
            && !head.advance()?
        {
            PeekMut::pop(head);
        }
        while let Some(mut cursor) = self.unstarted.pop() {
            if cursor.advance()? {
                self.heads.push(cursor);
            }
        }
        Ok(self.heads.peek().map(Cursor::item))
    }
}

/// A place in a sorted run. The one at the least item is the greatest, for the heap to have it on top.
struct Cursor<'s> {
    block: Cow<'s, [u8]>,
    item: Range<usize>,
    blocks: &'s [Extent],
}

impl Cursor<'_> {
    #[inline]
    fn item(&self) -> &[u8] {
        &self.block[self.item.clone()]
    }

    /// Moves to the next item, and says whether there is one.
    #[inline]
    fn advance(&mut self) -> Result<bool> {
        if self.item.end == self.block.len() {
            let Some(extent) = self.blocks.split_off_first() else { return Ok(false) };
            self.block.to_mut().clear();
            extent.read(0..extent.length, self.block.to_mut())?;
            self.item = 0..0;
        }
        let mut rest = Unpacker(&self.block[self.item.end..]);
        let (length, end) = (rest.bytes().len(), self.block.len() - rest.0.len());
        self.item = end - length..end;
        Ok(true)
    }
}

impl Ord for Cursor<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        other.item().cmp(self.item())
    }
}

impl PartialOrd for Cursor<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Cursor<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.item() == other.item()
    }
}

impl Eq for Cursor<'_> {}

#[cfg(test)]
mod tests {
    use super::{Memory, Sorter};

    #[test]
    fn items_come_back_as_a_plain_sort_has_them() {
        let (mut rng, memory) = (fastrand::Rng::with_seed(1), Memory::new(1, 1));
        for count in [0, 1, 2, 50, 9_000] {
            let mut item = |_| {
                let zeros = vec![0; rng.choice([0, 3, 20, 40, 200]).unwrap()];
                zeros.into_iter().chain((0..rng.usize(..6)).map(|_| rng.u8(..3))).collect()
            };
            let (mut items, mut sorters): (Vec<Vec<u8>>, [Sorter; 2]) =
                ((0..count).map(&mut item).collect(), Default::default());
            for (index, item) in items.iter().enumerate() {
                sorters[index % 2].push(|out| out.extend(item));
                sorters[index % 2].spill_if_full(&memory).unwrap();
            }
            let [mut sorter, other] = sorters;
            sorter.append(other);
            items.sort();
            let mut sorted = sorter.sorted();
            assert_eq!(Vec::from_iter(std::iter::from_fn(|| sorted.next().unwrap().map(<[u8]>::to_vec))), items);
        }
    }
}
