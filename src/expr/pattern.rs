//! A compiled regex whose search state is borrowed once for a batch, not once for each value.

use std::sync::{Mutex, OnceLock};

use regex_automata::Input;
use regex_automata::dfa::{Automaton, StartKind, dense};
use regex_automata::meta::{Cache, Regex};
use regex_automata::util::captures::Captures;
use regex_automata::util::primitives::StateID;

use crate::batch::Truths;
use crate::sync::lock;
use crate::value::{Arena, Truth, Value};

const MAX_COMPILED_SIZE: usize = 10 << 20;
const MAX_SOURCE_SIZE: usize = 100_000;

const MAX_TABLE_SIZE: usize = 256 << 10;
/// A table is built once a batch has this many rows, and used for texts of up to this many bytes.
const MANY_ROWS: usize = 500;
const SHORT_TEXT: usize = 40;
const LANES: usize = 4;

/// The regex as a table of states, which is faster than a search where texts are short.
struct Table {
    automaton: dense::DFA<Vec<u32>>,
    start: StateID,
}

impl Table {
    fn new(source: &str) -> Option<Table> {
        let limit = Some(MAX_TABLE_SIZE);
        let config = dense::Config::new().start_kind(StartKind::Unanchored).accelerate(false);
        let config = config.dfa_size_limit(limit).determinize_size_limit(limit);
        let automaton = dense::Builder::new().configure(config).build(source).ok()?;
        // An empty match inside a character does not count, and only the full search knows that.
        let start = automaton.start_state_forward(&Input::new("")).ok().filter(|_| !automaton.has_empty())?;
        Some(Table { automaton, start })
    }

    /// Each step waits for the one before it, so several texts take their steps in turn.
    #[inline(always)]
    fn match_all(&self, texts: [&str; LANES]) -> [bool; LANES] {
        let (automaton, mut states, mut matched) = (&self.automaton, [self.start; LANES], [false; LANES]);
        for at in 0..texts.iter().map(|text| text.len()).max().unwrap_or(0) {
            for lane in 0..LANES {
                if let Some(byte) = texts[lane].as_bytes().get(at) {
                    states[lane] = automaton.next_state(states[lane], *byte);
                    matched[lane] |= automaton.is_match_state(states[lane]);
                }
            }
        }
        std::array::from_fn(|lane| matched[lane] | automaton.is_match_state(automaton.next_eoi_state(states[lane])))
    }
}

pub struct Pattern {
    source: String,
    regex: Regex,
    table: OnceLock<Option<Table>>,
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
    pub fn match_each<'a>(&self, values: &[Value<'a>], arena: &'a Arena) -> Truths<'a> {
        let table =
            if values.len() < MANY_ROWS { None } else { self.table.get_or_init(|| Table::new(&self.source)).as_ref() };
        let (mut searcher, truths) = (self.searcher(), arena.alloc_slice_fill_copy(values.len(), Truth::Unknown));
        for (values, truths) in values.chunks(LANES).zip(truths.chunks_mut(LANES)) {
            if let Some((table, texts)) = table.zip(short_texts(values)) {
                truths.copy_from_slice(&table.match_all(texts).map(Truth::from));
                continue;
            }
            for (value, truth) in values.iter().zip(truths) {
                *truth = value.text(arena).map(|text| searcher.is_match(text)).into();
            }
        }
        Truths::new(truths)
    }
}

#[inline(always)]
fn short_texts<'a>(values: &[Value<'a>]) -> Option<[&'a str; LANES]> {
    let short = |lane: usize| match values.get(lane)? {
        Value::Text(text) | Value::Cell(text) | Value::Verbatim(text) if text.len() <= SHORT_TEXT => Some(*text),
        _ => None,
    };
    Some([short(0)?, short(1)?, short(2)?, short(3)?])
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
}

impl Drop for Searcher<'_> {
    fn drop(&mut self) {
        lock(&self.pattern.spare).extend(self.state.take());
    }
}

#[cfg(test)]
mod tests {
    use super::{LANES, Pattern, Table};

    #[test]
    fn the_table_agrees_with_the_full_search() {
        let parts = r"a b é . ^ $ (?m) (?i) \d [^a] * + ? {2} | ( ) \n (?-u:\b) (?-u:\B)";
        let (parts, mut rng, mut tables): (Vec<_>, _, _) = (parts.split(' ').collect(), fastrand::Rng::with_seed(1), 0);
        for _ in 0..300 {
            let source: String = (0..rng.usize(1..5)).map(|_| parts[rng.usize(..parts.len())]).collect();
            let (Ok(pattern), Some(table)) = (Pattern::new(&source), Table::new(&source)) else { continue };
            tables += 1;
            for _ in 0..10 {
                let text =
                    |_| (0..rng.usize(..5)).filter_map(|_| rng.choice(['a', 'b', 'É', 'é', '1', '\n'])).collect();
                let texts: [String; LANES] = std::array::from_fn(text);
                let texts = texts.each_ref().map(String::as_str);
                assert_eq!(
                    table.match_all(texts),
                    texts.map(|text| pattern.searcher().is_match(text)),
                    "{source} {texts:?}"
                );
            }
        }
        assert!(tables > 50);
    }
}
