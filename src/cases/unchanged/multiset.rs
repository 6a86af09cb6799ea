//! Brings together the members of two multisets that may be equal. Only the comparison says whether they are.

use std::cmp::Ordering;
use std::collections::VecDeque;
use std::sync::Arc;

use super::compare::Comparison;
use super::rules::Cursor;
use crate::column::Column;
use crate::expr::Transform;
use crate::value::key::{self, Fingerprint};
use crate::value::ordinal::Ordinal;
use crate::value::{Arena, Types, Value};

/// The low bits of a record's key, which tell the spellings of one class apart.
pub const SPELLING_BITS: Fingerprint = u32::MAX as Fingerprint;

/// Turns a record into its key in a multiset of records.
pub struct RecordKey(pub Arc<Comparison>);

impl Transform for RecordKey {
    fn apply<'a>(&'a self, records: Column<'a>, arena: &'a Arena) -> Column<'a> {
        let comparison = &*self.0;
        records.map(arena, |record| {
            let record = comparison.flattened(record, arena);
            let hash = |hasher: Hasher<'a>| hasher.hash(comparison.start(), record).unwrap_or(0);
            let class = hash(Hasher::of_class(comparison, arena));
            let spelling = if comparison.mixes_formats { hash(Hasher::of_spelling(comparison, arena)) } else { 0 };
            key::as_value(class & !SPELLING_BITS | spelling & SPELLING_BITS, arena)
        })
    }
}

/// Hashes what is compared of a value.
struct Hasher<'a> {
    comparison: &'a Comparison,
    /// Whether text counts as whatever the other side's format could hold it as.
    is_loose: bool,
    arena: &'a Arena,
}

impl<'a> Hasher<'a> {
    /// Equal values have the same class. Between formats or under a tolerance, others may have it too.
    fn of_class(comparison: &'a Comparison, arena: &'a Arena) -> Self {
        Hasher { comparison, is_loose: comparison.mixes_formats, arena }
    }

    fn of_spelling(comparison: &'a Comparison, arena: &'a Arena) -> Self {
        Hasher { comparison, is_loose: false, arena }
    }

    /// `None` for a value that counts as not being there.
    fn hash(&self, cursor: Cursor<'a>, value: Value<'a>) -> Option<Fingerprint> {
        let below = |cursor: Option<Cursor<'a>>, value: &Value<'a>| self.hash(cursor?, *value);
        // A sum does not depend on order, and it counts repeats.
        let sum = |parts: &mut dyn Iterator<Item = Fingerprint>| parts.reduce(Fingerprint::wrapping_add);
        let value = cursor.parsed(value, self.arena).unwrap_or(value);
        let cursor = cursor.for_unparsed(value);
        let (kind, content) = match value {
            Value::Object(members) => {
                let is_there = |(_, value): &&(&str, Value<'a>)| !(self.comparison.missing_is_null && value.is_null());
                let member = |(name, value): &(&str, Value<'a>)| {
                    Some(key::extend(key::of_text(name), below(cursor.member(name), value)?))
                };
                (1, sum(&mut members.iter().filter(is_there).filter_map(member)))
            }
            Value::List(items) if cursor.is_unordered() => {
                (2, sum(&mut items.iter().filter_map(|item| below(cursor.item(None), item))))
            }
            Value::List(items) => {
                let item = |(index, item): (usize, &Value<'a>)| {
                    Some(key::extend(index as u128 + 1, below(cursor.item(Some(index)), item)?))
                };
                (3, sum(&mut items.iter().enumerate().filter_map(item)))
            }
            _ => return self.hash_scalar(cursor, cursor.ignored.normalized(value, self.arena)),
        };
        content.or(cursor.is_compared.then_some(0)).map(|content| key::extend(kind, content))
    }

    fn hash_scalar(&self, cursor: Cursor<'a>, value: Value<'a>) -> Option<Fingerprint> {
        let is_empty = value.is_null() || value.as_str() == Some("");
        if !cursor.is_compared || is_empty && self.comparison.has_cells {
            return None;
        }
        let tolerance = self.comparison.tolerance(cursor, self.arena);
        let is_tolerated = || match key::loosely(value) {
            Value::Number(_) => true,
            Value::Time(_) => tolerance.seconds().is_some(),
            _ => false,
        };
        if !tolerance.is_exact() && is_tolerated() {
            return Some(4);
        }
        let value = match value {
            _ if self.is_loose => key::loosely(value),
            Value::Cell(cell) if self.comparison.mixes_formats => Value::Text(cell),
            _ => value,
        };
        // This is a hash already, so turning its bits is enough to tell 1 from "1".
        let is_text = Types::of(&value).has(Types::TEXT | Types::CELL | Types::ERROR);
        Some(key::of_value(value, self.arena).rotate_left(u32::from(is_text)))
    }
}

/// An item of an unordered list, with what it is sorted by.
struct Item<'a> {
    class: Fingerprint,
    /// In this order, items that are equal under a tolerance mostly stand side by side.
    numbers: Vec<Ordinal>,
    spelling: Option<Fingerprint>,
    value: Value<'a>,
}

impl Item<'_> {
    fn order(&self, other: &Self) -> Ordering {
        (self.class, &self.numbers, self.spelling).cmp(&(other.class, &other.numbers, other.spelling))
    }
}

fn sorted<'a>(comparison: &'a Comparison, cursor: Cursor<'a>, values: &[Value<'a>], arena: &'a Arena) -> Vec<Item<'a>> {
    let item = |value: &Value<'a>| {
        let class = Hasher::of_class(comparison, arena).hash(cursor, *value)?;
        let spelling = Hasher::of_spelling(comparison, arena).hash(cursor, *value).filter(|_| comparison.mixes_formats);
        let mut numbers = Vec::new();
        collect_numbers(cursor, *value, &mut numbers, arena);
        Some(Item { class, numbers, spelling, value: *value })
    };
    let mut items: Vec<Item<'a>> = values.iter().filter_map(item).collect();
    items.sort_by(Item::order);
    items
}

fn collect_numbers<'a>(cursor: Cursor<'a>, value: Value<'a>, numbers: &mut Vec<Ordinal>, arena: &'a Arena) {
    let mut below = |cursor: Option<Cursor<'a>>, value: &Value<'a>| {
        cursor.into_iter().for_each(|cursor| collect_numbers(cursor, *value, numbers, arena))
    };
    match value {
        Value::Object(members) => {
            let members = crate::value::compare::by_name(members, arena);
            members.iter().for_each(|(name, member)| below(cursor.member(name), member));
        }
        Value::List(items) => items.iter().enumerate().for_each(|(index, item)| below(cursor.item(Some(index)), item)),
        Value::Number(number) => numbers.push(Ordinal::of_number(number)),
        _ => {}
    }
}

/// Whether the items of two lists can be paired off so that each pair is equal. `cursor` is at the items.
pub fn are_equal<'a>(
    comparison: &'a Comparison,
    cursor: Cursor<'a>,
    new: &[Value<'a>],
    old: &[Value<'a>],
    arena: &'a Arena,
) -> bool {
    let new = sorted(comparison, cursor, new, arena);
    let old = sorted(comparison, cursor, old, arena);
    if !new.iter().map(|item| item.class).eq(old.iter().map(|item| item.class)) {
        return false;
    }
    let test = comparison.field_test(cursor, arena);
    let same_class = |left: &Item<'a>, right: &Item<'a>| left.class == right.class;
    new.chunk_by(same_class).zip(old.chunk_by(same_class)).all(|(new, old)| {
        let fits = |at: usize, other: usize| test.holds(&new[at].value, &old[other].value, arena);
        // If plain numbers cannot be paired in their order, they cannot be paired at all.
        let are_numbers = new.iter().chain(old).all(|item| matches!(item.value, Value::Number(_)));
        if are_numbers { (0..new.len()).all(|at| fits(at, at)) } else { can_pair_off(new.len(), fits) }
    })
}

/// Whether `count` items on each side have a perfect matching. It starts from those that fit side by side.
fn can_pair_off(count: usize, fits: impl Fn(usize, usize) -> bool) -> bool {
    let mut partners: Vec<Option<usize>> = (0..count).map(|at| fits(at, at).then_some(at)).collect();
    let unpaired: Vec<usize> = (0..count).filter(|at| partners[*at].is_none()).collect();
    unpaired.into_iter().all(|start| augment(start, &mut partners, &fits))
}

/// Finds a partner for the new item `start`, moving others if need be. `partners` has each old item's new one.
fn augment(start: usize, partners: &mut [Option<usize>], fits: impl Fn(usize, usize) -> bool) -> bool {
    // For each old item that was reached: the new item that would take it, and the old one that this gives up.
    let mut reached: Vec<Option<(usize, Option<usize>)>> = vec![None; partners.len()];
    let mut queue = VecDeque::from([(start, None)]);
    while let Some((new, given_up)) = queue.pop_front() {
        for old in 0..partners.len() {
            if reached[old].is_some() || !fits(new, old) {
                continue;
            }
            reached[old] = Some((new, given_up));
            if let Some(displaced) = partners[old] {
                queue.push_back((displaced, Some(old)));
                continue;
            }
            let mut free = Some(old);
            while let Some(old) = free
                && let Some((new, given_up)) = reached[old]
            {
                partners[old] = Some(new);
                free = given_up;
            }
            return true;
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::can_pair_off;

    fn by_trying_all(new: usize, free: &[usize], fits: &[Vec<bool>]) -> bool {
        let without = |old: &usize| Vec::from_iter(free.iter().copied().filter(|other| other != old));
        free.is_empty() || free.iter().any(|old| fits[new][*old] && by_trying_all(new + 1, &without(old), fits))
    }

    #[test]
    fn a_matching_is_found_whenever_there_is_one() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..2_000 {
            let count = rng.usize(1..7);
            let fits: Vec<Vec<bool>> = (0..count).map(|_| (0..count).map(|_| rng.u8(..5) < 2).collect()).collect();
            let expected = by_trying_all(0, &Vec::from_iter(0..count), &fits);
            assert_eq!(can_pair_off(count, |new, old| fits[new][old]), expected, "{fits:?}");
        }
    }
}
