//! The fields that may differ without a change, and which a digest of the record therefore cannot speak for.

use std::ops::ControlFlow;

use indexmap::IndexSet;

use super::columnwise::Columnwise;
use super::compare::{Comparison, FieldTest};
use super::{Options, Survey};
use crate::cases::Notes;
use crate::column::Column;
use crate::value::{Arena, Value};

pub struct ToleratedFields {
    comparison: Comparison,
    /// Top-level names. One that is lacking here only makes a digest stricter than the comparison.
    pub names: Vec<String>,
}

impl ToleratedFields {
    pub fn new(options: &Options, survey: &Survey) -> ToleratedFields {
        let comparison = Comparison::new(options, survey);
        let named = super::named::fields(options);
        let known =
            survey.names.iter().map(String::as_str).chain(named.iter().filter_map(|field| field.path.names().next()));
        let is_lenient = |name: &&str| {
            let is_tolerated = comparison.tolerates_all_numbers() && survey.fractional.contains(*name);
            is_tolerated || comparison.start().member(name).is_none_or(|cursor| cursor.has_rules())
        };
        let names: IndexSet<&str> = known.filter(is_lenient).collect();
        ToleratedFields { names: names.into_iter().map(str::to_owned).collect(), comparison }
    }

    /// How the top-level field of this name is compared, if at all.
    pub fn test<'a>(&'a self, name: &str, arena: &'a Arena) -> Option<FieldTest<'a>> {
        self.comparison.start().member(name).map(|cursor| self.comparison.field_test(cursor, arena))
    }

    /// Adds the changes between two records to the summary. They need only have the fields in which they may differ.
    pub fn note_changes<'a>(&'a self, new: Value<'a>, old: Value<'a>, notes: &mut Notes<'_>, arena: &'a Arena) {
        let [new, old] = [new, old].map(|record| self.comparison.flattened(record, arena));
        let mut is_first = true;
        let _ = self.comparison.for_each_change(new, old, arena, &mut |change| {
            notes.changes.get_or_insert_default().note(&change, is_first, notes.redactor, arena);
            is_first = false;
            ControlFlow::Continue(())
        });
    }

    /// For each of so many pairs of records, true if it is unchanged. False proves nothing.
    pub fn unchanged_rows<'a>(&'a self, new: Column<'a>, old: Column<'a>, rows: usize, arena: &'a Arena) -> &'a [bool] {
        let are_alike = arena.alloc_slice_fill_copy(rows, true);
        Columnwise { comparison: &self.comparison, arena }.narrow(self.comparison.start(), new, old, are_alike);
        are_alike
    }
}
