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
/// What other languages call a function, and its name here.
const FOREIGN_NAMES: [(&str, &str); 4] =
    [("avg", "mean"), ("length", "len"), ("std", "stddev"), ("percentile", "quantile")];

impl Parser<'_> {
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

    fn shown(&self, start: usize, expr: Expr) -> Expr {
        expr.then(Op::Shown(self.lexer.since(start).to_owned()))
    }

    fn refuse_in_overall(&self, start: usize) -> Parsed<()> {
        if !self.scope.is_overall {
            return Ok(());
        }
        let name = self.lexer.since(start);
        self.lexer.fail(start, format!("`overall` judges aggregates; write one, such as max({name}), or use `each`"))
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
        self.lexer.word();

        let side = self.side_of(word);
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
        let mut path = name.map_or_else(Path::default, |name| Path::name(&name));
        path.0.extend(self.lexer.steps()?);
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
                self.lexer.fail(start, unknown_function(&name))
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
        let mut pattern = None;
        if function.takes_pattern
            && let Some(constant) = arguments.get(1).and_then(|source| source.constant(&arena))
        {
            let Value::Text(source) = constant else {
                return self.lexer.fail(start, "a regex is text, as in '^[0-9]+$'");
            };
            let compiled = Pattern::new(source).or_else(|message| self.lexer.fail(start, message))?;
            pattern = Some(compiled.into());
        }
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

        // The arguments of an aggregate over records are about one record, whatever stands around it.
        let scope = self.scope;
        let has_item = self.has_item;
        if over_records {
            self.scope.is_overall = false;
            self.has_item = false;
            self.scope.has_elements &= !matches!(side, Side::Source(_));
        }
        let arguments = if aggregate.name() == "count" && self.lexer.symbol("*") {
            self.lexer.expect(")").map(|()| Vec::new())
        } else if over_records {
            self.list_of(")", Parser::labelled_expression)
        } else {
            self.list(")")
        }?;
        self.scope = scope;
        self.has_item = has_item;

        self.check_arity(start, aggregate.usage, &aggregate.arity, &arguments)?;
        if let Some(message) = misuse(&side, aggregate, &arguments, over_records) {
            return self.lexer.fail(start, message);
        }
        self.refuse_self_comparison(start, &Expr::Aggregate(side.clone(), aggregate, arguments.clone()))?;

        if over_records {
            return Ok(self.shown(start, Expr::Aggregate(side, aggregate, arguments)));
        }
        let fold = Op::Fold { aggregate, skips_nulls: aggregate.accounted_arguments == 0 };
        Ok(self.shown_unless_item(start, Expr::Apply(fold, arguments)))
    }
}

fn unknown_function(name: &str) -> String {
    if let Some((_, ours)) = FOREIGN_NAMES.iter().find(|(foreign, _)| *foreign == name) {
        return format!("unknown function `{name}`; did you mean `{ours}`?");
    }
    let mut known: Vec<&str> = FUNCTIONS.iter().map(Function::name).collect();
    known.extend(AGGREGATES.iter().map(Aggregate::name));
    known.extend(SPECIAL_CALLS);
    unknown("function", name, &known)
}

/// What is wrong with this use of an aggregate, if anything.
fn misuse(side: &Side, aggregate: &Aggregate, arguments: &[Expr], over_records: bool) -> Option<String> {
    let name = aggregate.name();
    let arena = Arena::new();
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
