//! The key by which a scan's records pair, ahead of any case's flow.

use super::send::{fingerprints, ordinals};
use crate::column::Column;
use crate::engine::context::RunContext;
use crate::engine::plan::KeyColumn;
use crate::read::Rows;
use crate::value::key::Fingerprint;
use crate::value::{Arena, Value};

pub struct PairKeys<'a> {
    /// One for each row.
    pub fingerprints: &'a [Fingerprint],
    /// The rows that have an error in their key. An error is no key, so the cases' own flows must get them.
    pub in_error: Vec<usize>,
}

impl<'a> PairKeys<'a> {
    /// With no `key`, records pair by position.
    pub fn of(rows: &Rows<'a>, key: &[KeyColumn], run: &RunContext, arena: &'a Arena) -> Self {
        let mut parts: Vec<Column<'a>> =
            key.iter().map(|(column, steps)| rows.columns[*column].walk(steps, arena)).collect();
        if parts.is_empty() {
            parts.push(ordinals(run, &rows.positions, arena));
        }
        let count = rows.positions.len();
        let mut in_error = Vec::new();
        for part in &parts {
            let outline = part.outline(arena).values(arena);
            if outline.stored().iter().any(|value| matches!(value, Value::Error(..))) {
                in_error.extend((0..count).filter(|row| matches!(outline.at(*row), Value::Error(..))));
            }
        }
        in_error.sort_unstable();
        PairKeys { fingerprints: fingerprints(&parts, count, arena), in_error }
    }
}
