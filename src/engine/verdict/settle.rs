//! Settles a case's accounts: what dropped out is allowed by the suite, or it blocks the case.

use std::collections::HashSet;

use indexmap::{IndexMap, IndexSet};

use super::fields::absent_fields;
use super::judge::Judge;
use crate::batch::{Projection, Shape};
use crate::engine::inputs::sample;
use crate::engine::inputs::{BASELINE, OUTPUT};
use crate::engine::ledger::{Account, Entry, NullCause};
use crate::report::words;
use crate::suite::ColumnPattern;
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
            Balance::Allowed(note) => {
                self.allowed.insert(note);
            }
            Balance::Blocking(note) => {
                self.blocking.insert(note);
            }
        }
    }

    pub fn blocks(&self) -> bool {
        !self.blocking.is_empty()
    }

    pub fn note(&self) -> Option<String> {
        let mut notes: Vec<String> = self.blocking.iter().chain(&self.allowed).cloned().collect();
        if notes.is_empty() {
            return None;
        }
        if notes.len() > MAX_NOTES {
            let more = notes.len() - MAX_NOTES;
            notes.truncate(MAX_NOTES);
            notes.push(format!("and {more} more"));
        }
        Some(notes.join("; "))
    }
}

/// What one account comes to, with the note that says why.
enum Balance {
    Clear,
    Allowed(String),
    Blocking(String),
}

fn blocks_if(is_open: bool, note: impl FnOnce() -> String) -> Balance {
    if is_open { Balance::Blocking(note()) } else { Balance::Clear }
}

pub fn settle(judge: &Judge<'_>, case: usize) -> Settlement {
    let accounts = judge.run.plan.cases[case].accounts.iter().zip(&judge.state.tallies[case].ledger);
    let mut settlement = Settlement::default();
    settlement.blocking.extend(absent_fields(judge, case));
    for (account, entry) in accounts {
        settlement.add(balance(judge, case, account, entry));
    }
    for ((cause, entry), aggregates) in nulls_by_cause(judge, case) {
        settlement.skipped_nulls += entry.dropped;
        let aggregates = Vec::from_iter(aggregates).join(", ");
        settlement.add(skipped_nulls(judge, &aggregates, cause, entry));
    }
    settlement
}

/// Aggregates that skipped the same nulls share a note.
fn nulls_by_cause<'j>(judge: &Judge<'j>, case: usize) -> IndexMap<(&'j NullCause, &'j Entry), IndexSet<&'j str>> {
    let mut nulls: IndexMap<_, IndexSet<&str>> = IndexMap::new();
    for (account, entry) in judge.run.plan.cases[case].accounts.iter().zip(&judge.state.tallies[case].ledger) {
        if let Account::Nulls { aggregates, cause } = account
            && entry.dropped > 0
        {
            nulls.entry((cause, entry)).or_default().extend(aggregates.iter().map(String::as_str));
        }
    }
    nulls
}

fn balance(judge: &Judge<'_>, case: usize, account: &Account, entry: &Entry) -> Balance {
    let has_records = |table: usize| judge.records_in(table) > 0;
    match account {
        // Several of these share a note, so they are settled together.
        Account::Field(_) | Account::Nulls { .. } => Balance::Clear,
        Account::Baseline => blocks_if(judge.run.inputs.output_is_baseline(), || {
            "the baseline is the output itself, so nothing is compared; give an earlier output with --baseline".into()
        }),
        Account::Shape(table) => blocks_if(judge.state.shapes.get(table).is_some_and(Shape::is_past_limit), || {
            format!("the records have more different fields than the limit of {}", words::number(Shape::LIMIT as u64))
        }),
        Account::Columns { tables, patterns, judged } => {
            let missed = tables.iter().find_map(|table| missed_column(judge, *table, patterns, judged));
            missed.map_or(Balance::Clear, Balance::Blocking)
        }
        Account::Pairs => {
            blocks_if(entry.kept == 0 && has_records(OUTPUT) && has_records(BASELINE), || no_pairs(judge))
        }
        Account::Lookup { table, selects } => {
            let is_idle = *selects && judge.state.tallies[case].selected == 0;
            blocks_if(is_idle && entry.kept == 0 && entry.dropped > 0 && has_records(*table), || {
                no_match(judge, *table, entry)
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
                first_place(judge, entry)
            )
        }),
        Account::UnknownWhen { .. } if entry.dropped == 0 => Balance::Clear,
        Account::UnknownWhen { undeclared: Some((table, path)) } if entry.kept == 0 => Balance::Blocking(format!(
            "`when` meets a null in every record, so it selects nothing; {}",
            nullable_advice(judge, *table, path)
        )),
        Account::UnknownWhen { .. } => Balance::Allowed(format!(
            "`when` left out {} in which it met a null{}",
            words::counted(entry.dropped, "record"),
            first_place(judge, entry)
        )),
        Account::NullGroup { undeclared: (table, path) } => blocks_if(entry.dropped > 0, || {
            format!(
                "`per` is null in {}{}, which would all be one group; {}",
                words::counted(entry.dropped, "record"),
                first_place(judge, entry),
                nullable_advice(judge, *table, path)
            )
        }),
        Account::SelectedLost => Balance::Clear,
        Account::SelectedNew { lost } => {
            let tally = &judge.state.tallies[case];
            let lost = &tally.ledger[*lost];
            blocks_if(entry.dropped > 0 && lost.dropped > 0 && tally.examined == 0, || {
                format!(
                    "none of the selected records pairs, so nothing is compared: they are new{} or lost{}; check \
                     how each side spells `input.key`",
                    first_place(judge, entry),
                    first_place(judge, lost)
                )
            })
        }
    }
}

fn missed_column(
    judge: &Judge<'_>,
    table: usize,
    patterns: &[ColumnPattern],
    judged: &HashSet<String>,
) -> Option<String> {
    let shape = judge.state.shapes.get(&table).filter(|shape| !shape.is_past_limit());
    let columns = sample::columns_in(&judge.state.headers_in(judge.splits_of(table)), shape);
    let is_missed =
        |column: &Path| !judged.contains(&column.dotted()) && patterns.iter().any(|one| one.matches(column));
    let missed = columns.into_iter().filter(is_missed).min()?;
    Some(format!(
        "{} matches a pattern too, and was not judged, since the first records lack it; add its name to `columns`",
        judge.redactor_of(table).path(&missed)
    ))
}

fn first_place(judge: &Judge<'_>, entry: &Entry) -> String {
    let Some(position) = entry.first_dropped else { return String::new() };
    let redactor = judge.masking.for_file(position.file as usize);
    format!(" (first at {})", judge.run.place(&position, redactor))
}

fn nullable_advice(judge: &Judge<'_>, table: usize, path: &Path) -> String {
    format!("if that can be right, add `nullable: [{}]` under `{}`", as_list_item(path), judge.settings_of(table))
}

fn skipped_nulls(judge: &Judge<'_>, aggregate: &str, cause: &NullCause, entry: &Entry) -> Balance {
    let skipped = format!("{aggregate} skipped {}", words::counted(entry.dropped, "null"));
    let first = first_place(judge, entry);
    let of_baseline = |table: usize| if table == BASELINE { " of the baseline" } else { "" };
    match cause {
        NullCause::Written => Balance::Allowed(format!("{skipped} that the suite wrote")),
        NullCause::Field { table, path } if judge.run.inputs.table(*table).spec.is_nullable(path) => {
            Balance::Allowed(format!("{skipped} in {path}{}", of_baseline(*table)))
        }
        NullCause::Field { table, path } => Balance::Blocking(format!(
            "{skipped} in {path}{}{first}; {}",
            of_baseline(*table),
            nullable_advice(judge, *table, path)
        )),
        NullCause::Unpaired => Balance::Blocking(format!(
            "{skipped} from new or lost records{first}; to leave those out, add `when: paired()`"
        )),
        NullCause::Unmatched(table) => {
            let source = judge.run.inputs.table(*table);
            Balance::Blocking(format!(
                "{skipped} from records with no match in {name}{first}; to leave those out, add `when: {name}.{} is not null`",
                source.spec.key[0],
                name = source.name
            ))
        }
        NullCause::UndefinedInGroup(argument) => Balance::Blocking(format!(
            "{skipped} from groups in which {argument} has no value{first}: only one side has the group, or its \
             values are too few or all alike; if such groups may be left out, say which with if(CONDITION, …, null)"
        )),
        NullCause::Computed(argument) => Balance::Blocking(format!(
            "{skipped} that its argument gave{first}; to leave those out, add `when: ({argument}) is not null`"
        )),
    }
}

fn no_pairs(judge: &Judge<'_>) -> String {
    let key = &judge.run.suite.0.input.key;
    format!(
        "no record pairs with one of the baseline, so nothing is compared: the output has {} and the baseline {}; \
         check `input.key`, and how each side spells it",
        first_key(judge, OUTPUT, key),
        first_key(judge, BASELINE, key)
    )
}

fn no_match(judge: &Judge<'_>, table: usize, entry: &Entry) -> String {
    let source = judge.run.inputs.table(table);
    format!(
        "none of {} has a match in {name}, which has {}, so `when` selects nothing; if that can be right, start it \
         with `{name}.{} is not missing and`",
        words::counted(entry.dropped, "record"),
        first_key(judge, table, &source.spec.key),
        source.spec.key[0],
        name = source.name
    )
}

/// The key of a table's first record.
fn first_key(judge: &Judge<'_>, table: usize, key: &[Path]) -> String {
    let redactor = judge.redactor_of(table);
    let mut projection = Projection::default();
    let columns: Vec<usize> = key.iter().map(|path| projection.add(&path.split_names().0)).collect();

    let mut values = IndexMap::new();
    sample::first_rows(&judge.run.inputs, judge.splits_of(table).clone(), &projection, &mut |rows| {
        for (path, column) in key.iter().zip(&columns) {
            let (_, steps) = path.split_names();
            let value = walk(rows.values(*column).get(0), steps, rows.arena());
            values.insert(path.to_string(), redactor.value(path, value));
        }
        Ok(())
    });
    words::values(&values)
}

/// A path as it has to be written between YAML's brackets.
pub fn as_list_item(path: &Path) -> String {
    let text = path.to_string();
    let is_plain = text.chars().all(|letter| letter.is_alphanumeric() || "_.".contains(letter));
    if is_plain { text } else { format!("'{}'", text.replace('\'', "''")) }
}
