//! A multiset that is read back in order.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::exchange::{Memory, Sorter};
use crate::value::ordinal::Ordinal;
use crate::value::{Arena, Fault, Number, Small};

pub type Counted = (Ordinal, u64);

#[derive(Default, Serialize, Deserialize)]
pub struct Bag {
    /// Counting repeats here first keeps a column of few values small.
    #[serde(skip)]
    recent: HashMap<Ordinal, u64>,
    #[serde(skip)]
    recent_small: HashMap<Small, u64>,
    settled: Sorter<Counted>,
    pub total: u64,
}

fn owned_size(item: &Ordinal) -> usize {
    item.tail.as_ref().map_or(0, |tail| tail.len())
}

impl Bag {
    /// Returns by how many bytes the bag grew.
    #[inline(always)]
    pub fn add(&mut self, item: Ordinal) -> usize {
        let size = size_of::<Counted>() + owned_size(&item);
        let count = self.recent.entry(item).or_default();
        (*count, self.total) = (*count + 1, self.total + 1);
        if *count == 1 { size } else { 0 }
    }

    #[inline(always)]
    pub fn add_small(&mut self, number: Small) -> usize {
        let count = self.recent_small.entry(number).or_default();
        (*count, self.total) = (*count + 1, self.total + 1);
        if *count == 1 { size_of::<Counted>() } else { 0 }
    }

    /// The order in which items settle does not matter, since they are read back sorted.
    pub fn settle(&mut self) {
        let small = std::mem::take(&mut self.recent_small)
            .into_iter()
            .map(|(number, count)| (Ordinal::of_number(number.into()), count));
        for (item, count) in small.chain(std::mem::take(&mut self.recent)) {
            let owned = owned_size(&item);
            self.settled.push((item, count), owned);
        }
    }

    pub fn merge(&mut self, other: Bag, memory: &Memory) -> Result<()> {
        self.total += other.total;
        self.settled.append(other.settled);
        self.settled.spill_if_full(memory)
    }

    /// Each different item in order, with its count.
    pub fn counts(&mut self) -> impl Iterator<Item = Result<Counted>> {
        let mut sorted = self.settled.sorted().peekable();
        std::iter::from_fn(move || {
            Some(sorted.next()?.map(|first| {
                let (item, mut count) = first.into_owned();
                while let Some(Ok(more)) = sorted.next_if(|next| next.as_ref().is_ok_and(|next| next.0 == item)) {
                    count += more.1;
                }
                (item, count)
            }))
        })
    }

    /// The quantile of a bag of numbers that is not empty, by linear interpolation.
    pub fn quantile<'a>(&mut self, share: Number<'a>, arena: &'a Arena) -> Result<Result<Number<'a>, Fault>> {
        let place = || {
            let rank = share.times(Number::from(self.total as i64 - 1), arena)?;
            let whole = rank.round(0, bigdecimal::RoundingMode::Floor, arena)?;
            Ok((whole.to_i64().ok_or(Fault::OutOfRange)? as u64, rank.minus(whole, arena)?))
        };
        let (rank, fraction) = match place() {
            Ok(place) => place,
            Err(fault) => return Ok(Err(fault)),
        };
        let (low, high) = self.neighbours(rank, arena)?;
        Ok(interpolate(low, high, fraction, arena))
    }

    /// The numbers at `rank` and after it, counting from 0.
    fn neighbours<'a>(&mut self, rank: u64, arena: &'a Arena) -> Result<(Number<'a>, Number<'a>)> {
        let (mut passed, mut low) = (0, None);
        for counted in self.counts() {
            let (item, count) = counted?;
            passed += count;
            if passed > rank {
                let number = item.to_number(arena);
                let low = *low.get_or_insert(number);
                if passed > rank + 1 {
                    return Ok((low, number));
                }
            }
        }
        let last = low.unwrap_or(Number::NaN);
        Ok((last, last))
    }
}

fn interpolate<'a>(
    low: Number<'a>,
    high: Number<'a>,
    fraction: Number<'a>,
    arena: &'a Arena,
) -> Result<Number<'a>, Fault> {
    if low.equals(high) || fraction.equals(Number::from(0)) {
        return Ok(low);
    }
    let rest = Number::from(1).minus(fraction, arena)?;
    low.times(rest, arena)?.plus(high.times(fraction, arena)?, arena)
}
