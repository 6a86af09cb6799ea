//! Spearman's correlation: that of the ranks, in which ties share their mean rank.

use serde::{Deserialize, Serialize};

use super::Finish;
use super::moments::Totals;
use super::sorted_words::SortedWords;
use super::sum::Sum;
use crate::error::Result;
use crate::exchange::Memory;
use crate::value::{Fixed, Number, Value};

type Word = [u8; 8];
type Pair = [u8; 16];

#[derive(Default, Serialize, Deserialize)]
pub struct Pairs {
    pairs: SortedWords<16>,
    /// The first of each pair again, so that the size of a tie is known ahead of its pairs.
    firsts: SortedWords<8>,
}

/// The items that have one value.
struct Tie {
    count: u64,
    /// Twice their mean rank, which is a whole number.
    rank: u64,
}

/// Bytes that sort as the float does.
fn word_of(float: f64) -> Word {
    // Adding 0 makes one value of the two zeros.
    let bits = (float + 0.0).to_bits();
    (if float < 0.0 { !bits } else { bits | 1 << 63 }).to_be_bytes()
}

fn pair_of(first: Word, second: Word) -> Pair {
    std::array::from_fn(|at| if at < 8 { first[at] } else { second[at - 8] })
}

fn words_of(pair: Pair) -> [Word; 2] {
    [std::array::from_fn(|at| pair[at]), std::array::from_fn(|at| pair[at + 8])]
}

fn ties(mut words: impl Iterator<Item = Result<Word>>) -> impl Iterator<Item = Result<Tie>> {
    let mut ahead = None;
    let mut before = 0;
    let mut next = move || {
        let Some(word) = ahead.take().map(Ok).or_else(|| words.next()).transpose()? else { return Ok(None) };
        let mut count = 1;
        for other in words.by_ref() {
            ahead = Some(other?).filter(|other| *other != word);
            if ahead.is_some() {
                break;
            }
            count += 1;
        }
        let rank = 2 * before + count + 1;
        before += count;
        Ok(Some(Tie { count, rank }))
    };
    std::iter::from_fn(move || next().transpose())
}

impl Pairs {
    /// Returns by how many bytes it grew.
    pub fn add(&mut self, first: f64, second: f64) -> usize {
        self.pairs.push(pair_of(word_of(first), word_of(second)));
        self.firsts.push(word_of(first));
        size_of::<Pair>() + size_of::<Word>()
    }

    pub fn merge(&mut self, other: Pairs, memory: &Memory) -> Result<()> {
        self.pairs.merge(other.pairs, memory)?;
        self.firsts.merge(other.firsts, memory)
    }

    /// Each pair turned round, with its first value replaced by that value's rank.
    fn ranked(&mut self, memory: Option<&Memory>) -> Result<Pairs> {
        let mut turned = Pairs::default();
        let mut pairs = self.pairs.sorted();
        for tie in ties(self.firsts.sorted()) {
            let tie = tie?;
            for pair in pairs.by_ref().take(tie.count as usize) {
                let [_, second] = words_of(pair?);
                turned.pairs.push(pair_of(second, tie.rank.to_be_bytes()));
                turned.firsts.push(second);
                if let Some(memory) = memory {
                    turned.pairs.spill_if_full(memory)?;
                    turned.firsts.spill_if_full(memory)?;
                }
            }
        }
        Ok(turned)
    }

    pub fn spearman<'a>(&mut self, count: u64, finish: &Finish<'a>) -> Result<Value<'a>> {
        let mut turned = self.ranked(finish.memory)?;
        let mut sums: [Sum; 5] = Default::default();
        let mut pairs = turned.pairs.sorted();
        for tie in ties(turned.firsts.sorted()) {
            let tie = tie?;
            let second = i128::from(tie.rank);
            for pair in pairs.by_ref().take(tie.count as usize) {
                let [_, rank] = words_of(pair?);
                let first = i128::from(u64::from_be_bytes(rank));
                for (sum, mantissa) in
                    sums.iter_mut().zip([first, first * first, second, second * second, first * second])
                {
                    sum.add(Number::Wide(&Fixed { mantissa, scale: 0 }));
                }
            }
        }
        let arena = finish.arena;
        let sums = sums.iter().map(|sum| sum.total(arena)).collect();
        let totals = Totals { count: Number::from(count as i64), sums, arena };
        Ok(totals.correlation().map(Value::Number).into())
    }
}
