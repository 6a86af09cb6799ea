//! Reads a contract in version 3 of the Open Data Contract Standard.

mod property;
mod quality;

use super::Dialect;
use super::arguments::{Arguments, boolean, member, member_items, member_text, text};
use super::check::{Carried, Case, Check, Rule, label};
use super::term::Term;
use crate::syntax::{Invalid, Node};

pub const DIALECT: Dialect = Dialect { name: "ODCS", recognises, tables, read };

/// The service levels that no output could meet or miss.
const LEVELS_OF_SERVICE: [&str; 6] =
    ["availability", "endOfLife", "endOfSupport", "frequency", "generalAvailability", "timeOfAvailability"];

fn recognises(root: &Node) -> bool {
    member_text(root, "kind") == Some("DataContract") && member(root, "dataset").is_none()
}

fn name_of(node: &Node) -> &str {
    member_text(node, "name").unwrap_or("unnamed")
}

fn column_name(property: &Node) -> &str {
    member_text(property, "physicalName").unwrap_or(name_of(property))
}

fn tables(root: &Node) -> Vec<String> {
    member_items(root, "schema").iter().map(|table| name_of(table).to_owned()).collect()
}

fn read(root: &Node, name: &str) -> Result<Vec<Check>, Invalid> {
    let mut checks = Vec::new();
    for node in member_items(root, "schema").iter().filter(|table| name_of(table) == name || column_name(table) == name)
    {
        let table = Table { root, node };
        checks.extend(table.primary_key());
        for property in member_items(node, "properties") {
            checks.extend(property::read(property));
            checks.extend(table.rules(property, Some(column_name(property))));
        }
        checks.extend(table.rules(node, None));
    }
    if let Some(rules) = member(root, "quality").filter(|_| !checks.is_empty()) {
        checks.push(Check::declined(rules, "quality", "in version 3 it stands under a table or a property"));
    }
    for level in member_items(root, "slaProperties") {
        let property = member_text(level, "property").filter(|property| !LEVELS_OF_SERVICE.contains(property));
        if let Some(property) = property.filter(|_| !checks.is_empty()) {
            checks.push(Check::declined(level, property, "service levels are not imported"));
        }
    }
    Ok(checks)
}

#[derive(Clone, Copy)]
struct Table<'n> {
    root: &'n Node,
    node: &'n Node,
}

impl<'n> Table<'n> {
    /// Rules name a property, which the output has under its physical name.
    fn column(&self, name: &str) -> Term {
        let property = member_items(self.node, "properties").iter().find(|property| name_of(property) == name);
        Term::field(property.map_or(name, column_name))
    }

    fn primary_key(&self) -> Option<Check> {
        let is_key = |property: &&Node| member(property, "primaryKey").is_some_and(|flag| boolean(flag) != Ok(false));
        let parts: Vec<&Node> = member_items(self.node, "properties").iter().filter(is_key).collect();
        let key: Vec<Term> = parts.iter().map(|part| Term::field(column_name(part))).collect();
        let present = Case::each(Term::all(key.iter().map(Term::is_not_null))).named(None, "primary key present");
        let unique = Case::new(Rule::Unique(key)).named(None, "primary key unique");
        Some(Check::new(parts.first()?, "primaryKey", Ok(vec![present, unique])))
    }

    /// The quality rules and relationships of the table, or of one property.
    fn rules(&self, owner: &Node, column: Option<&str>) -> Vec<Check> {
        let rules = member_items(owner, "quality").iter().map(|rule| quality::read(rule, *self, column));
        let relationships = member_items(owner, "relationships").iter().map(|node| {
            Check::new(node, label("relationship", column), self.relationship(node, column).map(|case| vec![case]))
        });
        rules.chain(relationships).collect()
    }

    fn relationship(&self, node: &'n Node, column: Option<&str>) -> Carried<Case> {
        let mut arguments = Arguments::of(Some(node))?;
        arguments.ignore(&["id", "description", "customProperties"]);
        if let Some(other) = arguments.optional("type", text)?.filter(|kind| *kind != "foreignKey") {
            return Err(format!("the type `{other}` is not understood"));
        }
        let key = match column {
            Some(column) => vec![Term::field(column)],
            None => arguments.required("from", |node| self.columns(node))?.1,
        };
        let (other, target) = arguments.required("to", |node| self.columns(node))?;
        arguments.finish()?;
        Ok(Case::reference(&key, other, &target)?.named(column, &format!("in {other}")))
    }

    /// Reads `table.property`, or a list of such in one table.
    fn columns(&self, node: &'n Node) -> Carried<(&'n str, Vec<Term>)> {
        let mut table = None;
        let mut columns = Vec::new();
        for item in node.items() {
            let written = text(item)?;
            let parts = written.split_once('.').filter(|(_, property)| !property.contains(['.', '/', '#']));
            let (name, property) = parts.ok_or_else(|| format!("`{written}` is not `table.property`"))?;
            if *table.get_or_insert(name) != name {
                return Err("it names several tables".into());
            }
            let node = member_items(self.root, "schema").iter().find(|table| name_of(table) == name);
            columns.push(node.map_or(Term::field(property), |node| Table { node, ..*self }.column(property)));
        }
        Ok((table.ok_or("the list is empty")?, columns))
    }
}
