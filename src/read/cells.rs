//! What a text stands for, by the `nulls`, `decimal`, `thousands` and `types` settings. All formats share the rule.

use std::collections::BTreeMap;

use super::numbers::{self, Marks};
use crate::value::compare::cell_number;
use crate::value::{Arena, Fault, Number, Path, Reading, Time, Value, render};

const ONE_PERCENT: Number<'static> = Number::Small { mantissa: 1, scale: 2 };
/// What a declared boolean may be, besides `true`, `false`, 1 and 0.
const BOOLEAN_WORDS: [(&str, bool); 4] = [("t", true), ("f", false), ("yes", true), ("no", false)];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CellType {
    String,
    Number,
    /// A number with this unit before or after its digits.
    Quantity(String),
    Percent,
    Boolean,
    /// With a strftime format, unless it is ISO 8601.
    Time(Option<String>),
}

#[derive(Clone, Debug, Default)]
pub struct CellRules {
    pub nulls: Vec<String>,
    pub marks: Marks,
    /// By the name of the flat column that answers to each path.
    pub types: BTreeMap<String, CellType>,
    /// The same types by their paths, which tell `tags[*]` from `tags`.
    pub typed_paths: Vec<(Path, CellType)>,
    /// Whether a row of nothing but delimiters is passed over like a blank line.
    pub skips_empty_rows: bool,
}

/// The rules for the values of one field.
#[derive(Clone, Copy)]
pub struct CellReader<'r> {
    rules: &'r CellRules,
    /// The type that `types` gives the field.
    fixed: Option<&'r CellType>,
    is_padded: bool,
    is_plain: bool,
}

impl CellType {
    pub fn is_numeric(&self) -> bool {
        matches!(self, CellType::Number | CellType::Quantity(_) | CellType::Percent)
    }

    fn misfit(&self) -> Fault {
        match self {
            CellType::String => Fault::NotText,
            CellType::Number | CellType::Quantity(_) | CellType::Percent => Fault::NotANumber,
            CellType::Boolean => Fault::NotABoolean,
            CellType::Time(_) => Fault::NotATime,
        }
    }
}

impl CellRules {
    pub fn for_column(&self, name: &str) -> CellReader<'_> {
        self.for_type(self.types.get(name))
    }

    pub(super) fn for_type<'r>(&'r self, fixed: Option<&'r CellType>) -> CellReader<'r> {
        let is_plain = fixed.is_none() && self.nulls.is_empty() && self.marks.are_plain();
        CellReader { rules: self, fixed, is_padded: false, is_plain }
    }
}

impl CellReader<'_> {
    /// The same rules, for a column whose cells may be padded with spaces.
    pub fn with_padding(self, is_padded: bool) -> Self {
        CellReader { is_padded, is_plain: self.is_plain && !is_padded, ..self }
    }

    /// Whether a cell is read just as it is written.
    pub fn is_plain(&self) -> bool {
        self.is_plain
    }

    #[inline(always)]
    pub fn read_into<'a>(&self, cell: &'a str, place: &mut Value<'a>, arena: &'a Arena) {
        match cell {
            "" => *place = Value::Blank,
            _ if self.is_plain => *place = Value::Cell(cell),
            _ => *place = self.read_by_rules(cell, arena),
        }
    }

    pub fn read<'a>(&self, cell: &'a str, arena: &'a Arena) -> Value<'a> {
        let mut value = Value::Blank;
        self.read_into(cell, &mut value, arena);
        value
    }

    /// Reads a value from a format that has types of its own.
    pub fn read_value<'a>(&self, value: Value<'a>, arena: &'a Arena) -> Value<'a> {
        match (value, self.fixed) {
            (Value::Text(text), _) if self.is_null_word(text) => Value::Null,
            (Value::Number(_), _) if self.is_null_number(value) => Value::Null,
            (Value::Missing | Value::Null | Value::Error(..), _) | (_, None) => value,
            (Value::Text(text), Some(fixed)) => self.read_as(fixed, text, arena),
            (_, Some(fixed)) => convert(value, fixed, arena),
        }
    }

    #[inline(never)]
    fn read_by_rules<'a>(&self, cell: &'a str, arena: &'a Arena) -> Value<'a> {
        let cell = if self.is_padded { cell.trim_matches(' ') } else { cell };
        if cell.is_empty() || self.is_null_word(cell) {
            return Value::Blank;
        }

        let value = match self.fixed {
            Some(fixed) => self.read_as(fixed, cell, arena),
            None => self.rules.marks.respell(cell, arena),
        };
        if self.is_null_number(value) { Value::Blank } else { value }
    }

    /// A sentinel such as -999 is null however it is spelled or stored.
    fn is_null_number(&self, value: Value<'_>) -> bool {
        let is_sentinel = |sentinel| match value {
            Value::Number(number) => number.equals(sentinel),
            Value::Cell(cell) => cell_number(cell).is_some_and(|number| number.equals(sentinel)),
            _ => false,
        };
        self.rules.nulls.iter().filter_map(|word| cell_number(word)).any(is_sentinel)
    }

    fn is_null_word(&self, text: &str) -> bool {
        self.rules.nulls.iter().any(|word| word == text.trim_ascii())
    }

    fn read_as<'a>(&self, fixed: &CellType, text: &'a str, arena: &'a Arena) -> Value<'a> {
        let typed = match fixed {
            CellType::String => Ok(Value::Verbatim(text)),
            CellType::Number => self.number(text, arena).map(Value::Number),
            CellType::Quantity(unit) => self.quantity(text, unit, arena).map(Value::Number),
            CellType::Percent => self.share(text, arena).map(Value::Number),
            CellType::Boolean => boolean(text).map(Value::Bool),
            CellType::Time(None) => Value::Cell(text).time().map(Value::Time),
            CellType::Time(Some(format)) => Time::parse_with(text, format).map(Value::Time).ok_or(None),
        };
        typed.unwrap_or_else(|fault| Value::Error(fault.unwrap_or(fixed.misfit()), text))
    }

    fn number<'a>(&self, text: &'a str, arena: &'a Arena) -> Reading<Number<'a>> {
        self.rules.marks.respell(text, arena).number()
    }

    fn quantity<'a>(&self, text: &'a str, unit: &str, arena: &'a Arena) -> Reading<Number<'a>> {
        match numbers::without_unit(text, unit, arena) {
            Some(digits) => self.number(digits, arena),
            None => Err(Value::Cell(text).obstacle(Fault::NotANumber)),
        }
    }

    fn share<'a>(&self, text: &'a str, arena: &'a Arena) -> Reading<Number<'a>> {
        let percent = self.quantity(text, "%", arena)?;
        percent.times(ONE_PERCENT, arena).map_err(Some)
    }
}

fn boolean(text: &str) -> Reading<bool> {
    let word = BOOLEAN_WORDS.iter().find(|(word, _)| text.trim_ascii().eq_ignore_ascii_case(word));
    match word.map(|(_, truth)| *truth).or_else(|| bit(cell_number(text)?)) {
        Some(truth) => Ok(truth),
        None => Value::Cell(text).boolean(),
    }
}

fn bit(number: Number<'_>) -> Option<bool> {
    [false, true].into_iter().find(|truth| number.equals(i64::from(*truth).into()))
}

/// Gives a declared type to a value that is not text.
fn convert<'a>(value: Value<'a>, fixed: &CellType, arena: &'a Arena) -> Value<'a> {
    match (value, fixed) {
        (Value::Number(_), _) if fixed.is_numeric() => value,
        (Value::Bool(_), CellType::Boolean) | (Value::Time(_), CellType::Time(_)) => value,
        (Value::Number(number), CellType::Boolean) if let Some(truth) = bit(number) => Value::Bool(truth),
        (Value::Number(_) | Value::Bool(_) | Value::Time(_), CellType::String) => {
            Value::Verbatim(written(value, arena))
        }
        (Value::Number(_), CellType::Time(Some(format))) => {
            let digits = written(value, arena);
            Time::parse_digits_with(digits, format).map_or(Value::Error(fixed.misfit(), digits), Value::Time)
        }
        _ => Value::Error(fixed.misfit(), written(value, arena)),
    }
}

fn written<'a>(value: Value<'a>, arena: &'a Arena) -> &'a str {
    match value {
        Value::Number(_) | Value::Time(_) => render::plain(value, arena).unwrap_or_default(),
        _ => {
            let mut json = String::new();
            render::write_json(value, usize::MAX, &mut json);
            arena.alloc_str(&json)
        }
    }
}
