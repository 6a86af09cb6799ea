//! Folds rows by group on one thread, until the groups are sent on to be merged.

use foldhash::HashMap;

use super::filter::drop_rows;
use super::ledger::Entry;
use super::plan::{Folding, NullAccounts};
use super::worker::fingerprints;
use crate::batch::{Batch, Column, Position, Truths};
use crate::exchange::Outbox;
use crate::expr::{decide, evaluate};
use crate::fold::Fold;
use crate::value::key::{self, Fingerprint};
use crate::value::pack::{write_bytes, write_value};
use crate::value::{Arena, Truth, Value};

#[derive(Default)]
pub struct Groups {
    numbers: HashMap<Fingerprint, u32>,
    groups: Vec<Group>,
    /// The packed values of `by`, group after group.
    labels: Vec<u8>,
    /// All folds of the first group, then of the second, and so on.
    folds: Vec<Fold>,
    /// About how many bytes all this takes.
    pub size: usize,
}

struct Group {
    key: Fingerprint,
    first: Position,
    labels_end: usize,
}

impl Groups {
    pub fn add<'a>(&mut self, folding: &'a Folding, batch: &Batch<'a>, ledger: &mut [Entry], arena: &'a Arena) {
        let numbers = self.assign(folding, batch, arena);
        for (index, input) in folding.folds.iter().enumerate() {
            if input.arguments.is_empty() && input.applies.is_none() {
                match folding.by.is_empty() {
                    true => self.folds[index].add_rows(batch.len() as u64),
                    false => numbers
                        .iter()
                        .for_each(|number| self.folds[*number as usize * folding.folds.len() + index].add_rows(1)),
                }
                continue;
            }
            let always = Column::constant(Value::Bool(true), arena);
            let argument =
                |at: usize| input.arguments.get(at).map_or(always, |argument| evaluate(argument, batch, arena));
            let (first, second) = (argument(0), argument(1));
            let applies = input.applies.as_ref().map(|applies| decide(applies, batch, arena));
            let mut growth = 0;
            for (row, (position, number)) in batch.positions.iter().zip(numbers).enumerate() {
                if applies.is_none_or(|applies| applies.get(row).is_true()) {
                    let fold = &mut self.folds[*number as usize * folding.folds.len() + index];
                    growth += fold.add(input.kind, first.at(row), second.at(row), position, arena);
                }
            }
            self.size += growth;
            for (accounts, values) in input.nulls.iter().zip([first, second]) {
                account_for_nulls(accounts, values, applies, batch, ledger, arena);
            }
        }
    }

    /// The number of each row's group.
    fn assign<'a>(&mut self, folding: &'a Folding, batch: &Batch<'a>, arena: &'a Arena) -> &'a [u32] {
        let by: Vec<Column<'a>> = folding.by.iter().map(|by| evaluate(by, batch, arena)).collect();
        if by.is_empty() {
            if self.groups.is_empty() {
                self.open(key::NO_KEY, Position::default(), folding);
            }
            return arena.alloc_slice_fill_copy(batch.len(), 0);
        }
        let keys = fingerprints(&by, batch.len(), arena);
        arena.alloc_slice_fill_with(batch.len(), |row| {
            let (position, next) = (batch.positions[row], self.groups.len() as u32);
            let number = *self.numbers.entry(keys[row]).or_insert(next);
            if number == next {
                by.iter().for_each(|by| write_value(&key::label(by.get(row), arena), &mut self.labels));
                self.open(keys[row], position, folding);
            }
            let first = &mut self.groups[number as usize].first;
            *first = position.min(*first);
            number
        })
    }

    fn open(&mut self, key: Fingerprint, first: Position, folding: &Folding) {
        let labels = self.labels.len() - self.groups.last().map_or(0, |group| group.labels_end);
        self.groups.push(Group { key, first, labels_end: self.labels.len() });
        self.folds.extend(folding.folds.iter().map(|input| input.kind.start()));
        self.size += 2 * size_of::<Group>() + labels + folding.folds.len() * size_of::<Fold>();
    }

    /// Sends each group as one row: its first position, its labels and its folds.
    pub fn send(&mut self, outbox: &mut Outbox) {
        let (per_group, mut labels_start) = (self.folds.len() / self.groups.len().max(1), 0);
        for (group, folds) in self.groups.iter().zip(self.folds.chunks_mut(per_group.max(1))) {
            outbox.push(group.key, |out| {
                group.first.pack(out);
                write_bytes(&self.labels[labels_start..group.labels_end], out);
                for fold in folds {
                    fold.settle();
                    postcard::to_io(fold, &mut *out).expect("a fold can be written to memory");
                }
            });
            labels_start = group.labels_end;
        }
        self.numbers.clear();
        self.groups.clear();
        self.labels.clear();
        self.folds.clear();
        self.size = 0;
    }
}

/// Counts each null among an argument's values under its causes.
fn account_for_nulls<'a>(
    accounts: &'a NullAccounts,
    values: Column<'a>,
    applies: Option<Truths<'a>>,
    batch: &Batch<'a>,
    ledger: &mut [Entry],
    arena: &'a Arena,
) {
    if !values.stored().iter().any(Value::is_null) {
        return;
    }
    let is_skipped = |row: usize| values.at(row).is_null() && applies.is_none_or(|applies| applies.get(row).is_true());
    let skipped = Truths::from_fn(batch.len(), arena, is_skipped).rows(batch.len(), Truth::is_true);
    if skipped.is_empty() {
        return;
    }
    let skipped = batch.gather(&skipped, arena);
    let mut has_cause = vec![false; skipped.len()];
    for cause in &accounts.causes {
        let rows = decide(&cause.expr, &skipped, arena).rows(skipped.len(), Truth::is_true);
        rows.iter().for_each(|row| has_cause[*row as usize] = true);
        drop_rows(&mut ledger[cause.account], &skipped, &rows);
    }
    let others: Vec<u32> = (0..).zip(has_cause).filter(|(_, has_cause)| !has_cause).map(|(row, _)| row).collect();
    drop_rows(&mut ledger[accounts.otherwise], &skipped, &others);
}
