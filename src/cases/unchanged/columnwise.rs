//! Finds the pairs that are unchanged a column at a time, with no record put together.

use super::compare::{Comparison, FieldTest};
use super::rules::Cursor;
use crate::column::{Column, Precision, Structs};
use crate::value::Arena;

pub struct Columnwise<'a> {
    pub comparison: &'a Comparison,
    pub arena: &'a Arena,
}

type Member<'a> = (&'a str, Cursor<'a>, Column<'a>);

impl<'a> Columnwise<'a> {
    /// Leaves a row's flag set only if its two values are unchanged. A flag that is cleared proves nothing.
    pub fn narrow(&self, cursor: Cursor<'a>, new: Column<'a>, old: Column<'a>, are_alike: &mut [bool]) {
        if let (Column::Structs(new), Column::Structs(old)) = (new, old) {
            return self.narrow_structs(cursor, new, old, are_alike);
        }
        let are_identical = new.identical(old, are_alike.len(), self.arena);
        if !are_identical.contains(&false) {
            return;
        }
        let test = self.comparison.field_test(cursor, self.arena);
        for (row, is_alike) in are_alike.iter_mut().enumerate() {
            if *is_alike && !are_identical[row] && !are_near_floats(&test, cursor, new, old, row) {
                *is_alike = test.holds(&new.get(row, self.arena), &old.get(row, self.arena), self.arena);
            }
        }
    }

    fn narrow_structs(&self, cursor: Cursor<'a>, new: &Structs<'a>, old: &Structs<'a>, are_alike: &mut [bool]) {
        let new_members = compared_members(cursor, new);
        let old_members = compared_members(cursor, old);
        if !new_members.iter().map(|(name, ..)| name).eq(old_members.iter().map(|(name, ..)| name)) {
            return are_alike.fill(false);
        }
        for ((_, cursor, new), (_, _, old)) in new_members.into_iter().zip(old_members) {
            self.narrow(cursor, new, old, are_alike);
        }
        for (row, is_alike) in are_alike.iter_mut().enumerate() {
            *is_alike &= new.nulls.has(row) == old.nulls.has(row);
        }
    }
}

/// In the order of their names.
fn compared_members<'a>(cursor: Cursor<'a>, structs: &Structs<'a>) -> Vec<Member<'a>> {
    let compared = |(name, column): &(&'a str, Column<'a>)| Some((*name, cursor.member(name)?, *column));
    let mut members: Vec<Member<'a>> = structs.members.iter().filter_map(compared).collect();
    members.sort_by_key(|(name, ..)| *name);
    members
}

/// Whether the row has floats, or lists of floats, that are plainly within the tolerance.
#[inline(always)]
fn are_near_floats(test: &FieldTest<'_>, cursor: Cursor<'_>, new: Column<'_>, old: Column<'_>, row: usize) -> bool {
    match (new, old) {
        (Column::Floats(new), Column::Floats(old)) if !new.nulls.has(row) && !old.nulls.has(row) => {
            are_all_near(test, new.values.part(row..row + 1), old.values.part(row..row + 1))
        }
        (Column::Lists(new), Column::Lists(old)) if !new.nulls.has(row) && !old.nulls.has(row) => {
            let are_items_alike = !cursor.has_rules_below() && !cursor.is_unordered();
            let (Some(new_items), Some(old_items)) = (new.floats(), old.floats()) else { return false };
            are_items_alike && are_all_near(test, new_items.part(new.span(row)), old_items.part(old.span(row)))
        }
        _ => false,
    }
}

#[inline(always)]
fn are_all_near(test: &FieldTest<'_>, new: Precision<'_>, old: Precision<'_>) -> bool {
    match (new, old) {
        (Precision::Single(new), Precision::Single(old)) => {
            new.len() == old.len() && new.iter().zip(old).all(|(new, old)| test.surely_holds_of_singles(*new, *old))
        }
        (Precision::Double(new), Precision::Double(old)) => {
            new.len() == old.len() && new.iter().zip(old).all(|(new, old)| test.surely_holds(*new, *old))
        }
        _ => false,
    }
}
