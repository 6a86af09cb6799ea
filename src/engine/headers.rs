//! What the headers of the files say, once all have been read.

use std::collections::BTreeSet;

use super::Job;
use super::inputs::{BASELINE, OUTPUT, Table};
use super::plan::Role;
use super::state::State;
use crate::batch::{Header, Position};
use crate::cases::Kind;
use crate::cases::unchanged::column_changes;
use crate::error::{Code, Result};
use crate::exchange::Sorter;
use crate::read::Format;
use crate::report::Example;

impl Job {
    /// A file of one line and no header looks like a header and no records. Only the other parts can tell.
    pub(super) fn refuse_lone_headers(&self, table: &Table, state: &State) -> Result<()> {
        let names = |header: usize| -> BTreeSet<&str> { state.headers[header].names().into_iter().collect() };
        let files = state.files_in(&table.files);
        let has_records = state.records_in(&table.files) > 0;
        let vouching = files.clone().filter(|(_, file)| file.records > 0 || !has_records);
        let indexes: BTreeSet<usize> = vouching.filter_map(|(_, file)| file.header).collect();
        // Where no part has records, the first speaks for all.
        let first = files.clone().find_map(|(_, file)| file.header);
        let known: Vec<_> =
            indexes.into_iter().filter(|index| has_records || Some(*index) == first).map(names).collect();
        for (number, file) in files.filter(|(_, file)| file.records == 0) {
            let data = &self.inputs.files[number].data;
            let is_delimited = table.spec.read.family(data) == Some(Format::Csv);
            if is_delimited && file.header.is_some_and(|header| !known.contains(&names(header))) {
                return Err(Code::Unreadable.because(format!(
                    "{}: its only line is no other part's header, so it may be a record; if the parts have no header \
                     line, name their columns in `input.header`",
                    data.location
                )));
            }
        }
        Ok(())
    }

    /// The different headers of a table in file order, or none if a file with records has no header.
    fn headers_of<'s>(&self, table: usize, state: &'s State) -> Vec<&'s Header> {
        let files = state.files_in(&self.inputs.table(table).files).map(|(_, file)| file);
        if files.clone().any(|file| file.records > 0 && file.header.is_none()) {
            return Vec::new();
        }
        let indexes: indexmap::IndexSet<usize> = files.filter_map(|file| file.header).collect();
        indexes.into_iter().map(|index| &state.headers[index]).collect()
    }

    /// Gives each `unchanged` case one violation for each column of its that the headers disagree on.
    pub(super) fn compare_headers(&self, state: &mut State, violations: &mut Sorter) -> Result<()> {
        if self.inputs.tables[BASELINE].is_none() {
            return Ok(());
        }
        let changes = column_changes(&self.headers_of(OUTPUT, state), &self.headers_of(BASELINE, state));
        let position = Position { file: self.inputs.table(OUTPUT).files.start as u32, ..Position::default() };
        for (index, planned) in self.plan.cases.iter().enumerate().filter(|(_, planned)| planned.blocked.is_none()) {
            let Kind::Unchanged(options) = &self.suite.0.cases[planned.number].kind else { continue };
            let Some(declared) = planned.expectations.iter().position(|one| one.role == Role::Declared) else {
                continue;
            };
            for change in changes.iter().filter(|change| options.compares(&change.path)) {
                let evidence = self.evidence(position, &self.inputs.redactor, |redactor| Example {
                    path: Some(redactor.field(&change.path)),
                    note: Some(change.note.clone()),
                    ..self.example_at(&position, redactor)
                });
                self.export(index, [declared].into_iter(), &evidence, violations)?;
                let tally = &mut state.tallies[index];
                tally.violations += 1;
                tally.changed_columns += 1;
                let count = &mut tally.counts[declared];
                count.violations += 1;
                count.changes.get_or_insert_default().columns += 1;
                count.keep(evidence, self.example_limit());
            }
        }
        Ok(())
    }
}
