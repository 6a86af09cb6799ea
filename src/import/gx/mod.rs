//! Reads a Great Expectations suite, of version 0.x or 1.x.

mod filter;
mod rules;

use bigdecimal::BigDecimal;

use super::Dialect;
use super::arguments::{Arguments, member, member_items, member_text, number, text};
use super::check::{Carried, Case, Check, Rule, label};
use super::expectations::short_name;
use super::term::Term;
use crate::syntax::{Invalid, Node};

pub const DIALECT: Dialect = Dialect { name: "Great Expectations", recognises, tables, read };

/// Keys that say how a result is shown or kept.
const PRESENTATION: [&str; 9] = [
    "id",
    "ge_cloud_id",
    "meta",
    "notes",
    "rendered_content",
    "expectation_context",
    "result_format",
    "include_config",
    "catch_exceptions",
];

fn recognises(root: &Node) -> bool {
    member(root, "expectations").is_some()
}

fn suite_name(root: &Node) -> &str {
    member_text(root, "name").or(member_text(root, "expectation_suite_name")).unwrap_or("expectations")
}

fn tables(root: &Node) -> Vec<String> {
    vec![suite_name(root).to_owned()]
}

/// A suite is for one table, so `--table` only names it.
fn read(root: &Node, _: &str) -> Result<Vec<Check>, Invalid> {
    member_items(root, "expectations").iter().map(check).collect()
}

fn check(node: &Node) -> Result<Check, Invalid> {
    let name = member_text(node, "type").or(member_text(node, "expectation_type"));
    let name = name.ok_or_else(|| node.span.error("this expectation has no `type` or `expectation_type`"))?;
    let column = member(node, "kwargs").and_then(|kwargs| member_text(kwargs, "column"));
    Ok(Check::new(node, label(name, column), cases(node, name, column)))
}

fn cases(node: &Node, name: &str, column: Option<&str>) -> Carried<Vec<Case>> {
    let mut arguments = Arguments::of(Some(node))?;
    let kwargs = arguments.take("kwargs");
    arguments.ignore(&["type", "expectation_type"]);
    arguments.ignore(&PRESENTATION);
    arguments.add(kwargs)?;
    arguments.ignore(&PRESENTATION);
    arguments.ignore(&["batch_id"]);

    for conversion in ["parse_strings_as_datetimes", "allow_cross_type_comparisons"] {
        if arguments.flag(conversion, false)? {
            return Err(format!("`{conversion}` converts values by rules of its own"));
        }
    }

    let title = arguments.take("description").and_then(|title| title.string().ok());
    let incidental = match arguments.optional("severity", text)?.map(str::to_lowercase).as_deref() {
        None | Some("critical") => false,
        Some("warning" | "info") => true,
        Some(other) => return Err(format!("the severity `{other}` is not understood")),
    };
    let filter = filter::read(&mut arguments)?;
    let mostly = arguments.optional("mostly", share)?.filter(|mostly| *mostly != 1);
    let mut cases = rules::read(name, &mut arguments, filter.is_some())?;
    arguments.finish()?;

    if let Some(mostly) = mostly {
        cases = vec![loosened(cases, &mostly)?];
    }
    let finish = |case: Case| Case { title: title.clone(), incidental, ..case.when(filter.clone()) };
    Ok(cases.into_iter().map(|case| finish(case).named(column, &short_name(name))).collect())
}

fn share(node: &Node) -> Carried<BigDecimal> {
    let share = number(node)?.to_string().parse::<BigDecimal>().ok();
    share.filter(|share| *share >= 0 && *share <= 1).ok_or_else(|| "it is not between 0 and 1".into())
}

/// Lets a case pass if this share of the records that it judges do.
fn loosened(cases: Vec<Case>, mostly: &BigDecimal) -> Carried<Case> {
    let refusal = "`mostly` cannot be carried for this expectation";
    let [case] = <[Case; 1]>::try_from(cases).map_err(|_| refusal)?;
    match &case.rule {
        Rule::Each(_) | Rule::Sorted { .. } => {
            let percent = (BigDecimal::from(1) - mostly) * BigDecimal::from(100);
            Ok(Case { allow: Some(format!("{}%", percent.normalized().to_plain_string())), ..case })
        }
        // The first record with a repeated key is unexpected too, which `allow` would not count.
        Rule::Unique(key) => {
            let single = Term::row_count().infix("=", Term::word(1)).under("count_if");
            let needed = Term::word(mostly.to_plain_string()).infix("*", Term::row_count().under("sum"));
            Ok(Case { per: key.clone(), rule: Rule::Overall(single.infix(">=", needed)), ..case })
        }
        _ => Err(refusal.into()),
    }
}
