//! The grammar of calls: functions, quantifiers and aggregates.

use std::ops::RangeInclusive;

use super::lexer::Parsed;
use super::parser::{Level, Parser};
use super::{Anchor, Expr, FUNCTIONS, Fact, Function, Op, Pattern, Side};
use crate::fold::{AGGREGATES, Aggregate};
use crate::syntax::unknown;
use crate::value::{Arena, Step, Value};

const SPECIAL_CALLS: [&str; 6] = ["any", "all", "paired", "file", "position", "now"];
/// What other languages call a function, and its name here.
const FOREIGN_NAMES: [(&str, &str); 4] =
    [("avg", "mean"), ("length", "len"), ("std", "stddev"), ("percentile", "quantile")];

impl Parser<'_> {
    pub(super) fn call(&mut self, start: usize, side: Side, name: &str) -> Parsed<Expr> {
        let name_end = self.lexer.at;
        self.lexer.expect("(")?;
        if let Some(aggregate) = Aggregate::named(name) {
            let over_records = side != Side::Own || self.scope.level != Level::Record && self.items.is_empty();
            return if over_records {
                self.aggregate_over_records(start, side, aggregate)
            } else {
                self.fold_of_list(start, aggregate)
            };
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
            (None, "now") => {
                self.lexer.expect(")")?;
                Ok(self.shown_unless_item(start, Expr::Fact(Fact::Now)))
            }
            (None, _) => {
                self.lexer.at = name_end;
                self.lexer.fail(start, unknown_function(&name))
            }
        }
    }

    fn shown_unless_item(&self, start: usize, expr: Expr) -> Expr {
        if self.items.is_empty() { self.shown(start, expr) } else { expr }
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
        let start = self.lexer.start();
        let name = self.element_name();
        let is_named = name.is_some();
        self.items.push(name);
        let condition = self.expression()?;
        self.items.pop();
        if is_named && !reads_element(&condition, 0) {
            return self
                .lexer
                .fail(start, "this condition never reads the element that it names, as `x -> x.amount > 0` does");
        }
        self.lexer.expect(")")?;
        Ok(Expr::Apply(Op::Quantify { all }, vec![list, condition]))
    }

    /// Takes `name ->` if that comes next.
    fn element_name(&mut self) -> Option<String> {
        let start = self.lexer.at;
        let word = self.lexer.word();
        if (Step::is_plain_name(word) || word == "it") && self.lexer.symbol("->") {
            return Some(word.to_owned());
        }
        self.lexer.at = start;
        None
    }

    /// An expression with its text, by which a note can name it.
    fn labelled_expression(&mut self) -> Parsed<Expr> {
        let start = self.lexer.start();
        let expr = self.expression()?;
        Ok(self.shown(start, expr))
    }

    fn arguments_of(
        &mut self,
        start: usize,
        aggregate: &'static Aggregate,
        argument: fn(&mut Self) -> Parsed<Expr>,
    ) -> Parsed<Vec<Expr>> {
        let arguments = if aggregate.name() == "count" && self.lexer.symbol("*") {
            self.lexer.expect(")").map(|()| Vec::new())
        } else {
            self.list_of(")", argument)
        }?;
        self.check_arity(start, aggregate.usage, &aggregate.arity, &arguments)?;
        Ok(arguments)
    }

    fn fold_of_list(&mut self, start: usize, aggregate: &'static Aggregate) -> Parsed<Expr> {
        let arguments = self.arguments_of(start, aggregate, Parser::expression)?;
        if let Some(message) = misuse(&Side::Own, aggregate, &arguments, false) {
            return self.lexer.fail(start, message);
        }
        let fold = Op::Fold { aggregate, skips_nulls: aggregate.accounted_arguments == 0 };
        Ok(self.shown_unless_item(start, Expr::Apply(fold, arguments)))
    }

    /// Under `per`, the outer ones are over its groups.
    pub(super) fn aggregate_over_records(
        &mut self,
        start: usize,
        side: Side,
        aggregate: &'static Aggregate,
    ) -> Parsed<Expr> {
        // The arguments are about one record or group, whatever stands around the aggregate.
        let scope = self.scope;
        let items = std::mem::take(&mut self.items);
        let is_over_groups = scope.level == Level::Groups;
        self.scope.level = if is_over_groups { Level::Group } else { Level::Record };
        self.scope.has_elements &= !matches!(side, Side::Source(_));
        let mut arguments = self.arguments_of(start, aggregate, Parser::labelled_expression)?;
        self.scope = scope;
        self.items = items;

        if let Some(message) = misuse(&side, aggregate, &arguments, true) {
            return self.lexer.fail(start, message);
        }
        self.refuse_self_comparison(start, &Expr::Aggregate(side.clone(), aggregate, arguments.clone()))?;
        if is_over_groups {
            if arguments.is_empty() {
                arguments.push(Expr::literal(Value::Bool(true)));
            }
            for argument in arguments.iter_mut().take(aggregate.row_arguments()) {
                *argument = argument.clone().then(Op::OfGroup);
            }
        }
        let arguments = arguments.iter().map(|argument| argument.on_side(&side)).collect();
        Ok(self.shown(start, Expr::Aggregate(side, aggregate, arguments)))
    }
}

/// Whether it reads the element of the quantifier that lies so many others outward.
fn reads_element(expr: &Expr, outward: usize) -> bool {
    match expr {
        Expr::Field(field) => field.anchor == Anchor::Item(outward),
        Expr::Apply(Op::Quantify { .. }, operands) => {
            reads_element(&operands[0], outward) || reads_element(&operands[1], outward + 1)
        }
        Expr::Apply(_, operands) => operands.iter().any(|operand| reads_element(operand, outward)),
        _ => false,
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
    let is_drift = |part: &Expr| matches!(part, Expr::Aggregate(_, inner, _) if inner.needs_baseline());
    let reads_other_rows =
        arguments.iter().any(|argument| argument.reads_pair() || argument.reads_previous() || argument.any(&is_drift));
    let only_overall = arguments.is_empty() || aggregate.needs_baseline() || aggregate.kind.reads_pairs();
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
    } else if let Some(rule) = &aggregate.setting
        && setting.and_then(|given| given.constant(&arena)).is_some_and(|given| !rule.allows(given))
    {
        Some(rule.advice.into())
    } else {
        None
    }
}
