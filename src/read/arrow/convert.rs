//! Arrow arrays to values.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::types::{
    Date32Type, Decimal128Type, Decimal256Type, Float16Type, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type,
    Int64Type, UInt8Type, UInt16Type, UInt32Type, UInt64Type,
};
use arrow_array::{Array, ArrayRef, ArrowPrimitiveType};
use arrow_schema::{DataType, Field, Fields, TimeUnit};

use crate::value::{Arena, Fault, Fixed, Member, Number, Small, Step, Time, TimeKind, Value, key, walk};

const NANOS_PER_DAY: i128 = 86_400 * 1_000_000_000;
/// Up to so many names are compared with each other faster than they are hashed.
const FEW_MEMBERS: usize = 16;

type Values<'a> = &'a mut [Value<'a>];

/// What values stand for, where Arrow has no type to say it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Meaning {
    Uuid,
    Int128,
    UInt128,
    Bool8,
}

impl Meaning {
    const ALL: [Meaning; 4] = [Meaning::Uuid, Meaning::Int128, Meaning::UInt128, Meaning::Bool8];

    fn name(self) -> &'static str {
        match self {
            Meaning::Uuid => "uuid",
            Meaning::Int128 => "int128",
            Meaning::UInt128 => "uint128",
            Meaning::Bool8 => "bool8",
        }
    }

    /// The mark goes into the field's metadata, which the library hands on with each batch.
    pub fn mark(self, mut field: Field) -> Field {
        field.metadata_mut().insert(self.name().to_owned(), String::new());
        field
    }

    pub fn of(field: &Field) -> Option<Meaning> {
        Meaning::ALL.into_iter().find(|meaning| field.metadata().contains_key(meaning.name()))
    }
}

pub fn all<'a>(value: Value<'a>, count: usize, arena: &'a Arena) -> Values<'a> {
    arena.alloc_slice_fill_copy(count, value)
}

pub fn values<'a>(field: &Field, array: &'a dyn Array, arena: &'a Arena) -> Result<Values<'a>, String> {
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
        DataType::FixedSizeBinary(_) => fixed_bytes(field, array, arena),
        DataType::Int8 if Meaning::of(field) == Some(Meaning::Bool8) => {
            each::<Int8Type>(array, arena, |byte| Value::Bool(byte != 0))
        }
        DataType::List(item) => lists(item, array, arena)?,
        DataType::Map(..) => maps(array, arena)?,
        DataType::Struct(fields) => objects(fields, array.as_struct().columns(), rows, arena)?,
        other => numbers(array, arena)
            .or_else(|| times(array, arena))
            .ok_or_else(|| format!("a column has the type {other}, which regcheck does not read"))?,
    };
    replace_nulls(array, values, Value::Null);
    Ok(values)
}

/// The values at a path of names below each value. Only the struct members on the way are converted.
pub fn values_at<'a>(
    field: &Field,
    array: &'a dyn Array,
    steps: &[Step],
    arena: &'a Arena,
) -> Result<Values<'a>, String> {
    let (Some(structs), [Step::Name(name), rest @ ..]) = (array.as_struct_opt(), steps) else {
        let found = values(field, array, arena)?;
        if !steps.is_empty() {
            found.iter_mut().for_each(|value| *value = walk(*value, steps, arena));
        }
        return Ok(found);
    };
    let Some((field, inner)) = member(structs.fields(), structs.columns(), name) else {
        return Ok(all(Value::Missing, array.len(), arena));
    };
    let found = values_at(field, inner, rest, arena)?;
    replace_nulls(array, found, Value::Missing);
    Ok(found)
}

pub fn member<'a>(fields: &'a Fields, arrays: &'a [ArrayRef], name: &str) -> Option<(&'a Field, &'a dyn Array)> {
    let (index, field) = fields.find(name)?;
    Some((field, &arrays[index]))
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
    let clock =
        |nanos: i128| clock_text(nanos).map_or_else(|| out_of_range(nanos), |text| Value::Text(arena.alloc_str(&text)));
    Some(match array.data_type() {
        DataType::Date32 => {
            each::<Date32Type>(array, arena, |days| time(i128::from(days) * NANOS_PER_DAY, TimeKind::Date))
        }
        DataType::Date64 => each_count(array, arena, |count| {
            let nanos = in_nanos(count, TimeUnit::Millisecond);
            time(nanos, if nanos % NANOS_PER_DAY == 0 { TimeKind::Date } else { TimeKind::NoZone })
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
    let convert = match Meaning::of(field) {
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

fn spans(offsets: &[i32]) -> impl ExactSizeIterator<Item = Range<usize>> {
    offsets.windows(2).map(|ends| ends[0] as usize..ends[1] as usize)
}

fn lists<'a>(item: &Field, array: &'a dyn Array, arena: &'a Arena) -> Result<Values<'a>, String> {
    let lists = array.as_list::<i32>();
    let items = &*values(item, lists.values(), arena)?;
    Ok(arena.alloc_slice_fill_iter(spans(lists.value_offsets()).map(|span| Value::List(&items[span]))))
}

fn maps<'a>(array: &'a dyn Array, arena: &'a Arena) -> Result<Values<'a>, String> {
    let maps = array.as_map();
    let fields = maps.entries().fields();
    let keys = values(&fields[0], maps.keys(), arena)?;
    let names = keys.iter().map(|name| key::text(*name, arena).unwrap_or_default());
    let contents = values(&fields[1], maps.values(), arena)?;
    let members = &*arena.alloc_slice_fill_iter(names.zip(contents.iter().copied()));
    if spans(maps.value_offsets()).any(|span| repeats_a_name(&members[span])) {
        return Err("a map repeats a key, and only one of its values could be checked".into());
    }
    Ok(arena.alloc_slice_fill_iter(spans(maps.value_offsets()).map(|span| Value::Object(&members[span]))))
}

fn repeats_a_name(members: &[Member<'_>]) -> bool {
    if members.len() <= FEW_MEMBERS {
        return (1..members.len()).any(|at| members[..at].iter().any(|(name, _)| *name == members[at].0));
    }
    let names: foldhash::HashSet<&str> = members.iter().map(|(name, _)| *name).collect();
    names.len() < members.len()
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
        for (object, value) in members.chunks_exact_mut(width).zip(values(field, array, arena)?) {
            object[index] = (name, *value);
        }
    }
    let members = &*members;
    Ok(arena.alloc_slice_fill_with(rows, |row| Value::Object(&members[row * width..][..width])))
}
