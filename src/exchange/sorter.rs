//! Sorts byte strings, more of them than fit in memory.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::{Extent, Memory, Spill};
use crate::error::Result;
use crate::value::pack::{Unpacker, write_bytes, write_sized};

/// A merge holds one block of each run.
const BLOCK_SIZE: usize = 32 << 10;
/// So many bytes are sorted at a time, which keeps that within the processor's cache.
pub const SORTED_AT_ONCE: usize = 4 << 20;

/// An item beside some of its bytes, which decide most comparisons without a look at the item.
type Entry<'i> = (u128, &'i [u8]);

/// Only a sorter that has not spilled is ever sent elsewhere.
#[derive(Default, Serialize, Deserialize)]
pub struct Sorter {
    /// What is not sorted yet. Here and in runs, each item follows its length.
    #[serde(with = "serde_bytes")]
    items: Vec<u8>,
    /// The sorted runs that are in memory.
    resident: Vec<ByteBuf>,
    #[serde(skip)]
    spilled: Option<Box<Spilled>>,
}

#[derive(Default)]
struct Spilled {
    runs: Vec<Vec<Extent>>,
    file: Spill,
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
    let mut shared = first.len();
    for (_, item) in entries.iter() {
        if !item.starts_with(&first[..shared]) {
            shared = first.iter().zip(*item).take_while(|(one, other)| one == other).count();
        }
    }
    for (start, item) in entries.iter_mut() {
        *start = start_of(&item[shared..]);
    }

    if !may_go_deeper {
        entries.sort_unstable();
        return;
    }
    entries.sort_unstable_by_key(|(start, _)| *start);
    for ties in entries.chunk_by_mut(|one, other| one.0 == other.0) {
        if ties.len() > 1 {
            sort(ties, false);
        }
    }
}

#[inline(always)]
fn start_of(bytes: &[u8]) -> u128 {
    let padded = || std::array::from_fn(|at| bytes.get(at).copied().unwrap_or(0));
    u128::from_be_bytes(bytes.first_chunk().copied().unwrap_or_else(padded))
}

impl Sorter {
    #[inline]
    pub fn push(&mut self, write: impl FnOnce(&mut Vec<u8>)) {
        write_sized(&mut self.items, 0, write);
    }

    /// Takes items that each follow their length.
    pub fn push_all(&mut self, items: &[u8]) {
        self.items.extend_from_slice(items);
    }

    pub fn append(&mut self, other: Sorter) {
        self.push_all(&other.items);
        self.resident.extend(other.resident);
        if let Some(spilled) = other.spilled {
            self.spilled.get_or_insert_default().runs.extend(spilled.runs);
        }
    }

    /// Sorts what it has taken, if that is enough for a run of its own. Whoever merges is then spared the work.
    pub fn sort_ahead(&mut self) {
        if self.items.len() >= BLOCK_SIZE {
            self.end_run();
        }
    }

    fn end_run(&mut self) {
        if !self.items.is_empty() {
            let mut run = Vec::with_capacity(self.items.len());
            for item in in_order(&self.items) {
                write_bytes(item, &mut run);
            }
            self.resident.push(run.into());
            self.items.clear();
        }
    }

    /// Writes the items out as one run, if they are past a thread's share of memory.
    pub fn spill_if_full(&mut self, memory: &Memory) -> Result<()> {
        if self.items.len() >= SORTED_AT_ONCE.min(memory.share() / 4) {
            self.end_run();
        }
        let resident_size: usize = self.resident.iter().map(|run| run.len()).sum();
        if resident_size > memory.share() {
            self.spill()?;
        }
        Ok(())
    }

    /// Merges the resident runs into one on disk.
    fn spill(&mut self) -> Result<()> {
        let resident = std::mem::take(&mut self.resident);
        let spilled = self.spilled.get_or_insert_default();
        let mut sorted = Sorted::new(&resident, &[]);
        let mut run = Vec::new();
        let mut block = Vec::new();
        while let Some(item) = sorted.next()? {
            if block.len() >= BLOCK_SIZE {
                run.push(spilled.file.write(&block)?);
                block.clear();
            }
            write_bytes(item, &mut block);
        }
        run.push(spilled.file.write(&block)?);
        spilled.runs.push(run);
        Ok(())
    }

    /// All items in order. It can be called again for another pass.
    pub fn sorted(&mut self) -> Sorted<'_> {
        self.end_run();
        Sorted::new(&self.resident, self.spilled.as_ref().map_or(&[], |spilled| &spilled.runs))
    }
}

/// A merge of sorted runs.
pub struct Sorted<'s> {
    unstarted: Vec<Cursor<'s>>,
    heads: BinaryHeap<Cursor<'s>>,
}

impl<'s> Sorted<'s> {
    fn new(resident: &'s [ByteBuf], spilled: &'s [Vec<Extent>]) -> Self {
        let cursor =
            |block: &'s [u8], blocks| Cursor { start: [0; 2], block: Cow::Borrowed(block), item: 0..0, blocks };
        let resident = resident.iter().map(|run| cursor(run, &[]));
        let spilled = spilled.iter().map(|run| cursor(&[], run));
        Sorted { unstarted: resident.chain(spilled).collect(), heads: BinaryHeap::new() }
    }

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
    /// The first 32 bytes of the item, since the rows of one group have the first 16 in common.
    start: [u128; 2],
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
        let length = rest.bytes().len();
        let end = self.block.len() - rest.0.len();
        self.item = end - length..end;
        self.start = [0, 16].map(|at| start_of(self.item().get(at..).unwrap_or_default()));
        Ok(true)
    }
}

impl Ord for Cursor<'_> {
    #[inline(always)]
    fn cmp(&self, other: &Self) -> Ordering {
        other.start.cmp(&self.start).then_with(|| other.item().cmp(self.item()))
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
        let mut rng = fastrand::Rng::with_seed(1);
        let memory = Memory::new(1, 1);
        for count in [0, 1, 2, 50, 9_000] {
            let mut items = Vec::new();
            for _ in 0..count {
                // A long shared start makes ties among the leading bytes.
                let mut item = vec![0; rng.choice([0, 3, 20, 40, 200]).unwrap()];
                item.extend((0..rng.usize(..6)).map(|_| rng.u8(..3)));
                items.push(item);
            }

            let mut sorters: [Sorter; 2] = Default::default();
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
