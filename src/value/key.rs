//! Keys: one text and one 128-bit fingerprint for all values that `=` calls equal.
//!
//! A cell is read as what it meets, so its key depends on the other values of that key. [`KeyType`] settles that
//! beforehand. What is left of the cells then compares as two cells do.

use xxhash_rust::xxh3::{xxh3_128, xxh3_128_with_seed};

use super::compare::{self, cell_number};
use super::render::{self, write_string};
use super::{Arena, Number, Time, TimeKind, Types, Value};

/// Stands for a key. It is the same on every machine, since it routes rows between them.
pub type Fingerprint = u128;

/// The fingerprint of a key with no parts.
pub const NO_KEY: Fingerprint = 0;
const NULL_KEY: Fingerprint = 0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c834;
/// Up to this many digits are the one spelling of their number.
const PLAIN_DIGITS: usize = 40;

/// What the cells of a key are read as, given the other values that they meet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeyType {
    /// They meet only cells and numbers.
    Untyped,
    Text,
    Boolean,
    /// Text is read as a time too.
    Time,
}

impl KeyType {
    pub fn for_types(types: Types) -> KeyType {
        if types.has(Types::TIME) && types.has(Types::CELL | Types::TEXT) {
            KeyType::Time
        } else if !types.has(Types::CELL) {
            KeyType::Untyped
        } else if types.has(Types::BOOLEAN) {
            KeyType::Boolean
        } else if types.has(Types::TEXT) && !types.has(Types::NUMBER) {
            KeyType::Text
        } else {
            KeyType::Untyped
        }
    }

    /// Whether values of these types that `=` calls equal are sure to get one key.
    pub fn serves(self, types: Types) -> bool {
        let needed = KeyType::for_types(types);
        let meets_respelled_cell = if self == KeyType::Text { Types::NUMBER } else { Types::RESPELLED_TEXT };
        let splits_cell = types.has(Types::RESPELLED_CELL) && types.has(meets_respelled_cell);
        !splits_cell && (needed == self || matches!(needed, KeyType::Untyped | KeyType::Text))
    }

    #[inline]
    pub fn read(self, value: Value<'_>) -> Value<'_> {
        let typed = match (self, value) {
            (KeyType::Text, Value::Cell(cell)) => Some(Value::Text(cell)),
            (KeyType::Boolean, Value::Cell(cell)) => Value::boolean_in(cell).map(Value::Bool),
            (KeyType::Time, _) => value.as_str().and_then(Time::parse).map(Value::Time),
            _ => None,
        };
        typed.unwrap_or(value)
    }
}

/// Text as the most that it could be read as. Equal values have one key then, and so do a few that are not equal.
pub fn loosely(value: Value<'_>) -> Value<'_> {
    let Some(text) = value.as_str() else { return value };
    let number = cell_number(text).map(Value::Number);
    let time = || Time::parse(text).map(Value::Time);
    let boolean = || Value::boolean_in(text).map(Value::Bool);
    number.or_else(time).or_else(boolean).unwrap_or(value)
}

/// The number in a cell, unless it is quick to see that the cell is its own key text.
#[inline(always)]
fn number_to_respell(cell: &str) -> Option<Number<'_>> {
    let first = *cell.as_bytes().first()?;
    let is_name = first.is_ascii_alphabetic() && !b"nNiI".contains(&first);
    let is_plain = || cell.len() <= PLAIN_DIGITS && cell.bytes().all(|byte| byte.is_ascii_digit());
    if is_name || is_plain() { None } else { cell_number(cell) }
}

/// Whether the text is a number in another spelling than that number's key has, as `1.0` is.
pub fn is_respelled(text: &str, arena: &Arena) -> bool {
    self::text(Value::Cell(text), arena) != Some(text)
}

/// A value's key text. Null has none.
#[inline]
pub fn text<'a>(value: Value<'a>, arena: &'a Arena) -> Option<&'a str> {
    match value {
        Value::Cell(cell) if let Some(number) = number_to_respell(cell) => render::plain(Value::Number(number), arena),
        Value::Time(time) => render::plain(Value::Time(as_instant(time)), arena),
        Value::List(_) | Value::Set(_) | Value::Object(_) => {
            let mut out = String::new();
            write_nested(value, &mut out, arena);
            Some(arena.alloc_str(&out))
        }
        _ => render::plain(value, arena),
    }
}

/// Inside a list or an object, text has quotes, which tell it from a number.
fn write_nested<'a>(value: Value<'a>, out: &mut String, arena: &'a Arena) {
    match value {
        Value::List(_) | Value::Set(_) => {
            out.push('[');
            for (index, item) in value.list(arena).unwrap_or_default().iter().enumerate() {
                out.push_str(if index > 0 { "," } else { "" });
                write_nested(*item, out, arena);
            }
            out.push(']');
        }
        Value::Object(members) => {
            out.push('{');
            for (index, (name, member)) in compare::by_name(members, arena).iter().enumerate() {
                out.push_str(if index > 0 { "," } else { "" });
                write_string(name, out);
                out.push(':');
                write_nested(*member, out, arena);
            }
            out.push('}');
        }
        Value::Cell(cell) if let Some(number) = cell_number(cell) => _ = number.write(out),
        Value::Text(text) | Value::Cell(text) | Value::Verbatim(text) | Value::Error(_, text) => {
            write_string(text, out)
        }
        _ => out.push_str(text(value, arena).unwrap_or("null")),
    }
}

/// A value that has this key, and is the same for all that do.
#[inline]
pub fn label<'a>(value: Value<'a>, arena: &'a Arena) -> Value<'a> {
    if let Value::Number(Number::Small { mantissa, scale: 0 }) = value {
        return Value::Cell(arena.alloc_str(itoa::Buffer::new().format(mantissa)));
    }
    match text(value, arena) {
        Some(text) if is_respelled(text, arena) => Value::Text(text),
        Some(text) => Value::Cell(text),
        None => Value::Null,
    }
}

#[inline]
pub fn of_text(text: &str) -> Fingerprint {
    xxh3_128(text.as_bytes())
}

#[inline(always)]
pub fn of_value<'a>(value: Value<'a>, arena: &'a Arena) -> Fingerprint {
    match value {
        Value::Text(text) => of_text(text),
        Value::Cell(cell) if number_to_respell(cell).is_none() => of_text(cell),
        Value::Number(Number::Small { mantissa, scale: 0 }) => of_text(itoa::Buffer::new().format(mantissa)),
        Value::Packed(bytes) if let Ok(fingerprint) = bytes.try_into() => Fingerprint::from_le_bytes(fingerprint),
        _ => text(value, arena).map_or(NULL_KEY, of_text),
    }
}

/// A value whose key has this very fingerprint.
pub fn as_value(fingerprint: Fingerprint, arena: &Arena) -> Value<'_> {
    Value::Packed(arena.alloc(fingerprint.to_le_bytes()))
}

/// The fingerprint of a compound key with one more part.
#[inline]
pub fn extend(key: Fingerprint, part: Fingerprint) -> Fingerprint {
    if key == NO_KEY {
        return part;
    }
    xxh3_128_with_seed([key.to_le_bytes(), part.to_le_bytes()].as_flattened(), 1)
}

/// The same instant, stated in a way that depends on nothing else.
fn as_instant(mut time: Time) -> Time {
    let is_midnight = time.nanos() % Time::NANOS_PER_DAY == 0;
    time.kind = if is_midnight { TimeKind::Date } else { TimeKind::Zoned };
    time
}
