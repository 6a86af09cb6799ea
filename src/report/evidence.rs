//! What a violation looked like.

use std::borrow::Cow;
use std::fmt;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;

use super::invisible;
use super::redactor::MASK;
use crate::value::Value;
use crate::value::render::{write_json, write_string};

/// Longer values are cut, in bytes.
const MAX_DATUM: usize = 300;
const CUT_MARK: &str = "… [cut]";

/// An observed value as JSON text, in which a number keeps all of its digits.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, JsonSchema)]
pub struct Datum(#[schemars(with = "serde_json::Value")] String);

impl Datum {
    /// Only the redactor calls this.
    pub(super) fn new(value: Value<'_>) -> Datum {
        let value = if matches!(value, Value::Error(_, "")) { value } else { value.as_written() };
        let mut json = String::new();
        write_json(value, MAX_DATUM + 1, &mut json);
        let whole = value.as_str().unwrap_or(&json);
        if whole.len() <= MAX_DATUM {
            return Datum(json);
        }
        Datum::text(&format!("{}{CUT_MARK}", &whole[..whole.floor_char_boundary(MAX_DATUM)]))
    }

    /// For a text that has passed the redactor, or is no data.
    pub(crate) fn text(text: &str) -> Datum {
        let mut json = String::new();
        write_string(text, &mut json);
        Datum(json)
    }

    pub(crate) fn masked() -> Datum {
        Datum::text(MASK)
    }

    pub(crate) fn missing() -> Datum {
        Datum::text("(missing)")
    }

    pub(crate) fn null() -> Datum {
        Datum::new(Value::Null)
    }

    /// The JSON text.
    pub fn as_json(&self) -> &str {
        &self.0
    }

    /// The nearest float, if this is a number.
    pub fn as_f64(&self) -> Option<f64> {
        self.0.parse().ok()
    }

    /// A string's content, or else the JSON text.
    pub fn as_plain(&self) -> Cow<'_, str> {
        serde_json::from_str::<String>(&self.0).map_or(Cow::Borrowed(&self.0), Cow::Owned)
    }
}

/// As people read it: the long fraction of a quotient is shortened, and marked so.
impl fmt::Display for Datum {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_plain_number = self.0.bytes().all(|byte| byte.is_ascii_digit() || b"-.".contains(&byte));
        let first_digit = self.0.find(|letter| ('1'..='9').contains(&letter)).unwrap_or(0);
        match self.0.find('.') {
            Some(point) if is_plain_number && self.0.len() > first_digit.max(point) + 24 => {
                write!(formatter, "{}…", &self.0[..first_digit.max(point) + 12])
            }
            _ => formatter.write_str(&invisible::reveal(&self.0)),
        }
    }
}

impl Serialize for Datum {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serde_json::from_str::<&RawValue>(&self.0).map_err(serde::ser::Error::custom)?.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Datum {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Datum, D::Error> {
        Box::<RawValue>::deserialize(deserializer).map(|raw| Datum(raw.get().to_owned()))
    }
}

/// Where a record is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Place {
    /// The file's path within its input.
    pub file: String,
    /// Counts from 1 within the file.
    pub record: u64,
    /// Where the record starts, in a format that has lines.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u64>,
}

impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            None if self.record == 0 => write!(formatter, "{} header", self.file),
            Some(line) => write!(formatter, "{}:{line}", self.file),
            None => write!(formatter, "{} record {}", self.file, self.record),
        }
    }
}

/// One violation.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Example {
    /// The record's file. A group, and the output as a whole, have none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// Counts from 1 within the file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub record: Option<u64>,
    /// Where the record starts, in a format that has lines.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u64>,
    /// The record's `input.key`.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub key: IndexMap<String, Datum>,
    /// The values of `by`.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub group: IndexMap<String, Datum>,
    /// How many records a group has.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub size: Option<u64>,
    /// The place within the record.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// Each field or aggregate that the expectation read.
    pub observed: IndexMap<String, Datum>,
    /// Why it did not hold, where the values do not show that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// The baseline's record.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub baseline: Option<Place>,
    /// The first record with the same key.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first: Option<Place>,
    /// The first fields that differ from the baseline's.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub differences: Vec<Difference>,
    /// How many more fields differ, or are not shown of a record that is on one side only.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub more_fields: u64,
}

impl Example {
    /// Where the record is, if this is about one.
    pub fn place(&self) -> Option<Place> {
        Some(Place { file: self.file.clone()?, record: self.record?, line: self.line })
    }

    pub(crate) fn add_note(&mut self, note: impl fmt::Display) {
        let note = note.to_string();
        match &mut self.note {
            Some(notes) if notes.contains(&note) => {}
            Some(notes) => notes.extend(["; ", &note]),
            None => self.note = Some(note),
        }
    }
}

/// A field that differs from the baseline's.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Difference {
    /// The field.
    pub path: String,
    /// The baseline's value. It is left out if the field was missing.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "present")]
    pub old: Option<Datum>,
    /// The output's value. It is left out if the field is missing.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "present")]
    pub new: Option<Datum>,
    /// For long text, and for text whose change is hard to see, the way from the old to the new.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub edits: Vec<Edit>,
}

/// Keeps a null apart from a value that is left out.
fn present<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Datum>, D::Error> {
    Datum::deserialize(deserializer).map(Some)
}

/// A stretch of a text diff.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Edit {
    /// In both texts. The middle of a long stretch is left out.
    Same(String),
    /// Only in the baseline's text.
    Removed(String),
    /// Only in the output's text.
    Added(String),
}

/// How an output differs from its baseline.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Changes {
    /// Paired records that differ.
    pub changed: u64,
    /// Records that only the baseline has.
    pub lost: u64,
    /// Records that only the output has.
    pub new: u64,
    /// Records of the output that repeat a key.
    pub duplicate: u64,
    /// Columns that only one side's header has, or whose stated type has changed. Each is one violation.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub columns: u64,
    /// The fields that changed, the commonest first.
    pub fields: IndexMap<String, FieldChanges>,
}

pub(super) fn is_zero(count: &u64) -> bool {
    *count == 0
}

/// How one field changed.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct FieldChanges {
    /// In how many records it changed.
    pub count: u64,
    /// The widest gap between an old and a new number.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub largest_deviation: Option<Datum>,
    /// The pairs of old and new value, the commonest first, if there are at most 100 different ones.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub flips: Vec<Flip>,
}

/// One way in which a field changed.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Flip {
    /// The baseline's value, or `"(missing)"`.
    pub old: Datum,
    /// The output's value, or `"(missing)"`.
    pub new: Datum,
    /// How often.
    pub count: u64,
}
