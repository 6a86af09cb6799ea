//! What each operator makes of one row's values.

use std::cmp::Ordering;

use super::{Arithmetic, Comparison};
use crate::value::compare::{Tolerance, equal};
use crate::value::order::order;
use crate::value::{Arena, Fault, Fixed, Number, Reading, Small, Time, TimeKind, Truth, Value, set};

/// `or` if `decisive` is true, and `and` if it is false. An error outranks an unknown.
#[inline(always)]
pub fn either(left: Truth, right: Truth, decisive: bool) -> Truth {
    let neutral = Truth::from(!decisive);
    let decisive = Truth::from(decisive);
    let is_prevailing_error = matches!(left, Truth::Error(_)) & (right != decisive);
    if (left == decisive) | (right == neutral) | is_prevailing_error { left } else { right }
}

/// `either` over any number of conditions.
#[inline(always)]
pub fn any_of(conditions: impl Iterator<Item = Reading<bool>>, decisive: bool) -> Reading<bool> {
    let mut outcome = Truth::from(!decisive);
    for condition in conditions {
        outcome = either(outcome, condition.into(), decisive);
        if outcome == Truth::from(decisive) {
            break;
        }
    }
    outcome.reading()
}

#[inline(always)]
pub fn compare<'a>(
    comparison: Comparison,
    left: &Value<'a>,
    right: &Value<'a>,
    tolerance: &Tolerance<'a>,
    arena: &'a Arena,
) -> Reading<bool> {
    let or_near = |ordered: bool| ordered || !tolerance.is_exact() && equal(left, right, tolerance, arena) == Ok(true);
    match comparison {
        Comparison::Equal => equal(left, right, tolerance, arena),
        Comparison::NotEqual => equal(left, right, tolerance, arena).map(|equal| !equal),
        Comparison::Less => order(left, right).map(Ordering::is_lt),
        Comparison::Greater => order(left, right).map(Ordering::is_gt),
        Comparison::AtMost => order(left, right).map(|order| or_near(order.is_le())),
        Comparison::AtLeast => order(left, right).map(|order| or_near(order.is_ge())),
    }
}

/// The tolerance that these bounds make, each marked as relative or not.
pub fn tolerance<'a>(bounds: impl Iterator<Item = (bool, Value<'a>)>) -> Reading<Tolerance<'a>> {
    let mut tolerance = Tolerance::NONE;
    for (is_relative, bound) in bounds {
        let bound = bound.number()?;
        if !bound.is_finite() || bound.sign().is_none_or(Ordering::is_lt) {
            return Err(Some(Fault::OutOfRange));
        }
        let widest = if is_relative { &mut tolerance.relative } else { &mut tolerance.absolute };
        *widest = widest.filter(|other| other.compare(bound) == Some(Ordering::Greater)).or(Some(bound));
    }
    Ok(tolerance)
}

#[inline(always)]
pub fn between(value: &Value<'_>, low: &Value<'_>, high: &Value<'_>) -> Truth {
    either(order(value, low).map(Ordering::is_ge).into(), order(value, high).map(Ordering::is_le).into(), false)
}

pub fn is_in<'a>(value: Value<'a>, list: Value<'a>, arena: &'a Arena) -> Reading<bool> {
    match (value, list) {
        (Value::Error(fault, _), _) => Err(Some(fault)),
        (_, Value::List(_) | Value::Set(_)) if value.is_null() => Err(None),
        (_, Value::List(items)) => any_of(items.iter().map(|item| equal(&value, item, &Tolerance::NONE, arena)), true),
        (_, Value::Set(members)) => Ok(set::contains(members, value, arena)),
        _ => Err(list.obstacle(Fault::NotAList)),
    }
}

pub fn contains<'a>(whole: Value<'a>, part: Value<'a>, arena: &'a Arena) -> Reading<bool> {
    match whole {
        Value::List(_) | Value::Set(_) => is_in(part, whole, arena),
        _ => Ok(whole.text(arena)?.contains(part.text(arena)?)),
    }
}

#[inline(always)]
pub fn has_elements(value: &Value<'_>, allows_null: bool) -> Truth {
    match value {
        Value::List(_) => Truth::True,
        Value::Error(fault, _) => Truth::Error(*fault),
        _ if allows_null && value.is_null() => Truth::False,
        _ => Truth::Error(Fault::NoListForElements),
    }
}

#[inline(always)]
pub fn calculate_small(operator: Arithmetic, left: Small, right: Small) -> Option<Small> {
    match operator {
        Arithmetic::Add => left.plus(right),
        Arithmetic::Subtract => left.minus(right),
        Arithmetic::Multiply => left.times(right),
        Arithmetic::Divide => None,
    }
}

pub fn calculate<'a>(operator: Arithmetic, left: Value<'a>, right: Value<'a>, arena: &'a Arena) -> Reading<Value<'a>> {
    let (left, right) = match (left.as_numeric(), right.as_numeric()) {
        (Value::Number(left), Value::Number(right)) => (left, right),
        (left, right) => return calculate_with_times(operator, left, right, arena),
    };
    Ok(Value::Number(match operator {
        Arithmetic::Add => left.plus(right, arena),
        Arithmetic::Subtract => left.minus(right, arena),
        Arithmetic::Multiply => left.times(right, arena),
        Arithmetic::Divide => left.divided_by(right, arena),
    }?))
}

fn calculate_with_times<'a>(
    operator: Arithmetic,
    left: Value<'a>,
    right: Value<'a>,
    arena: &'a Arena,
) -> Reading<Value<'a>> {
    let time = |value: Value<'a>| match value {
        Value::Text(text) | Value::Cell(text) | Value::Verbatim(text) => Time::parse(text).map_or(value, Value::Time),
        _ => value,
    };
    match (operator, time(left), time(right)) {
        (_, Value::Error(fault, _), _) | (_, _, Value::Error(fault, _)) => Err(Some(fault)),
        _ if left.is_null() || right.is_null() => Err(None),
        (Arithmetic::Subtract, Value::Time(later), Value::Time(earlier)) => {
            Ok(Value::Number(Number::from_fixed(later.seconds_since(earlier), arena)))
        }
        (Arithmetic::Add, Value::Time(time), Value::Number(seconds))
        | (Arithmetic::Add, Value::Number(seconds), Value::Time(time)) => shift(time, seconds, 1, arena),
        (Arithmetic::Subtract, Value::Time(time), Value::Number(seconds)) => shift(time, seconds, -1, arena),
        _ => Err(left.number().and(right.number()).err().flatten()),
    }
}

fn shift<'a>(time: Time, seconds: Number<'a>, sign: i64, arena: &'a Arena) -> Reading<Value<'a>> {
    let nanos =
        seconds.times(Number::from(sign * 1_000_000_000), arena)?.round(0, bigdecimal::RoundingMode::HalfUp, arena)?;
    let moved = nanos.fixed().and_then(|nanos| nanos.checked_add(Fixed { mantissa: time.nanos(), scale: 0 }));
    let moved = moved.and_then(|moved| Time::from_nanos(moved.mantissa, TimeKind::Zoned));
    Ok(Value::Time(moved.ok_or(Fault::OutOfRange)?))
}
