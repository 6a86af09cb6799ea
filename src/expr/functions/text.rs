//! The functions of text.

use super::{Call, Outcome};
use crate::expr::pattern::{Pattern, Searcher};
use crate::value::{Arena, Fault, Number, Reading, Value, normal};

const MAX_SIMILARITY_LENGTH: usize = 20_000;
const LEAST_FENCE: usize = 3;

/// Text that is made from a declared string is one too.
pub fn derived<'a>(source: Value<'_>, text: &'a str) -> Value<'a> {
    if matches!(source, Value::Verbatim(_)) { Value::Verbatim(text) } else { Value::Text(text) }
}

pub fn relax<'a>(value: Value<'a>, call: &Call<'a>) -> Value<'a> {
    match value {
        Value::List(items) => {
            Value::List(call.arena.alloc_slice_fill_iter(items.iter().map(|item| relax(*item, call))))
        }
        _ if let Some(text) = value.as_str() => Value::Cell(lower_case(text.trim(), call.arena)),
        _ => value,
    }
}

fn lower_case<'a>(text: &'a str, arena: &'a Arena) -> &'a str {
    let is_already = text.bytes().all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase());
    if is_already { text } else { arena.alloc_str(&text.to_lowercase()) }
}

pub fn respell<'a>(value: Value<'a>, call: &Call<'a>, change: fn(&str) -> String) -> Outcome<'a> {
    Ok(derived(value, call.arena.alloc_str(&change(value.text(call.arena)?))))
}

pub fn concat<'a>(args: &[Value<'a>], call: &mut Call<'a>) -> Outcome<'a> {
    let mut joined = bumpalo::collections::String::new_in(call.arena);
    for part in args {
        joined.push_str(part.text(call.arena)?);
    }
    Ok(Value::Text(joined.into_bump_str()))
}

pub fn replace<'a>(args: &[Value<'a>], call: &mut Call<'a>) -> Outcome<'a> {
    let text = args[0].text(call.arena)?;
    let old = args[1].text(call.arena)?;
    let new = args[2].text(call.arena)?;
    Ok(derived(args[0], if old.is_empty() { text } else { call.arena.alloc_str(&text.replace(old, new)) }))
}

#[inline(always)]
pub fn search<'a>(
    args: &[Value<'a>],
    call: &mut Call<'a>,
    find: impl FnOnce(&mut Searcher<'_>, &'a str) -> Value<'a>,
) -> Outcome<'a> {
    let text = args[0].text(call.arena)?;
    match &mut call.searcher {
        Some(searcher) => Ok(find(searcher, text)),
        None => Ok(find(&mut Pattern::new(args[1].text(call.arena)?).map_err(|_| Fault::BadPattern)?.searcher(), text)),
    }
}

pub fn extract<'a>(args: &[Value<'a>], call: &mut Call<'a>) -> Outcome<'a> {
    search(args, call, |searcher, text| searcher.extract(text).map_or(Value::Null, |found| derived(args[0], found)))
}

pub fn regex_replace<'a>(args: &[Value<'a>], call: &mut Call<'a>) -> Outcome<'a> {
    let arena = call.arena;
    let new = args[2].text(arena)?;
    search(args, call, |searcher, text| derived(args[0], arena.alloc_str(&searcher.replace_all(text, new))))
}

pub fn substr<'a>(args: &[Value<'a>], call: &mut Call<'a>) -> Outcome<'a> {
    let text = args[0].text(call.arena)?;
    let whole = |value: &Value<'_>| -> Reading<i64> { Ok(value.number()?.to_i64().ok_or(Fault::OutOfRange)?) };
    let skipped = match whole(&args[1])? {
        0 => return Err(Some(Fault::OutOfRange)),
        from @ 1.. => from as usize - 1,
        from_end => text.chars().count().saturating_sub(from_end.unsigned_abs() as usize),
    };
    let length = args.get(2).map_or(Ok(i64::MAX), whole)?;
    let length = usize::try_from(length).map_err(|_| Fault::OutOfRange)?;

    let offset = |text: &str, letters: usize| text.char_indices().nth(letters).map_or(text.len(), |(at, _)| at);
    let rest = &text[offset(text, skipped)..];
    Ok(derived(args[0], &rest[..offset(rest, length)]))
}

pub fn split<'a>(args: &[Value<'a>], call: &mut Call<'a>) -> Outcome<'a> {
    let text = args[0].text(call.arena)?;
    let separator = args[1].text(call.arena)?;
    let parts = text.split(separator).filter(|part| !separator.is_empty() || !part.is_empty());
    let parts: Vec<Value<'a>> = parts.map(|part| derived(args[0], part)).collect();
    Ok(Value::List(call.arena.alloc_slice_copy(&parts)))
}

pub fn normalize(text: &str) -> String {
    normal::collapsed(&normal::composed(text))
}

/// What the first fence holds. As in CommonMark, one that is never closed runs to the end.
pub fn unfence(text: &str) -> &str {
    let mut start = 0;
    for line in text.split_inclusive('\n') {
        start += line.len();
        let Some(fence) = fence_at_start(line.trim()) else { continue };
        return match line.trim()[fence.len()..].strip_suffix(fence) {
            Some(inline) => inline.trim(),
            None => up_to_fence(&text[start..], fence),
        };
    }
    text
}

fn fence_at_start(line: &str) -> Option<&str> {
    let mark = line.chars().next().filter(|mark| matches!(mark, '`' | '~'))?;
    let length = line.len() - line.trim_start_matches(mark).len();
    (length >= LEAST_FENCE).then(|| &line[..length])
}

/// Models also close a fence at the end of its last line.
fn up_to_fence<'t>(text: &'t str, fence: &str) -> &'t str {
    let mut start = 0;
    for line in text.split_inclusive('\n') {
        if let Some(before) = line.trim_end().strip_suffix(fence) {
            return text[..start + before.trim_end_matches(&fence[..1]).len()].trim_end();
        }
        start += line.len();
    }
    text.trim_end()
}

pub fn similarity<'a>(args: &[Value<'a>], call: &mut Call<'a>) -> Outcome<'a> {
    let left = args[0].text(call.arena)?;
    let right = args[1].text(call.arena)?;
    let longer = left.chars().count().max(right.chars().count()).max(1);
    if longer > MAX_SIMILARITY_LENGTH {
        return Err(Some(Fault::TooLongForSimilarity));
    }
    let kept = longer - if left == right { 0 } else { strsim::levenshtein(left, right) };
    Ok(Value::Number(Number::from(kept as i64).divided_by(Number::from(longer as i64), call.arena)?))
}
