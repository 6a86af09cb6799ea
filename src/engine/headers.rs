//! What the headers of the splits say, once all have been read.

use std::collections::BTreeSet;

use indexmap::IndexSet;

use super::context::RunContext;
use super::inputs::{BASELINE, Input, Inputs, OUTPUT};
use super::plan::Role;
use super::state::{Evidence, State};
use super::violations;
use crate::batch::{Header, Position};
use crate::cases::unchanged::column_changes;
use crate::error::{Code, Result};
use crate::exchange::Sorter;
use crate::read::Family;
use crate::report::Example;

/// A file of one line and no header looks like a header and no records. Only the other parts can tell.
pub fn refuse_lone_headers(inputs: &Inputs, input: &Input, state: &State) -> Result<()> {
    let names = |header: usize| -> BTreeSet<&str> { state.headers[header].names().into_iter().collect() };
    let splits = state.splits_in(&input.splits);
    let trusted: BTreeSet<usize> = if state.records_in(&input.splits) > 0 {
        splits.clone().filter(|(_, split)| split.records > 0).filter_map(|(_, split)| split.header).collect()
    } else {
        // The first speaks for all.
        splits.clone().filter_map(|(_, split)| split.header).take(1).collect()
    };
    let known: Vec<BTreeSet<&str>> = trusted.into_iter().map(names).collect();
    for (number, found) in splits.filter(|(_, split)| split.records == 0) {
        let split = inputs.split(number);
        if split.family == Some(Family::Delimited) && found.header.is_some_and(|header| !known.contains(&names(header)))
        {
            return Err(Code::Unreadable.because(format!(
                "{}: its only line is no other part's header, so it may be a record; if the parts have no header \
                 line, name their columns in `input.header`",
                split.place
            )));
        }
    }
    Ok(())
}

/// The different headers of a table in order, or none if a split with records has no header.
fn headers_of<'s>(input: &Input, state: &'s State) -> Vec<&'s Header> {
    let splits = state.splits_in(&input.splits).map(|(_, split)| split);
    if splits.clone().any(|split| split.records > 0 && split.header.is_none()) {
        return Vec::new();
    }
    let indexes: IndexSet<usize> = splits.filter_map(|split| split.header).collect();
    indexes.into_iter().map(|index| &state.headers[index]).collect()
}

/// Gives each `unchanged` case one violation for each column of its that the headers disagree on.
pub fn compare(run: &RunContext, state: &mut State, exported: &mut Sorter) -> Result<()> {
    let Some(baseline) = &run.inputs.tables[BASELINE] else { return Ok(()) };
    let output = run.inputs.table(OUTPUT);
    let changes = column_changes(&headers_of(output, state), &headers_of(baseline, state));
    let position = Position { file: output.splits.start as u32, ..Position::default() };
    for (index, planned) in run.plan.cases.iter().enumerate().filter(|(_, planned)| planned.blocked.is_none()) {
        let Some(options) = run.case(index).kind.comparison() else { continue };
        let Some(declared) = planned.expectations.iter().position(|one| one.role == Role::Declared) else { continue };
        for change in changes.iter().filter(|change| options.compares(&change.path)) {
            let evidence = Evidence::new(&run.inputs, position, &run.inputs.redactor, |redactor| Example {
                path: Some(redactor.field(&change.path)),
                note: Some(change.note.clone()),
                ..run.example_at(&position, redactor)
            });
            violations::add(run, index, [declared], &evidence, exported)?;
            let tally = &mut state.tallies[index];
            tally.violations += 1;
            tally.changed_columns += 1;
            let count = &mut tally.counts[declared];
            count.violations += 1;
            count.changes.get_or_insert_default().columns += 1;
            count.keep(evidence, run.example_limit());
        }
    }
    Ok(())
}
