//! The settings that read a text as the number, time or boolean that it spells.

use super::time_formats;
use crate::read::{CellRules, CellType, Marks};
use crate::value::{Arena, Fault, Number, Time, Value, spelling};

/// Each way to mark a number, with its setting. Of two that give the same number, the first is advised.
const MARKINGS: [(Marks, &str); 8] = [
    (Marks { thousands: None, decimal_comma: false }, ""),
    (Marks { thousands: Some(','), decimal_comma: false }, "`input.thousands: ','`"),
    (Marks { thousands: Some('.'), decimal_comma: true }, "`input.thousands: '.'`"),
    (Marks { thousands: None, decimal_comma: true }, "`input.decimal: ','`"),
    (Marks { thousands: Some(' '), decimal_comma: false }, "`input.thousands: ' '`"),
    (Marks { thousands: Some(' '), decimal_comma: true }, "`input.thousands: ' '` and `input.decimal: ','`"),
    (Marks { thousands: Some('\''), decimal_comma: false }, "`input.thousands: \"'\"`"),
    (Marks { thousands: Some('\''), decimal_comma: true }, "`input.thousands: \"'\"` and `input.decimal: ','`"),
];
const NO_SETTING: &str = "no setting reads this spelling";

/// What to set so that `value` no longer causes `fault`. `None` if it is not the cause, or there is nothing to add.
#[cold]
pub fn for_value(fault: Fault, value: Value<'_>) -> Option<String> {
    let text = value.as_written().as_str()?.trim();
    if text.is_empty() || text.len() > spelling::MAX_LENGTH || matches!(value, Value::Verbatim(_)) {
        return None;
    }
    let is_typed_wrong = matches!(value, Value::Error(own, _) if own == fault);
    let is_number_cell = matches!(value, Value::Cell(_)) && Number::parse(text).is_some();
    match fault {
        Fault::NullWord | Fault::NotANumber | Fault::DifferentTypes if spelling::is_null_word(text) => {
            Some(format!("if it means null, set `input.nulls: ['{text}']`"))
        }
        Fault::NotANumber | Fault::NotATime | Fault::DifferentTypes if spelling::is_total_word(text) => {
            Some("if the last line is a total, set `input.skip_footer: 1`".to_owned())
        }
        Fault::NotABoolean => for_boolean(value),
        Fault::NotATime => for_time(text),
        Fault::NumberAsText => for_time(text).map(|advice| format!("if it is a date, {advice}")),
        Fault::NotANumber | Fault::DifferentTypes if !is_number_cell => for_number(value, text),
        Fault::Separators | Fault::Percentage | Fault::Unit | Fault::DateSpelling | Fault::ClockSpelling
            if is_typed_wrong || spelling::of_local(text) == Some(fault) || spelling::may_be_amount(text) =>
        {
            Some(for_time(text).or_else(|| for_number(value, text)).unwrap_or_else(|| NO_SETTING.to_owned()))
        }
        _ => None,
    }
}

fn declare(name: &str) -> String {
    format!("give the field the type `{name}` under `input.types`")
}

fn for_boolean(value: Value<'_>) -> Option<String> {
    let rules = CellRules::default();
    let arena = Arena::new();
    let read = rules.for_type(Some(&CellType::Boolean)).read(value.as_str()?, &arena);
    (value.boolean().is_err() && matches!(read, Value::Bool(_))).then(|| declare("boolean"))
}

fn for_time(text: &str) -> Option<String> {
    if Time::parse(text).is_some() {
        return None;
    }
    let name = |format: &str| {
        format!("'{} {format}'", if format.contains("%H") || format.contains("%I") { "timestamp" } else { "date" })
    };
    match time_formats::fitting(text).as_slice() {
        [] => None,
        [format] => Some(declare(&name(format))),
        [day_first, month_first, ..] => Some(format!(
            "{} if the day comes first, or `{}` if the month does",
            declare(&name(day_first)),
            name(month_first)
        )),
    }
}

fn for_number(value: Value<'_>, text: &str) -> Option<String> {
    let (fixed, name) = match unit_of(text)? {
        "" => (CellType::Number, "number".to_owned()),
        "%" => (CellType::Percent, "percent".to_owned()),
        unit => (CellType::Quantity(unit.to_owned()), format!("'number {unit}'")),
    };
    let marks = match markings(text, &fixed)[..] {
        [] => return None,
        [""] => None,
        [setting] => Some(format!("set {setting}")),
        ["", setting, ..] => Some(format!("if 1.234 is 1234 here, set {setting}")),
        [thousands, decimal, ..] => Some(format!("set {thousands} if 1,234 is 1234 here, or {decimal} if it is 1.234")),
    };
    // A bare cell is read as whatever it meets.
    let needs_type = fixed != CellType::Number || matches!(value, Value::Text(_));
    let steps: Vec<String> = needs_type.then(|| declare(&name)).into_iter().chain(marks).collect();
    (!steps.is_empty()).then(|| steps.join(", and "))
}

/// What stands before or after the digits. `None` if something does on both sides, or it changes what they mean.
fn unit_of(text: &str) -> Option<&str> {
    let start = text.find(|letter: char| letter.is_ascii_digit())?;
    let end = text.rfind(|letter: char| letter.is_ascii_digit())? + 1;
    let before = text[..start].trim_matches(|letter: char| letter.is_whitespace() || "+-.,".contains(letter));
    let after = text[end..].trim();
    let unit = if before.is_empty() { after } else { before };
    let is_amount =
        matches!(spelling::of_local(text), Some(Fault::Unit | Fault::Percentage)) || spelling::may_be_amount(text);
    let is_plain = (before.is_empty() || after.is_empty()) && !unit.contains(['<', '>', '≤', '≥', '~', '−', '(']);
    (unit.is_empty() || is_amount && is_plain).then_some(unit)
}

/// The settings under which the text is a number, one for each number that it may be.
fn markings(text: &str, fixed: &CellType) -> Vec<&'static str> {
    let mut numbers = Vec::new();
    let mut settings = Vec::new();
    for (marks, setting) in MARKINGS {
        // It would only stand in for the decimal comma that it implies.
        if marks.thousands == Some('.') && !text.contains('.') {
            continue;
        }
        let rules = CellRules { marks, ..CellRules::default() };
        let arena = Arena::new();
        let Value::Number(number) = rules.for_type(Some(fixed)).read(text, &arena) else { continue };
        if !numbers.contains(&number.to_string()) {
            numbers.push(number.to_string());
            settings.push(setting);
        }
    }
    settings
}
