//! Text without the differences that a reader does not see.

use std::borrow::Cow;

use icu_normalizer::ComposingNormalizerBorrowed;

/// Unicode's NFC.
pub fn composed(text: &str) -> Cow<'_, str> {
    ComposingNormalizerBorrowed::new_nfc().normalize(text)
}

/// With one space for each run of white space, and none at the ends.
pub fn collapsed(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// By way of capitals, so that `ß` meets `ss`.
pub fn caseless(text: &str) -> String {
    text.to_uppercase().to_lowercase()
}
