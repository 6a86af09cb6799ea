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
    /// Whether there would be enough runs if the damaged reports were among them.
    pub is_from_damage: bool,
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
        let has_value =
            |run: &EarlierRun, name: &String| run.metrics.get(name).is_some_and(|value| *value != Datum::null());
        let count = self.runs.iter().filter(|run| metrics.iter().all(|name| has_value(run, name))).count();
        if count >= at_least {
            return None;
        }
        let needed = words::counted(at_least as u64, "earlier run");
        let with_values = if count < self.runs.len() { " and have a value for its metrics" } else { "" };
        let is_from_damage = count + self.damaged.len() >= at_least;
        let advice = if is_from_damage { "; restore or delete its damaged reports" } else { "" };
        let note = format!("it needs {needed} that passed{with_values}, and the history has {count}{advice}");
        Some(Shortage { note, is_from_damage })
    }
}
