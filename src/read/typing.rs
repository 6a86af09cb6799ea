//! Applies `types` and `nulls` at any depth, in the formats whose values have types of their own.

use foldhash::HashMap;

use super::cells::{CellRules, CellType};
use super::rows::Rows;
use crate::batch::{Header, Projection, StatedType};
use crate::column::{Column, Structs};
use crate::value::{Arena, Path, Step, Value};

pub struct Typing<'r> {
    rules: &'r CellRules,
    root: Node<'r>,
}

/// One place in the tree that the paths of `types` form.
#[derive(Default)]
struct Node<'r> {
    fixed: Option<&'r CellType>,
    members: HashMap<&'r str, Node<'r>>,
    /// Where `[*]` leads: to a list's items, and to an object's other members.
    every: Option<Box<Node<'r>>>,
}

/// The steps that are left of a typed path, with `None` for `[*]`.
#[derive(Clone, Copy)]
struct Rule<'s, 'r> {
    steps: &'s [Option<&'r str>],
    fixed: &'r CellType,
}

impl<'r> Typing<'r> {
    /// `None` if there is nothing to apply.
    pub fn new(rules: &'r CellRules) -> Option<Typing<'r>> {
        if rules.typed_paths.is_empty() && rules.nulls.is_empty() {
            return None;
        }
        let paths: Vec<_> = rules.typed_paths.iter().map(|(path, fixed)| (steps_of(path), fixed)).collect();
        let all: Vec<_> = paths.iter().map(|(steps, fixed)| Rule { steps, fixed }).collect();
        Some(Typing { rules, root: Node::new(&all) })
    }

    pub fn apply(&self, rows: &mut Rows<'_>, projection: &Projection) {
        let arena = rows.arena();
        for (path, column) in projection.paths().iter().zip(&mut rows.columns) {
            *column = self.read_column(self.root.at(path), *column, arena);
        }
    }

    /// The members of a struct that no rule is about stay typed columns.
    fn read_column<'a>(&self, node: Option<&Node<'_>>, column: Column<'a>, arena: &'a Arena) -> Column<'a> {
        match column {
            _ if !self.may_change(node) => column,
            Column::Structs(structs) if node.is_none_or(|node| node.fixed.is_none()) => {
                let members = arena.alloc_slice_copy(structs.members);
                for (name, member) in members.iter_mut() {
                    *member = self.read_column(node.and_then(|node| node.member(name)), *member, arena);
                }
                Column::Structs(arena.alloc(Structs { members, ..*structs }))
            }
            _ => column.map(arena, |value| self.read(node, value, arena)),
        }
    }

    /// Takes back the stated type of each column that `types` reads as something else.
    pub fn restate(&self, header: &mut Header) {
        for column in &mut header.columns {
            if let Some(fixed) = self.root.at(&column.path).and_then(|node| node.fixed) {
                column.stated = column.stated.filter(|stated| is_kept(*stated, fixed));
            }
        }
    }

    fn may_change(&self, node: Option<&Node<'_>>) -> bool {
        node.is_some() || !self.rules.nulls.is_empty()
    }

    fn read<'a>(&self, node: Option<&Node<'_>>, value: Value<'a>, arena: &'a Arena) -> Value<'a> {
        let fixed = node.and_then(|node| node.fixed);
        match value {
            _ if !self.may_change(node) => value,
            Value::Object(members) if fixed.is_none() => {
                let members = arena.alloc_slice_copy(members);
                for (name, member) in members.iter_mut() {
                    *member = self.read(node.and_then(|node| node.member(name)), *member, arena);
                }
                Value::Object(members)
            }
            Value::List(items) if fixed.is_none() => {
                let node = node.map(Node::item);
                Value::List(arena.alloc_slice_fill_iter(items.iter().map(|item| self.read(node, *item, arena))))
            }
            _ => self.rules.for_type(fixed).read_value(value, arena),
        }
    }
}

fn is_kept(stated: StatedType, fixed: &CellType) -> bool {
    match stated {
        StatedType::Number => fixed.is_numeric(),
        StatedType::Boolean => *fixed == CellType::Boolean,
        StatedType::Date | StatedType::NaiveTimestamp | StatedType::ZonedTimestamp => {
            matches!(fixed, CellType::Time(_))
        }
        _ => false,
    }
}

/// Names are split at their dots, since a flat column `usage.day` answers to the same path as a nested one.
fn steps_of(path: &Path) -> Vec<Option<&str>> {
    let mut steps = Vec::new();
    for step in &path.0 {
        match step {
            Step::Name(name) => steps.extend(name.split('.').map(Some)),
            Step::All | Step::Index(_) => steps.push(None),
        }
    }
    steps
}

/// The rules that start with `step`, without it.
fn after<'s, 'r>(step: Option<&str>, rules: &[Rule<'s, 'r>]) -> Vec<Rule<'s, 'r>> {
    let starting = rules.iter().filter(|rule| rule.steps.first() == Some(&step));
    starting.map(|rule| Rule { steps: &rule.steps[1..], fixed: rule.fixed }).collect()
}

impl<'r> Node<'r> {
    fn new(rules: &[Rule<'_, 'r>]) -> Node<'r> {
        let mut node = Node::default();
        let for_every = after(None, rules);
        for rule in rules {
            match rule.steps.first() {
                None => node.fixed = node.fixed.or(Some(rule.fixed)),
                Some(Some(name)) if !node.members.contains_key(name) => {
                    let mut below = after(Some(name), rules);
                    below.extend(&for_every);
                    node.members.insert(name, Node::new(&below));
                }
                Some(_) => {}
            }
        }
        if !for_every.is_empty() {
            // For `items.price` beside `items[*].day`.
            let named = rules.iter().filter(|rule| matches!(rule.steps.first(), Some(Some(_))));
            let below: Vec<_> = for_every.iter().chain(named).copied().collect();
            node.every = Some(Box::new(Node::new(&below)));
        }
        node
    }

    fn at(&self, path: &Path) -> Option<&Node<'r>> {
        path.0.iter().try_fold(self, |node, step| match step {
            Step::Name(name) => node.member(name),
            Step::All | Step::Index(_) => Some(node.item()),
        })
    }

    fn member(&self, name: &str) -> Option<&Node<'r>> {
        let nested = name.split('.').try_fold(self, |node, part| node.members.get(part));
        nested.or(self.every.as_deref())
    }

    /// A path that leaves out `[*]` still reaches into a list's items.
    fn item(&self) -> &Node<'r> {
        self.every.as_deref().unwrap_or(self)
    }
}
