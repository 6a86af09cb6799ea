//! The errors that an expression can end in. They never quote data, so they need no redaction.

use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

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
    #[error("a cell has a comma among its digits; if that is a decimal comma, set `input.decimal: ','`")]
    DecimalComma,
    #[error("a cell holds a word for null; if it means null, list it under `input.nulls`")]
    NullWord,
    #[error(
        "a date is not ISO 8601; give its format, as in `input.types: {{day: 'date %d/%m/%Y'}}` or time(day, '%d/%m/%Y')"
    )]
    DateSpelling,
}

const NULL_WORDS: [&str; 8] = ["na", "n/a", "#n/a", "null", "none", "nil", "\\n", "-"];

static COMMA_NUMBER: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[-+]?[0-9][0-9.]*,[0-9][0-9,.]*$"));
static SPELLED_DATE: LazyLock<Regex> = LazyLock::new(|| {
    let month = "(?i-u:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]*";
    let numeric =
        r"[0-9]{1,2}[/.-][0-9]{1,2}[/.-][0-9]{4}|[0-9]{1,2}/[0-9]{1,2}/[0-9]{2}|[0-9]{4}[/-][0-9]{1,2}[/-][0-9]{1,2}";
    let named = format!(r"[0-9]{{1,2}}[ -]{month}[ -][0-9]{{2,4}}|{month} [0-9]{{1,2}},? [0-9]{{4}}");
    pattern(&format!("^({numeric}|{named})($|,? [0-9]{{1,2}}:)"))
});

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is fixed")
}

impl Fault {
    /// Names the way of saving a file that would explain this fault on `cell`, if there is one.
    #[cold]
    pub fn refine(self, cell: &str) -> Fault {
        let cell = cell.trim_ascii();
        match self {
            Fault::NotANumber | Fault::NotATime | Fault::NotABoolean | Fault::DifferentTypes
                if NULL_WORDS.iter().any(|word| cell.eq_ignore_ascii_case(word)) =>
            {
                Fault::NullWord
            }
            Fault::NotANumber | Fault::NotATime | Fault::DifferentTypes => Fault::of_spelling(cell).unwrap_or(self),
            _ => self,
        }
    }

    /// Spots a number or date in a local spelling, which would go wrong if ordered as text.
    pub fn of_spelling(text: &str) -> Option<Fault> {
        let ends_in_digit = text.ends_with(|last: char| last.is_ascii_digit() || last == 'M');
        let starts_like_one =
            text.starts_with(|first: char| first.is_ascii_digit() || "+-".contains(first)) || text.contains(' ');
        if !ends_in_digit || !starts_like_one || text.len() > 40 {
            None
        } else if COMMA_NUMBER.is_match(text) {
            Some(Fault::DecimalComma)
        } else {
            SPELLED_DATE.is_match(text).then_some(Fault::DateSpelling)
        }
    }
}
