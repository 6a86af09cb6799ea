//! A look at the first records of a table. It informs packing and suggestions, never a verdict.

use indexmap::IndexSet;

use super::inputs::{BASELINE, Inputs, OUTPUT};
use crate::batch::Projection;
use crate::cases::Survey;
use crate::read::{self, Reader, Scratch};
use crate::value::{Path, Step, Value};

const MAX_PATHS: usize = 5_000;
const CHUNK_SIZE: usize = 64 << 10;
const MAX_FILES: usize = 4;

/// The paths that the first records have, in the order met.
pub(super) fn paths(inputs: &Inputs, table: usize) -> IndexSet<Path> {
    let (mut paths, projection) = (IndexSet::new(), Projection::whole());
    let Some(table) = &inputs.tables[table] else { return paths };
    let request = read::Request {
        options: &table.spec.read,
        projection: &projection,
        keeps_malformed: true,
        chunk_size: CHUNK_SIZE,
    };
    for file in inputs.files[table.files.clone()].iter().filter(|file| file.data.stamp.size > 0).take(MAX_FILES) {
        let mut sink = |rows: &read::Rows<'_>, _: &_| {
            rows.columns[0].iter().take(200).for_each(|record| collect(&mut Path::default(), *record, &mut paths));
            Ok(rows.positions.is_empty())
        };
        // Whatever is wrong with the file, the scan reports it.
        let _ =
            Reader::open(&file.data, 0, &request).and_then(|reader| reader.drain(&mut Scratch::default(), &mut sink));
        if !paths.is_empty() {
            break;
        }
    }
    paths
}

fn collect(path: &mut Path, value: Value<'_>, paths: &mut IndexSet<Path>) {
    let mut visit = |step: Step, value| {
        path.0.push(step);
        if paths.len() < MAX_PATHS && !paths.contains(path) {
            paths.insert(path.clone());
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
    let files = inputs.files.iter().filter(|file| file.table == OUTPUT || file.table == BASELINE);
    let formats: Vec<_> = files.filter_map(|file| inputs.table(file.table).spec.read.family(&file.data)).collect();
    let has_cells = formats.iter().any(|format| format.has_cells());
    let paths =
        paths(inputs, OUTPUT).into_iter().filter(|path| path.0.len() == 1 || has_cells && !path.0.contains(&Step::All));
    Survey {
        names: paths.map(|path| path.column_name()).collect::<IndexSet<_>>().into_iter().collect(),
        has_cells,
        mixes_formats: formats.iter().any(|format| *format != formats[0]),
    }
}
