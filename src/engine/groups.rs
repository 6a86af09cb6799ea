//! Folds rows by group on one thread, until the groups are sent on to be merged.

use foldhash::HashMap;

use super::plan::Folding;
use super::worker::fingerprints;
use crate::batch::{Batch, Column, Position};
use crate::exchange::Outbox;
use crate::expr::{decide, evaluate};
use crate::fold::Fold;
use crate::value::key::{self, Fingerprint};
use crate::value::pack::{write_bytes, write_value};
use crate::value::{Arena, Value};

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
    pub fn add<'a>(&mut self, folding: &'a Folding, batch: &Batch<'a>, arena: &'a Arena) {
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
                // As key text, a label is the same whichever record of the group it comes from.
                by.iter().for_each(|by| {
                    write_value(&key::text(by.get(row), arena).map_or(Value::Null, Value::Cell), &mut self.labels)
                });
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
