//! The expression language: its tree, its parser and its evaluator.

mod calls;
mod conditions;
mod cosine;
mod eval;
mod functions;
mod interval;
mod kernels;
mod lexer;
mod metric;
mod operands;
mod operators;
mod parser;
mod pattern;
mod pattern_table;
mod prepare;
mod reads;
mod relax;
mod rewrite;
mod tautology;
mod types;

use std::sync::Arc;

pub use conditions::decide;
pub use eval::evaluate;
pub use functions::{FUNCTIONS, Function, Gives, internal};
use interval::Interval;
pub use metric::Metric;
pub use parser::{Level, Scope, parse, parse_path};
pub use pattern::Pattern;
use prepare::TextSet;
pub use reads::{Anchors, Beyond, Read};
pub use types::{TESTS, Test};

use crate::batch::Slot;
use crate::column::Column;
use crate::fold::Aggregate;
use crate::json::Query;
use crate::value::key::KeyType;
use crate::value::pack::Owned;
use crate::value::{Arena, Path, Step, Value};

/// The parser names fields, params and aggregates. Binding turns those into slots and literals.
#[derive(Clone)]
pub enum Expr {
    Literal(Owned),
    Param(String),
    Field(Field),
    /// An aggregate over records. Its arguments are read from those records.
    Aggregate(Side, &'static Aggregate, Vec<Expr>),
    Fact(Fact),
    Slot(Slot),
    /// A slot whose cells will be read as numbers.
    NumericSlot(Slot),
    /// The element that an `any` or `all` is looking at: 0 for the innermost, 1 for the one around that.
    Item(usize),
    Apply(Op, Vec<Expr>),
}

/// Whose record a name reads.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Side {
    Own,
    Previous,
    Baseline,
    Source(String),
}

/// Where a path starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Anchor {
    /// The element under `for`, and otherwise the record.
    Unit,
    Record,
    /// As in [`Expr::Item`].
    Item(usize),
    /// `it` under `columns`, until a column is put in its place.
    Column,
}

#[derive(Clone)]
pub struct Field {
    pub side: Side,
    pub anchor: Anchor,
    pub path: Path,
    /// Applied as the field is read, before the row travels anywhere.
    pub transform: Option<Arc<dyn Transform>>,
}

/// What the engine knows about a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fact {
    InOutput,
    InBaseline,
    /// An earlier record has the same key.
    Repeats,
    FirstInGroup,
    LastInGroup,
    /// The packed position of the baseline's record, or of the first with this key.
    OtherPosition,
    File,
    /// The time of the run.
    Now,
}

/// An operation that a case kind brings along.
pub trait Transform: Send + Sync {
    fn apply<'a>(&'a self, column: Column<'a>, arena: &'a Arena) -> Column<'a>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
}

#[derive(Clone)]
pub enum Op {
    /// Its operand is shown under this label as what was observed.
    Shown(String),
    /// Under `per`, marks an aggregate's argument as being about a group, and not about a record.
    OfGroup,
    Not,
    And,
    Or,
    /// Two operands, and then the tolerances.
    Compare(Comparison),
    /// A number written with `%`, which makes a tolerance relative.
    Percent,
    Between,
    /// A comparison of its operand with constant numbers.
    InInterval(Arc<Interval>),
    /// With the list's texts, if it is a constant list of texts.
    In(Option<Arc<TextSet>>),
    Contains,
    /// True for a list, false for a null that is allowed, and otherwise an error.
    HasElements {
        allows_null: bool,
    },
    Is {
        test: Test,
        negated: bool,
    },
    Arithmetic(Arithmetic),
    /// With its second argument compiled, if that is a constant regex.
    Call(&'static Function, Option<Arc<Pattern>>),
    /// An aggregate over one list. Unless it may skip nulls, one of those is an error.
    Fold {
        aggregate: &'static Aggregate,
        skips_nulls: bool,
    },
    /// Its operand as a part of a key.
    AsKey(KeyType),
    /// `any`, or `all` if true.
    Quantify {
        all: bool,
    },
    List,
    Walk(Vec<Step>),
    Query(Query),
    /// Its second operand, unless the query finds a gap in the first.
    UnlessGaps(Query),
    Position,
    /// The name of the row's file, by its number.
    FileName(Arc<[String]>),
    Transform(Arc<dyn Transform>),
}

impl Expr {
    pub fn literal(value: Value<'_>) -> Expr {
        Expr::Literal(Owned::new(value))
    }

    pub fn field(side: Side, anchor: Anchor, path: Path) -> Expr {
        Expr::Field(Field { side, anchor, path, transform: None })
    }

    pub fn call(function: &'static Function, arguments: Vec<Expr>) -> Expr {
        Expr::Apply(Op::Call(function, None), arguments)
    }

    /// `first` if the condition is true, and `second` if it is false.
    pub fn choose(self, first: Expr, second: Expr) -> Expr {
        Expr::call(Function::named("if").expect("this function exists"), vec![self, first, second])
    }

    pub fn is(self, test: Test) -> Expr {
        self.then(Op::Is { test, negated: false })
    }

    /// The arguments, if this is a call of the function with that name.
    pub fn arguments_of(&self, name: &str) -> Option<&[Expr]> {
        match self.bare() {
            Expr::Apply(Op::Call(function, _), arguments) if function.name() == name => Some(arguments),
            _ => None,
        }
    }

    pub fn then(self, op: Op) -> Expr {
        Expr::Apply(op, vec![self])
    }

    pub fn and(self, other: Expr) -> Expr {
        Expr::Apply(Op::And, vec![self, other])
    }

    pub fn or(self, other: Expr) -> Expr {
        Expr::Apply(Op::Or, vec![self, other])
    }

    pub fn walk(self, steps: &[Step]) -> Expr {
        if steps.is_empty() { self } else { self.then(Op::Walk(steps.to_vec())) }
    }

    pub fn operands(&self) -> &[Expr] {
        match self {
            Expr::Apply(_, operands) | Expr::Aggregate(_, _, operands) => operands,
            _ => &[],
        }
    }

    /// The expression without the labels around it.
    pub fn bare(&self) -> &Expr {
        match self {
            Expr::Apply(Op::Shown(_), operands) => operands[0].bare(),
            _ => self,
        }
    }

    /// Whether this expression or any part of it passes the test.
    pub fn any(&self, test: &impl Fn(&Expr) -> bool) -> bool {
        test(self) || self.operands().iter().any(|operand| operand.any(test))
    }

    pub fn visit<'e>(&'e self, visitor: &mut impl FnMut(&'e Expr)) {
        visitor(self);
        self.operands().iter().for_each(|operand| operand.visit(visitor));
    }

    pub fn slots(&self) -> Vec<Slot> {
        let mut slots = Vec::new();
        self.visit(&mut |part| {
            if let Expr::Slot(slot) | Expr::NumericSlot(slot) = part {
                slots.push(*slot);
            }
        });
        slots
    }

    /// Whether this is an aggregate over the groups of `per`.
    pub fn folds_groups(&self) -> bool {
        matches!(self, Expr::Aggregate(_, _, arguments) if matches!(arguments[..], [Expr::Apply(Op::OfGroup, _), ..]))
    }

    pub fn has_aggregate(&self) -> bool {
        self.any(&|part| matches!(part, Expr::Aggregate(..)))
    }

    pub fn label(&self) -> Option<&str> {
        if let Expr::Apply(Op::Shown(label), _) = self { Some(label) } else { None }
    }
}

/// An expression as it stands in the suite.
#[derive(Clone)]
pub struct Written {
    pub expr: Expr,
    pub text: String,
    pub span: crate::syntax::Span,
}
