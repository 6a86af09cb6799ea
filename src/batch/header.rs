//! The columns that a file states ahead of its records.

use std::fmt;

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use crate::value::Path;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Header {
    /// The leaves of a nested schema, in order. The fields of partition folders come last.
    pub columns: Vec<HeaderColumn>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct HeaderColumn {
    pub path: Path,
    /// `None` for cells, for a column that can hold only null, and for text that `input.types` reads.
    pub stated: Option<StatedType>,
    /// The type with its width or unit, such as `int32`.
    pub exact: Option<String>,
}

/// A column's type, as far as it decides what the values mean. All numbers are one kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum StatedType {
    Boolean,
    Number,
    Text,
    Date,
    TimeOfDay,
    NaiveTimestamp,
    ZonedTimestamp,
    Map,
}

impl Header {
    pub fn add_untyped(&mut self, name: &str) {
        self.columns.push(HeaderColumn { path: Path::name(name), stated: None, exact: None });
    }

    /// The top-level names, in order.
    pub fn names(&self) -> IndexSet<&str> {
        self.columns.iter().filter_map(|column| column.path.names().next()).collect()
    }

    /// Whether a column is, holds or lies within this field.
    pub fn has(&self, field: &Path) -> bool {
        self.columns.iter().any(|column| column.path.overlaps(field))
    }
}

impl fmt::Display for StatedType {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            StatedType::Boolean => "boolean",
            StatedType::Number => "number",
            StatedType::Text => "text",
            StatedType::Date => "date",
            StatedType::TimeOfDay => "time of day",
            StatedType::NaiveTimestamp => "timestamp with no zone",
            StatedType::ZonedTimestamp => "timestamp with a zone",
            StatedType::Map => "map",
        })
    }
}
