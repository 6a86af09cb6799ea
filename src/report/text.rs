//! The terminal report.

use anstyle::{AnsiColor, Style};

use super::{CaseResult, Changes, Example, Failure, Outcome, Report, Verdict, metrics, words};

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const RED: Style = AnsiColor::Red.on_default().bold();
const GREEN: Style = AnsiColor::Green.on_default().bold();
const YELLOW: Style = AnsiColor::Yellow.on_default().bold();
const PLAIN: Style = Style::new();
const FIELDS_SHOWN: usize = 12;

#[derive(Default)]
struct Page(String);

impl Page {
    /// All text passes through here, so no data reaches the terminal as it is.
    fn line(&mut self, indent: usize, parts: &[(Style, &str)]) {
        let shown = parts
            .iter()
            .filter(|(_, text)| !text.is_empty())
            .map(|(style, text)| format!("{style}{}{style:#}", words::printable(text)));
        let line = shown.collect::<Vec<_>>().join("  ");
        if !line.is_empty() {
            self.0 += &" ".repeat(indent);
            self.0 += &line;
        }
        self.0.push('\n');
    }

    fn gap(&mut self) {
        if !self.0.ends_with("\n\n") {
            self.0.push('\n');
        }
    }

    fn case(&mut self, report: &Report, case: &CaseResult, style: Style, word: &str) {
        let mut labels = Vec::new();
        if let Some(severity) = &case.labels.severity {
            labels.push(format!("[{severity}]"));
        }
        if case.incidental {
            labels.push("[incidental]".to_owned());
        }
        let labels = labels.join(" ");
        let title = case.labels.title.as_deref().unwrap_or_default();
        self.line(0, &[(style, word), (BOLD, &case.id), (style, &labels), (PLAIN, title), (DIM, &words::extent(case))]);

        for failure in report.unmet(case) {
            self.failure(failure, case);
        }
        if let Some(note) = &case.note {
            self.line(2, &[(YELLOW, "note"), (PLAIN, note)]);
        }
        self.gap();
    }

    fn failure(&mut self, failure: &Failure, case: &CaseResult) {
        let count = if failure.violations == case.violations {
            String::new()
        } else {
            words::counted(failure.violations, "violation")
        };
        let place = words::suite_place(failure);
        self.line(
            2,
            &[(DIM, "expected"), (BOLD, &words::expectation(&failure.expected, case)), (DIM, &place), (DIM, &count)],
        );
        for slice in &failure.slices {
            self.line(2, &[(DIM, "where   "), (BOLD, &words::slice(slice))]);
        }
        if let Some(changes) = &failure.changes {
            self.changes(changes);
        }

        let subjects: Vec<String> = failure.examples.iter().map(words::subject).collect();
        let width = subjects.iter().map(|subject| subject.chars().count()).max().unwrap_or(0).min(60);
        for (example, subject) in failure.examples.iter().zip(subjects) {
            self.example(example, &format!("{subject:width$}"));
        }
        if let Some(more) = words::omitted(failure) {
            self.line(4, &[(DIM, &more)]);
        }
    }

    fn changes(&mut self, changes: &Changes) {
        self.line(2, &[(DIM, "observed"), (BOLD, &words::changes(changes))]);
        let shown = || changes.fields.iter().take(FIELDS_SHOWN);
        let name_width = shown().map(|(name, _)| name.chars().count()).max().unwrap_or(0);
        let count_width = shown().map(|(_, field)| words::number(field.count).len()).max().unwrap_or(0);
        for (name, field) in shown() {
            let count = format!("{:>count_width$}", words::number(field.count));
            let name = format!("{name:name_width$}");
            self.line(4, &[(BOLD, &name), (PLAIN, &count), (PLAIN, &words::field_changes(field))]);
        }
        if let Some(more) = words::more_fields(changes.fields.len(), FIELDS_SHOWN) {
            self.line(4, &[(DIM, &more)]);
        }
        self.line(2, &[(DIM, "examples")]);
    }

    fn example(&mut self, example: &Example, subject: &str) {
        let remark = words::remark(example);
        let remark = if remark.is_empty() { remark } else { format!("({remark})") };
        if example.differences.is_empty() {
            return self.line(4, &[(PLAIN, subject), (RED, &words::values(&example.observed)), (DIM, &remark)]);
        }
        self.line(4, &[(PLAIN, subject), (DIM, &remark)]);
        for difference in &example.differences {
            self.line(6, &[(PLAIN, &words::difference(difference))]);
        }
    }

    /// Cases that share their reason share a line.
    fn notes<'r>(&mut self, cases: impl Iterator<Item = &'r CaseResult>, word: &str) {
        for (note, cases) in Report::by_note(cases) {
            let ids: Vec<&str> = cases.iter().map(|case| case.id.as_str()).collect();
            self.line(0, &[(YELLOW, word), (BOLD, &ids.join(", ")), (PLAIN, note)]);
        }
    }
}

pub fn render(report: &Report) -> String {
    let mut page = Page::default();
    page.line(0, &[(BOLD, &words::identity(report))]);
    page.line(0, &[(DIM, &words::inputs(report))]);
    if !report.metrics.is_empty() {
        page.gap();
        metrics::lines(report).iter().for_each(|line| page.line(2, &[(PLAIN, line)]));
        page.gap();
    }
    let has_notes = !report.notes.is_empty() || report.passed_with_note().next().is_some();
    let has_details = report.summary.passed < report.cases.len() || !report.allowed.is_empty() || has_notes;
    if has_details {
        page.gap();
        details(&mut page, report);
        page.gap();
    }
    let style = match report.verdict {
        Verdict::Passed => GREEN,
        Verdict::Failed => RED,
        Verdict::Inconclusive => YELLOW,
    };
    page.line(0, &[(style, &report.verdict.as_str().to_uppercase()), (PLAIN, &words::totals(report))]);
    page.0
}

fn details(page: &mut Page, report: &Report) {
    for (section, cases) in report.failed_by_section() {
        if let Some(section) = section {
            page.line(0, &[(BOLD, &format!("── {section} ──"))]);
        }
        for case in cases {
            let style = if case.incidental { YELLOW } else { RED };
            page.case(report, case, style, "FAIL");
        }
    }
    for case in report.passed_within_allowance() {
        page.case(report, case, YELLOW, "ALLOWED");
    }

    page.notes(report.cases_with(Outcome::Blocked), "BLOCKED");
    page.notes(report.cases_with(Outcome::NotApplicable), "NOT APPLICABLE");
    page.notes(report.passed_with_note(), "NOTE");
    for note in &report.notes {
        page.line(0, &[(YELLOW, "NOTE"), (PLAIN, note)]);
    }
    if report.run.slices.is_none() && report.failures.iter().any(|failure| failure.spread.is_some()) {
        page.line(0, &[(DIM, "To see which values the violating records share, add --slices auto")]);
    }
}
