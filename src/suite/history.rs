//! The `history` key, and the source that it brings.

use super::{Case, InputSpec, Origin, Source};
use crate::expr::{Expr, Op, Side, Written};
use crate::syntax::{Invalid, Mapping, Node, unknown};

/// The source's name.
pub const HISTORY: &str = "history";
pub const HISTORY_KEYS: [&str; 2] = ["runs", "at_least"];
/// Fewer runs than this have no useful median.
const USUAL_LEAST: usize = 3;

/// How many earlier runs the source has at most, and how many a case needs.
#[derive(Clone, Copy)]
pub struct Window {
    pub runs: usize,
    pub at_least: usize,
}

impl Window {
    pub(super) fn parse(node: &Node) -> Result<Window, Invalid> {
        let keys = Mapping::new(node, &HISTORY_KEYS)?;
        let count = |node: &Node| {
            let count = node.text()?.parse().ok().filter(|count| *count > 0);
            count.ok_or_else(|| node.span.error("expected a number of runs, which is 1 or more"))
        };
        let runs = count(keys.require("runs")?)?;
        let at_least = keys.read("at_least", count)?.unwrap_or(USUAL_LEAST.min(runs));
        if at_least > runs {
            return Err(keys.error("at_least", "`at_least` is more than `runs`, so no case would ever apply"));
        }
        Ok(Window { runs, at_least })
    }
}

/// An earlier run may lack a metric, so none is required.
pub(super) fn source(metrics: Option<&Node>) -> Result<Source, Invalid> {
    let mut optional = Vec::new();
    for (name, _) in metrics.map(Node::entries).transpose()?.into_iter().flatten() {
        optional.push(crate::value::Path::name(name.text()?));
    }
    let spec = InputSpec { optional, allow_empty: true, ..InputSpec::default() };
    Ok(Source { name: HISTORY.to_owned(), origin: Origin::History, joins_on: Vec::new(), spec })
}

fn reads_history(expr: &Expr) -> bool {
    expr.any(&|part| matches!(part, Expr::Aggregate(Side::Source(name), ..) if name == HISTORY))
}

/// What a condition demands whatever the history says.
fn without_history(condition: &Expr) -> Option<Expr> {
    match condition.bare() {
        _ if !reads_history(condition) => Some(condition.clone()),
        Expr::Apply(Op::And, parts) => parts.iter().filter_map(without_history).reduce(Expr::and),
        _ => None,
    }
}

impl Case {
    /// The same case with only the conditions that can be judged with no history, if it has any.
    pub fn without_history(&self) -> Option<Case> {
        let remainder = |written: &Written| Some(Written { expr: without_history(&written.expr)?, ..written.clone() });
        let conditions: Vec<Written> = self.kind.written().into_iter().filter_map(remainder).collect();
        let kind = self.kind.with_conditions(conditions).filter(|kind| !kind.written().is_empty())?;
        Some(Case { kind, ..self.clone() }).filter(|case| !case.reads_source(HISTORY))
    }

    /// The fields that it reads of the history's records.
    pub fn fields_of_history(&self) -> Vec<String> {
        let is_of_history = |side: &Side| match side {
            Side::Source(name) => name == HISTORY,
            Side::Own | Side::Previous => self.source.as_deref() == Some(HISTORY),
            Side::Baseline => false,
        };
        let reads =
            self.written().flat_map(|written| written.expr.reads(None)).filter(|read| is_of_history(&read.side));
        reads.filter_map(|read| read.path.names().next().map(str::to_owned)).collect()
    }
}

/// A case that reads another field would wait for ever for runs that have it.
pub(super) fn require_metrics(case: &Case, metrics: &[&str]) -> Result<(), Invalid> {
    let folds_history = case.written().any(|written| reads_history(&written.expr));
    if let Some(group) = case.grouping().next().filter(|_| folds_history) {
        let error = group.span.error("the history has one record for each run, so it has no such groups");
        return Err(error.help("give each group a metric of its own, as in `eu_rows: count_if(region = 'eu')`"));
    }
    let Some(field) = case.fields_of_history().into_iter().find(|field| !metrics.contains(&field.as_str())) else {
        return Ok(());
    };
    let error = case.span.error(unknown("metric", &field, metrics));
    Err(error.help("the fields of `history` are the suite's metrics, as in `metrics: {rows: count()}`"))
}
