//! `transitions`: a field steps only from a state to one that is listed for it.

use foldhash::HashMap;

use super::{Expectation, Notes, Rule};
use crate::expr::{self, Expr, Fact, Op, Scope, Test, Written};
use crate::syntax::{Invalid, Mapping, Node, Span};
use crate::value::{Arena, Value, key};

#[derive(Clone)]
pub struct Transitions {
    pub field: Written,
    next: (Span, Steps),
    start: Option<(Span, States)>,
    end: Option<(Span, States)>,
}

#[derive(Clone)]
struct States(Vec<String>);

#[derive(Clone)]
struct Steps(HashMap<String, States>);

impl Transitions {
    pub const KEYS: [&str; 4] = ["field", "next", "start", "end"];

    pub fn parse(node: &Node, scope: Scope<'_>) -> Result<Transitions, Invalid> {
        let keys = Mapping::new(node, &Transitions::KEYS)?;
        let (field, next) = (keys.require("field")?, keys.require("next")?);
        let steps = next.entries()?.iter().map(|(from, to)| {
            let states = to.items().iter().filter(|_| !to.is_blank()).map(Node::string).collect::<Result<_, _>>()?;
            Ok((from.string()?, States(states)))
        });
        let ends = |node: &Node| Ok((node.span.clone(), States(node.each(Node::string)?)));
        Ok(Transitions {
            field: expr::parse(field, field.text()?, scope)?,
            next: (next.span.clone(), Steps(steps.collect::<Result<_, Invalid>>()?)),
            start: keys.read("start", ends)?,
            end: keys.read("end", ends)?,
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
        let mut step =
            Expectation::rule(text, &self.next.0, self.next.1.clone(), vec![state.on_previous(), state.clone()]);
        // A first record takes no step, but a null is no state even there.
        step.applies = Some(
            Expr::Fact(Fact::FirstInGroup)
                .then(Op::Not)
                .or(state.clone().then(Op::Is { test: Test::Null, negated: false })),
        );
        let all = [
            at_edge(&self.start, "starts", Fact::FirstInGroup),
            Some(step),
            at_edge(&self.end, "ends", Fact::LastInGroup),
        ];
        all.into_iter().flatten().collect()
    }
}

impl Rule for States {
    fn holds<'a>(&'a self, arguments: &[Value<'a>], _: &mut Notes<'_>, arena: &'a Arena) -> bool {
        key::text(arguments[0], arena).is_some_and(|state| self.0.iter().any(|listed| listed == state))
    }
}

impl Rule for Steps {
    fn holds<'a>(&'a self, arguments: &[Value<'a>], notes: &mut Notes<'_>, arena: &'a Arena) -> bool {
        let next = key::text(arguments[0], arena).and_then(|from| self.0.get(from));
        next.is_some_and(|states| states.holds(&arguments[1..], notes, arena))
    }
}
