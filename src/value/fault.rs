//! The errors that an expression can end in. They never quote data, so they need no redaction.
//!
//! So they name a setting, but not a value for it. That depends on the data, and comes from `read::advice_for`.

use serde::{Deserialize, Serialize};

use super::spelling;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, thiserror::Error)]
pub enum Fault {
    #[error("a value is not a number")]
    NotANumber,
    #[error("a value is not true or false")]
    NotABoolean,
    #[error("a value is not text")]
    NotText,
    #[error("a value is not an ISO 8601 date or time, or does not fit the given format")]
    NotATime,
    #[error(
        "a value is not a list (in `each`, an aggregate folds one record's list; use `overall` to fold all records)"
    )]
    NotAList,
    #[error("`for` needs a list here")]
    NoListForElements,
    #[error("a null has no place in an order")]
    NullInOrder,
    #[error("the text is not JSON")]
    NotJson,
    #[error("the values are of different types")]
    DifferentTypes,
    #[error("these values have no order")]
    Unordered,
    #[error("a cell holds a spreadsheet's error; if it means null, list it under `input.nulls`, as in ['#N/A']")]
    ErrorCell,
    #[error("a value is NaN")]
    NaN,
    #[error("division by zero")]
    DivisionByZero,
    #[error("the condition is unknown, because a value is null or missing")]
    UnknownCondition,
    #[error("an argument is out of range")]
    OutOfRange,
    #[error("the pattern is not a valid regex")]
    BadPattern,
    #[error("the lists differ in length")]
    DifferentLengths,
    #[error("a text is longer than the limit of 20,000 characters for similarity()")]
    TooLongForSimilarity,
    #[error(
        "the list holds a null or lacks a value; to let the aggregate skip it, list its field under `input.nullable`"
    )]
    NullInList,
    #[error("the actual and the predicted class are of different types, as true and 1 are; convert one with if()")]
    ClassesOfTwoTypes,
    #[error("a cell holds a word for null, which `input.nulls` does not list")]
    NullWord,
    #[error(
        "text spells a number; read it with `input.types: {{x: number}}` or number(x), and write a number in the \
         suite with no quotes; an id that goes by code point is declared with `input.types: {{x: string}}`"
    )]
    NumberAsText,
    #[error(
        "a value has separators among its digits; the mark between thousands goes in `input.thousands`, and a decimal \
         comma in `input.decimal`; an id that goes by code point is a `string` under `input.types`"
    )]
    Separators,
    #[error("text spells a percentage; the type `percent` under `input.types` reads one with `%`")]
    Percentage,
    #[error(
        "text spells an amount; `input.types` gives its field a type with one unit, or `string` for an id that goes \
         by code point"
    )]
    Unit,
    #[error("a date is not ISO 8601; its strftime format goes in `input.types`, or in time(x, format)")]
    DateSpelling,
    #[error("text spells a time of day; its strftime format goes in `input.types`, or in time(x, format)")]
    ClockSpelling,
    #[error("a value is none of true, false, 0 and 1; write a condition, such as label = 'spam'")]
    NotBinary,
    #[error("a probability is not between 0 and 1")]
    NotAProbability,
    #[error("a value is infinite")]
    Infinite,
    #[error("a text spells a list or an object; read it with json(x)")]
    ListAsText,
}

impl Fault {
    /// Names the way of saving a file that would explain this fault on `cell`, if there is one.
    #[cold]
    pub fn refine(self, cell: &str) -> Fault {
        match self {
            Fault::NotANumber | Fault::NotATime | Fault::NotABoolean | Fault::NotBinary | Fault::DifferentTypes
                if spelling::is_null_word(cell) =>
            {
                Fault::NullWord
            }
            Fault::NotANumber | Fault::NotATime | Fault::DifferentTypes => spelling::of_local(cell).unwrap_or(self),
            _ => self,
        }
    }
}
