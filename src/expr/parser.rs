//! The grammar of operators, loosest first.

use super::lexer::{Lexer, NEVER_CLOSED, Parsed};
use super::rewrite::COLUMN_MARK;
use super::{Arithmetic, Comparison, Expr, Metric, Op, TESTS, Written, internal};
use crate::json::Query;
use crate::syntax::{Invalid, Node, unknown};
use crate::value::{Arena, Path, Step, Value};

const MAX_DEPTH: usize = 128;

const COMPARISONS: [(&str, Comparison); 8] = [
    ("==", Comparison::Equal),
    ("=", Comparison::Equal),
    ("!=", Comparison::NotEqual),
    ("<>", Comparison::NotEqual),
    ("<=", Comparison::AtMost),
    ("<", Comparison::Less),
    (">=", Comparison::AtLeast),
    (">", Comparison::Greater),
];

/// The names that a suite declares, and what an expression is about.
#[derive(Clone, Copy, Default)]
pub struct Scope<'s> {
    pub params: &'s [&'s str],
    pub sources: &'s [&'s str],
    pub metrics: &'s [Metric],
    pub level: Level,
    pub has_elements: bool,
    pub has_columns: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Level {
    #[default]
    Record,
    /// All records, which its aggregates fold.
    Whole,
    /// All groups of `per`, which its aggregates fold.
    Groups,
    /// One of those groups, whose records its aggregates fold.
    Group,
}

pub(super) struct Parser<'t> {
    pub lexer: Lexer<'t>,
    pub scope: Scope<'t>,
    /// For each `any` or `all` around this place, outermost first, the name of its element if it has one.
    pub items: Vec<Option<String>>,
    /// Where each `it` starts that stands for a column.
    pub column_marks: Vec<usize>,
    depth: usize,
}

/// Parses `text`, which is the scalar in `node` or the start of it.
pub fn parse(node: &Node, text: &str, scope: Scope<'_>) -> Result<Written, Invalid> {
    let mut parser =
        Parser { lexer: Lexer { text, at: 0 }, scope, items: Vec::new(), column_marks: Vec::new(), depth: 0 };
    let expr = parser.whole().map_err(|mistake| {
        let is_cut_short = mistake.range.start >= text.trim_end().len() || mistake.message.ends_with(NEVER_CLOSED);
        let help = is_cut_short.then_some(Node::QUOTING_HELP);
        node.span.within(text, mistake.range).error(mistake.message).or_help(help)
    })?;
    let text = parser.label(0);
    let lines: Vec<&str> = text.lines().map(str::trim).collect();
    Ok(Written { expr, text: lines.join(" ").trim().to_owned(), span: node.span.clone() })
}

/// Reads a setting that names a field. What is no path, such as `Unit Price`, is one name.
pub fn parse_path(text: &str) -> Result<Path, String> {
    if text == "$" || text.starts_with("$.") || text.starts_with("$[") {
        let query = Query::parse(text)?;
        return query.as_path().ok_or_else(|| "expected a plain path, with no filter, slice or `..`".into());
    }
    let mut lexer = Lexer { text, at: 0 };
    if let Ok(name) = lexer.name()
        && let Ok(steps) = lexer.steps()
        && lexer.rest().is_empty()
    {
        return Ok(Path(vec![Step::Name(name)]).join(&steps));
    }
    Ok(Path::name(text))
}

/// Only a constant can be judged before the run.
fn may_be_tolerance(bound: &Expr) -> bool {
    let arena = Arena::new();
    let Some(value) = bound.constant(&arena) else { return true };
    value.number().is_ok_and(|number| number.sign().is_some_and(|sign| sign.is_ge()))
}

impl Parser<'_> {
    fn whole(&mut self) -> Parsed<Expr> {
        let expr = self.expression()?;
        self.lexer.start();
        let message = match self.lexer.rest() {
            "" => return Ok(expr),
            rest if rest.starts_with("&&") || rest.starts_with("||") => "write `and` and `or`",
            rest if rest.starts_with('%') => "for a remainder, write mod(a, b)",
            rest if rest.starts_with(['<', '>', '=', '!']) => {
                "comparisons do not chain; write `x between a and b`, or join them with `and`"
            }
            _ if self.lexer.peek_word().eq_ignore_ascii_case("within") => "`within` follows `=`, `!=`, `<=` or `>=`",
            _ => "expected an operator or the end; a name with spaces or signs goes in backticks, as in `Unit Price`",
        };
        self.lexer.fail_here(message)
    }

    /// The text from `start` on, with a mark in the place of each column.
    pub fn label(&self, start: usize) -> String {
        let mut label = self.lexer.since(start).to_owned();
        for mark in self.column_marks.iter().rev().take_while(|mark| **mark >= start) {
            label.replace_range(mark - start..mark - start + "it".len(), COLUMN_MARK);
        }
        label
    }

    /// Runs a rule one level down.
    fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let depth = self.depth;
        self.deepen()?;
        let parsed = rule(self);
        self.depth = depth;
        parsed
    }

    fn deepen(&mut self) -> Parsed<()> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            self.lexer.fail_here(format!("the expression nests deeper than the limit of {MAX_DEPTH}"))
        } else {
            Ok(())
        }
    }

    pub fn expression(&mut self) -> Parsed<Expr> {
        self.nested(Parser::disjunction)
    }

    fn disjunction(&mut self) -> Parsed<Expr> {
        self.joined("or", Op::Or, Parser::conjunction)
    }

    fn conjunction(&mut self) -> Parsed<Expr> {
        self.joined("and", Op::And, Parser::negation)
    }

    fn joined(&mut self, keyword: &str, op: Op, part: impl Fn(&mut Self) -> Parsed<Expr>) -> Parsed<Expr> {
        let mut parts = vec![part(self)?];
        while self.lexer.keyword(keyword) {
            parts.push(part(self)?);
        }
        Ok(if parts.len() == 1 { parts.remove(0) } else { Expr::Apply(op, parts) })
    }

    fn negation(&mut self) -> Parsed<Expr> {
        if self.lexer.keyword("not") { Ok(self.nested(Parser::negation)?.then(Op::Not)) } else { self.relation() }
    }

    fn relation(&mut self) -> Parsed<Expr> {
        let start = self.lexer.start();
        let left = self.sum()?;
        let negated = self.lexer.keyword("not");
        let relation = if self.lexer.keyword("between") {
            let low = self.sum()?;
            if !self.lexer.keyword("and") {
                return self.lexer.fail_here("expected `and`");
            }
            let high = self.sum()?;
            Expr::Apply(Op::Between, vec![left, low, high])
        } else if self.lexer.keyword("in") {
            let list = if self.lexer.symbol("(") { self.parenthesized_list()? } else { self.sum()? };
            Expr::Apply(Op::In(None), vec![left, list])
        } else if self.lexer.keyword("matches") {
            let start = self.lexer.start();
            let pattern = self.sum()?;
            self.checked_call(start, &internal::MATCHES, vec![left, pattern])?
        } else if self.lexer.keyword("contains") {
            Expr::Apply(Op::Contains, vec![left, self.sum()?])
        } else if negated {
            return self.lexer.fail_here("expected `between`, `in`, `matches` or `contains`");
        } else if self.lexer.keyword("is") {
            self.test(left)?
        } else if let Some(comparison) = self.operator(&COMPARISONS) {
            self.comparison(left, comparison)?
        } else {
            return Ok(left);
        };
        self.refuse_mistaken(start, &relation)?;
        self.refuse_self_comparison(start, &relation)?;
        Ok(if negated { relation.then(Op::Not) } else { relation })
    }

    /// Takes the first of these symbols that comes next, and returns what it stands for.
    fn operator<T: Copy>(&mut self, operators: &[(&str, T)]) -> Option<T> {
        for (symbol, operator) in operators {
            if self.lexer.symbol(symbol) {
                return Some(*operator);
            }
        }
        None
    }

    fn parenthesized_list(&mut self) -> Parsed<Expr> {
        let items = self.list(")")?;
        if items.is_empty() {
            self.lexer.fail_here("the list after `in` is empty")
        } else {
            Ok(Expr::Apply(Op::List, items))
        }
    }

    fn refuse_mistaken(&self, start: usize, relation: &Expr) -> Parsed<()> {
        let arena = Arena::new();
        let is_null = |part: &Expr| matches!(part, Expr::Literal(value) if value.get(&arena).is_null());
        let holds_null =
            |part: &Expr| is_null(part) || matches!(part, Expr::Apply(Op::List, items) if items.iter().any(is_null));
        let has_null = match relation {
            Expr::Apply(Op::In(_), operands) => operands.iter().any(holds_null),
            _ => relation.operands().iter().any(is_null),
        };
        if has_null {
            self.lexer.fail(start, "a comparison with null is never true; write `x is null` or `x is not null`")
        } else if relation.is_constant() && !relation.any(&|part| matches!(part, Expr::Param(_))) {
            self.lexer.fail(
                start,
                "this reads no field, so it is the same for every record; quotes make text, \
             and a name goes in backticks, as in `Unit Price`",
            )
        } else {
            Ok(())
        }
    }

    fn test(&mut self, operand: Expr) -> Parsed<Expr> {
        let negated = self.lexer.keyword("not");
        let start = self.lexer.start();
        let word = self.lexer.word();
        let Some(&(_, test, _)) = TESTS.iter().find(|(name, ..)| name.eq_ignore_ascii_case(word)) else {
            return self.lexer.fail(start, unknown("test", word, &TESTS.map(|(name, ..)| name)));
        };
        Ok(operand.then(Op::Is { test, negated }))
    }

    fn comparison(&mut self, left: Expr, comparison: Comparison) -> Parsed<Expr> {
        let mut operands = vec![left, self.sum()?];
        if !matches!(comparison, Comparison::Less | Comparison::Greater) && self.lexer.keyword("within") {
            let start = self.lexer.start();
            let bounds = if self.lexer.symbol("[") { self.list("]")? } else { vec![self.sum()?] };
            if bounds.is_empty() || !bounds.iter().all(may_be_tolerance) {
                return self.lexer.fail(start, "a tolerance is a number or a percentage, and is not negative");
            }
            operands.extend(bounds);
        }
        Ok(Expr::Apply(Op::Compare(comparison), operands))
    }

    fn sum(&mut self) -> Parsed<Expr> {
        self.chain([("+", Arithmetic::Add), ("-", Arithmetic::Subtract)], Parser::product)
    }

    fn product(&mut self) -> Parsed<Expr> {
        self.chain([("*", Arithmetic::Multiply), ("/", Arithmetic::Divide)], Parser::signed)
    }

    fn chain(&mut self, operators: [(&str, Arithmetic); 2], part: impl Fn(&mut Self) -> Parsed<Expr>) -> Parsed<Expr> {
        let start = self.lexer.start();
        let depth = self.depth;
        let mut left = part(self)?;
        while let Some(operator) = self.operator(&operators) {
            // Each operator puts all that came before it one level deeper.
            self.deepen()?;
            let right = part(self)?;
            left = Expr::Apply(Op::Arithmetic(operator), vec![left, right]);
            self.refuse_self_comparison(start, &left)?;
        }
        self.depth = depth;
        Ok(left)
    }

    fn signed(&mut self) -> Parsed<Expr> {
        if !self.lexer.symbol("-") {
            return self.operand();
        }
        let operands = vec![Expr::literal(Value::integer(0)), self.nested(Parser::signed)?];
        Ok(Expr::Apply(Op::Arithmetic(Arithmetic::Subtract), operands))
    }

    /// Reads expressions between commas, up to and including `closer`.
    pub fn list(&mut self, closer: &str) -> Parsed<Vec<Expr>> {
        self.list_of(closer, Parser::expression)
    }

    pub fn list_of(&mut self, closer: &str, item: fn(&mut Self) -> Parsed<Expr>) -> Parsed<Vec<Expr>> {
        let mut items = Vec::new();
        while !self.lexer.symbol(closer) {
            if !items.is_empty() && !self.lexer.symbol(",") {
                return self.lexer.fail_here(format!("expected `,` or `{closer}`"));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }
}
