//! Keys: values compared as text, and their 128-bit fingerprints.

use std::fmt::Write;

use xxhash_rust::xxh3::{xxh3_128, xxh3_128_with_seed};

use super::{Arena, Value, compare};

/// Stands for a key. It is the same on every machine, since it routes rows between them.
pub type Fingerprint = u128;

/// The fingerprint of a key with no parts.
pub const NO_KEY: Fingerprint = 0;
const NULL_KEY: Fingerprint = 0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c834;

/// A value's key text: a cell as written, a typed number by its value. Null has none.
#[inline]
pub fn text<'a>(value: Value<'a>, arena: &'a Arena) -> Option<&'a str> {
    match value {
        Value::Text(text) | Value::Cell(text) | Value::Verbatim(text) => Some(text),
        _ if value.is_null() => None,
        _ => {
            let mut out = bumpalo::collections::String::with_capacity_in(24, arena);
            write_text(value, &mut out, arena).ok()?;
            Some(out.into_bump_str())
        }
    }
}

fn write_text<'a>(value: Value<'a>, out: &mut impl Write, arena: &'a Arena) -> std::fmt::Result {
    match value {
        Value::Number(number) => number.write(out),
        Value::Bool(truth) => write!(out, "{truth}"),
        Value::Time(time) => write!(out, "{time}"),
        Value::Text(text) | Value::Cell(text) | Value::Verbatim(text) => {
            write!(out, "{}", serde_json::Value::from(text))
        }
        Value::Error(fault, _) => write!(out, "{fault}"),
        Value::List(_) | Value::Set(_) => {
            out.write_char('[')?;
            for (index, item) in value.list(arena).unwrap_or_default().iter().enumerate() {
                out.write_str(if index > 0 { "," } else { "" })?;
                write_text(*item, out, arena)?;
            }
            out.write_char(']')
        }
        Value::Object(members) => {
            out.write_char('{')?;
            for (index, (name, member)) in compare::by_name(members, arena).iter().enumerate() {
                write!(out, "{}{}:", if index > 0 { "," } else { "" }, serde_json::Value::from(*name))?;
                write_text(*member, out, arena)?;
            }
            out.write_char('}')
        }
        Value::Missing | Value::Null | Value::Blank | Value::Packed(_) => out.write_str("null"),
    }
}

#[inline]
pub fn of_text(text: &str) -> Fingerprint {
    xxh3_128(text.as_bytes())
}

#[inline(always)]
pub fn of_value<'a>(value: Value<'a>, arena: &'a Arena) -> Fingerprint {
    match value {
        Value::Text(text) | Value::Cell(text) | Value::Verbatim(text) => of_text(text),
        Value::Number(super::Number::Small { mantissa, scale: 0 }) => of_text(itoa::Buffer::new().format(mantissa)),
        _ => text(value, arena).map_or(NULL_KEY, of_text),
    }
}

/// The fingerprint of a compound key with one more part.
#[inline]
pub fn extend(key: Fingerprint, part: Fingerprint) -> Fingerprint {
    if key == NO_KEY {
        return part;
    }
    xxh3_128_with_seed([key.to_le_bytes(), part.to_le_bytes()].as_flattened(), 1)
}

/// The key texts of these items, as a set.
pub fn set_of<'a>(items: &[Value<'a>], arena: &'a Arena) -> &'a [&'a str] {
    let mut keys: Vec<&str> = items.iter().filter_map(|item| text(*item, arena)).collect();
    keys.sort_unstable();
    keys.dedup();
    arena.alloc_slice_copy(&keys)
}
