//! What a run was about, for when it has no report to say so.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Redactor;
use crate::store::DatabaseAddress;

/// What a run was about. Any part may be unknown.
#[derive(Clone, Debug, Default, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Subject {
    pub suite: Option<String>,
    pub output: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run_id: Option<String>,
}

impl Subject {
    pub fn new(suite: Option<&str>, outputs: &[PathBuf], redactor: &Redactor) -> Subject {
        let names: Vec<String> =
            outputs.iter().map(|path| redactor.file(&DatabaseAddress::shown(path)).into_owned()).collect();
        Subject { suite: suite.map(str::to_owned), output: Some(names.join(" ")), run_id: None }
    }

    /// The parts that are known, in one line.
    pub fn in_words(&self) -> String {
        let run = self.run_id.as_ref().map(|id| format!("run {id}"));
        super::words::join([self.suite.clone(), run, self.output.clone()].into_iter().flatten(), " · ")
    }

    /// With no suite, there is no telling what it redacts.
    pub fn of_unknown_suite(outputs: &[PathBuf]) -> Subject {
        Subject::new(None, outputs, &Redactor::hiding_everything())
    }
}
