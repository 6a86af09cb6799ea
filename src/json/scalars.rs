//! JSON's strings, numbers and words.

use std::ops::Range;

use super::parser::Passed;
use super::{Malformed, Parser};
use crate::simd;
use crate::value::{Number, Numeral, Value};

/// What each byte stands for after a backslash, or 0. A table spares a branch that text would not predict.
const SHORT_ESCAPES: [u8; 256] = {
    let mut table = [0; 256];
    table[b'"' as usize] = b'"';
    table[b'\\' as usize] = b'\\';
    table[b'/' as usize] = b'/';
    table[b'n' as usize] = b'\n';
    table[b't' as usize] = b'\t';
    table[b'r' as usize] = b'\r';
    table[b'b' as usize] = 0x08;
    table[b'f' as usize] = 0x0c;
    table
};

impl<'a> Parser<'a, '_> {
    /// Reads the string whose quote is at `at`. With `BUILD` false it is only checked.
    #[inline(always)]
    pub(super) fn string<const BUILD: bool>(&mut self, at: usize, store: impl FnOnce(&mut Self, &'a str)) -> Passed {
        let end = self.marks.specials.next(at + 1);
        if self.byte(end) == Some(b'"') {
            if BUILD {
                store(self, &self.text[at + 1..end]);
            }
            return Ok(end + 1);
        }
        let end = self.escaped_string::<BUILD>(at + 1)?;
        if BUILD {
            let text = simdutf8::basic::from_utf8(self.arena.alloc_slice_copy(&self.unescaped));
            store(self, text.expect("text is cut only at ASCII"));
        }
        Ok(end)
    }

    /// With `BUILD`, the text is left in `unescaped`.
    #[inline(never)]
    fn escaped_string<const BUILD: bool>(&mut self, mut start: usize) -> Passed {
        self.unescaped.clear();
        loop {
            let at = self.marks.specials.next(start);
            let Some(special @ (b'"' | b'\\')) = self.byte(at) else {
                return Err(self.unless_end(at, Malformed::Control));
            };
            if BUILD {
                simd::append(&mut self.unescaped, &self.text.as_bytes()[start..], at - start);
            }
            if special == b'"' {
                return Ok(at + 1);
            }
            let escaped = self.byte(at + 1).map_or(0, |byte| SHORT_ESCAPES[usize::from(byte)]);
            if escaped != 0 {
                start = at + 2;
                if BUILD {
                    self.unescaped.push(escaped);
                }
                continue;
            }
            let (letter, end) = self.code_point(at + 1)?;
            start = end;
            if BUILD {
                let mut encoded = [0; simd::BLOCK];
                let length = letter.encode_utf8(&mut encoded).len();
                simd::append(&mut self.unescaped, &encoded, length);
            }
        }
    }

    /// Reads a `\u` escape, or the two that make a surrogate pair.
    #[inline(always)]
    fn code_point(&mut self, at: usize) -> Result<(char, usize), Malformed> {
        const HIGH_SURROGATES: Range<u32> = 0xd800..0xdc00;
        const LOW_SURROGATES: Range<u32> = 0xdc00..0xe000;
        const LAST_PRIVATE_PLANE: u32 = 0x10_0000;

        let (unit, end) = self.code_unit(at)?;
        if let Some(letter) = char::from_u32(unit) {
            return Ok((letter, end));
        }
        if HIGH_SURROGATES.contains(&unit) && self.text.as_bytes()[end..].starts_with(b"\\u") {
            let (low, pair_end) = self.code_unit(end + 1)?;
            if LOW_SURROGATES.contains(&low) {
                let point = 0x1_0000 + ((unit - HIGH_SURROGATES.start) << 10) + (low - LOW_SURROGATES.start);
                return Ok((char::from_u32(point).expect("a pair gives a character"), pair_end));
            }
        }
        // UTF-8 has no room for a lone one. With one replacement character for all, a change would not show.
        Ok((char::from_u32(LAST_PRIVATE_PLANE + unit).expect("it lies in that plane"), end))
    }

    #[inline(always)]
    fn code_unit(&mut self, at: usize) -> Result<(u32, usize), Malformed> {
        let start = self.after(at, b'u', Malformed::Escape)?;
        let mut unit = 0;
        for at in start..start + 4 {
            let digit = self.byte(at).and_then(|byte| char::from(byte).to_digit(16));
            unit = unit << 4 | digit.ok_or_else(|| self.unless_end(at, Malformed::Escape))?;
        }
        Ok((unit, start + 4))
    }

    #[inline(always)]
    pub(super) fn number<const BUILD: bool>(
        &mut self,
        at: usize,
        negative: bool,
        store: impl FnOnce(&mut Self, Value<'a>),
    ) -> Passed {
        let text = self.text;
        let non_digits = self.marks.non_digits;
        let digits = at + usize::from(negative);
        let numeral = Numeral::scan_by(text.as_bytes(), digits, |at| non_digits.next(at));
        if numeral.whole_digits == 0 {
            return self.not_finite(at, store);
        }

        let is_padded = (numeral.whole_digits > 1) & (text.as_bytes()[digits] == b'0');
        let stops_short = numeral.fraction_digits == Some(0) || matches!(self.byte(numeral.end), Some(b'e' | b'E'));
        if is_padded || stops_short || !numeral.is_within_limits() {
            return Err(self.refuse_number(numeral.end, is_padded, stops_short));
        }

        if BUILD {
            match numeral.small(text.as_bytes(), negative) {
                Some(small) => store(self, Value::Number(small.into())),
                None => store(self, Value::Number(Number::Big(&text[at..numeral.end]))),
            }
        }
        Ok(numeral.end)
    }

    #[cold]
    fn refuse_number(&mut self, end: usize, is_padded: bool, stops_short: bool) -> Malformed {
        let (before, rest) = self.text.split_at(end);
        let may_go_on =
            rest.is_empty() || !before.ends_with('.') && matches!(rest, "e" | "E" | "e+" | "E+" | "e-" | "E-");
        let cause = match (is_padded, stops_short) {
            (false, true) if may_go_on => Malformed::End,
            (false, false) => Malformed::NumberTooLong,
            _ => Malformed::Number,
        };
        self.fail(end, cause)
    }

    /// NaN and the infinities, as Python writes them.
    #[cold]
    pub(super) fn not_finite(&mut self, at: usize, store: impl FnOnce(&mut Self, Value<'a>)) -> Passed {
        let (word, number) = match self.byte(at) {
            Some(b'N') => ("NaN", Number::NaN),
            Some(b'-') => ("-Infinity", Number::Infinity { negative: true }),
            _ => ("Infinity", Number::Infinity { negative: false }),
        };
        self.literal(at, word, Value::Number(number), store)
    }

    /// Reads `word`, which stands for `value`.
    #[inline(always)]
    pub(super) fn literal(
        &mut self,
        at: usize,
        word: &str,
        value: Value<'a>,
        store: impl FnOnce(&mut Self, Value<'a>),
    ) -> Passed {
        let rest = &self.text.as_bytes()[at..];
        if rest.starts_with(word.as_bytes()) {
            store(self, value);
            return Ok(at + word.len());
        }
        let is_cut_short = word.as_bytes().starts_with(rest);
        Err(self.fail(at, if is_cut_short { Malformed::End } else { Malformed::Value }))
    }
}
