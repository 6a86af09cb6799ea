//! The same expression, about another record, another table or another column.

use super::{Anchor, Expr, Field, Op, Side, Written};
use crate::value::Path;

/// Stands for the column in the text and the labels of an expression under `columns`.
pub const COLUMN_MARK: &str = "\u{fffc}";

impl Expr {
    fn with_operands(&self, change: impl Fn(&Expr) -> Expr) -> Expr {
        match self {
            Expr::Apply(op, operands) => Expr::Apply(op.clone(), operands.iter().map(change).collect()),
            Expr::Aggregate(side, aggregate, arguments) => {
                Expr::Aggregate(side.clone(), aggregate, arguments.iter().map(change).collect())
            }
            _ => self.clone(),
        }
    }

    /// Read from the record ahead.
    pub fn on_previous(&self) -> Expr {
        match self {
            Expr::Field(field) if !matches!(field.anchor, Anchor::Item(_)) => {
                Expr::Field(Field { side: Side::Previous, ..field.clone() })
            }
            Expr::Apply(Op::Shown(label), inner) => inner[0].on_previous().then(Op::Shown(format!("previous.{label}"))),
            Expr::Apply(..) => self.with_operands(Expr::on_previous),
            _ => self.clone(),
        }
    }

    /// With the output's aggregates taken of `side` instead.
    pub fn on_side(&self, side: &Side) -> Expr {
        match self.with_operands(|operand| operand.on_side(side)) {
            Expr::Aggregate(Side::Own, aggregate, arguments) => Expr::Aggregate(side.clone(), aggregate, arguments),
            other => other,
        }
    }

    /// With a prefix on the label of each part that has an aggregate.
    pub fn with_prefix(&self, prefix: &str) -> Expr {
        match self {
            Expr::Apply(Op::Shown(label), inner) if self.has_aggregate() => {
                inner[0].with_prefix(prefix).then(Op::Shown(format!("{prefix}{label}")))
            }
            Expr::Apply(..) => self.with_operands(|operand| operand.with_prefix(prefix)),
            _ => self.clone(),
        }
    }

    fn for_column(&self, column: &Path, name: &str) -> Expr {
        match self.with_operands(|operand| operand.for_column(column, name)) {
            Expr::Field(Field { side, anchor: Anchor::Column, path, .. }) => {
                Expr::field(side, Anchor::Record, column.join(&path.0))
            }
            Expr::Apply(Op::Shown(label), inner) => Expr::Apply(Op::Shown(label.replace(COLUMN_MARK, name)), inner),
            other => other,
        }
    }
}

impl Written {
    /// With this column in the place of `it`.
    pub fn for_column(&self, column: &Path) -> Written {
        let name = column.to_string();
        let text = self.text.replace(COLUMN_MARK, &name);
        Written { expr: self.expr.for_column(column, &name), text, span: self.span.clone() }
    }

    /// As the suite has it, for a case that has no column to judge.
    pub fn for_no_column(&self) -> Written {
        Written { text: self.text.replace(COLUMN_MARK, "it"), ..self.clone() }
    }
}
