//! A look at the first records of a table. It informs speed and suggestions, never a verdict.

use indexmap::{IndexMap, IndexSet};

use super::inputs::{BASELINE, Inputs, OUTPUT};
use crate::batch::Projection;
use crate::cases::Survey;
use crate::error::Result;
use crate::read::{self, Format, Reader, Rows, Scratch};
use crate::store::Location;
use crate::value::{Path, Step, Value};

const MAX_PATHS: usize = 5_000;
const CHUNK_SIZE: usize = 64 << 10;
const MAX_FILES: usize = 4;

/// Shows `visit` the first chunk that has records. Whatever is wrong with a file, it is left to the scan to report.
pub(super) fn first_rows(
    inputs: &Inputs,
    table: usize,
    projection: &Projection,
    visit: &mut dyn FnMut(&Rows<'_>) -> Result<()>,
) {
    let Some(table) = &inputs.tables[table] else { return };
    let request =
        read::Request { keeps_malformed: true, ..read::Request::new(&table.spec.read, projection, CHUNK_SIZE) };
    for file in inputs.files[table.files.clone()].iter().filter(|file| file.data.stamp.size > 0).take(MAX_FILES) {
        let mut is_empty = true;
        let mut sink = |rows: &Rows<'_>| {
            is_empty = rows.positions.is_empty();
            if is_empty { Ok(true) } else { visit(rows).map(|()| false) }
        };
        _ = Reader::open(&file.data, 0, &request).and_then(|reader| reader.drain(&mut Scratch::default(), &mut sink));
        if !is_empty {
            break;
        }
    }
}

/// The paths that the first records have, in the order met, and whether a number with a fraction was there.
pub(super) fn paths(inputs: &Inputs, table: usize) -> IndexMap<Path, bool> {
    let mut paths = IndexMap::new();
    first_rows(inputs, table, &Projection::whole(), &mut |rows| {
        rows.columns[0].iter().take(200).for_each(|record| collect(&mut Path::default(), *record, &mut paths));
        Ok(())
    });
    paths
}

fn collect(path: &mut Path, value: Value<'_>, paths: &mut IndexMap<Path, bool>) {
    let mut visit = |step: Step, value: Value<'_>| {
        path.0.push(step);
        let has_fraction = matches!(value.as_numeric(), Value::Number(number) if !number.is_integer());
        if let Some(known) = paths.get_mut(path) {
            *known |= has_fraction;
        } else if paths.len() < MAX_PATHS {
            paths.insert(path.clone(), has_fraction);
        }
        collect(path, value, paths);
        path.0.pop();
    };
    match value {
        Value::Object(members) => {
            members.iter().for_each(|(name, value)| visit(Step::Name((*name).to_owned()), *value))
        }
        Value::List(items) => items.iter().take(20).for_each(|item| visit(Step::All, *item)),
        _ => {}
    }
}

/// What `unchanged` wants to know about the two sides.
pub(super) fn survey(inputs: &Inputs) -> Survey {
    let (options, paths) = (&inputs.table(OUTPUT).spec.read, paths(inputs, OUTPUT));
    let mut files = inputs.files.iter().filter(|file| file.table == OUTPUT || file.table == BASELINE);
    let formats: Vec<_> = files.clone().filter_map(|file| options.family(&file.data)).collect();
    let has_cells = formats.iter().any(|format| format.has_cells());
    let mixes_formats = formats.iter().any(|format| *format != formats[0]);
    let is_remote = files.any(|file| matches!(file.data.location, Location::Remote(_)));
    let named = paths.keys().filter(|path| path.0.len() == 1 || has_cells && !path.0.contains(&Step::All));
    let fractional =
        paths.iter().filter(|(_, has_fraction)| **has_fraction).filter_map(|(path, _)| path.names().next());
    Survey {
        names: named.map(Path::column_name).collect::<IndexSet<_>>().into_iter().collect(),
        fractional: fractional.map(str::to_owned).collect(),
        has_digests: !mixes_formats && !is_remote && options.records.is_none() && !formats.contains(&Format::Text),
        has_cells,
        mixes_formats,
    }
}
