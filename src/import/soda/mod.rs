//! Reads SodaCL: the sections of a file, and the checks that are no metric.

mod metrics;
mod threshold;
mod validity;

use std::sync::LazyLock;

use regex::Regex;

use super::arguments::{Arguments, member, member_items, member_text, members, names, text};
use super::check::{Carried, Case, Check};
use super::term::Term;
use super::{Dialect, pattern, sql, types};
use crate::syntax::{Invalid, Node};

pub const DIALECT: Dialect = Dialect { name: "SodaCL", recognises, tables, read };

/// Keys that say how a result is shown or kept.
const PRESENTATION: [&str; 5] = ["identity", "attributes", "samples limit", "samples columns", "collect failed rows"];
/// Sections that hold no checks.
const SETTINGS: [&str; 6] = ["filter ", "configurations for ", "variables", "discover ", "profile ", "sample "];

/// What a section says about all of its checks.
struct Section {
    filter: Carried<Option<Term>>,
    /// The keys under `configurations for`, such as `valid values for size`.
    configured: Vec<String>,
}

fn recognises(root: &Node) -> bool {
    members(root).any(|(header, _)| header.starts_with("checks for ") || header.starts_with("for each "))
}

/// The table and the name of the filter in a header such as `checks for orders [daily]`.
fn subject<'h>(header: &'h str, start: &str) -> Option<(&'h str, Option<&'h str>)> {
    let rest = header.strip_prefix(start)?;
    let (table, filter) = rest.split_once('[').map_or((rest, None), |(table, filter)| (table, Some(filter)));
    Some((table.trim().trim_matches(['"', '`']), filter.map(|filter| filter.trim_end_matches(']').trim())))
}

fn datasets(section: &Node) -> impl Iterator<Item = &str> {
    let items = ["datasets", "tables"].into_iter().flat_map(|key| member_items(section, key));
    items.filter_map(|item| item.text().ok()).map(|dataset| dataset.trim_start_matches("include ").trim())
}

fn tables(root: &Node) -> Vec<String> {
    let mut tables = Vec::new();
    for (header, section) in members(root) {
        tables.extend(subject(header, "checks for ").map(|(table, _)| table));
        if is_loop(header) {
            tables.extend(datasets(section).filter(|dataset| !dataset.starts_with("exclude ")));
        }
    }
    tables.into_iter().map(str::to_owned).collect()
}

fn is_loop(header: &str) -> bool {
    header.starts_with("for each dataset ") || header.starts_with("for each table ")
}

fn loop_covers(section: &Node, table: &str) -> bool {
    let fits = |dataset: &str| {
        let regex = pattern::like(&dataset.replace('*', "%")).ok();
        regex.and_then(|regex| Regex::new(&format!("(?i){regex}")).ok()).is_some_and(|regex| regex.is_match(table))
    };
    let is_excluded = datasets(section).filter_map(|dataset| dataset.strip_prefix("exclude ")).any(fits);
    !is_excluded && datasets(section).any(fits)
}

fn read(root: &Node, table: &str) -> Result<Vec<Check>, Invalid> {
    let mut checks = Vec::new();
    let mut others = Vec::new();
    for (header, body) in members(root) {
        let (items, filter) = match subject(header, "checks for ") {
            Some((name, filter)) if name.eq_ignore_ascii_case(table) && !body.is_blank() => (body.items(), filter),
            None if is_loop(header) && loop_covers(body, table) => (member_items(body, "checks"), None),
            None if !is_loop(header) && !SETTINGS.iter().any(|start| header.starts_with(start)) => {
                others.push(Check::declined(body, header, "this kind of section is not understood"));
                continue;
            }
            _ => continue,
        };
        let filter = filter.map(|name| named_filter(root, table, name)).transpose();
        let section = Section { filter, configured: configured(root, table) };
        checks.extend(items.iter().flat_map(|item| read_item(item, &section)));
    }
    if !checks.is_empty() {
        checks.extend(others);
    }
    Ok(checks)
}

fn sections<'n>(root: &'n Node, start: &str, table: &str, filter: Option<&str>) -> Vec<&'n Node> {
    let fits =
        |header| subject(header, start).is_some_and(|(name, own)| name.eq_ignore_ascii_case(table) && own == filter);
    members(root).filter(|(header, _)| fits(header)).map(|(_, section)| section).collect()
}

fn named_filter(root: &Node, table: &str, name: &str) -> Carried<Term> {
    let condition = sections(root, "filter ", table, Some(name)).into_iter().find_map(|filter| member(filter, "where"));
    sql::expression(condition.ok_or_else(|| format!("the filter `{name}` is not in the file"))?)
}

fn configured(root: &Node, table: &str) -> Vec<String> {
    let sections = sections(root, "configurations for ", table, None);
    sections.into_iter().flat_map(members).map(|(key, _)| key.to_lowercase()).collect()
}

fn read_item(item: &Node, section: &Section) -> Vec<Check> {
    let keys: Vec<_> = members(item).collect();
    match (item.text(), keys.as_slice()) {
        (Ok(line), _) => vec![Check::new(item, line, cases(line, None, section))],
        (_, [("schema", body)]) => schema(body),
        (_, [(line, body)]) => vec![Check::new(item, *line, cases(line, Some(body), section))],
        _ => {
            let line = keys.first().map_or("check", |(line, _)| line);
            vec![Check::declined(item, line, "a check is a line, or one key with the settings indented under it")]
        }
    }
}

fn cases(line: &str, body: Option<&Node>, section: &Section) -> Carried<Vec<Case>> {
    let mut arguments = Arguments::of(body)?;
    if body.into_iter().flat_map(members).any(|(key, _)| key.ends_with(" query") || key.ends_with(" expression")) {
        return Err("it is custom SQL".into());
    }
    arguments.ignore(&PRESENTATION);
    let title = arguments.take("name").and_then(|name| name.string().ok());
    let mut filters = Vec::from_iter(section.filter.clone()?);

    let cases = if line == "failed rows" {
        let failure = arguments.required("fail condition", sql::expression)?;
        vec![Case::never_false(failure.negated()).named(None, "failed rows")]
    } else if line.starts_with("values in ") {
        vec![reference(line)?]
    } else if let Some(other) = line.strip_prefix("row_count same as ") {
        if other.contains([' ', '$']) || !filters.is_empty() {
            return Err("only a plain table can be compared, with no filter".into());
        }
        let same = Term::row_count().infix("=", Term::of_source(other, Term::row_count()));
        vec![Case::overall(same).named(None, line)]
    } else {
        filters.extend(arguments.optional("filter", sql::expression)?);
        metrics::read(line, &mut arguments, &section.configured)?
    };
    arguments.finish()?;
    Ok(cases.into_iter().map(|case| Case { title: title.clone(), ..case.when(filters.clone()) }).collect())
}

fn columns(list: &str) -> Carried<Vec<Term>> {
    list.split(',').map(|name| sql::column(name.trim())).collect()
}

fn reference(line: &str) -> Carried<Case> {
    static FORM: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^values in \(?([^()]+?)\)? must exist in ([^\s($]+)\s*\(?([^()]+)\)?$")
            .expect("the pattern is valid")
    });
    let (_, [key, table, target]) = FORM.captures(line).ok_or("this form of reference is not understood")?.extract();
    Ok(Case::reference(&columns(key)?, table, &columns(target)?)?.named(Some(key), &format!("in {table}")))
}

/// Each condition of a schema check is a check of its own.
fn schema(body: &Node) -> Vec<Check> {
    let title = member_text(body, "name").map(str::to_owned);
    let mut checks = Vec::new();
    for (level, conditions) in members(body).filter(|(key, _)| *key != "name" && !PRESENTATION.contains(key)) {
        if !["warn", "fail"].contains(&level) || members(conditions).next().is_none() {
            checks.push(Check::declined(conditions, "schema", &format!("the argument `{level}` is not understood")));
            continue;
        }
        for (condition, node) in members(conditions) {
            let finish = |case| Case { title: title.clone(), incidental: level == "warn", ..case };
            let cases = schema_cases(condition, node).map(|cases| cases.into_iter().map(finish).collect());
            checks.push(Check::new(node, format!("schema, {condition}"), cases));
        }
    }
    if checks.is_empty() {
        checks.push(Check::declined(body, "schema", "it has no conditions"));
    }
    checks
}

fn schema_cases(condition: &str, node: &Node) -> Carried<Vec<Case>> {
    match condition {
        "when required column missing" => {
            Ok(vec![Case::fields("includes", names(node)?).named(None, "required columns")])
        }
        "when forbidden column present" => {
            let names = names(node)?;
            if names.iter().any(|name| name.contains(['*', '%'])) {
                return Err("`fields` takes no wildcards".into());
            }
            Ok(vec![Case::fields("excludes", names).named(None, "forbidden columns")])
        }
        "when wrong column type" => {
            let typed = |(name, kind)| {
                Ok(types::case(&Term::field(name), &[text(kind)?.to_owned()])?.named(Some(name), "type"))
            };
            members(node).map(typed).collect()
        }
        _ => Err(super::expectations::UNKNOWN.into()),
    }
}
