//! The manual's tables and the suite's JSON Schema, held against the code.

use std::collections::BTreeSet;

use super::SUITE_KEYS;
use super::case::{CASE_KEYS, KINDS};
use super::input::{INPUT_KEYS, SOURCE_KEYS};
use crate::cases::{Fields, Transitions, unchanged};
use crate::expr::{FUNCTIONS, TESTS};
use crate::fold::AGGREGATES;
use crate::syntax::{Content, Node};

/// The page with these rows in the table that has this header.
fn with_table<'r>(page: &str, header: &str, rows: impl Iterator<Item = (&'r str, &'r str)>) -> String {
    let start = format!("{header}\n|---|---|\n");
    let (before, rest) = page.split_once(&start).unwrap();
    let (_, after) = rest.split_once("\n\n").unwrap();
    let rows: String = rows.map(|(usage, summary)| format!("| `{usage}` | {summary} |\n")).collect();
    format!("{before}{start}{rows}\n{after}")
}

#[test]
fn the_manuals_tables_come_from_the_code() {
    let path = "docs/expressions.md";
    let manual = std::fs::read_to_string(path).unwrap();
    let tests = TESTS.iter().map(|(name, _, summary)| (*name, *summary));
    let functions = FUNCTIONS.iter().map(|function| (function.usage, function.summary));
    let aggregates = AGGREGATES.iter().map(|aggregate| (aggregate.usage, aggregate.summary));

    let mut current = with_table(&manual, "| `x is …` | true of |", tests);
    current = with_table(&current, "| function | result |", functions);
    current = with_table(&current, "| aggregate | result |", aggregates);
    if std::env::var_os("UPDATE").is_some() {
        return std::fs::write(path, current).unwrap();
    }
    assert!(manual == current, "{path} is stale; run the tests with UPDATE=1");
}

fn schema() -> serde_json::Value {
    serde_json::from_str(&std::fs::read_to_string("docs/suite.schema.json").unwrap()).unwrap()
}

#[test]
fn the_suite_schema_and_the_manual_have_the_loaders_keys() {
    let manual = ["suites", "inputs", "baselines", "history"]
        .map(|page| std::fs::read_to_string(format!("docs/{page}.md")).unwrap())
        .concat();
    let places = [
        ("", SUITE_KEYS.to_vec()),
        ("/properties/history", super::history::HISTORY_KEYS.to_vec()),
        ("/definitions/input", INPUT_KEYS.to_vec()),
        ("/definitions/source", [&INPUT_KEYS[1..], &SOURCE_KEYS].concat()),
        ("/definitions/case", [&CASE_KEYS[..], &KINDS].concat()),
        ("/definitions/fields", Fields::KEYS.to_vec()),
        ("/definitions/transitions", Transitions::KEYS.to_vec()),
        ("/definitions/unchanged", unchanged::Options::KEYS.to_vec()),
    ];
    let schema = schema();
    for (place, keys) in places {
        let listed = schema.pointer(&format!("{place}/properties")).unwrap().as_object().unwrap();
        let listed: BTreeSet<&str> = listed.keys().map(String::as_str).collect();
        assert_eq!(listed, keys.iter().copied().collect(), "{place}");
        for key in keys {
            assert!(manual.contains(&format!("`{key}")), "the manual lacks `{key}`");
        }
    }
}

fn to_json(node: &Node) -> serde_json::Value {
    match &node.content {
        Content::Scalar { text, plain } => text.parse().ok().filter(|_| *plain).unwrap_or_else(|| text.as_str().into()),
        Content::List(items) => items.iter().map(to_json).collect(),
        Content::Map(entries) => entries.iter().map(|(key, value)| (key.string().unwrap(), to_json(value))).collect(),
    }
}

#[test]
fn the_worked_suites_are_valid_under_the_suite_schema() {
    let validator = jsonschema::validator_for(&schema()).unwrap();
    for path in std::fs::read_dir("suites").unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_file()) {
        let suite = to_json(&super::files::read(&path).unwrap());
        assert!(validator.is_valid(&suite), "{}: {}", path.display(), validator.validate(&suite).unwrap_err());
    }
}
