//! The steps that take rows out of a flow, or count in the ledger what is left out of them.

use super::check::check;
use super::results::Results;
use crate::batch::Batch;
use crate::column::Truths;
use crate::engine::plan::{Counter, Filter, KeyGuard};
use crate::error::Result;
use crate::expr::{decide, evaluate};
use crate::value::{Arena, Number, Truth, Types};

pub fn select<'a>(
    case: usize,
    filter: &'a Filter,
    batch: Batch<'a>,
    results: &mut Results<'_>,
    arena: &'a Arena,
) -> Result<Batch<'a>> {
    let truths = decide(&filter.condition, &batch, arena);
    if let Some(on_error) = &filter.on_error {
        let faulty = truths.rows(batch.len(), |truth| matches!(truth, Truth::Error(_)));
        if !faulty.is_empty() {
            check(on_error, &batch.gather(&faulty, arena), results, arena)?;
        }
    }
    let kept = truths.rows(batch.len(), Truth::is_true);
    if filter.is_selection {
        account_for_selection(case, filter, &batch, truths, kept.len() as u64, results, arena);
    }
    Ok(if kept.len() == batch.len() { batch } else { batch.gather(&kept, arena) })
}

fn account_for_selection<'a>(
    case: usize,
    filter: &'a Filter,
    batch: &Batch<'a>,
    truths: Truths<'a>,
    selected: u64,
    results: &mut Results<'_>,
    arena: &'a Arena,
) {
    results.tally(case).selected += selected;
    if let Some(account) = filter.unknown {
        let unknown = truths.rows(batch.len(), |truth| truth == Truth::Unknown);
        let entry = results.entry(case, account);
        entry.kept += (batch.len() - unknown.len()) as u64;
        entry.drop_rows(batch.positions, &unknown);
    }
    if let Some(Counter { account, expr }) = &filter.near_misses {
        let entry = results.entry(case, *account);
        entry.kept += selected;
        // Near misses matter only if no row at all is selected.
        if entry.kept == 0 {
            let near_misses = decide(expr, batch, arena).rows(batch.len(), Truth::is_true);
            entry.drop_rows(batch.positions, &near_misses);
        }
    }
}

/// Notes the types of a key's parts, and takes out the rows that have an error there.
pub fn guard_key<'a>(
    case: usize,
    guard: &'a KeyGuard,
    batch: Batch<'a>,
    results: &mut Results<'_>,
    arena: &'a Arena,
) -> Result<Batch<'a>> {
    let mut has_errors = false;
    for part in &guard.parts {
        let column = evaluate(&part.expr, &batch, arena);
        let mut types: Types = column.outline(arena).values(arena).stored().iter().map(Types::of).collect();
        if guard.notes_spellings {
            types |= column.values(arena).stored().iter().map(|value| Types::of_spelling(value, arena)).collect();
        }
        results.entry(case, part.account).types |= types;
        has_errors |= types.has(Types::ERROR);
    }
    match &guard.without_errors {
        Some(filter) if has_errors => select(case, filter, batch, results, arena),
        _ => Ok(batch),
    }
}

pub fn count_drops<'a>(
    case: usize,
    counter: &'a Counter,
    batch: &Batch<'a>,
    results: &mut Results<'_>,
    arena: &'a Arena,
) {
    let counts = evaluate(&counter.expr, batch, arena).values(arena);
    let entry = results.entry(case, counter.account);
    for (row, position) in batch.positions.iter().enumerate() {
        let count = counts.get(row).number().ok().and_then(Number::to_i64);
        entry.drop_at(*position, count.unwrap_or(0) as u64);
    }
}
