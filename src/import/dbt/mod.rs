//! Reads the tests in a dbt `schema.yml`.

mod built_in;
mod expectations;
mod test;
mod utils;

use test::Column;

use super::Dialect;
use super::arguments::{boolean, member, member_items, member_text};
use super::check::{Check, label};
use crate::syntax::{Invalid, Node};

pub const DIALECT: Dialect = Dialect { name: "dbt", recognises, tables, read };

const RESOURCES: [&str; 3] = ["models", "seeds", "snapshots"];

struct Table<'n> {
    node: &'n Node,
    name: &'n str,
    source: Option<&'n Node>,
}

impl Table<'_> {
    /// That of a source's table is `source.table`.
    fn full_name(&self) -> String {
        let source = self.source.and_then(|source| member_text(source, "name"));
        source.map_or_else(|| self.name.to_owned(), |source| format!("{source}.{}", self.name))
    }
}

fn recognises(root: &Node) -> bool {
    RESOURCES.iter().chain(&["sources"]).any(|key| member(root, key).is_some()) && member(root, "cases").is_none()
}

fn all_tables(root: &Node) -> Vec<Table<'_>> {
    let table = |node, source| Table { node, name: member_text(node, "name").unwrap_or("unnamed"), source };
    let mut tables: Vec<_> =
        RESOURCES.iter().flat_map(|key| member_items(root, key)).map(|node| table(node, None)).collect();
    for source in member_items(root, "sources") {
        tables.extend(member_items(source, "tables").iter().map(|node| table(node, Some(source))));
    }
    tables
}

fn tables(root: &Node) -> Vec<String> {
    all_tables(root).iter().map(Table::full_name).collect()
}

fn read(root: &Node, name: &str) -> Result<Vec<Check>, Invalid> {
    let (mut chosen, others): (Vec<_>, Vec<_>) =
        all_tables(root).into_iter().partition(|table| table.full_name() == name);
    if chosen.is_empty() {
        chosen = others.into_iter().filter(|table| table.name == name).collect();
        if let [_, second, ..] = chosen.as_slice() {
            let error = second.node.span.error(format!("several sources have a table `{name}`"));
            return Err(error.help(format!("write --table {}", second.full_name())));
        }
    }
    let mut checks: Vec<Check> = chosen.iter().flat_map(checks_of).collect();
    for unit_test in member_items(root, "unit_tests").iter().filter(|test| member_text(test, "model") == Some(name)) {
        checks.push(Check::declined(unit_test, "unit test", "it runs the model, and does not judge an output"));
    }
    Ok(checks)
}

fn checks_of(table: &Table<'_>) -> Vec<Check> {
    let mut checks = tests_of(table.node, None);
    for node in member_items(table.node, "columns") {
        let Some(name) = member_text(node, "name") else {
            checks.push(Check::declined(node, "columns", "each column is an item of a list, and has a `name`"));
            continue;
        };
        let is_quoted = member(node, "quote").is_some_and(|quote| boolean(quote) == Ok(true));
        checks.extend(tests_of(node, Some(Column { name, is_quoted })));
    }
    let mut owners = std::iter::once(table.node).chain(table.source);
    if let Some(freshness) = owners.find_map(|owner| setting(owner, "freshness")).filter(|_| table.source.is_some()) {
        checks.push(Check::declined(freshness, "freshness", "it is no test, but a part of `dbt source freshness`"));
    }
    if let Some(contract) = setting(table.node, "contract") {
        checks.push(Check::declined(contract, "contract", "dbt enforces it as it builds the model"));
    }
    if let Some(versions) = member(table.node, "versions") {
        checks.push(Check::declined(versions, "versions", "each version can have other columns and tests"));
    }
    checks
}

fn setting<'n>(owner: &'n Node, name: &str) -> Option<&'n Node> {
    member(owner, name).or_else(|| member(member(owner, "config")?, name))
}

fn tests_of(owner: &Node, column: Option<Column<'_>>) -> Vec<Check> {
    let tests = ["tests", "data_tests"].into_iter().flat_map(|key| member_items(owner, key));
    let mut checks: Vec<Check> = tests.map(|node| test::read(node, column)).collect();
    for misplaced in ["tests", "data_tests"].into_iter().filter_map(|key| member(member(owner, "config")?, key)) {
        checks.push(Check::declined(misplaced, "tests", "they do not belong under `config`"));
    }
    for constraint in member_items(owner, "constraints") {
        let name = format!("constraint {}", member_text(constraint, "type").unwrap_or_default());
        let label = label(&name, column.map(|column| column.name));
        checks.push(Check::declined(constraint, label, "whether it is enforced depends on the database"));
    }
    checks
}
