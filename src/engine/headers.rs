//! What the headers of the splits say, once all have been read.

use std::collections::BTreeSet;

use super::context::RunContext;
use super::examples::{Evidence, Rank};
use super::inputs::{BASELINE, Input, Inputs, OUTPUT};
use super::plan::Role;
use super::state::{Count, State};
use super::violations;
use crate::batch::{Header, Position};
use crate::cases::shapes::{self, FieldTypes};
use crate::error::{Code, Result};
use crate::exchange::Sorter;
use crate::read::Family;
use crate::report::Example;
use crate::value::Path;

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
    if state.splits_in(&input.splits).any(|(_, split)| split.records > 0 && split.header.is_none()) {
        return Vec::new();
    }
    state.headers_in(&input.splits)
}

fn field_types(run: &RunContext, table: usize, state: &State) -> Vec<FieldTypes> {
    let stated = state.headers_in(&run.inputs.table(table).splits).into_iter().map(FieldTypes::of_header);
    stated.chain(state.shapes.get(&table).map(FieldTypes::of_shape)).collect()
}

/// Gives each case that compares columns one violation for each that the two sides disagree on.
pub fn compare(run: &RunContext, state: &mut State, exported: &mut Sorter) -> Result<()> {
    let Some(baseline) = &run.inputs.tables[BASELINE] else { return Ok(()) };
    let output = run.inputs.table(OUTPUT);
    for index in (0..run.plan.cases.len()).filter(|index| run.plan.cases[*index].blocked.is_none()) {
        let kind = &run.case(index).kind;
        if let Some(options) = kind.comparison() {
            for change in options.column_changes(&headers_of(output, state), &headers_of(baseline, state)) {
                let count = add_violation(run, index, &change.path, &change.note, state, exported)?;
                count.changes.get_or_insert_default().columns += 1;
            }
        } else if kind.traits().compares_shapes {
            compare_shapes(run, index, state, exported)?;
        }
    }
    Ok(())
}

fn compare_shapes(run: &RunContext, case: usize, state: &mut State, exported: &mut Sorter) -> Result<()> {
    let [new, old] = [OUTPUT, BASELINE].map(|table| field_types(run, table, state));
    let is_past_limit = state.shapes.range(..=BASELINE).any(|(_, shape)| shape.is_past_limit());
    if new.is_empty() || old.is_empty() || is_past_limit {
        return Ok(());
    }
    let (fields, changes) = shapes::compare(&new, &old);
    state.tallies[case].examined = fields as u64;
    for change in changes {
        add_violation(run, case, &change.path, &change.note, state, exported)?;
    }
    Ok(())
}

/// Returns the count of the case's one declared expectation.
fn add_violation<'s>(
    run: &RunContext,
    case: usize,
    column: &Path,
    note: &str,
    state: &'s mut State,
    exported: &mut Sorter,
) -> Result<&'s mut Count> {
    let mut expectations = run.plan.cases[case].expectations.iter();
    let declared = expectations.position(|one| one.role == Role::Declared).expect("it has one");
    let position = Position { file: run.inputs.table(OUTPUT).splits.start as u32, ..Position::default() };
    let evidence = Evidence::new(&run.inputs, Rank::at(position), &run.inputs.redactor, |redactor| Example {
        path: Some(redactor.field(column)),
        note: Some(note.to_owned()),
        ..run.example_at(&position, redactor)
    });
    violations::add(run, case, [declared], &evidence, exported)?;

    let tally = &mut state.tallies[case];
    tally.violations += 1;
    tally.changed_columns += 1;
    let count = &mut tally.counts[declared];
    count.violations += 1;
    count.examples.keep(evidence, run.example_limit());
    Ok(count)
}
