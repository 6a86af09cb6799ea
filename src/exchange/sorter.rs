//! Sorts more items than fit in memory.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Extent, Memory, Spill};
use crate::error::{Error, Result};

/// A merge holds one block of each run.
const BLOCK_SIZE: usize = 32 << 10;

/// Only a sorter that has not spilled is ever sent elsewhere.
#[derive(Serialize, Deserialize)]
#[serde(bound(deserialize = "T: DeserializeOwned"))]
pub struct Sorter<T> {
    items: Vec<T>,
    #[serde(skip)]
    weight: usize,
    #[serde(skip)]
    runs: Vec<Vec<Extent>>,
    #[serde(skip)]
    spill: Spill,
}

impl<T> Default for Sorter<T> {
    fn default() -> Self {
        Sorter { items: Vec::new(), weight: 0, runs: Vec::new(), spill: Spill::default() }
    }
}

type Source<'s, T> = Box<dyn Iterator<Item = Result<Cow<'s, T>>> + 's>;

impl<T: Ord + Clone + Serialize + DeserializeOwned> Sorter<T> {
    /// `owned` is what the item holds outside itself, in bytes.
    #[inline]
    pub fn push(&mut self, item: T, owned: usize) {
        self.items.push(item);
        self.weight += size_of::<T>() + owned;
    }

    pub fn append(&mut self, other: Sorter<T>) {
        self.weight += other.weight.max(other.items.len() * size_of::<T>());
        self.items.extend(other.items);
        self.runs.extend(other.runs);
    }

    /// Writes the items out as a sorted run, if they are past a thread's share of memory.
    pub fn spill_if_full(&mut self, memory: &Memory) -> Result<()> {
        if self.weight <= memory.share() {
            return Ok(());
        }
        self.items.sort_unstable();
        let per_block = (self.items.len() * BLOCK_SIZE / self.weight).max(1);
        let blocks = self.items.chunks(per_block).map(|block| {
            let bytes = postcard::to_stdvec(block).map_err(Error::temporary_file)?;
            self.spill.write(&bytes)
        });
        self.runs.push(blocks.collect::<Result<_>>()?);
        self.items.clear();
        self.weight = 0;
        Ok(())
    }

    /// All items in order. It can be called again for another pass.
    pub fn sorted(&mut self) -> Source<'_, T> {
        self.items.sort_unstable();
        let resident: Source<'_, T> = Box::new(self.items.iter().map(|item| Ok(Cow::Borrowed(item))));
        if self.runs.is_empty() {
            return resident;
        }
        merge(self.runs.iter().map(|run| read_run(run)).chain([resident]).collect())
    }
}

fn read_run<'s, T: Clone + DeserializeOwned + 's>(run: &'s [Extent]) -> Source<'s, T> {
    Box::new(run.iter().flat_map(|block| {
        let mut bytes = Vec::new();
        let read = block.read(0..block.length, &mut bytes);
        let (items, failure) =
            match read.and_then(|()| postcard::from_bytes::<Vec<T>>(&bytes).map_err(Error::temporary_file)) {
                Ok(items) => (items, None),
                Err(error) => (Vec::new(), Some(Err(error))),
            };
        items.into_iter().map(|item| Ok(Cow::Owned(item))).chain(failure)
    }))
}

fn merge<'s, T: Ord + Clone>(mut sources: Vec<Source<'s, T>>) -> Source<'s, T> {
    let (mut heads, mut to_advance) = (BinaryHeap::new(), 0..sources.len());
    Box::new(std::iter::from_fn(move || {
        for source in to_advance.by_ref() {
            match sources[source].next() {
                Some(Ok(item)) => heads.push(Reverse((item, source))),
                Some(Err(error)) => return Some(Err(error)),
                None => {}
            }
        }
        let Reverse((item, source)) = heads.pop()?;
        to_advance = source..source + 1;
        Some(Ok(item))
    }))
}
