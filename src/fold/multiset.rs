//! A multiset that is read back in order.

use std::hash::Hash;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::column::Decimals;
use crate::error::Result;
use crate::exchange::{Memory, Sorter};
use crate::value::ordinal::Ordinal;
use crate::value::{Arena, Fault, Number, Small};

pub type Counted = (Ordinal, u64);

/// Up to this many items are not counted first, since a small group would spend more on the table than it saves.
const FEW: u64 = 8;
/// Counting also stops if nearly all of this many items have been different.
const TRIAL: u64 = 8_192;

#[derive(Default, Serialize, Deserialize)]
pub struct Multiset {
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

/// Counts an item, and says whether it is the first of its kind.
#[inline(always)]
fn is_first<T: Hash + Eq>(counts: &mut HashMap<T, u64>, item: T) -> bool {
    let count = counts.entry(item).or_default();
    *count += 1;
    *count == 1
}

impl Multiset {
    /// Returns by how many bytes the multiset grew.
    #[inline(always)]
    pub fn add(&mut self, item: Ordinal) -> usize {
        let size = size_of::<Counted>() + item.tail.as_ref().map_or(0, |tail| tail.len());
        match self.counter() {
            Some(recent) => size * usize::from(is_first(&mut recent.items, item)),
            None => {
                settle(&item, 1, &mut self.settled);
                size
            }
        }
    }

    pub fn add_many(&mut self, item: Ordinal, count: u64) -> usize {
        if count == 1 {
            return self.add(item);
        }
        self.total += count;
        let known = self.recent.get_or_insert_default().items.entry(item).or_default();
        *known += count;
        size_of::<Counted>() * usize::from(*known == count)
    }

    #[inline(always)]
    pub fn add_small(&mut self, number: Small) -> usize {
        match self.counter() {
            Some(recent) => size_of::<Counted>() * usize::from(is_first(&mut recent.numbers, number)),
            None => {
                settle(&Ordinal::of_number(number.into()), 1, &mut self.settled);
                size_of::<Counted>()
            }
        }
    }

    /// Takes a column with no nulls. Where its numbers lie close together, they are first counted in a plain table.
    pub fn add_decimals(&mut self, decimals: &Decimals<'_>) -> usize {
        let rows = decimals.mantissas.len();
        let least = decimals.mantissas.iter().copied().min().unwrap_or(0);
        let greatest = decimals.mantissas.iter().copied().max().unwrap_or(0);
        let span = greatest.abs_diff(least);
        let Some(recent) = self.recent.as_deref_mut().filter(|_| span < 2 * rows as u64 && self.total >= TRIAL) else {
            return (0..rows).map(|row| self.add_small(decimals.small(row))).sum();
        };
        let mut counts = vec![0u32; span as usize + 1];
        for mantissa in decimals.mantissas {
            counts[mantissa.abs_diff(least) as usize] += 1;
        }
        let known = recent.numbers.len();
        for (mantissa, count) in (least..=greatest).zip(counts).filter(|(_, count)| *count > 0) {
            *recent.numbers.entry(Small { mantissa, scale: decimals.scale.into() }).or_default() += u64::from(count);
        }
        self.total += rows as u64;
        (recent.numbers.len() - known) * size_of::<Counted>()
    }

    /// Adds one to the total, and gives the tables to count that item in, if any.
    #[inline(always)]
    fn counter(&mut self) -> Option<&mut Recent> {
        self.total += 1;
        if self.total == FEW || self.total == TRIAL {
            self.review_counting();
        }
        self.recent.as_deref_mut()
    }

    #[cold]
    fn review_counting(&mut self) {
        match &self.recent {
            None => self.recent = Some(Box::default()),
            Some(recent) if (recent.items.len() + recent.numbers.len()) as u64 > TRIAL * 15 / 16 => self.settle(),
            Some(_) => {}
        }
    }

    /// The order in which items settle does not matter, since they are read back sorted.
    pub fn settle(&mut self) {
        if let Some(recent) = self.recent.take() {
            let numbers = recent.numbers.into_iter().map(|(number, count)| (Ordinal::of_number(number.into()), count));
            numbers.chain(recent.items).for_each(|(item, count)| settle(&item, count, &mut self.settled));
        }
        self.settled.sort_ahead();
    }

    pub fn merge(&mut self, other: Multiset, memory: &Memory) -> Result<()> {
        self.total += other.total;
        self.settled.append(other.settled);
        self.settled.spill_if_full(memory)
    }

    /// Each different item in order, with its count.
    pub fn counts(&mut self) -> impl Iterator<Item = Result<Counted>> {
        let mut sorted = self.settled.sorted();
        let mut open: Option<Counted> = None;
        let mut next = move || {
            while let Some((item, count)) = sorted.next()?.and_then(<[u8]>::split_last_chunk) {
                let item = Ordinal::read(item);
                let count = u64::from_le_bytes(*count);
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

    /// The quantiles of a multiset of numbers that is not empty, by linear interpolation. The shares must ascend.
    pub fn quantiles<'a, const N: usize>(
        &mut self,
        shares: [Number<'a>; N],
        arena: &'a Arena,
    ) -> Result<[Result<Number<'a>, Fault>; N]> {
        let last = self.total - 1;
        let places = shares.map(|share| {
            let rank = share.times(Number::from(last as i64), arena)?;
            let whole = rank.round(0, bigdecimal::RoundingMode::Floor, arena)?;
            Ok((whole.to_i64().ok_or(Fault::OutOfRange)? as u64, rank.minus(whole, arena)?))
        });
        let ranks = places.map(|place| place.map_or(0, |(rank, _)| rank));
        let [lows, highs] = self.numbers_at([ranks, ranks.map(|rank| last.min(rank + 1))], arena)?;
        Ok(std::array::from_fn(|at| interpolate(lows[at], highs[at], places[at]?.1, arena)))
    }

    /// The numbers at two series of ascending ranks, which count from 0, in one pass.
    fn numbers_at<'a, const N: usize>(
        &mut self,
        ranks: [[u64; N]; 2],
        arena: &'a Arena,
    ) -> Result<[[Number<'a>; N]; 2]> {
        let mut numbers = [[Number::NaN; N]; 2];
        let mut found = [0; 2];
        let mut passed = 0;
        let mut sorted = self.settled.sorted();
        while found != [N; 2]
            && let Some((item, count)) = sorted.next()?.and_then(<[u8]>::split_last_chunk)
        {
            passed += u64::from_le_bytes(*count);
            for ((ranks, numbers), found) in ranks.iter().zip(&mut numbers).zip(&mut found) {
                while ranks.get(*found).is_some_and(|rank| *rank < passed) {
                    numbers[*found] = Ordinal::read(item).to_number(arena);
                    *found += 1;
                }
            }
        }
        Ok(numbers)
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
