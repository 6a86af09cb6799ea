//! The grammar of operands: literals, fields and calls.

use std::ops::RangeInclusive;

use super::lexer::Parsed;
use super::parser::Parser;
use super::{Anchor, Expr, FUNCTIONS, Fact, Function, Op, Pattern, Side};
use crate::fold::{AGGREGATES, Aggregate, Kind};
use crate::json::Query;
use crate::syntax::unknown;
use crate::value::{Arena, Number, Path, Step, Value};

const SPECIAL_CALLS: [&str; 5] = ["any", "all", "paired", "file", "position"];

impl Parser<'_> {
    pub(super) fn operand(&mut self) -> Parsed<Expr> {
        let start = self.lexer.start();
        if let Some(text) = self.lexer.quoted("'")?.map_or_else(|| self.lexer.quoted("\""), |text| Ok(Some(text)))? {
            Ok(Expr::literal(Value::Text(&text)))
        } else if let Some(digits) = self.lexer.number() {
            self.number(start, digits)
        } else if self.lexer.touch("(") {
            let inner = self.expression()?;
            self.lexer.expect(")").map(|()| inner)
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
        match self.scope.params.contains(&name.as_str()) {
            true => Ok(Expr::Param(name)),
            false => self.lexer.fail(start, unknown("param", &name, self.scope.params)),
        }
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

    fn shown(&self, start: usize, expr: Expr) -> Expr {
        expr.then(Op::Shown(self.lexer.since(start).to_owned()))
    }

    fn refuse_in_overall(&self, start: usize) -> Parsed<()> {
        let name = self.lexer.since(start);
        match self.scope.is_overall {
            true => self
                .lexer
                .fail(start, format!("`overall` judges aggregates; write one, such as max({name}), or use `each`")),
            false => Ok(()),
        }
    }

    fn named(&mut self, start: usize) -> Parsed<Expr> {
        let word = self.lexer.peek_word();
        let literal = [("true", Value::Bool(true)), ("false", Value::Bool(false)), ("null", Value::Null)];
        if let Some((_, value)) = literal.iter().find(|(name, _)| self.lexer.keyword(name)) {
            return Ok(Expr::literal(*value));
        }
        if !Step::is_plain_name(word) && !word.eq_ignore_ascii_case("it") {
            return self.lexer.fail_here("expected a field, a literal or a call");
        }
        self.lexer.word();
        let side = match word {
            _ if !self.lexer.rest().starts_with('.') => Side::Own,
            _ if self.scope.sources.contains(&word) => Side::Source(word.to_owned()),
            _ if word.eq_ignore_ascii_case("previous") => Side::Previous,
            _ if word.eq_ignore_ascii_case("baseline") => Side::Baseline,
            _ => Side::Own,
        };
        let name = if side != Side::Own && self.lexer.touch(".") { self.lexer.name()? } else { word.to_owned() };
        if self.lexer.rest().trim_start().starts_with('(') {
            return self.call(start, side, &name);
        }
        let is_it = name.eq_ignore_ascii_case("it")
            && (self.has_item || self.scope.has_elements)
            && matches!(side, Side::Own | Side::Previous);
        self.field(start, side, (!is_it).then_some(name))
    }

    fn field(&mut self, start: usize, side: Side, name: Option<String>) -> Parsed<Expr> {
        let path = Path(name.into_iter().map(Step::Name).chain(self.lexer.steps()?).collect());
        if self.lexer.rest().starts_with('(') {
            let prefix = path.names().next().unwrap_or_default();
            return self.lexer.fail(start, unknown("source", prefix, &[self.scope.sources, &["baseline"]].concat()));
        }
        if self.has_item && side == Side::Own {
            return Ok(Expr::field(side, Anchor::Item, path));
        }
        self.refuse_in_overall(start)?;
        Ok(self.shown(start, Expr::field(side, Anchor::Unit, path)))
    }

    fn call(&mut self, start: usize, side: Side, name: &str) -> Parsed<Expr> {
        let name_end = self.lexer.at;
        self.lexer.expect("(")?;
        if let Some(aggregate) = Aggregate::named(name) {
            return self.aggregate(start, side, aggregate);
        }
        let name = name.to_lowercase();
        match (Function::named(&name), name.as_str()) {
            _ if side != Side::Own => {
                self.lexer.at = name_end;
                self.lexer.fail(start, unknown("aggregate", &name, &AGGREGATES.each_ref().map(Aggregate::name)))
            }
            (Some(function), _) => {
                let arguments = self.list(")")?;
                self.check_arity(start, function.usage, &function.arity, &arguments)?;
                let call = self.checked_call(start, function, arguments)?;
                self.refuse_self_comparison(start, &call)?;
                let steps = self.lexer.steps()?;
                Ok(if steps.is_empty() { call } else { self.shown_unless_item(start, call.walk(&steps)) })
            }
            (None, "any" | "all") => self.quantifier(name == "all"),
            (None, "paired" | "file" | "position") => self.fact(start, &name),
            (None, _) => {
                self.lexer.at = name_end;
                let known = FUNCTIONS
                    .iter()
                    .map(Function::name)
                    .chain(AGGREGATES.iter().map(Aggregate::name))
                    .chain(SPECIAL_CALLS);
                let meant = [("avg", "mean"), ("length", "len"), ("std", "stddev"), ("percentile", "quantile")]
                    .into_iter()
                    .find(|(other, _)| *other == name);
                let message = meant.map(|(_, ours)| format!("unknown function `{name}`; did you mean `{ours}`?"));
                self.lexer
                    .fail(start, message.unwrap_or_else(|| unknown("function", &name, &known.collect::<Vec<_>>())))
            }
        }
    }

    fn shown_unless_item(&self, start: usize, expr: Expr) -> Expr {
        if self.has_item { expr } else { self.shown(start, expr) }
    }

    fn check_arity(&self, start: usize, usage: &str, arity: &RangeInclusive<usize>, arguments: &[Expr]) -> Parsed<()> {
        if arity.contains(&arguments.len()) {
            Ok(())
        } else {
            self.lexer.fail(start, format!("wrong number of arguments; write {usage}"))
        }
    }

    /// A call whose regex, if it takes one and that is a literal, is valid.
    pub(super) fn checked_call(&self, start: usize, function: &'static Function, arguments: Vec<Expr>) -> Parsed<Expr> {
        let arena = Arena::new();
        let pattern =
            match arguments.get(1).filter(|_| function.takes_pattern).and_then(|pattern| pattern.constant(&arena)) {
                Some(Value::Text(source)) => {
                    Some(Pattern::new(source).or_else(|message| self.lexer.fail(start, message))?.into())
                }
                Some(_) => return self.lexer.fail(start, "a regex is text, as in '^[0-9]+$'"),
                None => None,
            };
        Ok(Expr::Apply(Op::Call(function, pattern), arguments))
    }

    fn fact(&mut self, start: usize, name: &str) -> Parsed<Expr> {
        self.lexer.expect(")")?;
        self.refuse_in_overall(start)?;
        let fact = match name {
            "paired" => Expr::Fact(Fact::InOutput).and(Expr::Fact(Fact::InBaseline)),
            "file" => Expr::Fact(Fact::File),
            _ => Expr::Apply(Op::Position, Vec::new()),
        };
        Ok(self.shown(start, fact))
    }

    fn quantifier(&mut self, all: bool) -> Parsed<Expr> {
        let list = self.expression()?;
        if !self.lexer.symbol(",") {
            return self.lexer.fail_here("expected `,` and a condition, as in any(items, amount > 0)");
        }
        let had_item = std::mem::replace(&mut self.has_item, true);
        let condition = self.expression()?;
        self.has_item = had_item;
        self.lexer.expect(")")?;
        Ok(Expr::Apply(Op::Quantify { all }, vec![list, condition]))
    }

    /// An expression with its text, by which a note can name it.
    fn labelled_expression(&mut self) -> Parsed<Expr> {
        let start = self.lexer.start();
        let expr = self.expression()?;
        Ok(self.shown(start, expr))
    }

    fn aggregate(&mut self, start: usize, side: Side, aggregate: &'static Aggregate) -> Parsed<Expr> {
        let over_records = side != Side::Own || self.scope.is_overall && !self.has_item;
        let (scope, has_item) = (self.scope, self.has_item);
        if over_records {
            (self.scope.is_overall, self.has_item) = (false, false);
            self.scope.has_elements &= !matches!(side, Side::Source(_));
        }
        let arguments = if aggregate.name() == "count" && self.lexer.symbol("*") {
            self.lexer.expect(")").map(|()| Vec::new())
        } else if over_records {
            self.list_of(")", Parser::labelled_expression)
        } else {
            self.list(")")
        }?;
        (self.scope, self.has_item) = (scope, has_item);
        self.check_arity(start, aggregate.usage, &aggregate.arity, &arguments)?;
        if let Some(message) = misuse(&side, aggregate, &arguments, over_records) {
            return self.lexer.fail(start, message);
        }
        self.refuse_self_comparison(start, &Expr::Aggregate(side.clone(), aggregate, arguments.clone()))?;
        Ok(match over_records {
            true => self.shown(start, Expr::Aggregate(side, aggregate, arguments)),
            false => {
                let fold = Op::Fold { aggregate, skips_nulls: aggregate.accounted_arguments == 0 };
                self.shown_unless_item(start, Expr::Apply(fold, arguments))
            }
        })
    }
}

fn misuse(side: &Side, aggregate: &Aggregate, arguments: &[Expr], over_records: bool) -> Option<String> {
    let (name, arena) = (aggregate.name(), Arena::new());
    let setting = arguments.get(aggregate.row_arguments());
    let is_share = |value: Value<'_>| value.number().is_ok_and(|share| (0.0..=1.0).contains(&share.to_f64()));
    let reads_other_rows = arguments.iter().any(|argument| argument.reads_pair() || argument.reads_previous());
    let only_overall = arguments.is_empty() || aggregate.needs_baseline() || aggregate.kind == Kind::Classes;
    if *side == Side::Previous {
        Some(format!("`previous.` leads to a field; write {name}(previous.x)"))
    } else if !over_records && only_overall {
        Some(format!(
            "this {name}() is over all records, so it belongs in `overall`; for the length of a list, write len(x)"
        ))
    } else if aggregate.needs_baseline() && *side != Side::Own {
        Some(format!("{name}() compares the output with the baseline by itself; write {}", aggregate.usage))
    } else if (*side != Side::Own || aggregate.needs_baseline()) && reads_other_rows {
        Some("this aggregate reads one table, so `previous.`, `baseline.` and paired() cannot stand inside it".into())
    } else if over_records && setting.is_some_and(|setting| !setting.is_constant()) {
        Some(format!("the last argument of {} is a literal or a param", aggregate.usage))
    } else if arguments.first().is_some_and(|only| matches!(only.constant(&arena), Some(Value::Text(_)))) {
        Some("quotes make text, and a name goes in backticks, as in `Unit Price`".into())
    } else if aggregate.kind == Kind::Numbers
        && setting.and_then(|share| share.constant(&arena)).is_some_and(|share| !is_share(share))
    {
        Some("a quantile lies between 0 and 1, as in quantile(x, 0.99)".into())
    } else {
        None
    }
}
