//! Random typed columns, for the tests that hold a shortcut against the general way.

use arrow_array::{StringArray, StringViewArray};
use fastrand::Rng;

use super::{Column, Decimals, Dictionary, Floats, Lists, Nulls, Precision, Structs, TextArray, Texts};
use crate::value::pack::Owned;
use crate::value::{Arena, Number, Value};

/// A value in a form that can be compared, in which `1.0` is `1`.
pub fn packed(value: Value<'_>) -> String {
    match value {
        Value::Number(number) => number.to_string(),
        other => format!("{:?}", Owned::new(other)),
    }
}

fn nulls<'a>(rows: usize, rng: &mut Rng, arena: &'a Arena) -> Nulls<'a> {
    if rng.bool() { Nulls::NONE } else { Nulls::new(arena.alloc_slice_fill_with(rows, |_| rng.u8(..4) == 0)) }
}

pub fn decimals<'a>(rows: usize, rng: &mut Rng, arena: &'a Arena) -> Column<'a> {
    let is_extreme = rng.u8(..4) == 0;
    let mantissas = arena.alloc_slice_fill_with(rows, |_| match rng.u8(..4) {
        0 if is_extreme => rng.choice([i64::MIN, i64::MAX, 1 << 31, -(1 << 32), 1 << 62]).unwrap(),
        0 | 1 => rng.i64(-3..4),
        _ => rng.i64(-3..4) * 10i64.pow(rng.u32(..4)),
    });
    let scale = rng.choice([0, 0, 1, 2, 3, 18]).unwrap();
    Column::Decimals(arena.alloc(Decimals { mantissas, scale, nulls: nulls(rows, rng, arena) }))
}

pub fn floats<'a>(rows: usize, rng: &mut Rng, arena: &'a Arena) -> Column<'a> {
    let is_short = rng.bool();
    let odd = [f64::NAN, f64::INFINITY, -0.0, 0.1 + 0.2, 0.3f64.next_down(), 1e300, 1e-300, 1e15, 1.0f64.next_up()];
    let doubles = arena.alloc_slice_fill_with(rows, |_| match rng.u8(..4) {
        0 if !is_short => rng.choice(odd).unwrap(),
        1 if !is_short => rng.f64(),
        _ => f64::from(rng.i8(-30..30)) / 10.0,
    });
    let values = match rng.u8(..3) {
        0 => Precision::Single(arena.alloc_slice_fill_iter(doubles.iter().map(|double| *double as f32))),
        _ => Precision::Double(doubles),
    };
    Column::Floats(arena.alloc(Floats { values, nulls: nulls(rows, rng, arena) }))
}

pub fn scalars<'a>(rows: usize, rng: &mut Rng, arena: &'a Arena) -> Column<'a> {
    match rng.u8(..6) {
        0 | 1 => decimals(rows, rng, arena),
        2 | 3 => floats(rows, rng, arena),
        4 => {
            let has_views = rng.bool();
            let choices = ["", "a", "1", "東京", "longer than a view", "longer than a VIEW"];
            let texts = (0..rows).map(|_| rng.choice(choices).unwrap());
            let array = if has_views {
                TextArray::Views(Box::leak(Box::new(StringViewArray::from_iter_values(texts))))
            } else {
                TextArray::Offsets(Box::leak(Box::new(StringArray::from_iter_values(texts))))
            };
            Column::Texts(arena.alloc(Texts::new(array, nulls(rows, rng, arena))))
        }
        _ => {
            let entries =
                arena.alloc([Value::Text("a"), Value::Number(Number::from(1)), Value::Null, Value::Cell("0.3")]);
            let keys = arena.alloc_slice_fill_with(rows, |_| rng.u32(..4));
            Column::Dictionary(arena.alloc(Dictionary { keys, entries }))
        }
    }
}

pub fn any<'a>(rows: usize, depth: u8, rng: &mut Rng, arena: &'a Arena) -> Column<'a> {
    match rng.u8(..if depth == 0 { 1 } else { 3 }) {
        0 => scalars(rows, rng, arena),
        1 => {
            let mut end = 0;
            let offsets = arena.alloc_slice_fill_with(rows + 1, |row| {
                end += if row == 0 { 0 } else { rng.usize(..4) };
                end
            });
            let items = any(end, depth - 1, rng, arena);
            Column::Lists(arena.alloc(Lists { offsets, items, nulls: nulls(rows, rng, arena) }))
        }
        _ => {
            let members = arena.alloc(["a", "b"].map(|name| (name, any(rows, depth - 1, rng, arena))));
            Column::Structs(arena.alloc(Structs { members, rows, nulls: nulls(rows, rng, arena) }))
        }
    }
}
