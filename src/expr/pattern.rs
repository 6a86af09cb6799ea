//! A compiled regex whose search state is borrowed once for a batch, not once for each value.

use std::sync::{Mutex, OnceLock};

use regex_automata::Input;
use regex_automata::dfa::{Automaton, StartKind, dense};
use regex_automata::meta::{Cache, Regex};
use regex_automata::util::captures::Captures;
use regex_automata::util::primitives::StateID;

use crate::sync::lock;

const MAX_COMPILED_SIZE: usize = 10 << 20;
const MAX_SOURCE_SIZE: usize = 100_000;

const MAX_TABLE_SIZE: usize = 256 << 10;
/// A table is built once a batch has this many rows, and used for texts of up to this many bytes.
const MANY_ROWS: usize = 500;
const SHORT_TEXT: usize = 40;

/// Steps through a short text with no branch, so that the processor works on several texts at once.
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

    #[inline(always)]
    fn is_match(&self, text: &str) -> bool {
        let (mut state, mut has_matched) = (self.start, false);
        for byte in text.bytes() {
            state = self.automaton.next_state(state, byte);
            has_matched |= self.automaton.is_match_state(state);
        }
        has_matched | self.automaton.is_match_state(self.automaton.next_eoi_state(state))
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
    table: Option<&'p Table>,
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

    pub fn searcher(&self, rows: usize) -> Searcher<'_> {
        let table =
            if rows < MANY_ROWS { self.table.get() } else { Some(self.table.get_or_init(|| Table::new(&self.source))) };
        Searcher { pattern: self, table: table.and_then(Option::as_ref), state: lock(&self.spare).pop() }
    }
}

impl Searcher<'_> {
    #[inline]
    fn state(&mut self) -> &mut (Cache, Captures) {
        let regex = &self.pattern.regex;
        self.state.get_or_insert_with(|| (regex.create_cache(), regex.create_captures()))
    }

    #[inline(always)]
    pub fn is_match(&mut self, text: &str) -> bool {
        match self.table {
            Some(table) if text.len() <= SHORT_TEXT => table.is_match(text),
            _ => self.pattern.regex.search_half_with(&mut self.state().0, &Input::new(text).earliest(true)).is_some(),
        }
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
    use super::{MANY_ROWS, Pattern};

    #[test]
    fn the_table_agrees_with_the_full_search() {
        let parts = r"a b é . ^ $ (?m) (?i) \d [^a] * + ? {2} | ( ) \n (?-u:\b) (?-u:\B)";
        let (parts, mut rng, mut tables): (Vec<_>, _, _) = (parts.split(' ').collect(), fastrand::Rng::with_seed(1), 0);
        for _ in 0..300 {
            let source: String = (0..rng.usize(1..5)).map(|_| parts[rng.usize(..parts.len())]).collect();
            let Ok(pattern) = Pattern::new(&source) else { continue };
            let (mut full, mut quick) = (pattern.searcher(1), pattern.searcher(MANY_ROWS));
            tables += usize::from(quick.table.is_some());
            for _ in 0..30 {
                let text: String =
                    (0..rng.usize(..5)).filter_map(|_| rng.choice(['a', 'b', 'É', 'é', '1', '\n'])).collect();
                assert_eq!(quick.is_match(&text), full.is_match(&text), "{source} in {text:?}");
            }
        }
        assert!(tables > 50);
    }
}
