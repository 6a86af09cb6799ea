//! Self-contained pages. The templates escape everything that they are given.

mod charts;

use askama::Template;

use super::{CaseResult, Edit, History, Outcome, Report, words};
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
    let failed = report
        .failed_by_section()
        .into_iter()
        .map(|(section, cases)| (section.map_or("Failed".to_owned(), |name| format!("Failed · {name}")), cases));
    let others =
        [("Blocked", Outcome::Blocked), ("Not applicable", Outcome::NotApplicable), ("Passed", Outcome::Passed)];
    let others = others.map(|(heading, outcome)| {
        (heading.to_owned(), report.cases.iter().filter(|case| case.outcome == outcome).collect::<Vec<_>>())
    });
    let sections = failed.chain(others).filter(|(_, cases)| !cases.is_empty()).collect();
    page(&ReportPage {
        report,
        sections,
        severities: report.cases.iter().filter_map(|case| case.labels.severity.as_deref()).collect(),
    })
}

pub fn render_empty(reason: &Reason) -> String {
    page(&EmptyPage { reason })
}

pub fn render_history(history: &History) -> String {
    page(&HistoryPage { history })
}
