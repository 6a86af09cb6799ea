//! JSON's strings, numbers and words.

use std::ops::Range;

use super::parser::Passed;
use super::{Malformed, Parser};
use crate::value::{Number, Numeral, Value};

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
            store(self, self.arena.alloc_str(&self.unescaped));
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
                self.unescaped.push_str(&self.text[start..at]);
            }
            if special == b'"' {
                return Ok(at + 1);
            }
            let (letter, end) = self.escape(at + 1)?;
            start = end;
            if BUILD {
                self.unescaped.push(letter);
            }
        }
    }

    /// The letter that the escape after a backslash stands for, and where it ends.
    #[inline(always)]
    fn escape(&mut self, at: usize) -> Result<(char, usize), Malformed> {
        let letter = match self.byte(at) {
            Some(plain @ (b'"' | b'\\' | b'/')) => char::from(plain),
            Some(b'n') => '\n',
            Some(b't') => '\t',
            Some(b'r') => '\r',
            Some(b'b') => '\u{8}',
            Some(b'f') => '\u{c}',
            Some(b'u') => return self.code_point(at),
            _ => return Err(self.unless_end(at, Malformed::Escape)),
        };
        Ok((letter, at + 1))
    }

    /// Reads a `\u` escape, or the two that make a surrogate pair.
    fn code_point(&mut self, at: usize) -> Result<(char, usize), Malformed> {
        const HIGH_SURROGATES: Range<u32> = 0xd800..0xdc00;
        const LOW_SURROGATES: Range<u32> = 0xdc00..0xe000;

        let (mut point, mut end) = self.code_unit(at)?;
        if HIGH_SURROGATES.contains(&point) {
            let second = self.after(end, b'\\', Malformed::Escape)?;
            let (low, pair_end) = self.code_unit(second)?;
            end = pair_end;
            if !LOW_SURROGATES.contains(&low) {
                return Err(self.fail(end, Malformed::Escape));
            }
            point = 0x1_0000 + ((point - HIGH_SURROGATES.start) << 10) + (low - LOW_SURROGATES.start);
        }
        match char::from_u32(point) {
            Some(letter) => Ok((letter, end)),
            None => Err(self.fail(end, Malformed::Escape)),
        }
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
