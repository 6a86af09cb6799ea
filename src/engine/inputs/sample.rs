//! A look at the first records of a table. It informs the plan and suggestions, and never decides an outcome alone.

use std::ops::Range;

use indexmap::{IndexMap, IndexSet};

use super::{BASELINE, Inputs, OUTPUT};
use crate::batch::{Header, Projection, Shape};
use crate::cases::Survey;
use crate::cases::unchanged::column_changes;
use crate::error::Result;
use crate::read::{self, Family, Rows, Scratch};
use crate::value::{Path, Step, Types, Value, walk};

const MAX_PATHS: usize = 5_000;
const CHUNK_SIZE: usize = 64 << 10;
const MAX_SPLITS: usize = 4;
/// The columns of a table with no header are looked for in so many records.
const RECORDS_FOR_COLUMNS: usize = 10_000;

/// Stands for values of which no sample tells the type.
pub const UNKNOWN: Types = Types::TEXT.and(Types::NUMBER);

/// Shows `visit` the first chunk that has records. Whatever is wrong with a split, it is left to the scan to report.
pub fn first_rows(
    inputs: &Inputs,
    splits: impl Iterator<Item = usize>,
    projection: &Projection,
    visit: &mut dyn FnMut(&Rows<'_>) -> Result<()>,
) {
    first_records(inputs, splits, projection, 1, visit);
}

/// The same for as many chunks as hold `count` records, if one split has that many.
pub fn first_records(
    inputs: &Inputs,
    splits: impl Iterator<Item = usize>,
    projection: &Projection,
    count: usize,
    visit: &mut dyn FnMut(&Rows<'_>) -> Result<()>,
) {
    for split in splits.filter(|split| inputs.split(*split).size > 0).take(MAX_SPLITS) {
        let options = &inputs.table(inputs.owner(split)).spec.read;
        let request = read::Request { keeps_malformed: true, ..read::Request::new(options, projection, CHUNK_SIZE) };
        let mut seen = 0;
        let mut sink = |rows: &Rows<'_>| {
            if !rows.positions.is_empty() {
                visit(rows)?;
            }
            seen += rows.positions.len();
            Ok(seen < count)
        };
        _ = inputs.open(split, &request).and_then(|reader| reader.drain(&mut Scratch::default(), &mut sink));
        if seen > 0 {
            break;
        }
    }
}

/// The types that a field has in the first records of each family of splits.
pub fn types(inputs: &Inputs, table: usize, path: &Path) -> Types {
    let input = inputs.table(table);
    let mut families: Vec<Option<Family>> = Vec::new();
    for split in input.table.splits() {
        if !families.contains(&split.family) {
            families.push(split.family);
        }
    }
    let is_declared = input.spec.read.cells.types.contains_key(&path.column_name());
    let of_family = |family: Option<Family>| match family {
        Some(Family::Delimited) if !is_declared => Types::CELL,
        _ => first_types(inputs, input.splits.clone().filter(|split| inputs.split(*split).family == family), path),
    };
    families.into_iter().map(of_family).collect()
}

fn first_types(inputs: &Inputs, splits: impl Iterator<Item = usize>, path: &Path) -> Types {
    let (names, steps) = path.split_names();
    let mut projection = Projection::default();
    projection.add(&names);
    let mut types = Types::NONE;
    first_rows(inputs, splits, &projection, &mut |rows| {
        for value in rows.values(0).stored().iter().map(|value| walk(*value, steps, rows.arena())) {
            let items = value.list(rows.arena()).ok().filter(|_| steps.contains(&Step::All));
            types |= items.unwrap_or(&[value]).iter().map(Types::of).collect();
        }
        Ok(())
    });
    if types == Types::NONE { UNKNOWN } else { types }
}

/// The paths that the first records have, in the order met, and whether a number with a fraction was there.
pub fn paths(inputs: &Inputs, splits: Range<usize>) -> IndexMap<Path, bool> {
    let mut paths = IndexMap::new();
    first_rows(inputs, splits, &Projection::whole(), &mut |rows| {
        rows.values(0).stored().iter().take(200).for_each(|record| collect(&mut Path::default(), *record, &mut paths));
        Ok(())
    });
    paths
}

/// The header of each of a table's splits that has bytes.
fn headers(inputs: &Inputs, table: usize) -> impl Iterator<Item = Option<Header>> {
    let input = inputs.table(table);
    input.splits.clone().filter(|split| inputs.split(*split).size > 0).map(|split| {
        if !inputs.split(split).has_header() {
            return None;
        }
        let projection = Projection::default();
        let request = read::Request::new(&input.spec.read, &projection, CHUNK_SIZE);
        inputs.open(split, &request).ok()?.header()
    })
}

/// The columns of a table's first headers and first records.
pub fn columns(inputs: &Inputs, table: usize) -> Vec<Path> {
    let headers: Vec<Header> = headers(inputs, table).take(MAX_SPLITS).flatten().collect();
    let mut shape = Shape::default();
    let headerless = inputs.table(table).splits.clone().filter(|split| !inputs.split(*split).has_header());
    first_records(inputs, headerless, &Projection::whole(), RECORDS_FOR_COLUMNS, &mut |rows| {
        rows.values(0).stored().iter().for_each(|record| shape.add(record));
        Ok(())
    });
    columns_in(&Vec::from_iter(&headers), Some(&shape))
}

/// The fields that hold no named ones. A list is one column.
pub fn columns_in(headers: &[&Header], shape: Option<&Shape>) -> Vec<Path> {
    let stated = headers.iter().flat_map(|header| &header.columns).map(|column| column.path.split_names().0);
    let met = shape.map(Shape::fields).into_iter().flatten().map(|(path, _)| path.split_names().0);
    stated.chain(met).filter(|path| !path.0.is_empty()).collect::<IndexSet<Path>>().into_iter().collect()
}

/// The columns that the two sides disagree on. Where their first splits agree, the others are left to the scan.
fn changed_columns(inputs: &Inputs) -> Option<Vec<Path>> {
    let changes = |limit: usize| {
        let new: IndexSet<Header> = headers(inputs, OUTPUT).take(limit).collect::<Option<_>>()?;
        let old: IndexSet<Header> = headers(inputs, BASELINE).take(limit).collect::<Option<_>>()?;
        Some(column_changes(&Vec::from_iter(&new), &Vec::from_iter(&old)))
    };
    if inputs.tables[BASELINE].is_none() || changes(1)?.is_empty() {
        return None;
    }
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
pub fn survey(inputs: &Inputs) -> Survey {
    let output = inputs.table(OUTPUT);
    let paths = paths(inputs, output.splits.clone());
    let sides = inputs.tables[..=BASELINE].iter().flatten();
    let mut splits = sides.flat_map(|input| input.table.splits());
    let families: Vec<Family> = splits.clone().filter_map(|split| split.family).collect();
    let has_cells = families.contains(&Family::Delimited) || families.contains(&Family::Sheet);
    let mixes_formats = families.iter().any(|family| *family != families[0]);
    let has_plain_records = output.spec.read.records.is_none() && !families.contains(&Family::Lines);

    let named = paths.keys().filter(|path| path.0.len() == 1 || has_cells && !path.0.contains(&Step::All));
    let names: IndexSet<String> = named.map(Path::column_name).collect();
    let fractional = paths.iter().filter(|(_, has_fraction)| **has_fraction);
    Survey {
        names: names.into_iter().collect(),
        fractional: fractional.filter_map(|(path, _)| path.names().next()).map(str::to_owned).collect(),
        has_digests: !mixes_formats && has_plain_records && splits.all(|split| split.is_cheap_to_reread),
        has_cells,
        mixes_formats,
        changed_columns: changed_columns(inputs).unwrap_or_default(),
    }
}
