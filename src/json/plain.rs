//! The scalars that make up most records, passed with as few instructions as can be.
//!
//! This only ever declines. The parser reads what is left, and says what is wrong with it.

use super::marks::Marks;
use crate::value::{Number, Numeral, Value};

/// A string with no escape, a number of a few digits with no exponent, or null.
#[derive(Clone, Copy)]
pub struct Plain {
    start: usize,
    pub end: usize,
    kind: PlainKind,
}

#[derive(Clone, Copy)]
enum PlainKind {
    Text,
    /// With the place of its point, or of its end if it has none.
    Number(usize),
    Null,
}

impl Plain {
    #[inline(always)]
    pub fn at(bytes: &[u8], marks: &Marks<'_>, start: usize) -> Option<Plain> {
        let ahead: &[u8; 128] = bytes.get(start..start.wrapping_add(128))?.first_chunk()?;
        let (length, kind) = match ahead {
            [b'"', ..] => {
                let quote = marks.specials.next(start + 1);
                if bytes.get(quote) != Some(&b'"') {
                    return None;
                }
                (quote + 1 - start, PlainKind::Text)
            }
            [b'n', b'u', b'l', b'l', ..] => (4, PlainKind::Null),
            _ => {
                let (point, length) = number(ahead, marks.non_digits.window(start)?)?;
                (length, PlainKind::Number(start + point))
            }
        };
        Some(Plain { start, end: start + length, kind })
    }

    /// Writes the value where it will stay.
    #[inline(always)]
    pub fn build<'a>(self, text: &'a str, place: &mut Value<'a>) {
        match self.kind {
            PlainKind::Text => *place = Value::Text(&text[self.start + 1..self.end - 1]),
            PlainKind::Null => *place = Value::Null,
            PlainKind::Number(point) => {
                let negative = text.as_bytes()[self.start] == b'-';
                let numeral = Numeral::new(self.start + usize::from(negative), point, self.end);
                match numeral.small(text.as_bytes(), negative) {
                    Some(small) => *place = Value::Number(small.into()),
                    None => *place = Value::Number(Number::Big(&text[self.start..self.end])),
                }
            }
        }
    }
}

/// Where the point and the end of a number are. `non_digits` has a bit for each of the first bytes of `ahead`.
#[inline(always)]
fn number(ahead: &[u8; 128], non_digits: u64) -> Option<(usize, usize)> {
    let sign = usize::from(ahead[0] == b'-');
    let stops = non_digits ^ sign as u64;
    let point = stops.trailing_zeros() as usize;
    // No digits, or a leading zero.
    if point == sign || (ahead[sign] == b'0') & (point > sign + 1) {
        return None;
    }
    // A branch here is predicted, where a choice without one would make the next value wait for this byte.
    if ahead[point] != b'.' {
        return (point < 64 && ahead[point] | 0x20 != b'e').then_some((point, point));
    }
    // The fraction ends at the second stop. `| 0x20` turns `E` into `e`.
    let end = (stops & stops.wrapping_sub(1)).trailing_zeros() as usize;
    (end < 64 && end > point + 1 && ahead[end] | 0x20 != b'e').then_some((point, end))
}
