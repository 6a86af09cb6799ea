//! The phrases that several formats share.

use indexmap::IndexMap;

use super::{
    CaseResult, Changes, Datum, Difference, Edit, Example, Failure, FieldChanges, Flip, Outcome, PinStatus, Report,
    Verdict,
};
use crate::digest::Hash;
use crate::error::Reason;

const FLIPS_SHOWN: usize = 3;

/// Spells out the characters that could steer a terminal, reorder a line or break XML.
pub fn printable(text: &str) -> String {
    let is_unsafe = |letter: char| {
        letter.is_control()
            || matches!(letter, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
    };
    let mut shown = String::with_capacity(text.len());
    text.chars()
        .for_each(|letter| if is_unsafe(letter) { shown.extend(letter.escape_default()) } else { shown.push(letter) });
    shown
}

pub fn printable_lines(text: &str) -> String {
    text.lines().map(printable).collect::<Vec<_>>().join("\n")
}

/// With commas between the thousands.
pub fn number(count: u64) -> String {
    indicatif::HumanCount(count).to_string()
}

pub fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", number(count), if count == 1 { "" } else { "s" })
}

pub fn not_evaluated(reason: &Reason) -> String {
    format!("not evaluated ({}): {}", reason.code, printable_lines(&reason.message))
}

impl Verdict {
    /// Its name in the JSON report.
    pub fn as_str(self) -> &'static str {
        match self {
            Verdict::Passed => "passed",
            Verdict::Failed => "failed",
            Verdict::Inconclusive => "inconclusive",
        }
    }
}

impl Outcome {
    /// Its name in the JSON report.
    pub fn as_str(self) -> &'static str {
        match self {
            Outcome::Passed => "passed",
            Outcome::Failed => "failed",
            Outcome::Blocked => "blocked",
            Outcome::NotApplicable => "not_applicable",
        }
    }

    pub(super) fn in_words(self) -> String {
        self.as_str().replace('_', " ")
    }
}

pub fn values(values: &IndexMap<String, Datum>) -> String {
    values.iter().map(|(name, value)| format!("{name} = {value}")).collect::<Vec<_>>().join(", ")
}

fn join(parts: impl IntoIterator<Item = String>, separator: &str) -> String {
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(separator)
}

/// Which record or group an example is about.
pub fn subject(example: &Example) -> String {
    let keys = example
        .key
        .iter()
        .chain(example.group.iter().filter(|(name, _)| !example.key.contains_key(*name)))
        .map(|(name, value)| format!("{name}={}", value.as_plain()));
    join(example.place().map(|place| place.to_string()).into_iter().chain(keys).chain(example.path.clone()), " ")
}

/// The example's note, and the other record that it concerns.
pub fn remark(example: &Example) -> String {
    let is_lost = example.note.as_deref() == Some("lost");
    let baseline = example
        .baseline
        .as_ref()
        .map(|place| if is_lost { "only in the baseline".to_owned() } else { format!("baseline at {place}") });
    join(
        [example.note.clone(), baseline, example.first.as_ref().map(|place| format!("first at {place}"))]
            .into_iter()
            .flatten(),
        "; ",
    )
}

pub fn side(value: Option<&Datum>) -> String {
    value.map_or("(missing)".to_owned(), Datum::to_string)
}

pub fn difference(difference: &Difference) -> String {
    let edits = difference.edits.iter().map(|edit| match edit {
        Edit::Same(text) => text.clone(),
        Edit::Removed(text) => format!("[-{text}-]"),
        Edit::Added(text) => format!("{{+{text}+}}"),
    });
    match difference.edits.is_empty() {
        true => format!("{}: {} → {}", difference.path, side(difference.old.as_ref()), side(difference.new.as_ref())),
        false => format!("{}: {}", difference.path, edits.collect::<String>()),
    }
}

pub fn observed(example: &Example) -> String {
    if example.differences.is_empty() {
        values(&example.observed)
    } else {
        join(example.differences.iter().map(difference), ", ")
    }
}

/// An example in one line.
pub fn example(example: &Example) -> String {
    let remark = Some(remark(example)).filter(|remark| !remark.is_empty()).map(|remark| format!("({remark})"));
    join([subject(example), observed(example)].into_iter().chain(remark), "  ")
}

pub fn changes(changes: &Changes) -> String {
    let kinds =
        [(changes.changed, "changed"), (changes.lost, "lost"), (changes.new, "new"), (changes.duplicate, "duplicate")];
    let records =
        kinds.iter().filter(|(count, _)| *count > 0).map(|(count, kind)| format!("{} {kind}", number(*count)));
    let columns = (changes.columns > 0).then(|| counted(changes.columns, "changed column"));
    join(columns.into_iter().chain(records), ", ")
}

/// How a field changed, after its count.
pub fn field_changes(field: &FieldChanges) -> String {
    let is_telling = |flip: &&Flip| flip.count > 1 || field.flips.len() == 1;
    let is_short = |flip: &&Flip| flip.old.as_json().len() + flip.new.as_json().len() < 100;
    let repeated = field.flips.iter().filter(is_telling).filter(is_short);
    let flips = repeated.take(FLIPS_SHOWN).map(|flip| format!("{} → {} ×{}", flip.old, flip.new, number(flip.count)));
    join(
        [
            field.largest_deviation.as_ref().map(|gap| format!("off by up to {gap}")).unwrap_or_default(),
            join(flips, ", "),
        ],
        "; ",
    )
}

pub fn suite_place(failure: &Failure) -> String {
    if failure.suite_line == 0 { String::new() } else { format!("{}:{}", failure.suite_file, failure.suite_line) }
}

/// How many examples are left out.
pub fn omitted(failure: &Failure) -> Option<String> {
    let more = failure.violations.saturating_sub(failure.examples.len() as u64);
    (more > 0 && !failure.examples.is_empty()).then(|| format!("… and {} more", number(more)))
}

pub fn extent(case: &CaseResult) -> String {
    let allowed = case.allow.as_ref().map(|allow| format!(", {allow} allowed")).unwrap_or_default();
    format!("{} in {} examined{allowed}", counted(case.violations, "violation"), number(case.examined))
}

/// A failure as plain lines.
pub fn failure_lines(failure: &Failure) -> Vec<String> {
    let mut lines = vec![join(
        [format!("expected {}", failure.expected), suite_place(failure), counted(failure.violations, "violation")],
        " · ",
    )];
    if let Some(all) = &failure.changes {
        lines.push(changes(all));
        lines.extend(all.fields.iter().take(20).map(|(name, field)| {
            join([format!("{name}: {}", counted(field.count, "record")), field_changes(field)], "; ")
        }));
    }
    lines.extend(failure.examples.iter().map(example).chain(omitted(failure)).filter(|line| !line.is_empty()));
    lines
}

pub fn totals(report: &Report) -> String {
    let summary = report.summary;
    let counts = [
        (summary.failed, "failed"),
        (summary.blocked, "blocked"),
        (summary.not_applicable, "not applicable"),
        (summary.passed, "passed"),
    ];
    let incidental = report
        .cases
        .iter()
        .filter(|case| case.incidental && matches!(case.outcome, Outcome::Failed | Outcome::Blocked))
        .count();
    let listed =
        join(counts.iter().filter(|(count, _)| *count > 0).map(|(count, word)| format!("{count} {word}")), ", ");
    let remarks = [
        (incidental > 0).then(|| format!("{incidental} incidental")),
        report.run.partial.then(|| "partial run".to_owned()),
    ];
    join([listed].into_iter().chain(remarks.into_iter().flatten()), "; ")
}

pub fn pin(report: &Report) -> &'static str {
    match report.run.pin {
        PinStatus::Verified => "pin verified",
        PinStatus::None => "no pin",
        PinStatus::Ignored => "pin ignored",
    }
}

/// The suite and the run in one line.
pub fn identity(report: &Report) -> String {
    let (suite, run) = (&report.suite, report.run.id.as_ref().map(|id| format!("run {id}")).unwrap_or_default());
    join(
        [
            format!("{} {}", suite.name, suite.version),
            format!("digest {:.12}", suite.sha256),
            run,
            pin(report).to_owned(),
        ],
        " · ",
    )
}

pub fn inputs(report: &Report) -> String {
    let each = report.inputs.iter().enumerate().map(|(number, input)| {
        let name = if number == 0 { String::new() } else { format!("{} ", input.name) };
        format!("{name}{} ({})", input.location, counted(input.records, "record"))
    });
    join(each, " · ")
}

/// A line for each file that has this digest, as `b3sum` and `sha256sum` write it.
pub fn file_digests(report: &Report, hash: Hash) -> impl Iterator<Item = String> {
    let files = report.inputs.iter().flat_map(|input| &input.files);
    files.filter_map(move |file| Some(format!("{}  {}", file.by(hash)?, file.path)))
}

impl Report {
    /// The unmet expectations of a case, whether they failed it or were allowed.
    pub(super) fn unmet<'r>(&'r self, case: &'r CaseResult) -> impl Iterator<Item = &'r Failure> {
        self.failures.iter().chain(&self.allowed).filter(|failure| failure.case == case.id)
    }

    /// The cases that passed with no violation, and were allowed to leave something out.
    pub(super) fn passed_with_note(&self) -> impl Iterator<Item = &CaseResult> {
        self.cases.iter().filter(|case| case.outcome == Outcome::Passed && case.violations == 0 && case.note.is_some())
    }

    /// The failed cases by section and then by severity, each in the order that the suite first has it.
    pub(super) fn failed_by_section(&self) -> IndexMap<Option<&str>, Vec<&CaseResult>> {
        let severities: indexmap::IndexSet<_> =
            self.cases.iter().filter_map(|case| case.labels.severity.as_deref()).collect();
        let mut sections: IndexMap<_, Vec<&CaseResult>> = IndexMap::from([(None, Vec::new())]);
        for case in self.cases.iter().filter(|case| case.outcome == Outcome::Failed) {
            sections.entry(case.labels.section.as_deref()).or_default().push(case);
        }
        let rank = |case: &&CaseResult| {
            case.labels.severity.as_deref().and_then(|severity| severities.get_index_of(severity)).unwrap_or(usize::MAX)
        };
        sections.values_mut().for_each(|cases| cases.sort_by_key(rank));
        sections.retain(|_, cases| !cases.is_empty());
        sections
    }

    /// The verdict and the totals in one line.
    pub fn headline(&self) -> String {
        format!("{}: {}", self.verdict.as_str(), totals(self))
    }
}
