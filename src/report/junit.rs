//! JUnit XML: a test case for each case.

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::words::{self, printable, printable_lines};
use super::{CaseResult, Outcome, Report};
use crate::digest::Hash;
use crate::error::Reason;

pub fn render(report: &Report) -> String {
    let mut suite = TestSuite::new(printable(&report.suite.name));
    let properties = [
        ("verdict", report.verdict.as_str().to_owned()),
        ("suite.version", report.suite.version.clone()),
        ("suite.sha256", report.suite.sha256.clone()),
        ("run.id", report.run.id.clone().unwrap_or_default()),
        ("run.pin", words::pin(report).to_owned()),
        ("run.partial", report.run.partial.to_string()),
        ("inputs", words::inputs(report)),
    ];
    suite.add_properties(properties.iter().map(|(name, value)| quick_junit::Property::new(*name, printable(value))));
    for (prefix, values) in [("metrics", &report.metrics), ("baseline_metrics", &report.baseline_metrics)] {
        for (name, value) in values {
            suite.add_property(quick_junit::Property::new(format!("{prefix}.{name}"), printable(&value.as_plain())));
        }
    }
    suite.add_test_cases(report.cases.iter().map(|case| test_case(report, case)));

    let mut output = report.notes.clone();
    for hash in Hash::ALL {
        output.extend(words::file_digests(report, hash).map(|line| format!("{} {line}", hash.name())));
    }
    suite.set_system_out(lines(output));
    document(suite)
}

fn lines(lines: Vec<String>) -> String {
    lines.iter().map(|line| printable(line)).collect::<Vec<_>>().join("\n")
}

fn test_case(report: &Report, case: &CaseResult) -> TestCase {
    let details = lines(words::case_lines(report, case));
    let mut status = match case.outcome {
        Outcome::Passed => TestCaseStatus::success(),
        Outcome::Failed if !case.incidental => TestCaseStatus::non_success(NonSuccessKind::Failure),
        Outcome::Blocked if !case.incidental => TestCaseStatus::non_success(NonSuccessKind::Error),
        // Skipped is the one state that a CI server shows and does not turn red.
        Outcome::Failed | Outcome::Blocked | Outcome::NotApplicable => TestCaseStatus::skipped(),
    };
    let cause = match report.unmet(case).next() {
        Some(failure) => format!("expected {}; {}", failure.expected, words::extent(case)),
        None => case.note.clone().unwrap_or_default(),
    };
    let incidental = if case.incidental { " (incidental)" } else { "" };
    status.set_message(printable(&format!("{}{incidental}: {cause}", case.outcome.in_words())));
    status
        .set_type(printable(case.labels.severity.as_deref().unwrap_or(case.outcome.as_str())))
        .set_description(details.as_str());

    let class = match &case.labels.section {
        Some(section) => format!("{}.{section}", report.suite.name),
        None => report.suite.name.clone(),
    };
    let mut test = TestCase::new(printable(&case.id), status);
    test.set_classname(printable(&class));
    if case.outcome == Outcome::Passed && !details.is_empty() {
        test.set_system_out(details);
    }
    test
}

pub fn render_empty(reason: &Reason) -> String {
    let mut status = TestCaseStatus::non_success(NonSuccessKind::Error);
    status
        .set_type("not_evaluated")
        .set_message(format!("not evaluated ({})", reason.code))
        .set_description(printable_lines(&reason.message));
    let mut test = TestCase::new("not_evaluated", status);
    test.set_classname("regcheck");

    let mut suite = TestSuite::new("regcheck");
    suite.add_test_case(test);
    document(suite)
}

fn document(suite: TestSuite) -> String {
    let mut document = quick_junit::Report::new("regcheck");
    document.add_test_suite(suite);
    document.to_string().expect("XML can be written to memory")
}
