//! JSON's strings, numbers and words.

use wide::u8x16;

use super::{Malformed, Parser};
use crate::value::{Number, Numeral, Value};

/// Where the next quote, backslash or control character is, or the length if there is none.
#[inline(always)]
fn find_special(bytes: &[u8], mut at: usize) -> usize {
    while let Some(block) = bytes.get(at..).and_then(<[u8]>::first_chunk::<16>) {
        let block = u8x16::from(*block);
        let control = block.min(u8x16::splat(0x1f)).simd_eq(block);
        let special = (block.simd_eq(u8x16::splat(b'"')) | block.simd_eq(u8x16::splat(b'\\')) | control).to_bitmask();
        if special != 0 {
            return at + special.trailing_zeros() as usize;
        }
        at += 16;
    }
    while bytes.get(at).is_some_and(|byte| !matches!(byte, b'"' | b'\\' | ..b' ')) {
        at += 1;
    }
    at
}

impl<'a> Parser<'a, '_> {
    /// Reads the string at the cursor. With `BUILD` false it is only checked, and comes back empty.
    #[inline(always)]
    pub(super) fn string<const BUILD: bool>(&mut self) -> Result<&'a str, Malformed> {
        let start = self.at + 1;
        self.at = find_special(self.text.as_bytes(), start);
        if self.peek() != Some(b'"') {
            return self.escaped_string::<BUILD>(start);
        }
        self.at += 1;
        Ok(if BUILD { &self.text[start..self.at - 1] } else { "" })
    }

    fn escaped_string<const BUILD: bool>(&mut self, mut start: usize) -> Result<&'a str, Malformed> {
        self.unescaped.clear();
        loop {
            if BUILD {
                self.unescaped.push_str(&self.text[start..self.at]);
            }
            match self.peek() {
                Some(b'"') => break,
                Some(b'\\') => self.at += 1,
                _ => return Err(self.unless_end(Malformed::Control)),
            }
            let letter = self.escape()?;
            if BUILD {
                self.unescaped.push(letter);
            }
            start = self.at;
            self.at = find_special(self.text.as_bytes(), start);
        }
        self.at += 1;
        Ok(if BUILD { self.arena.alloc_str(&self.unescaped) } else { "" })
    }

    #[inline(always)]
    fn escape(&mut self) -> Result<char, Malformed> {
        let letter = match self.peek() {
            Some(plain @ (b'"' | b'\\' | b'/')) => char::from(plain),
            Some(b'n') => '\n',
            Some(b't') => '\t',
            Some(b'r') => '\r',
            Some(b'b') => '\u{8}',
            Some(b'f') => '\u{c}',
            Some(b'u') => return self.code_point(),
            _ => return Err(self.unless_end(Malformed::Escape)),
        };
        self.at += 1;
        Ok(letter)
    }

    fn code_point(&mut self) -> Result<char, Malformed> {
        let first = self.code_unit()?;
        if !(0xd800..0xdc00).contains(&first) {
            return char::from_u32(first).ok_or(Malformed::Escape);
        }
        self.expect(b'\\', Malformed::Escape)?;
        match self.code_unit()? {
            second @ 0xdc00..0xe000 => {
                char::from_u32(0x1_0000 + ((first - 0xd800) << 10) + (second - 0xdc00)).ok_or(Malformed::Escape)
            }
            _ => Err(Malformed::Escape),
        }
    }

    #[inline(always)]
    fn code_unit(&mut self) -> Result<u32, Malformed> {
        self.expect(b'u', Malformed::Escape)?;
        let mut unit = 0;
        for _ in 0..4 {
            let digit = self.peek().and_then(|byte| char::from(byte).to_digit(16));
            unit = unit << 4 | digit.ok_or_else(|| self.unless_end(Malformed::Escape))?;
            self.at += 1;
        }
        Ok(unit)
    }

    #[inline(always)]
    pub(super) fn number<const BUILD: bool>(
        &mut self,
        negative: bool,
        store: impl FnOnce(&mut Self, Value<'a>),
    ) -> Result<(), Malformed> {
        let (text, start) = (self.text, self.at);
        let digits = start + usize::from(negative);
        let numeral = Numeral::scan(text.as_bytes(), digits);
        if numeral.whole_digits == 0 {
            return self.not_finite().map(|number| store(self, Value::Number(number)));
        }
        if numeral.whole_digits > 1 && text.as_bytes()[digits] == b'0' {
            return Err(Malformed::Number);
        }
        self.at = numeral.end;
        if numeral.fraction_digits == Some(0) {
            return Err(self.unless_end(Malformed::Number));
        }
        if matches!(self.peek(), Some(b'e' | b'E')) {
            return Err(if matches!(&text[self.at + 1..], "" | "+" | "-") {
                Malformed::End
            } else {
                Malformed::Number
            });
        }
        if !numeral.is_within_limits() {
            return Err(Malformed::NumberTooLong);
        }
        let written = || &text[start..numeral.end];
        match BUILD.then(|| numeral.small(negative, written)) {
            Some(Some(small)) => store(self, Value::Number(small.into())),
            Some(None) => store(self, Value::Number(Number::Big(written()))),
            None => {}
        }
        Ok(())
    }

    /// NaN and the infinities, as Python writes them.
    #[cold]
    pub(super) fn not_finite(&mut self) -> Result<Number<'a>, Malformed> {
        match self.peek() {
            Some(b'N') => self.word("NaN").map(|()| Number::NaN),
            Some(b'-') => self.word("-Infinity").map(|()| Number::Infinity { negative: true }),
            _ => self.word("Infinity").map(|()| Number::Infinity { negative: false }),
        }
    }

    #[inline(always)]
    pub(super) fn word(&mut self, word: &str) -> Result<(), Malformed> {
        let rest = &self.text.as_bytes()[self.at..];
        if rest.starts_with(word.as_bytes()) {
            self.at += word.len();
            return Ok(());
        }
        Err(if word.as_bytes().starts_with(rest) { Malformed::End } else { Malformed::Value })
    }
}
