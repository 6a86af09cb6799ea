//! Plans the counts behind a failure's slices.

use super::bind::record_field;
use super::builder::Builder;
use super::pipe::Pipe;
use super::stream::Stream;
use super::{Plan, Slicer};
use crate::engine::inputs::Inputs;
use crate::expr::Side;

/// `None` for a table of one file and no fields to slice by.
pub fn slicer_for(builder: &mut Builder<'_>, pipe: &mut Pipe) -> Option<Slicer> {
    let input = builder.context.inputs.table(pipe.table);
    if !input.has_slices() {
        return None;
    }
    let view = pipe.view;
    let fields = input.slice_paths().iter().map(|path| record_field(builder, pipe, Side::Own, path, view)).collect();
    let slicer = Slicer { table: pipe.table, fields };
    if builder.case.selects_rows() {
        pipe.stream.wrap(|rows| Stream::CountSlices { rows, slicer: slicer.clone() });
    }
    Some(slicer)
}

/// Has each table's scan count all of its records.
pub fn add_to_scans(plan: &mut Plan, inputs: &Inputs) {
    for case in &plan.cases[..plan.chosen_cases] {
        let scan = &mut plan.scans[case.table];
        if let Some(input) = inputs.tables[case.table].as_ref().filter(|input| input.has_slices()) {
            scan.slice_fields = Some(scan.add_key(input.slice_paths()));
        }
    }
}
