//! A look at the first records of a table. It informs the plan and suggestions, and never decides an outcome alone.

use std::ops::Range;

use indexmap::{IndexMap, IndexSet};

use super::inputs::{BASELINE, Inputs, OUTPUT};
use crate::batch::{Header, Projection};
use crate::cases::Survey;
use crate::cases::unchanged::column_changes;
use crate::error::Result;
use crate::read::{self, Format, Reader, Rows, Scratch};
use crate::store::Location;
use crate::value::{Path, Step, Types, Value, walk};

const MAX_PATHS: usize = 5_000;
const CHUNK_SIZE: usize = 64 << 10;
const MAX_FILES: usize = 4;

/// Stands for values of which no sample tells the type.
pub const UNKNOWN: Types = Types::TEXT.and(Types::NUMBER);

/// Shows `visit` the first chunk that has records. Whatever is wrong with a file, it is left to the scan to report.
pub(super) fn first_rows(
    inputs: &Inputs,
    files: impl Iterator<Item = usize>,
    projection: &Projection,
    visit: &mut dyn FnMut(&Rows<'_>) -> Result<()>,
) {
    for file in files.map(|number| &inputs.files[number]).filter(|file| file.data.stamp.size > 0).take(MAX_FILES) {
        let options = &inputs.table(file.table).spec.read;
        let request = read::Request { keeps_malformed: true, ..read::Request::new(options, projection, CHUNK_SIZE) };
        let mut is_empty = true;
        let mut sink = |rows: &Rows<'_>| {
            is_empty = rows.positions.is_empty();
            if is_empty { Ok(true) } else { visit(rows).map(|()| false) }
        };
        _ = Reader::open(&file.data, 0, &[], &request)
            .and_then(|reader| reader.drain(&mut Scratch::default(), &mut sink));
        if !is_empty {
            break;
        }
    }
}

/// The types that a field has in the first records of each kind of file.
pub(super) fn types(inputs: &Inputs, table: usize, path: &Path) -> Types {
    let table = inputs.table(table);
    let family = |file: &usize| table.spec.read.family(&inputs.files[*file].data);
    let mut families: Vec<Option<Format>> = Vec::new();
    for found in table.files.clone().map(|file| family(&file)) {
        families.extend((!families.contains(&found)).then_some(found));
    }
    let is_declared = table.spec.read.cells.types.contains_key(&path.column_name());
    let of_family = |wanted: Option<Format>| match wanted {
        Some(Format::Csv) if !is_declared => Types::CELL,
        _ => first_types(inputs, table.files.clone().filter(|file| family(file) == wanted), path),
    };
    families.into_iter().map(of_family).collect()
}

fn first_types(inputs: &Inputs, files: impl Iterator<Item = usize>, path: &Path) -> Types {
    let (names, steps) = path.split_names();
    let mut projection = Projection::default();
    projection.add(&names);
    let mut types = Types::NONE;
    first_rows(inputs, files, &projection, &mut |rows| {
        for value in rows.columns[0].iter().map(|value| walk(*value, steps, rows.arena())) {
            let items = value.list(rows.arena()).ok().filter(|_| steps.contains(&Step::All));
            types |= items.unwrap_or(&[value]).iter().map(Types::of).collect();
        }
        Ok(())
    });
    if types == Types::NONE { UNKNOWN } else { types }
}

/// The paths that the first records have, in the order met, and whether a number with a fraction was there.
pub(super) fn paths(inputs: &Inputs, files: Range<usize>) -> IndexMap<Path, bool> {
    let mut paths = IndexMap::new();
    first_rows(inputs, files, &Projection::whole(), &mut |rows| {
        rows.columns[0].iter().take(200).for_each(|record| collect(&mut Path::default(), *record, &mut paths));
        Ok(())
    });
    paths
}

/// The header of each of a table's files that has bytes.
fn headers(inputs: &Inputs, table: usize) -> impl Iterator<Item = Option<Header>> {
    let table = inputs.table(table);
    inputs.files[table.files.clone()].iter().filter(|file| file.data.stamp.size > 0).map(|file| {
        let projection = Projection::default();
        let request = read::Request::new(&table.spec.read, &projection, CHUNK_SIZE);
        let has_header = matches!(table.spec.read.family(&file.data), Some(Format::Csv | Format::Parquet));
        has_header.then(|| Reader::open(&file.data, 0, &[], &request).ok()?.header())?
    })
}

/// The columns that the two sides disagree on. Where their first files agree, the others are left to the scan.
fn changed_columns(inputs: &Inputs) -> Option<Vec<Path>> {
    let changes = |limit: usize| {
        let [new, old] =
            [OUTPUT, BASELINE].map(|table| headers(inputs, table).take(limit).collect::<Option<IndexSet<_>>>());
        Some(column_changes(&Vec::from_iter(&new?), &Vec::from_iter(&old?)))
    };
    inputs.tables[BASELINE].as_ref()?;
    changes(1).filter(|changes| !changes.is_empty())?;
    Some(changes(usize::MAX)?.into_iter().map(|change| change.path).collect())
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
    let (options, paths) = (&inputs.table(OUTPUT).spec.read, paths(inputs, inputs.table(OUTPUT).files.clone()));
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
        changed_columns: changed_columns(inputs).unwrap_or_default(),
    }
}
