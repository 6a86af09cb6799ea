//! `transitions`: a field steps only from a state to one that is listed for it.

use std::sync::Arc;

use indexmap::IndexMap;

use super::{Expectation, Notes, Rule};
use crate::column::Column;
use crate::expr::{self, Expr, Fact, Op, Scope, Transform, Written};
use crate::syntax::{Invalid, Mapping, Node, Span};
use crate::value::compare::{Tolerance, equal};
use crate::value::{Arena, Value};

#[derive(Clone)]
pub struct Transitions {
    pub field: Written,
    next: (Span, Steps),
    start: Option<(Span, States)>,
    end: Option<(Span, States)>,
    /// Every state that is listed anywhere.
    known: States,
}

#[derive(Clone)]
struct States(Vec<String>);

#[derive(Clone)]
struct Steps(IndexMap<String, States>);

impl Transitions {
    pub const KEYS: [&str; 4] = ["field", "next", "start", "end"];

    pub fn parse(node: &Node, scope: Scope<'_>) -> Result<Transitions, Invalid> {
        let keys = Mapping::new(node, &Transitions::KEYS)?;
        let (field, next) = (keys.require("field")?, keys.require("next")?);
        let steps = next.entries()?.iter().map(|(from, to)| {
            let states = to.items().iter().filter(|_| !to.is_blank()).map(Node::string).collect::<Result<_, _>>()?;
            Ok((from.string()?, States(states)))
        });
        let steps: IndexMap<String, States> = steps.collect::<Result<_, Invalid>>()?;
        let ends = |node: &Node| Ok((node.span.clone(), States(node.each(Node::string)?)));
        let start = keys.read("start", ends)?;
        let end = keys.read("end", ends)?;
        let lists = steps.values().chain(start.iter().chain(&end).map(|(_, states)| states));
        let known = States(steps.keys().chain(lists.flat_map(|states| &states.0)).cloned().collect());
        Ok(Transitions {
            field: expr::parse(field, field.text()?, scope)?,
            next: (next.span.clone(), Steps(steps)),
            start,
            end,
            known,
        })
    }

    pub fn expectations(&self) -> Vec<Expectation> {
        let Written { expr: state, text: name, .. } = &self.field;
        let at_edge = |edge: &Option<(Span, States)>, verb: &str, fact| {
            let (span, states) = edge.as_ref()?;
            let text = format!("{name} {verb} as {}", states.0.join(" or "));
            Some(Expectation {
                applies: Some(Expr::Fact(fact)),
                ..Expectation::rule(text, span, states.clone(), vec![state.clone()])
            })
        };
        let text = format!("{name} takes only the steps listed under `next`");
        let arguments = vec![state.on_previous(), state.clone()];
        let mut step = Expectation::rule(text, &self.next.0, self.next.1.clone(), arguments);
        // A first record takes no step, but it has to be in a state that is listed somewhere.
        let is_unlisted = state.clone().then(Op::Transform(Arc::new(self.known.clone()))).then(Op::Not);
        step.applies = Some(Expr::Fact(Fact::FirstInGroup).then(Op::Not).or(is_unlisted));
        let all = [
            at_edge(&self.start, "starts", Fact::FirstInGroup),
            Some(step),
            at_edge(&self.end, "ends", Fact::LastInGroup),
        ];
        all.into_iter().flatten().collect()
    }
}

/// A listed state is read as a cell is.
fn is_state<'a>(value: &Value<'a>, listed: &'a str, arena: &'a Arena) -> bool {
    equal(value, &Value::Cell(listed), &Tolerance::NONE, arena) == Ok(true)
}

impl States {
    fn lists<'a>(&'a self, value: &Value<'a>, arena: &'a Arena) -> bool {
        let is_listed_as_written = self.0.iter().any(|listed| value.as_str() == Some(listed));
        is_listed_as_written || self.0.iter().any(|listed| is_state(value, listed, arena))
    }
}

/// Whether each value is listed.
impl Transform for States {
    fn apply<'a>(&'a self, column: Column<'a>, arena: &'a Arena) -> Column<'a> {
        column.map(arena, |value| Value::Bool(self.lists(&value, arena)))
    }
}

impl Rule for States {
    fn holds<'a>(&'a self, arguments: &[Value<'a>], _: &mut Notes<'_>, arena: &'a Arena) -> bool {
        self.lists(&arguments[0], arena)
    }
}

impl Rule for Steps {
    fn holds<'a>(&'a self, arguments: &[Value<'a>], _: &mut Notes<'_>, arena: &'a Arena) -> bool {
        let [previous, state] = arguments else { return false };
        let as_written = previous.as_str().and_then(|previous| self.0.get(previous));
        let by_value = || self.0.iter().find(|(from, _)| is_state(previous, from, arena)).map(|(_, next)| next);
        as_written.or_else(by_value).is_some_and(|next| next.lists(state, arena))
    }
}
