//! Plans checks: the tests on some rows, and the key and group by which a report names those rows.

use super::bind::{bind_all, bind_quietly, label, record_field};
use super::builder::Builder;
use super::pipe::{Pipe, View};
use super::{Check, Filter, Role, Shown, Test};
use crate::cases::Expectation;
use crate::expr::{Expr, Side, Written};
use crate::report::Redactor;
use crate::value::Value;

pub fn bind_test(
    builder: &mut Builder<'_>,
    pipe: &mut Pipe,
    expectation: &Expectation,
    role: Role,
    view: View,
) -> Test {
    let outer = std::mem::take(&mut builder.shown);
    let arguments = bind_all(builder, pipe, &expectation.arguments, view);
    let applies = expectation.applies.as_ref().map(|applies| bind_quietly(builder, pipe, applies, view));
    let shown = std::mem::replace(&mut builder.shown, outer);
    let rule = expectation.rule.clone();
    Test { expectation: builder.register(expectation, role), arguments, rule, applies, shortfall: None, shown }
}

/// A check of these rows, with their key and place.
pub fn check_of(builder: &mut Builder<'_>, pipe: &mut Pipe, tests: Vec<Test>) -> Check {
    let list = builder.case.elements.as_ref().filter(|_| pipe.has_elements).map(|list| list.text.clone());
    let redactor = redactor_of_units(builder, pipe);
    Check {
        case: builder.index,
        tests,
        key: key_labels(builder, pipe, pipe.table, &Side::Own),
        list,
        redactor,
        ..Check::default()
    }
}

/// The redacted paths as a rule sees them: from the element, under `for`.
fn redactor_of_units(builder: &Builder<'_>, pipe: &Pipe) -> Redactor {
    let whole = builder.context.inputs.redactor_of(pipe.table);
    match builder.unit.as_ref().filter(|_| pipe.has_elements) {
        Some(unit) if unit.is_exact() => whole.below(&unit.field(), true),
        Some(unit) => whole.below(&unit.path, false),
        None => whole.clone(),
    }
}

/// The values of `by` under their names. They may come from any table that is folded.
pub fn group_labels(builder: &Builder<'_>, values: Vec<Expr>) -> Vec<Shown> {
    let own = builder.context.table_of(builder.case, &Side::Own);
    let own = Pipe { has_elements: builder.unit.is_some(), ..Pipe::scan(own) };
    let pipes: Vec<Pipe> =
        builder.context.folded_sources(builder.case).into_iter().map(Pipe::scan).chain([own]).collect();
    let shown = |(by, expr): (&Written, Expr)| Shown {
        label: by.text.clone(),
        expr,
        clearance: Redactor::clear_together(pipes.iter().map(|pipe| builder.clearance(pipe, &by.expr))),
        remark: None,
    };
    builder.case.by.iter().zip(values).map(shown).collect()
}

/// Keeps the rows that the test is true of. One on which it ends in an error is a violation.
pub fn filter_by(builder: &mut Builder<'_>, pipe: &mut Pipe, mut test: Test) -> Filter {
    let holds = test.arguments[0].clone();
    let condition = match test.applies.take() {
        Some(applies) => applies.and(holds),
        None => holds,
    };
    let on_error = Some(check_of(builder, pipe, vec![test]));
    Filter { condition, on_error, is_selection: false, near_misses: None, unknown: None }
}

/// The check that takes the records of `table` which repeat a key. `side` is how the rows read that table.
pub fn repeat_check(builder: &mut Builder<'_>, pipe: &mut Pipe, table: usize, side: &Side) -> Check {
    let name = &builder.context.inputs.table(table).name;
    let text = if *side == Side::Baseline { "the baseline".to_owned() } else { format!("the source {name}") };
    let never = Expectation::condition(text, &builder.case.span, Expr::literal(Value::Bool(false)));
    let tests = vec![bind_test(builder, pipe, &never, Role::Pairing, View::Own)];
    Check {
        case: builder.index,
        tests,
        key: key_labels(builder, pipe, table, side),
        is_aside: true,
        ..Check::default()
    }
}

/// The key by which a record of `table` is named.
fn key_labels(builder: &mut Builder<'_>, pipe: &mut Pipe, table: usize, side: &Side) -> Vec<Shown> {
    let context = builder.context;
    let mut parts = Vec::new();
    for path in &context.inputs.table(table).spec.key {
        let expr = record_field(builder, pipe, side.clone(), path, pipe.view);
        let clearance = context.inputs.redactor_of(table).clear(path);
        parts.push(Shown { label: label(path), expr, clearance, remark: None });
    }
    parts
}
