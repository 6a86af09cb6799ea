//! The kinds of case. Each lowers to expectations over rows, and knows nothing of files, threads, `when` or `allow`.

mod fields;
pub mod schema;
pub mod shapes;
mod sorted;
mod transitions;
pub mod unchanged;

use std::collections::BTreeSet;
use std::sync::Arc;

pub use fields::Fields;
pub use sorted::OrderKey;
pub use transitions::Transitions;

use crate::expr::{Anchor, Expr, Side, Written};
use crate::report::{Example, Redactor};
use crate::syntax::Span;
use crate::value::{Arena, Path, Value};

#[derive(Clone)]
pub enum Kind {
    Each(Vec<Written>),
    Overall(Vec<Written>),
    Schema(schema::Schema),
    Fields(Fields),
    /// `fields: {same_as: baseline}`.
    SameShape(Span),
    Unique(Vec<Written>),
    Sorted(Vec<OrderKey>),
    Transitions(Box<Transitions>),
    Unchanged(unchanged::Options),
    WellFormed(Span),
    /// A `find` with no kind.
    Present,
    /// No case of the suite, but one of its metrics.
    Metric(Written),
}

/// What the suite and the engine have to know of a kind, beside its expectations.
#[derive(Default)]
pub struct Traits {
    /// It is about whether records can be parsed. That decides what the other cases get to see.
    pub judges_form: bool,
    /// It can judge a file with no records by its header.
    pub judges_header: bool,
    /// It compares the fields of the two sides, and no record.
    pub compares_shapes: bool,
    /// Its rows are groups, and each of its expectations has to come to true or false.
    pub judges_groups: bool,
    /// `by` means something to it.
    pub has_groups: bool,
    /// It puts its records in order.
    pub is_sequence: bool,
    /// Why it does not take `allow`.
    pub refusal_of_allow: Option<&'static str>,
    /// Why it may examine nothing though there are records.
    pub why_idle: Option<&'static str>,
}

/// How the engine has to lay out the rows that a kind judges.
pub enum Arrangement {
    Records,
    /// One row for each group, holding its aggregates.
    Groups,
    /// The records whose key an earlier one has.
    Repeats(Vec<Written>),
    /// Each record beside the one ahead. The expectation sets aside those that have no place in the order.
    Sequence(Option<Expectation>),
    /// Each record beside the baseline's. With a key of its own, the two sides are multisets of that key.
    Pairs {
        multiset_key: Option<Expr>,
        named: Vec<unchanged::NamedField>,
    },
    Malformed,
    /// No rows, but the fields that each side has.
    Shapes,
}

pub struct Lowered {
    pub arrangement: Arrangement,
    pub expectations: Vec<Expectation>,
}

#[derive(Clone)]
pub struct Expectation {
    pub text: String,
    pub span: Span,
    /// The rule's arguments. With no rule, the first is the condition and the others are only shown.
    pub arguments: Vec<Expr>,
    pub rule: Option<Arc<dyn Rule>>,
    /// The rows that it is about, if not all.
    pub applies: Option<Expr>,
}

/// A test that the expression language does not have.
pub trait Rule: Send + Sync {
    fn holds<'a>(&'a self, arguments: &[Value<'a>], notes: &mut Notes<'_>, arena: &'a Arena) -> bool;

    /// Says what was wrong. It runs only for the violations that are shown.
    fn explain<'a>(&'a self, _: &[Value<'a>], _: &Redactor, _: &mut Example, _: &'a Arena) {}
}

/// What a rule may add to as it judges. It sees the rows that it does not apply to as well, and adds nothing for them.
pub struct Notes<'n> {
    pub changes: &'n mut Option<unchanged::Summary>,
    pub redactor: &'n Redactor,
}

/// What is known about the data before it is read.
#[derive(Clone, Default)]
pub struct Survey {
    /// Top-level names that many records are likely to have.
    pub names: Vec<String>,
    /// Those of them under which there were numbers with a fraction.
    pub fractional: BTreeSet<String>,
    /// Whether the readers give digests that can be compared, and can cheaply give a record again.
    pub has_digests: bool,
    pub has_cells: bool,
    pub mixes_formats: bool,
    /// The columns in which the headers differ. They are reported once, and not for each record.
    pub changed_columns: Vec<Path>,
}

impl Expectation {
    pub fn condition(text: impl Into<String>, span: &Span, condition: Expr) -> Expectation {
        let applies = condition.reach();
        Expectation { text: text.into(), span: span.clone(), arguments: vec![condition], rule: None, applies }
    }

    fn rule(text: impl Into<String>, span: &Span, rule: impl Rule + 'static, arguments: Vec<Expr>) -> Expectation {
        Expectation { text: text.into(), span: span.clone(), arguments, rule: Some(Arc::new(rule)), applies: None }
    }
}

/// The record or, under `for`, the element.
fn whole_unit() -> Expr {
    Expr::field(Side::Own, Anchor::Unit, Path::default())
}

pub fn texts(written: &[Written]) -> String {
    written.iter().map(|item| item.text.as_str()).collect::<Vec<_>>().join(", ")
}

impl Kind {
    pub fn lower(&self, survey: &Survey) -> Lowered {
        let conditions = |written: &[Written]| {
            written.iter().map(|item| Expectation::condition(&item.text, &item.span, item.expr.clone())).collect()
        };
        let never = || Expr::literal(Value::Bool(false));
        let (arrangement, expectations) = match self {
            Kind::Each(written) => (Arrangement::Records, conditions(written)),
            Kind::Overall(written) => (Arrangement::Groups, conditions(written)),
            Kind::Schema(schema) => (Arrangement::Records, vec![schema.expectation()]),
            Kind::Fields(fields) => (Arrangement::Records, vec![fields.expectation()]),
            Kind::Sorted(keys) => return sorted::lower(keys),
            Kind::Transitions(transitions) => (Arrangement::Sequence(None), transitions.expectations()),
            Kind::Unchanged(options) => return options.lower(survey),
            Kind::Metric(_) => (Arrangement::Groups, Vec::new()),
            Kind::SameShape(span) => {
                let text = "the fields and their types are the baseline's";
                (Arrangement::Shapes, vec![Expectation::condition(text, span, never())])
            }
            Kind::Present => (Arrangement::Records, Vec::new()),
            Kind::WellFormed(span) => {
                (Arrangement::Malformed, vec![Expectation::condition("every record can be parsed", span, never())])
            }
            Kind::Unique(keys) => {
                let mut expectation =
                    Expectation::condition(format!("unique: {}", texts(keys)), &keys[0].span, never());
                expectation.arguments.extend(keys.iter().map(|key| key.expr.clone()));
                (Arrangement::Repeats(keys.clone()), vec![expectation])
            }
        };
        Lowered { arrangement, expectations }
    }

    /// The expressions that the user wrote for this kind.
    pub fn written(&self) -> Vec<&Written> {
        match self {
            Kind::Each(written) | Kind::Overall(written) | Kind::Unique(written) => written.iter().collect(),
            Kind::Sorted(keys) => keys.iter().map(|key| &key.written).collect(),
            Kind::Transitions(transitions) => vec![&transitions.field],
            Kind::Metric(written) => vec![written],
            Kind::Schema(_)
            | Kind::Fields(_)
            | Kind::SameShape(_)
            | Kind::Unchanged(_)
            | Kind::WellFormed(_)
            | Kind::Present => Vec::new(),
        }
    }

    pub fn traits(&self) -> Traits {
        let plain = Traits::default();
        match self {
            Kind::Each(_) | Kind::Schema(_) => plain,
            Kind::Overall(_) | Kind::Metric(_) => Traits { judges_groups: true, ..plain },
            Kind::SameShape(_) => {
                Traits { compares_shapes: true, refusal_of_allow: Some("does not go with `fields`"), ..plain }
            }
            Kind::Fields(_) => {
                Traits { judges_header: true, refusal_of_allow: Some("does not go with `fields`"), ..plain }
            }
            Kind::Unique(_) => Traits { has_groups: true, ..plain },
            Kind::Sorted(_) => Traits { is_sequence: true, ..plain },
            Kind::Transitions(_) => {
                Traits { is_sequence: true, why_idle: Some("no record has one ahead of it"), ..plain }
            }
            Kind::Unchanged(_) => {
                Traits { why_idle: Some("no record is in both the output and the baseline"), ..plain }
            }
            Kind::WellFormed(_) => Traits { judges_form: true, ..plain },
            Kind::Present => Traits { refusal_of_allow: Some("never excuses an empty `find`"), ..plain },
        }
    }

    /// The same kind with other conditions, if it is one that `columns` goes with.
    pub fn with_conditions(&self, conditions: Vec<Written>) -> Option<Kind> {
        match self {
            Kind::Each(_) => Some(Kind::Each(conditions)),
            Kind::Overall(_) => Some(Kind::Overall(conditions)),
            _ => None,
        }
    }

    /// The options, if it compares whole records with the baseline's.
    pub fn comparison(&self) -> Option<&unchanged::Options> {
        if let Kind::Unchanged(options) = self { Some(options) } else { None }
    }

    pub fn schema(&self) -> Option<&schema::Schema> {
        if let Kind::Schema(schema) = self { Some(schema) } else { None }
    }
}
