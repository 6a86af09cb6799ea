//! The one way for data, and for a name or path that comes from data, to enter a report or a message.

use std::borrow::Cow;

use super::{Datum, Edit, text_diff};
use crate::error::Error;
use crate::value::{Arena, Path, Step, Value};

pub const MASK: &str = "[redacted]";

/// Applies `redact`.
#[derive(Clone, Debug, Default)]
pub struct Redactor {
    patterns: Vec<Vec<Part>>,
    /// Set where it cannot be told which values and names are those fields.
    hides_everything: bool,
}

/// One step of a redacted path.
#[derive(Clone, Debug)]
enum Part {
    /// In its `normal` form.
    Name(String),
    /// Any position in a list, or any member of an object.
    Any,
}

/// Shows that a value is not redacted. Only a redactor gives one, and nothing else turns a value into evidence.
#[derive(Clone, Copy)]
pub struct Clearance(());

impl Clearance {
    pub fn show(self, value: Value<'_>) -> Datum {
        Datum::new(value)
    }

    pub fn edits(self, old: Value<'_>, new: Value<'_>) -> Vec<Edit> {
        text_diff::edits(old, new)
    }
}

/// In a message, what follows this is another program's own words, which may quote data.
pub const QUOTED_CAUSE: &str = "; the cause is: ";

fn holds_error(value: &Value<'_>) -> bool {
    match value {
        Value::Object(members) => members.iter().any(|(_, member)| holds_error(member)),
        Value::List(items) => items.iter().any(holds_error),
        _ => matches!(value, Value::Error(..)),
    }
}

fn normal(name: &str) -> String {
    name.trim().to_lowercase()
}

/// A dot inside a name counts as a step, as in a CSV header.
fn parts(steps: &[Step]) -> Vec<Part> {
    let of_step = |step: &Step| match step {
        Step::Name(name) => name.split('.').map(|name| Part::Name(normal(name))).collect(),
        Step::Index(_) | Step::All => vec![Part::Any],
    };
    steps.iter().flat_map(of_step).collect()
}

/// Adds what can be left of `pattern` below `path`. Nothing is left of one that the path has reached.
fn follow<'p>(pattern: &'p [Part], path: &[Part], rests: &mut Vec<&'p [Part]>) {
    match (pattern, path) {
        ([], _) | (_, []) => rests.push(pattern),
        ([Part::Name(wanted), rest @ ..], [Part::Name(name), below @ ..]) if wanted == name => {
            follow(rest, below, rests)
        }
        ([Part::Name(_), ..], [Part::Name(_), ..]) => {}
        ([Part::Name(_), ..], [Part::Any, below @ ..]) => follow(pattern, below, rests),
        ([Part::Any, rest @ ..], [Part::Any, below @ ..]) => follow(rest, below, rests),
        // An object stands where a list was expected. It may be a map, or one element on its own.
        ([Part::Any, rest @ ..], [Part::Name(_), below @ ..]) => {
            follow(rest, below, rests);
            follow(rest, path, rests);
        }
    }
}

impl FromIterator<Redactor> for Redactor {
    fn from_iter<I: IntoIterator<Item = Redactor>>(redactors: I) -> Redactor {
        let mut all = Redactor::default();
        for redactor in redactors {
            all.patterns.extend(redactor.patterns);
            all.hides_everything |= redactor.hides_everything;
        }
        all
    }
}

impl Redactor {
    pub fn new<'p>(paths: impl IntoIterator<Item = &'p Path>) -> Redactor {
        let pattern = |path: &Path| {
            let last_name = path.0.iter().rposition(|step| matches!(step, Step::Name(_)));
            parts(&path.0[..last_name.map_or(0, |at| at + 1)])
        };
        Redactor { patterns: paths.into_iter().map(pattern).collect(), hides_everything: false }
    }

    pub fn hiding_everything() -> Redactor {
        Redactor { patterns: Vec::new(), hides_everything: true }
    }

    pub fn hides_everything(&self) -> bool {
        self.hides_everything
    }

    /// What is left of each pattern that these steps lead into.
    fn rests(&self, steps: &[Step]) -> Vec<&[Part]> {
        let mut rests = Vec::new();
        if !self.patterns.is_empty() {
            let path = parts(steps);
            for pattern in &self.patterns {
                follow(pattern, &path, &mut rests);
            }
        }
        rests
    }

    /// Whether the value at these steps is, or lies within, a redacted field.
    pub fn encloses(&self, steps: &[Step]) -> bool {
        self.hides_everything || self.rests(steps).iter().any(|rest| rest.is_empty())
    }

    /// The redactor for paths that start at `path` or, unless `is_exact`, somewhere below it.
    pub fn below(&self, path: &Path, is_exact: bool) -> Redactor {
        let rests = self.rests(&path.0).into_iter();
        let patterns = rests.map(|rest| if is_exact { rest.to_vec() } else { Vec::new() }).collect();
        Redactor { patterns, hides_everything: self.hides_everything }
    }

    /// `None` if the value at `path` is, holds or lies within a redacted field.
    pub fn clear(&self, path: &Path) -> Option<Clearance> {
        (!self.hides_everything && self.rests(&path.0).is_empty()).then_some(Clearance(()))
    }

    /// A clearance for whatever there is, if nothing is redacted.
    pub fn clear_all(&self) -> Option<Clearance> {
        (!self.hides_everything && self.patterns.is_empty()).then_some(Clearance(()))
    }

    /// The clearance for what is computed from several values, each of which may have one.
    pub fn clear_together(clearances: impl IntoIterator<Item = Option<Clearance>>) -> Option<Clearance> {
        clearances.into_iter().all(|clearance| clearance.is_some()).then_some(Clearance(()))
    }

    /// Whether a value with this clearance is shown.
    pub fn shows(&self, clearance: Option<Clearance>) -> bool {
        clearance.is_some() && !self.hides_everything
    }

    pub fn show(&self, clearance: Option<Clearance>, value: Value<'_>) -> Datum {
        match clearance {
            Some(clearance) if !self.hides_everything => clearance.show(value),
            _ => Datum::masked(),
        }
    }

    pub fn value(&self, path: &Path, value: Value<'_>) -> Datum {
        self.show(self.clear(path), value)
    }

    /// A whole record with its redacted fields masked, and each value that does not fit its type as it was written.
    pub fn mask<'a>(&self, value: Value<'a>, arena: &'a Arena) -> Value<'a> {
        let below = |step: &dyn Fn() -> Step| match self.patterns.is_empty() {
            true => Cow::Borrowed(self),
            false => Cow::Owned(self.below(&Path(vec![step()]), true)),
        };
        match value {
            _ if self.clear_all().is_some() && !holds_error(&value) => value,
            _ if self.encloses(&[]) => Value::Text(MASK),
            Value::Object(members) => {
                Value::Object(arena.alloc_slice_fill_iter(members.iter().map(|(name, member)| {
                    let inside = below(&|| Step::Name((*name).to_owned()));
                    (self.member_name(name, arena), inside.mask(*member, arena))
                })))
            }
            Value::List(items) => {
                let inside = below(&|| Step::All);
                Value::List(arena.alloc_slice_fill_iter(items.iter().map(|item| inside.mask(*item, arena))))
            }
            // A text may hold JSON in which the redacted field lies.
            _ if self.clear_all().is_none() && !value.is_null() => Value::Text(MASK),
            _ => value.as_written(),
        }
    }

    /// A flattened column's name may hold names from inside a redacted field.
    fn member_name<'a>(&self, name: &'a str, arena: &'a Arena) -> &'a str {
        let may_hold_names = !self.patterns.is_empty() && name.contains('.');
        if may_hold_names { arena.alloc_str(&self.field(&Path::name(name))) } else { name }
    }

    /// The names of the members of the object at `parent`.
    pub fn members(&self, parent: &Path, names: &[&str]) -> Datum {
        let inside = self.below(parent, true);
        let names: Vec<String> = names.iter().map(|name| inside.field(&Path::name(name))).collect();
        let names: Vec<Value<'_>> = names.iter().map(|name| Value::Text(name)).collect();
        if self.encloses(&parent.0) { Datum::masked() } else { Datum::new(Value::List(&names)) }
    }

    /// The path as far as it may be shown, since the names inside a redacted field are its content.
    pub fn path(&self, path: &Path) -> String {
        self.visible(path).map_or(MASK.to_owned(), |visible| visible.to_string())
    }

    /// Whether all of the path may be shown.
    pub fn shows_path(&self, path: &Path) -> bool {
        self.path(path) == path.to_string()
    }

    /// As [`Redactor::path`], but a top-level name stands as it is, as in a header.
    pub fn field(&self, path: &Path) -> String {
        match self.visible(path).as_ref().map(|visible| &visible.0[..]) {
            Some([Step::Name(name)]) => name.clone(),
            _ => self.path(path),
        }
    }

    fn visible(&self, path: &Path) -> Option<Path> {
        if self.hides_everything && !path.0.is_empty() {
            return None;
        }
        let length = (0..path.0.len()).find(|length| self.encloses(&path.0[..*length]));
        let steps = &path.0[..length.unwrap_or(path.0.len())];
        let Some((Step::Name(last), before)) = steps.split_last() else { return Some(Path(steps.to_vec())) };
        // A flattened column holds the names inside its field after a dot.
        let up_to = |end: usize| Path(before.to_vec()).join(&Path::name(&last[..end]).0);
        let mut starts = last.match_indices('.').map(|(end, _)| up_to(end));
        starts.find(|start| self.encloses(&start.0)).or(Some(up_to(last.len())))
    }

    fn hides_folder(&self, key: &str) -> bool {
        let key = percent_encoding::percent_decode_str(key).decode_utf8_lossy();
        self.clear(&Path::name(&key)).is_none()
    }

    /// A file's path, in which the name of a `key=value` folder holds a field's value.
    pub fn file<'p>(&self, path: &'p str) -> Cow<'p, str> {
        if self.clear_all().is_some() {
            return path.into();
        }
        let hide = |name: &str| match name.split_once('=') {
            Some((key, _)) if self.hides_folder(key) => format!("{key}={MASK}"),
            _ => name.to_owned(),
        };
        path.split('/').map(hide).collect::<Vec<_>>().join("/").into()
    }

    /// The error without the redacted values in its paths, and without what it quotes. No message holds any other data.
    ///
    /// A message does not show where a path ends. The `named` paths are known, and any other goes on to a file.
    pub fn error(&self, error: Error, named: &[String]) -> Error {
        if self.clear_all().is_some() {
            return error;
        }
        match error {
            Error::NotEvaluated(reason) => reason.code.because(self.message(reason.message, named)),
            Error::Usage(message) => Error::Usage(self.message(message, named)),
            Error::Write(message) => Error::Write(self.message(message, named)),
            Error::InvalidSuite(_) => error,
        }
    }

    fn message(&self, mut message: String, named: &[String]) -> String {
        if let Some(start) = message.find(QUOTED_CAUSE) {
            message.replace_range(start.., "; the cause is not shown, since the suite has `redact`");
        }
        // The longest comes first, since one folder's name may be the start of another's.
        let mut folders: Vec<&str> = named.iter().flat_map(|path| path.split('/')).collect();
        folders.sort_by_key(|folder| std::cmp::Reverse(folder.len()));
        for folder in folders {
            let shown = self.file(folder);
            if shown == folder {
                continue;
            }
            for end in [": ", ", ", " "] {
                message = message.replace(&format!("{folder}{end}"), &format!("{shown}{end}"));
            }
        }
        let pieces: Vec<String> = message.split('/').map(|piece| self.piece_of_message(piece)).collect();
        pieces.join("/")
    }

    /// A piece between two slashes, which is masked from the first redacted key on.
    fn piece_of_message(&self, piece: &str) -> String {
        for (equals, _) in piece.match_indices('=').filter(|(at, _)| !piece[at + 1..].starts_with(MASK)) {
            let word_starts = piece[..equals].match_indices(' ').map(|(at, _)| at + 1);
            if word_starts.chain([0]).any(|start| self.hides_folder(&piece[start..equals])) {
                return format!("{}={MASK}", &piece[..equals]);
            }
        }
        piece.to_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::Redactor;
    use crate::error::Code;
    use crate::expr::parse_path;

    fn redactor(path: &str) -> Redactor {
        Redactor::new([&parse_path(path).unwrap()])
    }

    #[test]
    fn a_path_covers_what_holds_it_and_what_lies_in_it() {
        let is_clear = |path| redactor("users[*].ssn").clear(&parse_path(path).unwrap()).is_some();
        for path in ["$", "users", "Users[3]", "users[0].SSN", "users.u1.ssn.last", "users.ssn", "`users.u1.ssn`"] {
            assert!(!is_clear(path), "{path}");
        }
        for path in ["ssn", "users[0].name", "users.u1.name"] {
            assert!(is_clear(path), "{path}");
        }
    }

    #[test]
    fn the_names_inside_a_redacted_field_are_left_out() {
        let shown = |path| redactor("accounts").field(&parse_path(path).unwrap());
        assert_eq!(
            [shown("accounts.DE89.sum"), shown("`accounts.DE89`"), shown("a.b")],
            ["accounts", "accounts", "a.b"]
        );
    }

    #[test]
    fn a_message_keeps_all_but_the_redacted_values() {
        let error = Code::Incomplete.because("t/Owner=Roe: J: it holds day=1/owner=A, B/x.tmp, so a job has died");
        assert_eq!(
            redactor("owner").error(error, &["t/Owner=Roe: J".into()]).reason().message,
            "t/Owner=[redacted]: it holds day=1/owner=[redacted]/x.tmp, so a job has died"
        );
    }
}
