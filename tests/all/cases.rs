//! Runs the command on the cases in `tests/cases`, each in an empty folder.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value as Json;

use crate::support::{Folder, shared};

#[derive(Deserialize, Default)]
#[serde(default, deny_unknown_fields)]
struct Case {
    name: String,
    /// The items under `cases:`, or a whole suite if it starts with `suite:`.
    suite: Option<String>,
    /// More top-level YAML for the short form.
    input: String,
    /// Written as `out.ENDING`, and checked.
    jsonl: Option<String>,
    csv: Option<String>,
    json: Option<String>,
    /// Written as `old.ENDING`, the baseline.
    old_jsonl: Option<String>,
    old_csv: Option<String>,
    files: BTreeMap<String, String>,
    /// Shell commands that must succeed first, and last.
    before: String,
    after: String,
    /// Replaces `check suite.yaml out.ENDING`. `flags` are added to it.
    args: Option<String>,
    flags: String,
    exit: Option<i32>,
    /// The code of the empty result.
    reason: Option<String>,
    /// For each case id, its outcome and perhaps its violations.
    cases: BTreeMap<String, String>,
    /// Values at dotted paths of the JSON report.
    report: BTreeMap<String, Json>,
    /// Texts that the two streams must, and must not, hold.
    says: Vec<String>,
    hides: Vec<String>,
}

fn require(holds: bool, otherwise: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(otherwise()) }
}

impl Case {
    /// Writes the files, and returns the arguments.
    fn lay_out(&self, folder: &Folder) -> String {
        let mut args = "check suite.yaml".to_owned();
        if let Some(suite) = &self.suite {
            let head = if suite.starts_with("suite:") {
                String::new()
            } else {
                format!("suite: s\nversion: 1\n{}\ncases:\n", self.input)
            };
            folder.write("suite.yaml", head + suite);
        }
        let data = [
            ("out.jsonl", &self.jsonl),
            ("out.csv", &self.csv),
            ("out.json", &self.json),
            ("old.jsonl", &self.old_jsonl),
            ("old.csv", &self.old_csv),
        ];
        for (name, text) in data.into_iter().filter_map(|(name, text)| Some((name, text.as_ref()?))) {
            folder.write(name, text);
            args += &format!(" {}{name}", if name.starts_with("old") { "--baseline " } else { "" });
        }
        self.files.iter().for_each(|(name, text)| _ = folder.write(name, text));
        format!("{} {}", self.args.as_ref().unwrap_or(&args), self.flags)
    }

    fn run(&self) -> Result<(), String> {
        let folder = Folder::new();
        let args = self.lay_out(&folder);
        let succeeds = |name: &str, command: &str| {
            let done = folder.shell(command);
            require(done.status.success(), || format!("`{name}` failed: {}", String::from_utf8_lossy(&done.stderr)))
        };
        succeeds("before", &self.before)?;
        let prints_json = (args.starts_with("check") || args.starts_with("diff")) && !args.contains("--format");
        let command = format!("regcheck {args}{}", if prints_json { " --format json" } else { "" });
        let done = folder.shell(&command);
        let (out, both) = (
            String::from_utf8_lossy(&done.stdout),
            String::from_utf8_lossy(&[&done.stdout[..], &done.stderr].concat()).into_owned(),
        );
        let exit = self.exit.unwrap_or(3);
        require(done.status.code() == Some(exit), || format!("{}, not {exit}: {both:.1500}", done.status))?;
        require(!matches!(exit, 2 | 3) || out.is_empty(), || "standard output is not empty".into())?;
        if prints_json && !matches!(exit, 2 | 3) {
            self.check_report(&serde_json::from_str(&out).map_err(|error| error.to_string())?)?;
            let again = folder.shell(&format!("TZ=Asia/Tokyo {command} --threads 3 --memory 1"));
            require(again.stdout == done.stdout, || "a second run gave other bytes".into())?;
        }
        let reason = self.reason.iter().map(|code| format!("not evaluated ({code})"));
        reason
            .chain(self.says.clone())
            .try_for_each(|text| require(both.contains(&text), || format!("does not say {text:?}: {both:.1500}")))?;
        self.hides.iter().try_for_each(|text| require(!both.contains(text), || format!("shows {text:?}")))?;
        succeeds("after", &self.after)
    }

    fn check_report(&self, report: &Json) -> Result<(), String> {
        for (id, wanted) in &self.cases {
            let case = report["cases"]
                .as_array()
                .unwrap()
                .iter()
                .find(|case| case["id"] == **id)
                .ok_or(format!("no case {id}"))?;
            let found = format!("{} {} ", case["outcome"].as_str().unwrap(), case["violations"]);
            require(found.starts_with(&format!("{wanted} ")), || {
                format!("{id} is {found}, not {wanted}: {}", case["note"])
            })?;
        }
        self.report.iter().try_for_each(|(path, wanted)| {
            let found = report.pointer(&format!("/{}", path.replace('.', "/"))).cloned().unwrap_or("<absent>".into());
            require(found == *wanted, || format!("{path} is {found}, not {wanted}"))
        })
    }
}

fn run_file(name: &str) {
    let text = std::fs::read_to_string(format!("tests/cases/{name}.toml")).unwrap();
    let cases = toml::from_str::<BTreeMap<String, Vec<Case>>>(&text).unwrap().remove("case").unwrap();
    let can_run = |case: &&Case| {
        !(case.before.contains("$SHARED") || case.args.iter().any(|args| args.contains("$SHARED")))
            || shared("real").is_some()
    };
    let faults: Vec<String> =
        cases.iter().filter(can_run).filter_map(|case| Some(format!("{}: {}", case.name, case.run().err()?))).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

macro_rules! case_files {
    ($($name:ident),*) => { $(#[test] fn $name() { run_file(stringify!($name)); })* };
}

case_files!(core, language, baseline, inputs, reports, edges, limits, stored);
