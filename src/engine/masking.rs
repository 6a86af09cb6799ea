//! Masks what comes from a file in which a `redact` path matches nothing, since the field may have another name there.
//!
//! That is known only at the end. So where a suite redacts, each example is made twice, and the verdict picks one.

use super::context::RunContext;
use super::examples::Evidence;
use super::state::State;
use crate::report::{Example, Redactor};

/// Which files are masked, once all have been read.
pub struct Masking<'m> {
    run: &'m RunContext,
    state: &'m State,
    /// For each table, whether any of its files is.
    tables: Vec<bool>,
    /// For each case of the plan, whether it mixes the values of several records and one of those may be.
    cases: Vec<bool>,
    everything: Redactor,
}

impl<'m> Masking<'m> {
    pub fn new(run: &'m RunContext, state: &'m State) -> Self {
        let mut tables = vec![false; run.inputs.tables.len()];
        for (number, file) in &state.splits {
            tables[run.inputs.owner(*number)] |= file.unmatched_redaction.is_some();
        }

        let cases = run.plan.cases.iter().map(|planned| {
            let mixes_records = !run.suite.0.case(planned.number).stays_within_record();
            mixes_records && planned.tables.iter().any(|table| tables[*table])
        });
        Masking { run, state, cases: cases.collect(), tables, everything: Redactor::hiding_everything() }
    }

    fn redactor(&self, is_masked: bool) -> &Redactor {
        if is_masked { &self.everything } else { &self.run.inputs.redactor }
    }

    pub fn for_table(&self, table: usize) -> &Redactor {
        self.redactor(self.tables[table])
    }

    fn masks_file(&self, file: usize) -> bool {
        self.state.splits.get(&file).is_some_and(|file| file.unmatched_redaction.is_some())
    }

    pub fn for_file(&self, file: usize) -> &Redactor {
        self.redactor(self.masks_file(file))
    }

    pub fn file_name(&self, file: usize) -> String {
        self.for_file(file).file(&self.run.inputs.split(file).name).into_owned()
    }

    pub fn masks_case(&self, case: usize) -> bool {
        self.cases[case]
    }

    pub fn masks(&self, case: usize, file: u32) -> bool {
        self.cases[case] || self.masks_file(file as usize)
    }

    pub fn example(&self, case: usize, evidence: &Evidence) -> Example {
        match evidence.masked.as_deref() {
            Some(masked) if self.masks(case, evidence.rank.position.file) => masked.clone(),
            _ => evidence.shown.clone(),
        }
    }
}
