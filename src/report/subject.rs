//! What a run was about, for when it has no report to say so.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Redactor;
use crate::store::DatabaseAddress;

/// It tells one run's Prometheus series from another's. Either part may be unknown.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Subject {
    pub suite: Option<String>,
    pub output: Option<String>,
}

impl Subject {
    pub fn new(suite: Option<&str>, outputs: &[PathBuf], redactor: &Redactor) -> Subject {
        let names: Vec<String> =
            outputs.iter().map(|path| redactor.file(&DatabaseAddress::shown(path)).into_owned()).collect();
        Subject { suite: suite.map(str::to_owned), output: Some(names.join(" ")) }
    }

    /// With no suite, there is no telling what it redacts.
    pub fn of_unknown_suite(outputs: &[PathBuf]) -> Subject {
        Subject::new(None, outputs, &Redactor::hiding_everything())
    }
}
