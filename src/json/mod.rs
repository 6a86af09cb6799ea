//! JSON text to values, and JSONPath over them.

mod marks;
mod objects;
mod parser;
mod path;
mod path_syntax;
mod plain;
mod scalars;
mod shapes;
pub mod structure;
#[cfg(test)]
mod tests;

pub use parser::Parser;
pub use path::Query;
pub use shapes::Shapes;

use crate::batch::Projection;
use crate::value::{Arena, Value};

pub const MAX_DEPTH: usize = 128;

/// Why some text is not JSON. It never quotes the text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Malformed {
    #[error("the JSON stops in the middle of a value")]
    End,
    #[error("expected a JSON value")]
    Value,
    #[error("expected a member name in double quotes")]
    Name,
    #[error("expected `:` after a member name")]
    Colon,
    #[error("expected `,` or a closing bracket")]
    Separator,
    #[error("a number is malformed")]
    Number,
    #[error("a string holds a line end or another control character")]
    Control,
    #[error("a string holds an invalid escape")]
    Escape,
    #[error("an object repeats a member name")]
    RepeatedName,
    #[error("more text follows the value")]
    Trailing,
    #[error("nesting is deeper than the limit of 128")]
    TooDeep,
    #[error("a number passes the limit of 1,000 digits or an exponent of 9,999")]
    NumberTooLong,
    #[error("`input.records` finds no list here; check that path, or have a `well_formed` case count such places")]
    NoRecords,
}

impl Malformed {
    pub fn is_limit(self) -> bool {
        matches!(self, Malformed::TooDeep | Malformed::NumberTooLong)
    }
}

/// Parses a text that holds one value. `shapes` carries over what earlier texts looked like.
pub fn parse<'a>(text: &'a str, shapes: &mut Shapes, arena: &'a Arena) -> Result<Value<'a>, Malformed> {
    static NOTHING: std::sync::LazyLock<Projection> = std::sync::LazyLock::new(Projection::default);
    let mut parser = Parser::new(text, true, shapes, &NOTHING, arena);
    let value = parser.whole()?;
    parser.skip_space();
    if parser.peek().is_some() { Err(Malformed::Trailing) } else { Ok(value) }
}
