//! How the headers of the output differ from those of the baseline.

use std::collections::BTreeSet;

use foldhash::HashSet;
use indexmap::IndexMap;

use crate::batch::{Header, StatedType};
use crate::value::Path;

pub struct ColumnChange {
    pub path: Path,
    /// What became of it, in words that hold no data.
    pub note: String,
}

/// The columns of all files of one side, by their dotted names.
struct Columns<'h> {
    leaves: IndexMap<String, (&'h Path, BTreeSet<StatedType>)>,
    /// The names of what holds the leaves.
    parents: HashSet<String>,
}

fn starts_of(name: &str) -> impl Iterator<Item = &str> {
    name.match_indices('.').map(|(end, _)| &name[..end])
}

impl<'h> Columns<'h> {
    fn of(headers: &[&'h Header]) -> Self {
        let mut leaves: IndexMap<String, (&Path, BTreeSet<StatedType>)> = IndexMap::new();
        for column in headers.iter().flat_map(|header| &header.columns) {
            let (_, types) = leaves.entry(column.path.column_name()).or_insert((&column.path, BTreeSet::new()));
            types.extend(column.stated);
        }
        let parents = leaves.keys().flat_map(|name| starts_of(name)).map(str::to_owned).collect();
        Columns { leaves, parents }
    }

    /// A column that holds the field, such as a map, may have it in any record.
    fn may_have(&self, field: &Path) -> bool {
        let name = field.column_name();
        let is_leaf = |name: &str| self.leaves.contains_key(name);
        is_leaf(&name) || self.parents.contains(&name) || starts_of(&name).any(is_leaf)
    }

    /// The outermost fields that the other side lacks.
    fn lacking_in(&self, other: &Columns<'_>) -> indexmap::IndexSet<Path> {
        let outermost = |(path, _): &(&Path, _)| {
            let mut starts = (1..=path.0.len()).map(|length| Path(path.0[..length].to_vec()));
            starts.find(|start| !other.may_have(start))
        };
        self.leaves.values().filter_map(outermost).collect()
    }
}

fn lost_in_some_parts(new: &[&Header], old: &[&Header]) -> indexmap::IndexSet<Path> {
    let old: Vec<Columns<'_>> = old.iter().map(|header| Columns::of(&[header])).collect();
    let lost = new.iter().flat_map(|header| old[0].lacking_in(&Columns::of(&[header])));
    lost.filter(|path| old.iter().all(|part| part.may_have(path))).collect()
}

fn in_words(types: &BTreeSet<StatedType>) -> String {
    types.iter().map(StatedType::to_string).collect::<Vec<_>>().join(" and ")
}

pub fn column_changes(new: &[&Header], old: &[&Header]) -> Vec<ColumnChange> {
    if new.is_empty() || old.is_empty() {
        return Vec::new();
    }
    let lost_in_parts = lost_in_some_parts(new, old);
    let new = Columns::of(new);
    let old = Columns::of(old);
    let mut changes = Vec::new();
    for path in old.lacking_in(&new) {
        changes.push(ColumnChange { path, note: "only the baseline has this column".into() });
    }
    for path in lost_in_parts.into_iter().filter(|path| new.may_have(path)) {
        changes
            .push(ColumnChange { path, note: "some parts lack this column, and none of the baseline's does".into() });
    }
    for path in new.lacking_in(&old) {
        changes.push(ColumnChange { path, note: "the baseline does not have this column".into() });
    }
    for (name, (path, types)) in &new.leaves {
        let Some((_, old_types)) = old.leaves.get(name) else { continue };
        if !types.is_empty() && !old_types.is_empty() && types != old_types {
            let note = format!("the column's type was {}, and is {}", in_words(old_types), in_words(types));
            changes.push(ColumnChange { path: (*path).clone(), note });
        }
    }
    changes
}
