//! What follows from the scores of the two classes in order: AUC, average precision and calibration.

use serde::{Deserialize, Serialize};

use super::Finish;
use super::sorted_words::SortedWords;
use crate::error::Result;
use crate::exchange::Memory;
use crate::value::{Fault, Fixed, Number, Value};

const DEFAULT_BINS: f64 = 10.0;

#[derive(Default, Serialize, Deserialize)]
pub struct Scores {
    /// Those below 0, and the others. With no sign to store, a word has a bit to spare for the class.
    by_sign: [SortedWords<8>; 2],
    /// Of the negative class, and of the positive.
    counts: [u64; 2],
}

/// The records that have one score.
struct Tie {
    score: f64,
    negatives: u64,
    positives: u64,
}

impl Scores {
    /// Returns by how many bytes it grew.
    #[inline(always)]
    pub fn add(&mut self, actual: bool, score: f64) -> usize {
        // Below 0, the larger size comes first.
        let size = if score < 0.0 { !score.to_bits() } else { score.to_bits() };
        self.by_sign[usize::from(score >= 0.0)].push((size << 1 | u64::from(actual)).to_be_bytes());
        self.counts[usize::from(actual)] += 1;
        size_of::<f64>()
    }

    pub fn merge(&mut self, other: Scores, memory: &Memory) -> Result<()> {
        for (at, scores) in other.by_sign.into_iter().enumerate() {
            self.by_sign[at].merge(scores, memory)?;
            self.counts[at] += other.counts[at];
        }
        Ok(())
    }

    /// From the lowest score to the highest.
    #[inline(always)]
    fn for_each_tie(&mut self, mut visit: impl FnMut(Tie)) -> Result<()> {
        let mut tie = Tie { score: f64::NAN, negatives: 0, positives: 0 };
        for (words, flip) in self.by_sign.iter_mut().zip([u64::MAX, 0]) {
            for word in words.sorted() {
                let word = u64::from_be_bytes(word?);
                let score = f64::from_bits(word >> 1 ^ flip);
                if score != tie.score {
                    let whole = std::mem::replace(&mut tie, Tie { score, negatives: 0, positives: 0 });
                    if !whole.score.is_nan() {
                        visit(whole);
                    }
                }
                tie.positives += word & 1;
                tie.negatives += !word & 1;
            }
        }
        visit(tie);
        Ok(())
    }

    /// The share of the pairs of a positive and a negative that are in the right order. A tie counts as half.
    pub fn auc<'a>(&mut self, finish: &Finish<'a>) -> Result<Value<'a>> {
        let pairs = i128::from(self.counts[0]) * i128::from(self.counts[1]);
        if pairs == 0 {
            return Ok(Value::Null);
        }
        let mut negatives_below = 0;
        let mut halves = 0;
        self.for_each_tie(|tie| {
            halves += i128::from(tie.positives) * i128::from(2 * negatives_below + tie.negatives);
            negatives_below += tie.negatives;
        })?;
        let whole = |mantissa| Number::from_fixed(Fixed { mantissa, scale: 0 }, finish.arena);
        Ok(whole(halves).divided_by(whole(2 * pairs), finish.arena).map_or_else(Value::from, Value::Number))
    }

    pub fn average_precision<'a>(&mut self) -> Result<Value<'a>> {
        if self.counts.contains(&0) {
            return Ok(Value::Null);
        }
        let all_positives = self.counts[1];
        let [mut negatives_left, mut positives_left] = self.counts;
        let mut sum = 0.0;
        self.for_each_tie(|tie| {
            let precision = positives_left as f64 / (positives_left + negatives_left) as f64;
            sum += precision * tie.positives as f64;
            negatives_left -= tie.negatives;
            positives_left -= tie.positives;
        })?;
        Ok(Value::Number(Number::approximate(sum / all_positives as f64)))
    }

    /// Each bin includes its upper end, and the first 0 too.
    pub fn ece<'a>(&mut self, finish: &Finish<'a>) -> Result<Value<'a>> {
        let bins = finish.setting.and_then(|bins| bins.number().ok()).map_or(DEFAULT_BINS, Number::to_f64);
        let mut are_probabilities = true;
        let mut bin = 1.0;
        let mut gap_in_bin = 0.0;
        let mut gaps = 0.0;
        self.for_each_tie(|tie| {
            are_probabilities &= (0.0..=1.0).contains(&tie.score);
            if tie.score > bin / bins {
                gaps += f64::abs(std::mem::take(&mut gap_in_bin));
                // The product may be rounded up past the edge on which the score lies.
                bin = (tie.score * bins).floor();
                bin += f64::from(tie.score > bin / bins);
            }
            gap_in_bin += tie.positives as f64 - tie.score * (tie.positives + tie.negatives) as f64;
        })?;
        if !are_probabilities {
            return Ok(Value::from(Fault::NotAProbability));
        }
        let records = (self.counts[0] + self.counts[1]) as f64;
        Ok(Value::Number(Number::approximate((gaps + gap_in_bin.abs()) / records)))
    }
}
