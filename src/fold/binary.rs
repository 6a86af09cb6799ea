//! Outcomes that are true or false: log loss, and McNemar's test.

use super::moments::mean_of_terms;
use super::sum::Sum;
use super::{Finish, Fold, both, real};
use crate::value::{Fault, Number, Reading, Small, Value};

/// Each loss is summed with so many places, since a sum of floats would depend on their order.
const LOSS_SCALE: i16 = 17;
const LOSS_FACTOR: f64 = 1e17;

/// A boolean, or 0 or 1.
#[inline(always)]
pub fn outcome(value: Value<'_>) -> Reading<bool> {
    match value {
        Value::Bool(truth) => Ok(truth),
        Value::Number(Number::Small { mantissa: bit @ (0 | 1), scale: 0 }) => Ok(bit == 1),
        _ => other_outcome(value),
    }
}

fn other_outcome(value: Value<'_>) -> Reading<bool> {
    match value.number() {
        Ok(number) if number.equals(Number::from(1)) => Ok(true),
        Ok(number) if number.equals(Number::from(0)) => Ok(false),
        _ => value.boolean().map_err(|_| value.obstacle(Fault::NotBinary)),
    }
}

#[inline(always)]
pub fn score(value: Value<'_>) -> Reading<f64> {
    real(value).map(Number::to_f64)
}

/// As in scikit-learn, a certainty counts as one rounding step less, which keeps its loss finite.
#[inline(always)]
pub fn loss(actual: bool, probability: f64) -> Small {
    let of_actual = if actual { probability } else { 1.0 - probability };
    let loss = -libm::log(of_actual.clamp(f64::EPSILON, 1.0 - f64::EPSILON));
    Small { mantissa: (loss * LOSS_FACTOR + 0.5) as i64, scale: LOSS_SCALE }
}

pub fn log_loss<'a>(fold: &Fold, finish: &Finish<'a>) -> Reading<Number<'a>> {
    Ok(Number::approximate(mean_of_terms(fold, finish)?.to_f64()))
}

/// Counts the pairs in which only the first is true, and those in which only the second is.
pub fn add_disagreement(counts: &mut [Sum], first: Value<'_>, second: Value<'_>) -> Reading<()> {
    let (first, second) = both(outcome(first), outcome(second))?;
    if first != second {
        counts[usize::from(second)].add(Number::from(1));
    }
    Ok(())
}

/// The exact binomial test that the pairs which disagree go either way equally often.
pub fn mcnemar<'a>(fold: &Fold, finish: &Finish<'a>) -> Reading<Number<'a>> {
    let count = |side: usize| fold.sums()[side].total(finish.arena).to_f64() as u64;
    let fewer = count(0).min(count(1));
    let trials = count(0) + count(1);

    // Each weight is a binomial coefficient over the middle one, so none overflows.
    let mut weight = 1.0;
    let mut tail = 0.0;
    let mut lower_half = 0.0;
    for successes in (0..=trials / 2).rev() {
        lower_half += weight;
        if successes <= fewer {
            tail += weight;
        }
        weight *= successes as f64 / (trials - successes + 1) as f64;
        if weight < f64::MIN_POSITIVE {
            break;
        }
    }
    let shared_middle = if trials % 2 == 0 { 1.0 } else { 0.0 };
    Ok(Number::approximate((2.0 * tail / (2.0 * lower_half - shared_middle)).min(1.0)))
}
