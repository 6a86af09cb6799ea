//! Exact numbers as plain integers at one scale, which the processor can work on many at a time.

use std::ops::Range;

use super::Nulls;
use crate::simd::widest;
use crate::value::{Arena, Small, Value};

/// Each row is its mantissa × 10^-`scale`.
pub struct Decimals<'a> {
    pub mantissas: &'a [i64],
    /// Up to `MAX_SCALE`.
    pub scale: u8,
    pub nulls: Nulls<'a>,
}

impl<'a> Decimals<'a> {
    pub const MAX_SCALE: u8 = 18;

    /// `None` unless each value is null, or a number that fits the largest scale among them.
    pub fn of(values: &[Value<'_>], arena: &'a Arena) -> Option<Decimals<'a>> {
        let mut scale = 0;
        let mut has_nulls = false;
        for value in values {
            match value.small() {
                Some(small) => scale = scale.max(small.scale),
                None if value.is_null() => has_nulls = true,
                None => return None,
            }
        }
        let scale = u8::try_from(scale).ok().filter(|scale| *scale <= Decimals::MAX_SCALE)?;
        let mantissas = arena.alloc_slice_fill_copy(values.len(), 0);
        for (mantissa, value) in mantissas.iter_mut().zip(values) {
            if let Some(small) = value.small() {
                *mantissa = i64::try_from(small.at_scale(scale.into())?).ok()?;
            }
        }
        let is_null = || Nulls::new(arena.alloc_slice_fill_iter(values.iter().map(Value::is_null)));
        Some(Decimals { mantissas, scale, nulls: if has_nulls { is_null() } else { Nulls::NONE } })
    }

    #[inline(always)]
    pub fn small(&self, row: usize) -> Small {
        Small { mantissa: self.mantissas[row], scale: self.scale.into() }
    }

    pub fn get(&self, row: usize) -> Value<'a> {
        if self.nulls.has(row) { Value::Null } else { Value::Number(self.small(row).into()) }
    }

    pub(super) fn to_values(&self, arena: &'a Arena) -> &'a [Value<'a>] {
        self.nulls.apply(arena.alloc_slice_fill_with(self.mantissas.len(), |row| Value::Number(self.small(row).into())))
    }

    pub(super) fn slice(&self, rows: Range<usize>) -> Decimals<'a> {
        Decimals { mantissas: &self.mantissas[rows.clone()], scale: self.scale, nulls: self.nulls.slice(rows) }
    }

    pub(super) fn gather(&self, rows: &[u32], arena: &'a Arena) -> Decimals<'a> {
        Decimals {
            mantissas: super::gather(self.mantissas, rows, arena),
            scale: self.scale,
            nulls: self.nulls.gather(rows, arena),
        }
    }

    /// No mantissa is further from 0 than this.
    pub fn magnitude(&self) -> u64 {
        widest!(_ => self.mantissas.iter().fold(0, |bits, mantissa| bits | mantissa.unsigned_abs()))
    }
}
