//! Precision, recall and F1. As in scikit-learn, a score with nothing to divide by is 0.

use super::multiset::Multiset;
use super::{Finish, Fold, usable};
use crate::error::Result;
use crate::value::compare::{Tolerance, cell_number, equal};
use crate::value::key;
use crate::value::ordinal::Ordinal;
use crate::value::{Arena, Fault, Number, Reading, Value};

/// A class's three counts are neighbours in the multiset: its fingerprint, with one of these as the last two bits.
const HIT: usize = 0;
const MISSED: usize = 1;
const FALSE_ALARM: usize = 2;

const OUTCOME_BITS: i128 = 3;

/// A score's numerator and denominator, from a class's counts.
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

/// A class's fingerprint, with the bits for the outcome left clear.
fn class<'a>(value: Value<'a>, arena: &'a Arena) -> i128 {
    key::of_value(typed(value), arena) as i128 & !OUTCOME_BITS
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

/// What one record counts for: one class and outcome, or two.
pub type Outcomes = (i128, Option<i128>);

/// A null prediction is a miss, and no class.
pub fn outcomes<'a>(actual: Value<'a>, predicted: Value<'a>, arena: &'a Arena) -> Reading<Outcomes> {
    let predicted = match usable(predicted) {
        Err(Some(fault)) => return Err(Some(fault)),
        known => known.ok(),
    };
    let actual = usable(actual)?;

    let item = |value: Value<'a>, outcome: usize| class(value, arena) | outcome as i128;
    Ok(match predicted {
        None => (item(actual, MISSED), None),
        Some(predicted) if is_hit(actual, predicted, arena)? => (item(actual, HIT), None),
        Some(predicted) => (item(actual, MISSED), Some(item(read_like(actual, predicted), FALSE_ALARM))),
    })
}

/// Counts so many records, and returns by how many bytes the multiset grew.
pub fn count(multiset: &mut Multiset, (first, second): Outcomes, records: u64) -> usize {
    [first].into_iter().chain(second).map(|head| multiset.add_many(Ordinal { head, tail: None }, records)).sum()
}

struct ClassCounts {
    class: i128,
    counts: [u64; 3],
}

/// The counts of the wanted classes, or of all.
fn counts_by_class(fold: &mut Fold, wanted: Option<[i128; 2]>) -> Result<Vec<ClassCounts>> {
    let mut classes: Vec<ClassCounts> = Vec::new();
    for counted in fold.multisets()[1].counts() {
        let (Ordinal { head, .. }, count) = counted?;
        let class = head & !OUTCOME_BITS;
        let outcome = (head & OUTCOME_BITS) as usize;
        if wanted.is_some_and(|wanted| !wanted.contains(&class)) {
            continue;
        }

        match classes.last_mut() {
            Some(last) if last.class == class => last.counts[outcome] = count,
            _ => {
                let mut counts = [0; 3];
                counts[outcome] = count;
                classes.push(ClassCounts { class, counts });
            }
        }
    }
    Ok(classes)
}

fn mean_score<'a>(classes: &[ClassCounts], score: Score, arena: &'a Arena) -> Result<Number<'a>, Fault> {
    let mut sum = Number::from(0);
    for class in classes {
        let (part, whole) = score(class.counts);
        let ratio = Number::from(part as i64).divided_by(Number::from(whole.max(1) as i64), arena)?;
        sum = sum.plus(ratio, arena)?;
    }
    sum.divided_by(Number::from(classes.len() as i64), arena)
}

/// F1 over all classes, each weighted by how many records really are of it.
pub fn weighted_f1<'a>(fold: &mut Fold, finish: &Finish<'a>) -> Result<Value<'a>> {
    let arena = finish.arena;
    let records = Number::from(fold.count as i64);
    let add_class = |sum: Number<'a>, class: &ClassCounts| {
        let (part, whole) = F1(class.counts);
        let support = Number::from((class.counts[HIT] + class.counts[MISSED]) as i64);
        let weighted = support.times(Number::from(part as i64), arena)?;
        sum.plus(weighted.divided_by(Number::from(whole as i64), arena)?, arena)
    };
    let sum = counts_by_class(fold, None)?.iter().try_fold(Number::from(0), add_class);
    Ok(sum.and_then(|sum| sum.divided_by(records, arena)).map_or_else(Value::from, Value::Number))
}

/// The score of the class in `finish.setting`, or the mean over all classes. A class that never occurs has none.
pub fn finish<'a>(fold: &mut Fold, finish: &Finish<'a>, score: Score) -> Result<Value<'a>> {
    // The class may be named as text while the records have it in cells, and the other way round.
    let wanted = finish.setting.map(|named| {
        let as_text = named.as_str().map_or(named, Value::Text);
        let as_cell = named.as_str().map_or(named, Value::Cell);
        [class(as_text, finish.arena), class(as_cell, finish.arena)]
    });

    let mut classes = counts_by_class(fold, wanted)?;
    if let Some([as_text, _]) = wanted
        && classes.len() > 1
    {
        classes.retain(|counted| counted.class == as_text);
    }
    if classes.is_empty() {
        return Ok(Value::Null);
    }
    Ok(mean_score(&classes, score, finish.arena).map_or_else(Value::from, Value::Number))
}
