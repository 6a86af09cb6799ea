//! An Arrow schema as a header.

use arrow_schema::{DataType, Field, Fields};

use super::Meaning;
use crate::batch::{Header, HeaderColumn, ONLY_NULL, StatedType};
use crate::value::{Path, Step};

pub fn of_fields(fields: &Fields) -> Header {
    let mut header = Header::default();
    add_members(&Path::default(), fields, &mut header);
    header
}

fn add_members(parent: &Path, fields: &Fields, header: &mut Header) {
    for field in fields {
        add_leaves(parent.join(&[Step::Name(field.name().clone())]), field, header);
    }
}

fn add_leaves(path: Path, field: &Field, header: &mut Header) {
    let data_type = field.data_type();
    let stated = match data_type {
        DataType::Struct(fields) => return add_members(&path, fields, header),
        DataType::List(item) | DataType::LargeList(item) | DataType::FixedSizeList(item, _) => {
            return add_leaves(path.join(&[Step::All]), item, header);
        }
        DataType::Dictionary(_, entries) => {
            return add_leaves(path, &field.clone().with_data_type(*entries.clone()), header);
        }
        _ if Meaning::of(field) == Some(Meaning::Bool8) => Some(StatedType::Boolean),
        _ if matches!(Meaning::of(field), Some(Meaning::Int128 | Meaning::UInt128 | Meaning::Numeric)) => {
            Some(StatedType::Number)
        }
        _ if Meaning::of(field) == Some(Meaning::SqlLiteral) => None,
        DataType::Null => None,
        DataType::Boolean => Some(StatedType::Boolean),
        DataType::Date32 | DataType::Date64 => Some(StatedType::Date),
        DataType::Time32(_) | DataType::Time64(_) => Some(StatedType::TimeOfDay),
        DataType::Timestamp(_, None) => Some(StatedType::NaiveTimestamp),
        DataType::Timestamp(_, Some(_)) => Some(StatedType::ZonedTimestamp),
        DataType::Map(entries, _) => {
            if let DataType::Struct(members) = entries.data_type()
                && let Some(values) = members.last()
            {
                add_leaves(path.join(&[Step::All]), values, header);
            }
            Some(StatedType::Map)
        }
        DataType::Duration(_) => Some(StatedType::Number),
        _ if data_type.is_numeric() => Some(StatedType::Number),
        _ => Some(StatedType::Text),
    };
    header.columns.push(HeaderColumn { path, stated, exact: exact_type(field, stated) });
}

/// How text is laid out in memory, and which zone a time is shown in, are no part of its type.
fn exact_type(field: &Field, stated: Option<StatedType>) -> Option<String> {
    Some(match (field.data_type(), stated) {
        (DataType::Null, _) => ONLY_NULL.to_owned(),
        (_, None) => return None,
        (_, Some(StatedType::Number)) if let Some(meaning) = Meaning::of(field) => meaning.name().to_owned(),
        (DataType::Decimal32(digits, scale) | DataType::Decimal64(digits, scale), _)
        | (DataType::Decimal128(digits, scale) | DataType::Decimal256(digits, scale), _) => {
            format!("decimal({digits}, {scale})")
        }
        (DataType::Timestamp(unit, _), Some(stated)) => format!("{stated}, in {unit}"),
        (number, Some(StatedType::Number)) => number.to_string().to_lowercase(),
        (DataType::Binary | DataType::LargeBinary | DataType::BinaryView, _) => "bytes".to_owned(),
        (_, Some(stated)) => stated.to_string(),
    })
}
