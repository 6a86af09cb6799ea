//! The grammar of operands: literals, params, fields and metrics.

use super::lexer::Parsed;
use super::parser::{Level, Parser};
use super::{Anchor, Expr, Metric, Op, Read, Side};
use crate::fold::Aggregate;
use crate::json::Query;
use crate::syntax::unknown;
use crate::value::{Number, Path, Step, Value};

/// Ahead of an aggregate or a metric, it lets a record be compared with all records.
const OVERALL: &str = "overall.";

impl<'t> Parser<'t> {
    pub(super) fn operand(&mut self) -> Parsed<Expr> {
        let start = self.lexer.start();
        if let Some(text) = self.text()? {
            Ok(Expr::literal(Value::Text(&text)))
        } else if let Some(digits) = self.lexer.number() {
            self.number(start, digits)
        } else if self.lexer.touch("(") {
            let inner = self.expression()?;
            self.lexer.expect(")")?;
            Ok(inner)
        } else if self.lexer.touch("[") {
            Ok(Expr::Apply(Op::List, self.list("]")?))
        } else if self.lexer.touch(":") {
            self.param(start)
        } else if self.lexer.rest().starts_with('$') {
            self.json_path(start)
        } else if self.lexer.rest().starts_with('`') {
            let name = self.lexer.name()?;
            self.field(start, Side::Own, Some(name))
        } else {
            self.named(start)
        }
    }

    fn text(&mut self) -> Parsed<Option<String>> {
        match self.lexer.quoted("'")? {
            Some(text) => Ok(Some(text)),
            None => self.lexer.quoted("\""),
        }
    }

    fn number(&mut self, start: usize, digits: &str) -> Parsed<Expr> {
        if !self.lexer.word().is_empty() {
            return self.lexer.fail(start, "this is no number; a name that starts with a digit goes in backticks");
        }
        let Some(number) = Number::parse(digits) else {
            return self.lexer.fail(start, "this number passes the limit of 1,000 digits or an exponent of 9,999");
        };
        let literal = Expr::literal(Value::Number(number));
        Ok(if self.lexer.touch("%") { literal.then(Op::Percent) } else { literal })
    }

    fn param(&mut self, start: usize) -> Parsed<Expr> {
        let name = self.lexer.name()?;
        if !self.scope.params.contains(&name.as_str()) {
            return self.lexer.fail(start, unknown("param", &name, self.scope.params));
        }
        Ok(Expr::Param(name))
    }

    fn json_path(&mut self, start: usize) -> Parsed<Expr> {
        let query = Query::parse(self.lexer.json_path()).or_else(|message| self.lexer.fail(start, message))?;
        let expr = match query.as_path().filter(|path| !path.0.contains(&Step::All)) {
            Some(path) => Expr::field(Side::Own, Anchor::Record, path),
            None => {
                let (names, rest) = query.split_names();
                Expr::field(Side::Own, Anchor::Record, names).then(Op::Query(rest))
            }
        };
        self.refuse_in_overall(start)?;
        Ok(self.shown(start, expr))
    }

    pub(super) fn shown(&self, start: usize, expr: Expr) -> Expr {
        expr.then(Op::Shown(self.label(start)))
    }

    pub(super) fn refuse_in_overall(&self, start: usize) -> Parsed<()> {
        let name = self.lexer.since(start);
        let metrics: Vec<&str> = self.scope.metrics.iter().map(|metric| metric.name.as_str()).collect();
        let message = match self.scope.level {
            Level::Record => return Ok(()),
            _ if let Some(near) = crate::syntax::nearest(name.trim_start_matches("baseline."), metrics) => {
                format!("`{name}` is neither an aggregate nor a metric; did you mean the metric `{near}`?")
            }
            Level::Whole => format!("`overall` judges aggregates; write one, such as max({name}), or use `each`"),
            Level::Groups | Level::Group => {
                format!(
                    "under `per`, an inner aggregate folds each group and an outer one the groups, as in mean(max({name}))"
                )
            }
        };
        self.lexer.fail(start, message)
    }

    /// The side that `word`, which has just been read, is the prefix of.
    fn side_of(&self, word: &str) -> Side {
        if !self.lexer.rest().starts_with('.') {
            Side::Own
        } else if self.scope.sources.contains(&word) {
            Side::Source(word.to_owned())
        } else if word.eq_ignore_ascii_case("previous") {
            Side::Previous
        } else if word.eq_ignore_ascii_case("baseline") {
            Side::Baseline
        } else {
            Side::Own
        }
    }

    fn named(&mut self, start: usize) -> Parsed<Expr> {
        let word = self.lexer.peek_word();
        for (name, value) in [("true", Value::Bool(true)), ("false", Value::Bool(false)), ("null", Value::Null)] {
            if self.lexer.keyword(name) {
                return Ok(Expr::literal(value));
            }
        }
        if !Step::is_plain_name(word) && !word.eq_ignore_ascii_case("it") {
            return self.lexer.fail_here("expected a field, a literal or a call");
        }
        if let Some(of_all) = self.of_all_records(start)? {
            return Ok(of_all);
        }
        self.lexer.word();
        let is_call = |parser: &Self| parser.lexer.rest().trim_start().starts_with('(');
        if let Some(outward) = self.items.iter().rev().position(|item| item.as_deref() == Some(word))
            && !is_call(self)
        {
            return Ok(Expr::field(Side::Own, Anchor::Item(outward), Path(self.lexer.steps()?)));
        }

        let side = self.side_of(word);
        let name = if side != Side::Own && self.lexer.touch(".") { self.lexer.name()? } else { word.to_owned() };
        if is_call(self) {
            return self.call(start, side, &name);
        }
        if let Some(metric) =
            self.metric(&name).filter(|_| self.scope.level != Level::Record && !self.reads_element(&side))
        {
            return self.use_of_metric(start, metric, &side);
        }
        if !name.eq_ignore_ascii_case("it") {
            return self.field(start, side, Some(name));
        }
        if self.scope.has_columns && !self.reads_element(&side) && !self.lexer.since(start).ends_with('`') {
            return self.column(start, side);
        }
        let is_element =
            (self.items.contains(&None) || self.scope.has_elements) && matches!(side, Side::Own | Side::Previous);
        self.field(start, side, (!is_element).then_some(name))
    }

    /// Whether a name is read from the element of an `any` or `all` that has not named it.
    fn reads_element(&self, side: &Side) -> bool {
        *side == Side::Own && self.items.contains(&None)
    }

    fn metric(&self, name: &str) -> Option<&'t Metric> {
        self.scope.metrics.iter().find(|metric| metric.name == name)
    }

    fn use_of_metric(&self, start: usize, metric: &Metric, side: &Side) -> Parsed<Expr> {
        let expr = match (side, &metric.of_baseline) {
            (Side::Own, _) => &metric.own.expr,
            (Side::Baseline, Some(of_baseline)) => &of_baseline.expr,
            (Side::Baseline, None) => {
                return self.lexer.fail(
                    start,
                    format!(
                        "the metric `{}` reads the baseline or `previous.` itself, so the baseline has none",
                        metric.name
                    ),
                );
            }
            _ => return self.lexer.fail(start, "a metric is of the output, or with `baseline.` of the baseline"),
        };
        let is_its_name = |read: &Read| read.path == Path::name(&metric.name);
        if self.scope.level == Level::Group && expr.reads(None).iter().any(is_its_name) {
            return self.lexer.fail(start, "this is both a metric and a field; give the metric another name");
        }
        let Some(name) = expr.label().filter(|_| self.scope.level == Level::Groups) else { return Ok(expr.clone()) };
        // Its parts fold records, and must not be taken for aggregates of groups that are written the same.
        Ok(expr.bare().with_prefix(OVERALL).then(Op::Shown(name.to_owned())))
    }

    /// `overall.mean(x)` or `overall.METRIC`. Anything else after `overall.` is a field.
    fn of_all_records(&mut self, start: usize) -> Parsed<Option<Expr>> {
        if self.scope.level != Level::Record || self.scope.sources.contains(&"overall") || !self.lexer.touch(OVERALL) {
            return Ok(None);
        }
        let name = self.lexer.word();
        if let Some(aggregate) = Aggregate::named(name).filter(|_| self.lexer.rest().trim_start().starts_with('(')) {
            self.lexer.expect("(")?;
            return self.aggregate_over_records(start, Side::Own, aggregate).map(Some);
        }
        let metric = self.metric(name).map(|metric| metric.own.expr.with_prefix(OVERALL));
        if metric.is_none() {
            self.lexer.at = start;
        }
        Ok(metric)
    }

    /// Follows an `it` that stands for a column.
    fn column(&mut self, start: usize, side: Side) -> Parsed<Expr> {
        self.column_marks.push(self.lexer.at - "it".len());
        let path = Path(self.lexer.steps()?);
        self.refuse_in_overall(start)?;
        Ok(self.shown(start, Expr::field(side, Anchor::Column, path)))
    }

    fn field(&mut self, start: usize, side: Side, name: Option<String>) -> Parsed<Expr> {
        let mut path = name.map_or_else(Path::default, |name| Path::name(&name));
        path.0.extend(self.lexer.steps()?);
        if self.lexer.rest().starts_with('(') {
            let prefix = path.names().next().unwrap_or_default();
            return self.lexer.fail(start, unknown("source", prefix, &[self.scope.sources, &["baseline"]].concat()));
        }
        if let Some(outward) = self.items.iter().rev().position(Option::is_none).filter(|_| side == Side::Own) {
            return Ok(Expr::field(side, Anchor::Item(outward), path));
        }
        self.refuse_in_overall(start)?;
        Ok(self.shown(start, Expr::field(side, Anchor::Unit, path)))
    }
}
