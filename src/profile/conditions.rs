//! The conditions that a field's profile suggests, with room for the next good run.

use super::{Field, FieldProfile, Kind};
use crate::suite::spelling::literal;
use crate::value::Number;

/// A range reaches at least this far beyond the values seen, and at most ten times as far.
const ROOM: f64 = 4.0;
/// A habit of fewer values than this may be chance.
const MANY: u64 = 20;
/// A mean is surely on one side of a bound that is so many standard errors away.
const SURE: f64 = 6.0;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Purpose {
    Type,
    KnownValues,
    Range,
    Level,
    Variety,
}

#[derive(Clone)]
pub struct Condition {
    pub purpose: Purpose,
    pub text: String,
    /// The same about `it`, if it can stand under `columns`.
    pub shared: Option<String>,
}

impl Purpose {
    pub fn kind_of_case(self) -> &'static str {
        match self {
            Purpose::Type | Purpose::KnownValues | Purpose::Range => "each",
            Purpose::Level | Purpose::Variety => "overall",
        }
    }
}

impl Field<'_> {
    /// Without `shows_values`, only those that give nothing away.
    pub fn conditions(&self, shows_values: bool) -> Vec<Condition> {
        let name = self.path.to_string();
        let mut purposes = vec![Purpose::Type, Purpose::Variety];
        if shows_values {
            purposes.extend([Purpose::KnownValues, Purpose::Range, Purpose::Level]);
        }
        purposes.sort();

        let mut conditions = Vec::new();
        for purpose in purposes {
            let Some(shared) = self.condition(purpose, "it") else { continue };
            if !self.is_in_list() {
                let text = self.condition(purpose, &name).unwrap_or_default();
                conditions.push(Condition { purpose, text, shared: Some(shared) });
            } else if purpose.kind_of_case() == "each" {
                conditions.push(Condition { purpose, text: format!("all({name}, {shared})"), shared: None });
            }
        }
        conditions
    }

    fn condition(&self, purpose: Purpose, name: &str) -> Option<String> {
        let profile = self.profile;
        let is_scalar = !matches!(profile.kind?, Kind::List | Kind::Object | Kind::Mixed);
        let of_each = match purpose {
            Purpose::Type => self.type_test(name)?,
            Purpose::KnownValues => {
                let quoted: Vec<String> = profile.value_set()?.keys().map(|value| literal(value)).collect();
                format!("{name} in ({})", quoted.join(", "))
            }
            Purpose::Range => self.range(name)?,
            Purpose::Level => return self.level(name),
            Purpose::Variety => {
                return (is_scalar && profile.variety() >= MANY).then(|| format!("distinct({name}) > 1"));
            }
        };
        Some(if self.is_always_filled() { of_each } else { format!("{name} is null or {of_each}") })
    }

    fn type_test(&self, name: &str) -> Option<String> {
        let profile = self.profile;
        let test = match profile.kind? {
            Kind::Boolean => "boolean",
            Kind::Integer if self.is_code() => "integer",
            // An amount that has been whole so far need not stay so.
            Kind::Integer | Kind::Finite => "finite",
            Kind::Number => "number",
            Kind::Date => "date",
            Kind::Timestamp => "timestamp",
            Kind::List => "list",
            Kind::Object => "object",
            Kind::Text => "string",
            Kind::Mixed => return self.is_always_filled().then(|| format!("{name} is not null")),
        };
        // Every cell is a string.
        let is_never_number = profile.has_cells && profile.numbers.count == 0 && profile.filled >= MANY;
        let and_no_number =
            if test == "string" && is_never_number { format!(" and {name} is not number") } else { String::new() };
        Some(format!("{name} is {test}{and_no_number}"))
    }

    fn is_code(&self) -> bool {
        let FieldProfile { values, numbers, .. } = self.profile;
        let is_all_zero = numbers.min == 0.0 && numbers.max == 0.0;
        self.is_named_like_key() || values.is_some() && !is_all_zero
    }

    fn range(&self, name: &str) -> Option<String> {
        let numbers = &self.profile.numbers;
        let size = numbers.max.max(-numbers.min);
        if !matches!(self.profile.kind?, Kind::Integer | Kind::Finite) || size == 0.0 {
            return None;
        }
        if self.may_be_key() && self.is_named_like_key() {
            // Ids grow.
            return (numbers.min >= 0.0).then(|| format!("{name} >= 0"));
        }
        let is_share = numbers.min >= 0.0 && (0.5..=1.0).contains(&size) && self.profile.values.is_none();
        let bound = if is_share { 1.0 } else { libm::exp10(libm::log10(size * ROOM).ceil()) };
        let bound = Number::from_f64(format!("{bound:.0e}").parse().ok().filter(|bound: &f64| bound.is_finite())?);
        let low = if numbers.min < 0.0 { format!("-{bound}") } else { "0".to_owned() };
        Some(format!("{name} between {low} and {bound}"))
    }

    /// What a range cannot say: which sign most numbers have, and how long texts usually are.
    fn level(&self, name: &str) -> Option<String> {
        let profile = self.profile;
        let FieldProfile { numbers, lengths, .. } = profile;
        match profile.kind? {
            _ if profile.filled < MANY => None,
            Kind::Integer | Kind::Finite
                if numbers.min < 0.0 && numbers.mean().abs() > SURE * numbers.standard_error() =>
            {
                Some(format!("mean({name}) {} 0", if numbers.mean() > 0.0 { '>' } else { '<' }))
            }
            Kind::Text if profile.value_set().is_none() => {
                let least = (0.7 * lengths.mean()).min(lengths.mean() - SURE * lengths.standard_error()).floor();
                (least >= 1.0).then(|| format!("mean(len({name})) > {least}"))
            }
            _ => None,
        }
    }
}
