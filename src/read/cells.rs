//! What a text cell stands for, by the `nulls`, `decimal` and `types` settings.

use std::collections::BTreeMap;

use crate::value::{Arena, Fault, Number, Time, Value};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CellType {
    String,
    Number,
    Boolean,
    /// With a strftime format, unless it is ISO 8601.
    Time(Option<String>),
}

#[derive(Clone, Debug, Default)]
pub struct CellRules {
    pub nulls: Vec<String>,
    pub decimal_comma: bool,
    pub types: BTreeMap<String, CellType>,
    /// Whether a row of nothing but delimiters is passed over like a blank line.
    pub skips_empty_rows: bool,
}

/// The rules for the cells of one column.
#[derive(Clone, Copy)]
pub struct CellReader<'r> {
    rules: &'r CellRules,
    fixed: Option<&'r CellType>,
    is_plain: bool,
}

impl CellRules {
    pub fn for_column(&self, name: &str) -> CellReader<'_> {
        let fixed = self.types.get(name);
        CellReader { rules: self, fixed, is_plain: fixed.is_none() && self.nulls.is_empty() && !self.decimal_comma }
    }
}

impl CellReader<'_> {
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

    #[inline(never)]
    fn read_by_rules<'a>(&self, cell: &'a str, arena: &'a Arena) -> Value<'a> {
        if self.rules.nulls.iter().any(|word| word == cell.trim_ascii()) {
            return Value::Blank;
        }
        let untyped = || if self.rules.decimal_comma { with_decimal_point(cell, arena) } else { Value::Cell(cell) };
        let typed = match self.fixed {
            None => Ok(untyped()),
            Some(CellType::String) => Ok(Value::Verbatim(cell)),
            Some(CellType::Number) => untyped().number().map(Value::Number),
            Some(CellType::Boolean) => Value::Cell(cell).boolean().map(Value::Bool),
            Some(CellType::Time(None)) => Value::Cell(cell).time().map(Value::Time),
            Some(CellType::Time(Some(format))) => {
                Time::parse_with(cell, format).map(Value::Time).ok_or(Some(Fault::NotATime))
            }
        };
        typed.unwrap_or_else(|fault| fault.map_or(Value::Null, |fault| Value::Error(fault, cell)))
    }
}

/// Respells `1.234,5` as `1234.5`. A bare `1.234` could mean either, so it is no number.
fn with_decimal_point<'a>(cell: &'a str, arena: &'a Arena) -> Value<'a> {
    let Some((whole, fraction)) = cell.trim_ascii().split_once(',') else {
        return if cell.contains('.') && Number::from_cell(cell).is_some() {
            Value::Text(cell)
        } else {
            Value::Cell(cell)
        };
    };
    let respelled = format!("{}.{fraction}", whole.replace('.', ""));
    let is_grouped_by_threes = whole.split('.').skip(1).all(|group| group.len() == 3);
    match Number::parse(&respelled) {
        Some(_) if is_grouped_by_threes => Value::Cell(arena.alloc_str(&respelled)),
        _ => Value::Cell(cell),
    }
}
