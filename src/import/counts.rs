//! Limits on a measure, and the cases that hold a count of records or of repeated keys to one.

use super::check::Case;
use super::term::Term;

/// What a measure has to be.
#[derive(Clone)]
pub struct Limit {
    /// Comparisons that all hold.
    pub bounds: Vec<(&'static str, Term)>,
    pub is_negated: bool,
}

impl Limit {
    pub fn new(operator: &'static str, bound: Term) -> Limit {
        Limit::of(vec![(operator, bound)])
    }

    pub fn of(bounds: Vec<(&'static str, Term)>) -> Limit {
        Limit { bounds, is_negated: false }
    }

    pub fn negated_if(self, negate: bool) -> Limit {
        Limit { is_negated: self.is_negated != negate, ..self }
    }

    pub fn on(&self, measure: &Term) -> Term {
        let holds = match self.bounds.as_slice() {
            [(">=", low), ("<=", high)] if low == high => measure.infix("=", low.clone()),
            [(">=", low), ("<=", high)] => measure.between(low.clone(), high.clone()),
            bounds => Term::all(bounds.iter().map(|(operator, bound)| measure.infix(operator, bound.clone()))),
        };
        holds.negated_if(self.is_negated)
    }

    /// The greatest count that passes, if all smaller ones do.
    pub fn most(&self) -> Option<u64> {
        let Term::Infix(_, operator, bound) = self.on(&Term::row_count()) else { return None };
        let bound: u64 = bound.to_string().parse().ok()?;
        match operator {
            "=" if bound == 0 => Some(0),
            "<=" => Some(bound),
            "<" => bound.checked_sub(1),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Unit {
    Count,
    Percent,
    /// To two places.
    RoundedPercent,
}

impl Unit {
    fn measure(self, count: Term, total: Term) -> Term {
        // A share of no records is 0.
        let total = Term::call("greatest", [total, Term::word(1)]);
        let percent = Term::word(100).infix("*", count.clone()).infix("/", total);
        match self {
            Unit::Count => count,
            Unit::Percent => percent,
            Unit::RoundedPercent => Term::call("round", [percent, Term::word(2)]),
        }
    }
}

/// Limits the records of which `counted` is true. It must never be unknown.
pub fn records(counted: Term, unit: Unit, limit: &Limit) -> Case {
    match limit.most() {
        // `each` can show the records.
        Some(most) if unit == Unit::Count => Case::each(counted.negated()).allowing(most),
        _ => Case::overall(limit.on(&unit.measure(counted.under("count_if"), Term::row_count()))),
    }
}

/// Limits how many keys occur more than once. A key with a null in it never does.
pub fn repeated_keys(key: &[Term], unit: Unit, limit: &Limit) -> Case {
    if unit == Unit::Count && limit.most() == Some(0) {
        return Case::unique_values(key);
    }
    let occurrences = match key {
        [only] => only.under("count"),
        _ => Term::all(key.iter().map(Term::is_not_null)).under("count_if"),
    };
    let repeated = occurrences.infix(">", Term::word(1)).under("count_if");
    let measure = unit.measure(repeated, Term::row_count().under("sum"));
    Case { per: key.to_vec(), ..Case::overall(limit.on(&measure)) }
}
