//! Plans the accounts for the nulls that aggregates skip, by tracing each null back to its cause.

use super::bind::{Builder, Pipe, View};
use super::stream::{SlotSource, Stream};
use super::{Counter, NullAccounts};
use crate::batch::Slot;
use crate::engine::inputs::BASELINE;
use crate::engine::ledger::{Account, NullCause};
use crate::expr::{Expr, Fact, Op, Read, Test, internal};
use crate::fold::Aggregate;
use crate::value::{Arena, Path, Step};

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
        Route { steps: Vec::new(), ..self.provided(part.clone().is(Test::Null)) }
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

impl Builder<'_> {
    /// The accounts for one argument of an aggregate over records, as it is written and as it is bound.
    pub fn null_accounts(&mut self, pipe: &Pipe, aggregate: &str, written: &Expr, bound: &Expr) -> NullAccounts {
        let mut tracer = Tracer { builder: self, pipe, causes: Vec::new() };
        tracer.trace(bound, &Route::default());
        let traced = tracer.causes;

        let mut open = |cause| self.open(Account::Nulls { aggregate: aggregate.to_owned(), cause });
        let mut causes = Vec::new();
        for (cause, expr) in traced {
            causes.push(Counter { account: open(cause), expr });
        }
        let text = if let Expr::Apply(Op::Shown(text), _) = written { text.clone() } else { String::new() };
        NullAccounts { causes, otherwise: open(NullCause::Computed(text)) }
    }

    /// Binds an aggregate over one record's list. It skips nulls only if the list's items are declared nullable.
    pub fn fold_of_list(
        &mut self,
        pipe: &mut Pipe,
        aggregate: &'static Aggregate,
        operands: &[Expr],
        view: View,
    ) -> Expr {
        let anchors = self.anchors(pipe);
        let reads = match operands[0].items(&anchors) {
            Some(items) => vec![items],
            None => operands[0].reads_from(&anchors),
        };
        let field = |read: &Read| (self.table_of(pipe, &read.side), read.field());
        let fields: Vec<(usize, Path)> = reads.iter().map(field).collect();
        let is_nullable = |(table, path): &(usize, Path)| self.context.inputs.table(*table).spec.is_nullable(path);
        let skips_nulls = !fields.is_empty() && fields.iter().all(is_nullable);

        let mut bound = self.bind_all(pipe, operands, view);
        // A JSONPath leaves out what is lacking, where a plain path has a null.
        if !skips_nulls && let Expr::Apply(Op::Query(query), root) = &bound[0] {
            bound[0] = Expr::Apply(Op::UnlessGaps(query.clone()), vec![root[0].clone(), bound[0].clone()]);
        }

        let is_of_row = pipe.wanted.is_none() && !bound[0].any(&|part| matches!(part, Expr::Item));
        if skips_nulls
            && is_of_row
            && let Some((table, path)) = fields.into_iter().next()
        {
            let label = format!("{}({path})", aggregate.name());
            let account = self.open(Account::Nulls { aggregate: label, cause: NullCause::Field { table, path } });
            let counter = Counter { account, expr: Expr::call(&internal::NULLS, vec![bound[0].clone()]) };
            pipe.stream.wrap(|rows| Stream::Count { rows, counter });
        }
        Expr::prepared(&Op::Fold { aggregate, skips_nulls }, bound)
    }
}
