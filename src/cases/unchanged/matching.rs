//! `match`: pairs the elements of two lists by their key.

use indexmap::IndexMap;

use super::compare::Comparison;
use super::multiset;
use super::rules::Cursor;
use crate::value::key::{self, Fingerprint};
use crate::value::{Arena, Path, Value, walk};

/// An unchanged element is looked for among so many of its key, only so that the report names the right ones.
const FEW: usize = 32;

/// The positions of an element in the new list and in the old.
pub type Pair = (Option<usize>, Option<usize>);

/// The pairs that may differ, and the elements that only one list has. `cursor` is at the elements.
pub fn pairs<'a>(
    comparison: &'a Comparison,
    cursor: Cursor<'a>,
    key: &[Path],
    [new, old]: [&[Value<'a>]; 2],
    arena: &'a Arena,
) -> Vec<Pair> {
    let key_of = |element: &Value<'a>| {
        let part = |path: &Path| {
            let ignored = cursor.at(&path.0).unwrap_or(cursor).ignored;
            key::of_value(key::loosely(ignored.normalized(walk(*element, &path.0, arena), arena)), arena)
        };
        key.iter().map(part).fold(key::NO_KEY, key::extend)
    };
    let mut by_key: IndexMap<Fingerprint, [Vec<usize>; 2]> = IndexMap::new();
    for (side, elements) in [new, old].into_iter().enumerate() {
        for (position, element) in elements.iter().enumerate() {
            by_key.entry(key_of(element)).or_default()[side].push(position);
        }
    }

    let test = comparison.field_test(cursor, arena);
    let mut pairs = Vec::new();
    for [mut new_places, mut old_places] in by_key.into_values() {
        // Elements that share a key, such as two calls of one tool, may come in any order too.
        if new_places.len().max(old_places.len()) > 1 {
            let pick = |all: &[Value<'a>], places: &[usize]| Vec::from_iter(places.iter().map(|place| all[*place]));
            let is_balanced = new_places.len() == old_places.len();
            if is_balanced
                && multiset::are_equal(comparison, cursor, &pick(new, &new_places), &pick(old, &old_places), arena)
            {
                continue;
            }
            new_places.retain(|place| {
                let twin = old_places.iter().take(FEW).position(|other| test.holds(&new[*place], &old[*other], arena));
                twin.map(|twin| old_places.remove(twin)).is_none()
            });
        }
        let count = new_places.len().max(old_places.len());
        pairs.extend((0..count).map(|at| (new_places.get(at).copied(), old_places.get(at).copied())));
    }
    pairs
}
