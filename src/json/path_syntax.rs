//! Turns the syntax tree of `jsonpath-rust` into a `Query`, and applies the RFC's typing rules.

use jsonpath_rust::parser::model as tree;
use regex::Regex;

use super::path::{Filter, Inner, Operand, Query, Segment, Selector};
use crate::value::pack::Owned;
use crate::value::{Number, Step, Value};

/// The library's parser backtracks, so its time grows steeply with nesting.
const MAX_NESTING: usize = 8;

type Lowered<T> = Result<T, String>;

pub(super) fn parse(text: &str) -> Lowered<Query> {
    let unquoted = without_strings(text);
    refuse_deep_nesting(&unquoted)?;
    refuse_rounded_numbers(&unquoted)?;
    let parsed = jsonpath_rust::parser::parse_json_path(text).map_err(|_| "this is not an RFC 9535 JSONPath")?;
    Ok(Query { segments: segments(&parsed.segments)?, needs_root: unquoted.matches('$').count() > 1 })
}

fn without_strings(text: &str) -> String {
    let strings = Regex::new(r#"'(\\.|[^'\\])*'|"(\\.|[^"\\])*""#).expect("the pattern is fixed");
    strings.replace_all(text, "''").into_owned()
}

fn refuse_deep_nesting(text: &str) -> Lowered<()> {
    let mut depth = 0usize;
    for letter in text.chars() {
        match letter {
            '(' | '[' => depth += 1,
            ')' | ']' => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth > MAX_NESTING {
            return Err(format!("a JSONPath nests deeper than the limit of {MAX_NESTING}"));
        }
    }
    Ok(())
}

/// The library holds a literal as a float, which must not change its value unnoticed.
fn refuse_rounded_numbers(text: &str) -> Lowered<()> {
    let words = text.split(|letter: char| !letter.is_alphanumeric() && !".+-_".contains(letter));
    for word in words {
        let Some(exact) = Number::parse(word) else { continue };
        if !word.parse().is_ok_and(|float| Number::from_f64(float).equals(exact)) {
            return Err(format!(
                "{word} has more digits than a JSONPath literal keeps; compare it in any(list, condition)"
            ));
        }
    }
    Ok(())
}

fn segments(segments: &[tree::Segment]) -> Lowered<Vec<Segment>> {
    segments.iter().map(segment).collect()
}

fn segment(node: &tree::Segment) -> Lowered<Segment> {
    let selectors = match node {
        tree::Segment::Descendant(inner) => return Ok(Segment { descends: true, ..segment(inner)? }),
        tree::Segment::Selector(only) => std::slice::from_ref(only),
        tree::Segment::Selectors(several) => several,
    };
    Ok(Segment { descends: false, selectors: selectors.iter().map(selector).collect::<Lowered<_>>()? })
}

fn selector(node: &tree::Selector) -> Lowered<Selector> {
    Ok(match node {
        tree::Selector::Name(name) => Selector::Step(Step::Name(name.clone())),
        tree::Selector::Wildcard => Selector::Step(Step::All),
        tree::Selector::Index(index) => Selector::Step(Step::Index(*index)),
        tree::Selector::Slice(start, end, step) => Selector::Slice(*start, *end, step.unwrap_or(1)),
        tree::Selector::Filter(inner) => Selector::Filter(filter(inner)?),
    })
}

fn filter(node: &tree::Filter) -> Lowered<Filter> {
    let negate = |inner, not: bool| if not { Filter::Not(Box::new(inner)) } else { inner };
    Ok(match node {
        tree::Filter::Or(parts) => Filter::Any(parts.iter().map(filter).collect::<Lowered<_>>()?),
        tree::Filter::And(parts) => Filter::All(parts.iter().map(filter).collect::<Lowered<_>>()?),
        tree::Filter::Atom(tree::FilterAtom::Filter { expr, not }) => negate(filter(expr)?, *not),
        tree::Filter::Atom(tree::FilterAtom::Test { expr, not }) => negate(test(expr)?, *not),
        tree::Filter::Atom(tree::FilterAtom::Comparison(node)) => comparison(node)?,
    })
}

fn comparison(node: &tree::Comparison) -> Lowered<Filter> {
    use tree::Comparison::{Eq, Gt, Gte, Lt, Lte, Ne};
    // `a > b` is `b < a`, so those operands are swapped.
    let (Eq(left, right) | Ne(left, right) | Lt(left, right) | Lte(left, right) | Gt(right, left) | Gte(right, left)) =
        node;
    let left = comparable(left)?;
    let right = comparable(right)?;
    Ok(match node {
        Eq(..) => Filter::Equal(left, right),
        Ne(..) => Filter::Not(Box::new(Filter::Equal(left, right))),
        Lt(..) | Gt(..) => Filter::Less(left, right),
        Lte(..) | Gte(..) => Filter::Any(vec![Filter::Less(left.clone(), right.clone()), Filter::Equal(left, right)]),
    })
}

fn test(node: &tree::Test) -> Lowered<Filter> {
    let tree::Test::Function(function) = node else { return inner(node).map(Filter::Exists) };
    let (tree::TestFunction::Match(text, pattern) | tree::TestFunction::Search(text, pattern)) = &**function else {
        return Err("only match() and search() can stand alone in a filter; compare the result of the others".into());
    };
    let whole = matches!(**function, tree::TestFunction::Match(..));
    let compiled = match pattern {
        tree::FnArg::Literal(tree::Literal::String(pattern)) => {
            Some(translate_regex(pattern, whole).ok_or("the pattern in this filter is not a valid regex")?)
        }
        _ => None,
    };
    Ok(Filter::Matches { text: argument(text)?, pattern: argument(pattern)?, whole, compiled })
}

fn inner(node: &tree::Test) -> Lowered<Inner> {
    match node {
        tree::Test::RelQuery(relative) => Ok(Inner { from_root: false, segments: segments(relative)? }),
        tree::Test::AbsQuery(absolute) => Ok(Inner { from_root: true, segments: segments(&absolute.segments)? }),
        tree::Test::Function(_) => Err("count() and value() take a query".into()),
    }
}

fn comparable(node: &tree::Comparable) -> Lowered<Operand> {
    let step = |segment: &tree::SingularQuerySegment| match segment {
        tree::SingularQuerySegment::Index(index) => Step::Index(*index),
        tree::SingularQuerySegment::Name(name) => Step::Name(name.clone()),
    };
    match node {
        tree::Comparable::Literal(value) => Ok(literal(value)),
        tree::Comparable::Function(call) => function(call),
        tree::Comparable::SingularQuery(
            query @ (tree::SingularQuery::Current(path) | tree::SingularQuery::Root(path)),
        ) => {
            let from_root = matches!(query, tree::SingularQuery::Root(_));
            Ok(Operand::Field { from_root, steps: path.iter().map(step).collect() })
        }
    }
}

fn function(call: &tree::TestFunction) -> Lowered<Operand> {
    match call {
        tree::TestFunction::Length(value) => Ok(Operand::Length(Box::new(argument(value)?))),
        tree::TestFunction::Count(tree::FnArg::Test(query)) => inner(query).map(Operand::Count),
        tree::TestFunction::Value(tree::FnArg::Test(query)) => inner(query).map(Operand::OnlyNode),
        _ => Err("only length(value), count(query) and value(query) give a value in a filter".into()),
    }
}

fn argument(node: &tree::FnArg) -> Lowered<Operand> {
    let not_single = || "this function takes one value, not a condition or several nodes".to_owned();
    match node {
        tree::FnArg::Literal(value) => Ok(literal(value)),
        tree::FnArg::Filter(_) => Err(not_single()),
        tree::FnArg::Test(test) => match &**test {
            tree::Test::Function(call) => function(call),
            query => {
                let Inner { from_root, segments } = inner(query)?;
                let steps = segments.iter().map(|segment| segment.step().filter(|step| **step != Step::All).cloned());
                Ok(Operand::Field { from_root, steps: steps.collect::<Option<_>>().ok_or_else(not_single)? })
            }
        },
    }
}

fn literal(node: &tree::Literal) -> Operand {
    Operand::Literal(Owned::new(match node {
        tree::Literal::Int(integer) => Value::integer(*integer),
        tree::Literal::Float(float) => Value::Number(Number::from_f64(*float)),
        tree::Literal::String(text) => Value::Text(text),
        tree::Literal::Bool(truth) => Value::Bool(*truth),
        tree::Literal::Null => Value::Null,
    }))
}

/// Compiles an I-Regexp (RFC 9485), in which a dot matches neither line end.
pub(super) fn translate_regex(pattern: &str, whole: bool) -> Option<Regex> {
    let anchored = if whole { format!(r"\A(?:{pattern})\z") } else { pattern.to_owned() };
    regex::RegexBuilder::new(&anchored).crlf(true).build().ok()
}
