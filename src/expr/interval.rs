//! A comparison with constant numbers, worked out once for each scale so that a row takes two integer comparisons.

use super::{Comparison, operators};
use crate::batch::{Column, Truths};
use crate::simd::widest;
use crate::value::compare::Tolerance;
use crate::value::{Arena, Number, Small, Truth, Value};

const SCALES: usize = 32;

pub struct Interval {
    /// All of these must hold.
    bounds: Vec<(Comparison, Small)>,
    /// For each scale from 0, the least and the greatest mantissa that is within the bounds.
    mantissas: [(i64, i64); SCALES],
}

impl Interval {
    /// `None` unless the numbers that meet the bounds are one stretch.
    pub fn new(bounds: Vec<(Comparison, Small)>) -> Option<Interval> {
        let mut mantissas = [(0, 0); SCALES];
        for (scale, place) in (0..).zip(&mut mantissas) {
            let (mut least, mut greatest) = (i128::from(i64::MIN), i128::from(i64::MAX));
            for (comparison, bound) in &bounds {
                let (floor, ceiling) = neighbours(*bound, scale);
                let (from, to) = match comparison {
                    Comparison::Equal => (ceiling, floor),
                    Comparison::Less => (least, ceiling - 1),
                    Comparison::AtMost => (least, floor),
                    Comparison::Greater => (floor + 1, greatest),
                    Comparison::AtLeast => (ceiling, greatest),
                    Comparison::NotEqual => return None,
                };
                (least, greatest) = (least.max(from), greatest.min(to));
            }
            *place = if least <= greatest { (least as i64, greatest as i64) } else { (1, 0) };
        }
        Some(Interval { bounds, mantissas })
    }

    #[inline(never)]
    pub fn holds_of_each<'a>(&self, column: Column<'a>, arena: &'a Arena) -> Truths<'a> {
        let Some(decimals) = column.decimals else {
            return Truths::of_each(column, arena, |value| self.holds(value, arena));
        };
        let (truths, stretch) =
            (arena.alloc_slice_fill_copy(decimals.mantissas.len(), Truth::False), self.mantissas[decimals.scale]);
        widest!(_ => mark(decimals.mantissas, stretch, truths));
        decimals.others.iter().for_each(|row| truths[*row as usize] = self.holds(column.at(*row as usize), arena));
        Truths::new(truths)
    }

    #[inline(always)]
    fn holds<'a>(&self, value: &Value<'a>, arena: &'a Arena) -> Truth {
        match value.small().and_then(|small| Some((small.mantissa, self.mantissas.get(small.scale as usize)?))) {
            Some((mantissa, stretch)) => is_within(mantissa, *stretch),
            None => self.holds_in_general(value, arena),
        }
    }

    #[inline(never)]
    fn holds_in_general<'a>(&self, value: &Value<'a>, arena: &'a Arena) -> Truth {
        let meets = |(comparison, bound): &(Comparison, Small)| {
            operators::compare(*comparison, value, &Value::Number(Number::from(*bound)), &Tolerance::NONE, arena)
        };
        operators::any_of(self.bounds.iter().map(meets), false).into()
    }
}

#[inline(always)]
fn is_within(mantissa: i64, (least, greatest): (i64, i64)) -> Truth {
    Truth::from((least <= mantissa) & (mantissa <= greatest))
}

#[inline(always)]
fn mark(mantissas: &[i64], stretch: (i64, i64), truths: &mut [Truth]) {
    for (mantissa, truth) in mantissas.iter().zip(truths) {
        *truth = is_within(*mantissa, stretch);
    }
}

/// The mantissas at `scale` that are next below and above `number`, or twice its own. Far past an `i64` they are cut.
fn neighbours(number: Small, scale: i32) -> (i128, i128) {
    let (mantissa, shift) = (i128::from(number.mantissa), scale - i32::from(number.scale));
    let power = 10i128.pow(shift.unsigned_abs().min(19));
    let floor = if shift >= 0 { mantissa * power } else { mantissa.div_euclid(power) };
    (floor, floor + i128::from(shift < 0 && mantissa % power != 0))
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::Comparison::{AtLeast, AtMost, Equal, Greater, Less};
    use super::*;

    fn number(rng: &mut Rng) -> Small {
        let (few, power) = (rng.i64(-2..3), 10i64.pow(rng.u32(..19)));
        let mantissas = [few, few * power, few * power + rng.i64(-1..2), rng.i64(..), i64::MIN, i64::MAX];
        Small { mantissa: mantissas[rng.usize(..mantissas.len())], scale: rng.i16(-4..40) }
    }

    #[test]
    fn an_interval_agrees_with_its_comparisons() {
        let (mut rng, arena) = (Rng::with_seed(1), Arena::new());
        for _ in 0..2_000 {
            let bound = |rng: &mut Rng| (rng.choice([Equal, Less, AtMost, Greater, AtLeast]).unwrap(), number(rng));
            let interval = Interval::new((0..rng.usize(1..3)).map(|_| bound(&mut rng)).collect()).unwrap();
            let numbers = (0..20).map(|_| number(&mut rng)).chain([interval.bounds[0].1]);
            let values: Vec<_> =
                numbers.map(|number| Value::Number(number.into())).chain([Value::Null, Value::Cell("1")]).collect();
            let values = &*arena.alloc_slice_copy(&values[rng.usize(..20)..]);
            let plain: Vec<Truth> = values.iter().map(|value| interval.holds_in_general(value, &arena)).collect();
            for column in [Column::new(values), Column::new(values).with_decimals(&arena)] {
                assert_eq!(
                    interval.holds_of_each(column, &arena).stored(),
                    plain,
                    "{values:?} against {:?}",
                    interval.bounds
                );
            }
        }
    }
}
