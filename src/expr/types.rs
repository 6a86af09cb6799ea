//! The tests that follow `is`.

use crate::json::{self, Shapes};
use crate::value::{Arena, Number, TimeKind, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Test {
    Null,
    Missing,
    Number,
    Integer,
    Finite,
    String,
    Boolean,
    List,
    Object,
    Date,
    Timestamp,
    Uuid,
    Json,
}

/// Each test's name, and its entry in the manual.
pub const TESTS: [(&str, Test, &str); 13] = [
    ("null", Test::Null, "null, missing or an empty cell"),
    ("missing", Test::Missing, "not in the record at all"),
    ("number", Test::Number, "a number, NaN and the infinities included"),
    ("integer", Test::Integer, "a number with no fraction, such as `3` or `3.0`"),
    ("finite", Test::Finite, "a number other than NaN and the infinities"),
    ("string", Test::String, "text, or any cell that is not empty"),
    ("boolean", Test::Boolean, "true or false"),
    ("list", Test::List, "a list"),
    ("object", Test::Object, "an object"),
    ("date", Test::Date, "an ISO 8601 date with no time"),
    ("timestamp", Test::Timestamp, "an ISO 8601 date with a time"),
    ("uuid", Test::Uuid, "32 hex digits in groups of 8, 4, 4, 4 and 12"),
    ("json", Test::Json, "text that parses as JSON"),
];

impl Test {
    #[inline(always)]
    pub fn holds<'a>(self, value: &Value<'a>, shapes: &mut Option<Shapes>, arena: &'a Arena) -> bool {
        match self {
            Test::Null => value.is_null(),
            Test::Missing => matches!(value, Value::Missing),
            Test::Number => value.number().is_ok(),
            Test::Integer => value.number().is_ok_and(Number::is_integer),
            Test::Finite => value.number().is_ok_and(Number::is_finite),
            Test::String => matches!(value, Value::Text(_) | Value::Cell(_) | Value::Verbatim(_) | Value::Time(_)),
            Test::Boolean => value.boolean().is_ok(),
            Test::List => matches!(value, Value::List(_) | Value::Set(_)),
            Test::Object => matches!(value, Value::Object(_)),
            Test::Date => iso_kind(*value) == Some(TimeKind::Date),
            Test::Timestamp => iso_kind(*value).is_some_and(|kind| kind != TimeKind::Date),
            Test::Uuid => value.text(arena).is_ok_and(is_uuid),
            Test::Json => {
                value.text(arena).is_ok_and(|text| json::parse(text, shapes.get_or_insert_default(), arena).is_ok())
            }
        }
    }
}

fn iso_kind(value: Value<'_>) -> Option<TimeKind> {
    match value {
        Value::Text(text) | Value::Verbatim(text) if text.trim_ascii() != text => None,
        Value::Text(text) | Value::Cell(text) | Value::Verbatim(text) if has_slashes_in_date(text) => None,
        _ => value.time().ok().map(|time| time.kind),
    }
}

/// The name of a zone may have them.
fn has_slashes_in_date(text: &str) -> bool {
    text.bytes().take_while(|byte| *byte != b'[').any(|byte| byte == b'/')
}

fn is_uuid(text: &str) -> bool {
    let fits =
        |(at, byte): (usize, u8)| if matches!(at, 8 | 13 | 18 | 23) { byte == b'-' } else { byte.is_ascii_hexdigit() };
    text.len() == 36 && text.bytes().enumerate().all(fits)
}
