//! Precision, recall and F1. As in scikit-learn, a score with nothing to divide by is 0.

use super::bag::Bag;
use super::{Finish, Fold};
use crate::error::Result;
use crate::value::compare::unpadded_number;
use crate::value::key::{self, Fingerprint};
use crate::value::ordinal::Ordinal;
use crate::value::{Arena, Fault, Number, Value};

/// A class's three counts are neighbours in the bag: its fingerprint, with one of these as the last two bits.
const HIT: usize = 0;
const MISSED: usize = 1;
const FALSE_ALARM: usize = 2;

pub type Score = fn([u64; 3]) -> (u64, u64);

pub const PRECISION: Score = |counts| (counts[HIT], counts[HIT] + counts[FALSE_ALARM]);
pub const RECALL: Score = |counts| (counts[HIT], counts[HIT] + counts[MISSED]);
pub const F1: Score = |counts| (2 * counts[HIT], 2 * counts[HIT] + counts[MISSED] + counts[FALSE_ALARM]);

/// A class's fingerprint. The cells `1.0` and `True` are the classes `1` and `true`, as they are under `=`.
pub fn class<'a>(value: Value<'a>, arena: &'a Arena) -> Fingerprint {
    let Value::Cell(cell) = value else { return key::of_value(value, arena) };
    let typed = unpadded_number(cell).map(Value::Number).or_else(|| Value::boolean_in(cell).map(Value::Bool));
    key::of_value(typed.unwrap_or(value), arena)
}

pub fn add(bag: &mut Bag, actual: Fingerprint, predicted: Fingerprint) -> usize {
    let mut count =
        |class: Fingerprint, what: usize| bag.add(Ordinal { head: class as i128 & !3 | what as i128, tail: None });
    if actual == predicted { count(actual, HIT) } else { count(actual, MISSED) + count(predicted, FALSE_ALARM) }
}

/// The score of the class in `finish.setting`, or the mean over all classes. A class that never occurs has none.
pub fn finish<'a>(fold: &mut Fold, finish: &Finish<'a>, score: Score) -> Result<Value<'a>> {
    let wanted = finish.setting.map(|class| self::class(class, finish.arena) as i128 & !3);
    let mut classes: Vec<(i128, [u64; 3])> = Vec::new();
    for counted in fold.bags()[1].counts() {
        let (Ordinal { head, .. }, count) = counted?;
        match classes.last_mut() {
            Some((class, counts)) if *class == head & !3 => counts[(head & 3) as usize] = count,
            _ if wanted.is_some_and(|wanted| wanted != head & !3) => {}
            _ => classes.push((head & !3, [0, 1, 2].map(|what| if what == head & 3 { count } else { 0 }))),
        }
    }
    if classes.is_empty() {
        return Ok(Value::Null);
    }
    let mean = || -> Result<Number<'a>, Fault> {
        let mut sum = Number::from(0);
        for (part, whole) in classes.iter().map(|(_, counts)| score(*counts)) {
            let ratio = Number::from(part as i64).divided_by(Number::from(whole.max(1) as i64), finish.arena)?;
            sum = sum.plus(ratio, finish.arena)?;
        }
        sum.divided_by(Number::from(classes.len() as i64), finish.arena)
    };
    Ok(mean().map_or_else(Value::from, Value::Number))
}
