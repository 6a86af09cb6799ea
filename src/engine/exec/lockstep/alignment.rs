//! Lines up two series of keys that are nearly the same.

use foldhash::{HashMap, HashMapExt};

use crate::value::key::Fingerprint;

/// What to do with the next records of the two sides.
#[derive(Debug, PartialEq, Eq)]
pub enum Move {
    /// So many of each side have the same keys.
    Pair(usize),
    /// So many of the output and so many of the baseline have no partner in sight.
    Skip([usize; 2]),
}

/// At least one side has keys. A side that has none has come to its end.
pub fn next_move(new: &[Fingerprint], old: &[Fingerprint]) -> Move {
    let paired = new.iter().zip(old).take_while(|(new, old)| new == old).count();
    if paired > 0 {
        return Move::Pair(paired);
    }
    if new.is_empty() || old.is_empty() {
        return Move::Skip([new.len(), old.len()]);
    }
    if let Some(nearest) = nearest_match(new, old) {
        return Move::Skip(nearest);
    }
    // The keys of the longer side may yet meet the shorter side's next batch.
    let shorter = new.len().min(old.len());
    Move::Skip([new.len(), old.len()].map(|length| if length == shorter { length } else { 0 }))
}

/// Where each side has the first key that both have. It looks no further ahead than it must.
fn nearest_match(new: &[Fingerprint], old: &[Fingerprint]) -> Option<[usize; 2]> {
    let mut new_rows = HashMap::new();
    let mut old_rows = HashMap::new();
    for row in 0..new.len().max(old.len()) {
        if let Some(key) = old.get(row) {
            if let Some(new_row) = new_rows.get(key) {
                return Some([*new_row, row]);
            }
            old_rows.entry(*key).or_insert(row);
        }
        if let Some(key) = new.get(row) {
            if let Some(old_row) = old_rows.get(key) {
                return Some([row, *old_row]);
            }
            new_rows.entry(*key).or_insert(row);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sides_find_each_other_again() {
        assert_eq!(next_move(&[1, 2, 9], &[1, 2, 3, 4]), Move::Pair(2));
        assert_eq!(next_move(&[9, 4], &[3, 4]), Move::Skip([1, 1]));
        assert_eq!(next_move(&[5, 6], &[3, 4, 5]), Move::Skip([0, 2]));
        assert_eq!(next_move(&[8, 9, 3], &[3, 4]), Move::Skip([2, 0]));
    }

    #[test]
    fn with_no_match_the_longer_side_waits() {
        assert_eq!(next_move(&[1], &[2, 3]), Move::Skip([1, 0]));
        assert_eq!(next_move(&[1, 4], &[2, 3]), Move::Skip([2, 2]));
        assert_eq!(next_move(&[], &[2, 3]), Move::Skip([0, 2]));
    }
}
