//! Every aggregate: its name, its entry in the manual, and how it finishes.

use std::ops::RangeInclusive;

use super::{Fold, Kind, State, binary, drift, moments, scores};
use crate::error::Result;
use crate::exchange::Memory;
use crate::value::pack::Owned;
use crate::value::{Arena, Fault, Number, Reading, Value, set};

pub struct Aggregate {
    pub usage: &'static str,
    #[cfg_attr(not(test), expect(dead_code, reason = "the manual is checked against it"))]
    pub summary: &'static str,
    pub arity: RangeInclusive<usize>,
    pub kind: Kind,
    /// How many of its first arguments could hide something by being null. Their nulls have to be accounted for.
    pub accounted_arguments: usize,
    /// Which numbers its setting can be, if it has to be one.
    pub setting: Option<Setting>,
    /// When it has no value, though it was given some.
    pub undefined: Option<&'static str>,
    finish: Finisher,
}

pub struct Setting {
    allows: fn(Number<'_>) -> bool,
    pub advice: &'static str,
}

impl Setting {
    pub fn allows(&self, value: Value<'_>) -> bool {
        value.number().is_ok_and(self.allows)
    }
}

const SHARE: Setting = Setting {
    allows: |share| {
        share.sign().is_some_and(|sign| sign.is_ge()) && share.compare(1.into()).is_some_and(|order| order.is_le())
    },
    advice: "a quantile lies between 0 and 1, as in quantile(x, 0.99)",
};
const LEVEL: Setting = Setting {
    allows: |level| level.to_f64() > 0.0 && level.to_f64() < 1.0,
    advice: "a level lies between 0 and 1, as in ci_low(x, 99%)",
};
const BINS: Setting = Setting {
    allows: |bins| bins.to_i64().is_some_and(|bins| (1..=1_000_000).contains(&bins)),
    advice: "the number of bins is a whole number from 1 to 1,000,000",
};

const ONE_CLASS: &str = "all records are of one class";
const ONE_VALUE: &str = "there is only one value";
const NO_VARIANCE: &str = "the values do not vary";

enum Finisher {
    /// Has a value even over nothing.
    Always(for<'a> fn(&mut Fold, &Finish<'a>) -> Result<Value<'a>>),
    /// Unknown over no values.
    OfValues(for<'a> fn(&mut Fold, &Finish<'a>) -> Result<Value<'a>>),
    /// The same, from sums alone.
    OfSums(for<'a> fn(&Fold, &Finish<'a>) -> Reading<Number<'a>>),
    AgainstBaseline(for<'a> fn(&mut Fold, &mut Fold, &'a Arena) -> Result<Value<'a>>),
}

pub struct Finish<'a> {
    /// The argument that is the same for all rows: a share, a level, a class or a number of bins.
    pub setting: Option<Value<'a>>,
    /// The budget, unless the fold is of one record's list.
    pub memory: Option<&'a Memory>,
    pub arena: &'a Arena,
}

const fn entry(
    usage: &'static str,
    summary: &'static str,
    arity: RangeInclusive<usize>,
    kind: Kind,
    finish: Finisher,
) -> Aggregate {
    let accounted_arguments = if kind.reads_pairs() { 2 } else { 1 };
    Aggregate { usage, summary, arity, kind, accounted_arguments, setting: None, undefined: None, finish }
}

impl Aggregate {
    const fn taking(self, setting: Setting) -> Aggregate {
        Aggregate { setting: Some(setting), ..self }
    }

    const fn undefined_if(self, cause: &'static str) -> Aggregate {
        Aggregate { undefined: Some(cause), ..self }
    }
}

/// For an aggregate to which a null in its last argument is evidence: it is counted, an error, or beside the point.
const fn judging_nulls(aggregate: Aggregate) -> Aggregate {
    Aggregate { accounted_arguments: aggregate.accounted_arguments - 1, ..aggregate }
}

use Finisher::{AgainstBaseline, Always, OfSums, OfValues};

#[rustfmt::skip]
pub static AGGREGATES: [Aggregate; 31] = [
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
        2..=2, Kind::Numbers, OfValues(quantile)).taking(SHARE),
    entry("stddev(x)", "The sample standard deviation, unknown over one value",
        1..=1, Kind::Moments, OfSums(moments::stddev)).undefined_if(ONE_VALUE),
    entry("precision(actual, predicted[, class])", "Precision for one class, or the macro average",
        2..=3, Kind::Classes, OfValues(|fold, finish| scores::finish(fold, finish, scores::PRECISION))),
    judging_nulls(entry("recall(actual, predicted[, class])", "Recall for one class, or the macro average",
        2..=3, Kind::Classes, OfValues(|fold, finish| scores::finish(fold, finish, scores::RECALL)))),
    entry("f1(actual, predicted[, class])", "F1 for one class, or the macro average",
        2..=3, Kind::Classes, OfValues(|fold, finish| scores::finish(fold, finish, scores::F1))),
    entry("weighted_f1(actual, predicted)", "The mean F1, with each class weighted by its records",
        2..=2, Kind::Classes, OfValues(scores::weighted_f1)),
    entry("auc(actual, score)", "The area under the ROC curve",
        2..=2, Kind::Scores, OfValues(|fold, finish| fold.scores().auc(finish))).undefined_if(ONE_CLASS),
    entry("average_precision(actual, score)", "The mean precision at the positives, with no interpolation",
        2..=2, Kind::Scores, OfValues(|fold, _| fold.scores().average_precision())).undefined_if(ONE_CLASS),
    entry("log_loss(actual, score)", "The mean negative logarithm of the probability given to what happened",
        2..=2, Kind::LogLoss, OfSums(binary::log_loss)),
    entry("ece(actual, score[, bins])", "The expected calibration error, in ten equal bins by default",
        2..=3, Kind::Scores, OfValues(|fold, finish| fold.scores().ece(finish))).taking(BINS),
    entry("mae(actual, predicted)", "The mean absolute error",
        2..=2, Kind::AbsoluteErrors, OfSums(moments::mean_of_terms)),
    entry("rmse(actual, predicted)", "The root of the mean squared error",
        2..=2, Kind::SquaredErrors, OfSums(moments::rmse)),
    entry("r2(actual, predicted)", "The share of the variance that is explained",
        2..=2, Kind::SquaredErrors, OfSums(moments::r2)).undefined_if(NO_VARIANCE),
    entry("corr(a, b)", "Pearson's correlation",
        2..=2, Kind::Comoments, OfSums(moments::corr)).undefined_if(NO_VARIANCE),
    entry("spearman(a, b)", "The correlation of the ranks. Ties get their mean rank",
        2..=2, Kind::Ranks, OfValues(spearman)).undefined_if(NO_VARIANCE),
    entry("mcnemar(a, b)", "The exact two-sided p-value that two paired conditions hold equally often",
        2..=2, Kind::Disagreements, OfSums(binary::mcnemar)),
    entry("t_test(x)", "The two-sided p-value that the mean is 0",
        1..=1, Kind::Moments, OfSums(moments::t_test)).undefined_if(NO_VARIANCE),
    entry("ci_low(x[, level])", "The lower end of Student's interval for the mean, at 95% by default",
        1..=2, Kind::Moments, OfSums(|fold, finish| moments::interval_end(fold, finish, -1.0))).taking(LEVEL).undefined_if(ONE_VALUE),
    entry("ci_high(x[, level])", "The upper end of that interval",
        1..=2, Kind::Moments, OfSums(|fold, finish| moments::interval_end(fold, finish, 1.0))).taking(LEVEL).undefined_if(ONE_VALUE),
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
        if self.kind.reads_pairs() { 2 } else { 1 }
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
        let is_misset = self.setting.as_ref().zip(finish.setting).is_some_and(|(own, given)| !own.allows(given));
        if is_misset && fold.count > 0 {
            return Ok(Value::from(Fault::OutOfRange));
        }
        match (&self.finish, baseline) {
            (OfSums(of), _) if fold.count > 0 => Ok(of(fold, finish).map(Value::Number).into()),
            (Always(of), _) => of(fold, finish),
            (OfValues(of), _) if fold.count > 0 => of(fold, finish),
            (AgainstBaseline(of), Some(old)) if fold.count > 0 && old.count > 0 => of(fold, old, finish.arena),
            (OfValues(_) | OfSums(_) | AgainstBaseline(_), _) => Ok(Value::Null),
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
    let half = Number::Small { mantissa: 5, scale: 1 };
    let share = finish.setting.and_then(|share| share.number().ok()).unwrap_or(half);
    let [quantile] = fold.multisets()[0].quantiles([share], finish.arena)?;
    Ok(quantile.map_or_else(Value::from, Value::Number))
}

fn spearman<'a>(fold: &mut Fold, finish: &Finish<'a>) -> Result<Value<'a>> {
    let State::Ranks(pairs) = &mut fold.state else { return Ok(Value::Null) };
    pairs.spearman(fold.count, finish)
}
