//! `fields`: the header, or each record's top-level names.

use super::{Expectation, Kind, Notes, Rule, whole_unit};
use crate::report::{Example, Redactor};
use crate::syntax::{Content, Invalid, Mapping, Node, Span};
use crate::value::{Arena, Member, Path, Value};

#[derive(Clone)]
pub struct Fields {
    span: Span,
    required: Vec<String>,
    is_exact: bool,
    pub excludes: Vec<String>,
    in_order: bool,
}

impl Fields {
    pub const KEYS: [&str; 5] = ["exactly", "includes", "excludes", "in_order", "same_as"];

    pub fn parse(node: &Node) -> Result<Kind, Invalid> {
        let mut fields = Fields {
            span: node.span.clone(),
            required: Vec::new(),
            is_exact: true,
            excludes: Vec::new(),
            in_order: false,
        };
        if !matches!(node.content, Content::Map(_)) {
            return Fields { required: node.each(Node::string)?, ..fields }.checked();
        }
        let keys = Mapping::new(node, &Fields::KEYS)?;
        if let Some(other) = keys.get("same_as") {
            if other.text()? != "baseline" {
                return Err(other.span.error("the only value here is `baseline`"));
            }
            if node.entries()?.len() > 1 {
                return Err(keys.error("same_as", "`same_as` stands alone; put the other keys in a case of their own"));
            }
            return Ok(Kind::SameShape(node.span.clone()));
        }
        fields.is_exact = keys.get("exactly").is_some();
        if fields.is_exact && keys.get("includes").is_some() {
            return Err(keys.error("includes", "`includes` does nothing beside `exactly`"));
        }
        fields.required = keys.each(if fields.is_exact { "exactly" } else { "includes" }, Node::string)?;
        fields.excludes = keys.each("excludes", Node::string)?;
        fields.in_order = keys.flag("in_order")?;
        if fields.required.is_empty() && (fields.in_order || fields.excludes.is_empty()) {
            return Err(keys.error("in_order", "this needs names under `exactly` or `includes`"));
        }
        fields.checked()
    }

    fn checked(self) -> Result<Kind, Invalid> {
        let mut seen = std::collections::HashSet::new();
        for name in self.required.iter().chain(&self.excludes) {
            if !seen.insert(name) {
                return Err(self.span.error(format!("`{name}` is listed twice")));
            }
        }
        Ok(Kind::Fields(self))
    }

    pub fn expectation(&self) -> Expectation {
        let verb = if self.is_exact { "are exactly" } else { "include" };
        let order = if self.in_order { ", in this order" } else { "" };
        let mut clauses = Vec::new();
        if !self.required.is_empty() {
            clauses.push(format!("{verb} {}{order}", self.required.join(", ")));
        }
        if !self.excludes.is_empty() {
            clauses.push(format!("exclude {}", self.excludes.join(", ")));
        }
        let text = clauses.join(" and ");
        Expectation::rule(format!("the fields {text}"), &self.span, self.clone(), vec![whole_unit()])
    }

    fn absent<'s>(&'s self, members: &'s [Member<'_>]) -> impl Iterator<Item = &'s str> {
        self.required.iter().map(String::as_str).filter(|name| !members.iter().any(|(own, _)| own == name))
    }

    fn unwanted<'s>(&'s self, members: &'s [Member<'_>]) -> impl Iterator<Item = &'s str> {
        let lists = |list: &[String], name: &str| list.iter().any(|listed| listed == name);
        let is_unwanted =
            move |name: &&str| lists(&self.excludes, name) || (self.is_exact && !lists(&self.required, name));
        members.iter().map(|(name, _)| *name).filter(is_unwanted)
    }

    /// Whether the required names are all there, in their order.
    fn are_in_order(&self, members: &[Member<'_>]) -> bool {
        // Each search goes on from where the last one stopped.
        let mut names = members.iter();
        self.required.iter().all(|required| names.any(|(name, _)| name == required))
    }
}

impl Rule for Fields {
    fn holds<'a>(&'a self, arguments: &[Value<'a>], _: &mut Notes<'_>, _: &'a Arena) -> bool {
        let Value::Object(members) = arguments[0] else { return false };
        // The order is tried first even where it is free, since that takes only one pass.
        let has_required = self.are_in_order(members) || (!self.in_order && self.absent(members).next().is_none());
        if !has_required {
            return false;
        }
        if self.is_exact { members.len() == self.required.len() } else { self.unwanted(members).next().is_none() }
    }

    fn explain<'a>(&'a self, arguments: &[Value<'a>], redactor: &Redactor, example: &mut Example, _: &'a Arena) {
        let Value::Object(members) = arguments[0] else { return example.add_note("it is not an object") };
        let record = Path::default();
        let absent: Vec<&str> = self.absent(members).collect();
        if !absent.is_empty() {
            // These names are the suite's.
            example.observed.insert("absent".into(), Redactor::default().members(&record, &absent));
        }
        let unexpected: Vec<&str> = self.unwanted(members).collect();
        if !unexpected.is_empty() {
            example.observed.insert("unexpected".into(), redactor.members(&record, &unexpected));
        }
        if example.observed.is_empty() {
            let names: Vec<&str> = members.iter().map(|(name, _)| *name).collect();
            example.observed.insert("fields".into(), redactor.members(&record, &names));
            example.add_note("they are in another order");
        }
    }
}
