//! Self-contained pages. The templates escape everything that they are given.

mod charts;

use askama::Template;
use indexmap::{IndexMap, IndexSet};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::invisible::{reveal, reveal_change};
use super::{Audit, CaseResult, Datum, Edit, Failure, History, Outcome, Report, Subject, metrics, words};
use crate::error::Reason;

const STYLE: &str = include_str!("style.css");
const SCRIPT: &str = include_str!("filter.js");
const LONG_TEXT: usize = 100;
const FIELDS_SHOWN: usize = 30;
/// A report with more cases starts with a map of them.
const FEW_CASES: usize = 12;
const ESCAPED_IN_ANCHOR: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

#[derive(Template)]
#[template(path = "report.html")]
struct ReportPage<'p> {
    report: &'p Report,
    /// Each heading, and its cases.
    sections: Vec<(String, Vec<&'p CaseResult>)>,
    severities: IndexSet<&'p str>,
    blocked: IndexMap<&'p str, Vec<&'p CaseResult>>,
}

#[derive(Template)]
#[template(path = "empty.html")]
struct EmptyPage<'p> {
    reason: &'p Reason,
    subject: &'p Subject,
}

#[derive(Template)]
#[template(path = "history.html")]
struct HistoryPage<'p> {
    history: &'p History,
}

#[derive(Template)]
#[template(path = "audit.html")]
struct AuditPage<'p> {
    audit: &'p Audit,
}

impl ReportPage<'_> {
    fn has_overview(&self) -> bool {
        self.report.cases.len() > FEW_CASES
    }

    fn is_open(&self, case: &CaseResult) -> bool {
        case.outcome != Outcome::Passed || case.note.is_some() || case.violations > 0
    }

    /// How many violations of a case the page does not hold, and a search cannot find.
    fn omitted(&self, case: &CaseResult) -> u64 {
        let omitted = |failure: &Failure| failure.violations.saturating_sub(failure.examples.len() as u64);
        self.report.unmet(case).map(omitted).sum()
    }
}

fn anchor(case: &CaseResult) -> String {
    format!("case-{}", utf8_percent_encode(&case.id, ESCAPED_IN_ANCHOR))
}

/// A text that is long or has several lines, which is shown as a block.
fn prose(value: &Datum) -> Option<String> {
    let text = value.as_plain();
    let is_prose = value.as_json().starts_with('"') && (text.len() > LONG_TEXT || text.trim().contains('\n'));
    is_prose.then(|| reveal(&text).replace('\r', "␍"))
}

fn page(template: &impl Template) -> String {
    let text = template.render().expect("a page can be written to memory");
    text.lines().map(|line| words::printable(line) + "\n").collect()
}

pub fn render(report: &Report) -> String {
    let mut sections = Vec::new();
    for (section, cases) in report.failed_by_section() {
        let heading = section.map_or("Failed".to_owned(), |name| format!("Failed · {name}"));
        sections.push((heading, cases));
    }
    let others =
        [("Blocked", Outcome::Blocked), ("Not applicable", Outcome::NotApplicable), ("Passed", Outcome::Passed)];
    for (heading, outcome) in others {
        let cases: Vec<&CaseResult> = report.cases_with(outcome).collect();
        if !cases.is_empty() {
            sections.push((heading.to_owned(), cases));
        }
    }
    let blocked = Report::by_note(report.cases_with(Outcome::Blocked));
    page(&ReportPage { report, sections, severities: report.severities(), blocked })
}

pub fn render_empty(reason: &Reason, subject: &Subject) -> String {
    page(&EmptyPage { reason, subject })
}

pub fn render_history(history: &History) -> String {
    page(&HistoryPage { history })
}

pub fn render_audit(audit: &Audit) -> String {
    page(&AuditPage { audit })
}
