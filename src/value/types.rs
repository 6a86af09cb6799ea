//! Which types some values have.

use std::ops::{BitOr, BitOrAssign};

use serde::{Deserialize, Serialize};

use super::{Arena, Value, key};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Types(u8);

impl Types {
    pub const NONE: Types = Types(0);
    pub const CELL: Types = Types(1);
    pub const TEXT: Types = Types(1 << 1);
    pub const NUMBER: Types = Types(1 << 2);
    pub const BOOLEAN: Types = Types(1 << 3);
    pub const TIME: Types = Types(1 << 4);
    pub const ERROR: Types = Types(1 << 5);
    /// A cell, and a text, that spell a number otherwise than its key does.
    pub const RESPELLED_CELL: Types = Types(1 << 6);
    pub const RESPELLED_TEXT: Types = Types(1 << 7);

    /// Nulls, lists and objects have none of these types.
    #[inline(always)]
    pub fn of(value: &Value<'_>) -> Types {
        match value {
            Value::Cell(_) => Types::CELL,
            Value::Text(_) | Value::Verbatim(_) => Types::TEXT,
            Value::Number(_) => Types::NUMBER,
            Value::Bool(_) => Types::BOOLEAN,
            Value::Time(_) => Types::TIME,
            Value::Error(..) => Types::ERROR,
            Value::Missing | Value::Null | Value::Blank => Types::NONE,
            Value::List(_) | Value::Set(_) | Value::Object(_) | Value::Packed(_) => Types::NONE,
        }
    }

    pub fn of_spelling(value: &Value<'_>, arena: &Arena) -> Types {
        match value {
            Value::Cell(cell) if key::is_respelled(cell, arena) => Types::RESPELLED_CELL,
            Value::Text(text) | Value::Verbatim(text) if key::is_respelled(text, arena) => Types::RESPELLED_TEXT,
            _ => Types::NONE,
        }
    }

    pub const fn and(self, others: Types) -> Types {
        Types(self.0 | others.0)
    }

    /// Whether any of the others is among these.
    pub fn has(self, others: Types) -> bool {
        self.0 & others.0 != 0
    }
}

impl BitOr for Types {
    type Output = Types;

    #[inline(always)]
    fn bitor(self, other: Types) -> Types {
        self.and(other)
    }
}

impl BitOrAssign for Types {
    fn bitor_assign(&mut self, other: Types) {
        self.0 |= other.0;
    }
}

impl FromIterator<Types> for Types {
    #[inline(always)]
    fn from_iter<I: IntoIterator<Item = Types>>(all: I) -> Types {
        all.into_iter().fold(Types::NONE, Types::bitor)
    }
}
