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
    kind: Kind,
}

#[derive(Clone, Copy)]
enum Kind {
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
                (bytes.get(quote).filter(|special| **special == b'"').map(|_| quote + 1 - start)?, Kind::Text)
            }
            [b'n', b'u', b'l', b'l', ..] => (4, Kind::Null),
            _ => {
                let (point, length) = number(ahead, marks.non_digits.window(start)?)?;
                (length, Kind::Number(start + point))
            }
        };
        Some(Plain { start, end: start + length, kind })
    }

    /// Writes the value where it will stay.
    #[inline(always)]
    pub fn build<'a>(self, text: &'a str, place: &mut Value<'a>) {
        match self.kind {
            Kind::Text => *place = Value::Text(&text[self.start + 1..self.end - 1]),
            Kind::Null => *place = Value::Null,
            Kind::Number(point) => {
                let negative = text.as_bytes()[self.start] == b'-';
                match Numeral::new(self.start + usize::from(negative), point, self.end).small(text.as_bytes(), negative)
                {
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
    if point == sign || (ahead[sign] == b'0') & (point > sign + 1) {
        return None;
    }
    // A branch here is predicted, where a choice without one would make the next value wait for this byte.
    if ahead[point] != b'.' {
        return (point < 64 && ahead[point] | 0x20 != b'e').then_some((point, point));
    }
    let end = (stops & stops.wrapping_sub(1)).trailing_zeros() as usize;
    (end < 64 && end > point + 1 && ahead[end] | 0x20 != b'e').then_some((point, end))
}
