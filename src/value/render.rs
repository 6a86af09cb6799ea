//! Values as plain text, and as strict JSON.

use std::fmt::Write;

use super::{Arena, Number, Value, key, set};

/// Text as it is written, and any other value in its usual spelling. Null has none.
#[inline]
pub fn plain<'a>(value: Value<'a>, arena: &'a Arena) -> Option<&'a str> {
    match value {
        Value::Missing | Value::Null | Value::Blank | Value::Packed(_) => None,
        Value::Text(text) | Value::Cell(text) | Value::Verbatim(text) | Value::Error(_, text) => Some(text),
        Value::Bool(truth) => Some(if truth { "true" } else { "false" }),
        Value::Number(number) => Some(bumpalo::format!(in arena, "{}", number).into_bump_str()),
        Value::Time(time) => Some(bumpalo::format!(in arena, "{}", time).into_bump_str()),
        Value::List(_) | Value::Set(_) | Value::Object(_) => key::text(value, arena),
    }
}

/// Appends `value` to `out`, and stops soon after `out` passes `limit` bytes.
pub fn write_json(value: Value<'_>, limit: usize, out: &mut String) {
    match value {
        Value::Missing | Value::Null | Value::Blank | Value::Error(..) | Value::Packed(_) => out.push_str("null"),
        Value::Bool(truth) => out.push_str(if truth { "true" } else { "false" }),
        Value::Number(number) if number.is_finite() => _ = number.write(out),
        Value::Number(number) => _ = write!(out, "\"{number}\""),
        Value::Time(time) => _ = write!(out, "\"{time}\""),
        Value::Cell(cell) if is_json_number(cell) => out.push_str(cell),
        Value::Text(text) | Value::Cell(text) | Value::Verbatim(text) => {
            write_string(&text[..text.ceil_char_boundary(limit)], out)
        }
        Value::List(items) => write_each("[]", items, limit, out, |item, out| write_json(*item, limit, out)),
        Value::Set(members) => {
            let arena = Arena::new();
            let write = |member: &Value<'_>, out: &mut String| write_string(plain(*member, &arena).unwrap_or(""), out);
            write_each("[]", set::distinct(members, &arena), limit, out, write);
        }
        Value::Object(members) => write_each("{}", members, limit, out, |(name, member), out| {
            write_string(name, out);
            out.push(':');
            write_json(*member, limit, out);
        }),
    }
}

pub fn write_string(text: &str, out: &mut String) {
    // With no early end, many bytes are looked at in one step.
    let needs_escapes =
        text.bytes().fold(false, |needs, byte| needs | (byte < b' ') | (byte == b'"') | (byte == b'\\'));
    if !needs_escapes {
        out.push('"');
        out.push_str(text);
        out.push('"');
    } else {
        _ = write!(out, "{}", serde_json::Value::from(text));
    }
}

fn write_each<T>(brackets: &str, items: &[T], limit: usize, out: &mut String, write: impl Fn(&T, &mut String)) {
    out.push_str(&brackets[..1]);
    for (index, item) in items.iter().enumerate() {
        if out.len() > limit {
            break;
        }
        if index > 0 {
            out.push(',');
        }
        write(item, out);
    }
    out.push_str(&brackets[1..]);
}

/// Whether a cell is a plain decimal, which can stand in JSON just as it was written.
pub fn is_json_number(cell: &str) -> bool {
    let unsigned = cell.strip_prefix('-').unwrap_or(cell);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, "0"));
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    is_digits(whole)
        && is_digits(fraction)
        && (whole == "0" || !whole.starts_with('0'))
        && Number::parse(cell).is_some()
}
