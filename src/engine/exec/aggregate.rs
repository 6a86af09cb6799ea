//! The operator that folds rows by group on one thread, until the groups are sent on to be merged.

use foldhash::HashMap;

use super::operator::Operator;
use super::results::Results;
use super::send::{Outlet, fingerprints};
use crate::batch::{Batch, Position};
use crate::column::{Column, Truths};
use crate::engine::context::RunContext;
use crate::engine::ledger::Entry;
use crate::engine::plan::{FoldInput, Folding, NullAccounts};
use crate::error::Result;
use crate::expr::{decide, evaluate};
use crate::fold::{Fold, Rows};
use crate::value::key::{self, Fingerprint};
use crate::value::pack::{write_bytes, write_value};
use crate::value::{Arena, Truth};

/// The groups are sent on at this size, so that they stay in the cache.
const MAX_SIZE: usize = 4 << 20;
/// Where nearly every row has been a group of its own, this many times as many rows are sent on as they are.
const UNGROUPED_FOR_EACH_TRIED: usize = 16;

pub struct Aggregator<'r> {
    case: usize,
    folding: &'r Folding,
    numbers: HashMap<Fingerprint, u32>,
    groups: Vec<Group>,
    /// The packed values of `by`, group after group.
    labels: Vec<u8>,
    /// For each of the plan's folds, its state in each group.
    folds: Vec<Vec<Fold>>,
    /// About how many bytes all this takes.
    size: usize,
    max_size: usize,
    /// How many rows the groups hold.
    rows: usize,
    /// How many more rows become groups of their own, with no search. The next stage merges them.
    rows_to_pass: usize,
    outlet: Outlet,
}

struct Group {
    key: Fingerprint,
    first: Position,
    labels_end: usize,
}

impl<'r> Operator<'r> for Aggregator<'r> {
    fn push<'a>(&mut self, batch: Batch<'a>, results: &mut Results<'_>, arena: &'a Arena) -> Result<()>
    where
        'r: 'a,
    {
        let numbers = self.assign(&batch, arena);
        for (input, folds) in self.folding.folds.iter().zip(&mut self.folds) {
            self.size += add(input, folds, &batch, numbers, &mut results.tally(self.case).ledger, arena);
        }
        self.rows += batch.len();
        if self.rows_to_pass > 0 {
            self.rows_to_pass = self.rows_to_pass.saturating_sub(batch.len());
            self.send_groups();
        } else if self.size > self.max_size {
            if self.groups.len() > self.rows / 8 * 7 && !self.folding.by.is_empty() {
                self.rows_to_pass = self.rows * UNGROUPED_FOR_EACH_TRIED;
            }
            self.send_groups();
        }
        self.outlet.flush_if_full(results)
    }

    fn flush(&mut self, results: &mut Results<'_>) -> Result<()> {
        self.send_groups();
        self.outlet.flush(results)
    }
}

impl<'r> Aggregator<'r> {
    pub fn new(run: &RunContext, case: usize, folding: &'r Folding) -> Self {
        Aggregator {
            case,
            folding,
            numbers: HashMap::default(),
            groups: Vec::new(),
            labels: Vec::new(),
            folds: folding.folds.iter().map(|_| Vec::new()).collect(),
            size: 0,
            max_size: MAX_SIZE.min(run.memory.share()),
            rows: 0,
            rows_to_pass: 0,
            outlet: Outlet::new(run, folding.exchange),
        }
    }

    /// The number of each row's group, or `None` if there is only one.
    fn assign<'a>(&mut self, batch: &Batch<'a>, arena: &'a Arena) -> Option<&'a [u32]>
    where
        'r: 'a,
    {
        let by: Vec<Column<'a>> = self.folding.by.iter().map(|by| evaluate(by, batch, arena)).collect();
        if by.is_empty() {
            if self.groups.is_empty() {
                self.open(key::NO_KEY, Position::default());
            }
            return None;
        }
        let keys = fingerprints(&by, batch.len(), arena);
        Some(arena.alloc_slice_fill_with(batch.len(), |row| {
            let position = batch.positions[row];
            let next = self.groups.len() as u32;
            let number = if self.rows_to_pass > 0 { next } else { *self.numbers.entry(keys[row]).or_insert(next) };
            if number == next {
                for part in &by {
                    write_value(&key::label(part.get(row, arena), arena), &mut self.labels);
                }
                self.open(keys[row], position);
            }
            let first = &mut self.groups[number as usize].first;
            *first = position.min(*first);
            number
        }))
    }

    /// Starts a group whose labels have just been written.
    #[inline]
    fn open(&mut self, key: Fingerprint, first: Position) {
        let labels_start = self.groups.last().map_or(0, |group| group.labels_end);
        self.groups.push(Group { key, first, labels_end: self.labels.len() });
        for (input, folds) in self.folding.folds.iter().zip(&mut self.folds) {
            folds.push(input.kind.start());
        }
        self.size += 2 * size_of::<Group>() + self.labels.len() - labels_start + self.folds.len() * size_of::<Fold>();
    }

    /// Sends each group as one row: its first position, its labels and its folds.
    fn send_groups(&mut self) {
        let mut labels_start = 0;
        for (number, group) in self.groups.iter().enumerate() {
            self.outlet.outbox.push(group.key, |out| {
                group.first.pack(out);
                write_bytes(&self.labels[labels_start..group.labels_end], out);
                for folds in &mut self.folds {
                    folds[number].settle();
                    postcard::to_io(&folds[number], &mut *out).expect("a fold can be written to memory");
                }
            });
            labels_start = group.labels_end;
        }
        self.numbers.clear();
        self.groups.clear();
        self.labels.clear();
        self.folds.iter_mut().for_each(Vec::clear);
        self.size = 0;
        self.rows = 0;
    }
}

/// Adds a batch to one aggregate's folds, and returns by about how many bytes they grew.
fn add<'a>(
    input: &'a FoldInput,
    folds: &mut [Fold],
    batch: &Batch<'a>,
    groups: Option<&'a [u32]>,
    ledger: &mut [Entry],
    arena: &'a Arena,
) -> usize {
    let applies = input.applies.as_ref().map(|applies| decide(applies, batch, arena));
    let chosen =
        applies.map(|applies| applies.rows(batch.len(), Truth::is_true)).filter(|rows| rows.len() < batch.len());
    let arguments: Vec<Column<'a>> = input.arguments.iter().map(|argument| evaluate(argument, batch, arena)).collect();
    for (accounts, values) in input.nulls.iter().zip(&arguments) {
        let is_null = Truths::of_each(values.outline(arena), arena, |value| value.is_null().into());
        let mut skipped = is_null.rows(batch.len(), Truth::is_true);
        skipped.retain(|row| applies.is_none_or(|applies| applies.get(*row as usize).is_true()));
        account_for_nulls(accounts, &skipped, batch, ledger, arena);
    }
    let Some(chosen) = chosen else {
        return Rows { kind: input.kind, folds, groups, positions: batch.positions, arena }.add(&arguments);
    };
    if chosen.is_empty() {
        return 0;
    }

    // Only the arguments are gathered, since a batch may have thousands of columns.
    let rows = Batch { positions: batch.positions, columns: arguments }.gather(&chosen, arena);
    let groups = groups.map(|groups| &*arena.alloc_slice_fill_iter(chosen.iter().map(|row| groups[*row as usize])));
    Rows { kind: input.kind, folds, groups, positions: rows.positions, arena }.add(&rows.columns)
}

/// Counts each of the rows that were skipped under its causes.
fn account_for_nulls<'a>(
    accounts: &'a NullAccounts,
    skipped: &[u32],
    batch: &Batch<'a>,
    ledger: &mut [Entry],
    arena: &'a Arena,
) {
    if skipped.is_empty() {
        return;
    }
    let mut unexplained = skipped.to_vec();
    for cause in &accounts.causes {
        let truths = decide(&cause.expr, batch, arena);
        let has_it = |row: &u32| truths.get(*row as usize).is_true();
        let rows: Vec<u32> = skipped.iter().copied().filter(has_it).collect();
        ledger[cause.account].drop_rows(batch.positions, &rows);
        unexplained.retain(|row| !has_it(row));
    }
    ledger[accounts.otherwise].drop_rows(batch.positions, &unexplained);
}
