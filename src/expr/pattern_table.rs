//! A small regex as a table of states, which takes half the time of a search where texts are short.

use indexmap::IndexSet;
use regex_automata::Input;
use regex_automata::dfa::{Automaton, StartKind, dense};

/// So many texts take their steps in turn, since each step has to wait for the one before it.
pub const LANES: usize = 8;
const MAX_AUTOMATON_SIZE: usize = 256 << 10;
/// The state after a match, which no byte leaves.
const MATCHED: u8 = 0;
const START: u8 = 1;

pub struct PatternTable {
    /// By state and byte.
    next: Box<[[u8; 256]; 256]>,
    /// Whether a text that ends in each state has a match.
    accepts: [bool; 256],
}

impl PatternTable {
    /// `None` for a regex that has too many states, or needs more than a table can do.
    pub fn new(source: &str) -> Option<PatternTable> {
        let limit = Some(MAX_AUTOMATON_SIZE);
        let config =
            dense::Config::new().start_kind(StartKind::Unanchored).dfa_size_limit(limit).determinize_size_limit(limit);
        let automaton = dense::Builder::new().configure(config).build(source).ok()?;
        // An empty match inside a character does not count, and only the full search knows that.
        if automaton.has_empty() {
            return None;
        }
        let mut table = PatternTable { next: vec![[MATCHED; 256]; 256].try_into().ok()?, accepts: [true; 256] };
        let mut states = IndexSet::from([automaton.start_state_forward(&Input::new("")).ok()?]);
        let mut done = 0;
        while let Some(&state) = states.get_index(done) {
            let number = usize::from(START) + done;
            table.accepts[number] = automaton.is_match_state(automaton.next_eoi_state(state));
            for byte in 0..=u8::MAX {
                let next = automaton.next_state(state, byte);
                if !automaton.is_match_state(next) {
                    let (index, _) = states.insert_full(next);
                    table.next[number][usize::from(byte)] = u8::try_from(usize::from(START) + index).ok()?;
                }
            }
            done += 1;
        }
        Some(table)
    }

    #[inline(always)]
    pub fn match_all(&self, texts: [&[u8]; LANES]) -> [bool; LANES] {
        let step = |state: u8, byte: u8| self.next[usize::from(state)][usize::from(byte)];
        let shared = texts.iter().map(|text| text.len()).min().unwrap_or(0);
        let starts = texts.map(|text| &text[..shared]);
        let mut states = [START; LANES];
        for at in 0..shared {
            for (state, start) in states.iter_mut().zip(starts) {
                *state = step(*state, start[at]);
            }
        }
        std::array::from_fn(|lane| {
            let last = texts[lane][shared..].iter().fold(states[lane], |state, byte| step(state, *byte));
            self.accepts[usize::from(last)]
        })
    }
}

#[cfg(test)]
mod tests {
    use super::{LANES, PatternTable};

    #[test]
    fn the_table_agrees_with_the_full_search() {
        let parts: Vec<&str> =
            r"a b é . ^ $ (?m) (?i) \d [^a] * + ? {2} | ( ) \n (?-u:\b) (?-u:\B)".split(' ').collect();
        let mut rng = fastrand::Rng::with_seed(1);
        let mut tables = 0;
        for _ in 0..300 {
            let source: String = (0..rng.usize(1..5)).map(|_| parts[rng.usize(..parts.len())]).collect();
            let Ok(regex) = regex::Regex::new(&source) else { continue };
            let Some(table) = PatternTable::new(&source) else { continue };
            tables += 1;
            for shortest in 0..10 {
                let text = |_| {
                    (0..rng.usize(shortest % 3..5))
                        .filter_map(|_| rng.choice(['a', 'b', 'É', 'é', '1', '\n']))
                        .collect()
                };
                let texts: [String; LANES] = std::array::from_fn(text);
                let searched = texts.each_ref().map(|text| regex.is_match(text));
                assert_eq!(table.match_all(texts.each_ref().map(String::as_bytes)), searched, "{source} {texts:?}");
            }
        }
        assert!(tables > 50);
    }
}
