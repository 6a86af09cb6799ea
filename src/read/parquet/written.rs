//! The types that a writer had in memory, which Arrow-based ones note beside the Parquet schema.
//!
//! The note is read here and not by the library, which gives up on it at the first 128-bit integer.

use arrow_ipc::{self as ipc, DateUnit};
use arrow_schema::{DataType, TimeUnit};
use base64::prelude::{BASE64_STANDARD, Engine};
use parquet::arrow::ARROW_SCHEMA_META_KEY;
use parquet::file::metadata::FileMetaData;

/// What Parquet's own type may leave unsaid of a leaf.
#[derive(Clone, Default)]
pub enum Written {
    #[default]
    Plain,
    /// A time or duration, which may be stored as a bare integer.
    Temporal(DataType),
    Int128,
    UInt128,
    Uuid,
    Bool8,
    /// With the type's name.
    Unread(&'static str),
}

/// A top-level column's name, and its leaves in order.
pub type Column = (String, Vec<Written>);

pub fn columns(file: &FileMetaData) -> Result<Vec<Column>, &'static str> {
    let note = file.key_value_metadata().into_iter().flatten().find(|pair| pair.key == ARROW_SCHEMA_META_KEY);
    match note.and_then(|pair| pair.value.as_deref()) {
        None => Ok(Vec::new()),
        Some(encoded) => decode(encoded).ok_or("its Arrow schema is damaged, so its types are not known"),
    }
}

fn decode(encoded: &str) -> Option<Vec<Column>> {
    let bytes = BASE64_STANDARD.decode(encoded).ok()?;
    let message = match bytes.as_slice() {
        // A marker and a length come first, except from the oldest writers.
        [0xff, 0xff, 0xff, 0xff, _, _, _, _, message @ ..] => message,
        message => message,
    };
    let schema = ipc::root_as_message(message).ok()?.header_as_schema()?;
    let fields = schema.fields().into_iter().flatten();
    Some(fields.map(|field| (field.name().unwrap_or_default().to_owned(), leaves(field))).collect())
}

fn leaves(field: ipc::Field<'_>) -> Vec<Written> {
    let mut found: Vec<Written> = field.children().into_iter().flatten().flat_map(leaves).collect();
    if found.is_empty() {
        found.push(leaf(field).unwrap_or_default());
    }
    if let Some(extension) = extension(field) {
        found.fill(extension);
    }
    found
}

/// Other extension types are read as what they are stored as.
fn extension(field: ipc::Field<'_>) -> Option<Written> {
    let name = field.custom_metadata()?.iter().find(|pair| pair.key() == Some("ARROW:extension:name"))?;
    match name.value()? {
        "arrow.uuid" => Some(Written::Uuid),
        "arrow.bool8" => Some(Written::Bool8),
        "arrow.parquet.variant" | "parquet.variant" => Some(Written::Unread("VARIANT")),
        "pandas.period" => Some(Written::Unread("pandas.period")),
        _ => None,
    }
}

fn leaf(field: ipc::Field<'_>) -> Option<Written> {
    if let Some(integer) = field.type_as_int().filter(|integer| integer.bitWidth() == 128) {
        return Some(if integer.is_signed() { Written::Int128 } else { Written::UInt128 });
    }
    temporal(field).map(Written::Temporal)
}

fn temporal(field: ipc::Field<'_>) -> Option<DataType> {
    if let Some(duration) = field.type_as_duration() {
        return Some(DataType::Duration(unit(duration.unit())?));
    }
    if let Some(timestamp) = field.type_as_timestamp() {
        let zone = timestamp.timezone().filter(|zone| !zone.is_empty()).map(|_| "UTC".into());
        return Some(DataType::Timestamp(unit(timestamp.unit())?, zone));
    }
    if let Some(time) = field.type_as_time() {
        let of_unit = if time.bitWidth() == 32 { DataType::Time32 } else { DataType::Time64 };
        return Some(of_unit(unit(time.unit())?));
    }
    let date = field.type_as_date()?;
    (date.unit() == DateUnit::MILLISECOND).then_some(DataType::Date64)
}

fn unit(unit: ipc::TimeUnit) -> Option<TimeUnit> {
    match unit {
        ipc::TimeUnit::SECOND => Some(TimeUnit::Second),
        ipc::TimeUnit::MILLISECOND => Some(TimeUnit::Millisecond),
        ipc::TimeUnit::MICROSECOND => Some(TimeUnit::Microsecond),
        ipc::TimeUnit::NANOSECOND => Some(TimeUnit::Nanosecond),
        _ => None,
    }
}
