//! Splits a condition in SQL, or in the language of pandas' `query`, into tokens.

use std::fmt;

use super::Language;
use crate::import::check::Carried;

/// Longer ones come first.
const SYMBOLS: [&str; 23] = [
    "<=", ">=", "<>", "!=", "==", "||", "::", "=", "<", ">", "+", "-", "*", "/", "%", "(", ")", "[", "]", ",", ".",
    "&", "|",
];

#[derive(Clone, PartialEq)]
pub enum Token {
    Word(String),
    QuotedName(String),
    Text(String),
    Number(String),
    Symbol(&'static str),
}

impl fmt::Display for Token {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Token::Word(text) | Token::QuotedName(text) | Token::Text(text) | Token::Number(text) => {
                text.fmt(formatter)
            }
            Token::Symbol(symbol) => symbol.fmt(formatter),
        }
    }
}

pub fn split(source: &str, language: Language) -> Carried<Vec<Token>> {
    let mut tokens = Vec::new();
    let mut rest = source.trim_start();
    while let Some(first) = rest.chars().next() {
        let (token, length) = match first {
            '\'' | '"' | '`' => quoted(rest, first, language)?,
            '0'..='9' => run(rest, |letter| letter.is_alphanumeric() || matches!(letter, '.' | '_'), Token::Number),
            '~' if language == Language::Pandas => (Token::Symbol("~"), 1),
            _ if first.is_alphabetic() || first == '_' => {
                run(rest, |letter| letter.is_alphanumeric() || letter == '_', Token::Word)
            }
            _ if rest.starts_with("--") => return Err("it has a comment".into()),
            _ => {
                let symbol = SYMBOLS.into_iter().find(|symbol| rest.starts_with(symbol));
                let symbol = symbol.ok_or_else(|| format!("`{first}` is not understood"))?;
                (Token::Symbol(symbol), symbol.len())
            }
        };
        tokens.push(token);
        rest = rest[length..].trim_start();
    }
    Ok(tokens)
}

fn run(rest: &str, belongs: fn(char) -> bool, token: fn(String) -> Token) -> (Token, usize) {
    let length = rest.find(|letter| !belongs(letter)).unwrap_or(rest.len());
    (token(rest[..length].to_owned()), length)
}

fn quoted(rest: &str, quote: char, language: Language) -> Carried<(Token, usize)> {
    let is_sql = language == Language::Sql;
    let is_name = quote == '`' || (quote == '"' && is_sql);
    let mut text = String::new();
    let mut letters = rest.char_indices().skip(1).peekable();
    while let Some((at, letter)) = letters.next() {
        if letter == '\\' {
            return Err("engines disagree about a backslash in quotes".into());
        }
        let is_end = letter == quote && !(is_sql && letters.next_if(|(_, next)| *next == quote).is_some());
        if is_end {
            return Ok((if is_name { Token::QuotedName(text) } else { Token::Text(text) }, at + 1));
        }
        text.push(letter);
    }
    Err("a quote is not closed".into())
}
