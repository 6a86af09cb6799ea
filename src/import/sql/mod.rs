//! Translates small expressions in SQL, and in the language of pandas' `query`. What is not certain is declined.

mod functions;
mod tokens;

use std::iter::Peekable;

use tokens::Token;

use super::arguments::{numeral, text};
use super::check::Carried;
use super::pattern;
use super::term::Term;
use crate::syntax::Node;

/// Bounds the depth of a term, and so of the stack.
const MAX_OPERATIONS: usize = 64;
/// Some forms repeat an operand, so each level of them doubles a term.
const MAX_SIZE: usize = 20_000;

const COMPARISONS: [(&str, &str); 8] =
    [("=", "="), ("==", "="), ("!=", "!="), ("<>", "!="), ("<", "<"), ("<=", "<="), (">", ">"), (">=", ">=")];

#[derive(Clone, Copy, PartialEq)]
pub enum Language {
    Sql,
    /// A comparison with a null is false there, and its negation true.
    Pandas,
}

pub fn translate(source: &str, language: Language) -> Carried<Term> {
    let translated = tokens::split(source, language).and_then(|tokens| {
        let mut parser = Parser { tokens: tokens.into_iter().peekable(), language, operations: 0 };
        let term = parser.disjunction()?;
        if parser.tokens.peek().is_some() { Err(parser.surprise()) } else { Ok(term) }
    });
    let one_line = source.split_whitespace().collect::<Vec<_>>().join(" ");
    translated.map_err(|reason| format!("in `{one_line}`, {reason}"))
}

pub fn expression(node: &Node) -> Carried<Term> {
    translate(text(node)?, Language::Sql)
}

/// A name, even one that is a keyword in some database, or else an expression.
pub fn column(source: &str) -> Carried<Term> {
    let is_name = source.chars().all(|letter| letter.is_alphanumeric() || letter == '_');
    if is_name { Ok(Term::field(source)) } else { translate(source, Language::Sql) }
}

/// SQL reads `'1'` as whatever the column holds, so such a list is held against the column's text.
///
/// This is for the values that are allowed, so another spelling in a cell is not among them.
pub fn among_allowed(column: &Term, values: Vec<Term>) -> Term {
    if texts_where(&values, is_whole_number).is_some() {
        column.under("text").among(values)
    } else {
        column.among(values)
    }
}

/// The same for values that are looked for or forbidden, which `1.0` or a midnight must not slip past.
pub fn among(column: &Term, values: Vec<Term>) -> Term {
    let is_date = |text: &str| text.parse::<jiff::civil::Date>().is_ok_and(|date| date.to_string() == text);
    let numbers = texts_where(&values, is_whole_number).map(|texts| (texts, r"\.0*"));
    let dates = || texts_where(&values, is_date).map(|texts| (texts, r"[ T]00:00(:00(\.0*)?)?Z?"));
    match numbers.or_else(dates) {
        Some((texts, ending)) => {
            column.under("text").matches(format!("^({})({ending})?$", texts.join("|").replace('+', r"\+")))
        }
        None => column.among(values),
    }
}

fn is_whole_number(text: &str) -> bool {
    text.parse::<i64>().is_ok()
}

/// The values' texts, if each is a text that passes the test.
fn texts_where(values: &[Term], test: impl Fn(&str) -> bool) -> Option<Vec<&str>> {
    let texts = values.iter().map(|value| if let Term::Text(text) = value { Some(text.as_str()) } else { None });
    texts.map(|text| text.filter(|text| test(text))).collect()
}

struct Parser {
    tokens: Peekable<std::vec::IntoIter<Token>>,
    language: Language,
    operations: usize,
}

impl Parser {
    /// Takes this keyword or symbol if it is next.
    fn eat(&mut self, wanted: &str) -> bool {
        let is_wanted = |token: &Token| match token {
            Token::Word(word) => word.eq_ignore_ascii_case(wanted),
            Token::Symbol(symbol) => *symbol == wanted,
            _ => false,
        };
        self.tokens.next_if(is_wanted).is_some()
    }

    fn eat_in(&mut self, language: Language, wanted: &str) -> bool {
        self.language == language && self.eat(wanted)
    }

    fn expect(&mut self, wanted: &str) -> Carried<()> {
        if self.eat(wanted) { Ok(()) } else { Err(self.surprise()) }
    }

    fn surprise(&mut self) -> String {
        self.tokens.peek().map_or("the end comes too soon".into(), |token| format!("`{token}` is not understood"))
    }

    fn count_operation(&mut self) -> Carried<()> {
        self.operations += 1;
        if self.operations > MAX_OPERATIONS {
            Err(format!("there are over {MAX_OPERATIONS} operations"))
        } else {
            Ok(())
        }
    }

    fn negate(&self, term: Term) -> Term {
        if self.language == Language::Pandas { term.negated().or_unknown() } else { term.negated() }
    }

    fn disjunction(&mut self) -> Carried<Term> {
        let mut parts = vec![self.conjunction()?];
        while self.eat("or") || self.eat_in(Language::Pandas, "|") {
            parts.push(self.conjunction()?);
        }
        let term = Term::any(parts);
        if term.size() > MAX_SIZE { Err("there is too much to write out".into()) } else { Ok(term) }
    }

    fn conjunction(&mut self) -> Carried<Term> {
        let mut parts = vec![self.negation()?];
        while self.eat("and") || self.eat_in(Language::Pandas, "&") {
            parts.push(self.negation()?);
        }
        Ok(Term::all(parts))
    }

    fn negation(&mut self) -> Carried<Term> {
        let inner = if self.eat("not") {
            self.count_operation()?;
            self.negation()?
        } else if self.eat("~") {
            self.atom()?
        } else {
            return self.relation();
        };
        Ok(self.negate(inner))
    }

    fn relation(&mut self) -> Carried<Term> {
        let left = self.sum()?;
        if let Some((_, operator)) = COMPARISONS.into_iter().find(|(symbol, _)| self.eat(symbol)) {
            let right = self.sum()?;
            return Ok(if operator == "!=" {
                self.negate(left.infix("=", right))
            } else {
                left.infix(operator, right)
            });
        }
        if self.eat_in(Language::Sql, "is") {
            let is_negated = self.eat("not");
            return Ok(self.test(left)?.negated_if(is_negated));
        }
        let is_negated = self.eat("not");
        let relation = if self.eat("in") {
            among(&left, self.constants()?)
        } else if self.eat_in(Language::Sql, "between") {
            let low = self.sum()?;
            self.expect("and")?;
            between(&left, low, self.sum()?)
        } else if self.eat_in(Language::Sql, "like") {
            left.matches(self.like()?)
        } else if self.eat_in(Language::Sql, "ilike") {
            left.matches(format!("(?i){}", self.like()?))
        } else if is_negated {
            return Err(self.surprise());
        } else {
            left
        };
        Ok(if is_negated { self.negate(relation) } else { relation })
    }

    /// What follows `is`.
    fn test(&mut self, left: Term) -> Carried<Term> {
        if self.eat("null") {
            return Ok(left.is_null());
        }
        if let Some(truth) = ["true", "false"].into_iter().find(|truth| self.eat(truth)) {
            return Ok(Term::call("same", [left, Term::word(truth)]));
        }
        self.expect("distinct")?;
        self.expect("from")?;
        Ok(Term::call("same", [left, self.sum()?]).negated())
    }

    fn like(&mut self) -> Carried<String> {
        match self.sum()? {
            Term::Text(pattern) => pattern::like(&pattern),
            _ => Err("the pattern is not a plain text".into()),
        }
    }

    fn constants(&mut self) -> Carried<Vec<Term>> {
        let close = if self.eat_in(Language::Pandas, "[") { "]" } else { self.expect("(").map(|()| ")")? };
        let items = self.items(close)?;
        let are_constant = !items.is_empty() && items.iter().all(|item| item.null_causes().is_empty());
        if are_constant { Ok(items) } else { Err("the list is not one of constants".into()) }
    }

    fn items(&mut self, close: &str) -> Carried<Vec<Term>> {
        self.count_operation()?;
        let mut items = Vec::new();
        while !self.eat(close) {
            if !items.is_empty() {
                self.expect(",")?;
            }
            items.push(self.disjunction()?);
        }
        Ok(items)
    }

    fn sum(&mut self) -> Carried<Term> {
        let mut sum = self.product()?;
        if self.eat_in(Language::Sql, "||") {
            return self.concatenation(sum);
        }
        while let Some(operator) = ["+", "-"].into_iter().find(|operator| self.eat(operator)) {
            self.count_operation()?;
            let right = self.product()?;
            if functions::is_time(&sum) || functions::is_time(&right) {
                return Err("arithmetic on times differs among databases".into());
            }
            sum = sum.infix(operator, right);
        }
        Ok(sum)
    }

    fn concatenation(&mut self, first: Term) -> Carried<Term> {
        let mut parts = vec![first, self.atom()?];
        while self.eat("||") {
            parts.push(self.atom()?);
        }
        let as_text = |part: Term| if matches!(part, Term::Text(_)) { part } else { part.under("text") };
        Ok(Term::call("concat", parts.into_iter().map(as_text)))
    }

    fn product(&mut self) -> Carried<Term> {
        let mut product = self.atom()?;
        while let Some(operator) = ["*", "/", "%"].into_iter().find(|operator| self.eat(operator)) {
            self.count_operation()?;
            let right = self.atom()?;
            product = match (operator, &right) {
                ("*", _) => product.infix("*", right),
                ("/", Term::Word(divisor)) if divisor.contains('.') => product.infix("/", right),
                ("%", Term::Word(_)) if self.language == Language::Sql => Term::call("mod", [product, right]),
                _ => return Err("databases disagree about dividing integers, and dividing by zero".into()),
            };
        }
        Ok(product)
    }

    fn atom(&mut self) -> Carried<Term> {
        let surprise = self.surprise();
        let atom = match self.tokens.next() {
            Some(Token::Number(digits)) => numeral(&digits)?,
            Some(Token::Text(text)) if self.eat_in(Language::Sql, "::") => self.cast(text)?,
            Some(Token::Text(text)) => Term::Text(text),
            Some(Token::QuotedName(name)) => Term::Field(name),
            Some(Token::Word(word)) => self.named(&word)?,
            Some(Token::Symbol("-")) => match self.tokens.next() {
                Some(Token::Number(digits)) => numeral(&format!("-{digits}"))?,
                _ => return Err(surprise),
            },
            Some(Token::Symbol("(")) => {
                self.count_operation()?;
                let inner = self.disjunction()?;
                self.expect(")")?;
                inner
            }
            _ => return Err(surprise),
        };
        if self.eat_in(Language::Pandas, ".") { self.method(&atom) } else { Ok(atom) }
    }

    fn cast(&mut self, text: String) -> Carried<Term> {
        if self.eat("date") {
            return Ok(Term::Text(text).under("date"));
        }
        self.expect("timestamp")?;
        Ok(Term::Text(text).under("time"))
    }

    fn named(&mut self, word: &str) -> Carried<Term> {
        if self.eat("(") {
            let arguments = self.items(")")?;
            return match (self.language, word, arguments.as_slice()) {
                // Great Expectations' own way to name a column.
                (Language::Pandas, "col", [Term::Text(name)]) => Ok(Term::field(name)),
                _ => functions::call(word, arguments),
            };
        }
        let is_typed = ["date", "timestamp"].iter().any(|kind| word.eq_ignore_ascii_case(kind));
        match self.tokens.next_if(|token| is_typed && matches!(token, Token::Text(_))) {
            Some(moment) => Ok(Term::Text(moment.to_string()).under("time")),
            None => functions::word(word),
        }
    }

    fn method(&mut self, column: &Term) -> Carried<Term> {
        let is_in = self.eat("isin");
        let is_null = !is_in && (self.eat("isnull") || self.eat("isna"));
        if !(is_in || is_null || self.eat("notnull") || self.eat("notna")) {
            return Err(self.surprise());
        }
        self.expect("(")?;
        let test = if is_in { column.among(self.constants()?) } else { column.is_null().negated_if(!is_null) };
        self.expect(")")?;
        Ok(test)
    }
}

/// With a null for one bound the other still counts, so such bounds are two comparisons.
fn between(value: &Term, low: Term, high: Term) -> Term {
    if low.null_causes().is_empty() && high.null_causes().is_empty() {
        return value.between(low, high);
    }
    Term::all([value.infix(">=", low), value.infix("<=", high)])
}
