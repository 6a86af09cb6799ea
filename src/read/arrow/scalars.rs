//! The Arrow types that have no typed column, as values.

use arrow_array::cast::AsArray;
use arrow_array::types::{
    Date32Type, Decimal32Type, Decimal64Type, Decimal128Type, Decimal256Type, Float16Type, Int8Type, UInt64Type,
};
use arrow_array::{Array, ArrowPrimitiveType, StringArray};
use arrow_schema::{DataType, Field, TimeUnit};

use super::Meaning;
use crate::value::{Arena, Fault, Fixed, Number, Time, TimeKind, Value};

type Values<'a> = &'a mut [Value<'a>];

/// `None` for a type that regcheck does not read. The rows that are null are left for the caller to overwrite.
pub fn values<'a>(field: &Field, array: &'a dyn Array, arena: &'a Arena) -> Option<Values<'a>> {
    let rows = array.len();
    Some(match array.data_type() {
        DataType::Null => arena.alloc_slice_fill_copy(rows, Value::Null),
        DataType::Boolean => arena.alloc_slice_fill_iter(array.as_boolean().values().iter().map(Value::Bool)),
        DataType::Binary => arena.alloc_slice_fill_with(rows, |row| binary(array.as_binary::<i32>().value(row), arena)),
        DataType::LargeBinary => {
            arena.alloc_slice_fill_with(rows, |row| binary(array.as_binary::<i64>().value(row), arena))
        }
        DataType::BinaryView => {
            arena.alloc_slice_fill_with(rows, |row| binary(array.as_binary_view().value(row), arena))
        }
        DataType::FixedSizeBinary(_) => fixed_bytes(field, array, arena),
        DataType::Int8 if Meaning::of(field) == Some(Meaning::Bool8) => {
            each::<Int8Type>(array, arena, |byte| Value::Bool(byte != 0))
        }
        _ => return numbers(array, arena).or_else(|| times(array, arena)),
    })
}

/// The values that texts spell.
pub fn spelled<'a>(meaning: Meaning, texts: &'a StringArray, arena: &'a Arena) -> Values<'a> {
    let number = |text: &'a str| Number::parse(text).map_or(Value::Error(Fault::NotANumber, text), Value::Number);
    arena.alloc_slice_fill_with(texts.len(), |row| match (meaning, texts.value(row)) {
        (Meaning::SqlLiteral, "NULL") => Value::Null,
        (Meaning::SqlLiteral, text) if let Some(text) = text.strip_prefix('\'') => Value::Text(text),
        (Meaning::SqlLiteral, blob) if let Some(digits) = blob.strip_prefix("X'") => {
            binary(arena.alloc_slice_copy(&hex::decode(digits.trim_end_matches('\'')).unwrap_or_default()), arena)
        }
        // SQLite may write more digits than the float needs.
        (Meaning::SqlLiteral, real)
            if real.contains(['.', 'I'])
                && let Ok(float) = real.parse() =>
        {
            Value::Number(Number::from_f64(float))
        }
        (Meaning::Numeric, word @ ("nan" | "inf" | "-inf")) if let Ok(float) = word.parse() => {
            Value::Number(Number::from_f64(float))
        }
        (_, digits) => number(digits),
    })
}

fn each<'a, T: ArrowPrimitiveType>(
    array: &dyn Array,
    arena: &'a Arena,
    convert: impl Fn(T::Native) -> Value<'a>,
) -> Values<'a> {
    arena.alloc_slice_fill_iter(array.as_primitive::<T>().values().iter().map(|native| convert(*native)))
}

fn numbers<'a>(array: &dyn Array, arena: &'a Arena) -> Option<Values<'a>> {
    let fixed =
        |mantissa: i128, scale: i8| Value::Number(Number::from_fixed(Fixed { mantissa, scale: scale.into() }, arena));
    Some(match *array.data_type() {
        DataType::UInt64 => each::<UInt64Type>(array, arena, |integer| fixed(integer.into(), 0)),
        DataType::Float16 => each::<Float16Type>(array, arena, |float| Value::Number(Number::from_f32(float.to_f32()))),
        DataType::Decimal32(_, scale) => each::<Decimal32Type>(array, arena, |mantissa| fixed(mantissa.into(), scale)),
        DataType::Decimal64(_, scale) => each::<Decimal64Type>(array, arena, |mantissa| fixed(mantissa.into(), scale)),
        DataType::Decimal128(_, scale) => each::<Decimal128Type>(array, arena, |mantissa| fixed(mantissa, scale)),
        DataType::Decimal256(_, scale) => each::<Decimal256Type>(array, arena, |mantissa| {
            Value::Number(Number::Big(arena.alloc_str(&format!("{mantissa}e{}", -i32::from(scale)))))
        }),
        _ => return None,
    })
}

fn times<'a>(array: &dyn Array, arena: &'a Arena) -> Option<Values<'a>> {
    let out_of_range = |nanos: i128| Value::Error(Fault::OutOfRange, arena.alloc_str(&format!("{nanos} ns")));
    let time = |nanos: i128, kind| Time::from_nanos(nanos, kind).map_or_else(|| out_of_range(nanos), Value::Time);
    let clock =
        |nanos: i128| clock_text(nanos).map_or_else(|| out_of_range(nanos), |text| Value::Text(arena.alloc_str(&text)));
    Some(match array.data_type() {
        DataType::Date32 => {
            each::<Date32Type>(array, arena, |days| time(i128::from(days) * Time::NANOS_PER_DAY, TimeKind::Date))
        }
        DataType::Date64 => each_count(array, arena, |count| {
            let nanos = in_nanos(count, TimeUnit::Millisecond);
            time(nanos, if nanos % Time::NANOS_PER_DAY == 0 { TimeKind::Date } else { TimeKind::NoZone })
        }),
        DataType::Timestamp(unit, zone) => {
            let kind = if zone.is_some() { TimeKind::Zoned } else { TimeKind::NoZone };
            // One loop for each unit, so that its factor is a constant.
            match unit {
                TimeUnit::Second => each_count(array, arena, |count| time(in_nanos(count, TimeUnit::Second), kind)),
                TimeUnit::Millisecond => {
                    each_count(array, arena, |count| time(in_nanos(count, TimeUnit::Millisecond), kind))
                }
                TimeUnit::Microsecond => {
                    each_count(array, arena, |count| time(in_nanos(count, TimeUnit::Microsecond), kind))
                }
                TimeUnit::Nanosecond => each_count(array, arena, |count| time(count.into(), kind)),
            }
        }
        DataType::Time32(unit) | DataType::Time64(unit) => {
            each_count(array, arena, |count| clock(in_nanos(count, *unit)))
        }
        // In seconds, as one time minus another is.
        DataType::Duration(unit) => {
            let scale = decimals(*unit) as i16;
            each_count(array, arena, |mantissa| Value::Number(Number::Small { mantissa, scale }))
        }
        _ => return None,
    })
}

/// Converts the integers that an array of times or durations holds.
fn each_count<'a>(array: &dyn Array, arena: &'a Arena, convert: impl Fn(i64) -> Value<'a>) -> Values<'a> {
    let data = array.to_data();
    if array.data_type().primitive_width() == Some(4) {
        let counts = &data.buffer::<i32>(0)[..array.len()];
        return arena.alloc_slice_fill_iter(counts.iter().map(|count| convert(i64::from(*count))));
    }
    let counts = &data.buffer::<i64>(0)[..array.len()];
    arena.alloc_slice_fill_iter(counts.iter().map(|count| convert(*count)))
}

/// The decimal places of a second that a unit has.
#[inline(always)]
fn decimals(unit: TimeUnit) -> u32 {
    match unit {
        TimeUnit::Second => 0,
        TimeUnit::Millisecond => 3,
        TimeUnit::Microsecond => 6,
        TimeUnit::Nanosecond => 9,
    }
}

#[inline(always)]
fn in_nanos(count: i64, unit: TimeUnit) -> i128 {
    i128::from(count) * 10i128.pow(9 - decimals(unit))
}

fn clock_text(nanos: i128) -> Option<String> {
    let since_midnight = jiff::SignedDuration::from_nanos(nanos.try_into().ok()?);
    let clock = jiff::civil::Time::midnight().checked_add(since_midnight).ok()?;
    Some(clock.to_string())
}

/// Older writers store text as plain bytes. Other bytes become hex digits.
fn binary<'a>(bytes: &'a [u8], arena: &'a Arena) -> Value<'a> {
    Value::Text(std::str::from_utf8(bytes).unwrap_or_else(|_| arena.alloc_str(&format!("0x{}", hex::encode(bytes)))))
}

fn uuid<'a>(bytes: &'a [u8], arena: &'a Arena) -> Value<'a> {
    let groups = [0..4, 4..6, 6..8, 8..10, 10..16].map(|range| hex::encode(&bytes[range]));
    Value::Text(arena.alloc_str(&groups.join("-")))
}

fn fixed_bytes<'a>(field: &Field, array: &'a dyn Array, arena: &'a Arena) -> Values<'a> {
    let convert = match Meaning::of(field).filter(|_| array.as_fixed_size_binary().value_length() == 16) {
        Some(Meaning::Uuid) => uuid,
        Some(Meaning::Int128) => int128,
        Some(Meaning::UInt128) => uint128,
        _ => binary,
    };
    let bytes = array.as_fixed_size_binary();
    arena.alloc_slice_fill_with(array.len(), |row| convert(bytes.value(row), arena))
}

fn int128<'a>(bytes: &'a [u8], arena: &'a Arena) -> Value<'a> {
    wide_integer(little_endian(bytes).cast_signed(), arena)
}

fn uint128<'a>(bytes: &'a [u8], arena: &'a Arena) -> Value<'a> {
    wide_integer(little_endian(bytes), arena)
}

/// Polars stores the bytes as they lie in memory, and not as Parquet stores a decimal.
fn little_endian(bytes: &[u8]) -> u128 {
    bytes.iter().rev().fold(0, |value, byte| value << 8 | u128::from(*byte))
}

fn wide_integer<'a>(integer: impl itoa::Integer + TryInto<i64>, arena: &'a Arena) -> Value<'a> {
    match integer.try_into() {
        Ok(small) => Value::integer(small),
        Err(_) => Value::Number(Number::Big(arena.alloc_str(itoa::Buffer::new().format(integer)))),
    }
}
