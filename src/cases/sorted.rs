//! `sorted`: no record belongs before the one ahead of it.

use std::cmp::Ordering;

use super::{Arrangement, Expectation, Lowered, Notes, Rule};
use crate::expr::{self, Expr, Fact, Scope, Written, internal};
use crate::report::{Example, Redactor};
use crate::syntax::{Invalid, Node};
use crate::value::order::order;
use crate::value::{Arena, Reading, Value};

/// One item of `sorted` or `order_by`.
#[derive(Clone)]
pub struct OrderKey {
    pub written: Written,
    pub descending: bool,
}

impl OrderKey {
    pub fn parse(node: &Node, scope: Scope<'_>) -> Result<OrderKey, Invalid> {
        let text = node.text()?.trim_end();
        let (field, descending) = match text.rsplit_once(char::is_whitespace) {
            Some((field, direction)) if direction.eq_ignore_ascii_case("desc") => (field, true),
            Some((field, direction)) if direction.eq_ignore_ascii_case("asc") => (field, false),
            _ => (text, false),
        };
        Ok(OrderKey { written: expr::parse(node, field, scope)?, descending })
    }

    fn describe(keys: &[OrderKey]) -> String {
        let each = keys.iter().map(|key| format!("{}{}", key.written.text, if key.descending { " desc" } else { "" }));
        each.collect::<Vec<_>>().join(", ")
    }

    /// That a record has a place in this order. `word` is the suite's key.
    pub fn guard(word: &str, keys: &[OrderKey]) -> Expectation {
        let values = keys.iter().map(|key| key.written.expr.clone()).collect();
        let text = format!("{word}: {}", OrderKey::describe(keys));
        Expectation::condition(text, &keys[0].written.span, Expr::call(&internal::ORDERABLE, values))
    }
}

pub fn lower(keys: &[OrderKey]) -> Lowered {
    let guard = OrderKey::guard("sorted", keys);
    let pairs = keys.iter().flat_map(|key| [key.written.expr.clone(), key.written.expr.on_previous()]);
    let arguments = [Expr::Fact(Fact::FirstInGroup)].into_iter().chain(pairs).collect();
    let rule = Sorted { descending: keys.iter().map(|key| key.descending).collect() };
    let expectation = Expectation::rule(&guard.text, &guard.span, rule, arguments);
    Lowered { arrangement: Arrangement::Sequence(Some(guard)), expectations: vec![expectation] }
}

/// Its arguments are whether the record is the first of its group, and then each key's value and previous value.
struct Sorted {
    /// For each key.
    descending: Vec<bool>,
}

impl Sorted {
    fn follows(&self, pairs: &[Value<'_>]) -> Reading<bool> {
        // Later keys are compared even once an earlier one has decided, since a mix of kinds there is an error too.
        let mut decided = Ordering::Equal;
        for (pair, descending) in pairs.chunks(2).zip(&self.descending) {
            let own = order(&pair[0], &pair[1])?;
            decided = decided.then(if *descending { own.reverse() } else { own });
        }
        Ok(decided.is_ge())
    }
}

impl Rule for Sorted {
    fn holds<'a>(&'a self, arguments: &[Value<'a>], _: &mut Notes<'_>, _: &'a Arena) -> bool {
        arguments[0].is_true() || self.follows(&arguments[1..]) == Ok(true)
    }

    fn explain<'a>(&'a self, arguments: &[Value<'a>], _: &Redactor, example: &mut Example, _: &'a Arena) {
        if let Err(Some(fault)) = self.follows(&arguments[1..]) {
            example.add_note(fault);
        }
    }
}
