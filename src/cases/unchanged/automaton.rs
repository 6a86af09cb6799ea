//! Turns paths into an automaton, which follows a record with one step for each name or position.

use std::collections::BTreeMap;

use foldhash::HashMap;
use indexmap::IndexSet;

use super::selector::Selector;
use crate::value::{Path, Step};

pub type StateNumber = usize;

/// The first is the one at the top of a record.
#[derive(Default)]
pub struct State {
    /// The numbers of the paths that end here, in order.
    pub ends: Vec<usize>,
    pub members: HashMap<String, StateNumber>,
    pub positions: Vec<(usize, StateNumber)>,
    pub other_members: Option<StateNumber>,
    pub other_items: Option<StateNumber>,
}

/// A step of a path, or `None` for `..`.
type Turn = Option<Step>;

/// For each path that is under way, its number and how many of its turns have been taken.
type Progress = Vec<(usize, usize)>;

/// A dot inside a name counts as a step, as in a CSV header.
fn turns(selector: &Selector) -> Vec<Turn> {
    let split_at_dots = |path: &Path| -> Vec<Turn> {
        let steps = path.0.iter().flat_map(|step| match step {
            Step::Name(name) => name.split('.').map(|part| Step::Name(part.to_owned())).collect(),
            _ => vec![step.clone()],
        });
        steps.map(Some).collect()
    };
    let mut turns = split_at_dots(&selector.start);
    if let Some(rest) = &selector.anywhere {
        turns.push(None);
        turns.extend(split_at_dots(rest));
    }
    turns
}

struct Builder {
    paths: Vec<Vec<Turn>>,
    /// By the number of their state.
    known: IndexSet<Progress>,
}

pub fn build<'s>(selectors: impl Iterator<Item = &'s Selector>) -> Vec<State> {
    let mut builder = Builder { paths: selectors.map(turns).collect(), known: IndexSet::new() };
    let start = builder.completed((0..builder.paths.len()).map(|path| (path, 0)).collect());
    builder.known.insert(start);
    let mut states = Vec::new();
    while let Some(progress) = builder.known.get_index(states.len()).cloned() {
        states.push(builder.state(progress));
    }
    states
}

impl Builder {
    /// A `..` may also stand for no step at all.
    fn completed(&self, mut progress: Progress) -> Progress {
        let at_descent = progress.iter().filter(|(path, taken)| self.paths[*path].get(*taken) == Some(&None));
        let skipped: Progress = at_descent.map(|(path, taken)| (*path, taken + 1)).collect();
        progress.extend(skipped);
        progress.sort_unstable();
        progress.dedup();
        progress
    }

    fn number_of(&mut self, parts: &[&Progress]) -> Option<StateNumber> {
        let progress = self.completed(parts.iter().flat_map(|part| part.iter().copied()).collect());
        (!progress.is_empty()).then(|| self.known.insert_full(progress).0)
    }

    fn state(&mut self, progress: Progress) -> State {
        let mut state = State::default();
        let mut descending = Progress::new();
        let mut by_step: BTreeMap<Step, Progress> = BTreeMap::new();
        for (path, taken) in progress {
            match self.paths[path].get(taken) {
                None => state.ends.push(path),
                Some(None) => descending.push((path, taken)),
                Some(Some(step)) => by_step.entry(step.clone()).or_default().push((path, taken + 1)),
            }
        }

        let any_item = by_step.remove(&Step::All).unwrap_or_default();
        state.other_members = self.number_of(&[&descending]);
        state.other_items = self.number_of(&[&descending, &any_item]);
        for (step, own) in by_step {
            match step {
                Step::Name(name) => state.members.extend(self.number_of(&[&descending, &own]).map(|next| (name, next))),
                Step::Index(index) => {
                    let next = self.number_of(&[&descending, &any_item, &own]);
                    state.positions.extend(next.map(|next| (index as usize, next)));
                }
                Step::All => {}
            }
        }
        state
    }
}
