//! The values that records hold, and the rules for comparing them.

mod arithmetic;
pub mod compare;
mod fault;
mod float;
pub mod key;
pub mod normal;
mod number;
mod numeral;
pub mod order;
pub mod ordinal;
pub mod pack;
mod path;
pub mod render;
pub mod set;
mod small;
pub mod spelling;
#[cfg(test)]
mod tests;
mod time;
mod truth;
mod types;

pub use arithmetic::Fixed;
pub use fault::Fault;
pub use number::Number;
pub use numeral::Numeral;
pub use path::{Path, Step, Walker, walk};
pub use small::Small;
pub use time::{Time, TimeKind};
pub use truth::Truth;
pub use types::Types;

/// Holds whatever the values of one batch borrow.
pub type Arena = bumpalo::Bump;

pub type ArenaVec<'a, T> = bumpalo::collections::Vec<'a, T>;

/// One name and value of an object.
pub type Member<'a> = (&'a str, Value<'a>);

/// A borrowed view of one value.
#[derive(Clone, Copy, Debug)]
pub enum Value<'a> {
    Missing,
    Null,
    /// An empty text cell: null, in a format that cannot tell null from missing or `''`.
    Blank,
    /// If it was read and not computed, with what was written there. Otherwise that text is empty.
    Error(Fault, &'a str),
    Bool(bool),
    Number(Number<'a>),
    Text(&'a str),
    /// Text with no type of its own. It is read as whatever it meets.
    Cell(&'a str),
    /// Text that the suite has declared to be a string, so it is ordered by code point whatever it spells.
    Verbatim(&'a str),
    Time(Time),
    List(&'a [Value<'a>]),
    Object(&'a [Member<'a>]),
    /// The result of `values()`; see [`set`].
    Set(&'a [Value<'a>]),
    /// Bytes that only the check which made them can read.
    Packed(&'a [u8]),
}

/// Why a value cannot be read as some type: it is unknown (null), or an error.
pub type Reading<T> = Result<T, Option<Fault>>;

impl<'a> Value<'a> {
    pub fn integer(integer: i64) -> Self {
        Value::Number(Number::from(integer))
    }

    pub fn count(count: impl TryInto<i64>) -> Self {
        Value::integer(count.try_into().unwrap_or(i64::MAX))
    }

    #[inline(always)]
    pub fn is_null(&self) -> bool {
        matches!(self, Value::Missing | Value::Null | Value::Blank)
    }

    #[inline(always)]
    pub fn is_true(&self) -> bool {
        self.boolean() == Ok(true)
    }

    /// The text, if this is any kind of text.
    #[inline(always)]
    pub fn as_str(&self) -> Option<&'a str> {
        match self {
            Value::Text(text) | Value::Cell(text) | Value::Verbatim(text) => Some(text),
            _ => None,
        }
    }

    /// What stands in the way of reading this value as the type that `wanted` complains about.
    #[inline]
    pub fn obstacle(self, wanted: Fault) -> Option<Fault> {
        match self {
            Value::Missing | Value::Null | Value::Blank => None,
            Value::Error(fault, _) => Some(fault),
            Value::Cell(cell) => Some(wanted.refine(cell)),
            _ => Some(wanted),
        }
    }

    #[inline]
    pub fn number(self) -> Reading<Number<'a>> {
        let number = match self {
            Value::Number(number) => Some(number),
            Value::Cell(cell) => Number::from_cell(cell),
            _ => None,
        };
        number.ok_or_else(|| self.obstacle(Fault::NotANumber))
    }

    #[inline(always)]
    pub fn boolean(&self) -> Reading<bool> {
        if let Value::Bool(truth) = self { Ok(*truth) } else { self.other_as_boolean() }
    }

    fn other_as_boolean(&self) -> Reading<bool> {
        let truth = if let Value::Cell(cell) = self { Value::boolean_in(cell) } else { None };
        truth.ok_or_else(|| self.obstacle(Fault::NotABoolean))
    }

    pub fn boolean_in(cell: &str) -> Option<bool> {
        [("true", true), ("false", false)]
            .into_iter()
            .find(|(word, _)| cell.trim_ascii().eq_ignore_ascii_case(word))
            .map(|(_, truth)| truth)
    }

    /// A time counts as text, because that is how the text formats hold it.
    #[inline]
    pub fn text(self, arena: &'a Arena) -> Reading<&'a str> {
        match self {
            Value::Text(text) | Value::Cell(text) | Value::Verbatim(text) => Ok(text),
            Value::Time(time) => Ok(arena.alloc_str(&time.to_string())),
            _ => Err(self.obstacle(Fault::NotText)),
        }
    }

    #[inline]
    pub fn time(self) -> Reading<Time> {
        match self {
            Value::Time(time) => Ok(time),
            Value::Text(text) | Value::Cell(text) | Value::Verbatim(text) => {
                Time::parse(text).ok_or_else(|| Some(Fault::NotATime.refine(text)))
            }
            _ => Err(self.obstacle(Fault::NotATime)),
        }
    }

    pub fn list(self, arena: &'a Arena) -> Reading<&'a [Value<'a>]> {
        match self {
            Value::List(items) => Ok(items),
            Value::Set(members) => Ok(set::distinct(members, arena)),
            _ => Err(self.obstacle(Fault::NotAList)),
        }
    }

    #[inline]
    pub fn member(self, name: &str) -> Value<'a> {
        match self {
            Value::Object(members) => {
                let found = members.iter().find(|(own, _)| *own == name);
                found.map_or(Value::Missing, |(_, value)| *value)
            }
            Value::Error(..) => self,
            _ => Value::Missing,
        }
    }

    /// The same value, with one that does not fit its column's type turned into the text that was written.
    pub fn as_written(self) -> Value<'a> {
        if let Value::Error(_, written) = self { Value::Text(written) } else { self }
    }

    /// The same value, with a cell that holds a number turned into that number.
    #[inline]
    pub fn as_numeric(self) -> Value<'a> {
        match self {
            Value::Cell(cell) => Number::from_cell(cell).map_or(self, Value::Number),
            _ => self,
        }
    }
}

impl From<Fault> for Value<'_> {
    fn from(fault: Fault) -> Self {
        Value::Error(fault, "")
    }
}

impl<'a> From<Reading<Value<'a>>> for Value<'a> {
    #[inline]
    fn from(reading: Reading<Value<'a>>) -> Self {
        reading.unwrap_or_else(|obstacle| obstacle.map_or(Value::Null, Value::from))
    }
}

impl From<Reading<bool>> for Value<'_> {
    #[inline]
    fn from(reading: Reading<bool>) -> Self {
        match reading {
            Ok(truth) => Value::Bool(truth),
            Err(None) => Value::Null,
            Err(Some(fault)) => Value::from(fault),
        }
    }
}
