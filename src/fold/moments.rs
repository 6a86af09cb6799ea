//! What follows from sums of powers and products: spread, errors, correlation and Student's tests.
//!
//! The sums are exact, so the short forms of these lose nothing to cancellation.

use super::sum::Sum;
use super::{Finish, Fold, Kind, both, real, student};
use crate::value::{Arena, Fault, Number, Reading, Value};

type Outcome<'a> = Reading<Number<'a>>;

pub fn add_value<'a>(sums: &mut [Sum], value: Value<'a>, arena: &'a Arena) -> Reading<()> {
    let number = real(value)?;
    sums[1].add(number.times(number, arena)?);
    sums[0].add(number);
    Ok(())
}

pub fn add_pair<'a>(
    sums: &mut [Sum],
    kind: Kind,
    first: Value<'a>,
    second: Value<'a>,
    arena: &'a Arena,
) -> Reading<()> {
    let (first, second) = both(finite(first), finite(second))?;
    let square = |number: Number<'a>| number.times(number, arena);
    let terms: &[Number<'a>] = match kind {
        Kind::AbsoluteErrors => &[first.minus(second, arena)?.abs(arena)?],
        Kind::SquaredErrors => &[first, square(first)?, square(first.minus(second, arena)?)?],
        _ => &[first, square(first)?, second, square(second)?, first.times(second, arena)?],
    };
    for (sum, term) in sums.iter_mut().zip(terms) {
        sum.add(*term);
    }
    Ok(())
}

#[inline(always)]
fn finite(value: Value<'_>) -> Reading<Number<'_>> {
    Some(real(value)?).filter(|number| number.is_finite()).ok_or(Some(Fault::Infinite))
}

/// A fold's count and its sums.
pub struct Totals<'a> {
    pub count: Number<'a>,
    pub sums: Vec<Number<'a>>,
    pub arena: &'a Arena,
}

impl<'a> Totals<'a> {
    pub fn of(fold: &Fold, arena: &'a Arena) -> Self {
        let sums = fold.sums().iter().map(|sum| sum.total(arena)).collect();
        Totals { count: Number::from(fold.count as i64), sums, arena }
    }

    /// The sum of the products of two deviations from their means, times the count. The arguments say which sums hold
    /// the two values and their products.
    fn spread(&self, first: usize, second: usize, products: usize) -> Outcome<'a> {
        let product_of_sums = self.sums[first].times(self.sums[second], self.arena)?;
        Ok(self.count.times(self.sums[products], self.arena)?.minus(product_of_sums, self.arena)?)
    }

    fn freedom(&self) -> Outcome<'a> {
        not_zero(self.count.minus(Number::from(1), self.arena)?)
    }

    fn variance(&self) -> Outcome<'a> {
        let divisor = self.count.times(self.freedom()?, self.arena)?;
        Ok(self.spread(0, 0, 1)?.divided_by(divisor, self.arena)?)
    }

    fn mean(&self, sum: usize) -> Outcome<'a> {
        Ok(self.sums[sum].divided_by(self.count, self.arena)?)
    }

    fn standard_error(&self) -> Outcome<'a> {
        let variance = Some(self.variance()?).filter(|variance| variance.is_finite()).ok_or(Fault::Infinite)?;
        Ok(variance.divided_by(self.count, self.arena)?.sqrt(self.arena))
    }

    /// For the sums of a, a², b, b² and ab.
    pub fn correlation(&self) -> Outcome<'a> {
        let arena = self.arena;
        let spreads = not_zero(self.spread(0, 0, 1)?.times(self.spread(2, 2, 3)?, arena)?)?;
        let shared = self.spread(0, 2, 4)?;
        // By way of its square, a perfect correlation is exactly 1.
        let size = shared.times(shared, arena)?.divided_by(spreads, arena)?.sqrt(arena);
        let sign = shared.sign().map_or(0, |sign| sign as i64);
        Ok(size.times(Number::from(sign), arena)?)
    }
}

/// What would be divided by 0 is undefined.
fn not_zero(number: Number<'_>) -> Outcome<'_> {
    if number.equals(Number::from(0)) { Err(None) } else { Ok(number) }
}

pub fn mean_of_terms<'a>(fold: &Fold, finish: &Finish<'a>) -> Outcome<'a> {
    Totals::of(fold, finish.arena).mean(0)
}

pub fn stddev<'a>(fold: &Fold, finish: &Finish<'a>) -> Outcome<'a> {
    Ok(Totals::of(fold, finish.arena).variance()?.sqrt(finish.arena))
}

pub fn rmse<'a>(fold: &Fold, finish: &Finish<'a>) -> Outcome<'a> {
    Ok(Totals::of(fold, finish.arena).mean(2)?.sqrt(finish.arena))
}

pub fn r2<'a>(fold: &Fold, finish: &Finish<'a>) -> Outcome<'a> {
    let arena = finish.arena;
    let totals = Totals::of(fold, arena);
    let unexplained = totals.sums[2].times(totals.count, arena)?;
    let share = unexplained.divided_by(not_zero(totals.spread(0, 0, 1)?)?, arena)?;
    Ok(Number::from(1).minus(share, arena)?)
}

pub fn corr<'a>(fold: &Fold, finish: &Finish<'a>) -> Outcome<'a> {
    Totals::of(fold, finish.arena).correlation()
}

pub fn t_test<'a>(fold: &Fold, finish: &Finish<'a>) -> Outcome<'a> {
    let totals = Totals::of(fold, finish.arena);
    let t = totals.mean(0)?.divided_by(not_zero(totals.standard_error()?)?, finish.arena)?;
    Ok(Number::approximate(student::two_sided_p(t.to_f64(), totals.freedom()?.to_f64())))
}

/// An end of the interval for the mean: the lower for a `sign` of −1. With no variance it is the mean itself.
pub fn interval_end<'a>(fold: &Fold, finish: &Finish<'a>, sign: f64) -> Outcome<'a> {
    let arena = finish.arena;
    let totals = Totals::of(fold, arena);
    let level = finish.setting.map_or(Ok(0.95), |level| level.number().map(Number::to_f64))?;
    let Ok(error) = not_zero(totals.standard_error()?) else { return totals.mean(0) };

    let t = student::critical_value(level, totals.freedom()?.to_f64());
    let margin = error.times(Number::approximate(sign * t), arena)?;
    Ok(Number::approximate(totals.mean(0)?.plus(margin, arena)?.to_f64()))
}
