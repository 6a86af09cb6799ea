//! Prints checks as a suite.

use std::collections::HashSet;

use indexmap::{IndexMap, IndexSet};

use super::check::{Carried, Case, Check, Rule};
use super::term::Term;
use super::{Imported, Uncarried};
use crate::Suite;
use crate::error::Result;
use crate::report::words::printable;
use crate::suite::spelling::scalar;

pub fn write(table: &str, origin: &str, checks: Vec<Check>) -> Result<Imported> {
    let mut draft = Draft::default();
    let mut carried = 0;
    let mut uncarried = Vec::new();
    for check in checks {
        match check.cases.and_then(loadable) {
            Ok(cases) => {
                cases.iter().for_each(|case| draft.add(case));
                carried += 1;
            }
            Err(reason) => {
                let left = Uncarried { line: check.line, check: check.label, reason };
                draft.blocks.push(format!("  # Not carried, {left}\n"));
                uncarried.push(left);
            }
        }
    }
    let suite = format!("# Imported from {}. Review it before use.\n{}", printable(origin), draft.text(table));
    if carried > 0 {
        Suite::parse(&suite, "the imported suite")?;
    }
    Ok(Imported { suite, carried, uncarried })
}

/// Tries a check's cases alone, so that one with a regex that we lack, say, does not spoil the suite.
fn loadable(cases: Vec<Case>) -> Carried<Vec<Case>> {
    if cases.iter().any(|case| case.is_about_columns() && !case.when.is_empty()) {
        return Err("a filter does not go with a check of the columns".into());
    }
    let mut trial = Draft::default();
    cases.iter().for_each(|case| trial.add(case));
    let Err(error) = Suite::parse(&trial.text("trial"), "trial") else { return Ok(cases) };
    let message = error.to_string();
    let headline = message.lines().next().unwrap_or_default().trim_start_matches("error: ");
    Err(format!("its case would be invalid: {headline}"))
}

#[derive(Default)]
struct Draft {
    blocks: Vec<String>,
    ids: HashSet<String>,
    nullable: IndexSet<String>,
    /// The nullable fields of each source.
    sources: IndexMap<String, IndexSet<String>>,
    notes: HashSet<&'static str>,
}

impl Draft {
    fn add(&mut self, case: &Case) {
        let mut block = String::new();
        if let Some(note) = case.note.filter(|note| self.notes.insert(note)) {
            block += &format!("  # {note}\n");
        }
        block += &format!("  - id: {}\n", self.new_id(&case.name));
        for (key, value) in keys(case) {
            block += &format!("    {key}: {value}\n");
        }
        self.blocks.push(block);

        for term in case.when.iter().chain(&case.by).chain(&case.per) {
            self.declare(term, true);
        }
        match &case.rule {
            Rule::Each(condition) => self.declare(condition, false),
            Rule::Overall(condition) => self.declare(condition, true),
            _ => {}
        }
    }

    fn new_id(&mut self, name: &str) -> String {
        let lower = name.to_lowercase();
        let words: Vec<&str> = lower.split(|letter: char| !letter.is_alphanumeric() && letter != '_').collect();
        let stem = words.into_iter().filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
        let stem = if stem.is_empty() { "check".to_owned() } else { stem };
        let mut id = stem.clone();
        let mut number = 1;
        while !self.ids.insert(id.clone()) {
            number += 1;
            id = format!("{stem}-{number}");
        }
        scalar(&id)
    }

    /// Notes the sources that a term reads. The other tools pass over nulls in filters and aggregates, which a suite
    /// has to allow.
    fn declare(&mut self, term: &Term, skips_nulls: bool) {
        match term {
            Term::Field(_) if skips_nulls => {
                self.nullable.insert(term.to_string());
            }
            Term::Source(name, aggregate) => {
                let mut other = Draft::default();
                other.declare(aggregate, !matches!(**aggregate, Term::Call("values" | "count", _)));
                self.sources.entry(name.clone()).or_default().extend(other.nullable);
            }
            Term::Infix(_, "is" | "is not", _) => {}
            _ => term.parts().into_iter().for_each(|part| self.declare(part, skips_nulls)),
        }
    }

    fn text(&self, name: &str) -> String {
        let mut text = format!("suite: {}\nversion: 1\n", scalar(name));
        if !self.nullable.is_empty() {
            text += &format!("input:\n  nullable: {}\n", list(&self.nullable));
        }
        if !self.sources.is_empty() {
            text += "# Give each of these as --source NAME=PATH.\nsources:\n";
        }
        for (source, nullable) in &self.sources {
            let settings =
                if nullable.is_empty() { "{}".into() } else { format!("{{ nullable: {} }}", list(nullable)) };
            text += &format!("  {source}: {settings}\n");
        }
        text + "cases:\n" + &self.blocks.join("\n")
    }
}

fn keys(case: &Case) -> Vec<(&'static str, String)> {
    let mut keys = Vec::new();
    if let Some(title) = case.title.as_deref().map(str::trim).filter(|title| !title.is_empty()) {
        keys.push(("title", scalar(title)));
    }
    if !case.when.is_empty() {
        keys.push(("when", expression(&Term::all(case.when.clone()))));
    }
    for (key, terms) in [("by", &case.by), ("per", &case.per)] {
        if !terms.is_empty() {
            keys.push((key, expressions(terms)));
        }
    }
    keys.push(rule(&case.rule));
    keys.extend(case.allow.clone().map(|allow| ("allow", allow)));
    if case.incidental {
        keys.push(("incidental", "true".into()));
    }
    keys
}

fn rule(rule: &Rule) -> (&'static str, String) {
    match rule {
        Rule::Each(condition) => ("each", expression(condition)),
        Rule::Overall(condition) => ("overall", expression(condition)),
        Rule::Unique(key) => ("unique", expressions(key)),
        Rule::Sorted { key, descending: false } => ("sorted", expression(key)),
        Rule::Sorted { key, descending: true } => ("sorted", scalar(&format!("{key} desc"))),
        Rule::Fields { relation, names, in_order } => {
            let order = if *in_order { ", in_order: true" } else { "" };
            ("fields", format!("{{ {relation}: {}{order} }}", list(names)))
        }
    }
}

fn expression(term: &Term) -> String {
    scalar(&term.to_string())
}

fn expressions(terms: &[Term]) -> String {
    if let [only] = terms { expression(only) } else { list(terms) }
}

fn list(items: impl IntoIterator<Item = impl ToString>) -> String {
    // Inside brackets a comma would end a scalar that has no quotes.
    let item = |text: String| match scalar(&text) {
        plain if plain == text && text.contains(',') => format!("\"{plain}\""),
        written => written,
    };
    let items: Vec<String> = items.into_iter().map(|text| item(text.to_string())).collect();
    format!("[{}]", items.join(", "))
}
