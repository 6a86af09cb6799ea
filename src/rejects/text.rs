//! Records as JSON Lines and as CSV.

use std::io::{self, Write};

use indexmap::IndexSet;

use super::{CASES, Record, Records};
use crate::batch::Header;
use crate::report::spreadsheet;
use crate::value::render::{plain, write_json};
use crate::value::{Arena, Number, Value};

pub fn write_json_lines(records: &mut impl Records, out: &mut dyn Write) -> io::Result<()> {
    let encode = |records: &[Record<'_>], _: &Arena| {
        let mut lines = String::new();
        for record in records {
            write_json(Value::Object(record), usize::MAX, &mut lines);
            lines.push('\n');
        }
        Ok(lines)
    };
    records.for_each(encode, |lines| out.write_all(lines.as_bytes()))
}

pub fn write_csv(headers: &[Header], records: &mut impl Records, out: &mut dyn Write) -> io::Result<()> {
    let names = column_names(headers, records)?;
    let arena = Arena::new();
    let header: Vec<&str> = names.iter().map(|name| spreadsheet::guarded(name, &arena)).collect();
    out.write_all(&spreadsheet::csv_rows(&[&header]))?;

    let encode = |records: &[Record<'_>], arena: &Arena| {
        let rows: Vec<&[&str]> = records.iter().map(|record| row(record, &names, arena)).collect();
        Ok(spreadsheet::csv_rows(&rows))
    };
    records.for_each(encode, |rows| out.write_all(&rows))
}

/// Every name that a header or a record has.
fn column_names(headers: &[Header], records: &mut impl Records) -> io::Result<IndexSet<String>> {
    let mut names: IndexSet<String> = headers.iter().flat_map(Header::names).map(str::to_owned).collect();
    let names_in = |records: &[Record<'_>], _: &Arena| {
        let mut met = IndexSet::new();
        for (index, (name, _)) in records.iter().flat_map(|record| record.iter().enumerate()) {
            if met.get_index(index) != Some(name) {
                met.insert(*name);
            }
        }
        Ok(Vec::from_iter(met.into_iter().map(str::to_owned)))
    };
    let add = |met: Vec<String>| {
        names.extend(met);
        Ok(())
    };
    records.for_each(names_in, add)?;
    names.shift_remove(CASES);
    names.insert(CASES.to_owned());
    Ok(names)
}

fn row<'a>(record: Record<'a>, names: &IndexSet<String>, arena: &'a Arena) -> &'a [&'a str] {
    let cells = arena.alloc_slice_fill_copy(names.len(), "");
    // Of two members with one name, the first counts.
    for (index, (name, value)) in record.iter().enumerate().rev() {
        let is_in_place = names.get_index(index).is_some_and(|own| own == name);
        if let Some(column) = if is_in_place { Some(index) } else { names.get_index_of(*name) } {
            cells[column] = cell(*value, arena);
        }
    }
    cells
}

fn cell<'a>(value: Value<'a>, arena: &'a Arena) -> &'a str {
    let text = as_text(value, arena).unwrap_or_default();
    let is_number =
        || !matches!(value, Value::Text(_) | Value::Verbatim(_)) && Number::parse(text).is_some_and(Number::is_finite);
    if spreadsheet::starts_formula(text) && !is_number() { spreadsheet::guarded(text, arena) } else { text }
}

/// A list or an object is JSON, with its members in their order.
pub fn as_text<'a>(value: Value<'a>, arena: &'a Arena) -> Option<&'a str> {
    if !matches!(value, Value::List(_) | Value::Object(_)) {
        return plain(value, arena);
    }
    let mut json = String::new();
    write_json(value, usize::MAX, &mut json);
    Some(arena.alloc_str(&json))
}
