//! Spells out what a reader could not see in a text, or would take for something else.

use std::borrow::Cow;

use crate::value::normal::composed;

/// It takes no room, or looks like a space. The joiners are left to `reveal_change`, since some scripts need them.
fn is_invisible(letter: char) -> bool {
    let is_odd_space = letter.is_whitespace() && !letter.is_ascii();
    is_odd_space
        || matches!(letter, '\u{ad}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2060}'..='\u{2064}' | '\u{feff}')
}

/// It joins or shapes other letters, or stands for some plain ones.
fn is_subtle(letter: char) -> bool {
    matches!(letter, '\u{200c}' | '\u{200d}' | '\u{2010}' | '\u{2011}' | '\u{2212}' | '\u{fb00}'..='\u{fb06}' | '\u{fe00}'..='\u{fe0f}' | '\u{e0000}'..='\u{e01ef}')
}

fn is_greek_or_cyrillic(letter: char) -> bool {
    matches!(letter, '\u{370}'..='\u{4ff}')
}

fn escape_words(text: &str, is_hidden: impl Fn(char, &str) -> bool) -> Cow<'_, str> {
    if text.is_ascii() {
        return text.into();
    }
    let mut shown = String::new();
    for word in text.split_inclusive(' ') {
        let is_decomposed = composed(word) != word;
        for letter in word.chars() {
            if !letter.is_ascii() && (is_decomposed || is_hidden(letter, word)) {
                shown.extend(letter.escape_unicode());
            } else {
                shown.push(letter);
            }
        }
    }
    shown.into()
}

/// Escapes invisible characters, and letters that are not in Unicode's usual form.
pub fn reveal(text: &str) -> Cow<'_, str> {
    escape_words(text, |letter, _| is_invisible(letter))
}

/// In what was removed or added, it also escapes a look-alike among Latin letters.
fn reveal_letters(text: &str) -> Cow<'_, str> {
    escape_words(text, |letter, word| {
        let is_look_alike = is_greek_or_cyrillic(letter) && word.contains(|other: char| other.is_ascii_alphabetic());
        is_invisible(letter) || is_subtle(letter) || is_look_alike
    })
}

/// What was removed or added, with a mark for each space that could be missed. A line end is followed by `line_end`.
pub fn reveal_change(text: &str, line_end: &str) -> String {
    let text = reveal_letters(text);
    let is_blank = text.trim().is_empty();
    let spaced = if is_blank { text.replace(' ', "·") } else { text.replace("  ", "··").replace("· ", "··") };
    spaced.replace('\t', "⇥").replace('\r', "␍").replace('\n', &format!("↵{line_end}"))
}

/// Whether two texts side by side could look the same, or differ where the eye does not go.
pub fn is_hard_to_see(old: &str, new: &str) -> bool {
    let is_plain = |text: &str| reveal_letters(text) == text;
    old.split_whitespace().eq(new.split_whitespace()) || !is_plain(old) || !is_plain(new)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_cannot_be_seen_is_spelled_out_and_the_rest_stays() {
        assert_eq!(reveal("cafe\u{301} caf\u{e9} a\u{a0}b привет"), "cafe\\u{301} café a\\u{a0}b привет");
        assert_eq!(reveal_change("p\u{430}y привет", ""), "p\\u{430}y привет");
        assert_eq!(reveal_change("  \r\n", ""), "··␍↵");
        assert_eq!(reveal_change("a b   c", ""), "a b···c");
    }
}
