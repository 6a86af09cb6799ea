//! A comparison with constant numbers, worked out beforehand so that a row takes two plain comparisons.

use std::str::FromStr;

use super::{Comparison, operators};
use crate::column::{Column, Precision, Truths};
use crate::simd::widest;
use crate::value::compare::Tolerance;
use crate::value::{Arena, Number, Small, Truth, Value};

const SCALES: usize = 32;

pub struct Interval {
    /// All of these must hold.
    bounds: Vec<(Comparison, Small)>,
    /// For each scale from 0, the mantissas that are within the bounds.
    mantissas: [Limits<i64>; SCALES],
    /// The floats that are nearest to the bounds.
    singles: Limits<f32>,
    doubles: Limits<f64>,
}

#[derive(Clone, Copy, Default)]
struct Limits<T> {
    least: T,
    greatest: T,
}

impl Interval {
    /// `None` unless the numbers that meet the bounds are one stretch.
    pub fn new(bounds: Vec<(Comparison, Small)>) -> Option<Interval> {
        let mut mantissas = [Limits::default(); SCALES];
        for (scale, limits) in (0..).zip(&mut mantissas) {
            *limits = mantissas_within(&bounds, scale)?;
        }
        Some(Interval { mantissas, singles: nearest_floats(&bounds)?, doubles: nearest_floats(&bounds)?, bounds })
    }

    #[inline(never)]
    pub fn holds_of_each<'a>(&self, column: Column<'a>, arena: &'a Arena) -> Truths<'a> {
        let unknown = |rows: usize| arena.alloc_slice_fill_copy(rows, Truth::Unknown);
        match column {
            Column::Decimals(decimals) => {
                let limits = self.mantissas[usize::from(decimals.scale)];
                let truths = unknown(decimals.mantissas.len());
                widest!(_ => mark(decimals.mantissas, truths, |mantissa| limits.includes(mantissa)));
                decimals.nulls.overwrite(truths, Truth::Unknown);
                Truths::new(truths)
            }
            Column::Floats(floats) => {
                let truths = unknown(floats.len());
                match floats.values {
                    Precision::Single(values) => {
                        widest!(_ => mark(values, truths, |float| self.singles.decides(float)))
                    }
                    Precision::Double(values) => {
                        widest!(_ => mark(values, truths, |float| self.doubles.decides(float)))
                    }
                }
                for row in Truths::new(truths).rows(truths.len(), |truth| truth == Truth::Unknown) {
                    truths[row as usize] = self.holds(&floats.get(row as usize), arena);
                }
                floats.nulls.overwrite(truths, Truth::Unknown);
                Truths::new(truths)
            }
            _ => Truths::of_each(column, arena, |value| self.holds(value, arena)),
        }
    }

    /// True or false if that is so of every number from `low` to `high`, and otherwise unknown.
    pub fn holds_throughout(&self, low: f64, high: f64) -> Truth {
        let Limits { least, greatest } = self.doubles;
        if high < least || greatest < low {
            Truth::False
        } else if least < low && high < greatest {
            Truth::True
        } else {
            Truth::Unknown
        }
    }

    #[inline(always)]
    pub fn holds<'a>(&self, value: &Value<'a>, arena: &'a Arena) -> Truth {
        if let Some(small) = value.small()
            && let Some(limits) = self.mantissas.get(small.scale as usize)
        {
            return limits.includes(small.mantissa);
        }
        self.holds_in_general(value, arena)
    }

    #[inline(never)]
    fn holds_in_general<'a>(&self, value: &Value<'a>, arena: &'a Arena) -> Truth {
        let meets = |(comparison, bound): &(Comparison, Small)| {
            operators::compare(*comparison, value, &Value::Number(Number::from(*bound)), &Tolerance::NONE, arena)
        };
        operators::any_of(self.bounds.iter().map(meets), false).into()
    }
}

impl<T: PartialOrd + Copy> Limits<T> {
    #[inline(always)]
    fn includes(self, mantissa: T) -> Truth {
        Truth::from((self.least <= mantissa) & (mantissa <= self.greatest))
    }

    /// Rounding keeps the order of numbers. So only NaN, and a float that is the nearest to a bound, are left unknown.
    #[inline(always)]
    fn decides(self, float: T) -> Truth {
        let is_inside = (self.least < float) & (float < self.greatest);
        let is_outside = (float < self.least) | (self.greatest < float);
        if is_inside | is_outside { Truth::from(is_inside) } else { Truth::Unknown }
    }
}

#[inline(always)]
fn mark<T: Copy>(numbers: &[T], truths: &mut [Truth], of_number: impl Fn(T) -> Truth) {
    for (number, truth) in numbers.iter().zip(truths) {
        *truth = of_number(*number);
    }
}

fn mantissas_within(bounds: &[(Comparison, Small)], scale: i32) -> Option<Limits<i64>> {
    let mut least = i128::from(i64::MIN);
    let mut greatest = i128::from(i64::MAX);
    for (comparison, bound) in bounds {
        let (floor, ceiling) = neighbours(*bound, scale);
        match comparison {
            Comparison::Less => greatest = greatest.min(ceiling - 1),
            Comparison::AtMost => greatest = greatest.min(floor),
            Comparison::Greater => least = least.max(floor + 1),
            Comparison::AtLeast => least = least.max(ceiling),
            Comparison::Equal => {
                least = least.max(ceiling);
                greatest = greatest.min(floor);
            }
            Comparison::NotEqual => return None,
        }
    }
    Some(if least <= greatest {
        Limits { least: least as i64, greatest: greatest as i64 }
    } else {
        Limits { least: 1, greatest: 0 }
    })
}

fn nearest_floats<T: FromStr + PartialOrd + Copy>(bounds: &[(Comparison, Small)]) -> Option<Limits<T>> {
    let mut limits: Limits<T> = Limits { least: "-inf".parse().ok()?, greatest: "inf".parse().ok()? };
    for (comparison, bound) in bounds {
        let nearest: T = format!("{}e{}", bound.mantissa, -bound.scale).parse().ok()?;
        if !matches!(comparison, Comparison::Less | Comparison::AtMost) && nearest > limits.least {
            limits.least = nearest;
        }
        if !matches!(comparison, Comparison::Greater | Comparison::AtLeast) && nearest < limits.greatest {
            limits.greatest = nearest;
        }
    }
    Some(limits)
}

/// The mantissas at `scale` that are next below and above `number`, or twice its own. Far past an `i64` they are cut.
fn neighbours(number: Small, scale: i32) -> (i128, i128) {
    let mantissa = i128::from(number.mantissa);
    let shift = scale - i32::from(number.scale);
    let power = 10i128.pow(shift.unsigned_abs().min(19));
    let floor = if shift >= 0 { mantissa * power } else { mantissa.div_euclid(power) };
    (floor, floor + i128::from(shift < 0 && mantissa % power != 0))
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::Comparison::{AtLeast, AtMost, Equal, Greater, Less};
    use super::*;
    use crate::column::samples;

    const ROWS: usize = 20;

    fn number(rng: &mut Rng) -> Small {
        if rng.bool() {
            return Small { mantissa: rng.i64(-30..30), scale: 1 };
        }
        let few = rng.i64(-2..3);
        let power = 10i64.pow(rng.u32(..19));
        let mantissas = [few, few * power, few * power + rng.i64(-1..2), rng.i64(..), i64::MIN, i64::MAX];
        Small { mantissa: mantissas[rng.usize(..mantissas.len())], scale: rng.i16(-4..40) }
    }

    #[test]
    fn an_interval_agrees_with_its_comparisons() {
        let mut rng = Rng::with_seed(1);
        let arena = Arena::new();
        for _ in 0..3_000 {
            let bound = |rng: &mut Rng| (rng.choice([Equal, Less, AtMost, Greater, AtLeast]).unwrap(), number(rng));
            let interval = Interval::new((0..rng.usize(1..3)).map(|_| bound(&mut rng)).collect()).unwrap();
            let values = Column::from_fn(ROWS, &arena, |row| match row {
                0 => Value::Number(interval.bounds[0].1.into()),
                1 => Value::Cell("1"),
                _ => Value::Number(number(&mut rng).into()),
            });
            for column in [values, samples::scalars(ROWS, &mut rng, &arena)] {
                let general: Vec<Truth> =
                    (0..ROWS).map(|row| interval.holds_in_general(&column.get(row, &arena), &arena)).collect();
                assert_eq!(interval.holds_of_each(column, &arena).stored(), general, "{:?}", interval.bounds);
            }
        }
    }
}
