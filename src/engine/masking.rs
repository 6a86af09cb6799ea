//! Masks what comes from a file in which a `redact` path matches nothing, since the field may have another name there.
//!
//! That is known only at the end. So where a suite redacts, each example is made twice, and the verdict picks one.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

use super::Job;
use super::state::State;
use crate::batch::Position;
use crate::report::{Example, Redactor};

/// An example in both of its forms.
#[derive(Clone, Serialize, Deserialize)]
pub struct Evidence {
    pub position: Position,
    shown: Example,
    masked: Option<Box<Example>>,
}

impl Evidence {
    pub fn order(&self, other: &Evidence) -> Ordering {
        // Groups can share their first record, and so can the rows of one case's several flows.
        let tie_break = |evidence: &Evidence| serde_json::to_string(evidence).unwrap_or_default();
        self.position.cmp(&other.position).then_with(|| tie_break(self).cmp(&tie_break(other)))
    }

    /// The form for a file that is not masked, and then the other if there is one.
    pub fn forms(&self) -> impl Iterator<Item = &Example> {
        [&self.shown].into_iter().chain(self.masked.as_deref())
    }
}

impl Job {
    /// `explain` makes an example, with all of its data passing through the redactor that it is given.
    pub(super) fn evidence(
        &self,
        position: Position,
        own: &Redactor,
        explain: impl Fn(&Redactor) -> Example,
    ) -> Evidence {
        let redacts = self.inputs.redactor.clear_all().is_none();
        let masked = redacts.then(|| Box::new(explain(&Redactor::hiding_everything())));
        Evidence { position, shown: explain(own), masked }
    }
}

/// Which files are masked, once all have been read.
pub struct Masking<'m> {
    job: &'m Job,
    state: &'m State,
    /// For each table, whether any of its files is.
    tables: Vec<bool>,
    /// For each case of the plan, whether it mixes the values of several records and one of those may be.
    cases: Vec<bool>,
    everything: Redactor,
}

impl<'m> Masking<'m> {
    pub fn new(job: &'m Job, state: &'m State) -> Self {
        let mut tables = vec![false; job.inputs.tables.len()];
        for (number, file) in &state.files {
            tables[job.inputs.files[*number].table] |= file.unmatched_redaction.is_some();
        }
        let cases = job.plan.cases.iter().map(|planned| {
            let mixes_records = !job.suite.0.cases[planned.number].stays_within_record();
            mixes_records && planned.tables.iter().any(|table| tables[*table])
        });
        Masking { job, state, cases: cases.collect(), tables, everything: Redactor::hiding_everything() }
    }

    fn redactor(&self, is_masked: bool) -> &Redactor {
        if is_masked { &self.everything } else { &self.job.inputs.redactor }
    }

    pub fn for_table(&self, table: usize) -> &Redactor {
        self.redactor(self.tables[table])
    }

    fn masks_file(&self, file: usize) -> bool {
        self.state.files.get(&file).is_some_and(|file| file.unmatched_redaction.is_some())
    }

    pub fn for_file(&self, file: usize) -> &Redactor {
        self.redactor(self.masks_file(file))
    }

    pub fn file_name(&self, file: usize) -> String {
        self.for_file(file).file(&self.job.inputs.files[file].data.name).into_owned()
    }

    pub fn masks_case(&self, case: usize) -> bool {
        self.cases[case]
    }

    pub fn masks(&self, case: usize, file: u32) -> bool {
        self.cases[case] || self.masks_file(file as usize)
    }

    pub fn example(&self, case: usize, evidence: &Evidence) -> Example {
        let masked = evidence.masked.as_deref().filter(|_| self.masks(case, evidence.position.file));
        masked.unwrap_or(&evidence.shown).clone()
    }
}
