//! The run and its final state, with the questions that every part of the verdict asks of them.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::Range;

use crate::engine::context::RunContext;
use crate::engine::inputs::FIRST_SOURCE;
use crate::engine::ledger::ProbeNumber;
use crate::engine::masking::Masking;
use crate::engine::state::State;
use crate::report::Redactor;
use crate::suite::Case;

/// What the outcomes are decided from.
pub struct Judge<'j> {
    pub run: &'j RunContext,
    pub state: &'j State,
    pub masking: Masking<'j>,
    /// For a range of files, the paths in their first records that may be shown.
    pub samples: RefCell<BTreeMap<(usize, usize), Vec<String>>>,
}

impl<'j> Judge<'j> {
    pub fn new(run: &'j RunContext, state: &'j State) -> Self {
        Judge { run, state, masking: Masking::new(run, state), samples: RefCell::default() }
    }

    /// The suite's case that has this index in the plan.
    pub fn case(&self, index: usize) -> &'j Case {
        self.run.case(index)
    }

    pub fn splits_of(&self, table: usize) -> &Range<usize> {
        &self.run.inputs.table(table).splits
    }

    pub fn records_in(&self, table: usize) -> u64 {
        self.state.records_in(self.splits_of(table))
    }

    pub fn redactor_of(&self, table: usize) -> &Redactor {
        let masking = self.masking.for_table(table);
        if masking.hides_everything() { masking } else { self.run.inputs.redactor_of(table) }
    }

    /// Whether the probe found its target in any file of its table.
    pub fn has_seen(&self, probe: &ProbeNumber) -> bool {
        let mut files = self.state.splits_in(self.splits_of(probe.table));
        files.any(|(_, file)| !file.unseen.contains(&probe.index))
    }

    /// The suite's key for the settings of a table.
    pub fn settings_of(&self, table: usize) -> String {
        if table < FIRST_SOURCE { "input".to_owned() } else { format!("sources.{}", self.run.inputs.table(table).name) }
    }
}
