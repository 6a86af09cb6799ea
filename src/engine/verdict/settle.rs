//! Settles a case's accounts: what dropped out is allowed by the suite, or it blocks the case.

use indexmap::{IndexMap, IndexSet};

use super::Judge;
use crate::batch::{Position, Projection};
use crate::engine::inputs::sample;
use crate::engine::inputs::{BASELINE, FIRST_SOURCE, OUTPUT};
use crate::engine::ledger::{Account, Entry, NullCause};
use crate::report::words;
use crate::value::{Path, walk};

const MAX_NOTES: usize = 5;

/// What the accounts of a case come to.
#[derive(Default)]
pub struct Settlement {
    /// What dropped out without the suite having said that it may.
    blocking: IndexSet<String>,
    allowed: IndexSet<String>,
    pub skipped_nulls: u64,
}

impl Settlement {
    fn add(&mut self, balance: Balance) {
        match balance {
            Balance::Clear => {}
            Balance::Allowed(note) => _ = self.allowed.insert(note),
            Balance::Blocking(note) => _ = self.blocking.insert(note),
        }
    }

    pub fn blocks(&self) -> bool {
        !self.blocking.is_empty()
    }

    pub fn note(&self) -> Option<String> {
        let notes = self.blocking.iter().chain(&self.allowed);
        let more = notes.clone().count().checked_sub(MAX_NOTES).filter(|more| *more > 0);
        let shown: Vec<String> =
            notes.take(MAX_NOTES).cloned().chain(more.map(|more| format!("and {more} more"))).collect();
        (!shown.is_empty()).then(|| shown.join("; "))
    }
}

enum Balance {
    Clear,
    Allowed(String),
    Blocking(String),
}

fn blocks_if(is_open: bool, note: impl FnOnce() -> String) -> Balance {
    if is_open { Balance::Blocking(note()) } else { Balance::Clear }
}

impl Judge<'_> {
    pub fn settle(&self, case: usize) -> Settlement {
        let accounts = self.run.plan.cases[case].accounts.iter().zip(&self.state.tallies[case].ledger);
        let mut settlement = Settlement::default();
        settlement.blocking.extend(self.absent_fields(case));
        for (account, entry) in accounts {
            settlement.add(self.balance(case, account, entry));
        }
        for ((cause, entry), aggregates) in self.nulls_by_cause(case) {
            settlement.skipped_nulls += entry.dropped;
            settlement.add(self.skipped_nulls(&Vec::from_iter(aggregates).join(", "), cause, entry));
        }
        settlement
    }

    /// Aggregates that skipped the same nulls share a note.
    fn nulls_by_cause(&self, case: usize) -> IndexMap<(&NullCause, &Entry), IndexSet<&str>> {
        let mut nulls: IndexMap<_, IndexSet<&str>> = IndexMap::new();
        for (account, entry) in self.run.plan.cases[case].accounts.iter().zip(&self.state.tallies[case].ledger) {
            if let Account::Nulls { aggregate, cause } = account
                && entry.dropped > 0
            {
                nulls.entry((cause, entry)).or_default().insert(aggregate);
            }
        }
        nulls
    }

    fn balance(&self, case: usize, account: &Account, entry: &Entry) -> Balance {
        let has_records = |table: usize| self.records_in(table) > 0;
        match account {
            // Several of these share a note, so they are settled together.
            Account::Field(_) | Account::Nulls { .. } => Balance::Clear,
            Account::Baseline => blocks_if(self.run.inputs.output_is_baseline(), || {
                "the baseline is the output itself, so nothing is compared; give an earlier output with --baseline"
                    .into()
            }),
            Account::Pairs => {
                blocks_if(entry.kept == 0 && has_records(OUTPUT) && has_records(BASELINE), || self.no_pairs())
            }
            Account::Lookup { table, selects } => {
                let is_idle = *selects && self.state.tallies[case].selected == 0;
                blocks_if(is_idle && entry.kept == 0 && entry.dropped > 0 && has_records(*table), || {
                    self.no_match(*table, entry)
                })
            }
            Account::Key { label, planned } => blocks_if(!planned.serves(entry.types), || {
                format!(
                    "the values of the key {label} are of several types, so equal ones may not have met; declare one, as in \
                     `input.types: {{{label}: string}}`, for each table that has it"
                )
            }),
            Account::NearMisses => blocks_if(entry.kept == 0 && entry.dropped > 0, || {
                format!(
                    "`when` selects no record, but would select {}{} apart from letter case or outer spaces; to take \
                     those, compare lower(trim(x))",
                    words::number(entry.dropped),
                    self.first_place(entry)
                )
            }),
            Account::UnknownWhen { .. } if entry.dropped == 0 => Balance::Clear,
            Account::UnknownWhen { undeclared: Some((table, path)) } if entry.kept == 0 => Balance::Blocking(format!(
                "`when` meets a null in every record, so it selects nothing; {}",
                self.nullable_advice(*table, path)
            )),
            Account::UnknownWhen { .. } => Balance::Allowed(format!(
                "`when` left out {} in which it met a null{}",
                words::counted(entry.dropped, "record"),
                self.first_place(entry)
            )),
            Account::SelectedLost => Balance::Clear,
            Account::SelectedNew { lost } => {
                let tally = &self.state.tallies[case];
                let lost = &tally.ledger[*lost];
                blocks_if(entry.dropped > 0 && lost.dropped > 0 && tally.examined == 0, || {
                    format!(
                        "none of the selected records pairs, so nothing is compared: they are new{} or lost{}; check \
                         how each side spells `input.key`",
                        self.first_place(entry),
                        self.first_place(lost)
                    )
                })
            }
        }
    }

    fn first_place(&self, entry: &Entry) -> String {
        let place = |position: Position| self.run.place(&position, self.masking.for_file(position.file as usize));
        entry.first_dropped.map(|position| format!(" (first at {})", place(position))).unwrap_or_default()
    }

    /// The suite's key for the settings of a table.
    pub fn settings_of(&self, table: usize) -> String {
        if table < FIRST_SOURCE { "input".to_owned() } else { format!("sources.{}", self.run.inputs.table(table).name) }
    }

    fn nullable_advice(&self, table: usize, path: &Path) -> String {
        format!("if that can be right, add `nullable: [{}]` under `{}`", as_list_item(path), self.settings_of(table))
    }

    fn skipped_nulls(&self, aggregate: &str, cause: &NullCause, entry: &Entry) -> Balance {
        let skipped = format!("{aggregate} skipped {}", words::counted(entry.dropped, "null"));
        let first = self.first_place(entry);
        let of_baseline = |table: usize| if table == BASELINE { " of the baseline" } else { "" };
        match cause {
            NullCause::Written => Balance::Allowed(format!("{skipped} that the suite wrote")),
            NullCause::Field { table, path } if self.run.inputs.table(*table).spec.is_nullable(path) => {
                Balance::Allowed(format!("{skipped} in {path}{}", of_baseline(*table)))
            }
            NullCause::Field { table, path } => Balance::Blocking(format!(
                "{skipped} in {path}{}{first}; {}",
                of_baseline(*table),
                self.nullable_advice(*table, path)
            )),
            NullCause::Unpaired => Balance::Blocking(format!(
                "{skipped} from new or lost records{first}; to leave those out, add `when: paired()`"
            )),
            NullCause::Unmatched(table) => {
                let source = self.run.inputs.table(*table);
                Balance::Blocking(format!(
                    "{skipped} from records with no match in {name}{first}; to leave those out, add `when: {name}.{} is not null`",
                    source.spec.key[0],
                    name = source.name
                ))
            }
            NullCause::Computed(argument) => Balance::Blocking(format!(
                "{skipped} that its argument gave{first}; to leave those out, add `when: ({argument}) is not null`"
            )),
        }
    }

    fn no_pairs(&self) -> String {
        let key = &self.run.suite.0.input.key;
        format!(
            "no record pairs with one of the baseline, so nothing is compared: the output has {} and the baseline {}; \
             check `input.key`, and how each side spells it",
            self.first_key(OUTPUT, key),
            self.first_key(BASELINE, key)
        )
    }

    fn no_match(&self, table: usize, entry: &Entry) -> String {
        let source = self.run.inputs.table(table);
        format!(
            "none of {} has a match in {name}, which has {}, so `when` selects nothing; if that can be right, start it \
             with `{name}.{} is not missing and`",
            words::counted(entry.dropped, "record"),
            self.first_key(table, &source.spec.key),
            source.spec.key[0],
            name = source.name
        )
    }

    /// The key of a table's first record.
    fn first_key(&self, table: usize, key: &[Path]) -> String {
        let redactor = self.redactor_of(table);
        let mut projection = Projection::default();
        let columns: Vec<usize> = key.iter().map(|path| projection.add(&path.split_names().0)).collect();
        let mut values = IndexMap::new();
        sample::first_rows(&self.run.inputs, self.run.inputs.table(table).splits.clone(), &projection, &mut |rows| {
            for (path, column) in key.iter().zip(&columns) {
                let value = walk(rows.values(*column).get(0), path.split_names().1, rows.arena());
                values.insert(path.to_string(), redactor.value(path, value));
            }
            Ok(())
        });
        words::values(&values)
    }
}

/// A path as it has to be written between YAML's brackets.
pub fn as_list_item(path: &Path) -> String {
    let text = path.to_string();
    let is_plain = text.chars().all(|letter| letter.is_alphanumeric() || "_.".contains(letter));
    if is_plain { text } else { format!("'{}'", text.replace('\'', "''")) }
}
