//! Refuses a comparison of something with itself, which no output could fail.

use std::mem::discriminant;

use super::lexer::Parsed;
use super::parser::Parser;
use super::{Anchor, Arithmetic, Expr, Field, Op};

/// The functions that hold their first two arguments against each other.
const COMPARING: [&str; 9] =
    ["same", "starts_with", "ends_with", "similarity", "cosine", "ndcg", "recall_at", "reciprocal_rank", "overlap"];

impl Parser<'_> {
    pub(super) fn refuse_self_comparison(&self, start: usize, expr: &Expr) -> Parsed<()> {
        let is_itself = |other: &Expr| !other.is_constant() && self.are_same(&expr.operands()[0], other);
        let compares_with_itself = match expr {
            Expr::Apply(Op::Between, operands) => operands[1..].iter().all(is_itself),
            _ => compared(expr).iter().any(is_itself),
        };
        if !compares_with_itself {
            return Ok(());
        }
        let advice = if self.items.contains(&None) {
            "inside any() and all(), both `x` and `it.x` read the innermost element, and `$.x` reads the record; to \
             reach an outer element, name it, as in all(list, outer -> …)"
        } else {
            "for the earlier output write `baseline.x`, and to demand a value `x is not null`"
        };
        self.lexer.fail(start, format!("this compares something with itself, so it proves nothing; {advice}"))
    }

    fn are_same(&self, left: &Expr, right: &Expr) -> bool {
        let all_same = |left: &[Expr], right: &[Expr]| {
            left.len() == right.len() && left.iter().zip(right).all(|(left, right)| self.are_same(left, right))
        };
        match (left.bare(), right.bare()) {
            (Expr::Literal(left), Expr::Literal(right)) => left == right,
            (Expr::Param(left), Expr::Param(right)) => left == right,
            (Expr::Fact(left), Expr::Fact(right)) => left == right,
            (Expr::Field(left), Expr::Field(right)) => {
                left.side == right.side && left.path == right.path && self.anchor(left) == self.anchor(right)
            }
            (Expr::Aggregate(side, aggregate, left), Expr::Aggregate(other_side, other, right)) => {
                side == other_side && std::ptr::eq(*aggregate, *other) && all_same(left, right)
            }
            (Expr::Apply(op, left), Expr::Apply(other, right)) => are_same_ops(op, other) && all_same(left, right),
            _ => false,
        }
    }

    /// With no `for`, the unit is the record.
    fn anchor(&self, field: &Field) -> Anchor {
        if field.anchor == Anchor::Unit && !self.scope.has_elements { Anchor::Record } else { field.anchor }
    }
}

/// What `expr` holds its first operand against.
fn compared(expr: &Expr) -> &[Expr] {
    match expr {
        Expr::Apply(Op::In(_), operands) if let Expr::Apply(Op::List, items) = &operands[1] => items,
        Expr::Apply(Op::Compare(_) | Op::Contains, operands) => &operands[1..2],
        Expr::Apply(Op::Arithmetic(Arithmetic::Subtract | Arithmetic::Divide), operands) => &operands[1..],
        Expr::Apply(Op::Call(function, _), arguments) if COMPARING.contains(&function.name()) => &arguments[1..2],
        Expr::Aggregate(_, aggregate, arguments) if aggregate.kind.reads_pairs() => &arguments[1..2],
        _ => &[],
    }
}

fn are_same_ops(left: &Op, right: &Op) -> bool {
    match (left, right) {
        (Op::Compare(left), Op::Compare(right)) => left == right,
        (Op::Arithmetic(left), Op::Arithmetic(right)) => left == right,
        (Op::Is { test, negated }, Op::Is { test: other, negated: other_negated }) => {
            test == other && negated == other_negated
        }
        (Op::Call(left, _), Op::Call(right, _)) => std::ptr::eq(*left, *right),
        (Op::Fold { aggregate: left, .. }, Op::Fold { aggregate: right, .. }) => std::ptr::eq(*left, *right),
        (Op::Quantify { all: left }, Op::Quantify { all: right }) => left == right,
        (Op::Walk(left), Op::Walk(right)) => left == right,
        // A compiled regex has no equality, and its debug text is its source.
        (Op::Query(left), Op::Query(right)) => format!("{left:?}") == format!("{right:?}"),
        _ => discriminant(left) == discriminant(right),
    }
}
