//! Binary floats. Each stands for the shortest decimal that reads back as it.

use std::ops::Range;

use super::{Decimals, Nulls, Values};
use crate::simd::widest;
use crate::value::{Arena, Number, Small, Value};

pub struct Floats<'a> {
    pub values: Precision<'a>,
    pub nulls: Nulls<'a>,
}

#[derive(Clone, Copy)]
pub enum Precision<'a> {
    Single(&'a [f32]),
    Double(&'a [f64]),
}

impl<'a> Precision<'a> {
    pub fn part(self, range: Range<usize>) -> Precision<'a> {
        match self {
            Precision::Single(floats) => Precision::Single(&floats[range]),
            Precision::Double(floats) => Precision::Double(&floats[range]),
        }
    }
}

impl<'a> Floats<'a> {
    pub fn len(&self) -> usize {
        match self.values {
            Precision::Single(floats) => floats.len(),
            Precision::Double(floats) => floats.len(),
        }
    }

    pub fn get(&self, row: usize) -> Value<'a> {
        match self.values {
            _ if self.nulls.has(row) => Value::Null,
            Precision::Single(floats) => Value::Number(Number::from_f32(floats[row])),
            Precision::Double(floats) => Value::Number(Number::from_f64(floats[row])),
        }
    }

    pub(super) fn to_values(&self, arena: &'a Arena) -> &'a [Value<'a>] {
        let not_finite = |row: usize| self.get(row);
        self.nulls.apply(match self.values {
            Precision::Single(floats) => {
                Values::of_numbers(floats.len(), arena, |row| Small::from_f32(floats[row]), &not_finite)
            }
            Precision::Double(floats) => {
                Values::of_numbers(floats.len(), arena, |row| Small::from_f64(floats[row]), &not_finite)
            }
        })
    }

    /// `None` unless all are short decimals, as prices are.
    pub(super) fn to_decimals(&self, arena: &'a Arena) -> Option<Decimals<'a>> {
        let Precision::Double(floats) = self.values else { return None };
        if !floats.iter().take(4).all(|float| Small::short_mantissa(*float).1) {
            return None;
        }
        let mantissas = arena.alloc_slice_fill_copy(floats.len(), 0);
        let are_short = widest!(_ => fill_short(floats, mantissas));
        are_short.then_some(Decimals { mantissas, scale: Small::SHORT_SCALE, nulls: self.nulls })
    }

    pub(super) fn slice(&self, rows: Range<usize>) -> Floats<'a> {
        Floats { values: self.values.part(rows.clone()), nulls: self.nulls.slice(rows) }
    }

    pub(super) fn gather(&self, rows: &[u32], arena: &'a Arena) -> Floats<'a> {
        let values = match self.values {
            Precision::Single(floats) => Precision::Single(super::gather(floats, rows, arena)),
            Precision::Double(floats) => Precision::Double(super::gather(floats, rows, arena)),
        };
        Floats { values, nulls: self.nulls.gather(rows, arena) }
    }
}

#[inline(always)]
fn fill_short(floats: &[f64], mantissas: &mut [i64]) -> bool {
    let mut are_short = true;
    for (float, place) in floats.iter().zip(mantissas) {
        let (mantissa, is_short) = Small::short_mantissa(*float);
        *place = mantissa;
        are_short &= is_short;
    }
    are_short
}
