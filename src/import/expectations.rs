//! The expectations that Great Expectations and dbt_expectations share, as far as they mean the same in both.

use super::arguments::{Arguments, names, number, text};
use super::check::{Carried, Case, Rule};
use super::counts::Limit;
use super::term::Term;
use super::types;
use crate::syntax::Node;

pub const UNKNOWN: &str = "regcheck has no counterpart of it";

/// The name without the words that all of them have.
pub fn short_name(name: &str) -> String {
    let is_filler = |word: &&str| ["expect", "column", "table", "values", "value", "to", "be"].contains(word);
    name.split('_').filter(|word| !is_filler(word)).collect::<Vec<_>>().join(" ")
}

/// Reads `min_value` and `max_value`.
pub fn range(
    arguments: &mut Arguments<'_>,
    [strict_min, strict_max]: [bool; 2],
    read: fn(&Node) -> Carried<Term>,
) -> Carried<Limit> {
    let low = arguments.optional("min_value", read)?.map(|low| (if strict_min { ">" } else { ">=" }, low));
    let high = arguments.optional("max_value", read)?.map(|high| (if strict_max { "<" } else { "<=" }, high));
    let bounds: Vec<_> = low.into_iter().chain(high).collect();
    if bounds.is_empty() { Err("it has neither `min_value` nor `max_value`".into()) } else { Ok(Limit::of(bounds)) }
}

/// The aggregate in a name such as `expect_column_mean_to_be_between`.
pub fn aggregate(name: &str) -> Option<&'static str> {
    match name.strip_prefix("expect_column_")?.strip_suffix("_to_be_between")? {
        "min" => Some("min"),
        "max" => Some("max"),
        "mean" => Some("mean"),
        "median" => Some("median"),
        "sum" => Some("sum"),
        "stdev" => Some("stddev"),
        "unique_value_count" => Some("distinct"),
        _ => None,
    }
}

/// True if the column has too few values for the aggregate.
pub fn is_undefined(aggregate: &str, column: &Term) -> Term {
    let count = column.under("count");
    if aggregate == "stddev" { count.infix("<", Term::word(2)) } else { count.infix("=", Term::word(0)) }
}

pub fn is_defined(aggregate: &str, column: &Term) -> Term {
    column.under("count").infix(">", Term::word(if aggregate == "stddev" { 1 } else { 0 }))
}

pub fn contains_set(column: &Term, values: Vec<Term>) -> Term {
    Term::all(values.into_iter().map(|value| column.under("values").infix("contains", value)))
}

/// Joins the matches of several patterns as `match_on` says.
pub fn match_on(arguments: &mut Arguments<'_>, matches: Vec<Term>) -> Carried<Term> {
    match arguments.optional("match_on", text)? {
        None | Some("any") => Ok(Term::any(matches)),
        Some("all") => Ok(Term::all(matches)),
        Some(other) => Err(format!("`match_on: {other}` is not understood")),
    }
}

/// The records that `ignore_row_if` leaves, with `default` if it is not given.
pub fn kept_rows(arguments: &mut Arguments<'_>, columns: &[Term], default: &str) -> Carried<Option<Term>> {
    let present = columns.iter().map(Term::is_not_null);
    match arguments.optional("ignore_row_if", text)?.unwrap_or(default) {
        "all_values_are_missing" | "both_values_are_missing" => Ok(Some(Term::any(present))),
        "any_value_is_missing" | "either_value_is_missing" => Ok(Some(Term::all(present))),
        "never" | "neither" => Ok(None),
        other => Err(format!("`ignore_row_if: {other}` is not understood")),
    }
}

pub fn sum_of(columns: &[Term]) -> Carried<Term> {
    if columns.len() > 100 {
        return Err("it adds more than 100 columns".into());
    }
    columns.iter().cloned().reduce(|sum, column| sum.infix("+", column)).ok_or_else(|| "it has no columns".into())
}

pub fn column_count(limit: &Limit) -> Case {
    Case::each(limit.on(&Term::word("$").under("len")))
}

pub fn column_count_equal(arguments: &mut Arguments<'_>) -> Carried<Case> {
    Ok(column_count(&Limit::new("=", arguments.required("value", number)?)))
}

pub fn ordered_columns(arguments: &mut Arguments<'_>) -> Carried<Case> {
    let names = arguments.required("column_list", names)?;
    Ok(Case::new(Rule::Fields { relation: "exactly", names, in_order: true }))
}

pub fn of_type(arguments: &mut Arguments<'_>, column: &Term, key: &str) -> Carried<Case> {
    let types = arguments.required(key, |node| names(node).or_else(|_| Ok(vec![text(node)?.to_owned()])))?;
    types::case(column, &types)
}
