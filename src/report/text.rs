//! The terminal report.

use anstyle::{AnsiColor, Style};

use super::{CaseResult, Changes, Example, Failure, Outcome, Report, Verdict, words};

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
        self.0 += &format!("{:indent$}{line}\n", "", indent = if line.is_empty() { 0 } else { indent });
    }

    fn gap(&mut self) {
        if !self.0.ends_with("\n\n") {
            self.0.push('\n');
        }
    }

    fn case(&mut self, report: &Report, case: &CaseResult, (style, word): (Style, &str)) {
        let labels = case.labels.severity.as_deref().into_iter().chain(case.incidental.then_some("incidental"));
        let labels = labels.map(|label| format!("[{label}]")).collect::<Vec<_>>().join(" ");
        let title = case.labels.title.as_deref().unwrap_or_default();
        self.line(0, &[(style, word), (BOLD, &case.id), (style, &labels), (PLAIN, title), (DIM, &words::extent(case))]);
        report.unmet(case).for_each(|failure| self.failure(failure, case));
        case.note.iter().for_each(|note| self.line(2, &[(YELLOW, "note"), (PLAIN, note)]));
        self.gap();
    }

    fn failure(&mut self, failure: &Failure, case: &CaseResult) {
        let count = if failure.violations == case.violations {
            String::new()
        } else {
            words::counted(failure.violations, "violation")
        };
        self.line(
            2,
            &[(DIM, "expected"), (BOLD, &failure.expected), (DIM, &words::suite_place(failure)), (DIM, &count)],
        );
        failure.changes.iter().for_each(|changes| self.changes(changes));
        let subjects: Vec<String> = failure.examples.iter().map(words::subject).collect();
        let width = subjects.iter().map(|subject| subject.chars().count()).max().unwrap_or(0).min(60);
        for (example, subject) in failure.examples.iter().zip(subjects) {
            self.example(example, &format!("{subject:width$}"));
        }
        words::omitted(failure).iter().for_each(|more| self.line(4, &[(DIM, more)]));
    }

    fn changes(&mut self, changes: &Changes) {
        self.line(2, &[(DIM, "observed"), (BOLD, &words::changes(changes))]);
        let shown = || changes.fields.iter().take(FIELDS_SHOWN);
        let name_width = shown().map(|(name, _)| name.chars().count()).max().unwrap_or(0);
        let count_width = shown().map(|(_, field)| words::number(field.count).len()).max().unwrap_or(0);
        for (name, field) in shown() {
            let count = format!("{:>count_width$}", words::number(field.count));
            self.line(
                4,
                &[(BOLD, &format!("{name:name_width$}")), (PLAIN, &count), (PLAIN, &words::field_changes(field))],
            );
        }
        if changes.fields.len() > FIELDS_SHOWN {
            self.line(
                4,
                &[(
                    DIM,
                    &format!("… and {}", words::counted((changes.fields.len() - FIELDS_SHOWN) as u64, "more field")),
                )],
            );
        }
        self.line(2, &[(DIM, "examples")]);
    }

    fn example(&mut self, example: &Example, subject: &str) {
        let remark = words::remark(example);
        if example.differences.is_empty() {
            let remark = if remark.is_empty() { remark } else { format!("({remark})") };
            return self.line(4, &[(PLAIN, subject), (RED, &words::values(&example.observed)), (DIM, &remark)]);
        }
        self.line(4, &[(PLAIN, subject), (DIM, &format!("({remark})"))]);
        example.differences.iter().for_each(|difference| self.line(6, &[(PLAIN, &words::difference(difference))]));
    }

    /// Cases that share their reason share a line.
    fn notes<'r>(&mut self, cases: impl Iterator<Item = &'r CaseResult>, word: &str) {
        let mut by_note: indexmap::IndexMap<&str, Vec<&str>> = indexmap::IndexMap::new();
        for case in cases {
            by_note.entry(case.note.as_deref().unwrap_or_default()).or_default().push(&case.id);
        }
        by_note.iter().for_each(|(note, ids)| self.line(0, &[(YELLOW, word), (BOLD, &ids.join(", ")), (PLAIN, note)]));
    }
}

pub fn render(report: &Report) -> String {
    let mut page = Page::default();
    page.line(0, &[(BOLD, &words::identity(report))]);
    page.line(0, &[(DIM, &words::inputs(report))]);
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
        section.iter().for_each(|section| page.line(0, &[(BOLD, &format!("── {section} ──"))]));
        cases.iter().for_each(|case| page.case(report, case, (if case.incidental { YELLOW } else { RED }, "FAIL")));
    }
    for case in report.cases.iter().filter(|case| case.outcome == Outcome::Passed && case.violations > 0) {
        page.case(report, case, (YELLOW, "ALLOWED"));
    }
    let with = |outcome| report.cases.iter().filter(move |case| case.outcome == outcome);
    page.notes(with(Outcome::Blocked), "BLOCKED");
    page.notes(with(Outcome::NotApplicable), "NOT APPLICABLE");
    page.notes(report.passed_with_note(), "NOTE");
    report.notes.iter().for_each(|note| page.line(0, &[(YELLOW, "NOTE"), (PLAIN, note)]));
}
