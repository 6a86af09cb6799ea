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
    next: Steps,
    next_span: Span,
    start: Option<Endpoint>,
    end: Option<Endpoint>,
    /// Every state that is listed anywhere.
    known: States,
}

/// The states that a sequence may start in, or end in.
#[derive(Clone)]
struct Endpoint {
    span: Span,
    states: States,
}

#[derive(Clone)]
struct States(Vec<String>);

/// For each state, those that may follow it.
#[derive(Clone)]
struct Steps(IndexMap<String, States>);

impl Transitions {
    pub const KEYS: [&str; 4] = ["field", "next", "start", "end"];

    pub fn parse(node: &Node, scope: Scope<'_>) -> Result<Transitions, Invalid> {
        let keys = Mapping::new(node, &Transitions::KEYS)?;
        let field = keys.require("field")?;
        let next = keys.require("next")?;
        let steps = Steps::parse(next)?;
        let start = keys.read("start", Endpoint::parse)?;
        let end = keys.read("end", Endpoint::parse)?;

        let mut known: Vec<String> = steps.0.keys().cloned().collect();
        let endpoints = start.iter().chain(&end).map(|endpoint| &endpoint.states);
        for states in steps.0.values().chain(endpoints) {
            known.extend_from_slice(&states.0);
        }
        Ok(Transitions {
            field: expr::parse(field, field.text()?, scope)?,
            next: steps,
            next_span: next.span.clone(),
            start,
            end,
            known: States(known),
        })
    }

    pub fn expectations(&self) -> Vec<Expectation> {
        let mut expectations = Vec::new();
        if let Some(start) = &self.start {
            expectations.push(start.expectation(&self.field, "starts", Fact::FirstInGroup));
        }
        expectations.push(self.step_expectation());
        if let Some(end) = &self.end {
            expectations.push(end.expectation(&self.field, "ends", Fact::LastInGroup));
        }
        expectations
    }

    fn step_expectation(&self) -> Expectation {
        let Written { expr: state, text: name, .. } = &self.field;
        let text = format!("{name} takes only the steps listed under `next`");
        let arguments = vec![state.on_previous(), state.clone()];
        let mut step = Expectation::rule(text, &self.next_span, self.next.clone(), arguments);
        // A first record takes no step, but it has to be in a state that is listed somewhere.
        let is_unlisted = state.clone().then(Op::Transform(Arc::new(self.known.clone()))).then(Op::Not);
        step.applies = Some(Expr::Fact(Fact::FirstInGroup).then(Op::Not).or(is_unlisted));
        step
    }
}

impl Endpoint {
    fn parse(node: &Node) -> Result<Endpoint, Invalid> {
        Ok(Endpoint { span: node.span.clone(), states: States(node.each(Node::string)?) })
    }

    fn expectation(&self, field: &Written, verb: &str, position: Fact) -> Expectation {
        let text = format!("{} {verb} as {}", field.text, self.states.0.join(" or "));
        let mut expectation = Expectation::rule(text, &self.span, self.states.clone(), vec![field.expr.clone()]);
        expectation.applies = Some(Expr::Fact(position));
        expectation
    }
}

impl Steps {
    fn parse(node: &Node) -> Result<Steps, Invalid> {
        let mut steps = IndexMap::new();
        for (from, to) in node.entries()? {
            // A state with nothing after it is final.
            let listed = if to.is_blank() { &[] } else { to.items() };
            let states = listed.iter().map(Node::string).collect::<Result<_, _>>()?;
            steps.insert(from.string()?, States(states));
        }
        Ok(Steps(steps))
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
