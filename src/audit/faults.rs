//! The faults that fit an output, and that change something in it.

use std::sync::Arc;

use crate::error::Result;
use crate::profile::{Field, Kind};
use crate::read::Family;
use crate::report::Fault;
use crate::snapshot::{Damage, FieldDamage, Snapshot, SnapshotTable};
use crate::suite::InputSpec;
use crate::value::pack::Owned;
use crate::value::render::plain;
use crate::value::{Arena, Path, Step, Value};

pub struct Planted {
    pub damage: Damage,
    /// `None` if the number of records has changed.
    pub first_change: Option<Change>,
}

/// A value that the good output has, and the damaged one does not have there.
pub struct Change {
    pub split: usize,
    pub record: u64,
    pub path: Path,
    pub value: Owned,
}

fn faults_for(field: &Field<'_>) -> Vec<Fault> {
    let mut faults = vec![Fault::Nulls, Fault::WrongType];
    if field.path.0.last() != Some(&Step::All) {
        faults.push(Fault::Dropped);
    }
    match field.profile.kind {
        Some(Kind::Integer | Kind::Finite | Kind::Number) => faults.extend([Fault::Scaled, Fault::Negated]),
        Some(Kind::Date | Kind::Timestamp) => faults.push(Fault::Shifted),
        Some(Kind::Text) if field.profile.value_set().is_some() => faults.extend([Fault::NewValue, Fault::Truncated]),
        Some(Kind::Text) => faults.push(Fault::Truncated),
        Some(Kind::Boolean | Kind::List | Kind::Object | Kind::Mixed) | None => {}
    }
    // To learn that these change nothing in a field of one value would take a pass over all of it.
    let varies = field.profile.variety() > 0;
    if field.profile.first_value.is_some() {
        faults.extend(varies.then_some(Fault::Constant));
        faults.extend((varies || !field.is_always_filled()).then_some(Fault::Shuffled));
    }
    faults.sort();
    faults
}

pub fn plant(fields: &[Field<'_>], snapshot: &Arc<Snapshot>, spec: &InputSpec) -> Result<Vec<Planted>> {
    let has_family = |family| snapshot.splits.iter().any(|split| split.family == Some(family));
    let mut planted = Vec::new();
    for field in fields {
        for fault in faults_for(field) {
            let damage = FieldDamage {
                fault,
                path: field.path.clone(),
                first_value: field.profile.first_value.clone().unwrap_or_else(|| Owned::new(Value::Null)),
                // A typed column has one type.
                is_everywhere: fault == Fault::WrongType && has_family(Family::Arrow),
                has_cells: has_family(Family::Delimited),
                null_words: spec.read.cells.nulls.clone(),
                is_declared: spec.read.cells.types.contains_key(&field.path.column_name()),
            };
            // A field that few records fill may be in none of those that are hit.
            let everywhere = FieldDamage { is_everywhere: true, ..damage.clone() };
            let mut found = try_damage(Damage::Field(damage), snapshot)?;
            if found.is_none() && matches!(fault, Fault::Nulls | Fault::WrongType | Fault::NewValue) {
                found = try_damage(Damage::Field(everywhere), snapshot)?;
            }
            planted.extend(found);
        }
    }
    if snapshot.records() > 0 {
        let counted = [Fault::LostRecords, Fault::RepeatedRecords];
        planted.extend(counted.map(|fault| Planted { damage: Damage::Records(fault), first_change: None }));
    }
    planted.extend(try_damage(Damage::Records(Fault::Reordered), snapshot)?);
    Ok(planted)
}

/// `None` if it changes nothing.
fn try_damage(damage: Damage, snapshot: &Arc<Snapshot>) -> Result<Option<Planted>> {
    let start = match &damage {
        Damage::Field(damage) => Path::name(damage.member()),
        Damage::Records(_) => Path::default(),
    };
    let good = SnapshotTable { snapshot: snapshot.clone(), damage: None };
    let damaged = SnapshotTable { snapshot: snapshot.clone(), damage: Some(damage.clone()) };
    let paths = std::slice::from_ref(&start);
    let mut arena = Arena::new();
    for split in 0..snapshot.parts.len() {
        for (good_chunk, damaged_chunk) in good.chunks(split).into_iter().zip(damaged.chunks(split)) {
            arena.reset();
            let old = good.rows(split, good_chunk, paths, &arena)?;
            let new = damaged.rows(split, damaged_chunk, paths, &arena)?;
            for (row, position) in old.positions.iter().enumerate().take(new.positions.len()) {
                let values = [&old, &new].map(|rows| rows.columns[0].get(row, &arena));
                if let Some((steps, value)) = first_difference(values, &arena) {
                    let change =
                        Change { split, record: position.record, path: start.join(&steps), value: Owned::new(value) };
                    return Ok(Some(Planted { damage, first_change: Some(change) }));
                }
            }
        }
    }
    Ok(None)
}

/// The steps to the first place in which the two differ, and the old value there.
fn first_difference<'a>([old, new]: [Value<'a>; 2], arena: &'a Arena) -> Option<(Vec<Step>, Value<'a>)> {
    let below = |step: &dyn Fn() -> Step, values| {
        let (mut steps, value) = first_difference(values, arena)?;
        steps.insert(0, step());
        Some((steps, value))
    };
    match (old, new) {
        (Value::Object(members), Value::Object(_)) => members
            .iter()
            .find_map(|(name, member)| below(&|| Step::Name((*name).to_owned()), [*member, new.member(name)])),
        (Value::List(items), Value::List(others)) if items.len() == others.len() => {
            (0..items.len()).find_map(|index| below(&|| Step::Index(index as i64), [items[index], others[index]]))
        }
        _ => {
            let is_same_kind = std::mem::discriminant(&old) == std::mem::discriminant(&new);
            (!is_same_kind || plain(old, arena) != plain(new, arena)).then_some((Vec::new(), old))
        }
    }
}
