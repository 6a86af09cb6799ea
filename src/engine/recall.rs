//! What a run takes from its history. It is read once, and travels with the request.

use std::path::PathBuf;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::json::{self, Shapes};
use crate::read::PackedRecords;
use crate::report::{Datum, words};
use crate::value::{Arena, Value};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Recall {
    /// The last runs that passed, oldest first.
    pub runs: Vec<EarlierRun>,
    /// The report of an earlier check of this very run.
    pub replaces: Option<String>,
    /// Where the output is, from the history's folder.
    pub output: Option<String>,
    pub seeks_baseline: bool,
    pub baseline: Option<PathBuf>,
    /// Each file that is no report, and why.
    pub damaged: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EarlierRun {
    /// Its run id, or else the name of its report.
    pub name: String,
    pub metrics: IndexMap<String, Datum>,
}

pub struct Shortage {
    pub note: String,
    /// Whether enough runs have taken place, so that waiting would not help.
    pub blocks: bool,
}

impl Recall {
    pub fn run_names(&self) -> Vec<String> {
        self.runs.iter().map(|run| run.name.clone()).collect()
    }

    /// One record for each run, with its metrics as fields.
    pub fn records(&self) -> PackedRecords {
        let arena = Arena::new();
        let mut shapes = Shapes::default();
        let mut records = PackedRecords::default();
        for run in &self.runs {
            let mut members = Vec::new();
            for (name, value) in &run.metrics {
                members.push((name.as_str(), json::parse(value.as_json(), &mut shapes, &arena).unwrap_or(Value::Null)));
            }
            records.push(&Value::Object(&members));
        }
        records
    }

    /// `None` if enough runs have a value for each of these metrics.
    pub fn shortage(&self, metrics: &[String], at_least: usize) -> Option<Shortage> {
        let runs_with = |is_fit: fn(&Datum) -> bool| {
            let has_all = |run: &&EarlierRun| metrics.iter().all(|name| run.metrics.get(name).is_some_and(is_fit));
            self.runs.iter().filter(has_all).count()
        };
        let usable = runs_with(|value| *value != Datum::null() && *value != Datum::masked());
        if usable >= at_least {
            return None;
        }
        let measured = runs_with(|_| true);

        let needed = words::counted(at_least as u64, "earlier run");
        let with_values = if usable < self.runs.len() { " and have a value for its metrics" } else { "" };
        let mut note = format!("it needs {needed} that passed{with_values}, and the history has {usable}");
        if measured > usable {
            note += "; a metric is kept with no value if it is undefined or reads a redacted field";
        }
        if !self.damaged.is_empty() {
            note += "; restore or delete its damaged reports";
        }
        Some(Shortage { note, blocks: measured + self.damaged.len() >= at_least })
    }
}
