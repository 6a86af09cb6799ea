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

pub fn values<'a>(array: &'a dyn Array, arena: &'a Arena) -> Result<Vec<Value<'a>>, String> {
    let mut values = match array.data_type() {
        DataType::Null => vec![Value::Null; array.len()],
        DataType::Boolean => array.as_boolean().values().iter().map(Value::Bool).collect(),
        DataType::Utf8 => {
            let texts = array.as_string::<i32>();
            (0..texts.len()).map(|row| Value::Text(texts.value(row))).collect()
        }
        DataType::Utf8View => {
            let texts = array.as_string_view();
            (0..texts.len()).map(|row| Value::Text(texts.value(row))).collect()
        }
        DataType::Binary => {
            array.as_binary::<i32>().iter().map(|bytes| binary(bytes.unwrap_or_default(), arena)).collect()
        }
        DataType::FixedSizeBinary(size) => {
            let convert = if *size == 16 { uuid } else { binary };
            array
                .as_fixed_size_binary()
                .iter()
                .map(|bytes| bytes.map_or(Value::Null, |bytes| convert(bytes, arena)))
                .collect()
        }
        DataType::List(_) | DataType::Map(..) | DataType::Struct(_) => nested(array, arena)?,
        other => numbers(array, arena)
            .or_else(|| times(array, arena))
            .ok_or_else(|| format!("a column has the type {other}, which regcheck does not read"))?,
    };
    replace_nulls(array, &mut values, Value::Null);
    Ok(values)
}

/// The values at a path of names below each value. Only the struct members on the way are converted.
pub fn values_at<'a>(array: &'a dyn Array, steps: &[Step], arena: &'a Arena) -> Result<Vec<Value<'a>>, String> {
    let (Some(structs), [Step::Name(name), rest @ ..]) = (array.as_struct_opt(), steps) else {
        let all = values(array, arena)?;
        return Ok(if steps.is_empty() { all } else { all.iter().map(|value| walk(*value, steps, arena)).collect() });
    };
    let Some(member) = structs.column_by_name(name) else { return Ok(vec![Value::Missing; array.len()]) };
    let mut found = values_at(member, rest, arena)?;
    replace_nulls(array, &mut found, Value::Missing);
    Ok(found)
}

fn replace_nulls<'a>(array: &dyn Array, values: &mut [Value<'a>], with: Value<'a>) {
    if let Some(nulls) = array.nulls().filter(|nulls| nulls.null_count() > 0) {
        (!nulls.inner()).set_indices().for_each(|row| values[row] = with);
    }
}

fn each<'a, T: ArrowPrimitiveType>(array: &dyn Array, convert: impl Fn(T::Native) -> Value<'a>) -> Vec<Value<'a>> {
    array.as_primitive::<T>().values().iter().map(|native| convert(*native)).collect()
}

fn integers<'a, T: ArrowPrimitiveType<Native: Into<i64>>>(array: &dyn Array) -> Vec<Value<'a>> {
    each::<T>(array, |integer| Value::integer(integer.into()))
}

fn floats<'a>(array: &dyn Array) -> Vec<Value<'a>> {
    let mut values = vec![Value::Null; array.len()];
    for (value, float) in values.iter_mut().zip(array.as_primitive::<Float64Type>().values()) {
        match Small::from_f64(*float) {
            Some(small) => *value = Value::Number(small.into()),
            None => *value = Value::Number(Number::from_f64(*float)),
        }
    }
    values
}

fn numbers<'a>(array: &dyn Array, arena: &'a Arena) -> Option<Vec<Value<'a>>> {
    let fixed =
        |mantissa: i128, scale: i8| Value::Number(Number::from_fixed(Fixed { mantissa, scale: scale.into() }, arena));
    Some(match *array.data_type() {
        DataType::Int8 => integers::<Int8Type>(array),
        DataType::Int16 => integers::<Int16Type>(array),
        DataType::Int32 => integers::<Int32Type>(array),
        DataType::Int64 => integers::<Int64Type>(array),
        DataType::UInt8 => integers::<UInt8Type>(array),
        DataType::UInt16 => integers::<UInt16Type>(array),
        DataType::UInt32 => integers::<UInt32Type>(array),
        DataType::UInt64 => each::<UInt64Type>(array, |integer| fixed(integer.into(), 0)),
        DataType::Float16 => each::<Float16Type>(array, |float| Value::Number(Number::from_f32(float.to_f32()))),
        DataType::Float32 => each::<Float32Type>(array, |float| Value::Number(Number::from_f32(float))),
        DataType::Float64 => floats(array),
        DataType::Decimal128(_, scale) => each::<Decimal128Type>(array, |mantissa| fixed(mantissa, scale)),
        DataType::Decimal256(_, scale) => each::<Decimal256Type>(array, |mantissa| {
            Value::Number(Number::Big(arena.alloc_str(&format!("{mantissa}e{}", -i32::from(scale)))))
        }),
        _ => return None,
    })
}

fn times<'a>(array: &dyn Array, arena: &'a Arena) -> Option<Vec<Value<'a>>> {
    let time = |nanos: i128, kind| Time::from_nanos(nanos, kind).map_or(Value::Error(Fault::OutOfRange), Value::Time);
    let clock = |nanos: i64| {
        let since_midnight = jiff::civil::Time::midnight().checked_add(jiff::SignedDuration::from_nanos(nanos));
        since_midnight.map_or(Value::Error(Fault::OutOfRange), |clock| Value::Text(arena.alloc_str(&clock.to_string())))
    };
    Some(match array.data_type() {
        DataType::Date32 => each::<Date32Type>(array, |days| time(i128::from(days) * NANOS_PER_DAY, TimeKind::Date)),
        DataType::Timestamp(unit, zone) => {
            let kind = if zone.is_some() { TimeKind::Zoned } else { TimeKind::NoZone };
            match unit {
                TimeUnit::Second => return None,
                TimeUnit::Millisecond => {
                    each::<TimestampMillisecondType>(array, |count| time(i128::from(count) * 1_000_000, kind))
                }
                TimeUnit::Microsecond => {
                    each::<TimestampMicrosecondType>(array, |count| time(i128::from(count) * 1_000, kind))
                }
                TimeUnit::Nanosecond => each::<TimestampNanosecondType>(array, |count| time(count.into(), kind)),
            }
        }
        DataType::Time32(TimeUnit::Millisecond) => {
            each::<Time32MillisecondType>(array, |count| clock(i64::from(count) * 1_000_000))
        }
        DataType::Time64(TimeUnit::Microsecond) => {
            each::<Time64MicrosecondType>(array, |count| clock(count.saturating_mul(1_000)))
        }
        DataType::Time64(TimeUnit::Nanosecond) => each::<Time64NanosecondType>(array, clock),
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

fn nested<'a>(array: &'a dyn Array, arena: &'a Arena) -> Result<Vec<Value<'a>>, String> {
    fn split<'a, T>(offsets: &[i32], all: &'a [T], wrap: fn(&'a [T]) -> Value<'a>) -> Vec<Value<'a>> {
        offsets.windows(2).map(|ends| wrap(&all[ends[0] as usize..ends[1] as usize])).collect()
    }
    if let Some(lists) = array.as_list_opt::<i32>() {
        return Ok(split(lists.value_offsets(), arena.alloc_slice_copy(&values(lists.values(), arena)?), Value::List));
    }
    if let Some(maps) = array.as_map_opt() {
        let names = values(maps.keys(), arena)?.into_iter().map(|name| key::text(name, arena).unwrap_or_default());
        let members = arena.alloc_slice_fill_iter(names.zip(values(maps.values(), arena)?));
        return Ok(split(maps.value_offsets(), members, Value::Object));
    }
    let structs = array.as_struct();
    objects(structs.fields(), structs.columns(), structs.len(), arena)
}

pub fn objects<'a>(
    fields: &'a Fields,
    arrays: &'a [ArrayRef],
    rows: usize,
    arena: &'a Arena,
) -> Result<Vec<Value<'a>>, String> {
    let (width, members) = (fields.len(), arena.alloc_slice_fill_copy(rows * fields.len(), ("", Value::Missing)));
    for (index, (field, array)) in fields.iter().zip(arrays).enumerate() {
        for (object, value) in members.chunks_exact_mut(width).zip(values(array, arena)?) {
            object[index] = (field.name(), value);
        }
    }
    let members = &*members;
    Ok((0..rows).map(|row| Value::Object(&members[row * width..][..width])).collect())
}
