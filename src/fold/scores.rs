//! Precision, recall and F1. As in scikit-learn, a score with nothing to divide by is 0.

use super::bag::Bag;
use super::{Finish, Fold, usable};
use crate::error::Result;
use crate::value::compare::{Tolerance, cell_number, equal};
use crate::value::key::{self, Fingerprint};
use crate::value::ordinal::Ordinal;
use crate::value::{Arena, Fault, Number, Reading, Value};

/// A class's three counts are neighbours in the bag: its fingerprint, with one of these as the last two bits.
const HIT: usize = 0;
const MISSED: usize = 1;
const FALSE_ALARM: usize = 2;

pub type Score = fn([u64; 3]) -> (u64, u64);

pub const PRECISION: Score = |counts| (counts[HIT], counts[HIT] + counts[FALSE_ALARM]);
pub const RECALL: Score = |counts| (counts[HIT], counts[HIT] + counts[MISSED]);
pub const F1: Score = |counts| (2 * counts[HIT], 2 * counts[HIT] + counts[MISSED] + counts[FALSE_ALARM]);

/// The cells `1.0` and `True` are the classes `1` and `true`.
fn typed(class: Value<'_>) -> Value<'_> {
    let Value::Cell(cell) = class else { return class };
    let number = cell_number(cell).map(Value::Number);
    number.or_else(|| Value::boolean_in(cell).map(Value::Bool)).unwrap_or(class)
}

fn class<'a>(value: Value<'a>, arena: &'a Arena) -> Fingerprint {
    key::of_value(typed(value), arena)
}

/// The predicted class as the actual ones are written, so that one class has one fingerprint.
fn read_like<'a>(actual: Value<'a>, predicted: Value<'a>) -> Value<'a> {
    match (actual, predicted.as_str()) {
        (Value::Cell(_), Some(text)) => Value::Cell(text),
        (Value::Text(_) | Value::Verbatim(_), Some(text)) => Value::Text(text),
        _ => predicted,
    }
}

fn is_hit<'a>(actual: Value<'a>, predicted: Value<'a>, arena: &'a Arena) -> Result<bool, Fault> {
    match (typed(actual), typed(predicted)) {
        (Value::Bool(_), Value::Number(_)) | (Value::Number(_), Value::Bool(_)) => Err(Fault::ClassesOfTwoTypes),
        (Value::Bool(actual), Value::Bool(predicted)) => Ok(actual == predicted),
        _ => equal(&actual, &predicted, &Tolerance::NONE, arena).map_err(|_| Fault::ClassesOfTwoTypes),
    }
}

/// Counts one record, and returns by how many bytes the bag grew. A null prediction is a miss, and no class.
pub fn add<'a>(bag: &mut Bag, actual: Value<'a>, predicted: Value<'a>, arena: &'a Arena) -> Reading<usize> {
    let predicted = match usable(predicted) {
        Err(Some(fault)) => return Err(Some(fault)),
        known => known.ok(),
    };
    let actual = usable(actual)?;
    let mut count = |value: Value<'a>, what: usize| {
        bag.add(Ordinal { head: class(value, arena) as i128 & !3 | what as i128, tail: None })
    };
    Ok(match predicted {
        None => count(actual, MISSED),
        Some(predicted) if is_hit(actual, predicted, arena)? => count(actual, HIT),
        Some(predicted) => count(actual, MISSED) + count(read_like(actual, predicted), FALSE_ALARM),
    })
}

/// The score of the class in `finish.setting`, or the mean over all classes. A class that never occurs has none.
pub fn finish<'a>(fold: &mut Fold, finish: &Finish<'a>, score: Score) -> Result<Value<'a>> {
    // The class may be named as text while the records have it in cells, and the other way round.
    let spellings =
        |named: Value<'a>| [named.as_str().map_or(named, Value::Text), named.as_str().map_or(named, Value::Cell)];
    let wanted = finish.setting.map(|named| spellings(named).map(|named| class(named, finish.arena) as i128 & !3));
    let mut classes: Vec<(i128, [u64; 3])> = Vec::new();
    for counted in fold.bags()[1].counts() {
        let (Ordinal { head, .. }, count) = counted?;
        match classes.last_mut() {
            Some((class, counts)) if *class == head & !3 => counts[(head & 3) as usize] = count,
            _ if wanted.is_some_and(|wanted| !wanted.contains(&(head & !3))) => {}
            _ => classes.push((head & !3, [0, 1, 2].map(|what| if what == head & 3 { count } else { 0 }))),
        }
    }
    if let Some([as_text, _]) = wanted.filter(|_| classes.len() > 1) {
        classes.retain(|(class, _)| *class == as_text);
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
