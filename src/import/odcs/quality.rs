//! The rules under `quality`.

use super::Table;
use crate::import::arguments::{Arguments, list, member_text, number, text, values_without_null};
use crate::import::check::{Carried, Case, Check, label};
use crate::import::counts::{self, Limit, Unit};
use crate::import::expectations::UNKNOWN;
use crate::import::pattern::{self, Classes};
use crate::import::term::Term;
use crate::syntax::Node;

/// Keys that describe a rule, and do not change it.
const DESCRIPTIVE: [&str; 10] = [
    "id",
    "name",
    "dimension",
    "method",
    "businessImpact",
    "tags",
    "customProperties",
    "authoritativeDefinitions",
    "scheduler",
    "schedule",
];

const OPERATORS: [(&str, &str); 6] = [
    ("mustBe", "="),
    ("mustNotBe", "!="),
    ("mustBeGreaterThan", ">"),
    ("mustBeGreaterOrEqualTo", ">="),
    ("mustBeLessThan", "<"),
    ("mustBeLessOrEqualTo", "<="),
];

pub fn read(node: &Node, table: Table<'_>, column: Option<&str>) -> Check {
    let name = ["metric", "rule", "type"].into_iter().find_map(|key| member_text(node, key)).unwrap_or("quality");
    let case = case(node, table, column.map(Term::field));
    Check::new(node, label(name, column), case.map(|case| vec![case.named(column, name)]))
}

fn case(node: &Node, table: Table<'_>, column: Option<Term>) -> Carried<Case> {
    let mut arguments = Arguments::of(Some(node))?;
    match arguments.optional("type", text)? {
        None | Some("library") => {}
        Some("sql") => return Err("it is custom SQL".into()),
        Some("text") => return Err("it is prose".into()),
        Some(_) => return Err("it is written for another engine".into()),
    }
    arguments.ignore(&DESCRIPTIVE);
    let nested = arguments.take("arguments");
    arguments.add(nested)?;
    let title = arguments.take("description").and_then(|title| title.string().ok());
    let severity = arguments.optional("severity", text)?.map(str::to_lowercase);
    let incidental = matches!(severity.as_deref(), Some("warning" | "warn" | "info"));
    let case = measured(&mut arguments, table, column)?;
    arguments.finish()?;
    Ok(Case { title, incidental, ..case })
}

fn measured(arguments: &mut Arguments<'_>, table: Table<'_>, column: Option<Term>) -> Carried<Case> {
    let metric = arguments.required(if arguments.has("rule") { "rule" } else { "metric" }, text)?;
    let unit = match arguments.optional("unit", text)? {
        None | Some("rows") => Unit::Count,
        Some("percent") if metric != "rowCount" => Unit::Percent,
        Some(other) => return Err(format!("the unit `{other}` is not understood")),
    };
    let counted = match (metric, column) {
        ("rowCount", _) => return Ok(Case::overall(limit(arguments)?.on(&Term::row_count()))),
        ("duplicateValues" | "duplicateCount", Some(column)) => return repeated(&[column], unit, arguments),
        ("duplicateValues", None) => {
            let key = arguments.required("properties", |node| list(node, |name| Ok(table.column(text(name)?))))?;
            return repeated(&key, unit, arguments);
        }
        // In version 3.0 this rule has no limit.
        ("validValues", Some(column)) => {
            return Ok(Case::of_values(&column, column.among(arguments.required("validValues", values_without_null)?)));
        }
        ("nullValues", Some(column)) => column.is_null(),
        ("missingValues", Some(column)) => {
            let listed = arguments.optional("missingValues", values_without_null)?.map(|values| column.among(values));
            Term::any([column.is_null()].into_iter().chain(listed))
        }
        ("invalidValues", Some(column)) => invalid(&column, arguments)?,
        _ => return Err(UNKNOWN.into()),
    };
    Ok(counts::records(counted, unit, &limit(arguments)?))
}

fn repeated(key: &[Term], unit: Unit, arguments: &mut Arguments<'_>) -> Carried<Case> {
    let limit = limit(arguments)?;
    let allows_none = limit.most() == Some(0) && (unit == Unit::Count || limit.bounds[0].1 == Term::word(0));
    if !allows_none {
        return Err("the standard does not say whether values or records are counted, which matters above 0".into());
    }
    Ok(Case::unique_values(key))
}

fn invalid(column: &Term, arguments: &mut Arguments<'_>) -> Carried<Term> {
    let listed = arguments.optional("validValues", values_without_null)?.map(|values| column.among(values));
    let matched =
        arguments.optional("pattern", text)?.map(|regex| column.matches(pattern::regex(regex, Classes::Ascii)));
    let demands: Vec<Term> = listed.into_iter().chain(matched).collect();
    if demands.is_empty() {
        return Err("it does not say what is valid".into());
    }
    Ok(Term::all([column.is_not_null(), Term::all(demands).negated()]))
}

fn limit(arguments: &mut Arguments<'_>) -> Carried<Limit> {
    if let Some(outside) = arguments.optional("mustNotBeBetween", range)? {
        return Ok(outside.negated_if(true));
    }
    let mut bounds = arguments.optional("mustBeBetween", range)?.map_or(Vec::new(), |range| range.bounds);
    for (key, operator) in OPERATORS {
        bounds.extend(arguments.optional(key, number)?.map(|bound| (operator, bound)));
    }
    if bounds.is_empty() { Err("it has no limit, such as `mustBe`".into()) } else { Ok(Limit::of(bounds)) }
}

fn range(node: &Node) -> Carried<Limit> {
    let [low, high] = <[Term; 2]>::try_from(list(node, number)?).map_err(|_| "it is not two numbers")?;
    Ok(Limit::of(vec![(">=", low), ("<=", high)]))
}
