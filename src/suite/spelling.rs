//! Users' text as it is written into a suite, where it has to stay text.

use crate::report::words::printable;

/// A text literal of an expression.
pub fn literal(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

/// The text as a YAML scalar, quoted only if it has to be.
pub fn scalar(text: &str) -> String {
    let is_plain = text.starts_with(char::is_alphanumeric)
        && text.trim_end() == text
        && text.chars().all(|letter| letter.is_alphanumeric() || " _-.,'()>=/".contains(letter));
    let escape = |letter: char| match letter {
        '"' | '\\' => format!("\\{letter}"),
        _ if printable(&letter.to_string()).len() > letter.len_utf8() => {
            format!("\\u{:04x}", u32::from(letter))
        }
        _ => letter.to_string(),
    };
    if is_plain { text.to_owned() } else { format!("\"{}\"", text.chars().map(escape).collect::<String>()) }
}

/// The same inside brackets or braces, where a comma would end it.
pub fn in_flow(text: &str) -> String {
    let spelled = scalar(text);
    if spelled == text && text.contains(',') { format!("\"{text}\"") } else { spelled }
}
