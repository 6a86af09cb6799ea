//! Other engines' patterns as regexes of ours.

use super::check::Carried;

#[derive(Clone, Copy, PartialEq)]
pub enum Classes {
    /// `\d` and `\w` take in every script, as in Python.
    Unicode,
    /// They are ASCII, as in DuckDB, BigQuery and JavaScript.
    Ascii,
}

/// Respells what would mean something else here. What our engine lacks is refused when the case is loaded.
pub fn regex(pattern: &str, classes: Classes) -> String {
    let mut respelled = String::new();
    // Where the members of the open class begin.
    let mut class: Option<usize> = None;
    let mut letters = pattern.chars().peekable();
    while let Some(letter) = letters.next() {
        let next = letters.peek().copied();
        match (letter, class) {
            ('\\', _) => respelled += &letters.next().map_or("\\".into(), |escaped| escape(escaped, classes)),
            ('[', None) => {
                respelled.push('[');
                respelled.extend(letters.next_if_eq(&'^'));
                class = Some(respelled.len());
            }
            ('[', Some(_)) if next == Some(':') && classes == Classes::Ascii => {
                respelled.push('[');
                respelled.extend(letters.by_ref().take_while(|letter| *letter != ']'));
                respelled.push(']');
            }
            (']', Some(start)) if start < respelled.len() => {
                respelled.push(']');
                class = None;
            }
            // Our classes nest, and have the set operators `&&`, `~~` and `--`.
            ('[' | ']' | '&' | '~', Some(_)) => respelled.extend(['\\', letter]),
            ('-', Some(_)) if respelled.ends_with('-') => respelled += r"\-",
            _ => respelled.push(letter),
        }
    }
    respelled
}

fn escape(letter: char, classes: Classes) -> String {
    let respelled = match (letter, classes) {
        ('<' | '>', _) => return letter.to_string(),
        ('Z', Classes::Unicode) => r"\z",
        ('d', Classes::Ascii) => "[0-9]",
        ('D', Classes::Ascii) => "[^0-9]",
        ('w', Classes::Ascii) => "[0-9A-Za-z_]",
        ('W', Classes::Ascii) => "[^0-9A-Za-z_]",
        ('s', Classes::Ascii) => r"[ \t\n\f\r]",
        ('S', Classes::Ascii) => r"[^ \t\n\f\r]",
        ('b', Classes::Ascii) => r"(?-u:\b)",
        ('B', Classes::Ascii) => r"(?-u:\B)",
        _ => return format!("\\{letter}"),
    };
    respelled.to_owned()
}

/// The regex for a pattern of SQL's `like`.
pub fn like(pattern: &str) -> Carried<String> {
    if pattern.contains('\\') {
        return Err("databases disagree about a backslash in a `like` pattern".into());
    }
    let core = pattern.trim_matches('%');
    let piece = |letter: char| match letter {
        '%' => ".*".to_owned(),
        '_' => ".".to_owned(),
        _ => regex::escape(&letter.to_string()),
    };
    let body: String = core.chars().map(piece).collect();
    let flags = if core.contains(['%', '_']) { "(?s)" } else { "" };
    let start = if pattern.starts_with('%') { "" } else { "^" };
    let end = if pattern.ends_with('%') { "" } else { "$" };
    Ok(format!("{flags}{start}{body}{end}"))
}
