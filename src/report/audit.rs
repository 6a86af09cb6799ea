//! What an audit found, and how it is shown.

use indexmap::IndexMap;
use serde::Serialize;

use super::words::{self, printable};
use super::{Format, Rate, SuiteIdentity, html, to_json};

const AUDIT_FORMAT: u32 = 1;
/// Stands for the field in the row of the faults that are about whole records.
const ALL_RECORDS: &str = "(records)";

/// A way in which an output can go wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Fault {
    /// The field is null in some records.
    Nulls,
    /// Some texts are a number, or some other values are a text.
    WrongType,
    /// No record has the field.
    Dropped,
    /// Each number is 100 times as large.
    Scaled,
    /// Each number has the other sign.
    Negated,
    /// Each value is the first one.
    Constant,
    /// The values have changed places among nearby records.
    Shuffled,
    /// Some records have a text that none had.
    NewValue,
    /// Each time is a day later.
    Shifted,
    /// Each text is cut to half its length.
    Truncated,
    /// Some records are gone.
    LostRecords,
    /// Some records are there twice.
    RepeatedRecords,
    /// Each file's records are in reverse.
    Reordered,
}

/// The faults that a suite caught, and those that it let through.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Audit {
    /// The version of this format.
    pub format: u32,
    /// The suite that was audited.
    pub suite: SuiteIdentity,
    /// Where the good output is.
    pub output: String,
    /// How many records it has.
    pub records: u64,
    /// Each fault that changed something.
    pub faults: Vec<PlantedFault>,
    /// The cases that no fault made fail.
    pub idle_cases: Vec<String>,
    /// Remarks on the audit as a whole.
    pub notes: Vec<String>,
}

/// One way in which the output was damaged.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct PlantedFault {
    /// `None` for a fault of whole records.
    pub field: Option<String>,
    /// What was done.
    pub fault: Fault,
    /// The cases that kept the run from passing. If there are none, the fault was missed.
    pub caught_by: Vec<String>,
    /// For a miss, a case in YAML that passes on the good output and fails on the damaged one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suggestion: Option<String>,
    /// Where the damaged output was saved.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub saved: Option<String>,
}

impl Fault {
    /// Its name in JSON.
    pub fn name(self) -> String {
        serde_json::to_value(self).unwrap_or_default().as_str().unwrap_or_default().to_owned()
    }
}

impl PlantedFault {
    /// Whether the damaged output would not have passed.
    pub fn is_caught(&self) -> bool {
        !self.caught_by.is_empty()
    }

    /// It serves as the id of a case, and as the name of a file.
    pub(crate) fn name(&self) -> String {
        let field = self.field.as_deref().unwrap_or_default().replace("[*]", ".each");
        let words = field.split(|letter: char| !letter.is_alphanumeric() && letter != '_').map(str::to_owned);
        words::join(words.chain([self.fault.name().replace('_', "-")]), "-").trim_start_matches('_').to_owned()
    }

    pub(super) fn in_words(&self) -> String {
        words::join([self.field.clone().unwrap_or_default(), self.fault.name()], " ")
    }
}

/// Fields down, and faults across.
pub(super) struct Grid<'a> {
    pub columns: Vec<Fault>,
    pub rows: IndexMap<&'a str, Vec<Option<&'a PlantedFault>>>,
}

impl Audit {
    pub(crate) fn new(
        suite: SuiteIdentity,
        output: String,
        records: u64,
        faults: Vec<PlantedFault>,
        idle_cases: Vec<String>,
        notes: Vec<String>,
    ) -> Audit {
        Audit { format: AUDIT_FORMAT, suite, output, records, faults, idle_cases, notes }
    }

    /// How many of the faults were caught.
    pub fn caught(&self) -> usize {
        self.faults.iter().filter(|fault| fault.is_caught()).count()
    }

    /// The audit as text, JSON or an HTML page. It has no other format.
    pub fn render(&self, format: Format) -> Option<String> {
        match format {
            Format::Text => Some(self.text()),
            Format::Json => Some(to_json(self)),
            Format::Html => Some(html::render_audit(self)),
            Format::Junit | Format::Markdown | Format::Prometheus => None,
        }
    }

    pub(super) fn subject(&self) -> String {
        let records = words::counted(self.records, "record");
        format!("{} {} · {} ({records})", self.suite.name, self.suite.version, self.output)
    }

    pub(super) fn totals(&self) -> String {
        let rate = Rate { violations: self.caught() as u64, examined: self.faults.len() as u64 };
        format!(
            "{} of {} caught ({})",
            rate.violations,
            words::counted(rate.examined, "fault"),
            words::percentage(rate)
        )
    }

    pub(super) fn missed(&self) -> impl Iterator<Item = &PlantedFault> {
        self.faults.iter().filter(|fault| !fault.is_caught())
    }

    /// One for the fields, and one for whole records.
    pub(super) fn grids(&self) -> Vec<Grid<'_>> {
        let parts = self.faults.chunk_by(|one, next| one.field.is_some() == next.field.is_some());
        parts.map(Grid::of).collect()
    }

    fn text(&self) -> String {
        let mut lines = vec![self.subject()];
        for grid in self.grids() {
            lines.push(String::new());
            lines.extend(grid.lines());
        }
        if self.missed().next().is_some() {
            lines.extend([String::new(), "Cases that would catch what was missed:".to_owned()]);
        }
        for fault in self.missed() {
            let comment = || format!("# none was found for {}; compare with a baseline", fault.in_words());
            lines.push(format!("  {}", fault.suggestion.as_ref().map_or_else(comment, |case| format!("- {case}"))));
        }
        lines.push(String::new());
        if !self.idle_cases.is_empty() {
            lines.push(format!("No fault made these cases fail: {}", self.idle_cases.join(", ")));
        }
        lines.extend(self.notes.iter().cloned());
        lines.push(self.totals());
        lines.iter().map(|line| printable(line.trim_end()) + "\n").collect()
    }
}

impl<'a> Grid<'a> {
    fn of(faults: &'a [PlantedFault]) -> Grid<'a> {
        let columns = Vec::from_iter(faults.iter().map(|one| one.fault).collect::<std::collections::BTreeSet<_>>());
        let mut rows = IndexMap::new();
        for one in faults {
            let cells =
                rows.entry(one.field.as_deref().unwrap_or(ALL_RECORDS)).or_insert_with(|| vec![None; columns.len()]);
            cells[columns.partition_point(|fault| *fault < one.fault)] = Some(one);
        }
        Grid { columns, rows }
    }

    fn lines(&self) -> Vec<String> {
        let width = self.rows.keys().map(|field| field.chars().count()).max().unwrap_or(0);
        let heads: Vec<String> = self.columns.iter().map(|fault| format!("{:6}", fault.name())).collect();
        let mut lines = vec![format!("{:width$}  {}", "", heads.join("  "))];
        for (field, cells) in &self.rows {
            let mut line = format!("{field:width$}");
            for (cell, head) in cells.iter().zip(&heads) {
                let word = cell.map_or("", |fault| if fault.is_caught() { "ok" } else { "MISSED" });
                line += &format!("  {word:0$}", head.len());
            }
            lines.push(line);
        }
        lines
    }
}
