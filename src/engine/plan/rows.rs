//! Builds the rows that a case judges: pair, explode, order and filter.

use super::bind::{Builder, Pipe, View};
use super::stream::Stream;
use super::{Check, Key, Level, Planned, Role, Shown, Test};
use crate::cases::{Expectation, Kind, OrderKey, texts};
use crate::engine::inputs::{BASELINE, OUTPUT};
use crate::expr::{Expr, Op, Side, Written, internal};
use crate::report::Redaction;
use crate::value::{Fault, Path, Value};

impl Builder<'_> {
    /// The number of an expectation. One that the case implies in several places is listed once.
    pub fn register(&mut self, expectation: &Expectation, role: Role) -> usize {
        let known = self.expectations.iter().position(|known| role != Role::Declared && known.text == expectation.text);
        known.unwrap_or_else(|| {
            self.expectations.push(Planned { text: expectation.text.clone(), span: expectation.span.clone(), role });
            self.expectations.len() - 1
        })
    }

    pub fn test(&mut self, pipe: &mut Pipe, expectation: &Expectation, role: Role, view: View) -> Test {
        let outer = std::mem::take(&mut self.shown);
        let arguments = expectation.arguments.iter().map(|argument| self.bind(pipe, argument, view)).collect();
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
        let redaction = self.redaction_of_units(pipe);
        Check {
            case: self.index,
            tests,
            key: self.key(pipe, pipe.table, &Side::Own),
            list,
            redaction,
            ..Check::default()
        }
    }

    /// The redacted paths as a rule sees them: from the element, under `for`.
    fn redaction_of_units(&self, pipe: &Pipe) -> Redaction {
        let whole = self.context.redaction(pipe.table);
        let Some(unit) = self.unit.as_ref().filter(|_| pipe.has_elements) else { return whole.clone() };
        let inside = whole.paths.iter().filter(|path| path.overlaps(&unit.path)).map(|path| {
            let below = path.names().skip(unit.path.names().count()).filter(|_| unit.is_exact);
            Path(below.flat_map(|name| Path::name(name).0).collect())
        });
        Redaction { paths: inside.collect(), everything: whole.everything }
    }

    pub fn by(&mut self, pipe: &mut Pipe) -> Vec<Expr> {
        self.case.by.iter().map(|by| self.bind_quietly(pipe, &by.expr, pipe.view)).collect()
    }

    /// The values of `by` under their names.
    pub fn group(&self, values: Vec<Expr>) -> Vec<Shown> {
        let shown = |(by, expr): (&Written, Expr)| Shown {
            label: by.text.clone(),
            expr,
            is_masked: self.is_secret(&by.expr),
            remark: None,
        };
        self.case.by.iter().zip(values).map(shown).collect()
    }

    /// Keeps the rows that `filter` is true of. One on which it ends in an error is a violation.
    pub fn select(&mut self, pipe: &mut Pipe, filter: &Expectation, counts_as: Option<Level>) {
        let mut test = self.test(pipe, filter, Role::Implied, pipe.view);
        if let (Kind::Unchanged(_), Some(Level::Filter)) = (&self.case.kind, counts_as) {
            let of_old = self.bind_quietly(pipe, &filter.arguments[0], View::OldFirst);
            test.arguments[0] = test.arguments[0].clone().or(of_old);
        }
        let condition = test
            .applies
            .take()
            .into_iter()
            .fold(test.arguments[0].clone(), |condition, applies| applies.and(condition));
        let on_error = Some(self.check(pipe, vec![test]));
        pipe.stream.wrap(|rows| Stream::Select { rows, condition, on_error, counts_as });
    }

    /// Sets aside the rows on which a key or group cannot be computed.
    pub fn refuse_errors(&mut self, pipe: &mut Pipe, word: &str, parts: &[Written]) {
        if parts.iter().any(|part| !matches!(part.expr.bare(), Expr::Field(_))) {
            let values = parts.iter().map(|part| part.expr.clone()).chain([Expr::literal(Value::Bool(true))]);
            let condition = Expr::call(&internal::UNLESS_ERROR, values.collect());
            self.select(
                pipe,
                &Expectation::condition(format!("{word}: {}", texts(parts)), &parts[0].span, condition),
                None,
            );
        }
    }

    /// The rows of a table, or with a view of pairs the output's beside the baseline's.
    pub fn start(&mut self, table: usize, view: View, multiset_key: Option<&Expr>) -> Pipe {
        let mut pipe = Pipe::scan(table);
        if view != View::Own {
            let paths = &self.context.inputs.table(OUTPUT).spec.key;
            let key = match multiset_key {
                Some(key) => Key::Values(vec![self.bind(&mut pipe, key, View::Own)]),
                None if paths.is_empty() => Key::Ordinal,
                None => Key::Values(
                    paths.iter().map(|path| self.record_field(&mut pipe, Side::Own, path, View::Own)).collect(),
                ),
            };
            let on_repeat = multiset_key.is_none().then(|| self.repeat_check(&mut pipe, BASELINE, &Side::Baseline));
            (pipe.stream, pipe.view) = (Stream::Pairs { key, on_repeat }, view);
        }
        pipe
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
            self.select(pipe, &written_as("when", when), Some(Level::Filter));
        }
    }

    pub fn apply_find(&mut self, pipe: &mut Pipe) {
        if let Some(find) = &self.case.find {
            self.select(pipe, &written_as("find", find), Some(Level::Filter));
        }
    }

    fn explode(&mut self, pipe: &mut Pipe, written: &Written) {
        let list = written.expr.as_plain_path();
        let optional = &self.context.inputs.table(pipe.table).spec.optional;
        let is_optional = self.unit.as_ref().is_some_and(|unit| optional.iter().any(|path| unit.path.is_within(path)));
        let is_list = list.clone().then(Op::HasElements { allows_null: is_optional });
        self.select(pipe, &Expectation::condition(format!("for: {}", written.text), &written.span, is_list), None);
        let list = self.bind_quietly(pipe, &list, View::Own);
        pipe.stream.wrap(|rows| Stream::Explode { rows, list });
        pipe.has_elements = true;
    }

    /// Puts each row beside the one ahead of it in its group.
    pub fn sequence(&mut self, pipe: &mut Pipe, guard: Option<&Expectation>) {
        let keys = &self.case.order_by;
        let order_guard = (!keys.is_empty()).then(|| OrderKey::guard("order_by", keys));
        guard.into_iter().chain(&order_guard).for_each(|guard| self.select(pipe, guard, None));
        self.refuse_errors(pipe, "by", &self.case.by);
        let on_mixed = order_guard.map(|mut guard| {
            guard.arguments.insert(0, Expr::literal(Value::from(Fault::DifferentTypes)));
            let test = self.test(pipe, &guard, Role::Implied, View::Own);
            self.check(pipe, vec![test])
        });
        let order =
            keys.iter().map(|key| (self.bind_quietly(pipe, &key.written.expr, View::Own), key.descending)).collect();
        let by = self.by(pipe);
        pipe.stream.wrap(|rows| Stream::Sequence { rows, by, order, on_mixed });
    }
}

fn written_as(word: &str, written: &Written) -> Expectation {
    Expectation::condition(format!("{word}: {}", written.text), &written.span, written.expr.clone())
}
