//! Checks that hold a metric to a threshold, or to `warn` and `fail` conditions.

use std::sync::LazyLock;

use regex::Regex;

use super::columns;
use super::threshold::{self, Bound};
use super::validity::Validity;
use crate::import::arguments::{Arguments, text};
use crate::import::check::{Carried, Case};
use crate::import::counts::{self, Limit, Unit};
use crate::import::expectations::{UNKNOWN, is_defined};
use crate::import::sql;
use crate::import::term::Term;
use crate::syntax::Node;

enum Metric {
    Records(Term, Unit),
    RepeatedKeys(Vec<Term>, Unit),
    /// Soda gives no outcome where the value is undefined, and that must be no pass.
    Aggregate {
        value: Term,
        is_defined: Option<Term>,
    },
}

impl Metric {
    fn case(&self, limit: &Limit) -> Case {
        match self {
            Metric::Records(counted, unit) => counts::records(counted.clone(), *unit, limit),
            Metric::RepeatedKeys(key, unit) => counts::repeated_keys(key, *unit, limit),
            Metric::Aggregate { value, is_defined } => {
                Case::overall(Term::all(is_defined.iter().cloned().chain([limit.on(value)])))
            }
        }
    }
}

pub fn read(line: &str, arguments: &mut Arguments<'_>, configured: &[String]) -> Carried<Vec<Case>> {
    static FORM: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^(\w+)\s*((?:\([^()]*\))?)\s*(.*)$").expect("the pattern is valid"));
    if line.starts_with("change ") || line.starts_with("anomaly ") {
        return Err("it needs the measurements of earlier scans".into());
    }
    let (_, [name, subject, threshold]) = FORM.captures(line).ok_or(UNKNOWN)?.extract();
    let subject = subject.trim_matches(['(', ')']).trim();
    let setting = format!(" for {}", subject.trim_matches('"').to_lowercase());
    if configured.iter().any(|key| key.replace('"', "").ends_with(&setting)) {
        return Err("its column has settings under `configurations for`; move them into the check".into());
    }
    let metric = metric(name, subject, arguments)?;
    let bound: Bound = if name == "freshness" { threshold::duration } else { threshold::number };
    let case =
        |limit: &Limit, suffix: &str| metric.case(limit).named(Some(subject), &(name.replace('_', " ") + suffix));
    if !threshold.is_empty() {
        return Ok(vec![case(&threshold::limit(threshold, bound)?, "")]);
    }

    let alert = |node: &Node| {
        let condition = text(node)?.strip_prefix("when ").ok_or("it does not start with `when`")?;
        Ok(threshold::limit(condition, bound)?.negated_if(true))
    };
    let failure = arguments.optional("fail", alert)?.map(|limit| case(&limit, ""));
    let warning = arguments.optional("warn", alert)?.map(|limit| Case { incidental: true, ..case(&limit, " warning") });
    let cases: Vec<Case> = failure.into_iter().chain(warning).collect();
    if cases.is_empty() { Err("it has no threshold".into()) } else { Ok(cases) }
}

fn metric(name: &str, subject: &str, arguments: &mut Arguments<'_>) -> Carried<Metric> {
    let unit = if name.ends_with("_percent") { Unit::RoundedPercent } else { Unit::Count };
    let mut validity = || Validity::read(&sql::column(subject)?, arguments);
    match name {
        "row_count" if subject.is_empty() => Ok(Metric::Aggregate { value: Term::row_count(), is_defined: None }),
        _ if subject.is_empty() => Err(UNKNOWN.into()),
        "missing_count" | "missing_percent" => Ok(Metric::Records(validity()?.missing, unit)),
        "invalid_count" | "invalid_percent" => Ok(Metric::Records(validity()?.invalid()?, unit)),
        "valid_count" => Ok(Metric::Records(validity()?.valid()?, unit)),
        "duplicate_count" | "duplicate_percent" => Ok(Metric::RepeatedKeys(columns(subject)?, unit)),
        "percentile" => Err("it takes one of the values, and `quantile` interpolates between two".into()),
        _ => aggregate(name, subject),
    }
}

fn aggregate(name: &str, subject: &str) -> Carried<Metric> {
    let column = sql::column(subject)?;
    let length = column.under("len");
    let value = match name {
        "min" => column.under("min"),
        "max" => column.under("max"),
        "avg" => column.under("mean"),
        "sum" => column.under("sum"),
        "min_length" => length.under("min"),
        "max_length" => length.under("max"),
        "avg_length" => length.under("mean"),
        "stddev" | "stddev_samp" => column.under("stddev"),
        "freshness" => Term::call("now", []).infix("-", column.under("time").under("max")),
        _ => return Err(UNKNOWN.into()),
    };
    let kind = if name.starts_with("stddev") { "stddev" } else { name };
    Ok(Metric::Aggregate { value, is_defined: Some(is_defined(kind, &column)) })
}
