//! One fingerprint for all values that count as the same, which is what multisets are compared by.

use std::sync::Arc;

use super::compare::Comparison;
use super::rules::Cursor;
use crate::batch::Column;
use crate::expr::Transform;
use crate::value::compare::unpadded_number;
use crate::value::key::{self, Fingerprint};
use crate::value::{Arena, Fixed, Number, Time, Value};

/// Turns a record into its key in a multiset of records.
pub struct Canonical(pub Arc<Comparison>);

impl Transform for Canonical {
    fn apply<'a>(&'a self, records: Column<'a>, arena: &'a Arena) -> Column<'a> {
        records.map(arena, |record| {
            let fingerprint = fingerprint(&self.0, self.0.start(), self.0.flattened(record, arena), arena);
            Value::Number(Number::from_fixed(Fixed { mantissa: fingerprint.unwrap_or(0) as i128, scale: 0 }, arena))
        })
    }
}

/// `None` for a value that counts as not being there.
pub fn fingerprint<'a>(
    comparison: &Comparison,
    cursor: Cursor<'_>,
    value: Value<'a>,
    arena: &'a Arena,
) -> Option<Fingerprint> {
    let below = |cursor: Option<Cursor<'_>>, value: &Value<'a>| fingerprint(comparison, cursor?, *value, arena);
    // A sum does not depend on order, and it counts repeats.
    let sum = |parts: &mut dyn Iterator<Item = Fingerprint>| parts.reduce(Fingerprint::wrapping_add);
    let (kind, content) = match value {
        Value::Object(members) => {
            let member = |(name, value): &(&str, Value<'a>)| {
                Some(key::extend(key::of_text(name), below(cursor.member(name), value)?))
            };
            (1, sum(&mut members.iter().filter_map(member)))
        }
        Value::List(items) if cursor.is_unordered() => {
            (2, sum(&mut items.iter().filter_map(|item| below(cursor.item(None), item))))
        }
        Value::List(items) => {
            let item = |(index, item): (usize, &Value<'a>)| {
                Some(key::extend(index as u128 + 1, below(cursor.item(Some(index)), item)?))
            };
            (3, sum(&mut items.iter().enumerate().filter_map(item)))
        }
        _ if !cursor.is_compared => return None,
        _ => match typed(comparison, value).as_written() {
            Value::Missing | Value::Null | Value::Blank | Value::Text("") if comparison.has_cells => return None,
            Value::Time(time) => (4, Some(time.nanos() as u128)),
            // These are hashes already, so turning the bits of one kind is enough to tell it from the other.
            text @ (Value::Text(_) | Value::Cell(_) | Value::Verbatim(_)) => return Some(key::of_value(text, arena)),
            other => return Some(key::of_value(other, arena).rotate_left(1)),
        },
    };
    content.or(cursor.is_compared.then_some(0)).map(|content| key::extend(kind, content))
}

/// Text as whatever the other side's format could hold it as.
fn typed<'a>(comparison: &Comparison, value: Value<'a>) -> Value<'a> {
    let (Value::Text(text) | Value::Cell(text) | Value::Verbatim(text)) = value else { return value };
    let meets_cells = comparison.has_cells && comparison.mixes_formats;
    let number = || unpadded_number(text).filter(|_| meets_cells || matches!(value, Value::Cell(_))).map(Value::Number);
    let boolean = || meets_cells.then(|| Value::boolean_in(text))?.map(Value::Bool);
    let time = || comparison.mixes_formats.then(|| Time::parse(text))?.map(Value::Time);
    number().or_else(boolean).or_else(time).unwrap_or(value)
}
