//! `fields: {same_as: baseline}`: the names and types of one side, held against the other's.

use std::collections::{BTreeMap, BTreeSet};

use super::unchanged::ColumnChange;
use crate::batch::{Header, HeaderColumn, Kinds, ONLY_NULL, Shape, StatedType};
use crate::value::{Path, Step};

/// The fields of some parts of a table. A dotted column and a nested field have one name.
#[derive(Default)]
pub struct FieldTypes(BTreeMap<String, FieldType>);

#[derive(Clone)]
struct FieldType {
    path: Path,
    kinds: Kinds,
    /// Empty unless a header states it.
    exact: BTreeSet<String>,
}

fn kinds_of(column: &HeaderColumn) -> Kinds {
    match column.stated {
        None if column.exact.as_deref() == Some(ONLY_NULL) => Kinds::NULL,
        None => Kinds::UNTYPED,
        Some(StatedType::Boolean) => Kinds::BOOLEAN,
        Some(StatedType::Number) => Kinds::NUMBER,
        Some(StatedType::Map) => Kinds::OBJECT,
        Some(_) => Kinds::TEXT,
    }
}

impl FieldTypes {
    pub fn of_header(header: &Header) -> FieldTypes {
        let mut fields = FieldTypes::default();
        for column in &header.columns {
            let steps = &column.path.0;
            for list_end in (0..steps.len()).filter(|at| steps[*at] == Step::All) {
                fields.add(&Path(steps[..list_end].to_vec()), Kinds::LIST, None);
            }
            fields.add(&column.path, kinds_of(column), column.exact.clone());
        }
        fields
    }

    pub fn of_shape(shape: &Shape) -> FieldTypes {
        let mut fields = FieldTypes::default();
        for (path, kinds) in shape.fields() {
            fields.add(&path, kinds, None);
        }
        fields
    }

    fn union(parts: &[FieldTypes]) -> FieldTypes {
        let mut all = FieldTypes::default();
        for field in parts.iter().flat_map(|part| part.0.values()) {
            all.add(&field.path, field.kinds, field.exact.clone());
        }
        all
    }

    fn add(&mut self, path: &Path, kinds: Kinds, exact: impl IntoIterator<Item = String>) {
        let empty = || FieldType { path: path.clone(), kinds: Kinds::NULL, exact: BTreeSet::new() };
        let field = self.0.entry(path.dotted()).or_insert_with(empty);
        field.kinds.add(kinds);
        field.exact.extend(exact);
    }

    fn changes_from(&self, old: &FieldTypes) -> BTreeMap<String, ColumnChange> {
        let names: BTreeSet<&String> = self.0.keys().chain(old.0.keys()).collect();
        let mut changes = BTreeMap::new();
        for name in names {
            let (field, note) = match (self.0.get(name), old.0.get(name)) {
                // Empty lists say nothing of what they would hold.
                (Some(only), None) | (None, Some(only)) if only.path.0.last() == Some(&Step::All) => continue,
                (Some(new), None) => (new, "the baseline does not have this field".to_owned()),
                (None, Some(old)) => (old, "only the baseline has this field".to_owned()),
                (Some(new), Some(old)) if let Some(note) = new.change_from(old) => (new, note),
                _ => continue,
            };
            changes.insert(name.clone(), ColumnChange { path: field.path.clone(), note });
        }
        changes
    }
}

impl FieldType {
    fn change_from(&self, old: &FieldType) -> Option<String> {
        let are_stated = !self.exact.is_empty() && !old.exact.is_empty();
        let has_cells = !are_stated && (self.kinds.has(Kinds::UNTYPED) || old.kinds.has(Kinds::UNTYPED));
        if self.path != old.path && !has_cells {
            return Some("one side has it nested, and the other under a name with dots".to_owned());
        }
        let is_same = if are_stated { self.exact == old.exact } else { has_cells || self.kinds == old.kinds };
        let in_words = |field: &FieldType| {
            if are_stated { Vec::from_iter(field.exact.iter().cloned()).join(" and ") } else { field.kinds.in_words() }
        };
        (!is_same).then(|| format!("its type was {}, and is {}", in_words(old), in_words(self)))
    }
}

/// How many fields there are, and those that changed. Each side is given as its different parts.
pub fn compare(new: &[FieldTypes], old: &[FieldTypes]) -> (usize, Vec<ColumnChange>) {
    let all_new = FieldTypes::union(new);
    let all_old = FieldTypes::union(old);
    let mut changes = all_new.changes_from(&all_old);

    // The union would hide a field that only some parts have lost.
    let is_in_all_old = |name: &String| old.iter().all(|part| part.0.contains_key(name));
    for (name, field) in
        all_old.0.iter().filter(|(name, field)| is_in_all_old(name) && field.path.0.last() != Some(&Step::All))
    {
        if !changes.contains_key(name) && new.iter().any(|part| !part.0.contains_key(name)) {
            let note = "some parts lack this field, and none of the baseline's does".to_owned();
            changes.insert(name.clone(), ColumnChange { path: field.path.clone(), note });
        }
    }
    let names: BTreeSet<&String> = all_new.0.keys().chain(all_old.0.keys()).collect();
    (names.len(), changes.into_values().collect())
}
