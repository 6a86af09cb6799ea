//! An Arrow schema as a header.

use arrow_schema::{DataType, Field, Fields};

use super::Meaning;
use crate::batch::{Header, HeaderColumn, StatedType};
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
    header.columns.push(HeaderColumn { path, stated });
}
