//! How far a distribution is from the baseline's.

use super::Fold;
use super::bag::Bag;
use crate::error::Result;
use crate::value::ordinal::Ordinal;
use crate::value::{Arena, Fixed, Number, Value};

const LEAST_SHARE: f64 = 0.0001;

/// Calls `visit` in order with each item of either bag, and its count in both.
fn side_by_side(new: &mut Bag, old: &mut Bag, mut visit: impl FnMut(&Ordinal, [u64; 2])) -> Result<()> {
    let mut sides = [new.counts(), old.counts()];
    let mut heads = [sides[0].next().transpose()?, sides[1].next().transpose()?];
    while let Some(least) = heads.iter().flatten().map(|(item, _)| item).min().cloned() {
        let mut counts = [0; 2];
        for side in 0..2 {
            if let Some((_, count)) = heads[side].take_if(|(item, _)| *item == least) {
                (counts[side], heads[side]) = (count, sides[side].next().transpose()?);
            }
        }
        visit(&least, counts);
    }
    Ok(())
}

/// The two-sample Kolmogorov-Smirnov statistic.
pub fn ks<'a>(new: &mut Fold, old: &mut Fold, arena: &'a Arena) -> Result<Value<'a>> {
    let sizes = [new.count, old.count].map(i128::from);
    let (mut passed, mut widest) = ([0i128; 2], 0);
    side_by_side(&mut new.bags()[0], &mut old.bags()[0], |_, counts| {
        passed = [0, 1].map(|side| passed[side] + i128::from(counts[side]));
        widest = (passed[0] * sizes[1] - passed[1] * sizes[0]).abs().max(widest);
    })?;
    let whole = |mantissa| Number::from_fixed(Fixed { mantissa, scale: 0 }, arena);
    Ok(whole(widest).divided_by(whole(sizes[0] * sizes[1]), arena).map_or_else(Value::from, Value::Number))
}

/// The population stability index. Numbers fall into bins that end at, and include, the baseline's
/// deciles. A number at which several deciles fall is a bin of its own, and so is any other value.
pub fn psi<'a>(new: &mut Fold, old: &mut Fold, arena: &'a Arena) -> Result<Value<'a>> {
    let sizes = [new.count, old.count];
    let term = |counts: [u64; 2]| {
        let [now, before] = [0, 1].map(|side| (counts[side] as f64 / sizes[side] as f64).max(LEAST_SHARE));
        (now - before) * libm::log(now / before)
    };
    let ([new_numbers, new_others], [old_numbers, old_others]) = (new.bags(), old.bags());
    let tenths = [1, 2, 3, 4, 5, 6, 7, 8, 9].map(|mantissa| Number::Small { mantissa, scale: 1 });
    let deciles = (old_numbers.total > 0).then(|| old_numbers.quantiles(tenths, arena)).transpose()?;
    let edges: Vec<Ordinal> = match deciles.into_iter().flatten().map(|edge| edge.map(Ordinal::of_number)).collect() {
        Ok(edges) => edges,
        Err(fault) => return Ok(Value::from(fault)),
    };
    let mut bins = [[0; 2]; 10];
    side_by_side(new_numbers, old_numbers, |number, counts| {
        let below = edges.partition_point(|edge| edge < number);
        let bin = &mut bins[below + usize::from(edges.get(below + 1) == Some(number))];
        *bin = [0, 1].map(|side| bin[side] + counts[side]);
    })?;
    let mut index: f64 = bins.into_iter().map(term).sum();
    side_by_side(new_others, old_others, |_, counts| index += term(counts))?;
    Ok(Value::Number(Number::approximate(index)))
}
