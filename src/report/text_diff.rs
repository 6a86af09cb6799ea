//! A change in long text, as the words or lines that differ.

use similar::{ChangeTag, TextDiff};

use super::Edit;
use crate::value::Value;

/// Shorter texts are easier to read side by side.
const LONG: usize = 60;
/// The work is bounded by size, never by time, so that the result is always the same.
const MAX_COMPARED: usize = 8_000;
const MAX_EDITS: usize = 40;
const CONTEXT: usize = 40;
const MAX_STRETCH: usize = 200;

pub fn edits(old: Value<'_>, new: Value<'_>) -> Vec<Edit> {
    let Some((old, new)) = old.as_str().zip(new.as_str()) else { return Vec::new() };
    if old.len().max(new.len()) < LONG {
        return Vec::new();
    }
    let shared = old.bytes().zip(new.bytes()).take_while(|(old, new)| old == new).count();
    let start = old.floor_char_boundary(shared.saturating_sub(MAX_STRETCH));
    let window = |text: &'_ str| start..text.floor_char_boundary(start + MAX_COMPARED);
    let (old_part, new_part) = (&old[window(old)], &new[window(new)]);
    let by_lines = old_part.lines().count().min(new_part.lines().count()) > 8;
    let diff =
        if by_lines { TextDiff::from_lines(old_part, new_part) } else { TextDiff::from_words(old_part, new_part) };
    let mut stretches: Vec<(ChangeTag, String)> = Vec::new();
    for change in diff.iter_all_changes() {
        match stretches.last_mut() {
            Some((tag, text)) if *tag == change.tag() => text.push_str(change.value()),
            _ => stretches.push((change.tag(), change.value().to_owned())),
        }
    }
    let is_cut = stretches.len() > MAX_EDITS || old.len().max(new.len()) > start + MAX_COMPARED;
    let edits = stretches.into_iter().take(MAX_EDITS).map(|(tag, text)| match tag {
        ChangeTag::Equal => Edit::Same(without_middle(&text, CONTEXT)),
        ChangeTag::Delete => Edit::Removed(without_middle(&text, MAX_STRETCH)),
        ChangeTag::Insert => Edit::Added(without_middle(&text, MAX_STRETCH)),
    });
    let mark = |text: &str, is_needed: bool| is_needed.then(|| Edit::Same(text.to_owned()));
    mark("…", start > 0).into_iter().chain(edits).chain(mark("… [cut]", is_cut)).collect()
}

fn without_middle(text: &str, kept: usize) -> String {
    if text.len() <= 2 * kept + 8 {
        return text.to_owned();
    }
    format!("{} … {}", &text[..text.floor_char_boundary(kept)], &text[text.ceil_char_boundary(text.len() - kept)..])
}
