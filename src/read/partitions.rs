//! The fields that a file's `key=value` folders stand for. Its records get them, and must not contradict them.

use super::Request;
use super::cells::CellRules;
use super::rows::Rows;
use crate::artifact::Partition;
use crate::batch::{Digest, Header, Position, Projection};
use crate::column::Column;
use crate::value::compare::{Tolerance, equal};
use crate::value::{Arena, Path, Time, Value};

/// What writers other than Hive call the folder of nulls.
const NULL_FOLDERS: [&str; 5] = ["null", "none", "nan", "nat", "<na>"];

pub struct Partitions {
    folders: Vec<Partition>,
    /// Each folder that the records may contradict, by its number, and the column that has their own values.
    watched: Vec<(usize, usize)>,
}

/// A record whose own value is not its folder's.
pub struct Contradiction {
    pub position: Position,
    pub cause: String,
}

impl Partitions {
    pub fn new(folders: Vec<Partition>) -> Partitions {
        Partitions { folders, watched: Vec::new() }
    }

    /// The projection with the columns that may contradict a folder, if there are any. With no header, each may.
    pub fn watch(&mut self, header: Option<&Header>, projection: &Projection) -> Option<Projection> {
        let mut widened = None;
        for (number, folder) in self.folders.iter().enumerate() {
            if folder.is_binding && header.is_none_or(|header| header.names().contains(folder.key.as_str())) {
                let widened = widened.get_or_insert_with(|| projection.clone());
                self.watched.push((number, widened.add(&Path::name(&folder.key))));
            }
        }
        widened
    }

    pub fn first_contradiction(&self, rows: &Rows<'_>, rules: &CellRules) -> Option<Contradiction> {
        let found = self.watched.iter().filter_map(|(number, column)| {
            let folder = &self.folders[*number];
            let row = first_to_differ(rows.values(*column).stored(), folder, rules, rows.arena())?;
            Some((row, &folder.key))
        });
        let (row, key) = found.min()?;
        let cause = format!(
            "the record's `{key}` is not that of its `{key}=` folder; move it to its own partition or, if the folder \
             is no partition, name it with no `=`"
        );
        Some(Contradiction { position: *rows.positions.get(row)?, cause })
    }

    /// Gives each record the fields that it does not have itself.
    pub fn add_fields<'a>(&'a self, rows: &mut Rows<'a>, request: &Request<'_>) {
        let arena = rows.arena();
        for Partition { key, text, is_in_record, .. } in &self.folders {
            if *is_in_record && !request.projection.is_undigested(key) {
                let Digest(folder) = Digest::of_texts([key.as_str(), text]);
                rows.traces.iter_mut().for_each(|(digest, _)| *digest = digest.join(folder));
            }
            let field = request.options.cells.for_column(key).read(text, arena);
            for (path, column) in request.projection.paths().iter().zip(&mut rows.columns) {
                if path.0.is_empty() && *is_in_record {
                    *column = each_with_member(*column, key, field, arena);
                } else if path.column_name() == *key {
                    *column = column.map(arena, |value| if matches!(value, Value::Missing) { field } else { value });
                }
            }
        }
    }

    pub fn add_columns(&self, header: &mut Header) {
        for folder in self.folders.iter().filter(|folder| folder.is_in_record) {
            if !header.names().contains(folder.key.as_str()) {
                header.add_untyped(&folder.key);
            }
        }
    }
}

fn first_to_differ<'a>(
    values: &[Value<'a>],
    folder: &'a Partition,
    rules: &CellRules,
    arena: &'a Arena,
) -> Option<usize> {
    let text = folder.text.as_str();
    let declared = rules.for_column(&folder.key).read(text, arena);
    let is_for_nulls = declared.is_null() || NULL_FOLDERS.iter().any(|word| text.eq_ignore_ascii_case(word));
    let readings = readings(text, declared);
    let agrees = |value: &Value<'a>| match value {
        Value::Missing => true,
        Value::Null | Value::Blank => is_for_nulls,
        _ => readings.iter().any(|reading| equal(&value.as_written(), reading, &Tolerance::NONE, arena) == Ok(true)),
    };
    values.iter().position(|value| !agrees(value))
}

/// What a folder's text may stand for. It has no type, and its writer may spell it otherwise than the column.
fn readings<'a>(text: &'a str, declared: Value<'a>) -> Vec<Value<'a>> {
    let cell = Value::Cell(text);
    let mut readings = vec![cell, declared];
    readings.extend(cell.boolean().map(Value::Bool));
    readings.extend(cell.time().map(Value::Time));
    if text.bytes().all(|byte| byte.is_ascii_digit()) {
        readings.push(cell.as_numeric());
        readings.extend(Time::parse_digits_with(text, "%Y%m%d").map(Value::Time));
    }
    readings
}

fn each_with_member<'a>(records: Column<'a>, name: &'a str, value: Value<'a>, arena: &'a Arena) -> Column<'a> {
    match records {
        Column::Structs(structs) if structs.members.iter().any(|(own, _)| *own == name) => records,
        Column::Structs(structs) => Column::Structs(arena.alloc(structs.with_member(name, value, arena))),
        _ => records.map(arena, |record| with_member(record, name, value, arena)),
    }
}

fn with_member<'a>(record: Value<'a>, name: &'a str, value: Value<'a>, arena: &'a Arena) -> Value<'a> {
    match (record, record.member(name)) {
        (Value::Object(members), Value::Missing) => {
            let member = |at: usize| members.get(at).copied().unwrap_or((name, value));
            Value::Object(arena.alloc_slice_fill_with(members.len() + 1, member))
        }
        _ => record,
    }
}
