//! RFC 9535 JSONPath over our values, so that numbers stay exact and nothing is copied.

use std::cell::Cell;
use std::cmp::Ordering;

use regex::Regex;

use super::path_syntax::{self, translate_regex};
use crate::value::compare::{self, Tolerance};
use crate::value::order::{Ordered, order};
use crate::value::pack::Owned;
use crate::value::{Arena, ArenaVec, Fault, Path, Step, Value, walk};

#[derive(Clone, Debug)]
pub struct Query {
    pub(super) segments: Vec<Segment>,
    /// Whether a filter reads `$`.
    pub(super) needs_root: bool,
}

#[derive(Clone, Debug)]
pub(super) struct Segment {
    pub descends: bool,
    pub selectors: Vec<Selector>,
}

#[derive(Clone, Debug)]
pub(super) enum Selector {
    Step(Step),
    Slice(Option<i64>, Option<i64>, i64),
    Filter(Filter),
}

#[derive(Clone, Debug)]
pub(super) enum Filter {
    Any(Vec<Filter>),
    All(Vec<Filter>),
    Not(Box<Filter>),
    Exists(Inner),
    Equal(Operand, Operand),
    Less(Operand, Operand),
    /// The regex is compiled beforehand if the pattern is a literal.
    Matches {
        text: Operand,
        pattern: Operand,
        whole: bool,
        compiled: Option<Regex>,
    },
}

/// A query inside a filter.
#[derive(Clone, Debug)]
pub(super) struct Inner {
    pub from_root: bool,
    pub segments: Vec<Segment>,
}

#[derive(Clone, Debug)]
pub(super) enum Operand {
    Literal(Owned),
    Field { from_root: bool, steps: Vec<Step> },
    OnlyNode(Inner),
    Count(Inner),
    Length(Box<Operand>),
}

impl Segment {
    pub(super) fn step(&self) -> Option<&Step> {
        match self.selectors.as_slice() {
            [Selector::Step(step)] if !self.descends => Some(step),
            _ => None,
        }
    }

    /// Whether it picks among the children of `node`, however few they are.
    fn ranges_over(&self, node: Value<'_>) -> bool {
        self.selectors.iter().any(|selector| match selector {
            // An object of plain values, such as an error message, is no set of records that a filter turned down.
            Selector::Filter(_) if let Value::Object(members) = node => {
                members.iter().all(|(_, member)| matches!(member, Value::Object(_) | Value::List(_)))
            }
            Selector::Step(Step::All) => matches!(node, Value::List(_) | Value::Object(_)),
            Selector::Slice(..) | Selector::Filter(_) => matches!(node, Value::List(_)),
            Selector::Step(_) => false,
        })
    }
}

impl Query {
    pub fn parse(text: &str) -> Result<Query, String> {
        path_syntax::parse(text)
    }

    /// The same query as a plain path, if it is one.
    pub fn as_path(&self) -> Option<Path> {
        self.segments.iter().map(|segment| segment.step().cloned()).collect::<Option<_>>().map(Path)
    }

    /// The leading names, and the query to run on the value that they lead to.
    pub fn split_names(&self) -> (Path, Query) {
        // A filter that reads `$` needs the whole record, so nothing can be split off.
        if self.needs_root {
            return (Path::default(), self.clone());
        }
        let steps = self.segments.iter().map_while(Segment::step);
        let names: Vec<Step> = steps.take_while(|step| matches!(step, Step::Name(_))).cloned().collect();
        let rest = Query { segments: self.segments[names.len()..].to_vec(), needs_root: self.needs_root };
        (Path(names), rest)
    }

    /// What the query takes for granted: the paths that it follows or compares, and the names past a `..` or a union.
    pub fn named(&self) -> (Vec<Path>, Vec<String>) {
        let mut followed = Path::default();
        let mut paths = Vec::new();
        let mut segments = self.segments.iter().peekable();
        while let Some(segment) = segments.next_if(|segment| !segment.descends && segment.selectors.len() == 1) {
            followed.0.push(segment.step().cloned().unwrap_or(Step::All));
            if let Selector::Filter(filter) = &segment.selectors[0] {
                paths.extend(filter.compared().into_iter().map(|steps| followed.join(steps)));
            }
        }
        while followed.0.last() == Some(&Step::All) {
            followed.0.pop();
        }
        paths.push(followed);

        let mut further = Path::default();
        for selector in segments.flat_map(|segment| &segment.selectors) {
            match selector {
                Selector::Step(step) => further.0.push(step.clone()),
                Selector::Filter(filter) => further.0.extend(filter.compared().concat()),
                Selector::Slice(..) => {}
            }
        }
        (paths, further.names().map(str::to_owned).collect())
    }

    /// A plain path to the nodes that the query picks from, if there is one.
    pub fn widened(&self) -> Option<Path> {
        let step = |segment: &Segment| match (segment.step(), segment.selectors.as_slice()) {
            (Some(step), _) => Some(step.clone()),
            (None, [Selector::Filter(_) | Selector::Slice(..)]) if !segment.descends => Some(Step::All),
            _ => None,
        };
        self.segments.iter().map(step).collect::<Option<_>>().map(Path)
    }

    /// The nodes as the RFC has them, and the first error that it had a filter pass over.
    pub fn select<'a>(&'a self, root: Value<'a>, arena: &'a Arena) -> (&'a [Value<'a>], Option<Fault>) {
        let search = Search::new(root, arena);
        let nodes = search.nodes(&self.segments, root);
        (nodes, search.fault.get())
    }

    /// Whether the query passes over a place that lacks the member or list which it names. Past a `..` none counts.
    pub fn has_gaps<'a>(&'a self, root: Value<'a>, arena: &'a Arena) -> bool {
        !self.segments.iter().any(|segment| segment.descends) && self.select_if_present(root, arena).is_none()
    }

    /// The same nodes, or `None` if a way to them is not there. An empty list or a strict filter is no such case.
    pub fn select_if_present<'a>(&'a self, root: Value<'a>, arena: &'a Arena) -> Option<&'a [Value<'a>]> {
        let search = Search::new(root, arena);
        let mut nodes: &[Value<'a>] = std::slice::from_ref(arena.alloc(root));
        let mut has_descended = false;
        for segment in &self.segments {
            has_descended |= segment.descends;
            let leads_on = |node: &Value<'a>| segment.ranges_over(*node) || !search.below(segment, &[*node]).is_empty();
            let is_present = if has_descended { nodes.iter().any(leads_on) } else { nodes.iter().all(leads_on) };
            if !is_present && !nodes.is_empty() {
                return None;
            }
            nodes = search.below(segment, nodes);
        }
        Some(nodes)
    }
}

impl Filter {
    /// The relative paths that it compares or matches.
    fn compared(&self) -> Vec<&[Step]> {
        let operands = match self {
            Filter::Any(parts) | Filter::All(parts) => return parts.iter().flat_map(Filter::compared).collect(),
            Filter::Not(inner) => return inner.compared(),
            Filter::Exists(_) => return Vec::new(),
            Filter::Equal(left, right) | Filter::Less(left, right) => [left, right],
            Filter::Matches { text, pattern, .. } => [text, pattern],
        };
        let fields = operands.into_iter().filter_map(|operand| match operand {
            Operand::Field { from_root: false, steps } => Some(steps.as_slice()),
            _ => None,
        });
        fields.collect()
    }
}

type Nodes<'a> = ArenaVec<'a, Value<'a>>;

#[derive(Clone, Copy)]
struct Search<'a> {
    root: Value<'a>,
    arena: &'a Arena,
    fault: &'a Cell<Option<Fault>>,
}

fn children(node: Value<'_>) -> impl Iterator<Item = Value<'_>> {
    let (items, members) = match node {
        Value::List(items) => (items, &[][..]),
        Value::Object(members) => (&[][..], members),
        _ => (&[][..], &[][..]),
    };
    items.iter().copied().chain(members.iter().map(|(_, value)| *value))
}

impl<'a> Search<'a> {
    fn new(root: Value<'a>, arena: &'a Arena) -> Search<'a> {
        Search { root, arena, fault: arena.alloc(Cell::new(None)) }
    }

    fn nodes(self, segments: &'a [Segment], start: Value<'a>) -> &'a [Value<'a>] {
        let mut nodes: &[Value<'a>] = std::slice::from_ref(self.arena.alloc(start));
        for segment in segments {
            nodes = self.below(segment, nodes);
        }
        nodes
    }

    #[inline]
    fn below(self, segment: &'a Segment, nodes: &[Value<'a>]) -> &'a [Value<'a>] {
        let mut found = Nodes::new_in(self.arena);
        for node in nodes {
            self.visit(segment, *node, &mut found);
        }
        found.into_bump_slice()
    }

    fn visit(self, segment: &'a Segment, node: Value<'a>, found: &mut Nodes<'a>) {
        for selector in &segment.selectors {
            match (selector, node) {
                (Selector::Step(Step::All), _) => found.extend(children(node)),
                (Selector::Step(step), _) => match walk(node, std::slice::from_ref(step), self.arena) {
                    Value::Missing => {}
                    child => found.push(child),
                },
                (Selector::Slice(start, end, step), Value::List(items)) => slice(items, *start, *end, *step, found),
                (Selector::Slice(..), _) => {}
                (Selector::Filter(filter), _) => {
                    found.extend(children(node).filter(|child| self.holds(filter, *child)))
                }
            }
        }
        if segment.descends {
            for child in children(node) {
                self.visit(segment, child, found);
            }
        }
    }

    fn inner(self, query: &'a Inner, current: Value<'a>) -> &'a [Value<'a>] {
        self.nodes(&query.segments, if query.from_root { self.root } else { current })
    }

    fn holds(self, filter: &'a Filter, current: Value<'a>) -> bool {
        let value = |operand| self.operand(operand, current);
        match filter {
            Filter::Any(parts) => parts.iter().any(|part| self.holds(part, current)),
            Filter::All(parts) => parts.iter().all(|part| self.holds(part, current)),
            Filter::Not(inner) => !self.holds(inner, current),
            Filter::Exists(query) => !self.inner(query, current).is_empty(),
            Filter::Equal(left, right) => match (value(left), value(right)) {
                (Value::Missing, other) | (other, Value::Missing) => matches!(other, Value::Missing),
                (left, right) => compare::same(left, right, &Tolerance::NONE, self.arena) == Ok(true),
            },
            Filter::Less(left, right) => self.is_less(value(left), value(right)),
            Filter::Matches { text, pattern, whole, compiled } => {
                let Ok(text) = value(text).text(self.arena) else { return false };
                if let Some(regex) = compiled {
                    return regex.is_match(text);
                }
                let Ok(pattern) = value(pattern).text(self.arena) else { return false };
                translate_regex(pattern, *whole).is_some_and(|regex| regex.is_match(text))
            }
        }
    }

    #[inline(always)]
    fn is_less(self, left: Value<'a>, right: Value<'a>) -> bool {
        match order(&left, &right) {
            Ok(order) if !matches!((left, right), (Value::Text(_), Value::Text(_))) => order.is_lt(),
            _ => self.is_less_by_code_point(left, right),
        }
    }

    /// The RFC orders all text so, and calls a mix of types false. For a quantity that is an accident.
    #[inline(never)]
    fn is_less_by_code_point(self, left: Value<'a>, right: Value<'a>) -> bool {
        let has_null = left.is_null() || right.is_null();
        for value in [left, right] {
            if value.as_str().is_some() && !has_null {
                self.note(Ordered::of(value).err().flatten());
            }
        }
        left.as_str().zip(right.as_str()).is_some_and(|(left, right)| left < right)
    }

    /// Keeps the first fault.
    fn note(self, fault: Option<Fault>) {
        self.fault.set(self.fault.get().or(fault));
    }

    #[inline(always)]
    fn operand(self, operand: &'a Operand, current: Value<'a>) -> Value<'a> {
        match operand {
            Operand::Literal(literal) => literal.get(self.arena),
            Operand::Field { from_root, steps } => {
                let value = walk(if *from_root { self.root } else { current }, steps, self.arena);
                if let Value::Error(fault, _) = value {
                    self.note(Some(fault));
                }
                value
            }
            Operand::Count(_) | Operand::OnlyNode(_) | Operand::Length(_) => self.function(operand, current),
        }
    }

    #[inline(never)]
    fn function(self, operand: &'a Operand, current: Value<'a>) -> Value<'a> {
        match operand {
            Operand::Literal(_) | Operand::Field { .. } => self.operand(operand, current),
            Operand::Count(query) => Value::count(self.inner(query, current).len()),
            Operand::OnlyNode(query) => match self.inner(query, current) {
                [only] => *only,
                _ => Value::Missing,
            },
            Operand::Length(inner) => match self.operand(inner, current) {
                Value::Text(text) | Value::Cell(text) | Value::Verbatim(text) => Value::count(text.chars().count()),
                container @ (Value::List(_) | Value::Object(_)) => Value::count(children(container).count()),
                _ => Value::Missing,
            },
        }
    }
}

fn slice<'a>(items: &[Value<'a>], start: Option<i64>, end: Option<i64>, step: i64, found: &mut Nodes<'a>) {
    let length = items.len() as i64;
    let absolute = |index: i64| if index < 0 { index + length } else { index };
    let range = |from: i64, to: i64| {
        let from = from.clamp(0, length);
        items[from as usize..to.clamp(from, length) as usize].iter().copied()
    };
    let stride = step.unsigned_abs() as usize;
    match step.cmp(&0) {
        Ordering::Greater => {
            found.extend(range(start.map_or(0, absolute), end.map_or(length, absolute)).step_by(stride))
        }
        Ordering::Less => {
            let from = end.map_or(-1, absolute) + 1;
            let to = start.map_or(length, absolute) + 1;
            found.extend(range(from, to).rev().step_by(stride));
        }
        Ordering::Equal => {}
    }
}
