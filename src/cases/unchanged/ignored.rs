//! `ignore`: what may differ in a text.

use std::borrow::Cow;
use std::fmt;

use crate::column::Column;
use crate::expr::Transform;
use crate::syntax::{Invalid, Node, unknown};
use crate::value::{Arena, Value, normal};

const WORDS: [&str; 3] = ["case", "spaces", "unicode"];
const CASE: u8 = 1;
const SPACES: u8 = 1 << 1;
const UNICODE: u8 = 1 << 2;

/// A bit for each of the words.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Ignored(u8);

impl Ignored {
    pub fn parse(node: &Node) -> Result<Ignored, Invalid> {
        let bit = |node: &Node| {
            let word = node.text()?;
            let place = WORDS.iter().position(|known| *known == word);
            place.map(|place| Ignored(1 << place)).ok_or_else(|| node.span.error(unknown("difference", word, &WORDS)))
        };
        Ok(node.each(bit)?.into_iter().fold(Ignored::default(), Ignored::and))
    }

    #[inline]
    pub fn and(self, other: Ignored) -> Ignored {
        Ignored(self.0 | other.0)
    }

    #[inline]
    pub fn is_nothing(self) -> bool {
        self.0 == 0
    }

    /// The one text that stands for all which differ from this one only in what is ignored.
    pub fn normalized<'a>(self, value: Value<'a>, arena: &'a Arena) -> Value<'a> {
        let Some(text) = value.as_str().filter(|_| !self.is_nothing()) else { return value };
        let mut text = Cow::Borrowed(text);
        if self.0 & CASE != 0 {
            text = normal::caseless(&text).into();
        }
        if self.0 & SPACES != 0 {
            text = normal::collapsed(&text).into();
        }
        let text =
            if self.0 & UNICODE == 0 { arena.alloc_str(&text) } else { arena.alloc_str(&normal::composed(&text)) };
        if matches!(value, Value::Cell(_)) { Value::Cell(text) } else { Value::Text(text) }
    }
}

/// For the parts of a key.
impl Transform for Ignored {
    fn apply<'a>(&'a self, column: Column<'a>, arena: &'a Arena) -> Column<'a> {
        column.map(arena, |value| self.normalized(value, arena))
    }
}

impl fmt::Display for Ignored {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let words = WORDS.into_iter().enumerate().filter(|(place, _)| self.0 & 1 << place != 0);
        formatter.write_str(&words.map(|(_, word)| word).collect::<Vec<_>>().join(" and "))
    }
}
