//! The violations that a report shows: the first records, or the worst groups.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

use super::inputs::Inputs;
use crate::batch::Position;
use crate::report::{Example, Redactor};

/// An example in both of its forms. See `masking`.
#[derive(Clone, Serialize, Deserialize)]
pub struct Evidence {
    pub rank: Rank,
    pub shown: Example,
    pub masked: Option<Box<Example>>,
}

/// What decides whether a violation is shown.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Rank {
    pub presence: Presence,
    /// How far off a group is. It is finite, and the greatest comes first.
    pub shortfall: f64,
    pub position: Position,
}

/// Each has examples of its own, so that many changed records do not hide a lost one.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Presence {
    Usual,
    Lost,
    New,
}

/// For each `Presence`, its first violations in order.
#[derive(Default, Serialize, Deserialize)]
pub struct Examples([Vec<Evidence>; 3]);

impl Rank {
    pub fn at(position: Position) -> Rank {
        Rank { presence: Presence::Usual, shortfall: 0.0, position }
    }

    #[inline]
    fn order(&self, other: &Rank) -> Ordering {
        other.shortfall.total_cmp(&self.shortfall).then_with(|| self.position.cmp(&other.position))
    }
}

impl Evidence {
    /// `explain` makes an example, with all of its data passing through the redactor that it is given.
    pub fn new(inputs: &Inputs, rank: Rank, own: &Redactor, explain: impl Fn(&Redactor) -> Example) -> Evidence {
        let redacts = inputs.redactor.clear_all().is_none();
        let masked = redacts.then(|| Box::new(explain(&Redactor::hiding_everything())));
        Evidence { rank, shown: explain(own), masked }
    }

    fn order(&self, other: &Evidence) -> Ordering {
        // Groups can share their first record, and so can the rows of one case's several flows.
        let tie_break = |evidence: &Evidence| serde_json::to_string(evidence).unwrap_or_default();
        self.rank.order(&other.rank).then_with(|| tie_break(self).cmp(&tie_break(other)))
    }

    /// The form for a file that is not masked, and then the other if there is one.
    pub fn forms(&self) -> impl Iterator<Item = &Example> {
        [&self.shown].into_iter().chain(self.masked.as_deref())
    }
}

impl Examples {
    /// Whether a violation of this rank could be among the first `limit`.
    #[inline]
    pub fn wants(&self, rank: &Rank, limit: usize) -> bool {
        let kept = &self.0[rank.presence as usize];
        kept.len() < limit || kept.last().is_some_and(|last| rank.order(&last.rank).is_le())
    }

    pub fn keep(&mut self, evidence: Evidence, limit: usize) {
        let kept = &mut self.0[evidence.rank.presence as usize];
        let at = kept.partition_point(|known| known.order(&evidence).is_le());
        kept.insert(at, evidence);
        kept.truncate(limit);
    }

    pub fn merge(&mut self, other: Examples, limit: usize) {
        for (own, more) in self.0.iter_mut().zip(other.0) {
            own.extend(more);
            own.sort_by(Evidence::order);
            own.truncate(limit);
        }
    }

    /// At most `limit` in order, taken from each `Presence` in turn.
    pub fn first(&self, limit: usize) -> Vec<&Evidence> {
        let mut all: Vec<(usize, &Evidence)> = self.0.iter().flat_map(|kept| kept.iter().enumerate()).collect();
        all.sort_by_key(|(turn, _)| *turn);
        let mut first: Vec<&Evidence> = all.into_iter().map(|(_, evidence)| evidence).take(limit).collect();
        first.sort_by(|one, other| one.order(other));
        first
    }
}
