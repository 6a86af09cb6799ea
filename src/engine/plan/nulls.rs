//! Plans the accounts for the nulls that aggregates skip, by tracing each null back to its cause.

use super::builder::Builder;
use super::pipe::{Pipe, View};
use super::stream::SlotSource;
use super::{Counter, NullAccounts};
use crate::batch::Slot;
use crate::engine::inputs::BASELINE;
use crate::engine::ledger::{Account, NullCause};
use crate::expr::{self, Expr, Fact, Op, internal};
use crate::value::{Arena, Step};

/// How a part of an argument is reached.
#[derive(Clone, Default)]
struct Route {
    /// While all of these are true, a null in the part makes the argument null.
    conditions: Vec<Expr>,
    /// The steps that are taken from the part's value. If there are any, it is known that they lead to a null.
    steps: Vec<Step>,
}

impl Route {
    fn provided(&self, condition: Expr) -> Route {
        let mut route = self.clone();
        route.conditions.push(condition);
        route
    }

    /// The route to the operands of a part that is itself null.
    fn through(&self, part: &Expr) -> Route {
        Route { steps: Vec::new(), ..self.provided(part.clone().is(expr::Test::Null)) }
    }
}

/// Finds the causes of a null in one bound expression.
struct Tracer<'t, 'b> {
    builder: &'t mut Builder<'b>,
    pipe: &'t Pipe,
    causes: Vec<(NullCause, Expr)>,
}

impl Tracer<'_, '_> {
    fn add(&mut self, cause: NullCause, route: Route) {
        let condition = Expr::Apply(Op::And, route.conditions);
        match self.causes.iter_mut().find(|(known, _)| *known == cause) {
            Some((_, Expr::Apply(Op::Or, conditions))) => conditions.push(condition),
            _ => self.causes.push((cause, Expr::Apply(Op::Or, vec![condition]))),
        }
    }

    fn trace(&mut self, part: &Expr, route: &Route) {
        let is_true = |condition: Expr| Expr::call(&internal::IS_TRUE, vec![condition]);
        match part {
            Expr::Literal(value) if value.get(&Arena::new()).is_null() => {
                self.add(NullCause::Written, route.through(part))
            }
            Expr::Slot(slot) | Expr::NumericSlot(slot) => {
                let route = if route.steps.is_empty() { route.through(part) } else { route.clone() };
                self.trace_slot(*slot, self.pipe.table, route);
            }
            Expr::Apply(Op::Walk(steps), operands) => {
                let steps = [&steps[..], &route.steps].concat();
                self.trace(&operands[0], &Route { steps, ..route.through(part) });
            }
            _ if let Some([text]) = part.arguments_of("json") => self.trace(text, route),
            _ if let Some([condition, first, second]) = part.arguments_of("if") => {
                self.trace(condition, &Route { steps: Vec::new(), ..route.clone() });
                self.trace(first, &route.provided(is_true(condition.clone())));
                self.trace(second, &route.provided(is_true(condition.clone().then(Op::Not))));
            }
            // The suite has said what stands in for the other arguments.
            _ if let Some([.., last]) = part.arguments_of("coalesce") => self.trace(last, &route.through(part)),
            // A null operand makes these null, so nothing more has to be tested.
            Expr::Apply(Op::Arithmetic(_) | Op::Percent | Op::AsKey(_), operands) if route.steps.is_empty() => {
                for operand in operands {
                    self.trace(operand, route);
                }
            }
            Expr::Apply(Op::Quantify { .. }, operands) => self.trace(&operands[0], &route.through(part)),
            _ => {
                for operand in part.operands() {
                    self.trace(operand, &route.through(part));
                }
            }
        }
    }

    fn trace_slot(&mut self, slot: Slot, table: usize, route: Route) {
        match self.builder.slot_sources[slot].clone() {
            SlotSource::Field(_) if self.pipe.view != View::Own => {
                self.trace_partner(Expr::Slot(Fact::InOutput as Slot), NullCause::Unpaired, slot, table, route);
            }
            SlotSource::Old(own) => {
                self.trace_partner(Expr::Slot(Fact::InBaseline as Slot), NullCause::Unpaired, own, BASELINE, route);
            }
            SlotSource::Joined(lookup, own)
                if let Some(joined) = self.pipe.joined.iter().find(|one| one.lookup == lookup) =>
            {
                let mark = Expr::Slot(self.builder.slot(SlotSource::Joined(lookup, joined.mark)));
                let is_found = Expr::call(&internal::IS_TRUE, vec![mark]);
                self.trace_partner(is_found, NullCause::Unmatched(joined.table), own, joined.table, route);
            }
            SlotSource::Previous(own) => self.trace_slot(own, table, route),
            SlotSource::Field(_) | SlotSource::Element(_) => self.add_field(slot, table, route),
            SlotSource::Joined(..) | SlotSource::Transformed(_) | SlotSource::Stage => {}
        }
    }

    /// For a field of a record that may not be there.
    fn trace_partner(&mut self, is_there: Expr, otherwise: NullCause, slot: Slot, table: usize, route: Route) {
        self.add(otherwise, route.provided(is_there.clone().then(Op::Not)));
        self.add_field(slot, table, route.provided(is_there));
    }

    fn add_field(&mut self, slot: Slot, table: usize, route: Route) {
        let path = match (&self.builder.slot_sources[slot], &self.builder.unit) {
            (SlotSource::Field(path), _) => path.clone(),
            (SlotSource::Element(path), Some(unit)) => unit.clone().below(&path.0).field(),
            _ => return,
        };
        self.add(NullCause::Field { table, path: path.join(&route.steps) }, route);
    }
}

/// The accounts for one argument of an aggregate over records, as it is written and as it is bound.
pub fn null_accounts(
    builder: &mut Builder<'_>,
    pipe: &Pipe,
    aggregate: &str,
    written: &Expr,
    bound: &Expr,
) -> NullAccounts {
    let mut tracer = Tracer { builder, pipe, causes: Vec::new() };
    tracer.trace(bound, &Route::default());
    let traced = tracer.causes;

    let mut open = |cause| builder.open(Account::Nulls { aggregates: vec![aggregate.to_owned()], cause });
    let mut causes = Vec::new();
    for (cause, expr) in traced {
        causes.push(Counter { account: open(cause), expr });
    }
    let text = written.label().unwrap_or_default().to_owned();
    let otherwise = if pipe.wanted.is_some() { NullCause::UndefinedInGroup(text) } else { NullCause::Computed(text) };
    NullAccounts { causes, otherwise: open(otherwise) }
}
