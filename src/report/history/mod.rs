//! How each case and metric has fared over a series of reports.

mod text;
mod trend;

use std::path::Path;

use indexmap::IndexMap;
use serde::Serialize;
pub use trend::Trend;

use super::{Archive, Datum, Format, Input, KeptRun, Outcome, Report, SuiteIdentity, html, to_json};
use crate::error::{Error, Result};
use crate::store::Location;

const HISTORY_FORMAT: u32 = 1;
/// A baseline that changes more often moves with the runs, and gets one note for all.
const BASELINE_NOTES: usize = 3;

/// The cases of a series of JSON reports, oldest first.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct History {
    /// The version of this format.
    pub format: u32,
    /// One for each report.
    pub runs: Vec<HistoryRun>,
    /// Where the suite or the baseline changed, which runs were not evaluated, and which reports are damaged.
    pub notes: Vec<String>,
    /// The cases that need attention come first.
    pub cases: Vec<CaseHistory>,
    /// In the order of their suites.
    pub metrics: Vec<MetricHistory>,
}

/// One report of a series.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct HistoryRun {
    /// The report's file.
    pub report: String,
    /// Its run id, or else its time and output, or else its file.
    pub label: String,
    /// Its verdict, or `not_evaluated`.
    pub verdict: &'static str,
    /// Its run id.
    pub id: Option<String>,
    /// Its suite, if it was evaluated.
    pub suite: Option<SuiteIdentity>,
    /// Where its baseline was, if that had other bytes than the one before.
    pub new_baseline: Option<String>,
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
    /// The label of the run since which it has not passed, if it fails.
    pub failing_since: Option<String>,
    /// Its outcome in each run that had it.
    pub outcomes: Vec<Option<Outcome>>,
    /// Its violations in each run that judged it.
    pub violations: Vec<Option<u64>>,
}

/// One metric over a series.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct MetricHistory {
    /// The suite's name.
    pub suite: String,
    /// The metric's name.
    pub name: String,
    /// Its value in each run that had it.
    pub values: Vec<Option<Datum>>,
}

/// By suite and name, with an entry for each run.
type Series<'r, T> = IndexMap<(&'r String, &'r String), Vec<Option<T>>>;

fn series<'r, T: Clone>(runs: &'r [KeptRun], entries: impl Fn(&'r Report) -> Vec<(&'r String, T)>) -> Series<'r, T> {
    let mut series = Series::new();
    for (number, report) in runs.iter().enumerate().filter_map(|(number, run)| Some((number, run.report()?))) {
        for (name, entry) in entries(report) {
            series.entry((&report.suite.name, name)).or_insert_with(|| vec![None; runs.len()])[number] = Some(entry);
        }
    }
    series
}

fn baseline_of(report: &Report) -> Option<&Input> {
    report.inputs.iter().skip(1).find(|input| input.name == "baseline")
}

/// Two baselines that were hashed by different functions are told apart only by their sizes.
fn is_same_baseline(one: &Input, other: &Input) -> bool {
    let mut files = one.files.iter().zip(&other.files);
    one.values_digest == other.values_digest
        && one.files.len() == other.files.len()
        && !files.any(|(one, other)| one.contradicts(other))
}

impl History {
    /// Reads JSON reports, oldest first. A folder or a URL stands for all runs of that history.
    pub fn load(reports: &[impl AsRef<Path>]) -> Result<History> {
        let mut runs = Vec::new();
        let mut notes = Vec::new();
        for path in reports.iter().map(AsRef::as_ref) {
            let name = path.display().to_string();
            let refuse = |cause: String| Error::Usage(format!("{name}: {cause}"));
            if path.is_dir() || Location::is_url(path) {
                let archive = Archive::open(path)?;
                if archive.runs.is_empty() && archive.damaged.is_empty() {
                    return Err(refuse("this history has no runs yet".into()));
                }
                notes.extend(archive.damaged.iter().map(|damage| format!("WARNING: the history leaves out {damage}")));
                runs.extend(archive.runs);
            } else {
                let bytes = std::fs::read(path).map_err(|cause| refuse(cause.to_string()))?;
                runs.push(KeptRun::parse(&name, &bytes).map_err(refuse)?);
            }
        }

        let mut history =
            History { format: HISTORY_FORMAT, runs: Vec::new(), notes, cases: Vec::new(), metrics: Vec::new() };
        history.add_runs(&runs);
        history.add_baseline_notes();
        history.add_cases(&runs);
        let metrics =
            series(&runs, |report| report.metrics.iter().map(|(name, value)| (name, value.clone())).collect());
        for ((suite, name), values) in metrics {
            history.metrics.push(MetricHistory { suite: suite.clone(), name: name.clone(), values });
        }
        Ok(history)
    }

    fn add_runs(&mut self, runs: &[KeptRun]) {
        // Each suite's last.
        let mut baselines: IndexMap<&String, &Input> = IndexMap::new();
        for run in runs {
            let label = run.label();
            let name = if run.checked_at().is_some() { &label } else { &run.name };
            let mut new_baseline = None;
            match run.outcome() {
                Err(reason) => self.notes.push(format!("{name} was not evaluated ({})", reason.code)),
                Ok(report) => {
                    self.notes.extend(self.suite_change(name, &report.suite));
                    if let Some(baseline) = baseline_of(report) {
                        let last = baselines.insert(&report.suite.name, baseline);
                        new_baseline =
                            last.filter(|last| !is_same_baseline(last, baseline)).map(|_| baseline.location.clone());
                    }
                }
            }
            self.runs.push(HistoryRun {
                report: run.name.clone(),
                label,
                verdict: run.report().map_or("not_evaluated", |report| report.verdict.as_str()),
                id: run.id().cloned(),
                suite: run.report().map(|report| report.suite.clone()),
                new_baseline,
            });
        }
    }

    fn add_baseline_notes(&mut self) {
        let changes = self.runs.iter().filter_map(|run| Some((&run.label, run.new_baseline.as_ref()?)));
        let mut notes: Vec<String> =
            changes.map(|(run, place)| format!("in {run} the baseline changed, to {place}")).collect();
        if let count @ BASELINE_NOTES.. = notes.len().saturating_sub(1) {
            notes.drain(..count);
            notes[0] += &format!("; it had changed {count} times before");
        }
        self.notes.extend(notes);
    }

    fn add_cases(&mut self, runs: &[KeptRun]) {
        for ((suite, id), results) in series(runs, |report| report.cases.iter().map(|case| (&case.id, case)).collect())
        {
            let outcomes: Vec<Option<Outcome>> = results.iter().map(|case| case.map(|case| case.outcome)).collect();
            let judged = results.iter().map(|case| case.filter(|case| trend::is_judged(case.outcome)));
            // Another suite's later run says nothing of this case.
            let last_own = runs.iter().rposition(|run| run.suite().is_none_or(|name| name == suite)).unwrap_or(0);
            self.cases.push(CaseHistory {
                suite: suite.clone(),
                id: id.clone(),
                status: Trend::of(&outcomes[..=last_own]),
                failing_since: trend::failing_since(&outcomes).map(|run| self.runs[run].label.clone()),
                violations: judged.map(|case| case.map(|case| case.violations)).collect(),
                outcomes,
            });
        }
        self.cases.sort_by_key(|case| case.status);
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
            Format::Text => Some(text::render(self)),
            Format::Json => Some(to_json(self)),
            Format::Html => Some(html::render_history(self)),
            Format::Junit | Format::Markdown | Format::Prometheus => None,
        }
    }

    /// A case's or a metric's name, with that of its suite if there are several.
    pub(super) fn name_of(&self, suite: &str, name: &str) -> String {
        if self.cases.iter().all(|case| case.suite == suite) { name.to_owned() } else { format!("{suite}/{name}") }
    }
}
