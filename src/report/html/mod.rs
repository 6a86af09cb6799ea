//! Self-contained pages. The templates escape everything that they are given.

mod charts;

use askama::Template;

use super::{CaseResult, Edit, History, Outcome, Report, metrics, words};
use crate::error::Reason;

const STYLE: &str = include_str!("style.css");
const SCRIPT: &str = include_str!("filter.js");

#[derive(Template)]
#[template(path = "report.html")]
struct ReportPage<'p> {
    report: &'p Report,
    /// Each heading, and its cases.
    sections: Vec<(String, Vec<&'p CaseResult>)>,
    severities: indexmap::IndexSet<&'p str>,
}

#[derive(Template)]
#[template(path = "empty.html")]
struct EmptyPage<'p> {
    reason: &'p Reason,
}

#[derive(Template)]
#[template(path = "history.html")]
struct HistoryPage<'p> {
    history: &'p History,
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
    page(&ReportPage { report, sections, severities: report.severities() })
}

pub fn render_empty(reason: &Reason) -> String {
    page(&EmptyPage { reason })
}

pub fn render_history(history: &History) -> String {
    page(&HistoryPage { history })
}
