//! Builds the rows that a case judges: pair, explode, order and filter.

use super::bind::{Builder, Pipe, View};
use super::stream::Stream;
use super::{Check, Counter, Filter, Join, Key, Pairing, Planned, Role, Shown, Test};
use crate::batch::Slot;
use crate::cases::{Expectation, OrderKey};
use crate::engine::inputs::{BASELINE, OUTPUT};
use crate::engine::ledger::Account;
use crate::expr::{Expr, Fact, Op, Side, Written};
use crate::report::Redactor;
use crate::value::{Fault, Value};

impl Builder<'_> {
    /// The number of an expectation. One that the case implies in several places is listed once.
    pub fn register(&mut self, expectation: &Expectation, role: Role) -> usize {
        if role != Role::Declared
            && let Some(number) = self.expectations.iter().position(|known| known.text == expectation.text)
        {
            return number;
        }
        self.expectations.push(Planned { text: expectation.text.clone(), span: expectation.span.clone(), role });
        self.expectations.len() - 1
    }

    pub fn test(&mut self, pipe: &mut Pipe, expectation: &Expectation, role: Role, view: View) -> Test {
        let outer = std::mem::take(&mut self.shown);
        let arguments = self.bind_all(pipe, &expectation.arguments, view);
        let applies = expectation.applies.as_ref().map(|applies| self.bind_quietly(pipe, applies, view));
        let shown = std::mem::replace(&mut self.shown, outer);
        Test {
            expectation: self.register(expectation, role),
            arguments,
            rule: expectation.rule.clone(),
            applies,
            shown,
        }
    }

    /// A check of these rows, with their key and place.
    pub fn check(&mut self, pipe: &mut Pipe, tests: Vec<Test>) -> Check {
        let list = self.case.elements.as_ref().filter(|_| pipe.has_elements).map(|list| list.text.clone());
        let redactor = self.redactor_of_units(pipe);
        Check {
            case: self.index,
            tests,
            key: self.key(pipe, pipe.table, &Side::Own),
            list,
            redactor,
            ..Check::default()
        }
    }

    /// The redacted paths as a rule sees them: from the element, under `for`.
    fn redactor_of_units(&self, pipe: &Pipe) -> Redactor {
        let whole = self.context.inputs.redactor_of(pipe.table);
        match self.unit.as_ref().filter(|_| pipe.has_elements) {
            Some(unit) if unit.is_exact() => whole.below(&unit.field(), true),
            Some(unit) => whole.below(&unit.path, false),
            None => whole.clone(),
        }
    }

    /// The values of `by` under their names. They may come from any table that is folded.
    pub fn group(&self, values: Vec<Expr>) -> Vec<Shown> {
        let own = self.context.table_of(self.case, &Side::Own);
        let own = Pipe { has_elements: self.unit.is_some(), ..Pipe::scan(own) };
        let pipes: Vec<Pipe> =
            self.context.folded_sources(self.case).into_iter().map(Pipe::scan).chain([own]).collect();
        let shown = |(by, expr): (&Written, Expr)| Shown {
            label: by.text.clone(),
            expr,
            clearance: Redactor::clear_together(pipes.iter().map(|pipe| self.clearance(pipe, &by.expr))),
            remark: None,
        };
        self.case.by.iter().zip(values).map(shown).collect()
    }

    /// Keeps the rows that the test is true of. One on which it ends in an error is a violation.
    pub fn filter(&mut self, pipe: &mut Pipe, mut test: Test) -> Filter {
        let holds = test.arguments[0].clone();
        let condition = match test.applies.take() {
            Some(applies) => applies.and(holds),
            None => holds,
        };
        let on_error = Some(self.check(pipe, vec![test]));
        Filter { condition, on_error, is_selection: false, near_misses: None, unknown: None }
    }

    /// Sets aside the rows that break what the case implies. It is never unknown, so no row goes unseen.
    fn require(&mut self, pipe: &mut Pipe, implied: &Expectation) {
        let test = self.test(pipe, implied, Role::Implied, pipe.view);
        let filter = self.filter(pipe, test);
        pipe.stream.wrap(|rows| Stream::Select { rows, filter });
    }

    /// The filter for `when` or `find`.
    fn selection(&mut self, pipe: &mut Pipe, word: &str, written: &Written) -> Filter {
        let text = format!("{word}: {}", written.text);
        let expectation = Expectation::condition(text, &written.span, written.expr.clone());
        let mut test = self.test(pipe, &expectation, Role::Implied, pipe.view);
        if self.case.kind.comparison().is_some() && pipe.view != View::Own {
            let of_old = self.bind_quietly(pipe, &written.expr, View::OldFirst);
            test.arguments[0] = test.arguments[0].clone().or(of_old);
        }
        Filter { is_selection: true, ..self.filter(pipe, test) }
    }

    fn apply_when(&mut self, pipe: &mut Pipe, when: &Written) {
        let mut filter = self.selection(pipe, "when", when);
        if let Some(expr) = filter.condition.relaxed() {
            let account = self.open(Account::NearMisses);
            filter.near_misses = Some(Counter { account, expr });
        }
        let fields = when.expr.reads_from(&self.anchors(pipe));
        let fields = fields.iter().map(|read| (self.table_of(pipe, &read.side), read.field()));
        // The record itself is where a `$` path starts, and is never what is null.
        let mut fields = fields.filter(|(_, path)| !path.0.is_empty());
        let undeclared = fields.find(|(table, path)| !self.context.inputs.table(*table).spec.is_nullable(path));
        filter.unknown = Some(self.open(Account::UnknownWhen { undeclared }));
        pipe.stream.wrap(|rows| Stream::Select { rows, filter });
    }

    /// Where both new and lost records are allowed, a selection may hold nothing else.
    pub fn count_unpaired(&mut self, pipe: &mut Pipe) {
        let mut counter = |account: Account, lacking: Fact| {
            let one_if_absent =
                Expr::Slot(lacking as Slot).choose(Expr::literal(Value::integer(0)), Expr::literal(Value::integer(1)));
            Counter { account: self.open(account), expr: one_if_absent }
        };
        let lost = counter(Account::SelectedLost, Fact::InOutput);
        let new = counter(Account::SelectedNew { lost: lost.account }, Fact::InBaseline);
        for counter in [lost, new] {
            pipe.stream.wrap(|rows| Stream::Count { rows, counter });
        }
    }

    /// The rows of a table, or with a view of pairs the output's beside the baseline's.
    pub fn start(&mut self, table: usize, view: View) -> Pipe {
        let mut pipe = Pipe::scan(table);
        if view != View::Own {
            let sides = self.sides_by_key().into();
            let on_repeat = self.repeat_check(&mut pipe, BASELINE, &Side::Baseline);
            let pairing = Pairing::ByKey(Join { on_repeat, account: self.open(Account::Pairs) });
            pipe.stream = Stream::Pairs { sides, pairing };
            pipe.view = view;
        }
        pipe
    }

    /// The records that `when` and `find` select on each side, paired as multisets of this key.
    pub fn start_multisets(&mut self, key: &Expr) -> Pipe {
        let sides = [OUTPUT, BASELINE].map(|table| {
            let mut side = Pipe::scan(table);
            self.narrow(&mut side, None);
            self.apply_find(&mut side);
            let key = self.bind(&mut side, key, View::Own);
            (side.stream, Key::Values(vec![key]))
        });
        let stream = Stream::Pairs { sides: sides.into(), pairing: Pairing::Multisets };
        Pipe { stream, view: View::NewFirst, ..Pipe::scan(OUTPUT) }
    }

    /// Applies `for`, then the order if the case reads `previous.`, and then `when`.
    pub fn narrow(&mut self, pipe: &mut Pipe, sequence_guard: Option<&Expectation>) {
        if let Some(list) = &self.case.elements {
            self.explode(pipe, list);
        }
        if self.case.reads_previous() {
            self.sequence(pipe, sequence_guard);
        }
        if let Some(when) = &self.case.when {
            self.apply_when(pipe, when);
        }
    }

    pub fn apply_find(&mut self, pipe: &mut Pipe) {
        if let Some(find) = &self.case.find {
            let filter = self.selection(pipe, "find", find);
            pipe.stream.wrap(|rows| Stream::Select { rows, filter });
        }
    }

    fn explode(&mut self, pipe: &mut Pipe, written: &Written) {
        let list = written.expr.as_plain_path();
        let spec = &self.context.inputs.table(pipe.table).spec;
        let is_optional = self.unit.as_ref().is_some_and(|unit| spec.is_optional(&unit.field()));
        let is_list = list.clone().then(Op::HasElements { allows_null: is_optional });
        self.require(pipe, &Expectation::condition(format!("for: {}", written.text), &written.span, is_list));
        let list = self.bind_quietly(pipe, &list, View::Own);
        pipe.stream.wrap(|rows| Stream::Explode { rows, list });
        pipe.has_elements = true;
    }

    /// Puts each row beside the one ahead of it in its group.
    pub fn sequence(&mut self, pipe: &mut Pipe, guard: Option<&Expectation>) {
        let keys = &self.case.order_by;
        let order_guard = (!keys.is_empty()).then(|| OrderKey::guard("order_by", keys));
        if let Some(guard) = guard {
            self.require(pipe, guard);
        }
        if let Some(guard) = &order_guard {
            self.require(pipe, guard);
        }
        let by = self.by(pipe);

        // The check for a group whose values are of types that have no order among them.
        let mut on_mixed = None;
        if let Some(mut guard) = order_guard {
            guard.arguments.insert(0, Expr::literal(Value::from(Fault::DifferentTypes)));
            let test = self.test(pipe, &guard, Role::Implied, View::Own);
            on_mixed = Some(self.check(pipe, vec![test]));
        }

        let mut order = Vec::new();
        for key in keys {
            let value = self.bind_quietly(pipe, &key.written.expr, View::Own);
            order.push((value, key.descending));
        }
        pipe.stream.wrap(|rows| Stream::Sequence { rows, by, order, on_mixed });
    }
}
