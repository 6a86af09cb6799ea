//! One case: its files, the command that runs on them in an empty folder, and what must come of it.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value as Json;

use crate::folder::Folder;

/// Defines `exits N COMMAND`, which demands that status of the command.
const EXITS: &str = r#"exits() { local wanted=$1 got=0; shift; "$@" || got=$?; test $got = $wanted; }"#;
const NOT_EVALUATED: i32 = 3;

#[derive(Deserialize, Default)]
#[serde(default, deny_unknown_fields)]
pub struct Case {
    pub name: String,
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
    /// Shell commands that must succeed first, and last. They can use `exits`, `$REPO` and `$SHARED`.
    before: String,
    after: String,
    /// Replaces `check suite.yaml out.ENDING`. `flags` are added to it.
    args: Option<String>,
    flags: String,
    exit: Option<Exit>,
    /// The code of the empty result, which implies exit 3.
    reason: Option<String>,
    /// For each case id, its outcome and perhaps its violations.
    cases: BTreeMap<String, String>,
    /// Values at dotted paths of the JSON report.
    report: BTreeMap<String, Json>,
    /// Texts that the two streams must, and must not, hold.
    says: Vec<String>,
    hides: Vec<String>,
}

/// The exit status, or those that are right.
#[derive(Deserialize)]
#[serde(untagged)]
enum Exit {
    One(i32),
    AnyOf(Vec<i32>),
}

/// How a shell command ended.
struct Finished {
    status: i32,
    stdout: String,
    stderr: String,
}

impl Case {
    pub fn needs_public_data(&self) -> bool {
        let mut commands = [&self.before, &self.flags, &self.after].into_iter().chain(&self.args);
        commands.any(|command| command.contains("$SHARED"))
    }

    pub fn run(&self) -> Result<(), String> {
        let folder = Folder::new();
        let args = self.lay_out(&folder);
        succeeds(&folder, "before", &self.before)?;

        let gives_report = args.starts_with("check") || args.starts_with("diff");
        let prints_json = gives_report && !args.contains("--format");
        let format = if prints_json { " --format json" } else { "" };
        let command = format!("regcheck {args}{format}");
        let done = shell(&folder, &command)?;
        self.check_status(&done)?;

        match verdict_for(done.status) {
            None => require(done.stdout.is_empty(), || "standard output is not empty".into())?,
            Some(verdict) if prints_json => {
                self.check_report(&done.stdout, verdict)?;
                let again = shell(&folder, &format!("TZ=Asia/Tokyo {command} --threads 3 --memory 1"))?;
                require(again.stdout == done.stdout, || "a second run gave other bytes".into())?;
            }
            Some(_) => {}
        }
        self.check_texts(&done)?;
        succeeds(&folder, "after", &self.after)
    }

    /// Writes the files, and returns the arguments.
    fn lay_out(&self, folder: &Folder) -> String {
        for (name, text) in &self.files {
            folder.write(name, text);
        }
        if let Some(suite) = &self.suite {
            let short_form = format!("suite: s\nversion: 1\n{}\ncases:\n{suite}\n", self.input);
            folder.write("suite.yaml", if suite.starts_with("suite:") { suite } else { &short_form });
        }
        let data = [
            ("", "out.jsonl", &self.jsonl),
            ("", "out.csv", &self.csv),
            ("", "out.json", &self.json),
            ("--baseline ", "old.jsonl", &self.old_jsonl),
            ("--baseline ", "old.csv", &self.old_csv),
        ];
        let mut args = "check suite.yaml".to_owned();
        for (flag, name, text) in data {
            let Some(text) = text else { continue };
            folder.write(name, text);
            args += &format!(" {flag}{name}");
        }
        format!("{} {}", self.args.as_ref().unwrap_or(&args), self.flags)
    }

    fn check_status(&self, done: &Finished) -> Result<(), String> {
        let wanted = match &self.exit {
            _ if self.reason.is_some() => vec![NOT_EVALUATED],
            Some(Exit::One(status)) => vec![*status],
            Some(Exit::AnyOf(statuses)) => statuses.clone(),
            None => return Err("the case has neither `exit` nor `reason`".into()),
        };
        require(wanted.contains(&done.status), || {
            format!("exit {}, not {wanted:?}: {:.1500}{:.1500}", done.status, done.stderr, done.stdout)
        })
    }

    fn check_report(&self, stdout: &str, verdict: &str) -> Result<(), String> {
        let report: Json = serde_json::from_str(stdout).map_err(|error| format!("the report is not JSON: {error}"))?;
        require(report["verdict"] == verdict, || {
            format!("the verdict {} does not go with the exit status", report["verdict"])
        })?;
        let results = report["cases"].as_array().ok_or("the report has no cases")?;
        for (id, wanted) in &self.cases {
            let result = results.iter().find(|result| result["id"] == **id).ok_or(format!("no case {id}"))?;
            let outcome = result["outcome"].as_str().unwrap_or_default();
            let counted = format!("{outcome} {}", result["violations"]);
            require(wanted == outcome || *wanted == counted, || {
                format!("{id} is {counted}, not {wanted}: {}", result["note"])
            })?;
        }
        let absent = Json::from("<absent>");
        for (path, wanted) in &self.report {
            let pointer = format!("/{}", path.replace('.', "/"));
            let found = report.pointer(&pointer).unwrap_or(&absent);
            require(is_same(found, wanted), || format!("{path} is {found}, not {wanted}"))?;
        }
        Ok(())
    }

    fn check_texts(&self, done: &Finished) -> Result<(), String> {
        if let Some(code) = &self.reason {
            let gives_reason = done.stderr.contains(&format!("not evaluated ({code})"));
            require(gives_reason, || format!("the reason is not {code}: {:.1500}", done.stderr))?;
        }
        let both = format!("{}{}", done.stdout, done.stderr);
        for text in &self.says {
            require(both.contains(text), || format!("does not say {text:?}: {both:.1500}"))?;
        }
        for text in &self.hides {
            require(!both.contains(text), || format!("shows {text:?}"))?;
        }
        Ok(())
    }
}

/// The verdict that goes with an exit status. The other statuses come with no report.
fn verdict_for(status: i32) -> Option<&'static str> {
    match status {
        0 => Some("passed"),
        1 => Some("failed"),
        4 => Some("inconclusive"),
        _ => None,
    }
}

/// Equality in which `1` is `1.0`.
fn is_same(found: &Json, wanted: &Json) -> bool {
    if found.is_f64() || wanted.is_f64() { found.as_f64() == wanted.as_f64() } else { found == wanted }
}

fn shell(folder: &Folder, command: &str) -> Result<Finished, String> {
    let output = folder.shell(&format!("{EXITS}\n{command}"));
    let stdout = String::from_utf8_lossy(&output.stdout).into_owned();
    let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
    let status = output.status.code().ok_or_else(|| format!("{}: {stderr:.1500}", output.status))?;
    Ok(Finished { status, stdout, stderr })
}

fn succeeds(folder: &Folder, name: &str, command: &str) -> Result<(), String> {
    let done = shell(folder, command)?;
    require(done.status == 0, || format!("`{name}` failed: {}", done.stderr))
}

fn require(holds: bool, otherwise: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(otherwise()) }
}
