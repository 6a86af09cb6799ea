//! The tests of dbt_utils.

use super::built_in::relationships;
use super::test::{Column, Test, column, relation};
use crate::import::arguments::{number, text};
use crate::import::check::{Carried, Case, Rule};
use crate::import::counts::Limit;
use crate::import::expectations::{UNKNOWN, range};
use crate::import::sql::{self, Language};
use crate::import::term::Term;

pub fn read(name: &str, test: &mut Test<'_>) -> Carried<Case> {
    match name {
        "expression_is_true" => Ok(Case::never_false(expression(test)?).when(test.filter("condition")?)),
        "accepted_range" => {
            let is_strict = !test.arguments.flag("inclusive", true)?;
            let limit = range(&mut test.arguments, [is_strict; 2], sql::expression)?;
            Ok(within(&test.column()?, &limit))
        }
        "not_accepted_values" => {
            let column = test.column()?;
            Ok(Case::of_values(&column, sql::among(&column, test.values("values", "quote")?).negated()))
        }
        "not_empty_string" => {
            let column = test.column()?;
            let regex = if test.arguments.flag("trim_whitespace", true)? { "[^ ]" } else { "(?s)." };
            Ok(Case::of_values(&column, column.matches(regex.into())))
        }
        "unique_combination_of_columns" => Ok(Case::new(Rule::Unique(test.columns("combination_of_columns")?))),
        "relationships_where" => Ok(relationships(test)?.when(test.filter("from_condition")?)),
        "equal_rowcount" => row_counts("=", test),
        "fewer_rows_than" => row_counts("<", test),
        _ => {
            let holds = of_group(name, test)?;
            Ok(Case { by: test.groups("group_by_columns")?, ..Case::overall(holds) })
        }
    }
}

/// A bound can be a column, and where that is null the other bound still counts.
pub fn within(value: &Term, limit: &Limit) -> Case {
    if limit.bounds.iter().all(|(_, bound)| bound.null_causes().is_empty()) {
        return Case::of_values(value, limit.on(value));
    }
    Case::never_false(Term::all(limit.bounds.iter().map(|(operator, bound)| value.infix(operator, bound.clone()))))
}

/// Under a column, the expression goes on from that column's name.
fn expression(test: &mut Test<'_>) -> Carried<Term> {
    let expression = test.arguments.required("expression", text)?;
    let whole = match test.column {
        Some(Column { name, is_quoted: true }) => format!("\"{}\" {expression}", name.replace('"', "\"\"")),
        Some(Column { name, is_quoted: false }) => format!("{name} {expression}"),
        None => expression.to_owned(),
    };
    sql::translate(&whole, Language::Sql)
}

pub fn row_counts(operator: &'static str, test: &mut Test<'_>) -> Carried<Case> {
    let other = test.arguments.required("compare_model", relation)?;
    Ok(Case::overall(Term::row_count().infix(operator, Term::of_source(&other, Term::row_count()))))
}

fn of_group(name: &str, test: &mut Test<'_>) -> Carried<Term> {
    match name {
        "at_least_one" => Ok(test.column()?.under("count").infix(">", Term::word(0))),
        "not_constant" => Ok(test.column()?.under("distinct").infix("!=", Term::word(1))),
        "not_null_proportion" => {
            let least = test.arguments.required("at_least", number)?;
            let most = test.arguments.optional("at_most", number)?.unwrap_or(Term::word(1));
            Ok(test.column()?.is_not_null().under("rate").between(least, most))
        }
        "recency" => {
            let unit = match test.arguments.required("datepart", text)? {
                "day" => "days",
                "hour" => "hours",
                "minute" => "minutes",
                other => return Err(format!("the `datepart` `{other}` is not day, hour or minute")),
            };
            let field = test.arguments.required("field", column)?;
            let age = Term::call("now", []).infix("-", field.under("time").under("max"));
            let is_recent = age.infix("<=", test.arguments.required("interval", number)?.under(unit));
            Ok(Term::all([field.under("count").infix(">", Term::word(0)), is_recent]))
        }
        _ => Err(UNKNOWN.into()),
    }
}
