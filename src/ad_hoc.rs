//! The suites that `diff` and `init` make for themselves, from arguments.

use serde::Deserialize;
use serde_json::{Map, Value as Json, json};

use crate::error::{Error, Result};
use crate::suite::Suite;

/// Keys of `input`, each with its value as YAML on one line.
#[derive(Clone, Default, Deserialize)]
pub struct InputSettings(Vec<(String, String)>);

impl InputSettings {
    /// From `--input KEY=VALUE`. A list or a mapping is YAML, and any other value is taken as it stands.
    pub fn from_arguments(pairs: &[(String, String)]) -> InputSettings {
        let as_yaml = |value: &String| {
            let is_plain = ["true", "false"].contains(&value.as_str()) || value.parse::<u32>().is_ok();
            if is_plain || value.starts_with(['[', '{']) { value.clone() } else { json!(value).to_string() }
        };
        InputSettings(pairs.iter().map(|(key, value)| (key.clone(), as_yaml(value))).collect())
    }

    pub fn entries(&self) -> &[(String, String)] {
        &self.0
    }

    pub fn add(&mut self, key: &str, yaml: String) {
        self.0.push((key.to_owned(), yaml));
    }

    pub fn has(&self, key: &str) -> bool {
        self.0.iter().any(|(own, _)| own == key)
    }

    /// A suite with these settings and one case.
    pub fn suite(&self, name: &str, case: &Json) -> Result<Suite> {
        let entries: Vec<String> = self.0.iter().map(|(key, value)| format!("{}: {value}", json!(key))).collect();
        let text = format!(r#"{{"suite":"{name}","version":"1","input":{{{}}},"cases":[{case}]}}"#, entries.join(", "));
        // There is no file to quote, so only the first line of a complaint makes sense.
        let first_line =
            |error: Error| Error::InvalidSuite(error.to_string().lines().next().unwrap_or_default().to_owned());
        Suite::parse(&text, "").map_err(first_line)
    }
}

#[derive(Deserialize)]
pub struct DiffSettings {
    pub key: Vec<String>,
    /// The options of `unchanged`. Those that are empty were not given.
    pub options: Map<String, Json>,
    pub input: InputSettings,
}

impl DiffSettings {
    pub fn suite(mut self) -> Result<Suite> {
        self.options.retain(|name, setting| name == "within" || *setting != json!([]) && *setting != json!({}));
        let case = json!({"id": "unchanged", "unchanged": self.options});
        if !self.key.is_empty() {
            self.input.0.push(("key".into(), json!(self.key).to_string()));
        }
        self.input.suite("diff", &case)
    }
}
