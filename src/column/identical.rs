//! Finds the rows in which two columns hold the very same value.

use arrow_data::{ByteView, MAX_INLINE_VIEW_LEN};

use super::{Column, Dictionary, Lists, Nulls, Precision, Structs, TextArray, Texts};
use crate::value::{Arena, Value};

/// Texts that are further apart in their page are compared one by one.
const MAX_GAP: usize = 256;

impl<'a> Column<'a> {
    /// True for a row means that no rule can tell the two values apart. False proves nothing.
    pub fn identical(self, other: Column<'a>, rows: usize, arena: &'a Arena) -> &'a mut [bool] {
        let are_same = arena.alloc_slice_fill_copy(rows, true);
        match (self, other) {
            (Column::Decimals(left), Column::Decimals(right)) if left.scale == right.scale => {
                compare_each(are_same, left.mantissas, right.mantissas, |left, right| left == right);
                compare_nulls(are_same, left.nulls, right.nulls);
            }
            (Column::Floats(left), Column::Floats(right)) => {
                compare_floats(are_same, left.values, right.values);
                compare_nulls(are_same, left.nulls, right.nulls);
            }
            (Column::Texts(left), Column::Texts(right)) => compare_texts(are_same, left, right),
            (Column::Dictionary(left), Column::Dictionary(right)) => compare_dictionaries(are_same, left, right, arena),
            (Column::Lists(left), Column::Lists(right)) => compare_lists(are_same, left, right, arena),
            (Column::Structs(left), Column::Structs(right)) => compare_structs(are_same, left, right, arena),
            _ => {
                let left = self.values(arena);
                let right = other.values(arena);
                for (row, is_same) in are_same.iter_mut().enumerate() {
                    *is_same = are_identical(left.at(row), right.at(row));
                }
            }
        }
        are_same
    }
}

#[inline(always)]
fn are_identical(left: &Value<'_>, right: &Value<'_>) -> bool {
    match (left, right) {
        (Value::Missing, Value::Missing) | (Value::Null, Value::Null) | (Value::Blank, Value::Blank) => true,
        (Value::Bool(left), Value::Bool(right)) => left == right,
        (Value::Time(left), Value::Time(right)) => left.kind == right.kind && left.nanos() == right.nanos(),
        (Value::Text(left), Value::Text(right)) | (Value::Cell(left), Value::Cell(right)) => left == right,
        (Value::Number(_), Value::Number(_)) => left.small().is_some() && left.small() == right.small(),
        _ => false,
    }
}

#[inline(always)]
fn compare_each<T: Copy>(are_same: &mut [bool], left: &[T], right: &[T], test: impl Fn(T, T) -> bool) {
    for ((is_same, left), right) in are_same.iter_mut().zip(left).zip(right) {
        *is_same = test(*left, *right);
    }
}

/// Overrules what was found of the rows that are null on either side.
fn compare_nulls(are_same: &mut [bool], left: Nulls<'_>, right: Nulls<'_>) {
    if left.flags().is_none() && right.flags().is_none() {
        return;
    }
    for (row, is_same) in are_same.iter_mut().enumerate() {
        *is_same = if left.has(row) { right.has(row) } else { *is_same && !right.has(row) };
    }
}

fn compare_floats(are_same: &mut [bool], left: Precision<'_>, right: Precision<'_>) {
    match (left, right) {
        (Precision::Single(left), Precision::Single(right)) => {
            compare_each(are_same, left, right, |left, right| left.to_bits() == right.to_bits());
        }
        (Precision::Double(left), Precision::Double(right)) => {
            compare_each(are_same, left, right, |left, right| left.to_bits() == right.to_bits());
        }
        _ => are_same.fill(false),
    }
}

fn compare_texts(are_same: &mut [bool], left: &Texts<'_>, right: &Texts<'_>) {
    if !lie_alike(left, right) {
        for (row, is_same) in are_same.iter_mut().enumerate() {
            *is_same = left.text(row) == right.text(row);
        }
    }
    compare_nulls(are_same, left.nulls, right.nulls);
}

/// Whether all texts are the same, as one look at their pages shows if they follow each other in the same places.
fn lie_alike(left: &Texts<'_>, right: &Texts<'_>) -> bool {
    let (TextArray::Views(left_array), TextArray::Views(right_array)) = (left.array, right.array) else { return false };
    let views = &left_array.views()[left.indexes.clone()];
    if *views != right_array.views()[right.indexes.clone()] {
        return false;
    }
    let mut long = views.iter().map(|view| ByteView::from(*view)).filter(|view| view.length > MAX_INLINE_VIEW_LEN);
    let Some(first) = long.next() else { return true };
    let mut span = first.offset as usize..first.offset as usize + first.length as usize;
    for view in long {
        let gap = (view.offset as usize).checked_sub(span.end);
        if view.buffer_index != first.buffer_index || gap.is_none_or(|gap| gap > MAX_GAP) {
            return false;
        }
        span.end = view.offset as usize + view.length as usize;
    }
    let page = first.buffer_index as usize;
    left_array.data_buffers()[page][span.clone()] == right_array.data_buffers()[page][span]
}

fn compare_dictionaries(are_same: &mut [bool], left: &Dictionary<'_>, right: &Dictionary<'_>, arena: &Arena) {
    // For each entry on the left, the one on the right that it was last found to be.
    let twins = arena.alloc_slice_fill_copy(left.entries.len(), u32::MAX);
    for ((is_same, left_key), right_key) in are_same.iter_mut().zip(left.keys).zip(right.keys) {
        let twin = &mut twins[*left_key as usize];
        if twin != right_key && are_identical(&left.entries[*left_key as usize], &right.entries[*right_key as usize]) {
            *twin = *right_key;
        }
        *is_same = twin == right_key;
    }
}

fn compare_lists<'a>(are_same: &mut [bool], left: &Lists<'a>, right: &Lists<'a>, arena: &'a Arena) {
    if left.offsets != right.offsets {
        return are_same.fill(false);
    }
    let same_items = left.items.identical(right.items, left.offsets[left.len()], arena);
    for (row, is_same) in are_same.iter_mut().enumerate() {
        *is_same = !same_items[left.span(row)].contains(&false);
    }
    compare_nulls(are_same, left.nulls, right.nulls);
}

fn compare_structs<'a>(are_same: &mut [bool], left: &Structs<'a>, right: &Structs<'a>, arena: &'a Arena) {
    if !left.members.iter().map(|(name, _)| name).eq(right.members.iter().map(|(name, _)| name)) {
        return are_same.fill(false);
    }
    for ((_, left), (_, right)) in left.members.iter().zip(right.members) {
        let same_members = left.identical(*right, are_same.len(), arena);
        for (is_same, is_member_same) in are_same.iter_mut().zip(same_members) {
            *is_same &= *is_member_same;
        }
    }
    compare_nulls(are_same, left.nulls, right.nulls);
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::super::samples::{self, packed};
    use crate::value::Arena;

    #[test]
    fn identical_rows_have_one_packed_form_and_a_column_is_identical_to_itself() {
        let mut found = 0;
        for seed in 0..40_000 {
            let mut rng = Rng::with_seed(seed);
            let arena = Arena::new();
            let rows = rng.usize(1..4);
            let left = samples::any(rows, 1, &mut rng, &arena);
            let right = samples::any(rows, 1, &mut rng, &arena);
            assert!(!left.identical(left, rows, &arena).contains(&false), "seed {seed}");
            for (row, is_same) in left.identical(right, rows, &arena).iter().enumerate() {
                found += usize::from(*is_same);
                assert!(!*is_same || packed(left.get(row, &arena)) == packed(right.get(row, &arena)), "seed {seed}");
            }
        }
        assert!(found > 100, "only {found} rows were identical");
    }
}
