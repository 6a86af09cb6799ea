//! The cosine between two lists of numbers, and a quick estimate of it for comparisons with constants.

use super::Interval;
use crate::column::{Column, Lists, Precision, Truths};
use crate::simd::widest;
use crate::value::{Arena, Fault, Number, Reading, Truth, Value};

/// A single float is within 2^-24 of the decimal that it stands for, so an estimate is far nearer than this.
const MARGIN: f64 = 1e-5;
/// Between these, neither the smallest floats nor an overflow can spoil an estimate.
const SAFE_SQUARES: std::ops::Range<f64> = 1e-40..1e60;
/// So many sums are kept side by side, which lets the processor add them at once.
const LANES: usize = 8;

#[derive(Clone, Copy, Default)]
struct Sums {
    products: f64,
    left_squares: f64,
    right_squares: f64,
}

impl Sums {
    fn add(&mut self, left: f64, right: f64) {
        self.products += left * right;
        self.left_squares += left * left;
        self.right_squares += right * right;
    }

    fn length(self) -> f64 {
        (self.left_squares * self.right_squares).sqrt()
    }
}

pub fn of_values<'a>(left: Value<'a>, right: Value<'a>, arena: &'a Arena) -> Reading<Value<'a>> {
    let left = left.list(arena)?;
    let right = right.list(arena)?;
    if left.len() != right.len() {
        return Err(Some(Fault::DifferentLengths));
    }
    let mut sums = Sums::default();
    for (left, right) in left.iter().zip(right) {
        sums.add(left.number()?.to_f64(), right.number()?.to_f64());
    }
    match sums.length() {
        0.0 => Err(Some(Fault::DivisionByZero)),
        length if !length.is_finite() => Err(Some(Fault::OutOfRange)),
        length => Ok(Value::Number(Number::approximate((sums.products / length).clamp(-1.0, 1.0)))),
    }
}

/// Whether each row's cosine is in the interval, for two columns of lists of floats. A row is worked out in full only if
/// its estimate is near a bound.
pub fn within<'a>(interval: &Interval, left: Column<'a>, right: Column<'a>, arena: &'a Arena) -> Option<Truths<'a>> {
    let (Column::Lists(left_lists), Column::Lists(right_lists)) = (left, right) else { return None };
    let left_floats = left_lists.floats()?;
    let right_floats = right_lists.floats()?;
    Some(Truths::from_fn(left_lists.len(), arena, |row| {
        let estimate = estimate(row_of(left_lists, left_floats, row), row_of(right_lists, right_floats, row));
        match estimate.map(|cosine| interval.holds_throughout(cosine - MARGIN, cosine + MARGIN)) {
            Some(truth @ (Truth::True | Truth::False)) => truth,
            _ => interval.holds(&of_values(left.get(row, arena), right.get(row, arena), arena).into(), arena),
        }
    }))
}

fn row_of<'a>(lists: &Lists<'_>, floats: Precision<'a>, row: usize) -> Option<Precision<'a>> {
    (!lists.nulls.has(row)).then(|| floats.part(lists.span(row)))
}

fn estimate(left: Option<Precision<'_>>, right: Option<Precision<'_>>) -> Option<f64> {
    let sums = match (left?, right?) {
        (Precision::Single(left), Precision::Single(right)) => widest!(_ => sums_of(left, right))?,
        (Precision::Double(left), Precision::Double(right)) => widest!(_ => sums_of(left, right))?,
        _ => return None,
    };
    let is_safe = SAFE_SQUARES.contains(&sums.left_squares) && SAFE_SQUARES.contains(&sums.right_squares);
    is_safe.then(|| sums.products / sums.length())
}

#[inline(always)]
fn sums_of<T: Copy + Into<f64>>(left: &[T], right: &[T]) -> Option<Sums> {
    (left.len() == right.len()).then(
        #[inline(always)]
        || Sums { products: dot(left, right), left_squares: dot(left, left), right_squares: dot(right, right) },
    )
}

#[inline(always)]
fn dot<T: Copy + Into<f64>>(left: &[T], right: &[T]) -> f64 {
    let (left_blocks, left_rest) = left.as_chunks::<LANES>();
    let (right_blocks, right_rest) = right.as_chunks::<LANES>();
    let mut lanes = [0.0; LANES];
    for (left, right) in left_blocks.iter().zip(right_blocks) {
        for lane in 0..LANES {
            lanes[lane] += left[lane].into() * right[lane].into();
        }
    }
    let rest = left_rest.iter().zip(right_rest).map(|(left, right)| (*left).into() * (*right).into());
    lanes.into_iter().chain(rest).sum()
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::super::Comparison::{AtLeast, AtMost, Equal, Greater, Less};
    use super::*;
    use crate::column::{Nulls, samples};
    use crate::value::Small;

    #[test]
    fn an_estimate_decides_as_the_full_cosine_does() {
        let mut estimated = 0;
        for seed in 0..2_000 {
            let mut rng = Rng::with_seed(seed);
            let arena = Arena::new();
            let length = rng.choice([0, 1, 2, 11]).unwrap();
            let offsets = arena.alloc([0, length, 2 * length]);
            let mut lists = || {
                let items = samples::floats(2 * length, &mut rng, &arena);
                Column::Lists(arena.alloc(Lists { offsets, items, nulls: Nulls::NONE }))
            };
            let left = lists();
            let right = if seed % 4 == 0 { left } else { lists() };
            let bound = Small { mantissa: rng.choice([-10, 0, 5, 10]).unwrap(), scale: 1 };
            let interval =
                Interval::new(vec![(rng.choice([Equal, Less, AtMost, Greater, AtLeast]).unwrap(), bound)]).unwrap();
            let Some(truths) = within(&interval, left, right, &arena) else { continue };
            estimated += 1;
            for row in 0..2 {
                let cosine = of_values(left.get(row, &arena), right.get(row, &arena), &arena);
                assert_eq!(truths.get(row), interval.holds(&cosine.into(), &arena), "seed {seed}");
            }
        }
        assert!(estimated > 400, "only {estimated} were not declined");
    }
}
