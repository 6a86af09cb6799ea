//! Paths into a record, such as `items[*].amount`.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Arena, ArenaVec, Value};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Step {
    Name(String),
    /// From the end, if negative.
    Index(i64),
    All,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Path(pub Vec<Step>);

impl Path {
    pub fn name(name: &str) -> Path {
        Path(vec![Step::Name(name.to_owned())])
    }

    pub fn join(&self, steps: &[Step]) -> Path {
        Path([self.0.as_slice(), steps].concat())
    }

    /// The leading names, which a reader can resolve, and the steps after them.
    pub fn split_names(&self) -> (Path, &[Step]) {
        let count = self.0.iter().take_while(|step| matches!(step, Step::Name(_))).count();
        (Path(self.0[..count].to_vec()), &self.0[count..])
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(|step| match step {
            Step::Name(name) => Some(name.as_str()),
            Step::Index(_) | Step::All => None,
        })
    }

    /// The name of the flat column that answers to this path.
    pub fn column_name(&self) -> String {
        self.names().collect::<Vec<_>>().join(".")
    }

    /// The same with its list steps, so that only a flat column and the nested field of its name share it.
    pub fn dotted(&self) -> String {
        let text = |step: &Step| match step {
            Step::Name(name) => name.clone(),
            Step::Index(index) => format!("[{index}]"),
            Step::All => "[*]".to_owned(),
        };
        self.0.iter().map(text).collect::<Vec<_>>().join(".")
    }

    /// Whether this path is `ancestor` or lies below it. List positions are not told apart.
    pub fn is_within(&self, ancestor: &Path) -> bool {
        let mut own = self.names().flat_map(|name| name.split('.'));
        ancestor.names().flat_map(|name| name.split('.')).all(|name| own.next() == Some(name))
    }

    pub fn overlaps(&self, other: &Path) -> bool {
        self.is_within(other) || other.is_within(self)
    }

    /// Whether `value` holds anything, null included, at these steps.
    pub fn exists_in(steps: &[Step], value: Value<'_>) -> bool {
        match (steps, value) {
            (_, Value::Missing) => false,
            ([], _) => true,
            (_, Value::Error(..)) => false,
            ([Step::Name(name), rest @ ..], _) => Path::exists_in(rest, value.member(name)),
            ([Step::All], Value::List(_)) => true,
            ([Step::Index(index), rest @ ..], _) => Path::exists_in(rest, element(value, *index)),
            ([Step::All, rest @ ..], Value::List(items)) => items.iter().any(|item| Path::exists_in(rest, *item)),
            ([Step::All, rest @ ..], Value::Object(members)) => {
                members.iter().any(|(_, value)| Path::exists_in(rest, *value))
            }
            ([Step::All, ..], _) => false,
        }
    }
}

fn element(value: Value<'_>, index: i64) -> Value<'_> {
    match value {
        Value::List(items) => {
            let from_start = if index < 0 { index + items.len() as i64 } else { index };
            usize::try_from(from_start).ok().and_then(|at| items.get(at)).copied().unwrap_or(Value::Missing)
        }
        Value::Error(..) => value,
        _ => Value::Missing,
    }
}

/// The value at `steps` below `value`. A `[*]` gives one flat list, with null for what is lacking.
#[inline]
pub fn walk<'a>(mut value: Value<'a>, steps: &[Step], arena: &'a Arena) -> Value<'a> {
    for (at, step) in steps.iter().enumerate() {
        value = match (step, value) {
            (Step::Name(name), _) => value.member(name),
            (Step::Index(index), _) => element(value, *index),
            (Step::All, Value::List(items)) => return walk_each(items, &steps[at + 1..], arena),
            (Step::All, Value::Error(..)) => value,
            (Step::All, _) => Value::Missing,
        };
    }
    value
}

/// Walks the same steps below many values. Where the first name was last found is tried first.
pub struct Walker<'s, 'a> {
    steps: &'s [Step],
    index: usize,
    /// The objects of a batch share the text of their names, so its address tells a name.
    name: Option<&'a str>,
}

impl<'s, 'a> Walker<'s, 'a> {
    pub fn new(steps: &'s [Step]) -> Self {
        Walker { steps, index: 0, name: None }
    }

    #[inline(always)]
    pub fn walk_into(&mut self, value: &Value<'a>, place: &mut Value<'a>, arena: &'a Arena) {
        match (value, self.steps) {
            (Value::Object(members), [_])
                if let Some((name, member)) = members.get(self.index)
                    && self.name.is_some_and(|known| std::ptr::eq(known, *name)) =>
            {
                *place = *member
            }
            (_, []) | (Value::List(_), [Step::All]) => *place = *value,
            _ => *place = self.walk_and_learn(*value, arena),
        }
    }

    #[inline(never)]
    fn walk_and_learn(&mut self, value: Value<'a>, arena: &'a Arena) -> Value<'a> {
        let (Value::Object(members), [Step::Name(name)]) = (value, self.steps) else {
            return walk(value, self.steps, arena);
        };
        let Some(index) = members.iter().position(|(own, _)| own == name) else { return Value::Missing };
        self.index = index;
        self.name = Some(members[index].0);
        members[index].1
    }
}

fn walk_each<'a>(items: &'a [Value<'a>], steps: &[Step], arena: &'a Arena) -> Value<'a> {
    if steps.is_empty() {
        return Value::List(items);
    }
    let flattens = steps.contains(&Step::All);
    let mut found = ArenaVec::with_capacity_in(items.len(), arena);
    for item in items {
        match walk(*item, steps, arena) {
            Value::List(inner) if flattens => found.extend_from_slice(inner),
            Value::Missing => found.push(Value::Null),
            value => found.push(value),
        }
    }
    Value::List(found.into_bump_slice())
}

const RESERVED: [&str; 13] =
    ["and", "or", "not", "between", "in", "matches", "contains", "is", "within", "true", "false", "null", "it"];

impl Step {
    /// Whether a name can be written with no backticks.
    pub fn is_plain_name(name: &str) -> bool {
        name.starts_with(|first: char| first.is_alphabetic() || first == '_')
            && name.chars().all(|letter| letter.is_alphanumeric() || letter == '_')
            && !RESERVED.iter().any(|word| name.eq_ignore_ascii_case(word))
    }
}

impl fmt::Display for Path {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() {
            return formatter.write_str("$");
        }
        for (at, step) in self.0.iter().enumerate() {
            let dot = if at > 0 { "." } else { "" };
            match step {
                Step::Name(name) if Step::is_plain_name(name) => write!(formatter, "{dot}{name}")?,
                Step::Name(name) => write!(formatter, "{dot}`{}`", name.replace('`', "``"))?,
                Step::Index(index) => write!(formatter, "[{index}]")?,
                Step::All => formatter.write_str("[*]")?,
            }
        }
        Ok(())
    }
}
