//! A compiled regex whose search state is borrowed once for a batch, not once for each value.

use std::sync::Mutex;

use regex_automata::Input;
use regex_automata::meta::{Cache, Regex};
use regex_automata::util::captures::Captures;

use crate::sync::lock;

const MAX_COMPILED_SIZE: usize = 10 << 20;
const MAX_SOURCE_SIZE: usize = 100_000;

pub struct Pattern {
    regex: Regex,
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
        Ok(Pattern { regex, spare: Mutex::default() })
    }

    pub fn searcher(&self) -> Searcher<'_> {
        Searcher { pattern: self, state: lock(&self.spare).pop() }
    }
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
