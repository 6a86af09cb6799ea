//! A named aggregate. Its name stands for its expression wherever it is used.

use super::{Expr, Op, Side, Written};
use crate::syntax::Invalid;

/// Metrics that each use the last one twice would double with every line.
const MAX_PARTS: usize = 5_000;
const MAX_DEPTH: usize = 256;

pub struct Metric {
    pub name: String,
    /// Its label is the name.
    pub own: Written,
    /// `None` if it reads other records than the one that it folds: the baseline's, or the one ahead.
    pub of_baseline: Option<Written>,
}

impl Metric {
    pub fn new(name: String, written: Written) -> Result<Metric, Invalid> {
        let mut parts = 0;
        written.expr.visit(&mut |part| parts += usize::from(!matches!(part, Expr::Literal(_))));
        if parts > MAX_PARTS || depth(&written.expr) > MAX_DEPTH {
            return Err(written
                .span
                .error("with the metrics that it uses, this passes the limit of 5,000 parts or 256 levels"));
        }

        // A lone aggregate is shown once, under the metric's name.
        let expr = written.expr.bare().clone().then(Op::Shown(name.clone()));
        let of_baseline = (!reads_other_records(&expr)).then(|| Written {
            expr: expr.on_side(&Side::Baseline).with_prefix("baseline."),
            text: format!("baseline.{name}"),
            span: written.span.clone(),
        });
        Ok(Metric { own: Written { expr, text: name.clone(), span: written.span }, name, of_baseline })
    }
}

fn depth(expr: &Expr) -> usize {
    1 + expr.operands().iter().map(depth).max().unwrap_or(0)
}

fn reads_other_records(expr: &Expr) -> bool {
    expr.reads_previous() || expr.reads_pair() || expr.folds_baseline()
}
