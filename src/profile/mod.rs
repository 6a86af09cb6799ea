//! What each field of some outputs is like, and the conditions that follow from that.

mod conditions;
mod field;
mod trial;

use std::sync::Arc;

pub use conditions::{Condition, Purpose};
pub use field::{FieldProfile, Kind};
use indexmap::{IndexMap, IndexSet};
use rayon::prelude::*;
pub use trial::{check, outcomes, refuse_masked, spell_case};

use crate::engine::Request;
use crate::error::{Error, Result};
use crate::snapshot::Snapshot;
use crate::value::{Arena, Path, Step};

/// More top-level fields than this are left out.
const MAX_FIELDS: usize = 5_000;

pub struct Profile {
    pub records: u64,
    pub members: IndexMap<String, FieldProfile>,
    pub has_more_fields: bool,
}

/// A field at any depth.
pub struct Field<'p> {
    pub path: Path,
    pub profile: &'p FieldProfile,
    /// How many values it would have if it were never absent or null.
    pub places: u64,
}

impl Profile {
    pub fn of(snapshots: &[Arc<Snapshot>], request: &Request) -> Result<Profile> {
        let chunks = || snapshots.iter().flat_map(|snapshot| snapshot.chunks());
        let mut names = IndexSet::new();
        for name in chunks().flat_map(|chunk| chunk.names()) {
            if names.len() <= MAX_FIELDS {
                names.insert(name);
            }
        }
        let has_more_fields = names.len() > MAX_FIELDS;
        names.truncate(MAX_FIELDS);

        let headers = snapshots.iter().flat_map(|snapshot| &snapshot.parts).filter_map(|part| part.header.as_ref());
        let columns = headers.flat_map(|header| &header.columns);
        let has_fraction = |exact: &String| exact.starts_with("float") || exact.starts_with("decimal");
        let fractional: IndexSet<&Path> =
            columns.filter(|one| one.exact.as_ref().is_some_and(has_fraction)).map(|one| &one.path).collect();

        let of_field = |name: &&String| {
            let mut profile = FieldProfile::default();
            let mut arena = Arena::new();
            for chunk in chunks() {
                request.may_go_on()?;
                arena.reset();
                chunk.column(name, &arena)?.iter().for_each(|value| profile.add(*value, 0, &arena));
            }
            profile.finish(&Path::name(name), &|path| fractional.contains(path));
            Ok(((*name).clone(), profile))
        };
        let threads = rayon::ThreadPoolBuilder::new().num_threads(request.thread_count()).build();
        let threads = threads.map_err(|cause| Error::Usage(format!("cannot start threads: {cause}")))?;
        let members: Result<Vec<_>> =
            threads.install(|| Vec::from_iter(names).par_iter().with_max_len(1).map(of_field).collect());
        let records = snapshots.iter().map(|snapshot| snapshot.records()).sum();
        Ok(Profile { records, members: members?.into_iter().collect(), has_more_fields })
    }

    /// Each field, and after it those inside it.
    pub fn fields(&self) -> Vec<Field<'_>> {
        let mut fields = Vec::new();
        for (name, profile) in &self.members {
            add_fields(Field { path: Path::name(name), profile, places: self.records }, &mut fields);
        }
        fields
    }
}

fn add_fields<'p>(field: Field<'p>, fields: &mut Vec<Field<'p>>) {
    let Field { profile, places, .. } = field;
    let path = field.path.clone();
    fields.push(field);
    for (name, member) in profile.members.iter().flatten() {
        add_fields(Field { path: path.join(&[Step::Name(name.clone())]), profile: member, places }, fields);
    }
    if let Some(items) = &profile.items {
        add_fields(Field { path: path.join(&[Step::All]), profile: items, places: items.present }, fields);
    }
}

impl Field<'_> {
    pub fn is_in_list(&self) -> bool {
        self.path.0.contains(&Step::All)
    }

    pub fn is_always_filled(&self) -> bool {
        self.profile.filled == self.places
    }

    pub fn may_be_key(&self) -> bool {
        let is_of_fit_kind = matches!(self.profile.kind, Some(Kind::Integer | Kind::Text));
        self.profile.starts_unique && self.places > 1 && self.is_always_filled() && is_of_fit_kind && !self.is_in_list()
    }

    pub fn is_named_like_key(&self) -> bool {
        ["id", "key"].iter().any(|end| self.path.column_name().to_lowercase().ends_with(end))
    }
}
