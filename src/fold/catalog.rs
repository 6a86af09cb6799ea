//! Every aggregate: its name, its entry in the manual, and how it finishes.

use std::cmp::Ordering;
use std::ops::RangeInclusive;

use super::{Fold, Kind, State, drift, scores};
use crate::error::Result;
use crate::value::pack::Owned;
use crate::value::{Arena, Fault, Number, Value, set};

pub struct Aggregate {
    pub usage: &'static str,
    #[cfg_attr(not(test), expect(dead_code, reason = "the manual is checked against it"))]
    pub summary: &'static str,
    pub arity: RangeInclusive<usize>,
    pub kind: Kind,
    /// How many of its first arguments could hide something by being null. Their nulls have to be accounted for.
    pub accounted_arguments: usize,
    finish: Finisher,
}

enum Finisher {
    /// Has a value even over nothing.
    Always(for<'a> fn(&mut Fold, &Finish<'a>) -> Result<Value<'a>>),
    /// Unknown over no values.
    OfValues(for<'a> fn(&mut Fold, &Finish<'a>) -> Result<Value<'a>>),
    AgainstBaseline(for<'a> fn(&mut Fold, &mut Fold, &'a Arena) -> Result<Value<'a>>),
}

pub struct Finish<'a> {
    /// The argument that is the same for all rows: a quantile's share, or a class.
    pub setting: Option<Value<'a>>,
    pub arena: &'a Arena,
}

const fn entry(
    usage: &'static str,
    summary: &'static str,
    arity: RangeInclusive<usize>,
    kind: Kind,
    finish: Finisher,
) -> Aggregate {
    let accounted_arguments = if matches!(kind, Kind::Classes) { 2 } else { 1 };
    Aggregate { usage, summary, arity, kind, accounted_arguments, finish }
}

/// For an aggregate to which a null in its last argument is evidence: it is counted, an error, or beside the point.
const fn judging_nulls(aggregate: Aggregate) -> Aggregate {
    Aggregate { accounted_arguments: aggregate.accounted_arguments - 1, ..aggregate }
}

use Finisher::{AgainstBaseline, Always, OfValues};

#[rustfmt::skip]
pub static AGGREGATES: [Aggregate; 17] = [
    judging_nulls(entry("count([x])", "The number of records, or of values that are not null",
        0..=1, Kind::Count, Always(|fold, _| Ok(Value::count(fold.count))))),
    judging_nulls(entry("count_if(cond)", "How many times the condition is true",
        1..=1, Kind::Truths, Always(|fold, _| Ok(Value::count(truths(fold)))))),
    judging_nulls(entry("rate(cond)", "The share for which the condition is true",
        1..=1, Kind::Truths, OfValues(|fold, finish| Ok(per_value(Number::from(truths(fold)), fold, finish))))),
    judging_nulls(entry("distinct(x)", "How many different values there are",
        1..=1, Kind::Keys, Always(distinct))),
    judging_nulls(entry("values(x)", "The different values. The result equals a list as a set",
        1..=1, Kind::KeyTexts, Always(values))),
    entry("sum(x)", "The exact sum: 0 over nothing, unknown over only nulls",
        1..=1, Kind::Sum, Always(sum)),
    entry("mean(x)", "The mean",
        1..=1, Kind::Sum, OfValues(|fold, finish| Ok(per_value(total(fold, finish), fold, finish)))),
    entry("min(x)", "The least number, time or text",
        1..=1, Kind::Least, OfValues(extreme)),
    entry("max(x)", "The greatest number, time or text",
        1..=1, Kind::Greatest, OfValues(extreme)),
    entry("median(x)", "The quantile at 0.5",
        1..=1, Kind::Numbers, OfValues(quantile)),
    entry("quantile(x, q)", "The exact quantile, with linear interpolation",
        2..=2, Kind::Numbers, OfValues(quantile)),
    entry("stddev(x)", "The sample standard deviation, unknown over one value",
        1..=1, Kind::Moments, OfValues(stddev)),
    entry("precision(actual, predicted[, class])", "Precision for one class, or the macro average",
        2..=3, Kind::Classes, OfValues(|fold, finish| scores::finish(fold, finish, scores::PRECISION))),
    judging_nulls(entry("recall(actual, predicted[, class])", "Recall for one class, or the macro average",
        2..=3, Kind::Classes, OfValues(|fold, finish| scores::finish(fold, finish, scores::RECALL)))),
    entry("f1(actual, predicted[, class])", "F1 for one class, or the macro average",
        2..=3, Kind::Classes, OfValues(|fold, finish| scores::finish(fold, finish, scores::F1))),
    entry("ks(x)", "The Kolmogorov-Smirnov distance from the baseline",
        1..=1, Kind::Numbers, AgainstBaseline(drift::ks)),
    judging_nulls(entry("psi(x)", "The population stability index against the baseline",
        1..=1, Kind::Distribution, AgainstBaseline(drift::psi))),
];

impl Aggregate {
    pub fn name(&self) -> &'static str {
        self.usage.split('(').next().unwrap_or_default()
    }

    pub fn named(name: &str) -> Option<&'static Aggregate> {
        AGGREGATES.iter().find(|aggregate| aggregate.name().eq_ignore_ascii_case(name))
    }

    /// How many arguments are read from each row. One more is the setting.
    pub fn row_arguments(&self) -> usize {
        if self.kind == Kind::Classes { 2 } else { 1 }
    }

    pub fn needs_baseline(&self) -> bool {
        matches!(self.finish, AgainstBaseline(_))
    }

    pub fn gives_number(&self) -> bool {
        !matches!(self.kind, Kind::Least | Kind::Greatest | Kind::KeyTexts)
    }

    /// The value of a settled fold, beside the baseline's if this aggregate needs that.
    pub fn finish<'a>(&self, fold: &mut Fold, baseline: Option<&mut Fold>, finish: &Finish<'a>) -> Result<Value<'a>> {
        let baseline_fault = baseline.as_ref().and_then(|old| old.fault.as_deref());
        if let Some(first) = fold.fault.as_deref().or(baseline_fault) {
            return Ok(Value::from(first.fault));
        }
        match (&self.finish, baseline) {
            (Always(of), _) => of(fold, finish),
            (OfValues(of), _) if fold.count > 0 => of(fold, finish),
            (AgainstBaseline(of), Some(old)) if fold.count > 0 && old.count > 0 => of(fold, old, finish.arena),
            (OfValues(_) | AgainstBaseline(_), _) => Ok(Value::Null),
        }
    }
}

fn truths(fold: &Fold) -> i64 {
    if let State::Truths(count) = fold.state { count as i64 } else { 0 }
}

fn total<'a>(fold: &Fold, finish: &Finish<'a>) -> Number<'a> {
    if let State::Sum(sum) = &fold.state { sum.total(finish.arena) } else { Number::NaN }
}

fn per_value<'a>(total: Number<'a>, fold: &Fold, finish: &Finish<'a>) -> Value<'a> {
    total.divided_by(Number::from(fold.count as i64), finish.arena).map_or_else(Value::from, Value::Number)
}

fn sum<'a>(fold: &mut Fold, finish: &Finish<'a>) -> Result<Value<'a>> {
    Ok(if fold.count == 0 && fold.nulls > 0 { Value::Null } else { Value::Number(total(fold, finish)) })
}

fn distinct<'a>(fold: &mut Fold, _: &Finish<'a>) -> Result<Value<'a>> {
    let mut count = 0;
    for counted in fold.multisets()[1].counts() {
        counted?;
        count += 1;
    }
    Ok(Value::integer(count))
}

fn values<'a>(fold: &mut Fold, finish: &Finish<'a>) -> Result<Value<'a>> {
    let mut members = Vec::new();
    for counted in fold.multisets()[1].counts() {
        let (key, _) = counted?;
        let spelled = key.tail.unwrap_or_default();
        members.push(set::member(finish.arena.alloc_str(&spelled)));
    }
    Ok(Value::Set(set::of(&members, finish.arena)))
}

fn extreme<'a>(fold: &mut Fold, finish: &Finish<'a>) -> Result<Value<'a>> {
    let State::Extremes(best, _) = &fold.state else { return Ok(Value::Null) };
    let mut kinds = best.iter().flatten();
    Ok(match (kinds.next(), kinds.next()) {
        (Some(only), None) => Owned::copy_to(only, finish.arena),
        _ => Value::from(Fault::DifferentTypes),
    })
}

fn quantile<'a>(fold: &mut Fold, finish: &Finish<'a>) -> Result<Value<'a>> {
    let share = finish.setting.map_or(Ok(Number::Small { mantissa: 5, scale: 1 }), Value::number);
    let is_share = |share: &Number<'_>| {
        share.sign().is_some_and(Ordering::is_ge) && share.compare(Number::from(1)).is_some_and(Ordering::is_le)
    };
    let Some(share) = share.ok().filter(is_share) else { return Ok(Value::from(Fault::OutOfRange)) };
    let [quantile] = fold.multisets()[0].quantiles([share], finish.arena)?;
    Ok(quantile.map_or_else(Value::from, Value::Number))
}

fn stddev<'a>(fold: &mut Fold, finish: &Finish<'a>) -> Result<Value<'a>> {
    let State::Moments(sums) = &fold.state else { return Ok(Value::Null) };
    if fold.count < 2 {
        return Ok(Value::Null);
    }

    let arena = finish.arena;
    let count = Number::from(fold.count as i64);
    let sum = sums[0].total(arena);
    let squares = sums[1].total(arena);
    // The sums are exact, so this form of the variance loses nothing to cancellation.
    let variance = || {
        let numerator = count.times(squares, arena)?.minus(sum.times(sum, arena)?, arena)?;
        let denominator = count.times(Number::from(fold.count as i64 - 1), arena)?;
        numerator.divided_by(denominator, arena)
    };
    Ok(variance().map_or_else(Value::from, |variance| Value::Number(variance.sqrt(arena))))
}
