//! Where a case stands after a series of runs.

use serde::Serialize;

use crate::report::Outcome;

/// A case that failed in two separate spells within this many judged runs is flapping.
const FLAPPING_WINDOW: usize = 10;

/// Where a case stands. Only runs in which it passed or failed count for the first five.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Trend {
    /// It fails, and did not the time before.
    New,
    /// It has failed in two or more separate spells in its last ten judged runs.
    Flapping,
    /// It fails, as it did the time before.
    StillFailing,
    /// The last run blocked it.
    Blocked,
    /// The last run was not evaluated, or did not have this case.
    NotEvaluated,
    /// It passes, and failed the time before.
    Fixed,
    /// It did not apply in the last run.
    NotApplicable,
    /// It passes, and did not fail the time before.
    Passing,
}

pub fn is_judged(outcome: Outcome) -> bool {
    matches!(outcome, Outcome::Passed | Outcome::Failed)
}

impl Trend {
    pub(super) fn of(outcomes: &[Option<Outcome>]) -> Trend {
        let judged = outcomes.iter().rev().flatten().filter(|outcome| is_judged(**outcome));
        // The latest run comes first.
        let failed: Vec<bool> = judged.take(FLAPPING_WINDOW).map(|outcome| *outcome == Outcome::Failed).collect();
        let spells = failed.chunk_by(|one, other| one == other).filter(|spell| spell[0]).count();
        match (outcomes.last().copied().flatten(), failed.as_slice()) {
            (None, _) => Trend::NotEvaluated,
            (Some(Outcome::Blocked), _) => Trend::Blocked,
            (Some(Outcome::NotApplicable), _) => Trend::NotApplicable,
            _ if spells > 1 => Trend::Flapping,
            (_, [true, true, ..]) => Trend::StillFailing,
            (_, [true, ..]) => Trend::New,
            (_, [false, true, ..]) => Trend::Fixed,
            _ => Trend::Passing,
        }
    }

    pub(crate) fn in_words(self) -> String {
        serde_json::to_value(self).unwrap_or_default().as_str().unwrap_or_default().replace('_', " ")
    }
}

/// The index of the run from which on a case has failed whenever it was judged, if it fails now.
pub fn failing_since(outcomes: &[Option<Outcome>]) -> Option<usize> {
    let last_pass = outcomes.iter().rposition(|outcome| *outcome == Some(Outcome::Passed));
    let start = last_pass.map_or(0, |last| last + 1);
    (start..outcomes.len()).find(|run| outcomes[*run] == Some(Outcome::Failed))
}
