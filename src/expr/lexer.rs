//! The characters of an expression, read on demand.

use std::ops::Range;

use crate::value::{Numeral, Step};

pub const NEVER_CLOSED: &str = "is never closed";

/// A mistake, and the bytes of the expression that it is in.
pub struct Mistake {
    pub range: Range<usize>,
    pub message: String,
}

pub type Parsed<T> = Result<T, Mistake>;

pub struct Lexer<'t> {
    pub text: &'t str,
    pub at: usize,
}

fn is_name_letter(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

impl<'t> Lexer<'t> {
    pub fn rest(&self) -> &'t str {
        &self.text[self.at..]
    }

    /// Moves to the next token, and returns where it starts.
    pub fn start(&mut self) -> usize {
        self.at = self.text.len() - self.rest().trim_start().len();
        self.at
    }

    pub fn since(&self, start: usize) -> &'t str {
        self.text[start..self.at].trim_end()
    }

    /// A mistake in what was read from `start` on.
    pub fn fail<T>(&self, start: usize, message: impl Into<String>) -> Parsed<T> {
        Err(Mistake { range: start..start + self.since(start).len(), message: message.into() })
    }

    /// A mistake at the next token.
    pub fn fail_here<T>(&mut self, message: impl Into<String>) -> Parsed<T> {
        let start = self.start();
        let first_letter = self.rest().chars().next().map_or(0, char::len_utf8);
        let length = self.peek_word().len().max(first_letter);
        Err(Mistake { range: start..start + length, message: message.into() })
    }

    /// Takes `symbol` if it comes next, with no space before it.
    pub fn touch(&mut self, symbol: &str) -> bool {
        let found = self.rest().starts_with(symbol);
        if found {
            self.at += symbol.len();
        }
        found
    }

    pub fn symbol(&mut self, symbol: &str) -> bool {
        self.start();
        self.touch(symbol)
    }

    pub fn expect(&mut self, symbol: &str) -> Parsed<()> {
        if self.symbol(symbol) { Ok(()) } else { self.fail_here(format!("expected `{symbol}`")) }
    }

    pub fn peek_word(&self) -> &'t str {
        let rest = self.rest();
        &rest[..rest.find(|letter| !is_name_letter(letter)).unwrap_or(rest.len())]
    }

    pub fn word(&mut self) -> &'t str {
        let word = self.peek_word();
        self.at += word.len();
        word
    }

    pub fn keyword(&mut self, keyword: &str) -> bool {
        self.start();
        let found = self.peek_word().eq_ignore_ascii_case(keyword);
        if found {
            self.word();
        }
        found
    }

    /// Reads text between two `quote`s, in which a doubled one stands for itself.
    pub fn quoted(&mut self, quote: &str) -> Parsed<Option<String>> {
        let start = self.at;
        let mut parts = Vec::new();
        while self.touch(quote) {
            let Some(length) = self.rest().find(quote) else {
                return self.fail(start, format!("this {quote} {NEVER_CLOSED}"));
            };
            parts.push(&self.rest()[..length]);
            self.at += length + 1;
        }
        Ok((!parts.is_empty()).then(|| parts.join(quote)))
    }

    pub fn number(&mut self) -> Option<&'t str> {
        let start = self.at;
        let numeral = Numeral::scan(self.text.as_bytes(), self.at);
        if numeral.digits() == 0 {
            return None;
        }
        self.at = numeral.end;
        Some(self.since(start))
    }

    /// Reads a bare or backticked name.
    pub fn name(&mut self) -> Parsed<String> {
        match self.quoted("`")? {
            Some(name) => Ok(name),
            None if self.peek_word().is_empty() => self.fail_here("expected a field name"),
            None => Ok(self.word().to_owned()),
        }
    }

    /// Reads the steps that follow with no space between, as in `.text` or `[0]`.
    pub fn steps(&mut self) -> Parsed<Vec<Step>> {
        let mut steps = Vec::new();
        loop {
            if self.touch(".") {
                steps.push(Step::Name(self.name()?));
            } else if self.touch("[") {
                steps.push(self.index()?);
                self.expect("]")?;
            } else {
                return Ok(steps);
            }
        }
    }

    fn index(&mut self) -> Parsed<Step> {
        if self.symbol("*") {
            return Ok(Step::All);
        }
        let start = self.at;
        self.touch("-");
        self.word();
        match self.since(start).parse() {
            Ok(index) => Ok(Step::Index(index)),
            Err(_) => self.fail(start, "expected a position or `*`; for filters and slices, start the path with `$`"),
        }
    }

    /// Reads a JSONPath, which ends with its last unspaced segment.
    pub fn json_path(&mut self) -> &'t str {
        let start = self.at;
        self.touch("$");
        loop {
            if self.rest().starts_with('[') {
                self.pass_brackets();
            } else if self.touch("..") || self.touch(".") {
                if !self.touch("*") {
                    let rest = self.rest();
                    self.at +=
                        rest.find(|letter: char| letter.is_ascii() && !is_name_letter(letter)).unwrap_or(rest.len());
                }
            } else {
                return self.since(start);
            }
        }
    }

    /// Moves past the `]` that closes the next `[`. Brackets inside quotes do not count.
    fn pass_brackets(&mut self) {
        let mut depth = 0;
        let mut quote = None;
        let mut escaped = false;
        for letter in self.rest().chars() {
            self.at += letter.len_utf8();
            match (quote, letter) {
                _ if escaped => escaped = false,
                (Some(_), '\\') => escaped = true,
                (Some(open), _) => quote = (letter != open).then_some(open),
                (None, '\'' | '"') => quote = Some(letter),
                (None, '[') => depth += 1,
                (None, ']') if depth == 1 => return,
                (None, ']') => depth -= 1,
                (None, _) => {}
            }
        }
    }
}
