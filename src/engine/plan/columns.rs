//! Plans `columns`: one copy of each condition for each column that is named or that a pattern matches.

use std::collections::HashSet;

use indexmap::IndexMap;

use super::context::Context;
use crate::engine::inputs::{BASELINE, sample};
use crate::engine::ledger::Account;
use crate::expr::{Side, Written};
use crate::suite::{Case, ColumnChoice};
use crate::value::Path;

pub struct Expansion {
    pub case: Case,
    pub blocked: Option<String>,
    /// The tables whose columns the patterns were held against.
    pub tables: Vec<usize>,
    judged: HashSet<String>,
}

impl Expansion {
    /// Holds the columns that really came against those of the sample.
    pub fn account(&self) -> Account {
        let patterns = self.case.columns.iter().filter_map(ColumnChoice::pattern).cloned().collect();
        Account::Columns { tables: self.tables.clone(), patterns, judged: self.judged.clone() }
    }
}

pub fn expand(context: &Context<'_>, case: &Case) -> Expansion {
    // A column that only the baseline has is judged too, so that it cannot vanish unseen.
    let mut tables = vec![context.table_of(case, &Side::Own)];
    tables.extend(case.reads_baseline().then_some(BASELINE));
    let has_patterns = case.columns.iter().any(|choice| choice.pattern().is_some());
    tables.retain(|table| context.inputs.tables[*table].is_some() && has_patterns);

    let found: Vec<Path> = tables.iter().flat_map(|table| sample::columns(context.inputs, *table)).collect();
    let chosen = choose(context, case, &found);
    let conditions = case.kind.written();
    let expanded: Vec<Written> = match &chosen {
        Ok(columns) => {
            columns.values().flat_map(|column| conditions.iter().map(|one| one.for_column(column))).collect()
        }
        Err(_) => conditions.iter().map(|one| one.for_no_column()).collect(),
    };
    let kind = case.kind.with_conditions(expanded).expect("only such kinds take `columns`");
    let judged = chosen.iter().flat_map(IndexMap::keys).cloned().collect();
    Expansion { case: Case { kind, ..case.clone() }, blocked: chosen.err(), judged, tables }
}

/// By their names, in the order of the choices and then of the table.
fn choose(context: &Context<'_>, case: &Case, found: &[Path]) -> Result<IndexMap<String, Path>, String> {
    let mut chosen = IndexMap::new();
    for choice in &case.columns {
        let pattern = match choice {
            ColumnChoice::Pattern(pattern) => pattern,
            ColumnChoice::Named(path) => {
                chosen.entry(path.dotted()).or_insert_with(|| path.clone());
                continue;
            }
        };
        let matched: Vec<&Path> = found.iter().filter(|column| pattern.matches(column)).collect();
        if matched.is_empty() {
            return Err(format!("no column matches `{}`", pattern.text));
        }
        for column in matched {
            if context.inputs.redactor.path(column) != column.to_string() {
                return Err(format!(
                    "`{}` matches names inside a redacted field, which a report may not show",
                    pattern.text
                ));
            }
            chosen.entry(column.dotted()).or_insert_with(|| column.clone());
        }
    }
    Ok(chosen)
}
