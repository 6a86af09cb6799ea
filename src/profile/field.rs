//! What has held of one field's values, in memory that does not grow with their number.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;

use crate::value::compare::is_code;
use crate::value::key::{self, Fingerprint};
use crate::value::pack::Owned;
use crate::value::spelling::is_null_word;
use crate::value::{Arena, Path, Step, TimeKind, Value};

const MAX_DEPTH: usize = 8;
/// An object with more names is a map, and those are no fields.
const MAX_MEMBERS: usize = 100;
const MAX_VALUES: usize = 12;
/// Longer text is no member of a small set.
const MAX_VALUE_LENGTH: usize = 40;
/// So many values are looked at for a repeat.
const KEY_TRIAL: usize = 10_000;

/// The narrowest kind that all values have.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Boolean,
    Integer,
    Finite,
    Number,
    Date,
    Timestamp,
    Text,
    List,
    Object,
    Mixed,
}

pub struct FieldProfile {
    pub present: u64,
    /// How many of those values are not null.
    pub filled: u64,
    pub kind: Option<Kind>,
    pub first_value: Option<Owned>,
    pub has_cells: bool,
    /// Of the values that are numbers.
    pub numbers: Moments,
    /// Of those that are texts, in characters.
    pub lengths: Moments,
    /// How often each value has come, for as long as they are few and short.
    pub values: Option<BTreeMap<String, u64>>,
    /// The cells such as `NA`, and how many there were.
    pub null_words: BTreeSet<String>,
    pub null_word_count: u64,
    pub starts_unique: bool,
    keys: foldhash::HashSet<Fingerprint>,
    /// `None` for a map.
    pub members: Option<IndexMap<String, FieldProfile>>,
    pub items: Option<Box<FieldProfile>>,
}

#[derive(Default)]
pub struct Moments {
    pub count: u64,
    pub min: f64,
    pub max: f64,
    sum: f64,
    squares: f64,
}

impl Moments {
    fn add(&mut self, number: f64) {
        self.min = if self.count == 0 { number } else { self.min.min(number) };
        self.max = if self.count == 0 { number } else { self.max.max(number) };
        self.count += 1;
        self.sum += number;
        self.squares += number * number;
    }

    pub fn mean(&self) -> f64 {
        self.sum / self.count as f64
    }

    pub fn standard_error(&self) -> f64 {
        let variance = self.squares / self.count as f64 - self.mean() * self.mean();
        (variance.max(0.0) / self.count as f64).sqrt()
    }
}

impl Kind {
    pub fn is_number(self) -> bool {
        matches!(self, Kind::Integer | Kind::Finite | Kind::Number)
    }

    /// Any cell is text, whatever else it is.
    fn with(self, other: Kind, has_cells: bool) -> Kind {
        let is_text = |kind| matches!(kind, Kind::Text | Kind::Date | Kind::Timestamp);
        match (self, other) {
            _ if self == other => self,
            (Kind::Integer, wider) | (wider, Kind::Integer) if wider.is_number() => wider,
            _ if self.is_number() && other.is_number() => Kind::Number,
            _ if has_cells || is_text(self) && is_text(other) => Kind::Text,
            _ => Kind::Mixed,
        }
    }
}

impl Default for FieldProfile {
    fn default() -> FieldProfile {
        FieldProfile {
            present: 0,
            filled: 0,
            kind: None,
            first_value: None,
            has_cells: false,
            numbers: Moments::default(),
            lengths: Moments::default(),
            values: Some(BTreeMap::new()),
            null_words: BTreeSet::new(),
            null_word_count: 0,
            starts_unique: true,
            keys: Default::default(),
            members: Some(IndexMap::new()),
            items: None,
        }
    }
}

impl FieldProfile {
    pub(super) fn add<'a>(&mut self, value: Value<'a>, depth: usize, arena: &'a Arena) {
        self.present += u64::from(!matches!(value, Value::Missing));
        if value.is_null() {
            return;
        }
        self.filled += 1;
        self.has_cells |= matches!(value, Value::Cell(_));
        let kind = self.measure(value);
        self.kind = Some(self.kind.map_or(kind, |known| known.with(kind, self.has_cells)));
        match value {
            Value::Object(_) | Value::List(_) if depth == MAX_DEPTH => {}
            Value::Object(members) => {
                members.iter().for_each(|(name, member)| self.add_member(name, *member, depth, arena))
            }
            Value::List(items) => {
                items.iter().for_each(|item| self.items.get_or_insert_default().add(*item, depth + 1, arena))
            }
            _ => self.add_scalar(value, arena),
        }
    }

    /// Notes a number's size and a text's length, and gives the value's kind.
    fn measure(&mut self, value: Value<'_>) -> Kind {
        let text = value.as_str();
        if let Some(text) = text {
            self.lengths.add(text.chars().count() as f64);
        }
        if let Some(number) = value.number().ok().filter(|_| !text.is_some_and(is_code)) {
            self.numbers.add(number.to_f64());
            // `0.0` says that the field has fractions, though none has come yet.
            let has_point = text.map_or(number.fixed().is_some_and(|fixed| fixed.scale > 0), |text| text.contains('.'));
            return match number.is_finite() {
                true if number.is_integer() && !has_point => Kind::Integer,
                true => Kind::Finite,
                false => Kind::Number,
            };
        }
        if let Value::Cell(cell) = value
            && cell.len() <= MAX_VALUE_LENGTH
            && is_null_word(cell)
        {
            self.null_words.insert(cell.to_owned());
            self.null_word_count += 1;
        }
        match value {
            Value::List(_) => Kind::List,
            Value::Object(_) => Kind::Object,
            Value::Error(..) => Kind::Mixed,
            _ if self.kind == Some(Kind::Text) && text.is_some() => Kind::Text,
            _ if value.boolean().is_ok() => Kind::Boolean,
            _ => value
                .time()
                .map_or(Kind::Text, |time| if time.kind == TimeKind::Date { Kind::Date } else { Kind::Timestamp }),
        }
    }

    fn add_member<'a>(&mut self, name: &str, value: Value<'a>, depth: usize, arena: &'a Arena) {
        let Some(members) = &mut self.members else { return };
        let is_full = members.len() == MAX_MEMBERS;
        match members.get_mut(name) {
            Some(member) => member.add(value, depth + 1, arena),
            None if is_full => self.members = None,
            None => members.entry(name.to_owned()).or_default().add(value, depth + 1, arena),
        }
    }

    fn add_scalar<'a>(&mut self, value: Value<'a>, arena: &'a Arena) {
        self.first_value.get_or_insert_with(|| Owned::new(value));
        if self.starts_unique && self.keys.len() < KEY_TRIAL {
            self.starts_unique = self.keys.insert(key::of_value(value, arena));
        }
        let Some(values) = &mut self.values else { return };
        let text = crate::value::render::plain(value, arena).unwrap_or_default();
        let is_full = values.len() == MAX_VALUES;
        match values.get_mut(text) {
            Some(count) => *count += 1,
            None if is_full || text.len() > MAX_VALUE_LENGTH => self.values = None,
            None => _ = values.insert(text.to_owned(), 1),
        }
    }

    /// Lets go of the keys. `is_fractional` tells the fields whose stated type has fractions.
    pub(super) fn finish(&mut self, path: &Path, is_fractional: &impl Fn(&Path) -> bool) {
        self.keys = Default::default();
        if self.kind == Some(Kind::Integer) && is_fractional(path) {
            self.kind = Some(Kind::Finite);
        }
        for (name, member) in self.members.iter_mut().flatten() {
            member.finish(&path.join(&[Step::Name(name.clone())]), is_fractional);
        }
        if let Some(items) = &mut self.items {
            items.finish(&path.join(&[Step::All]), is_fractional);
        }
    }

    /// The texts, if they have each come up about three times.
    pub fn value_set(&self) -> Option<&BTreeMap<String, u64>> {
        let values = self.values.as_ref().filter(|_| self.kind == Some(Kind::Text))?;
        (self.filled >= 3 * values.len() as u64).then_some(values)
    }

    /// How many values at least are not the commonest.
    pub fn variety(&self) -> u64 {
        match &self.values {
            Some(values) => values.values().sum::<u64>() - values.values().max().unwrap_or(&0),
            None => self.filled.div_ceil(2),
        }
    }
}
