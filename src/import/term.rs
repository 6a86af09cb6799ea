//! An expression under construction. Names and values enter it as leaves, so they cannot become syntax.

use std::fmt;

use crate::suite::spelling::literal;
use crate::value::Path;

#[derive(Clone, PartialEq)]
pub enum Term {
    Field(String),
    Text(String),
    /// A number, or a word of the language such as `true`.
    Word(String),
    Call(&'static str, Vec<Term>),
    /// An aggregate of another table.
    Source(String, Box<Term>),
    Infix(Box<Term>, &'static str, Box<Term>),
    /// The right side of `in`.
    List(Vec<Term>),
    /// The right side of `between`.
    Range(Box<Term>, Box<Term>),
    Array(Vec<Term>),
    /// Only around what has no opposite operator; see [`Term::negated`].
    Not(Box<Term>),
    All(Vec<Term>),
    Any(Vec<Term>),
}

const OPPOSITES: [(&str, &str); 8] = [
    ("=", "!="),
    ("<", ">="),
    (">", "<="),
    ("in", "not in"),
    ("between", "not between"),
    ("matches", "not matches"),
    ("contains", "not contains"),
    ("is", "is not"),
];

/// The names that a source cannot have, since expressions use them as prefixes.
const PREFIXES: [&str; 4] = ["baseline", "previous", "overall", "history"];

/// How tightly a term holds together, loosest first.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Rank {
    Any,
    All,
    Not,
    Relation,
    Sum,
    Product,
    Atom,
}

impl Term {
    pub fn field(name: &str) -> Term {
        Term::Field(name.to_owned())
    }

    pub fn word(word: impl ToString) -> Term {
        Term::Word(word.to_string())
    }

    pub fn call(function: &'static str, arguments: impl IntoIterator<Item = Term>) -> Term {
        Term::Call(function, arguments.into_iter().collect())
    }

    pub fn row_count() -> Term {
        Term::call("count", [])
    }

    pub fn of_source(table: &str, aggregate: Term) -> Term {
        let mut name: String =
            table.chars().map(|letter| if letter.is_alphanumeric() { letter } else { '_' }).collect();
        if !crate::value::Step::is_plain_name(&name) || PREFIXES.contains(&name.to_lowercase().as_str()) {
            name.insert_str(0, "table_");
        }
        Term::Source(name, Box::new(aggregate))
    }

    pub fn all(parts: impl IntoIterator<Item = Term>) -> Term {
        let parts = parts.into_iter().flat_map(|part| if let Term::All(inner) = part { inner } else { vec![part] });
        joined(parts, Term::All)
    }

    pub fn any(parts: impl IntoIterator<Item = Term>) -> Term {
        let parts = parts.into_iter().flat_map(|part| if let Term::Any(inner) = part { inner } else { vec![part] });
        joined(parts, Term::Any)
    }

    /// This term as the only argument of a function.
    pub fn under(&self, function: &'static str) -> Term {
        Term::call(function, [self.clone()])
    }

    pub fn infix(&self, operator: &'static str, right: Term) -> Term {
        Term::Infix(Box::new(self.clone()), operator, Box::new(right))
    }

    pub fn is(&self, test: &str) -> Term {
        self.infix("is", Term::word(test))
    }

    pub fn is_null(&self) -> Term {
        self.is("null")
    }

    pub fn is_not_null(&self) -> Term {
        self.is_null().negated()
    }

    pub fn between(&self, low: Term, high: Term) -> Term {
        self.infix("between", Term::Range(Box::new(low), Box::new(high)))
    }

    pub fn among(&self, values: Vec<Term>) -> Term {
        self.infix("in", Term::List(values))
    }

    pub fn matches(&self, regex: String) -> Term {
        self.infix("matches", Term::Text(regex))
    }

    /// The opposite condition, with the negation pushed down to the comparisons.
    pub fn negated(self) -> Term {
        match self {
            Term::All(parts) => Term::any(parts.into_iter().map(Term::negated)),
            Term::Any(parts) => Term::all(parts.into_iter().map(Term::negated)),
            Term::Not(inner) => *inner,
            Term::Infix(left, operator, right) if let Some(opposite) = opposite(operator) => {
                Term::Infix(left, opposite, right)
            }
            other => Term::Not(Box::new(other)),
        }
    }

    pub fn negated_if(self, negate: bool) -> Term {
        if negate { self.negated() } else { self }
    }

    /// True also where a null makes this condition unknown. An error still does not hold.
    pub fn or_unknown(self) -> Term {
        match self {
            Term::All(parts) => Term::all(parts.into_iter().map(Term::or_unknown)),
            Term::Any(parts) => Term::any(parts.into_iter().map(Term::or_unknown)),
            _ => {
                let nulls: Vec<Term> = self.null_causes().iter().map(Term::is_null).collect();
                Term::any(nulls.into_iter().chain([self]))
            }
        }
    }

    /// This term is null exactly if one of those is.
    pub fn null_causes(&self) -> Vec<Term> {
        match self {
            Term::Infix(_, "is" | "is not", _) | Term::Call("same", _) => Vec::new(),
            Term::Call("coalesce", parts) if parts.iter().any(|part| part.null_causes().is_empty()) => Vec::new(),
            Term::Field(_) | Term::Call("coalesce", _) | Term::All(_) | Term::Any(_) => vec![self.clone()],
            _ => self.parts().into_iter().flat_map(Term::null_causes).collect(),
        }
    }

    pub fn parts(&self) -> Vec<&Term> {
        match self {
            Term::Field(_) | Term::Text(_) | Term::Word(_) => Vec::new(),
            Term::Source(_, inner) | Term::Not(inner) => vec![inner],
            Term::Infix(left, _, right) | Term::Range(left, right) => vec![left, right],
            Term::Call(_, parts) | Term::List(parts) | Term::Array(parts) | Term::All(parts) | Term::Any(parts) => {
                parts.iter().collect()
            }
        }
    }

    pub fn reads_whole_record(&self) -> bool {
        *self == Term::word("$") || self.parts().into_iter().any(Term::reads_whole_record)
    }

    pub fn size(&self) -> usize {
        1 + self.parts().into_iter().map(Term::size).sum::<usize>()
    }

    fn rank(&self) -> Rank {
        match self {
            Term::Any(_) => Rank::Any,
            Term::All(_) => Rank::All,
            Term::Not(_) => Rank::Not,
            Term::Infix(_, "+" | "-", _) => Rank::Sum,
            Term::Infix(_, "*" | "/", _) => Rank::Product,
            Term::Infix(..) => Rank::Relation,
            _ => Rank::Atom,
        }
    }

    /// Its text, in parentheses unless it holds together more tightly than `outer`.
    fn inside(&self, outer: Rank) -> String {
        if self.rank() > outer { self.to_string() } else { format!("({self})") }
    }
}

fn opposite(operator: &str) -> Option<&'static str> {
    let mut pairs = OPPOSITES.into_iter().flat_map(|(one, other)| [(one, other), (other, one)]);
    pairs.find(|(one, _)| *one == operator).map(|(_, other)| other)
}

fn joined(parts: impl Iterator<Item = Term>, join: fn(Vec<Term>) -> Term) -> Term {
    let mut different = Vec::new();
    for part in parts {
        if !different.contains(&part) {
            different.push(part);
        }
    }
    if different.len() == 1 { different.remove(0) } else { join(different) }
}

impl fmt::Display for Term {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let commas = |parts: &[Term]| parts.iter().map(Term::to_string).collect::<Vec<_>>().join(", ");
        let logic =
            |parts: &[Term], word| parts.iter().map(|part| part.inside(Rank::All)).collect::<Vec<_>>().join(word);
        let text = match self {
            Term::Field(name) => Path::name(name).to_string(),
            Term::Text(text) => literal(text),
            Term::Word(word) => word.clone(),
            Term::Call(function, arguments) => format!("{function}({})", commas(arguments)),
            Term::Source(name, aggregate) => format!("{name}.{aggregate}"),
            Term::Infix(left, operator, right) => {
                let rank = self.rank();
                let chains = rank != Rank::Relation && left.rank() == rank;
                let left = if chains { left.to_string() } else { left.inside(rank) };
                format!("{left} {operator} {}", right.inside(rank))
            }
            Term::List(items) => format!("({})", commas(items)),
            Term::Range(low, high) => format!("{} and {}", low.inside(Rank::Relation), high.inside(Rank::Relation)),
            Term::Array(items) => format!("[{}]", commas(items)),
            Term::Not(inner) => format!("not {}", inner.inside(Rank::Product)),
            Term::All(parts) => logic(parts, " and "),
            Term::Any(parts) => logic(parts, " or "),
        };
        formatter.write_str(&text)
    }
}
