//! Counts the pairs that differ only in loose fields, from the values that their rows carry.

use std::collections::BTreeMap;

use crate::batch::{Locator, Position};
use crate::cases::Notes;
use crate::cases::unchanged::ToleratedFields;
use crate::engine::context::RunContext;
use crate::engine::inputs::OUTPUT;
use crate::engine::plan::Prefilter;
use crate::engine::state::Count;
use crate::report::Redactor;
use crate::value::pack::Unpacker;
use crate::value::{Arena, Value};

pub struct ChangeCounter<'r> {
    loose: &'r [String],
    tolerated: &'r ToleratedFields,
    redactor: &'r Redactor,
    /// The output's row and the baseline's of the first pairs. They are not counted, but read again for the examples.
    earliest: BTreeMap<Position, [Vec<u8>; 2]>,
    limit: usize,
    count: Count,
    arena: Arena,
}

impl<'r> ChangeCounter<'r> {
    /// `None` if every changed record has to be read again: for an export, for its slice, or for another case.
    pub fn new(run: &'r RunContext, prefilter: &'r Prefilter) -> Option<Self> {
        let [(_, tolerated)] = &prefilter.cases[..] else { return None };
        if run.export.is_some() || run.rejects.is_some() || !run.inputs.table(OUTPUT).slice_paths().is_empty() {
            return None;
        }
        Some(ChangeCounter {
            loose: &prefilter.loose,
            tolerated,
            redactor: run.inputs.redactor_of(OUTPUT),
            earliest: BTreeMap::new(),
            limit: run.example_limit(),
            count: Count::default(),
            arena: Arena::new(),
        })
    }

    /// Takes the rows of a pair that is known to have changed.
    pub fn add(&mut self, new: Unpacker<'_>, old: Unpacker<'_>) {
        self.arena.reset();
        let position = locator(new, self.loose.len(), &self.arena).position;
        if self.earliest.len() == self.limit && self.earliest.last_key_value().is_some_and(|(last, _)| *last < position)
        {
            return self.count(position, new, old);
        }
        self.earliest.insert(position, [new.0.to_vec(), old.0.to_vec()]);
        if self.earliest.len() > self.limit
            && let Some((position, [new, old])) = self.earliest.pop_last()
        {
            self.count(position, Unpacker(&new), Unpacker(&old));
        }
    }

    /// What has been counted, and the records of the pairs that have not.
    pub fn finish(self) -> (Count, Vec<Locator>) {
        let rows = self.earliest.values().flatten();
        let locators = rows.map(|row| locator(Unpacker(row), self.loose.len(), &self.arena)).collect();
        (self.count, locators)
    }

    fn count(&mut self, position: Position, new: Unpacker<'_>, old: Unpacker<'_>) {
        let arena = &self.arena;
        let mut notes = Notes { changes: &mut self.count.changes, redactor: self.redactor };
        self.tolerated.note_changes(record(new, self.loose, arena), record(old, self.loose, arena), &mut notes, arena);
        self.count.violations += 1;
        self.count.spread.add(&position);
    }
}

/// A record with just the loose fields.
fn record<'a>(mut row: Unpacker<'a>, loose: &'a [String], arena: &'a Arena) -> Value<'a> {
    let members = arena.alloc_slice_fill_iter(loose.iter().map(|name| (name.as_str(), Value::Missing)));
    for (_, value) in members.iter_mut() {
        row.value_into(value, arena);
    }
    Value::Object(members)
}

/// What follows a row's loose values.
pub fn locator<'a>(mut row: Unpacker<'a>, loose: usize, arena: &'a Arena) -> Locator {
    for _ in 0..loose {
        row.skip_value(arena);
    }
    Locator::unpack(&mut row)
}
