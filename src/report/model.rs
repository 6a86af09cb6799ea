//! The result of a run. Every format renders this one model, and JSON is its exact form.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::evidence::is_zero;
use super::{Changes, Datum, Example};
use crate::digest::FileDigest;

/// The version of the JSON report. Within it, fields are only ever added.
/// Format 1 is the same, with `sha256` on every file.
pub const FORMAT: u32 = 2;

/// What a suite made of an output.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Report {
    /// The version of this format.
    pub format: u32,
    /// What the cases come to.
    pub verdict: Verdict,
    /// The suite that was applied.
    pub suite: SuiteIdentity,
    /// The circumstances of the run.
    pub run: Run,
    /// The output, and then the baseline and the sources.
    pub inputs: Vec<Input>,
    /// How many cases had each outcome.
    pub summary: Summary,
    /// The value of each of the suite's metrics over the whole output. One that has none is null.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub metrics: IndexMap<String, Datum>,
    /// The same over the baseline, for the metrics that do not read it themselves.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub baseline_metrics: IndexMap<String, Datum>,
    /// Why a metric has no value, or how many nulls it skipped. The baseline's are under `baseline.NAME`.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub metric_notes: IndexMap<String, String>,
    /// Each case that ran, in suite order.
    pub cases: Vec<CaseResult>,
    /// One entry for each unmet expectation of a failed case.
    pub failures: Vec<Failure>,
    /// The same for the cases that passed only because of `allow`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub allowed: Vec<Failure>,
    /// Remarks on the run as a whole.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// Whether a file lacks a redacted field, so that nothing of it may be shown.
    #[serde(skip)]
    pub(crate) has_masked_file: bool,
}

/// What a run comes to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// A case passed, and only incidental cases failed or were blocked.
    Passed,
    /// A case that is not incidental failed.
    Failed,
    /// Nothing failed, but a case was blocked or none applied.
    Inconclusive,
}

impl Verdict {
    /// The command's exit status for this verdict.
    pub fn exit_code(self) -> u8 {
        match self {
            Verdict::Passed => 0,
            Verdict::Failed => 1,
            Verdict::Inconclusive => 4,
        }
    }
}

/// Which suite, exactly.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct SuiteIdentity {
    /// Its `suite` key.
    pub name: String,
    /// Its `version` key, as written.
    pub version: String,
    /// The suite digest.
    pub sha256: String,
}

/// The circumstances of a run.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Run {
    /// The run id that was given or pinned.
    pub id: Option<String>,
    /// Each param that had a value.
    pub params: IndexMap<String, String>,
    /// What became of the pin.
    pub pin: PinStatus,
    /// Whether only some of the suite's cases were chosen.
    pub partial: bool,
    /// What `now()` gave, if the suite uses it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub now: Option<String>,
    /// The output's fields that failures were sliced by, if any were asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub slices: Option<Vec<String>>,
    /// The runs in the source `history`, oldest first: each by its run id, or else by the name of its report.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub history: Option<Vec<String>>,
    /// With a history, the way from its folder to the output.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output: Option<String>,
}

/// What became of an output's pin.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum PinStatus {
    /// It agrees with the suite and the bytes.
    Verified,
    /// There is none.
    None,
    /// It was not looked at.
    Ignored,
}

/// One table that was read.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Input {
    /// `output` or `input.name`, `baseline`, or the source's name.
    pub name: String,
    /// Where it was found.
    pub location: String,
    /// How many records it has.
    pub records: u64,
    /// Its files, in reading order.
    pub files: Vec<FileDigest>,
    /// The version of a Delta table.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<u64>,
    /// For what has no files: a digest of its records' values, in any order.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub values_digest: Option<String>,
}

/// The number of cases with each outcome.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[allow(missing_docs)]
pub struct Summary {
    pub passed: usize,
    pub failed: usize,
    pub blocked: usize,
    pub not_applicable: usize,
}

/// What became of a case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// It examined something, and found no more violations than it allows.
    Passed,
    /// It found more violations than it allows.
    Failed,
    /// It proves nothing. Its note says why.
    Blocked,
    /// It examined nothing.
    NotApplicable,
}

/// A case's free labels. They never change a verdict.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[allow(missing_docs)]
pub struct Labels {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub section: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub severity: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
}

/// One case's result.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct CaseResult {
    /// The case's `id`.
    pub id: String,
    /// The case's labels.
    #[serde(flatten)]
    pub labels: Labels,
    /// Whether its failure cannot fail the run.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub incidental: bool,
    /// Its `when`, as written.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub when: Option<String>,
    /// The value of each param that it uses.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub params: IndexMap<String, String>,
    /// What became of it.
    pub outcome: Outcome,
    /// How many records, elements, pairs or groups it judged.
    pub examined: u64,
    /// How many of those broke any expectation.
    pub violations: u64,
    /// Its `allow`, as written.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allow: Option<String>,
    /// How many nulls its aggregates skipped.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub skipped_nulls: u64,
    /// Why it is blocked or does not apply, what may lie behind its failure, or what it was allowed to leave out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// Those in the suite, and then any that `when`, `find`, `for` or an order implies and that were broken.
    pub expectations: Vec<ExpectationResult>,
}

/// One expectation's result.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ExpectationResult {
    /// The expectation in words or as written.
    pub expected: String,
    /// Whether it was judged and always held.
    pub met: bool,
    /// How many times it did not hold.
    pub violations: u64,
    /// The aggregates of an `overall` with no `by`.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub observed: IndexMap<String, Datum>,
    /// How many nulls those aggregates skipped, or the error that they met.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

/// An expectation that did not hold.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Failure {
    /// The case's `id`.
    pub case: String,
    /// The case's labels.
    #[serde(flatten)]
    pub labels: Labels,
    /// Whether it cannot fail the run.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub incidental: bool,
    /// The file of the suite that states it, relative to the suite's folder.
    pub suite_file: String,
    /// Its line in that file, or 0 if there is no suite.
    pub suite_line: u64,
    /// The expectation in words or as written.
    pub expected: String,
    /// How many times it did not hold.
    pub violations: u64,
    /// What changed, for `unchanged`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changes: Option<Changes>,
    /// How the violations are spread over the input.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spread: Option<Spread>,
    /// Where the violations are concentrated, the most telling first. An even spread has none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub slices: Vec<Slice>,
    /// The first violations in file order, or the worst groups.
    pub examples: Vec<Example>,
}

/// The records with certain values, which have more than their share of a failure's violations.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Slice {
    /// The value of one field or two. A file is named under `file()`.
    #[serde(rename = "where")]
    pub conditions: IndexMap<String, Datum>,
    /// How many of those records broke the expectation.
    pub violations: u64,
    /// How many of them were examined.
    pub examined: u64,
    /// The same for all other records.
    pub rest: Rate,
}

/// So many violations among so many records.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[allow(missing_docs)]
pub struct Rate {
    pub violations: u64,
    pub examined: u64,
}

impl Rate {
    pub(crate) fn without(self, part: Rate) -> Rate {
        Rate { violations: self.violations - part.violations, examined: self.examined - part.examined }
    }
}

impl Slice {
    pub(crate) fn rate(&self) -> Rate {
        Rate { violations: self.violations, examined: self.examined }
    }
}

/// The violations in each of the equal stretches of an input's records.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Spread {
    /// How many records a stretch has.
    pub records: u64,
    /// The violations in each stretch. Over several files, the borders between stretches are approximate.
    pub counts: Vec<u64>,
}
