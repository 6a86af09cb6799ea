//! Plans the values of the metrics. A case that computes one anyway shows it too, so that nothing is folded twice.

use super::builder::Builder;
use super::checks::bind_test;
use super::pipe::{Pipe, View};
use super::{Plan, Role, Test};
use crate::cases::Expectation;
use crate::expr::{Expr, internal};
use crate::suite::{Case, Gauge};
use crate::value::Value;

/// Where the value of a gauge is found once the run is over.
#[derive(Clone, Copy)]
pub struct GaugePlace {
    pub case: usize,
    pub expectation: usize,
}

/// Whether the case folds all records of the output and nothing else, as a metric does.
fn folds_all(case: &Case) -> bool {
    let is_narrowed = case.filters().chain(case.grouping()).chain(&case.elements).next().is_some();
    !is_narrowed && case.source.is_none() && !case.is_paired() && !case.is_sequence()
}

fn computes(case: &Case, gauge: &Gauge) -> bool {
    let is_use = |part: &Expr| part.label() == Some(&gauge.case.id) && part.has_aggregate();
    case.kind.written().into_iter().any(|written| uses(&written.expr, &is_use))
}

/// Inside an aggregate's arguments, the rows are others.
fn uses(expr: &Expr, is_use: &impl Fn(&Expr) -> bool) -> bool {
    is_use(expr) || matches!(expr, Expr::Apply(_, operands) if operands.iter().any(|operand| uses(operand, is_use)))
}

/// A test that judges nothing and only observes, for each gauge that this case is the first to compute.
pub fn observers(builder: &mut Builder<'_>, plan: &mut Plan, pipe: &mut Pipe) -> Vec<Test> {
    let case = builder.case;
    let may_share = folds_all(case);
    let mut tests = Vec::new();
    for (number, gauge) in builder.context.suite.gauges.iter().enumerate() {
        let is_own = std::ptr::eq(case, &gauge.case);
        if plan.gauges.contains_key(&number) || !(is_own || may_share && computes(case, gauge)) {
            continue;
        }
        let written = gauge.case.kind.written()[0];
        let mut expectation =
            Expectation::condition(format!("metrics: {}", written.text), &written.span, written.expr.clone());
        expectation.applies = Some(Expr::literal(Value::Bool(false)));
        let mut test = bind_test(builder, pipe, &expectation, Role::Gauge, View::Own);
        // An error in the value is then noted, and its not being a condition is not.
        test.arguments.push(Expr::literal(Value::Bool(true)));
        test.arguments = vec![Expr::call(&internal::UNLESS_ERROR, test.arguments)];
        plan.gauges.insert(number, GaugePlace { case: builder.index, expectation: test.expectation });
        tests.push(test);
    }
    tests
}
