//! The result of `values()`. It keeps each spelling of a value, since `=` may tell them apart.
//!
//! The members are sorted by their loosest key, so those that can equal a value lie together.

use super::compare::{Tolerance, equal};
use super::{Arena, Time, Value, key, render};

fn loose_key<'a>(value: Value<'a>, arena: &'a Arena) -> Option<&'a str> {
    key::text(key::loosely(value), arena)
}

/// The set of the items that are not null.
pub fn of<'a>(items: &[Value<'a>], arena: &'a Arena) -> &'a [Value<'a>] {
    let mut members: Vec<Value<'a>> = items.iter().copied().filter(|item| !item.is_null()).collect();
    members.sort_by_cached_key(|member| (loose_key(*member, arena), key::text(*member, arena)));
    arena.alloc_slice_copy(&members)
}

pub fn contains<'a>(set: &[Value<'a>], value: Value<'a>, arena: &'a Arena) -> bool {
    let wanted = loose_key(value, arena);
    let start = set.partition_point(|member| loose_key(*member, arena) < wanted);
    let mut candidates = set[start..].iter().take_while(|member| loose_key(**member, arena) == wanted);
    // `=` cannot compare the number 1 with the text "1", and as keys they are one.
    candidates.any(|member| {
        let has_same_key = |_| key::text(*member, arena) == key::text(value, arena);
        equal(member, &value, &Tolerance::NONE, arena).unwrap_or_else(has_same_key)
    })
}

pub fn are_equal<'a>(left: &[Value<'a>], right: &[Value<'a>], arena: &'a Arena) -> bool {
    let is_subset = |part: &[Value<'a>], whole| part.iter().all(|member| contains(whole, *member, arena));
    is_subset(left, right) && is_subset(right, left)
}

/// One member for each key.
pub fn distinct<'a>(set: &[Value<'a>], arena: &'a Arena) -> &'a [Value<'a>] {
    let mut members = set.to_vec();
    members.dedup_by_key(|member| key::text(*member, arena));
    arena.alloc_slice_copy(&members)
}

/// A value as text from which [`member`] gives it back. A number comes back as a cell, and a list or object as text.
pub fn spell<'a>(value: Value<'a>, arena: &'a Arena) -> String {
    let kind = match value {
        Value::Cell(_) | Value::Number(_) => 'c',
        Value::Bool(_) => 'b',
        Value::Time(_) => 'i',
        Value::Verbatim(_) => 'v',
        Value::Text(_) | Value::List(_) | Value::Set(_) | Value::Object(_) | Value::Packed(_) => 't',
        Value::Missing | Value::Null | Value::Blank | Value::Error(..) => 't',
    };
    format!("{kind}{}", render::plain(value, arena).unwrap_or_default())
}

pub fn member(spelled: &str) -> Value<'_> {
    match spelled.split_at(1) {
        ("c", text) => Value::Cell(text),
        ("b", text) => Value::Bool(text == "true"),
        ("i", text) if let Some(time) = Time::parse(text) => Value::Time(time),
        ("v", text) => Value::Verbatim(text),
        (_, text) => Value::Text(text),
    }
}
