//! The phrases that several formats share.

use indexmap::{IndexMap, IndexSet};

use super::{
    CaseResult, Changes, Datum, Difference, Edit, Example, Failure, FieldChanges, Flip, Outcome, PinStatus, Rate,
    Report, Slice, Verdict, invisible,
};
use crate::digest::Hash;
use crate::error::Reason;

const FLIPS_SHOWN: usize = 3;
const FIELDS_SHOWN: usize = 20;

/// Spells out the characters that could steer a terminal, reorder a line or break XML.
pub fn printable(text: &str) -> String {
    let is_unsafe = |letter: char| {
        letter.is_control()
            || matches!(letter, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
    };
    let mut shown = String::with_capacity(text.len());
    for letter in text.chars() {
        if is_unsafe(letter) {
            shown.extend(letter.escape_default());
        } else {
            shown.push(letter);
        }
    }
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

/// Joins the parts that are not empty.
pub fn join(parts: impl IntoIterator<Item = String>, separator: &str) -> String {
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(separator)
}

/// Which record or group an example is about.
pub fn subject(example: &Example) -> String {
    let mut parts = Vec::new();
    if let Some(place) = example.place() {
        parts.push(place.to_string());
    }
    let group = example.group.iter().filter(|(name, _)| !example.key.contains_key(*name));
    for (name, value) in example.key.iter().chain(group) {
        parts.push(format!("{name}={}", invisible::reveal(&value.as_plain())));
    }
    if let Some(path) = &example.path {
        parts.push(path.clone());
    }
    join(parts, " ")
}

/// The example's note, and the other record that it concerns.
pub fn remark(example: &Example) -> String {
    let note = example.note.clone().unwrap_or_default();
    let baseline = match &example.baseline {
        Some(_) if note == "lost" => "only in the baseline".to_owned(),
        Some(place) => format!("baseline at {place}"),
        None => String::new(),
    };
    let first = example.first.as_ref().map(|place| format!("first at {place}")).unwrap_or_default();
    let size = example.size.map(|size| counted(size, "record")).unwrap_or_default();
    join([size, note, baseline, first, more_fields(example.more_fields as usize, 0).unwrap_or_default()], "; ")
}

/// Says how many fields are left out, if only so many are shown.
pub fn more_fields(count: usize, shown: usize) -> Option<String> {
    (count > shown).then(|| format!("… and {}", counted((count - shown) as u64, "more field")))
}

/// What was expected, of which records, and with which values for the params.
pub fn expectation(expected: &str, case: &CaseResult) -> String {
    let is_the_selection = expected.starts_with("when: ");
    let when = case.when.as_ref().filter(|_| !is_the_selection).map(|when| format!("when {when}")).unwrap_or_default();
    let text = join([expected.to_owned(), when], ", ");
    let used = case.params.iter().filter(|(name, _)| text.contains(name.as_str()));
    let params = join(used.map(|(name, value)| format!("{name} = {value}")), ", ");
    if params.is_empty() { text } else { format!("{text} (with {params})") }
}

/// With as many places as it takes to tell it from 0% and 100%.
pub fn percentage(rate: Rate) -> String {
    let percent = 100.0 * rate.violations as f64 / rate.examined.max(1) as f64;
    let margin = percent.min(100.0 - percent);
    let places = if margin == 0.0 || margin >= 1.0 { 0 } else { -libm::log10(margin).floor() as usize };
    format!("{percent:.places$}%")
}

pub fn conditions(slice: &Slice) -> String {
    let each = slice.conditions.iter().map(|(name, value)| match value.as_plain() {
        plain if plain.trim() == plain && !plain.is_empty() => format!("{name} = {}", invisible::reveal(&plain)),
        _ => format!("{name} = {value}"),
    });
    join(each, " and ")
}

pub fn slice(slice: &Slice) -> String {
    let share = format!("{} of {}", number(slice.violations), number(slice.violations + slice.rest.violations));
    let rates = format!("{} of those, {} of the rest", percentage(slice.rate()), percentage(slice.rest));
    format!("{share} have {} ({rates})", conditions(slice))
}

pub fn side(value: Option<&Datum>) -> String {
    value.map_or("(missing)".to_owned(), Datum::to_string)
}

pub fn difference(difference: &Difference) -> String {
    let Difference { path, old, new, .. } = difference;
    if difference.edits.is_empty() {
        return format!("{path}: {} → {}", side(old.as_ref()), side(new.as_ref()));
    }
    let edits = difference.edits.iter().map(|edit| match edit {
        Edit::Same(text) => text.clone(),
        Edit::Removed(text) => format!("[-{}-]", invisible::reveal_change(text, "")),
        Edit::Added(text) => format!("{{+{}+}}", invisible::reveal_change(text, "")),
    });
    format!("{path}: {}", edits.collect::<String>())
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
    let remark = remark(example);
    let remark = if remark.is_empty() { remark } else { format!("({remark})") };
    join([subject(example), observed(example), remark], "  ")
}

pub fn changes(changes: &Changes) -> String {
    let kinds =
        [(changes.changed, "changed"), (changes.lost, "lost"), (changes.new, "new"), (changes.duplicate, "duplicate")];
    let mut parts = Vec::new();
    if changes.columns > 0 {
        parts.push(counted(changes.columns, "changed column"));
    }
    for (count, kind) in kinds {
        if count > 0 {
            parts.push(format!("{} {kind}", number(count)));
        }
    }
    parts.join(", ")
}

/// How a field changed, after its count.
pub fn field_changes(field: &FieldChanges) -> String {
    let is_telling = |flip: &&Flip| flip.count > 1 || field.flips.len() == 1;
    let is_short = |flip: &&Flip| flip.old.as_json().len() + flip.new.as_json().len() < 100;
    let repeated = field.flips.iter().filter(is_telling).filter(is_short);
    let flips = repeated.take(FLIPS_SHOWN).map(|flip| format!("{} → {} ×{}", flip.old, flip.new, number(flip.count)));
    let deviation = field.largest_deviation.as_ref().map(|gap| format!("off by up to {gap}")).unwrap_or_default();
    join([deviation, join(flips, ", ")], "; ")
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
fn failure_lines(failure: &Failure, case: &CaseResult) -> Vec<String> {
    let heading = [
        format!("expected {}", expectation(&failure.expected, case)),
        suite_place(failure),
        counted(failure.violations, "violation"),
    ];
    let mut lines = vec![join(heading, " · ")];
    if let Some(all) = &failure.changes {
        lines.push(changes(all));
        for (name, field) in all.fields.iter().take(FIELDS_SHOWN) {
            let count = format!("{name}: {}", counted(field.count, "record"));
            lines.push(join([count, field_changes(field)], "; "));
        }
        lines.extend(more_fields(all.fields.len(), FIELDS_SHOWN));
    }
    lines.extend(failure.slices.iter().map(slice));
    lines.extend(failure.examples.iter().map(example).filter(|line| !line.is_empty()));
    if let Some(more) = omitted(failure) {
        lines.push(more);
    }
    lines
}

/// A case's unmet expectations and its note, as plain lines.
pub(super) fn case_lines(report: &Report, case: &CaseResult) -> Vec<String> {
    let mut lines: Vec<String> = report.unmet(case).flat_map(|failure| failure_lines(failure, case)).collect();
    if let Some(note) = &case.note {
        lines.push(note.clone());
    }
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
    let occurring = counts.iter().filter(|(count, _)| *count > 0);
    let mut parts = vec![join(occurring.map(|(count, word)| format!("{count} {word}")), ", ")];

    let troubled = report.cases.iter().filter(|case| matches!(case.outcome, Outcome::Failed | Outcome::Blocked));
    let incidental = troubled.filter(|case| case.incidental).count();
    if incidental > 0 {
        parts.push(format!("{incidental} incidental"));
    }
    if report.run.partial {
        parts.push("partial run".to_owned());
    }
    join(parts, "; ")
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
    let suite = format!("{} {}", report.suite.name, report.suite.version);
    let digest = format!("digest {:.12}", report.suite.sha256);
    let run = report.run.id.as_ref().map(|id| format!("run {id}")).unwrap_or_default();
    let now = report.run.now.as_ref().map(|now| format!("now {now}")).unwrap_or_default();
    join([suite, digest, run, now, pin(report).to_owned()], " · ")
}

pub fn inputs(report: &Report) -> String {
    let each = report.inputs.iter().enumerate().map(|(number, input)| {
        let name = if number == 0 { String::new() } else { format!("{} ", input.name) };
        let version = input.version.map(|version| format!("version {version}, ")).unwrap_or_default();
        let size = match report.run.history.as_deref().filter(|_| input.name == "history") {
            Some(runs) => runs_used(runs),
            None => counted(input.records, "record"),
        };
        format!("{name}{} ({version}{size})", input.location)
    });
    join(each, " · ")
}

fn runs_used(runs: &[String]) -> String {
    let count = counted(runs.len() as u64, "run");
    match runs {
        [] => count,
        [only] => format!("{count}: {only}"),
        [first, .., last] => format!("{count}: {first} to {last}"),
    }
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

    pub(super) fn cases_with(&self, outcome: Outcome) -> impl Iterator<Item = &CaseResult> {
        self.cases.iter().filter(move |case| case.outcome == outcome)
    }

    pub(super) fn passed_within_allowance(&self) -> impl Iterator<Item = &CaseResult> {
        self.cases_with(Outcome::Passed).filter(|case| case.violations > 0)
    }

    /// Cases that share their reason stand together.
    pub(super) fn by_note<'r>(cases: impl Iterator<Item = &'r CaseResult>) -> IndexMap<&'r str, Vec<&'r CaseResult>> {
        let mut by_note: IndexMap<&str, Vec<&CaseResult>> = IndexMap::new();
        for case in cases {
            by_note.entry(case.note.as_deref().unwrap_or_default()).or_default().push(case);
        }
        by_note
    }

    /// In the order that the suite first has them.
    pub(super) fn severities(&self) -> IndexSet<&str> {
        self.cases.iter().filter_map(|case| case.labels.severity.as_deref()).collect()
    }

    /// The cases that passed with no violation, and were allowed to leave something out.
    pub(super) fn passed_with_note(&self) -> impl Iterator<Item = &CaseResult> {
        self.cases_with(Outcome::Passed).filter(|case| case.violations == 0 && case.note.is_some())
    }

    /// The failed cases by section and then by severity, each in the order that the suite first has it.
    pub(super) fn failed_by_section(&self) -> IndexMap<Option<&str>, Vec<&CaseResult>> {
        let severities = self.severities();
        // The cases with no section come first.
        let mut sections: IndexMap<_, Vec<&CaseResult>> = IndexMap::from([(None, Vec::new())]);
        for case in self.cases_with(Outcome::Failed) {
            sections.entry(case.labels.section.as_deref()).or_default().push(case);
        }
        let rank = |case: &&CaseResult| {
            case.labels.severity.as_deref().and_then(|severity| severities.get_index_of(severity)).unwrap_or(usize::MAX)
        };
        for cases in sections.values_mut() {
            cases.sort_by_key(rank);
        }
        sections.retain(|_, cases| !cases.is_empty());
        sections
    }

    /// The verdict and the totals in one line.
    pub fn headline(&self) -> String {
        format!("{}: {}", self.verdict.as_str(), totals(self))
    }
}
