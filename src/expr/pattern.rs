//! A compiled regex whose search state is borrowed once for a batch, not once for each value.

use std::sync::{Mutex, OnceLock};

use regex_automata::Input;
use regex_automata::meta::{Cache, Regex};
use regex_automata::util::captures::Captures;
use regex_automata::util::iter;

use super::pattern_table::{LANES, PatternTable};
use crate::column::{Column, Truths};
use crate::sync::lock;
use crate::value::{Arena, Truth, Value};

const MAX_COMPILED_SIZE: usize = 10 << 20;
const MAX_SOURCE_SIZE: usize = 100_000;

/// A table is built once a batch has this many rows, and used for texts of up to this many bytes.
const MANY_ROWS: usize = 500;
const SHORT_TEXT: usize = 40;

pub struct Pattern {
    source: String,
    regex: Regex,
    table: OnceLock<Option<PatternTable>>,
    spare: Mutex<Vec<(Cache, Captures)>>,
}

pub struct Searcher<'p> {
    pattern: &'p Pattern,
    state: Option<(Cache, Captures)>,
}

impl Pattern {
    pub fn new(source: &str) -> Result<Pattern, String> {
        if source.len() > MAX_SOURCE_SIZE {
            return Err("the regex is longer than the limit of 100,000 bytes".into());
        }
        let config = Regex::config().nfa_size_limit(Some(MAX_COMPILED_SIZE));
        let regex = Regex::builder().configure(config).build(source).map_err(|error| match error.syntax_error() {
            Some(syntax) => {
                format!("invalid regex: {}", syntax.to_string().rsplit("error: ").next().unwrap_or_default())
            }
            None => "the regex compiles to more than the limit of 10 MiB".to_owned(),
        })?;
        Ok(Pattern { source: source.to_owned(), regex, table: OnceLock::new(), spare: Mutex::default() })
    }

    pub fn searcher(&self) -> Searcher<'_> {
        Searcher { pattern: self, state: lock(&self.spare).pop() }
    }

    /// Whether each value is text that has a match.
    pub fn match_each<'a>(&self, column: Column<'a>, arena: &'a Arena) -> Truths<'a> {
        let mut searcher = self.searcher();
        let mut search = |value: &Value<'a>| Truth::from(value.text(arena).map(|text| searcher.is_match(text)));
        if matches!(column, Column::Dictionary(_)) {
            return Truths::of_each(column, arena, search);
        }
        let values = column.values(arena).stored();
        let table = (values.len() >= MANY_ROWS).then(|| self.table.get_or_init(|| PatternTable::new(&self.source)));
        let truths = arena.alloc_slice_fill_copy(values.len(), Truth::Unknown);
        for (values, truths) in values.chunks(LANES).zip(truths.chunks_mut(LANES)) {
            if let Some(Some(table)) = table
                && let Some(texts) = short_texts(values)
            {
                truths.copy_from_slice(&table.match_all(texts).map(Truth::from));
                continue;
            }
            for (value, truth) in values.iter().zip(truths) {
                *truth = search(value);
            }
        }
        Truths::new(truths)
    }
}

#[inline(always)]
fn short_texts<'a>(values: &[Value<'a>]) -> Option<[&'a [u8]; LANES]> {
    let values: &[Value<'a>; LANES] = values.try_into().ok()?;
    let mut texts: [&[u8]; LANES] = [&[]; LANES];
    for (text, value) in texts.iter_mut().zip(values) {
        *text = value.as_str().filter(|text| text.len() <= SHORT_TEXT)?.as_bytes();
    }
    Some(texts)
}

impl Searcher<'_> {
    #[inline]
    fn state(&mut self) -> &mut (Cache, Captures) {
        let regex = &self.pattern.regex;
        self.state.get_or_insert_with(|| (regex.create_cache(), regex.create_captures()))
    }

    #[inline]
    pub fn is_match(&mut self, text: &str) -> bool {
        self.pattern.regex.search_half_with(&mut self.state().0, &Input::new(text).earliest(true)).is_some()
    }

    /// The first group, or the whole match if the regex has no group.
    pub fn extract<'t>(&mut self, text: &'t str) -> Option<&'t str> {
        let regex = &self.pattern.regex;
        let (cache, captures) = self.state();
        regex.search_captures_with(cache, &Input::new(text), captures);
        captures.get_group(usize::from(captures.group_len() > 1)).map(|span| &text[span.range()])
    }

    pub fn replace_all(&mut self, text: &str, new: &str) -> String {
        let regex = &self.pattern.regex;
        let (cache, captures) = self.state();
        let mut matches = iter::Searcher::new(Input::new(text));
        let mut replaced = String::new();
        let mut end = 0;
        while let Some(found) = matches.advance(|input| {
            regex.search_captures_with(cache, input, captures);
            Ok(captures.get_match())
        }) {
            replaced += &text[end..found.start()];
            fill_in_groups(new, captures, text, &mut replaced);
            end = found.end();
        }
        replaced + &text[end..]
    }
}

/// SQL's dialects name a group as `\1` or as `$1`. What names no group of this regex is text.
fn fill_in_groups(template: &str, captures: &Captures, text: &str, out: &mut String) {
    let mut letters = template.chars().peekable();
    while let Some(letter) = letters.next() {
        let digit = letters.peek().and_then(|next| next.to_digit(10)).map(|digit| digit as usize);
        match digit.filter(|group| matches!(letter, '\\' | '$') && (1..captures.group_len()).contains(group)) {
            Some(group) => {
                out.push_str(captures.get_group(group).map_or("", |span| &text[span.range()]));
                letters.next();
            }
            None => out.push(letter),
        }
    }
}

impl Drop for Searcher<'_> {
    fn drop(&mut self) {
        lock(&self.pattern.spare).extend(self.state.take());
    }
}
