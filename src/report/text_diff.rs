//! A change in long text, as the words that differ.

use similar::{ChangeTag, TextDiff};

use super::{Edit, invisible};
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
    if old == new || old.len().max(new.len()) < LONG && !invisible::is_hard_to_see(old, new) {
        return Vec::new();
    }

    // Only a window is compared, from a little before the first difference to a little after the last.
    let shared = old.bytes().zip(new.bytes()).take_while(|(old, new)| old == new).count();
    let start = old.floor_char_boundary(shared.saturating_sub(2 * CONTEXT));
    let ends = old.as_bytes()[shared..].iter().rev().zip(new.as_bytes()[shared..].iter().rev());
    let shared_end = ends.take_while(|(old, new)| old == new).count();
    let tail = old.len() - old.ceil_char_boundary(old.len() - shared_end.saturating_sub(CONTEXT));
    let window = |text: &'_ str| start..text.floor_char_boundary((text.len() - tail).min(start + MAX_COMPARED));
    let stretches = stretches(&old[window(old)], &new[window(new)]);
    let is_cut = stretches.len() > MAX_EDITS || old.len().max(new.len()) - tail > start + MAX_COMPARED;

    let mut edits = Vec::new();
    if start > 0 {
        edits.push(Edit::Same("…".to_owned()));
    }
    for (tag, text) in stretches.into_iter().take(MAX_EDITS) {
        edits.push(match tag {
            ChangeTag::Equal => Edit::Same(without_middle(&text, CONTEXT)),
            ChangeTag::Delete => Edit::Removed(without_middle(&text, MAX_STRETCH)),
            ChangeTag::Insert => Edit::Added(without_middle(&text, MAX_STRETCH)),
        });
    }
    if is_cut {
        edits.push(Edit::Same("… [cut]".to_owned()));
    } else if tail > 0 {
        edits.push(Edit::Same("…".to_owned()));
    }
    edits
}

/// The diff, with neighbouring changes of one kind joined.
fn stretches(old: &str, new: &str) -> Vec<(ChangeTag, String)> {
    let diff = TextDiff::from_words(old, new);
    let mut stretches: Vec<(ChangeTag, String)> = Vec::new();
    for change in diff.iter_all_changes() {
        match stretches.last_mut() {
            Some((tag, text)) if *tag == change.tag() => text.push_str(change.value()),
            _ => stretches.push((change.tag(), change.value().to_owned())),
        }
    }
    stretches
}

fn without_middle(text: &str, kept: usize) -> String {
    if text.len() <= 2 * kept + 8 {
        return text.to_owned();
    }
    format!("{} … {}", &text[..text.floor_char_boundary(kept)], &text[text.ceil_char_boundary(text.len() - kept)..])
}
