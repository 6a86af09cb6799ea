//! The tables of a run: the output, the baseline and the sources.

mod agreement;
#[cfg(feature = "databases")]
mod database;
mod files;
mod find;
mod history;
pub mod sample;
mod slice_fields;

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

pub use find::{Found, NO_STORED_BYTES, find, find_to_pin};
use indexmap::IndexMap;
use slice_fields::SliceFields;
pub use slice_fields::choose as choose_slice_fields;

use super::recall::Recall;
use crate::error::{Error, Result};
use crate::read::{self, Reader};
use crate::report::{PinStatus, Redactor};
use crate::suite::{Definition, InputSpec};
use crate::table::{Split, Table};
use crate::value::{Path, Time};

pub const OUTPUT: usize = 0;
pub const BASELINE: usize = 1;
pub const FIRST_SOURCE: usize = 2;

pub struct Inputs {
    /// The output, the baseline, and then the sources. One that was not given is `None`.
    pub tables: Vec<Option<Input>>,
    /// For each split of all tables, the number of its table.
    owners: Vec<usize>,
    /// The bytes of all splits.
    size: u64,
    pub run_id: Option<String>,
    /// The params that were given or pinned.
    pub params: BTreeMap<String, String>,
    pub pin: PinStatus,
    /// What `now()` gives, if the suite uses it.
    pub now: Option<Time>,
    pub recall: Option<Recall>,
    /// Remarks for the report.
    pub notes: Vec<String>,
    pub redactor: Redactor,
    /// For each table, if it is another than `redactor`.
    view_redactors: BTreeMap<usize, Redactor>,
}

/// A table, and what the suite says of it.
pub struct Input {
    pub name: String,
    pub spec: InputSpec,
    /// The numbers of its splits among those of all tables.
    pub splits: Range<usize>,
    pub table: Arc<dyn Table>,
    /// `None` if none were asked for.
    pub slice_fields: Option<SliceFields>,
}

impl Input {
    pub fn slice_paths(&self) -> &[Path] {
        self.slice_fields.as_ref().map_or(&[], |fields| &fields.paths)
    }

    /// Whether there is anything to tell its records apart by.
    pub fn has_slices(&self) -> bool {
        self.splits.len() > 1 || !self.slice_paths().is_empty()
    }

    pub fn location(&self, redactor: &Redactor) -> String {
        let locations = self.table.locations();
        let shown: Vec<_> = locations.iter().map(|location| redactor.file(location)).collect();
        shown.join(" ")
    }
}

impl Inputs {
    fn add(&mut self, name: &str, spec: InputSpec, table: Arc<dyn Table>) {
        let first = self.owners.len();
        self.size += table.splits().iter().map(|split| split.size).sum::<u64>();
        self.owners.resize(first + table.splits().len(), self.tables.len());
        let splits = first..self.owners.len();
        self.tables.push(Some(Input { name: name.to_owned(), spec, splits, table, slice_fields: None }));
    }

    /// A table that the plan reads, and that was therefore given.
    pub fn table(&self, number: usize) -> &Input {
        self.tables[number].as_ref().expect("a case that needs an absent table is blocked before it is planned")
    }

    pub fn split_count(&self) -> usize {
        self.owners.len()
    }

    /// The number of the table that a split belongs to.
    pub fn owner(&self, split: usize) -> usize {
        self.owners[split]
    }

    pub fn split(&self, number: usize) -> &Split {
        let input = self.table(self.owner(number));
        &input.table.splits()[number - input.splits.start]
    }

    /// The splits of all tables, by their numbers.
    pub fn splits(&self) -> impl Iterator<Item = &Split> {
        self.tables.iter().flatten().flat_map(|input| input.table.splits())
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    pub fn open<'r>(&'r self, split: usize, request: &'r read::Request<'r>) -> Result<Box<dyn Reader + 'r>> {
        let input = self.table(self.owner(split));
        input.table.open(split - input.splits.start, split as u32, request)
    }

    pub fn redactor_of(&self, table: usize) -> &Redactor {
        self.view_redactors.get(&table).unwrap_or(&self.redactor)
    }

    /// The error without the redacted values in its paths.
    pub fn redact(&self, error: Error) -> Error {
        let locations: Vec<String> = self.tables.iter().flatten().flat_map(|input| input.table.locations()).collect();
        self.redactor.error(error, &locations)
    }

    /// Whether every split of the output is also the baseline's, by whatever name.
    pub fn output_is_baseline(&self) -> bool {
        let identities = |number: usize| {
            let input = self.table(number);
            (0..input.splits.len()).map(|index| input.table.identity(index))
        };
        let old: HashSet<String> = identities(BASELINE).flatten().collect();
        let is_old = |new: Option<String>| new.is_some_and(|new| old.contains(&new));
        identities(OUTPUT).len() > 0 && identities(OUTPUT).all(is_old)
    }

    /// Each param's value, in the suite's order.
    pub fn all_params(&self, suite: &Definition) -> IndexMap<String, String> {
        let mut values = IndexMap::new();
        for param in &suite.params {
            if let Some(value) = self.params.get(&param.name).or(param.default.as_ref()) {
                values.insert(param.name.clone(), value.clone());
            }
        }
        values
    }
}
