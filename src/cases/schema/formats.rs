//! The formats that OpenAPI adds to those of JSON Schema.

use std::ops::RangeInclusive;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_PAD_INDIFFERENT};

use super::keywords::Options;

const INTEGERS: [(&str, RangeInclusive<i128>); 8] = [
    ("int8", i8::MIN as i128..=i8::MAX as i128),
    ("int16", i16::MIN as i128..=i16::MAX as i128),
    ("int32", i32::MIN as i128..=i32::MAX as i128),
    ("int64", i64::MIN as i128..=i64::MAX as i128),
    ("uint8", 0..=u8::MAX as i128),
    ("uint16", 0..=u16::MAX as i128),
    ("uint32", 0..=u32::MAX as i128),
    ("uint64", 0..=u64::MAX as i128),
];
/// These tell a tool how to treat a value, and rule none out.
const HINTS: [&str; 5] = ["binary", "commonmark", "decimal", "html", "password"];

pub fn register(mut options: Options<'_>) -> Options<'_> {
    for (name, range) in INTEGERS {
        options =
            options.with_number_format(name, move |number| number.as_i128().is_some_and(|own| range.contains(&own)));
    }
    for name in HINTS {
        options = options.with_format(name, |_| true);
    }
    options
        .with_number_format("float", |number| number.as_f64().is_some_and(|own| (own as f32).is_finite()))
        // The largest double stands in for what is no double at all.
        .with_number_format("double", |number| number.as_f64().is_some_and(|own| own.abs() < f64::MAX))
        .with_format("byte", |text| STANDARD.decode(text).is_ok())
        .with_format("base64url", |text| URL_SAFE_PAD_INDIFFERENT.decode(text).is_ok())
}

pub fn is_hint(format: &str) -> bool {
    HINTS.contains(&format)
}
