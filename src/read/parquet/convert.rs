//! Arrow arrays to values.

use arrow_array::cast::AsArray;
use arrow_array::types::{
    Date32Type, Decimal128Type, Decimal256Type, Float16Type, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type,
    Int64Type, Time32MillisecondType, Time64MicrosecondType, Time64NanosecondType, TimestampMicrosecondType,
    TimestampMillisecondType, TimestampNanosecondType, UInt8Type, UInt16Type, UInt32Type, UInt64Type,
};
use arrow_array::{Array, ArrayRef, ArrowPrimitiveType};
use arrow_schema::{DataType, Fields, TimeUnit};

use crate::value::{Arena, Fault, Fixed, Number, Small, Step, Time, TimeKind, Value, key, walk};

const NANOS_PER_DAY: i128 = 86_400 * 1_000_000_000;

type Values<'a> = &'a mut [Value<'a>];

pub fn all<'a>(value: Value<'a>, count: usize, arena: &'a Arena) -> Values<'a> {
    arena.alloc_slice_fill_copy(count, value)
}

pub fn values<'a>(array: &'a dyn Array, arena: &'a Arena) -> Result<Values<'a>, String> {
    let rows = array.len();
    let values = match array.data_type() {
        DataType::Null => all(Value::Null, rows, arena),
        DataType::Boolean => arena.alloc_slice_fill_iter(array.as_boolean().values().iter().map(Value::Bool)),
        DataType::Utf8 => {
            let texts = array.as_string::<i32>();
            arena.alloc_slice_fill_with(rows, |row| Value::Text(texts.value(row)))
        }
        DataType::Utf8View => {
            let texts = array.as_string_view();
            arena.alloc_slice_fill_with(rows, |row| Value::Text(texts.value(row)))
        }
        DataType::Binary => {
            let bytes = array.as_binary::<i32>();
            arena.alloc_slice_fill_with(rows, |row| binary(bytes.value(row), arena))
        }
        DataType::FixedSizeBinary(size) => {
            let (bytes, convert) = (array.as_fixed_size_binary(), if *size == 16 { uuid } else { binary });
            arena.alloc_slice_fill_with(rows, |row| convert(bytes.value(row), arena))
        }
        DataType::List(_) | DataType::Map(..) | DataType::Struct(_) => nested(array, arena)?,
        other => numbers(array, arena)
            .or_else(|| times(array, arena))
            .ok_or_else(|| format!("a column has the type {other}, which regcheck does not read"))?,
    };
    replace_nulls(array, values, Value::Null);
    Ok(values)
}

/// The values at a path of names below each value. Only the struct members on the way are converted.
pub fn values_at<'a>(array: &'a dyn Array, steps: &[Step], arena: &'a Arena) -> Result<Values<'a>, String> {
    let (Some(structs), [Step::Name(name), rest @ ..]) = (array.as_struct_opt(), steps) else {
        let found = values(array, arena)?;
        if !steps.is_empty() {
            found.iter_mut().for_each(|value| *value = walk(*value, steps, arena));
        }
        return Ok(found);
    };
    let Some(member) = structs.column_by_name(name) else { return Ok(all(Value::Missing, array.len(), arena)) };
    let found = values_at(member, rest, arena)?;
    replace_nulls(array, found, Value::Missing);
    Ok(found)
}

fn replace_nulls<'a>(array: &dyn Array, values: &mut [Value<'a>], with: Value<'a>) {
    if let Some(nulls) = array.nulls().filter(|nulls| nulls.null_count() > 0) {
        (!nulls.inner()).set_indices().for_each(|row| values[row] = with);
    }
}

fn each<'a, T: ArrowPrimitiveType>(
    array: &dyn Array,
    arena: &'a Arena,
    convert: impl Fn(T::Native) -> Value<'a>,
) -> Values<'a> {
    arena.alloc_slice_fill_iter(array.as_primitive::<T>().values().iter().map(|native| convert(*native)))
}

fn integers<'a, T: ArrowPrimitiveType<Native: Into<i64>>>(array: &dyn Array, arena: &'a Arena) -> Values<'a> {
    each::<T>(array, arena, |integer| Value::integer(integer.into()))
}

fn floats<'a>(array: &dyn Array, arena: &'a Arena) -> Values<'a> {
    let values = arena.alloc_slice_fill_with(array.len(), |_| Value::Null);
    for (value, float) in values.iter_mut().zip(array.as_primitive::<Float64Type>().values()) {
        match Small::from_f64(*float) {
            Some(small) => *value = Value::Number(small.into()),
            None => *value = Value::Number(Number::from_f64(*float)),
        }
    }
    values
}

fn numbers<'a>(array: &dyn Array, arena: &'a Arena) -> Option<Values<'a>> {
    let fixed =
        |mantissa: i128, scale: i8| Value::Number(Number::from_fixed(Fixed { mantissa, scale: scale.into() }, arena));
    Some(match *array.data_type() {
        DataType::Int8 => integers::<Int8Type>(array, arena),
        DataType::Int16 => integers::<Int16Type>(array, arena),
        DataType::Int32 => integers::<Int32Type>(array, arena),
        DataType::Int64 => integers::<Int64Type>(array, arena),
        DataType::UInt8 => integers::<UInt8Type>(array, arena),
        DataType::UInt16 => integers::<UInt16Type>(array, arena),
        DataType::UInt32 => integers::<UInt32Type>(array, arena),
        DataType::UInt64 => each::<UInt64Type>(array, arena, |integer| fixed(integer.into(), 0)),
        DataType::Float16 => each::<Float16Type>(array, arena, |float| Value::Number(Number::from_f32(float.to_f32()))),
        DataType::Float32 => each::<Float32Type>(array, arena, |float| Value::Number(Number::from_f32(float))),
        DataType::Float64 => floats(array, arena),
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
    let clock = |nanos: i64| match jiff::civil::Time::midnight().checked_add(jiff::SignedDuration::from_nanos(nanos)) {
        Ok(clock) => Value::Text(arena.alloc_str(&clock.to_string())),
        Err(_) => out_of_range(nanos.into()),
    };
    Some(match array.data_type() {
        DataType::Date32 => {
            each::<Date32Type>(array, arena, |days| time(i128::from(days) * NANOS_PER_DAY, TimeKind::Date))
        }
        DataType::Timestamp(unit, zone) => {
            let kind = if zone.is_some() { TimeKind::Zoned } else { TimeKind::NoZone };
            match unit {
                TimeUnit::Second => return None,
                TimeUnit::Millisecond => {
                    each::<TimestampMillisecondType>(array, arena, |count| time(i128::from(count) * 1_000_000, kind))
                }
                TimeUnit::Microsecond => {
                    each::<TimestampMicrosecondType>(array, arena, |count| time(i128::from(count) * 1_000, kind))
                }
                TimeUnit::Nanosecond => each::<TimestampNanosecondType>(array, arena, |count| time(count.into(), kind)),
            }
        }
        DataType::Time32(TimeUnit::Millisecond) => {
            each::<Time32MillisecondType>(array, arena, |count| clock(i64::from(count) * 1_000_000))
        }
        DataType::Time64(TimeUnit::Microsecond) => {
            each::<Time64MicrosecondType>(array, arena, |count| clock(count.saturating_mul(1_000)))
        }
        DataType::Time64(TimeUnit::Nanosecond) => each::<Time64NanosecondType>(array, arena, clock),
        _ => return None,
    })
}

/// Older writers store text as plain bytes. Other bytes become hex digits.
fn binary<'a>(bytes: &'a [u8], arena: &'a Arena) -> Value<'a> {
    Value::Text(std::str::from_utf8(bytes).unwrap_or_else(|_| arena.alloc_str(&format!("0x{}", hex::encode(bytes)))))
}

fn uuid<'a>(bytes: &'a [u8], arena: &'a Arena) -> Value<'a> {
    let groups = [0..4, 4..6, 6..8, 8..10, 10..16].map(|range| hex::encode(&bytes[range]));
    Value::Text(arena.alloc_str(&groups.join("-")))
}

fn nested<'a>(array: &'a dyn Array, arena: &'a Arena) -> Result<Values<'a>, String> {
    let spans = |offsets: &'a [i32]| offsets.windows(2).map(|ends| ends[0] as usize..ends[1] as usize);
    if let Some(lists) = array.as_list_opt::<i32>() {
        let items = &*values(lists.values(), arena)?;
        return Ok(arena.alloc_slice_fill_iter(spans(lists.value_offsets()).map(|span| Value::List(&items[span]))));
    }
    if let Some(maps) = array.as_map_opt() {
        let names = values(maps.keys(), arena)?.iter().map(|name| key::text(*name, arena).unwrap_or_default());
        let members = &*arena.alloc_slice_fill_iter(names.zip(values(maps.values(), arena)?.iter().copied()));
        return Ok(arena.alloc_slice_fill_iter(spans(maps.value_offsets()).map(|span| Value::Object(&members[span]))));
    }
    let structs = array.as_struct();
    objects(structs.fields(), structs.columns(), structs.len(), arena)
}

pub fn objects<'a>(
    fields: &'a Fields,
    arrays: &'a [ArrayRef],
    rows: usize,
    arena: &'a Arena,
) -> Result<Values<'a>, String> {
    let width = fields.len();
    let members = arena.alloc_slice_fill_with(rows * width, |_| ("", Value::Missing));
    for (index, (field, array)) in fields.iter().zip(arrays).enumerate() {
        let name = field.name().as_str();
        for (object, value) in members.chunks_exact_mut(width).zip(values(array, arena)?) {
            object[index] = (name, *value);
        }
    }
    let members = &*members;
    Ok(arena.alloc_slice_fill_with(rows, |row| Value::Object(&members[row * width..][..width])))
}
