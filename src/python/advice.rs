//! The engine's advice names the command's flags. In Python it names the arguments.

use std::sync::LazyLock;

use pyo3::pyfunction;
use regex::Regex;

/// Whole phrases, so that a path or a value which holds a flag's name stays as it is.
const PHRASES: [(&str, &str); 15] = [
    ("with --baseline", "with baseline=PATH"),
    (r"with --source (\S+)=PATH", r#"with sources={"$1": PATH}"#),
    (r"with --param (\S+)=VALUE", r#"with params={"$1": VALUE}"#),
    ("or (use )?--ignore-pin", r#"or ${1}pin="ignore""#),
    ("add that with `regcheck pin`", "add that with regcheck.pin()"),
    (", or use `regcheck sweep`", ""),
    ("add --force", "pass force=True"),
    ("^--(only|slices|now):", "$1:"),
    ("with --history", "with history=PATH"),
    ("add --slices auto", "pass slices='auto'"),
    ("a file for --rejects", "a file for `rejects`"),
    ("^`last-passed`", "the baseline 'last-passed'"),
    ("a file for --violations", "a file for `violations`"),
    ("its --timeout of", "its timeout of"),
    ("raise --memory", "raise `memory`"),
];

static PATTERNS: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
    let compile = |phrase| Regex::new(phrase).expect("the phrases are valid");
    PHRASES.iter().map(|(phrase, python)| (compile(phrase), *python)).collect()
});

#[pyfunction]
pub fn reword(text: &str) -> String {
    let mut text = text.to_owned();
    for (phrase, python) in PATTERNS.iter() {
        text = phrase.replace_all(&text, *python).into_owned();
    }
    text
}
