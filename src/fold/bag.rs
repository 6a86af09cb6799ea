//! A multiset that is read back in order.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::exchange::{Memory, Sorter};
use crate::value::ordinal::Ordinal;
use crate::value::{Arena, Fault, Number, Small};

pub type Counted = (Ordinal, u64);

/// Up to this many items are not counted first, since a small group would spend more on the table than it saves.
const FEW: u64 = 8;

#[derive(Default, Serialize, Deserialize)]
pub struct Bag {
    #[serde(skip)]
    recent: Option<Box<Recent>>,
    /// Each item's sort key, and then its count.
    settled: Sorter,
    pub total: u64,
}

/// Counting repeats here first keeps a column of few values small.
#[derive(Default)]
struct Recent {
    items: HashMap<Ordinal, u64>,
    numbers: HashMap<Small, u64>,
}

fn settle(item: &Ordinal, count: u64, sorter: &mut Sorter) {
    sorter.push(|out| {
        item.write(out);
        out.extend(count.to_le_bytes());
    });
}

impl Bag {
    /// Returns by how many bytes the bag grew.
    #[inline(always)]
    pub fn add(&mut self, item: Ordinal) -> usize {
        let size = size_of::<Counted>() + item.tail.as_ref().map_or(0, |tail| tail.len());
        self.total += 1;
        if self.total <= FEW {
            settle(&item, 1, &mut self.settled);
            return size;
        }
        let count = self.recent.get_or_insert_default().items.entry(item).or_default();
        *count += 1;
        if *count == 1 { size } else { 0 }
    }

    #[inline(always)]
    pub fn add_small(&mut self, number: Small) -> usize {
        let Some(recent) = &mut self.recent else { return self.add(Ordinal::of_number(number.into())) };
        let count = recent.numbers.entry(number).or_default();
        (*count, self.total) = (*count + 1, self.total + 1);
        if *count == 1 { size_of::<Counted>() } else { 0 }
    }

    /// The order in which items settle does not matter, since they are read back sorted.
    pub fn settle(&mut self) {
        let Some(recent) = self.recent.take() else { return };
        let numbers = recent.numbers.into_iter().map(|(number, count)| (Ordinal::of_number(number.into()), count));
        numbers.chain(recent.items).for_each(|(item, count)| settle(&item, count, &mut self.settled));
    }

    pub fn merge(&mut self, other: Bag, memory: &Memory) -> Result<()> {
        self.total += other.total;
        self.settled.append(other.settled);
        self.settled.spill_if_full(memory)
    }

    /// Each different item in order, with its count.
    pub fn counts(&mut self) -> impl Iterator<Item = Result<Counted>> {
        let (mut sorted, mut open) = (self.settled.sorted(), None::<Counted>);
        let mut next = move || {
            while let Some((item, count)) = sorted.next()?.and_then(<[u8]>::split_last_chunk) {
                let (item, count) = (Ordinal::read(item), u64::from_le_bytes(*count));
                match &mut open {
                    Some((same, total)) if *same == item => *total += count,
                    Some(_) => return Ok(open.replace((item, count))),
                    None => open = Some((item, count)),
                }
            }
            Ok(open.take())
        };
        std::iter::from_fn(move || next().transpose())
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
