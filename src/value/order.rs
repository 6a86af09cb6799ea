//! The order behind `<`, `between`, `min`, `max`, `sorted` and `order_by`.

use std::cmp::Ordering;

use super::compare::mismatch;
use super::{Fault, Number, Reading, Time, Value, spelling};

/// A value as what it is ordered as.
#[derive(Clone, Copy)]
pub enum Ordered<'a> {
    Number(Number<'a>),
    Time(Time),
    Text(&'a str),
}

impl<'a> Ordered<'a> {
    #[inline]
    pub fn of(value: Value<'a>) -> Reading<Self> {
        match value {
            Value::Number(Number::NaN) => Err(Some(Fault::NaN)),
            Value::Number(number) => Ok(Ordered::Number(number)),
            Value::Time(time) => Ok(Ordered::Time(time)),
            Value::Verbatim(text) => Ok(Ordered::Text(text)),
            Value::Text(text) | Value::Cell(text) if let Some(time) = Time::parse(text) => Ok(Ordered::Time(time)),
            Value::Cell(cell) if let Some(number) = Number::from_cell(cell) => Ordered::of(Value::Number(number)),
            Value::Text(text) | Value::Cell(text) => Ordered::by_code_point(text),
            _ => Err(value.obstacle(Fault::Unordered)),
        }
    }

    /// Names and ids go by code point. For a quantity, a date or a time that would be right only by accident.
    fn by_code_point(text: &'a str) -> Reading<Self> {
        match spelling::of_number(text).or_else(|| spelling::of_local(text)) {
            Some(fault) => Err(Some(fault)),
            None => Ok(Ordered::Text(text)),
        }
    }

    /// `None` for a mix of kinds.
    #[inline]
    pub fn compare(self, other: Ordered<'_>) -> Option<Ordering> {
        match (self, other) {
            (Ordered::Number(left), Ordered::Number(right)) => left.compare(right),
            (Ordered::Time(left), Ordered::Time(right)) => Some(left.nanos().cmp(&right.nanos())),
            (Ordered::Text(left), Ordered::Text(right)) => Some(left.cmp(right)),
            _ => None,
        }
    }
}

#[inline(always)]
pub fn order(left: &Value<'_>, right: &Value<'_>) -> Reading<Ordering> {
    let quickly = left.small().zip(right.small()).and_then(|(left, right)| left.compare(right));
    quickly.map_or_else(|| order_in_general(*left, *right), Ok)
}

#[inline(never)]
fn order_in_general(left: Value<'_>, right: Value<'_>) -> Reading<Ordering> {
    use Value::{Cell, Number, Text, Time, Verbatim};
    match (left, right) {
        _ if left.is_null() || right.is_null() => Err(mismatch(left, right)),
        (Cell(_), Number(_)) | (Number(_), Cell(_)) => left.number()?.compare(right.number()?).ok_or(Some(Fault::NaN)),
        (Verbatim(a), Verbatim(b) | Text(b) | Cell(b)) | (Text(a) | Cell(a), Verbatim(b)) => Ok(a.cmp(b)),
        (Verbatim(_), Time(_)) | (Time(_), Verbatim(_)) => Ok(left.time()?.nanos().cmp(&right.time()?.nanos())),
        (Text(a) | Cell(a), Text(b) | Cell(b))
            if spelling::may_be_amount(a) && spelling::may_be_amount(b) && a != b =>
        {
            Err(Some(Fault::Unit))
        }
        // Text asks a cell to be text too.
        (Cell(cell), Text(_)) => order_in_general(Text(cell), right),
        (Text(_), Cell(cell)) => order_in_general(left, Text(cell)),
        _ => Ordered::of(left)?.compare(Ordered::of(right)?).ok_or_else(|| mismatch(left, right)),
    }
}
