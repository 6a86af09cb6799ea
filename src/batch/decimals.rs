//! A column's numbers as plain integers at one scale, which the processor can compare many at a time.

use crate::value::{Arena, ArenaVec, Value};

const MAX_SCALE: i16 = 18;

pub struct Decimals<'a> {
    pub scale: usize,
    /// One for each row.
    pub mantissas: &'a [i64],
    /// The rows whose value is not such a number. Their mantissa means nothing.
    pub others: &'a [u32],
}

impl<'a> Decimals<'a> {
    pub fn of(values: &[Value<'_>], arena: &'a Arena) -> Decimals<'a> {
        let scales = values.iter().filter_map(Value::small).map(|small| small.scale);
        let (scale, mut others) = (scales.max().unwrap_or(0).clamp(0, MAX_SCALE), ArenaVec::new_in(arena));
        let mantissas = arena.alloc_slice_fill_with(values.len(), |row| {
            let mantissa = values[row].small().and_then(|small| i64::try_from(small.at_scale(scale.into())?).ok());
            mantissa.unwrap_or_else(|| {
                others.push(row as u32);
                0
            })
        });
        Decimals { scale: scale as usize, mantissas, others: others.into_bump_slice() }
    }
}
