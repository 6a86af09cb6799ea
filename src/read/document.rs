//! Cuts a JSON document into runs of values, so that even one huge array streams.
//!
//! Only the frame is parsed here: the objects on the way to `input.records`, and the arrays in them.
//! What they hold is handed out as pieces, which other threads parse.

use std::collections::HashSet;
use std::ops::Range;

use crate::json::{self, Malformed, Query, Shapes, structure};
use crate::value::{Arena, Step, Value};

/// A top-level array that ends within this many bytes may be the first of several records.
const LOOKAHEAD: usize = 64 << 10;

pub struct Piece {
    pub range: Range<usize>,
    pub role: Role,
    pub has_commas: bool,
    /// Whether the file ends in this piece with nothing to close it.
    pub is_open: bool,
}

#[derive(Clone, Copy)]
pub enum Role {
    Records,
    /// An object whose members' values are the records.
    MemberValues,
    /// Values to run the whole of `input.records` on.
    Queried,
    /// Values that are only checked.
    Skipped,
    /// The end of a document in which `input.records` found no list.
    NoRecords,
    Flaw(Malformed),
}

#[derive(Clone, Copy)]
enum Phase {
    Start,
    /// Top-level values in a row.
    Sequence(Role),
    Value {
        on_path: bool,
    },
    Items {
        role: Role,
        first: bool,
    },
    Member {
        first: bool,
    },
    AfterValue,
    Failed,
}

pub struct Cutter {
    /// The names that lead to the records.
    names: Vec<String>,
    ends_in_wildcard: bool,
    has_query: bool,
    /// The names seen in each object that is open.
    open: Vec<HashSet<String>>,
    /// Whether a document is being cut, and has not yet shown its records.
    owes_records: bool,
    phase: Phase,
}

/// The text being cut, and how far that has come.
struct Cut<'b> {
    bytes: &'b [u8],
    at_end: bool,
    at: usize,
    pieces: Vec<Piece>,
}

impl Cut<'_> {
    fn rest(&self) -> &[u8] {
        &self.bytes[self.at..]
    }

    fn take(&mut self, length: usize, role: Role, has_commas: bool) {
        let range = self.at..self.at + length;
        self.at = range.end;
        let is_open = self.at_end && self.at == self.bytes.len();
        self.pieces.push(Piece { range, role, has_commas, is_open });
    }

    /// The length of a value that nothing ends. It is known only at the end of the file.
    fn length_to_end(&self) -> Option<usize> {
        self.at_end.then_some(self.rest().len())
    }

    fn fail(&mut self, cause: Malformed) -> Option<Phase> {
        let length = self.length_to_end().unwrap_or(0);
        self.take(length, Role::Flaw(cause), false);
        Some(Phase::Failed)
    }

    fn step_over(&mut self, next: Phase) -> Option<Phase> {
        self.at += 1;
        Some(next)
    }
}

impl Cutter {
    pub fn new(records: Option<&Query>) -> Cutter {
        let mut cutter = Cutter {
            names: Vec::new(),
            ends_in_wildcard: false,
            has_query: records.is_some(),
            open: Vec::new(),
            owes_records: false,
            phase: Phase::Start,
        };
        let Some(query) = records else { return cutter };

        // Only a plain path can be followed as the text streams by. Any other query needs whole values.
        cutter.phase = Phase::Sequence(Role::Queried);
        if let Some(path) = query.as_path()
            && let (names, rest @ ([] | [Step::All])) = path.split_names()
        {
            cutter.names = names.names().map(str::to_owned).collect();
            cutter.ends_in_wildcard = !rest.is_empty();
            cutter.phase = Phase::Value { on_path: true };
        }
        cutter
    }

    /// As many pieces as `bytes` hold whole, and where they end.
    pub fn cut(&mut self, bytes: &[u8], at_end: bool) -> Option<(usize, Vec<Piece>)> {
        // A CR that may be half of a CRLF waits for the next chunk.
        let bytes = if at_end { bytes } else { bytes.strip_suffix(b"\r").unwrap_or(bytes) };
        let mut cut = Cut { bytes, at_end, at: 0, pieces: Vec::new() };
        while let Some(next) = self.advance(&mut cut) {
            self.phase = next;
            let has_ended = matches!(next, Phase::AfterValue) && self.open.is_empty();
            if has_ended && self.owes_records {
                self.owes_records = false;
                cut.take(0, Role::NoRecords, false);
            }
        }

        let has_advanced = cut.at > 0 || at_end || !cut.pieces.is_empty();
        has_advanced.then_some((cut.at, cut.pieces))
    }

    /// The next phase, or `None` if it takes more text to tell.
    fn advance(&mut self, cut: &mut Cut<'_>) -> Option<Phase> {
        cut.at += cut.rest().iter().take_while(|byte| matches!(byte, b' ' | b'\t' | b'\n' | b'\r')).count();
        let is_inside = !self.open.is_empty() || matches!(self.phase, Phase::Items { .. });
        match (self.phase, cut.rest().first().copied()) {
            (Phase::Failed, _) => None,
            (_, None) if cut.at_end && is_inside => cut.fail(Malformed::End),
            (_, None) => None,
            (Phase::Start, Some(b'[')) => start_of_array(cut),
            (Phase::Start, _) => Some(Phase::Sequence(Role::Records)),
            (Phase::Sequence(role), _) => sequence(cut, role),
            (Phase::Value { on_path }, Some(first)) => self.value(cut, first, on_path),
            (Phase::Items { first: true, .. }, Some(b']')) => cut.step_over(Phase::AfterValue),
            (Phase::Items { role, .. }, _) => items(cut, role),
            (Phase::Member { first: true } | Phase::AfterValue, Some(b'}')) if !self.open.is_empty() => {
                self.open.pop();
                cut.step_over(Phase::AfterValue)
            }
            (Phase::Member { .. }, Some(b'"')) => self.member(cut),
            (Phase::Member { .. }, _) => cut.fail(Malformed::Name),
            (Phase::AfterValue, Some(b',')) if is_inside => cut.step_over(Phase::Member { first: false }),
            (Phase::AfterValue, _) if is_inside => cut.fail(Malformed::Separator),
            (Phase::AfterValue, _) if self.has_query => Some(Phase::Value { on_path: true }),
            (Phase::AfterValue, _) => cut.fail(Malformed::Trailing),
        }
    }

    fn value(&mut self, cut: &mut Cut<'_>, first: u8, on_path: bool) -> Option<Phase> {
        let is_target = on_path && self.open.len() == self.names.len();
        if is_target && matches!(first, b'[' | b'{') {
            self.owes_records = false;
        } else if self.open.is_empty() {
            self.owes_records = true;
        }
        let role = match first {
            b'[' => {
                let role = if is_target { Role::Records } else { Role::Skipped };
                return cut.step_over(Phase::Items { role, first: true });
            }
            b'{' if on_path && !is_target => {
                self.open.push(HashSet::new());
                return cut.step_over(Phase::Member { first: true });
            }
            b'{' if is_target && self.ends_in_wildcard => Role::MemberValues,
            b'{' if is_target => Role::Records,
            _ => Role::Skipped,
        };
        if self.open.is_empty() {
            return Some(Phase::Sequence(Role::Queried));
        }
        let found = structure::boundaries(cut.rest(), b',', true);
        let length = found.separator.or(found.closer).or(cut.length_to_end())?;
        cut.take(length, role, true);
        Some(Phase::AfterValue)
    }

    fn member(&mut self, cut: &mut Cut<'_>) -> Option<Phase> {
        let found = structure::boundaries(cut.rest(), b':', true);
        let Some(colon) = found.separator else {
            if found.closer.is_some() {
                return cut.fail(Malformed::Colon);
            }
            return if cut.at_end { cut.fail(Malformed::End) } else { None };
        };
        let written = String::from_utf8_lossy(&cut.rest()[..colon]).into_owned();
        let arena = Arena::new();
        let Ok(Value::Text(name)) = json::parse(&written, &mut Shapes::default(), &arena) else {
            return cut.fail(Malformed::Name);
        };

        let on_path = self.names[self.open.len() - 1] == name;
        let is_new = self.open.last_mut()?.insert(name.to_owned());
        if !is_new {
            return cut.fail(Malformed::RepeatedName);
        }
        cut.at += colon;
        cut.step_over(Phase::Value { on_path })
    }
}

/// Tells an array of records from the first of several records that are arrays.
fn start_of_array(cut: &mut Cut<'_>) -> Option<Phase> {
    let rest = cut.rest();
    let ahead = if cut.at_end { &rest[..rest.len().min(LOOKAHEAD)] } else { rest.get(..LOOKAHEAD)? };
    match structure::boundaries(&ahead[1..], b',', false).closer {
        Some(closer) if !ahead[closer + 2..].trim_ascii().is_empty() => Some(Phase::Sequence(Role::Records)),
        _ => cut.step_over(Phase::Items { role: Role::Records, first: true }),
    }
}

fn sequence(cut: &mut Cut<'_>, role: Role) -> Option<Phase> {
    let found = structure::boundaries(cut.rest(), b'\n', false);
    let length = match (found.closer, found.separator) {
        _ if cut.at_end => cut.rest().len(),
        (Some(stray), _) => stray + 1,
        (None, line_end) => line_end? + 1,
    };
    cut.take(length, role, false);
    Some(Phase::Sequence(role))
}

fn items(cut: &mut Cut<'_>, role: Role) -> Option<Phase> {
    let found = structure::boundaries(cut.rest(), b',', false);
    let Some(length) = found.closer.or(found.separator) else {
        let length = cut.length_to_end()?;
        cut.take(length, role, true);
        return cut.fail(Malformed::End);
    };
    cut.take(length, role, true);
    match cut.rest()[0] {
        b',' => cut.step_over(Phase::Items { role, first: false }),
        b']' => cut.step_over(Phase::AfterValue),
        _ => cut.fail(Malformed::Separator),
    }
}
