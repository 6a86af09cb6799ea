//! How badly a group misses a condition, so that the worst can be shown first.

use crate::expr::{Arithmetic, Comparison, Expr, Function, Op};
use crate::value::Value;

/// A number that is greater for a group that is further off, if the condition has a distance.
pub fn of(condition: &Expr) -> Option<Expr> {
    let Expr::Apply(op, operands) = condition.bare() else { return None };
    match (op, &operands[..]) {
        // The bound would swallow the digits of a tiny value, such as a p-value.
        (Op::Compare(Comparison::Greater | Comparison::AtLeast), [value, bound]) if bound.is_constant() => {
            Some(minus(&Expr::literal(Value::integer(0)), value))
        }
        (Op::Or, [.., last]) => of(last),
        _ => distance(condition),
    }
}

/// It is positive where the condition is false, tolerances aside.
fn distance(condition: &Expr) -> Option<Expr> {
    let Expr::Apply(op, operands) = condition.bare() else { return None };
    match (op, &operands[..]) {
        (Op::Compare(comparison), [left, right, tolerances @ ..]) => {
            let gap = match comparison {
                Comparison::Less | Comparison::AtMost => minus(left, right),
                Comparison::Greater | Comparison::AtLeast => minus(right, left),
                Comparison::Equal => call("abs", vec![minus(left, right)]),
                Comparison::NotEqual => return None,
            };
            let is_relative =
                tolerances.iter().any(|tolerance| matches!(tolerance.bare(), Expr::Apply(Op::Percent, _)));
            Some(if is_relative { relative(gap, right) } else { gap })
        }
        (Op::Between, [value, low, high]) => Some(call("greatest", vec![minus(low, value), minus(value, high)])),
        (Op::And, _) => Some(call("greatest", operands.iter().map(distance).collect::<Option<_>>()?)),
        (Op::Or, [.., last]) => distance(last),
        (Op::Not, [opposite]) => Some(minus(&Expr::literal(Value::integer(0)), &distance(opposite)?)),
        _ => None,
    }
}

/// Any gap from 0 is a very large share of it.
fn relative(gap: Expr, whole: &Expr) -> Expr {
    let tiny = Expr::literal(Value::Cell("1e-30"));
    let size = call("greatest", vec![call("abs", vec![whole.clone()]), tiny]);
    Expr::Apply(Op::Arithmetic(Arithmetic::Divide), vec![gap, size])
}

fn minus(left: &Expr, right: &Expr) -> Expr {
    Expr::Apply(Op::Arithmetic(Arithmetic::Subtract), vec![left.clone(), right.clone()])
}

fn call(name: &str, arguments: Vec<Expr>) -> Expr {
    Expr::call(Function::named(name).expect("these functions exist"), arguments)
}
