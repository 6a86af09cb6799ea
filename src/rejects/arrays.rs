//! Values as an Arrow array of a type that is known to hold them.

use std::sync::Arc;

use arrow_array::builder::{NullBufferBuilder, OffsetBufferBuilder};
use arrow_array::types as arrow;
use arrow_array::{ArrayRef, ArrowPrimitiveType, BooleanArray, ListArray, PrimitiveArray, StringArray, StructArray};
use arrow_schema::{ArrowError, DataType, FieldRef, Fields, TimeUnit};

use super::text::as_text;
use super::types::fixed;
use crate::value::{Arena, Number, Time, Value};

type Result<T> = std::result::Result<T, ArrowError>;

pub fn array<'a>(values: &[Value<'a>], data_type: &DataType, arena: &'a Arena) -> Result<ArrayRef> {
    let integer = |value: Value<'_>| at_scale(value, 0);
    let float = |value: Value<'_>| value.number().ok().map(Number::to_f64);
    let nanos = |value: Value<'_>| Some(value.time().ok()?.nanos());
    match data_type {
        DataType::Int8 => primitive::<arrow::Int8Type, _>(values, data_type, integer),
        DataType::Int16 => primitive::<arrow::Int16Type, _>(values, data_type, integer),
        DataType::Int32 => primitive::<arrow::Int32Type, _>(values, data_type, integer),
        DataType::Int64 => primitive::<arrow::Int64Type, _>(values, data_type, integer),
        DataType::UInt8 => primitive::<arrow::UInt8Type, _>(values, data_type, integer),
        DataType::UInt16 => primitive::<arrow::UInt16Type, _>(values, data_type, integer),
        DataType::UInt32 => primitive::<arrow::UInt32Type, _>(values, data_type, integer),
        DataType::UInt64 => primitive::<arrow::UInt64Type, _>(values, data_type, integer),
        DataType::Float32 => primitive::<arrow::Float32Type, _>(values, data_type, |value| Some(float(value)? as f32)),
        DataType::Float64 => primitive::<arrow::Float64Type, _>(values, data_type, float),
        DataType::Decimal128(_, scale) => {
            primitive::<arrow::Decimal128Type, _>(values, data_type, |value| at_scale(value, (*scale).into()))
        }
        DataType::Date32 => primitive::<arrow::Date32Type, _>(values, data_type, |value| {
            Some(nanos(value)?.div_euclid(Time::NANOS_PER_DAY))
        }),
        DataType::Timestamp(TimeUnit::Nanosecond, _) => {
            primitive::<arrow::TimestampNanosecondType, _>(values, data_type, nanos)
        }
        DataType::Timestamp(..) => {
            primitive::<arrow::TimestampMicrosecondType, _>(values, data_type, |value| Some(nanos(value)? / 1_000))
        }
        DataType::Boolean => Ok(Arc::new(BooleanArray::from_iter(values.iter().map(|value| value.boolean().ok())))),
        DataType::List(item) => lists(values, item, arena),
        DataType::Struct(fields) => Ok(Arc::new(structs(values, fields, arena)?)),
        _ => Ok(Arc::new(StringArray::from_iter(values.iter().map(|value| as_text(*value, arena))))),
    }
}

/// The mantissa, unless that would drop digits.
fn at_scale(value: Value<'_>, scale: i32) -> Option<i128> {
    let fixed = fixed(value.number().ok()?)?;
    let factor = 10i128.checked_pow(scale.abs_diff(fixed.scale))?;
    if scale >= fixed.scale {
        return fixed.mantissa.checked_mul(factor);
    }
    (fixed.mantissa % factor == 0).then_some(fixed.mantissa / factor)
}

fn primitive<T: ArrowPrimitiveType<Native: TryFrom<N>>, N>(
    values: &[Value<'_>],
    data_type: &DataType,
    read: impl Fn(Value<'_>) -> Option<N>,
) -> Result<ArrayRef> {
    let native = |value: &Value<'_>| match read(*value).and_then(|read| T::Native::try_from(read).ok()) {
        None if !value.is_null() => {
            Err(ArrowError::CastError(format!("a value does not fit {data_type}; write .jsonl")))
        }
        native => Ok(native),
    };
    let array: PrimitiveArray<T> = values.iter().map(native).collect::<Result<_>>()?;
    Ok(Arc::new(array.with_data_type(data_type.clone())))
}

fn nulls(values: &[Value<'_>]) -> NullBufferBuilder {
    let mut nulls = NullBufferBuilder::new(values.len());
    values.iter().for_each(|value| nulls.append(!value.is_null()));
    nulls
}

fn lists<'a>(values: &[Value<'a>], item: &FieldRef, arena: &'a Arena) -> Result<ArrayRef> {
    let mut offsets = OffsetBufferBuilder::new(values.len());
    let mut items = Vec::new();
    for list in values.iter().map(|value| value.list(arena).unwrap_or_default()) {
        offsets.push_length(list.len());
        items.extend_from_slice(list);
    }
    let items = array(&items, item.data_type(), arena)?;
    Ok(Arc::new(ListArray::try_new(item.clone(), offsets.finish(), items, nulls(values).finish())?))
}

pub fn structs<'a>(values: &[Value<'a>], fields: &Fields, arena: &'a Arena) -> Result<StructArray> {
    let mut columns = Vec::new();
    for (index, field) in fields.iter().enumerate() {
        let member = |value: &Value<'a>| match value {
            Value::Object(members) if members.get(index).is_some_and(|(name, _)| name == field.name()) => {
                members[index].1
            }
            _ => value.member(field.name()),
        };
        columns.push(array(&Vec::from_iter(values.iter().map(member)), field.data_type(), arena)?);
    }
    StructArray::try_new(fields.clone(), columns, nulls(values).finish())
}
