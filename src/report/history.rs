//! How each case has fared over a series of reports.

use std::path::Path;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::words::{self, printable};
use super::{EmptyResult, FORMAT, Format, Outcome, Report, SuiteIdentity, html, to_json};
use crate::error::{Error, Result};

const HISTORY_FORMAT: u32 = 1;

/// A case that failed in two separate spells within this many judged runs is flapping.
const FLAPPING_WINDOW: usize = 10;
const RUNS_IN_TEXT: usize = 12;

/// What became of a case in one run.
#[derive(Clone, Copy)]
struct RunResult {
    outcome: Outcome,
    violations: u64,
}

/// The cases of a series of JSON reports, oldest first.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct History {
    /// The version of this format.
    pub format: u32,
    /// One for each report.
    pub runs: Vec<HistoryRun>,
    /// Where the suite changed, and which runs were not evaluated.
    pub notes: Vec<String>,
    /// The cases that need attention come first.
    pub cases: Vec<CaseHistory>,
}

/// One report of a series.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct HistoryRun {
    /// The report's file.
    pub report: String,
    /// Its verdict, or `not_evaluated`.
    pub verdict: &'static str,
    /// Its run id.
    pub id: Option<String>,
    /// Its suite, if it was evaluated.
    pub suite: Option<SuiteIdentity>,
}

/// One case over a series.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct CaseHistory {
    /// The suite's name.
    pub suite: String,
    /// The case's id.
    pub id: String,
    /// Where it stands after the last run.
    pub status: Trend,
    /// Its outcome in each run that had it.
    pub outcomes: Vec<Option<Outcome>>,
    /// Its violations in each run that judged it.
    pub violations: Vec<Option<u64>>,
}

/// Where a case stands. Only runs in which it passed or failed count for the first five.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Trend {
    /// It fails, and did not the time before.
    New,
    /// It has failed in two or more separate spells in its last ten judged runs.
    Flapping,
    /// It fails, as it did the time before.
    StillFailing,
    /// The last run blocked it.
    Blocked,
    /// The last run was not evaluated, or did not have this case.
    NotEvaluated,
    /// It passes, and failed the time before.
    Fixed,
    /// It did not apply in the last run.
    NotApplicable,
    /// It passes, and did not fail the time before.
    Passing,
}

fn is_judged(outcome: Outcome) -> bool {
    matches!(outcome, Outcome::Passed | Outcome::Failed)
}

impl Trend {
    fn of(outcomes: &[Option<Outcome>]) -> Trend {
        let judged = outcomes.iter().rev().flatten().filter(|outcome| is_judged(**outcome));
        // The latest run comes first.
        let failed: Vec<bool> = judged.take(FLAPPING_WINDOW).map(|outcome| *outcome == Outcome::Failed).collect();
        let spells = failed.chunk_by(|one, other| one == other).filter(|spell| spell[0]).count();
        match (outcomes.last().copied().flatten(), failed.as_slice()) {
            (None, _) => Trend::NotEvaluated,
            (Some(Outcome::Blocked), _) => Trend::Blocked,
            (Some(Outcome::NotApplicable), _) => Trend::NotApplicable,
            _ if spells > 1 => Trend::Flapping,
            (_, [true, true, ..]) => Trend::StillFailing,
            (_, [true, ..]) => Trend::New,
            (_, [false, true, ..]) => Trend::Fixed,
            _ => Trend::Passing,
        }
    }

    pub(super) fn in_words(self) -> String {
        serde_json::to_value(self).unwrap_or_default().as_str().unwrap_or_default().replace('_', " ")
    }
}

enum StoredResult {
    Evaluated(Box<Report>),
    Empty(EmptyResult),
}

fn read(path: &Path) -> Result<StoredResult> {
    #[derive(Deserialize)]
    struct Head {
        format: u32,
        verdict: String,
    }
    let refuse = |cause: String| Error::Usage(format!("{}: {cause}", path.display()));
    let no_report =
        |cause: serde_json::Error| refuse(format!("it is not a JSON report of regcheck (line {})", cause.line()));
    let bytes = std::fs::read(path).map_err(|cause| refuse(cause.to_string()))?;

    let head: Head = serde_json::from_slice(&bytes).map_err(no_report)?;
    if !(1..=FORMAT).contains(&head.format) {
        return Err(refuse(format!("report format {} needs a newer regcheck", head.format)));
    }
    let stored = if head.verdict == "not_evaluated" {
        serde_json::from_slice(&bytes).map(StoredResult::Empty)
    } else {
        serde_json::from_slice(&bytes).map(StoredResult::Evaluated)
    };
    stored.map_err(no_report)
}

impl History {
    /// Reads JSON reports, oldest first.
    pub fn load(reports: &[impl AsRef<Path>]) -> Result<History> {
        let mut history = History { format: HISTORY_FORMAT, runs: Vec::new(), notes: Vec::new(), cases: Vec::new() };
        // By suite name and case id, with an entry for each run.
        let mut cases: IndexMap<(String, String), Vec<Option<RunResult>>> = IndexMap::new();
        for (number, path) in reports.iter().enumerate() {
            let name = path.as_ref().display().to_string();
            match read(path.as_ref())? {
                StoredResult::Empty(empty) => {
                    history.notes.push(format!("{name} was not evaluated ({})", empty.reason.code));
                    history.runs.push(HistoryRun { report: name, verdict: "not_evaluated", id: None, suite: None });
                }
                StoredResult::Evaluated(report) => {
                    for case in report.cases {
                        let key = (report.suite.name.clone(), case.id);
                        let results = cases.entry(key).or_insert_with(|| vec![None; reports.len()]);
                        results[number] = Some(RunResult { outcome: case.outcome, violations: case.violations });
                    }
                    if let Some(note) = history.suite_change(&name, &report.suite) {
                        history.notes.push(note);
                    }
                    history.runs.push(HistoryRun {
                        report: name,
                        verdict: report.verdict.as_str(),
                        id: report.run.id,
                        suite: Some(report.suite),
                    });
                }
            }
        }
        history.cases = cases.into_iter().map(|((suite, id), results)| CaseHistory::new(suite, id, &results)).collect();
        history.cases.sort_by_key(|case| case.status);
        Ok(history)
    }

    /// A note, if the suite's digest is not the one of its last run.
    fn suite_change(&self, report: &str, now: &SuiteIdentity) -> Option<String> {
        let mut earlier =
            self.runs.iter().rev().filter_map(|run| run.suite.as_ref()).filter(|suite| suite.name == now.name);
        let before = earlier.clone().next()?;
        if before.sha256 == now.sha256 {
            return None;
        }
        let same_version = earlier.find(|suite| suite.version == now.version);
        Some(match same_version.filter(|same| same.sha256 != now.sha256) {
            Some(same) => format!(
                "WARNING: in {report} the suite digest changed under the same version, {} ({:.12} → {:.12})",
                now.version, same.sha256, now.sha256
            ),
            None => format!("in {report} the suite digest changed, from version {} to {}", before.version, now.version),
        })
    }

    /// The history as text, JSON or an HTML timeline. It has no other format.
    pub fn render(&self, format: Format) -> Option<String> {
        match format {
            Format::Text => Some(self.text()),
            Format::Json => Some(to_json(self)),
            Format::Html => Some(html::render_history(self)),
            Format::Junit | Format::Markdown | Format::Prometheus => None,
        }
    }

    pub(super) fn name_of(&self, case: &CaseHistory) -> String {
        if self.cases.iter().all(|other| other.suite == case.suite) {
            case.id.clone()
        } else {
            format!("{}/{}", case.suite, case.id)
        }
    }

    fn text(&self) -> String {
        let names: Vec<String> = self.cases.iter().map(|case| printable(&self.name_of(case))).collect();
        let width = names.iter().map(|name| name.chars().count()).max().unwrap_or(0);
        let reports = words::counted(self.runs.len() as u64, "report");
        let mut lines = vec![format!("{reports}, oldest first; violations in each, or - where there is no count")];
        lines.extend(self.notes.iter().map(|note| printable(note)));
        for (case, name) in self.cases.iter().zip(names) {
            let recent = &case.violations[case.violations.len().saturating_sub(RUNS_IN_TEXT)..];
            let counts: Vec<String> = recent.iter().map(|count| count.map_or("-".to_owned(), words::number)).collect();
            lines.push(format!("{:14}  {name:width$}  {}", case.status.in_words(), counts.join(" → ")));
        }
        lines.join("\n") + "\n"
    }
}

impl CaseHistory {
    fn new(suite: String, id: String, results: &[Option<RunResult>]) -> CaseHistory {
        let mut outcomes = Vec::new();
        let mut violations = Vec::new();
        for result in results {
            let judged = result.filter(|result| is_judged(result.outcome));
            outcomes.push(result.map(|result| result.outcome));
            violations.push(judged.map(|result| result.violations));
        }
        CaseHistory { suite, id, status: Trend::of(&outcomes), outcomes, violations }
    }
}
