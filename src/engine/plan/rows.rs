//! Builds the rows that a case judges: pair, explode, order and filter.

use super::bind::{bind, bind_quietly};
use super::builder::Builder;
use super::checks::{bind_test, check_of, filter_by, repeat_check};
use super::keys::{group_key, sides_by_key};
use super::pipe::{Pipe, View};
use super::stream::Stream;
use super::{Counter, Filter, Join, Key, Pairing, Role};
use crate::batch::Slot;
use crate::cases::{Expectation, OrderKey};
use crate::engine::inputs::{BASELINE, OUTPUT};
use crate::engine::ledger::Account;
use crate::expr::{Expr, Fact, Op, Side, Written};
use crate::value::{Fault, Value};

/// Sets aside the rows that break what the case implies. It is never unknown, so no row goes unseen.
fn require(builder: &mut Builder<'_>, pipe: &mut Pipe, implied: &Expectation) {
    let test = bind_test(builder, pipe, implied, Role::Implied, pipe.view);
    let filter = filter_by(builder, pipe, test);
    pipe.stream.wrap(|rows| Stream::Select { rows, filter });
}

/// The filter for `when` or `find`.
fn selection_filter(builder: &mut Builder<'_>, pipe: &mut Pipe, word: &str, written: &Written) -> Filter {
    let text = format!("{word}: {}", written.text);
    let expectation = Expectation::condition(text, &written.span, written.expr.clone());
    let mut test = bind_test(builder, pipe, &expectation, Role::Implied, pipe.view);
    if builder.case.kind.comparison().is_some() && pipe.view != View::Own {
        let of_old = bind_quietly(builder, pipe, &written.expr, View::OldFirst);
        test.arguments[0] = test.arguments[0].clone().or(of_old);
    }
    Filter { is_selection: true, ..filter_by(builder, pipe, test) }
}

fn apply_when(builder: &mut Builder<'_>, pipe: &mut Pipe, when: &Written) {
    let mut filter = selection_filter(builder, pipe, "when", when);
    if let Some(expr) = filter.condition.relaxed() {
        let account = builder.open(Account::NearMisses);
        filter.near_misses = Some(Counter { account, expr });
    }
    let undeclared = builder.undeclared_null(pipe, &when.expr);
    filter.unknown = Some(builder.open(Account::UnknownWhen { undeclared }));
    pipe.stream.wrap(|rows| Stream::Select { rows, filter });
}

/// Where both new and lost records are allowed, a selection may hold nothing else.
pub fn count_unpaired(builder: &mut Builder<'_>, pipe: &mut Pipe) {
    let mut counter = |account: Account, lacking: Fact| {
        let one_if_absent =
            Expr::Slot(lacking as Slot).choose(Expr::literal(Value::integer(0)), Expr::literal(Value::integer(1)));
        Counter { account: builder.open(account), expr: one_if_absent }
    };
    let lost = counter(Account::SelectedLost, Fact::InOutput);
    let new = counter(Account::SelectedNew { lost: lost.account }, Fact::InBaseline);
    for counter in [lost, new] {
        pipe.stream.wrap(|rows| Stream::Count { rows, counter });
    }
}

/// The rows of a table, or with a view of pairs the output's beside the baseline's.
pub fn start_rows(builder: &mut Builder<'_>, table: usize, view: View) -> Pipe {
    let mut pipe = Pipe::scan(table);
    if view != View::Own {
        let sides = sides_by_key(builder).into();
        let on_repeat = repeat_check(builder, &mut pipe, BASELINE, &Side::Baseline);
        let pairing = Pairing::ByKey(Box::new(Join { on_repeat, account: builder.open(Account::Pairs) }));
        pipe.stream = Stream::Pairs { sides, pairing };
        pipe.view = view;
    }
    pipe
}

/// The records that `when` and `find` select on each side, paired as multisets of this key.
pub fn start_multisets(builder: &mut Builder<'_>, key: &Expr) -> Pipe {
    let sides = [OUTPUT, BASELINE].map(|table| {
        let mut side = Pipe::scan(table);
        narrow(builder, &mut side, None);
        apply_find(builder, &mut side);
        let key = bind(builder, &mut side, key, View::Own);
        (side.stream, Key::Values(vec![key]))
    });
    let stream = Stream::Pairs { sides: sides.into(), pairing: Pairing::Multisets };
    Pipe { stream, view: View::NewFirst, ..Pipe::scan(OUTPUT) }
}

/// Applies `for`, then the order if the case reads `previous.`, and then `when`.
pub fn narrow(builder: &mut Builder<'_>, pipe: &mut Pipe, sequence_guard: Option<&Expectation>) {
    if let Some(list) = &builder.case.elements {
        apply_for(builder, pipe, list);
    }
    if builder.case.reads_previous() {
        apply_order(builder, pipe, sequence_guard);
    }
    if let Some(when) = &builder.case.when {
        apply_when(builder, pipe, when);
    }
}

pub fn apply_find(builder: &mut Builder<'_>, pipe: &mut Pipe) {
    if let Some(find) = &builder.case.find {
        let filter = selection_filter(builder, pipe, "find", find);
        pipe.stream.wrap(|rows| Stream::Select { rows, filter });
    }
}

fn apply_for(builder: &mut Builder<'_>, pipe: &mut Pipe, written: &Written) {
    let list = written.expr.as_plain_path();
    let spec = &builder.context.inputs.table(pipe.table).spec;
    let is_optional = builder.unit.as_ref().is_some_and(|unit| spec.is_optional(&unit.field()));
    let is_list = list.clone().then(Op::HasElements { allows_null: is_optional });
    require(builder, pipe, &Expectation::condition(format!("for: {}", written.text), &written.span, is_list));
    let list = bind_quietly(builder, pipe, &list, View::Own);
    pipe.stream.wrap(|rows| Stream::Explode { rows, list });
    pipe.has_elements = true;
}

/// Puts each row beside the one ahead of it in its group.
pub fn apply_order(builder: &mut Builder<'_>, pipe: &mut Pipe, guard: Option<&Expectation>) {
    let keys = &builder.case.order_by;
    let order_guard = (!keys.is_empty()).then(|| OrderKey::guard("order_by", keys));
    if let Some(guard) = guard {
        require(builder, pipe, guard);
    }
    if let Some(guard) = &order_guard {
        require(builder, pipe, guard);
    }
    let by = group_key(builder, pipe);

    // The check for a group whose values are of types that have no order among them.
    let mut on_mixed = None;
    if let Some(mut guard) = order_guard {
        guard.arguments.insert(0, Expr::literal(Value::from(Fault::DifferentTypes)));
        let test = bind_test(builder, pipe, &guard, Role::Implied, View::Own);
        on_mixed = Some(check_of(builder, pipe, vec![test]));
    }

    let mut order = Vec::new();
    for key in keys {
        let value = bind_quietly(builder, pipe, &key.written.expr, View::Own);
        order.push((value, key.descending));
    }
    pipe.stream.wrap(|rows| Stream::Sequence { rows, by, order, on_mixed });
}
