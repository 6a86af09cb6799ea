//! The steps that take rows out of a flow, or count in the ledger what is left out of them.

use super::ledger::{AccountNumber, Entry};
use super::plan::{Counter, Filter, KeyGuard};
use super::worker::Worker;
use crate::batch::Batch;
use crate::error::Result;
use crate::expr::{decide, evaluate};
use crate::value::{Arena, Number, Truth, Types};

/// Counts each of these rows as dropped.
pub fn drop_rows(entry: &mut Entry, batch: &Batch<'_>, rows: &[u32]) {
    rows.iter().for_each(|row| entry.drop_at(batch.positions[*row as usize], 1));
}

impl Worker<'_> {
    pub(super) fn entry(&mut self, case: usize, account: AccountNumber) -> &mut Entry {
        &mut self.state.tallies[case].ledger[account]
    }

    pub(super) fn select<'a>(
        &mut self,
        case: usize,
        filter: &'a Filter,
        batch: Batch<'a>,
        arena: &'a Arena,
    ) -> Result<Batch<'a>> {
        let truths = decide(&filter.condition, &batch, arena);
        let kept = truths.rows(batch.len(), Truth::is_true);
        let faulty = truths.rows(batch.len(), |truth| matches!(truth, Truth::Error(_)));
        if let Some(check) = filter.on_error.as_ref().filter(|_| !faulty.is_empty()) {
            self.check(check, &batch.gather(&faulty, arena), arena)?;
        }
        if filter.is_selection {
            self.state.tallies[case].selected += kept.len() as u64;
            if let Some(account) = filter.unknown {
                let unknown = truths.rows(batch.len(), |truth| truth == Truth::Unknown);
                let entry = self.entry(case, account);
                entry.kept += (batch.len() - unknown.len()) as u64;
                drop_rows(entry, &batch, &unknown);
            }
            if let Some(Counter { account, expr }) = &filter.near_misses {
                let entry = self.entry(case, *account);
                entry.kept += kept.len() as u64;
                // Near misses matter only if no row at all is selected.
                if entry.kept == 0 {
                    drop_rows(entry, &batch, &decide(expr, &batch, arena).rows(batch.len(), Truth::is_true));
                }
            }
        }
        Ok(if kept.len() == batch.len() { batch } else { batch.gather(&kept, arena) })
    }

    pub(super) fn guard_key<'a>(
        &mut self,
        case: usize,
        guard: &'a KeyGuard,
        batch: Batch<'a>,
        arena: &'a Arena,
    ) -> Result<Batch<'a>> {
        let mut has_errors = false;
        for part in &guard.parts {
            let values = evaluate(&part.expr, &batch, arena).stored();
            let mut types: Types = values.iter().map(Types::of).collect();
            if guard.notes_spellings {
                types |= values.iter().map(|value| Types::of_spelling(value, arena)).collect();
            }
            self.entry(case, part.account).types |= types;
            has_errors |= types.has(Types::ERROR);
        }
        match &guard.without_errors {
            Some(filter) if has_errors => self.select(case, filter, batch, arena),
            _ => Ok(batch),
        }
    }

    pub(super) fn count_drops<'a>(&mut self, case: usize, counter: &'a Counter, batch: &Batch<'a>, arena: &'a Arena) {
        let counts = evaluate(&counter.expr, batch, arena);
        let entry = self.entry(case, counter.account);
        for (row, position) in batch.positions.iter().enumerate() {
            let count = counts.get(row).number().ok().and_then(Number::to_i64);
            entry.drop_at(*position, count.unwrap_or(0) as u64);
        }
    }
}
