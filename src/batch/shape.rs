//! The fields that some records have, and the kinds of value in each. It stands in for a header where there is none.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::value::{Path, Step, Value};

/// The type of a field that holds nothing else.
pub const ONLY_NULL: &str = "only null";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Kinds(u8);

impl Kinds {
    pub const NULL: Kinds = Kinds(0);
    pub const BOOLEAN: Kinds = Kinds(1);
    pub const NUMBER: Kinds = Kinds(1 << 1);
    /// Times too, since JSON holds them as text.
    pub const TEXT: Kinds = Kinds(1 << 2);
    pub const LIST: Kinds = Kinds(1 << 3);
    pub const OBJECT: Kinds = Kinds(1 << 4);
    /// Cells, which may be anything.
    pub const UNTYPED: Kinds = Kinds(1 << 5);

    #[inline]
    fn of(value: &Value<'_>) -> Kinds {
        match value {
            Value::Missing | Value::Null | Value::Blank | Value::Packed(_) => Kinds::NULL,
            Value::Bool(_) => Kinds::BOOLEAN,
            Value::Number(_) => Kinds::NUMBER,
            Value::Text(_) | Value::Verbatim(_) | Value::Time(_) | Value::Error(..) => Kinds::TEXT,
            Value::List(_) | Value::Set(_) => Kinds::LIST,
            Value::Object(_) => Kinds::OBJECT,
            Value::Cell(_) => Kinds::UNTYPED,
        }
    }

    pub fn add(&mut self, other: Kinds) {
        self.0 |= other.0;
    }

    pub fn has(self, other: Kinds) -> bool {
        self.0 & other.0 != 0
    }

    pub fn in_words(self) -> String {
        let names = ["boolean", "number", "text", "list", "object"].into_iter().enumerate();
        let names: Vec<&str> = names.filter(|(bit, _)| self.has(Kinds(1 << bit))).map(|(_, name)| name).collect();
        if names.is_empty() { ONLY_NULL.to_owned() } else { names.join(" and ") }
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Shape {
    root: Node,
    /// How many places it has. Past the limit, no more are added.
    size: usize,
}

#[derive(Default, Serialize, Deserialize)]
struct Node {
    kinds: Kinds,
    members: IndexMap<String, Node>,
    items: Option<Box<Node>>,
}

impl Shape {
    pub const LIMIT: usize = 100_000;

    pub fn add(&mut self, record: &Value<'_>) {
        if !self.is_past_limit() {
            self.root.add(record, &mut self.size);
        }
    }

    pub fn merge(&mut self, other: Shape) {
        self.root.merge(other.root, &mut self.size);
    }

    pub fn is_past_limit(&self) -> bool {
        self.size > Shape::LIMIT
    }

    /// Each place in the order met, except those that only ever hold other fields.
    pub fn fields(&self) -> Vec<(Path, Kinds)> {
        let mut fields = Vec::new();
        self.root.list(&mut Path::default(), &mut fields);
        fields
    }
}

impl Node {
    fn add(&mut self, value: &Value<'_>, size: &mut usize) {
        self.kinds.add(Kinds::of(value));
        match value {
            Value::Object(members) => {
                for (index, (name, member)) in members.iter().enumerate() {
                    self.member(name, index, size).add(member, size);
                }
            }
            Value::List(items) => items.iter().for_each(|item| self.items.get_or_insert_default().add(item, size)),
            _ => {}
        }
    }

    /// Names nearly always come in the same order, so the `likely` index is tried first.
    #[inline]
    fn member(&mut self, name: &str, likely: usize, size: &mut usize) -> &mut Node {
        let is_likely = self.members.get_index(likely).is_some_and(|(known, _)| known == name);
        let index = if is_likely { Some(likely) } else { self.members.get_index_of(name) };
        let index = index.unwrap_or_else(|| {
            *size += 1;
            self.members.insert_full(name.to_owned(), Node::default()).0
        });
        &mut self.members[index]
    }

    fn merge(&mut self, other: Node, size: &mut usize) {
        self.kinds.add(other.kinds);
        for (index, (name, member)) in other.members.into_iter().enumerate() {
            self.member(&name, index, size).merge(member, size);
        }
        if let Some(items) = other.items {
            self.items.get_or_insert_default().merge(*items, size);
        }
    }

    fn list(&self, path: &mut Path, fields: &mut Vec<(Path, Kinds)>) {
        if self.members.is_empty() || self.kinds != Kinds::OBJECT {
            fields.push((path.clone(), self.kinds));
        }
        let members = self.members.iter().map(|(name, member)| (Step::Name(name.clone()), member));
        for (step, below) in members.chain(self.items.as_deref().map(|items| (Step::All, items))) {
            path.0.push(step);
            below.list(path, fields);
            path.0.pop();
        }
    }
}
