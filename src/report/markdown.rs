//! Markdown, for a job summary or a ticket. Users' text stands only in code, where nothing links or mentions.

use super::words::{self, printable};
use super::{CaseResult, Outcome, Report, Subject, metrics};
use crate::digest::Hash;
use crate::error::Reason;

/// GitHub takes 1 MiB. The rest is room for the closing remark.
const MAX_SIZE: usize = 1_000_000;
const MAX_LINE: usize = 2_000;
const MAX_LINES: usize = 100;

fn shortened(text: &str) -> String {
    let text = printable(text);
    if text.len() <= MAX_LINE { text } else { format!("{}… [cut]", &text[..text.floor_char_boundary(MAX_LINE)]) }
}

/// More backticks than `text` has in a row.
fn fence(text: &str, least: usize) -> String {
    let longest_run = text.split(|letter| letter != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest_run + 1))
}

fn code(text: &str) -> String {
    let text = shortened(text);
    let fence = fence(&text, 1);
    let pad = if text.contains('`') || text.is_empty() { " " } else { "" };
    format!("{fence}{pad}{text}{pad}{fence}")
}

fn block(lines: &[String]) -> String {
    let shown: Vec<String> = lines.iter().take(MAX_LINES).map(|line| shortened(line)).collect();
    let mut text = shown.join("\n");
    if lines.len() > MAX_LINES {
        text += "\n… [cut]";
    }
    let fence = fence(&text, 3);
    format!("{fence}text\n{text}\n{fence}\n\n")
}

fn case(report: &Report, case: &CaseResult) -> String {
    let mut heading = code(&case.id);
    for label in [&case.labels.severity, &case.labels.title].into_iter().flatten() {
        heading += &format!(" · {}", code(label));
    }
    let incidental = if case.incidental { " (incidental)" } else { "" };
    let details = block(&words::case_lines(report, case));
    format!("#### {heading}\n\n{}{incidental}\n\n{details}", words::extent(case))
}

fn note_item(case: &CaseResult) -> String {
    format!("- {}: {}\n", code(&case.id), code(case.note.as_deref().unwrap_or_default()))
}

/// Adds the items under a heading, if there are any.
fn add_section(parts: &mut Vec<String>, heading: &str, items: impl IntoIterator<Item = String>) {
    let mut items = items.into_iter().peekable();
    if items.peek().is_some() {
        parts.push(format!("### {heading}\n\n"));
        parts.extend(items);
        parts.push("\n".to_owned());
    }
}

fn add_digests(parts: &mut Vec<String>, report: &Report) {
    let mut sha256 = vec![format!("{}  (suite)", report.suite.sha256)];
    sha256.extend(words::file_digests(report, Hash::Sha256));
    add_section(parts, Hash::Sha256.name(), [block(&sha256)]);

    let blake3: Vec<String> = words::file_digests(report, Hash::Blake3).collect();
    if !blake3.is_empty() {
        add_section(parts, Hash::Blake3.name(), [block(&blake3)]);
    }
}

pub fn render(report: &Report) -> String {
    let mut parts = vec![format!("## {}: {}\n\n", report.verdict.as_str().to_uppercase(), words::totals(report))];
    parts.push(format!("{}\n\n{}\n\n", code(&words::identity(report)), code(&words::inputs(report))));
    parts.extend(report.notes.iter().map(|note| format!("> {}\n\n", code(note))));

    add_section(&mut parts, "Blocked", report.cases_with(Outcome::Blocked).map(note_item));
    add_section(&mut parts, "Metrics", metrics::lines(report).chunks(MAX_LINES).map(block));
    for (section, cases) in report.failed_by_section() {
        let name = section.map(|section| format!(": {}", code(section))).unwrap_or_default();
        parts.push(format!("### Failed{name}\n\n"));
        parts.extend(cases.iter().map(|failed| case(report, failed)));
    }

    let allowed = report.passed_within_allowance().map(|allowed| case(report, allowed));
    add_section(&mut parts, "Not applicable", report.cases_with(Outcome::NotApplicable).map(note_item));
    add_section(&mut parts, "Passed within their allowance", allowed);
    add_section(&mut parts, "Passed with a note", report.passed_with_note().map(note_item));
    add_digests(&mut parts, report);
    join_within_limit(parts)
}

/// The page is cut only between parts, so that no code block stays open.
fn join_within_limit(parts: Vec<String>) -> String {
    let mut page = String::new();
    for part in parts {
        if page.len() + part.len() > MAX_SIZE {
            return page + "\n**The rest is cut to fit 1 MiB. The JSON and HTML reports have all of it.**\n";
        }
        page += &part;
    }
    page.trim_end().to_owned() + "\n"
}

pub fn render_empty(reason: &Reason, subject: &Subject) -> String {
    let about = Some(subject.in_words()).filter(|about| !about.is_empty());
    let about = about.map(|about| code(&about) + "\n\n").unwrap_or_default();
    let lines: Vec<String> = reason.message.lines().map(str::to_owned).collect();
    format!(
        "## NOT EVALUATED\n\n{about}The verdict is `not_evaluated` (`{}`). This is not a pass.\n\n{}",
        reason.code,
        block(&lines)
    )
}
