//! Tries proposed cases with the engine itself, so that none is offered on the word of a profile.

use std::sync::Arc;

use serde_json::Value as Json;

use crate::engine::{GivenTable, GivenTables, Job, PinPolicy, Request};
use crate::error::{Error, Result};
use crate::report::{Outcome, Report};
use crate::suite::Suite;
use crate::suite::spelling::in_flow;
use crate::table::Table;

/// The outcome of each case, which has no id yet. `input` has the settings, and `limits` the threads, memory and time.
pub fn outcomes(cases: &[Json], input: &Json, table: Arc<dyn Table>, limits: &Request) -> Result<Vec<Outcome>> {
    if cases.is_empty() {
        return Ok(Vec::new());
    }
    let lines = cases.iter().enumerate().map(|(number, case)| format!("- {}\n", spell_case(&number.to_string(), case)));
    let text = format!("suite: trial\nversion: 1\ninput: {}\ncases:\n{}", spell(input), lines.collect::<String>());
    let report = check(&Suite::parse(&text, "")?, table, limits)?;
    Ok(report.cases.iter().map(|case| case.outcome).collect())
}

pub fn check(suite: &Suite, table: Arc<dyn Table>, limits: &Request) -> Result<Report> {
    let request = Request {
        tables: GivenTables { output: Some(GivenTable(table)), ..GivenTables::default() },
        pin: PinPolicy::Ignore,
        examples: 0,
        threads: limits.threads,
        memory: limits.memory,
        timeout: limits.timeout,
        started: limits.started,
        ..Request::default()
    };
    limits.may_go_on()?;
    Job::new(suite, &request)?.run()
}

/// A profile is all names and values, and none may be shown where a redacted field could go by another name.
pub fn refuse_masked(report: &Report) -> Result<()> {
    if !report.has_masked_file {
        return Ok(());
    }
    let cause =
        "a file lacks a field under `redact`, or the suite has a view that redacts, so every name and value is masked";
    Err(Error::Usage(format!("{cause}; name only the fields that each file has")))
}

/// A case as YAML on one line.
pub fn spell_case(id: &str, case: &Json) -> String {
    format!("{{id: {}, {}", in_flow(id), &spell(case)[1..])
}

fn spell(value: &Json) -> String {
    match value {
        Json::String(text) => in_flow(text),
        Json::Array(items) => format!("[{}]", items.iter().map(spell).collect::<Vec<_>>().join(", ")),
        Json::Object(members) => {
            let members: Vec<String> = members.iter().map(|(key, value)| format!("{key}: {}", spell(value))).collect();
            format!("{{{}}}", members.join(", "))
        }
        _ => value.to_string(),
    }
}
