//! Adds up the changes, the same in whatever order they come.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::compare::Change;
use crate::report::{Changes, Clearance, Datum, FieldChanges, Flip, Redactor};
use crate::value::pack::{Owned, write_value};
use crate::value::{Arena, Number, Value};

const MAX_FLIPS: usize = 100;
const MAX_SEEN_SIZE: usize = 256;
/// Objects that are used as maps have no end of names. The first ones by code point are kept.
const MAX_FIELDS: usize = 1_000;

#[derive(Default, Serialize, Deserialize)]
pub struct Summary {
    pub(super) changed: u64,
    pub(super) lost: u64,
    pub(super) new: u64,
    pub(super) duplicate: u64,
    pub columns: u64,
    fields: BTreeMap<String, Field>,
    #[serde(skip)]
    buffer: Vec<u8>,
}

#[derive(Serialize, Deserialize)]
struct Field {
    count: u64,
    /// The number of the changed record that was counted last, so that a record counts once.
    last_record: u64,
    /// The widest gap, and how it is shown.
    deviation: Option<(Owned, Datum)>,
    /// `None` once there are too many.
    flips: Option<Vec<Flip>>,
    /// The index of the flip for each packed pair of values that has been seen. Such a pair needs no second look.
    #[serde(skip)]
    seen: HashMap<Vec<u8>, usize>,
}

impl Default for Field {
    fn default() -> Field {
        Field { count: 0, last_record: 0, deviation: None, flips: Some(Vec::new()), seen: HashMap::default() }
    }
}

impl Field {
    /// Returns its index, unless there are too many.
    fn add_flip(&mut self, flip: Flip) -> Option<usize> {
        let flips = self.flips.as_mut()?;
        if let Some(index) = flips.iter().position(|known| known.old == flip.old && known.new == flip.new) {
            flips[index].count += flip.count;
            return Some(index);
        }
        if flips.len() == MAX_FLIPS {
            self.flips = None;
            return None;
        }
        flips.push(flip);
        Some(flips.len() - 1)
    }

    fn is_widest(&self, gap: Number<'_>, arena: &Arena) -> bool {
        let widest = self.deviation.as_ref().and_then(|(widest, _)| widest.get(arena).number().ok());
        let exceeds = |widest| gap.compare(widest).is_some_and(|order| order.is_gt());
        !matches!(gap, Number::NaN) && widest.is_none_or(exceeds)
    }

    /// `packed` is a buffer to work in.
    fn add_values<'a>(
        &mut self,
        change: &Change<'a, '_>,
        clearance: Clearance,
        packed: &mut Vec<u8>,
        arena: &'a Arena,
    ) {
        let Change { old, new, .. } = *change;
        if let Some(flips) = &mut self.flips {
            packed.clear();
            write_value(&old, packed);
            write_value(&new, packed);
            if let Some(index) = self.seen.get(packed) {
                flips[*index].count += 1;
                return;
            }
            let datum = |value| if matches!(value, Value::Missing) { Datum::missing() } else { clearance.show(value) };
            let index = self.add_flip(Flip { old: datum(old), new: datum(new), count: 1 });
            if let Some(index) = index.filter(|_| packed.len() <= MAX_SEEN_SIZE && self.seen.len() < MAX_FLIPS) {
                self.seen.insert(packed.clone(), index);
            }
        }
        if let (Value::Number(old), Value::Number(new)) = (old.as_numeric(), new.as_numeric())
            && let Ok(gap) = new.minus(old, arena).and_then(|gap| gap.abs(arena))
            && self.is_widest(gap, arena)
        {
            let gap = Value::Number(gap);
            self.deviation = Some((Owned::new(gap), clearance.show(gap)));
        }
    }
}

impl Summary {
    /// Notes a change in a record. `is_first` starts a new record.
    pub(super) fn note<'a>(&mut self, change: &Change<'a, '_>, is_first: bool, redactor: &Redactor, arena: &'a Arena) {
        self.changed += u64::from(is_first);
        match (change.top_level_name(), redactor.clear_all()) {
            (Some(name), clearance @ Some(_)) => self.add(name, clearance, change, arena),
            _ => {
                let path = change.path(false);
                self.add(&redactor.field(&path), redactor.clear(&path), change, arena);
            }
        }
    }

    /// The old and the new value are kept unless they are redacted.
    fn add<'a>(&mut self, name: &str, clearance: Option<Clearance>, change: &Change<'a, '_>, arena: &'a Arena) {
        let field = match self.fields.get_mut(name) {
            Some(field) => field,
            None => self.fields.entry(name.to_owned()).or_default(),
        };
        field.count += u64::from(std::mem::replace(&mut field.last_record, self.changed) != self.changed);
        if let Some(clearance) = clearance {
            field.add_values(change, clearance, &mut self.buffer, arena);
        }
        self.trim();
    }

    fn trim(&mut self) {
        while self.fields.len() > MAX_FIELDS {
            self.fields.pop_last();
        }
    }

    pub fn merge(&mut self, other: Summary) {
        self.changed += other.changed;
        self.lost += other.lost;
        self.new += other.new;
        self.duplicate += other.duplicate;
        self.columns += other.columns;
        let arena = Arena::new();
        for (name, other) in other.fields {
            let field = self.fields.entry(name).or_default();
            field.count += other.count;
            let is_widest =
                |(gap, _): &(Owned, _)| gap.get(&arena).number().is_ok_and(|gap| field.is_widest(gap, &arena));
            if other.deviation.as_ref().is_some_and(is_widest) {
                field.deviation = other.deviation;
            }
            match other.flips {
                Some(flips) => flips.into_iter().for_each(|flip| _ = field.add_flip(flip)),
                None => field.flips = None,
            }
        }
        self.trim();
    }

    /// With `is_masked`, the fields are left out, since even their names may be redacted data.
    pub fn finish(&self, is_masked: bool) -> Changes {
        let fields = self.fields.iter().filter(|_| !is_masked).map(|(name, field)| {
            let mut flips = field.flips.clone().unwrap_or_default();
            flips.sort_by_key(|flip| (Reverse(flip.count), flip.old.clone(), flip.new.clone()));
            let largest_deviation = field.deviation.as_ref().map(|(_, shown)| shown.clone());
            (name.clone(), FieldChanges { count: field.count, largest_deviation, flips })
        });
        let mut changes = Changes {
            changed: self.changed,
            lost: self.lost,
            new: self.new,
            duplicate: self.duplicate,
            columns: self.columns,
            fields: fields.collect(),
        };
        changes.fields.sort_by_key(|_, field| Reverse(field.count));
        changes
    }
}
