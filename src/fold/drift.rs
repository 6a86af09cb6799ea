//! How far a distribution is from the baseline's.

use super::Fold;
use super::multiset::Multiset;
use crate::error::Result;
use crate::value::ordinal::Ordinal;
use crate::value::{Arena, Fixed, Number, Value};

/// The share that an empty bin is given, so that its logarithm is finite.
const LEAST_SHARE: f64 = 0.0001;

/// Calls `visit` in order with each item of either multiset, and its count in both.
fn side_by_side(new: &mut Multiset, old: &mut Multiset, mut visit: impl FnMut(&Ordinal, [u64; 2])) -> Result<()> {
    let mut sides = [new.counts(), old.counts()];
    let mut heads = [sides[0].next().transpose()?, sides[1].next().transpose()?];
    while let Some(least) = heads.iter().flatten().map(|(item, _)| item).min().cloned() {
        let mut counts = [0; 2];
        for side in 0..2 {
            if let Some((_, count)) = heads[side].take_if(|(item, _)| *item == least) {
                counts[side] = count;
                heads[side] = sides[side].next().transpose()?;
            }
        }
        visit(&least, counts);
    }
    Ok(())
}

/// The two-sample Kolmogorov-Smirnov statistic.
pub fn ks<'a>(new: &mut Fold, old: &mut Fold, arena: &'a Arena) -> Result<Value<'a>> {
    let new_size = i128::from(new.count);
    let old_size = i128::from(old.count);

    // Gaps are scaled by the product of the sizes, which keeps them whole numbers.
    let mut new_passed = 0;
    let mut old_passed = 0;
    let mut widest_gap = 0;
    side_by_side(&mut new.multisets()[0], &mut old.multisets()[0], |_, [new_count, old_count]| {
        new_passed += i128::from(new_count);
        old_passed += i128::from(old_count);
        let gap = i128::abs(new_passed * old_size - old_passed * new_size);
        widest_gap = gap.max(widest_gap);
    })?;

    let whole = |mantissa| Number::from_fixed(Fixed { mantissa, scale: 0 }, arena);
    let distance = whole(widest_gap).divided_by(whole(new_size * old_size), arena);
    Ok(distance.map_or_else(Value::from, Value::Number))
}

/// The population stability index. Numbers fall into bins that end at, and include, the baseline's
/// deciles. A number at which several deciles fall is a bin of its own, and so is any other value.
pub fn psi<'a>(new: &mut Fold, old: &mut Fold, arena: &'a Arena) -> Result<Value<'a>> {
    let sizes = [new.count, old.count];
    let term = |counts: [u64; 2]| {
        let [now, before] = [0, 1].map(|side| (counts[side] as f64 / sizes[side] as f64).max(LEAST_SHARE));
        (now - before) * libm::log(now / before)
    };
    let [new_numbers, new_others] = new.multisets();
    let [old_numbers, old_others] = old.multisets();

    let mut edges = Vec::new();
    if old_numbers.total > 0 {
        let tenths = [1, 2, 3, 4, 5, 6, 7, 8, 9].map(|mantissa| Number::Small { mantissa, scale: 1 });
        for decile in old_numbers.quantiles(tenths, arena)? {
            match decile {
                Ok(decile) => edges.push(Ordinal::of_number(decile)),
                Err(fault) => return Ok(Value::from(fault)),
            }
        }
    }

    let mut bins = [[0; 2]; 10];
    side_by_side(new_numbers, old_numbers, |number, [new_count, old_count]| {
        let below = edges.partition_point(|edge| edge < number);
        let is_repeated_edge = edges.get(below + 1) == Some(number);
        let bin = &mut bins[below + usize::from(is_repeated_edge)];
        bin[0] += new_count;
        bin[1] += old_count;
    })?;

    let mut index: f64 = bins.into_iter().map(term).sum();
    side_by_side(new_others, old_others, |_, counts| index += term(counts))?;
    Ok(Value::Number(Number::approximate(index)))
}
