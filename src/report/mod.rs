//! The result model, and a file for each way to render it.

mod archive;
mod audit;
mod evidence;
mod export;
mod history;
mod html;
mod invisible;
mod junit;
mod markdown;
mod metrics;
mod model;
mod prometheus;
mod redactor;
pub(crate) mod spreadsheet;
mod subject;
mod text;
mod text_diff;
pub(crate) mod words;

use std::path::Path;

pub(crate) use archive::{Archive, KeptRun};
pub use audit::{Audit, Fault, PlantedFault};
pub use evidence::{Changes, Datum, Difference, Edit, Example, FieldChanges, Flip, Place};
pub(crate) use export::Export;
pub use history::{CaseHistory, History, HistoryRun, MetricHistory, Trend};
pub(crate) use model::FORMAT;
pub use model::{
    CaseResult, ExpectationResult, Failure, Input, Labels, Outcome, PinStatus, Rate, Report, Run, Slice, Spread,
    SuiteIdentity, Summary, Verdict,
};
pub(crate) use redactor::{Clearance, QUOTED_CAUSE, Redactor};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub(crate) use subject::Subject;

use crate::error::Reason;

/// A way to render a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
#[allow(missing_docs)]
pub enum Format {
    Text,
    Json,
    Junit,
    Markdown,
    Html,
    Prometheus,
}

impl Format {
    const ALL: [Format; 6] =
        [Format::Text, Format::Json, Format::Junit, Format::Markdown, Format::Html, Format::Prometheus];

    /// The file ending that stands for this format.
    pub fn ending(self) -> &'static str {
        match self {
            Format::Text => "txt",
            Format::Json => "json",
            Format::Junit => "xml",
            Format::Markdown => "md",
            Format::Html => "html",
            Format::Prometheus => "prom",
        }
    }

    /// Whether the text starts as a report or the empty result does in this format.
    pub(crate) fn could_have_written(self, text: &str) -> bool {
        let first_line = text.lines().next().unwrap_or_default();
        match self {
            Format::Text => first_line.starts_with("not evaluated (") || first_line.contains(" · digest "),
            Format::Json => {
                serde_json::from_str::<Report>(text).is_ok() || serde_json::from_str::<EmptyResult>(text).is_ok()
            }
            Format::Junit => text.lines().nth(1).is_some_and(|line| line.starts_with("<testsuites name=\"regcheck\"")),
            Format::Markdown => {
                first_line == "## NOT EVALUATED" || text.lines().nth(2).is_some_and(|line| line.contains(" · digest "))
            }
            Format::Html => first_line == "<!doctype html>" && text.contains(" data-verdict=\""),
            Format::Prometheus => first_line.starts_with("# HELP regcheck_verdict "),
        }
    }

    /// The format that a file's ending stands for.
    pub fn of_path(path: &Path) -> Option<Format> {
        let ending = path.extension()?;
        Format::ALL.into_iter().find(|format| ending.eq_ignore_ascii_case(format.ending()))
    }
}

/// What a report file holds in place of a report.
#[derive(Serialize, Deserialize, JsonSchema)]
struct EmptyResult {
    format: u32,
    verdict: NotEvaluated,
    reason: Reason,
    /// Only in a history.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    subject: Option<Subject>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum NotEvaluated {
    NotEvaluated,
}

fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string_pretty(value).expect("the model has only string keys") + "\n"
}

impl Report {
    /// Whether the verdict is a pass.
    pub fn passed(&self) -> bool {
        self.verdict == Verdict::Passed
    }

    /// The report in this format. The same report always gives the same bytes.
    pub fn render(&self, format: Format) -> String {
        match format {
            Format::Text => anstream::adapter::strip_str(&text::render(self)).to_string(),
            Format::Json => to_json(self),
            Format::Junit => junit::render(self),
            Format::Markdown => markdown::render(self),
            Format::Html => html::render(self),
            Format::Prometheus => prometheus::render(self),
        }
    }

    /// The text format, with a terminal's colours.
    pub fn render_in_colour(&self) -> String {
        text::render(self)
    }

    /// The JSON Schema of a report file, which holds a report or the empty result.
    pub fn json_schema() -> String {
        /// A regcheck report, or the empty result.
        #[derive(JsonSchema)]
        #[serde(untagged)]
        #[expect(dead_code, reason = "only its schema is used")]
        enum ReportFile {
            Report(Box<Report>),
            Empty(EmptyResult),
        }
        to_json(&schemars::schema_for!(ReportFile))
    }
}

impl Reason {
    /// The empty result in this format, for a report file.
    pub fn render(&self, format: Format) -> String {
        self.render_about(&Subject::default(), format)
    }

    /// In a history, the empty result has to say which run it is of.
    pub(crate) fn render_for_history(&self, subject: Subject) -> String {
        self.to_json(Some(subject))
    }

    fn to_json(&self, subject: Option<Subject>) -> String {
        to_json(&EmptyResult { format: FORMAT, verdict: NotEvaluated::NotEvaluated, reason: self.clone(), subject })
    }

    pub(crate) fn render_about(&self, subject: &Subject, format: Format) -> String {
        match format {
            Format::Text => words::not_evaluated(self) + "\n",
            Format::Json => self.to_json(None),
            Format::Junit => junit::render_empty(self),
            Format::Markdown => markdown::render_empty(self, subject),
            Format::Html => html::render_empty(self, subject),
            Format::Prometheus => prometheus::render_empty(self, subject),
        }
    }
}
