//! Puts each record of the output beside the baseline's that has its key.

use foldhash::{HashMap, HashMapExt};

use super::index::{Index, KeyedRow, keyed_rows};
use super::task::{BATCH_ROWS, Task};
use crate::batch::{Batch, PackedRow, Position, Slot, position_column};
use crate::cases::unchanged::SPELLING_BITS;
use crate::column::Column;
use crate::engine::exec::part::{Buffers, Part};
use crate::engine::plan::{Pairing, Pairs};
use crate::error::Result;
use crate::expr::Fact;
use crate::value::key::{self, Fingerprint};
use crate::value::{Arena, Value};

/// At least one side is there.
struct Pair<'a, 'p> {
    new: Option<&'p PackedRow<'a>>,
    old: Option<&'p PackedRow<'a>>,
    /// Whether an earlier record of the output has the same key.
    repeats: bool,
}

impl Pair<'_, '_> {
    fn is_whole(&self) -> bool {
        self.new.is_some() && self.old.is_some()
    }

    fn position(&self) -> Position {
        self.new.or(self.old).map(|row| row.position).unwrap_or_default()
    }
}

pub fn reduce<'r>(plan: &'r Pairs, part: &Part<'_>, task: &mut Task<'_, 'r>, buffers: &mut Buffers) -> Result<()> {
    let Buffers { rows, indexed_rows, arena } = buffers;
    part.load(plan.new.exchange, rows)?;
    part.load(plan.old.exchange, indexed_rows)?;
    let mut new: Vec<KeyedRow<'_>> = keyed_rows(rows).collect();
    let mut old = match &plan.pairing {
        Pairing::ByKey(join) => {
            let old = Index::new(keyed_rows(indexed_rows), new.len() * 9 / 8);
            task.set_aside(&join.on_repeat, &plan.old, &old.repeats, arena)?;
            old
        }
        Pairing::Multisets => {
            let mut old: Vec<KeyedRow<'_>> = keyed_rows(indexed_rows).collect();
            key_as_multisets(&mut new, &mut old);
            Index::new(old.into_iter(), new.len())
        }
    };
    // Columns stay typed only in a batch in which every row has both sides.
    let (whole, halves): (Vec<_>, Vec<_>) = pair_up(&new, &mut old).into_iter().partition(Pair::is_whole);
    for pairs in whole.chunks(BATCH_ROWS).chain(halves.chunks(BATCH_ROWS)) {
        arena.reset();
        if let Pairing::ByKey(join) = &plan.pairing {
            let matches = task.matches(join);
            for pair in pairs {
                matches.count_match(pair.position(), pair.is_whole());
            }
        }
        task.push(batch_of(plan, pairs, task, arena), arena)?;
    }
    Ok(())
}

/// The full outer join, in which every new row but the first of its key is marked as a repeat.
fn pair_up<'a, 'p>(new: &'p [KeyedRow<'a>], old: &'p mut Index<'a>) -> Vec<Pair<'a, 'p>> {
    // Keys that only the output has are numbered after the baseline's.
    let number_of = |new: &KeyedRow<'a>| {
        let next = old.numbers.len() as u32;
        *old.numbers.entry(new.key).or_insert(next) as usize
    };
    let numbers: Vec<usize> = new.iter().map(number_of).collect();

    let mut firsts: Vec<Option<&PackedRow<'a>>> = vec![None; old.numbers.len()];
    for (KeyedRow { row, .. }, number) in new.iter().zip(&numbers) {
        if firsts[*number].is_none_or(|first| row.position <= first.position) {
            firsts[*number] = Some(row);
        }
    }

    let mut pairs = Vec::with_capacity(new.len());
    for (KeyedRow { row, .. }, number) in new.iter().zip(numbers) {
        let is_first = firsts[number].is_some_and(|first| std::ptr::eq(first, row));
        pairs.push(Pair { new: Some(row), old: old.firsts.get(number), repeats: !is_first });
    }
    for (row, partner) in old.firsts.iter().zip(&firsts) {
        if partner.is_none() {
            pairs.push(Pair { new: None, old: Some(row), repeats: false });
        }
    }
    pairs
}

fn batch_of<'a>(plan: &Pairs, pairs: &[Pair<'a, '_>], task: &Task<'_, '_>, arena: &'a Arena) -> Batch<'a> {
    let mut batch = task.batch(pairs.iter().map(Pair::position), arena);
    batch.unpack(&plan.new.slots, pairs.iter().map(|pair| Some(pair.new?.values)), |_| Value::Missing, arena);
    batch.unpack(&plan.old.slots, pairs.iter().map(|pair| Some(pair.old?.values)), |_| Value::Missing, arena);

    let flag = |of: fn(&Pair<'_, '_>) -> bool| Column::from_fn(pairs.len(), arena, |row| Value::Bool(of(&pairs[row])));
    batch.columns[Fact::InOutput as Slot] = flag(|pair| pair.new.is_some());
    batch.columns[Fact::InBaseline as Slot] = flag(|pair| pair.old.is_some());
    batch.columns[Fact::Repeats as Slot] = flag(|pair| pair.repeats);
    batch.columns[Fact::OtherPosition as Slot] =
        position_column(pairs.iter().map(|pair| Some(pair.old?.position)), arena);
    batch
}

/// Gives the rows keys by which two multisets pair: first those that are spelled alike, and then the rest of each class.
fn key_as_multisets(new: &mut [KeyedRow<'_>], old: &mut [KeyedRow<'_>]) {
    if new.iter().chain(&*old).any(|row| row.key & SPELLING_BITS != 0) {
        let new_counts = count_keys(new);
        let old_counts = count_keys(old);
        forget_unmatched_spellings(new, &old_counts);
        forget_unmatched_spellings(old, &new_counts);
    }
    rank(new);
    rank(old);
}

fn count_keys(rows: &[KeyedRow<'_>]) -> HashMap<Fingerprint, usize> {
    let mut counts = HashMap::new();
    for row in rows {
        *counts.entry(row.key).or_default() += 1;
    }
    counts
}

/// The rows of each key, in the order of their positions.
fn by_key<'r, 'a>(rows: &'r mut [KeyedRow<'a>]) -> impl Iterator<Item = &'r mut [KeyedRow<'a>]> {
    rows.sort_unstable_by_key(|keyed| (keyed.key, keyed.row.position));
    rows.chunk_by_mut(|left, right| left.key == right.key)
}

fn forget_unmatched_spellings(rows: &mut [KeyedRow<'_>], other_side: &HashMap<Fingerprint, usize>) {
    for same in by_key(rows) {
        let spelled_alike = other_side.get(&same[0].key).copied().unwrap_or(0);
        for row in same.iter_mut().skip(spelled_alike) {
            row.key &= !SPELLING_BITS;
        }
    }
}

/// Gives the n-th row of a key a key of its own, so that multisets pair off one by one.
fn rank(rows: &mut [KeyedRow<'_>]) {
    for same in by_key(rows) {
        for (rank, row) in (1..).zip(&mut same[1..]) {
            row.key = key::extend(row.key, rank);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::index::tests::row;
    use super::*;

    /// Each pair's new record, its old record, and whether it repeats a key. 0 stands for no record.
    fn records(new: &[KeyedRow<'static>], old: Vec<KeyedRow<'static>>) -> Vec<(u64, u64, bool)> {
        let mut old = Index::new(old.into_iter(), 0);
        let record = |row: Option<&PackedRow<'_>>| row.map_or(0, |row| row.position.record);
        let pairs = pair_up(new, &mut old);
        let mut records: Vec<_> = pairs.iter().map(|pair| (record(pair.new), record(pair.old), pair.repeats)).collect();
        records.sort_unstable();
        records
    }

    #[test]
    fn every_record_is_in_a_pair_and_only_the_first_of_a_key_is_no_repeat() {
        let new = [row(1, 3), row(1, 1), row(2, 2), row(2, 4)];
        let pairs = records(&new, vec![row(1, 11), row(3, 12)]);
        assert_eq!(pairs, [(0, 12, false), (1, 11, false), (2, 0, false), (3, 11, true), (4, 0, true)]);
    }

    #[test]
    fn multisets_pair_off_in_order() {
        let key = !SPELLING_BITS;
        let mut new = [row(key, 2), row(key, 1), row(key, 3)];
        let mut old = vec![row(key, 12), row(key, 11)];
        key_as_multisets(&mut new, &mut old);
        assert_eq!(records(&new, old), [(1, 11, false), (2, 12, false), (3, 0, false)]);
    }
}
