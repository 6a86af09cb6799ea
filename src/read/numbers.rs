//! Numbers as people write them: with a decimal comma, with thousands set apart, or with a unit.

use bumpalo::collections::String as ArenaString;

use crate::value::{Arena, Number, Value};

/// The marks among a number's digits.
#[derive(Clone, Copy, Debug, Default)]
pub struct Marks {
    pub decimal_comma: bool,
    pub thousands: Option<char>,
}

impl Marks {
    pub(super) fn are_plain(self) -> bool {
        !self.decimal_comma && self.thousands.is_none()
    }

    /// Respells a cell such as `1.234,5` as `1234.5`, and leaves one that is no number as it is.
    pub(super) fn respell<'a>(self, cell: &'a str, arena: &'a Arena) -> Value<'a> {
        if self.are_plain() {
            return Value::Cell(cell);
        }
        match self.in_plain_digits(cell.trim(), arena) {
            Some(plain) if Number::parse(plain).is_some() => Value::Cell(plain),
            // As a cell, it would be read with a decimal point after all.
            _ if self.decimal_comma && cell.contains('.') && Number::from_cell(cell).is_some() => Value::Text(cell),
            _ => Value::Cell(cell),
        }
    }

    /// `None` if the text has none of these marks, or has them in the wrong places.
    fn in_plain_digits<'a>(self, text: &str, arena: &'a Arena) -> Option<&'a str> {
        let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
        let decimal_mark = if self.decimal_comma { ',' } else { '.' };
        let (whole, fraction) = unsigned.split_at(unsigned.find(decimal_mark).unwrap_or(unsigned.len()));
        let has_decimal_comma = fraction.starts_with(',');
        let separators = self.separators(has_decimal_comma);

        let is_sound = if whole.contains(separators) {
            is_grouped_by_threes(whole, separators)
        } else {
            has_decimal_comma && is_digits(whole)
        };
        if !is_sound {
            return None;
        }

        let sign = &text[..text.len() - unsigned.len()];
        let mut plain = ArenaString::with_capacity_in(text.len(), arena);
        plain.push_str(sign);
        plain.extend(whole.split(separators));
        if let Some(digits) = fraction.strip_prefix(decimal_mark) {
            plain.extend([".", digits]);
        }
        Some(plain.into_bump_str())
    }

    /// What may stand between thousands.
    fn separators(self, has_decimal_comma: bool) -> &'static [char] {
        match self.thousands {
            Some(',') => &[','],
            Some('.') => &['.'],
            Some('\'') => &['\'', '’'],
            Some(_) => &[' ', '\u{a0}', '\u{2009}', '\u{202f}'],
            // Undeclared, a bare `1.234` could mean either.
            None if has_decimal_comma => &['.'],
            None => &[],
        }
    }
}

fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_grouped_by_threes(whole: &str, separators: &[char]) -> bool {
    let mut groups = whole.split(separators);
    let first = groups.next().unwrap_or_default();
    let starts_well = (1..=3).contains(&first.len()) && is_digits(first) && !first.starts_with('0');
    starts_well && groups.all(|group| group.len() == 3 && is_digits(group))
}

/// The sign and digits of `5 ms`, `$-5` or `-$5`. `None` if the unit is not there.
pub(super) fn without_unit<'a>(text: &'a str, unit: &str, arena: &'a Arena) -> Option<&'a str> {
    let text = text.trim();
    if let Some(digits) = text.strip_suffix(unit).or_else(|| text.strip_prefix(unit)) {
        return Some(digits.trim());
    }
    let digits = text.strip_prefix(['-', '+'])?.strip_prefix(unit)?;
    Some(bumpalo::format!(in arena, "{}{}", &text[..1], digits.trim_start()).into_bump_str())
}
