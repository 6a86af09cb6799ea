//! The values of one field or expression over the rows of a batch.
//!
//! A typed column keeps them as plain numbers, texts or offsets, often in the memory of an Arrow array. Any column can
//! be turned into [`Values`], on which every rule is written. Code for a typed column is a shortcut that may decline,
//! and the tests hold it against that general way.

mod decimals;
mod dictionary;
mod floats;
mod hash;
mod identical;
mod nested;
mod nulls;
#[cfg(test)]
pub mod samples;
mod texts;
mod truths;
mod values;

use std::ops::Range;

pub use decimals::Decimals;
pub use dictionary::Dictionary;
pub use floats::{Floats, Precision};
pub use hash::mix;
pub use nested::{Lists, Structs};
pub use nulls::Nulls;
pub use texts::{TextArray, Texts};
pub use truths::Truths;
pub use values::Values;

use crate::value::{Arena, Step, Value};

#[derive(Clone, Copy)]
pub enum Column<'a> {
    Values(Values<'a>),
    Decimals(&'a Decimals<'a>),
    Floats(&'a Floats<'a>),
    Texts(&'a Texts<'a>),
    Dictionary(&'a Dictionary<'a>),
    Lists(&'a Lists<'a>),
    Structs(&'a Structs<'a>),
}

impl<'a> From<Values<'a>> for Column<'a> {
    fn from(values: Values<'a>) -> Self {
        Column::Values(values)
    }
}

impl<'a> Column<'a> {
    pub const MISSING: Column<'static> = Column::Values(Values::MISSING);

    pub fn new(values: &'a [Value<'a>]) -> Self {
        Values::new(values).into()
    }

    /// One value that stands for all rows.
    pub fn constant(value: Value<'a>, arena: &'a Arena) -> Self {
        Column::new(std::slice::from_ref(arena.alloc(value)))
    }

    #[inline(always)]
    pub fn from_fn(rows: usize, arena: &'a Arena, value: impl FnMut(usize) -> Value<'a>) -> Self {
        Column::new(arena.alloc_slice_fill_with(rows, value))
    }

    /// The general form.
    pub fn values(self, arena: &'a Arena) -> Values<'a> {
        Values::new(match self {
            Column::Values(values) => return values,
            Column::Decimals(decimals) => decimals.to_values(arena),
            Column::Floats(floats) => floats.to_values(arena),
            Column::Texts(texts) => texts.to_values(arena),
            Column::Dictionary(dictionary) => dictionary.to_values(arena),
            Column::Lists(lists) => lists.to_values(arena),
            Column::Structs(structs) => structs.to_values(arena),
        })
    }

    /// One row's value. For many rows, `values` is faster.
    pub fn get(self, row: usize, arena: &'a Arena) -> Value<'a> {
        match self {
            Column::Values(values) => values.get(row),
            Column::Decimals(decimals) => decimals.get(row),
            Column::Floats(floats) => floats.get(row),
            Column::Texts(texts) => texts.get(row),
            Column::Dictionary(dictionary) => dictionary.get(row),
            Column::Lists(lists) => lists.get(row, arena),
            Column::Structs(structs) => structs.get(row, arena),
        }
    }

    /// Values that are null where these are and otherwise of the same types, for far less than the values cost.
    pub fn outline(self, arena: &'a Arena) -> Column<'a> {
        let (example, nulls) = match self {
            Column::Values(_) | Column::Dictionary(_) => return self,
            Column::Decimals(decimals) => (Value::integer(0), decimals.nulls),
            Column::Floats(floats) => (Value::integer(0), floats.nulls),
            Column::Texts(texts) => (Value::Text(""), texts.nulls),
            Column::Lists(lists) => (Value::List(&[]), lists.nulls),
            Column::Structs(structs) => (Value::Object(&[]), structs.nulls),
        };
        let Some(is_null) = nulls.flags() else { return Column::constant(example, arena) };
        let keys = arena.alloc_slice_fill_iter(is_null.iter().map(|is_null| u32::from(*is_null)));
        Column::Dictionary(arena.alloc(Dictionary { keys, entries: arena.alloc([example, Value::Null]) }))
    }

    /// The column as an operation on numbers wants it.
    pub fn numeric(self) -> Self {
        if let Column::Values(values) = self { values.numeric() } else { self }
    }

    /// The column at one scale, if it has only numbers that fit that, and nulls.
    pub fn decimals(self, arena: &'a Arena) -> Option<&'a Decimals<'a>> {
        match self {
            Column::Decimals(decimals) => Some(decimals),
            Column::Floats(floats) => Some(arena.alloc(floats.to_decimals(arena)?)),
            Column::Values(values) => Some(arena.alloc(Decimals::of(values.stored(), arena)?)),
            Column::Texts(_) | Column::Dictionary(_) | Column::Lists(_) | Column::Structs(_) => None,
        }
    }

    /// The same column for many flows that read it as numbers, which are converted now and only once.
    pub fn for_many_uses(self, arena: &'a Arena) -> Self {
        let (Column::Values(_) | Column::Floats(_)) = self else { return self };
        let values = self.values(arena);
        match values.numeric().decimals(arena) {
            Some(decimals) => values.with_numeric(arena.alloc(Column::Decimals(decimals))).into(),
            None => values.into(),
        }
    }

    #[inline(always)]
    pub fn map(self, arena: &'a Arena, mut function: impl FnMut(Value<'a>) -> Value<'a>) -> Self {
        let values = self.values(arena).stored();
        Column::new(arena.alloc_slice_fill_iter(values.iter().map(|value| function(*value))))
    }

    /// The values at `steps` below these.
    pub fn walk(self, steps: &[Step], arena: &'a Arena) -> Self {
        match (self, steps) {
            (_, []) => self,
            (Column::Structs(structs), [Step::Name(name), rest @ ..]) => structs.member(name, arena).walk(rest, arena),
            (Column::Lists(lists), [Step::All]) if lists.nulls.flags().is_none() => self,
            _ => {
                let values = self.values(arena).stored();
                Values::below(values.iter(), values.len(), steps, arena).into()
            }
        }
    }

    /// These rows, which stay where they are.
    pub fn slice(self, rows: Range<usize>, arena: &'a Arena) -> Self {
        match self {
            Column::Values(values) => values.slice(rows).into(),
            Column::Decimals(decimals) => Column::Decimals(arena.alloc(decimals.slice(rows))),
            Column::Floats(floats) => Column::Floats(arena.alloc(floats.slice(rows))),
            Column::Texts(texts) => Column::Texts(arena.alloc(texts.slice(rows))),
            Column::Dictionary(dictionary) => Column::Dictionary(arena.alloc(dictionary.slice(rows))),
            Column::Lists(lists) => Column::Lists(arena.alloc(lists.slice(rows, arena))),
            Column::Structs(structs) => Column::Structs(arena.alloc(structs.slice(rows, arena))),
        }
    }

    /// These rows, in this order.
    pub fn gather(self, rows: &[u32], arena: &'a Arena) -> Self {
        match self {
            Column::Values(values) => values.gather(rows, arena).into(),
            Column::Decimals(decimals) => Column::Decimals(arena.alloc(decimals.gather(rows, arena))),
            Column::Floats(floats) => Column::Floats(arena.alloc(floats.gather(rows, arena))),
            Column::Dictionary(dictionary) => Column::Dictionary(arena.alloc(dictionary.gather(rows, arena))),
            Column::Texts(texts) => Column::from_fn(rows.len(), arena, |at| texts.get(rows[at] as usize)),
            // A row that is taken many times, or one of many, is built in bulk.
            Column::Lists(lists) if rows.len() > lists.len() / 4 => self.values(arena).gather(rows, arena).into(),
            Column::Structs(structs) if rows.len() > structs.rows / 4 => self.values(arena).gather(rows, arena).into(),
            Column::Lists(_) | Column::Structs(_) => {
                Column::from_fn(rows.len(), arena, |at| self.get(rows[at] as usize, arena))
            }
        }
    }
}

fn gather<'a, T: Copy>(all: &[T], rows: &[u32], arena: &'a Arena) -> &'a [T] {
    arena.alloc_slice_fill_iter(rows.iter().map(|row| all[*row as usize]))
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::samples::{self, packed};
    use super::*;
    use crate::value::Types;

    #[test]
    fn a_typed_column_does_what_its_values_do() {
        let name = |name: &str| Step::Name(name.into());
        let paths =
            [vec![name("a")], vec![name("b"), Step::All], vec![name("none")], vec![Step::All], vec![Step::Index(-1)]];
        for seed in 0..500 {
            let mut rng = Rng::with_seed(seed);
            let arena = Arena::new();
            let rows = rng.usize(1..20);
            let typed = samples::any(rows, 2, &mut rng, &arena);
            let general = Column::from_fn(rows, &arena, |row| typed.get(row, &arena));
            let all = |column: Column<'_>, rows: usize| {
                Vec::from_iter((0..rows).map(|row| packed(column.values(&arena).get(row))))
            };
            assert_eq!(all(typed, rows), all(general, rows), "seed {seed}");
            assert_eq!(all(typed.for_many_uses(&arena), rows), all(general, rows), "seed {seed}");

            let some: Vec<u32> = (0..rng.usize(1..8)).map(|_| rng.u32(..rows as u32)).collect();
            assert_eq!(
                all(typed.gather(&some, &arena), some.len()),
                all(general.gather(&some, &arena), some.len()),
                "seed {seed}"
            );
            let start = rng.usize(..rows);
            let part = start..rng.usize(start + 1..=rows);
            assert_eq!(all(typed.slice(part.clone(), &arena), part.len()), all(general, rows)[part], "seed {seed}");
            for steps in &paths {
                assert_eq!(all(typed.walk(steps, &arena), rows), all(general.walk(steps, &arena), rows), "seed {seed}");
            }
            for row in 0..rows {
                let outline = typed.outline(&arena).get(row, &arena);
                let value = general.get(row, &arena);
                assert_eq!(
                    (outline.is_null(), Types::of(&outline)),
                    (value.is_null(), Types::of(&value)),
                    "seed {seed}"
                );
            }
        }
    }
}
