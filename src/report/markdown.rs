//! Markdown, for a job summary or a ticket. Users' text stands only in code, where nothing links or mentions.

use super::words::{self, printable};
use super::{CaseResult, Outcome, Report};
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
    "`".repeat(text.split(|letter| letter != '`').map(|run| run.len() + 1).max().unwrap_or(0).max(least))
}

fn code(text: &str) -> String {
    let text = shortened(text);
    let (fence, pad) = (fence(&text, 1), if text.contains('`') || text.is_empty() { " " } else { "" });
    format!("{fence}{pad}{text}{pad}{fence}")
}

fn block(lines: impl Iterator<Item = String>) -> String {
    let mut lines = lines.map(|line| shortened(&line));
    let mut text = lines.by_ref().take(MAX_LINES).collect::<Vec<_>>().join("\n");
    text.extend(lines.next().map(|_| "\n… [cut]"));
    let fence = fence(&text, 3);
    format!("{fence}text\n{text}\n{fence}\n\n")
}

fn case(report: &Report, case: &CaseResult) -> String {
    let labels =
        [&case.labels.severity, &case.labels.title].into_iter().flatten().map(|label| format!(" · {}", code(label)));
    let incidental = if case.incidental { " (incidental)" } else { "" };
    let details = block(report.unmet(case).flat_map(words::failure_lines).chain(case.note.clone()));
    format!("#### {}{}\n\n{}{incidental}\n\n{details}", code(&case.id), labels.collect::<String>(), words::extent(case))
}

pub fn render(report: &Report) -> String {
    let mut parts = vec![format!("## {}: {}\n\n", report.verdict.as_str().to_uppercase(), words::totals(report))];
    parts.push(format!("{}\n\n{}\n\n", code(&words::identity(report)), code(&words::inputs(report))));
    parts.extend(report.notes.iter().map(|note| format!("> {}\n\n", code(note))));
    for (section, cases) in report.failed_by_section() {
        parts.push(format!(
            "### Failed{}\n\n",
            section.map(|section| format!(": {}", code(section))).unwrap_or_default()
        ));
        parts.extend(cases.iter().map(|failed| case(report, failed)));
    }
    let with = |outcome| report.cases.iter().filter(move |case| case.outcome == outcome);
    let noted =
        |case: &CaseResult| format!("- {}: {}\n", code(&case.id), code(case.note.as_deref().unwrap_or_default()));
    let digests =
        [format!("{}  (suite)", report.suite.sha256)].into_iter().chain(words::file_digests(report, Hash::Sha256));
    let blake3: Vec<String> = words::file_digests(report, Hash::Blake3).collect();
    let lists: [(&str, Vec<String>); 6] = [
        ("Blocked", with(Outcome::Blocked).map(noted).collect()),
        ("Not applicable", with(Outcome::NotApplicable).map(noted).collect()),
        (
            "Passed within their allowance",
            with(Outcome::Passed).filter(|case| case.violations > 0).map(|allowed| case(report, allowed)).collect(),
        ),
        ("Passed with a note", report.passed_with_note().map(noted).collect()),
        (Hash::Sha256.name(), vec![block(digests)]),
        (Hash::Blake3.name(), Vec::from_iter((!blake3.is_empty()).then(|| block(blake3.into_iter())))),
    ];
    for (heading, items) in lists.into_iter().filter(|(_, items)| !items.is_empty()) {
        parts.extend([format!("### {heading}\n\n")].into_iter().chain(items).chain(["\n".to_owned()]));
    }
    let mut page = String::new();
    for part in parts {
        if page.len() + part.len() > MAX_SIZE {
            return page + "\n**The rest is cut to fit 1 MiB. The JSON and HTML reports have all of it.**\n";
        }
        page += &part;
    }
    page.trim_end().to_owned() + "\n"
}

pub fn render_empty(reason: &Reason) -> String {
    format!(
        "## NOT EVALUATED\n\nThe verdict is `not_evaluated` (`{}`). This is not a pass.\n\n{}",
        reason.code,
        block(reason.message.lines().map(str::to_owned))
    )
}
