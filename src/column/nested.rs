//! Lists and structs, whose items and members are columns of their own.

use std::ops::Range;

use super::{Column, Dictionary, Nulls, Precision};
use crate::value::{Arena, Value};

pub struct Lists<'a> {
    /// Where each row's items start, from 0, and last where they end.
    pub offsets: &'a [usize],
    pub items: Column<'a>,
    pub nulls: Nulls<'a>,
}

impl<'a> Lists<'a> {
    pub fn len(&self) -> usize {
        self.offsets.len() - 1
    }

    pub fn span(&self, row: usize) -> Range<usize> {
        self.offsets[row]..self.offsets[row + 1]
    }

    /// The items, if they are floats of which none is null.
    pub fn floats(&self) -> Option<Precision<'a>> {
        let Column::Floats(floats) = self.items else { return None };
        floats.nulls.flags().is_none().then_some(floats.values)
    }

    pub(super) fn get(&self, row: usize, arena: &'a Arena) -> Value<'a> {
        if self.nulls.has(row) {
            return Value::Null;
        }
        Value::List(arena.alloc_slice_fill_iter(self.span(row).map(|item| self.items.get(item, arena))))
    }

    pub(super) fn slice(&self, rows: Range<usize>, arena: &'a Arena) -> Lists<'a> {
        let items = self.offsets[rows.start]..self.offsets[rows.end];
        let offsets = self.offsets[rows.start..=rows.end].iter().map(|offset| offset - items.start);
        Lists {
            offsets: arena.alloc_slice_fill_iter(offsets),
            items: self.items.slice(items, arena),
            nulls: self.nulls.slice(rows),
        }
    }

    pub(super) fn to_values(&self, arena: &'a Arena) -> &'a [Value<'a>] {
        let items = self.items.values(arena).stored();
        self.nulls.apply(arena.alloc_slice_fill_with(self.len(), |row| Value::List(&items[self.span(row)])))
    }
}

pub struct Structs<'a> {
    pub members: &'a [(&'a str, Column<'a>)],
    pub rows: usize,
    pub nulls: Nulls<'a>,
}

impl<'a> Structs<'a> {
    /// It is missing where the struct is null.
    pub fn member(&self, name: &str, arena: &'a Arena) -> Column<'a> {
        let Some((_, member)) = self.members.iter().find(|(own, _)| *own == name) else { return Column::MISSING };
        if self.nulls.flags().is_none() {
            return *member;
        }
        let values = arena.alloc_slice_copy(member.values(arena).stored());
        self.nulls.overwrite(values, Value::Missing);
        Column::new(values)
    }

    pub(super) fn get(&self, row: usize, arena: &'a Arena) -> Value<'a> {
        if self.nulls.has(row) {
            return Value::Null;
        }
        Value::Object(
            arena.alloc_slice_fill_iter(self.members.iter().map(|(name, member)| (*name, member.get(row, arena)))),
        )
    }

    /// With one more member, which has the same value in every row.
    pub fn with_member(&self, name: &'a str, value: Value<'a>, arena: &'a Arena) -> Structs<'a> {
        let keys = arena.alloc_slice_fill_copy(self.rows, 0);
        let column = Column::Dictionary(arena.alloc(Dictionary { keys, entries: arena.alloc([value]) }));
        let member = |at: usize| self.members.get(at).copied().unwrap_or((name, column));
        Structs { members: arena.alloc_slice_fill_with(self.members.len() + 1, member), ..*self }
    }

    pub(super) fn slice(&self, rows: Range<usize>, arena: &'a Arena) -> Structs<'a> {
        let members = self.members.iter().map(|(name, member)| (*name, member.slice(rows.clone(), arena)));
        Structs { members: arena.alloc_slice_fill_iter(members), rows: rows.len(), nulls: self.nulls.slice(rows) }
    }

    pub(super) fn to_values(&self, arena: &'a Arena) -> &'a [Value<'a>] {
        let width = self.members.len();
        let members = arena.alloc_slice_fill_with(self.rows * width, |_| ("", Value::Missing));
        for (index, (name, column)) in self.members.iter().enumerate() {
            for (object, value) in members.chunks_exact_mut(width).zip(column.values(arena).stored()) {
                object[index] = (name, *value);
            }
        }
        let members = &*members;
        self.nulls.apply(arena.alloc_slice_fill_with(self.rows, |row| Value::Object(&members[row * width..][..width])))
    }
}
