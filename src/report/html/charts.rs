//! The numbers behind the page's pictures. Sizes are percentages.

use indexmap::IndexSet;

use crate::report::invisible::reveal;
use crate::report::metrics::in_brief;
use crate::report::{Datum, Example, Failure, FieldChanges, MetricHistory, Rate, words};

const MAX_LABELS: usize = 10;
/// Fewer violations are easier to read in the table.
const LEAST_FOR_SPREAD: u64 = 5;

pub struct Bar {
    pub label: String,
    pub value: String,
    pub size: u64,
}

/// Anything above zero is large enough to see.
pub fn share(count: &u64, largest: &u64) -> u64 {
    if *count == 0 { 0 } else { (count * 100 / largest.max(&1)).max(3) }
}

pub fn spread(failure: &Failure) -> Vec<Bar> {
    let Some(spread) = failure.spread.as_ref().filter(|_| failure.violations >= LEAST_FOR_SPREAD) else {
        return Vec::new();
    };
    let largest = spread.counts.iter().max().unwrap_or(&1);
    let bars = spread.counts.iter().zip(0..).map(|(count, stretch)| Bar {
        label: format!("from record {}", words::number(stretch * spread.records + 1)),
        value: words::number(*count),
        size: share(count, largest),
    });
    bars.collect()
}

/// Old values down, and new values across.
pub struct Matrix {
    pub columns: Vec<String>,
    pub rows: Vec<(String, Vec<Bar>)>,
}

pub fn flips(field: &FieldChanges) -> Option<Matrix> {
    let labels: IndexSet<&Datum> = field.flips.iter().flat_map(|flip| [&flip.old, &flip.new]).collect();
    let largest = field.flips.first().filter(|flip| flip.count > 1)?.count;
    if labels.len() > MAX_LABELS || labels.iter().any(|label| label.as_json().len() > 30) {
        return None;
    }
    let cell = |old: &Datum, new: &Datum| {
        let count = field.flips.iter().find(|flip| flip.old == *old && flip.new == *new).map_or(0, |flip| flip.count);
        Bar {
            label: String::new(),
            value: if count == 0 { "·".to_owned() } else { words::number(count) },
            size: share(&count, &largest),
        }
    };
    let mut matrix = Matrix { columns: Vec::new(), rows: Vec::new() };
    for old in &labels {
        let label = reveal(&old.as_plain()).into_owned();
        let cells = labels.iter().map(|new| cell(old, new)).collect();
        matrix.columns.push(label.clone());
        matrix.rows.push((label, cells));
    }
    Some(matrix)
}

/// The size of a slice's bar, beside that of the highest rate among a failure's slices.
pub fn rate_size(rate: &Rate, failure: &Failure) -> u64 {
    let millionths = |rate: Rate| (1e6 * rate.violations as f64 / rate.examined.max(1) as f64).ceil() as u64;
    let largest = failure.slices.iter().map(|slice| millionths(slice.rate())).max().unwrap_or(1);
    share(&millionths(*rate), &largest)
}

/// One metric of the groups that are shown. All bars start at one line for zero.
pub struct GroupChart<'f> {
    pub metric: &'f str,
    pub zero: f64,
    pub bars: Vec<SignedBar>,
}

pub struct SignedBar {
    /// Empty for the baseline's bar, which follows the group's own.
    pub group: String,
    pub is_of_baseline: bool,
    pub value: String,
    pub start: f64,
    pub size: f64,
}

fn finite(value: &Datum) -> Option<f64> {
    value.as_f64().filter(|number| number.is_finite())
}

fn rounded(percent: f64) -> f64 {
    (percent * 10.0).round() / 10.0
}

pub fn groups(failure: &Failure) -> Vec<GroupChart<'_>> {
    let groups: Vec<&Example> =
        failure.examples.iter().filter(|one| !one.group.is_empty() && one.file.is_none()).collect();
    let Some(first) = groups.first() else { return Vec::new() };
    let is_drawn_with_own =
        |name: &str| name.strip_prefix("baseline.").is_some_and(|own| first.observed.contains_key(own));
    let metrics = first.observed.keys().filter(|name| !is_drawn_with_own(name));
    metrics.filter_map(|metric| group_chart(metric, &groups)).collect()
}

/// `None` unless there are numbers to compare.
fn group_chart<'f>(metric: &'f str, groups: &[&'f Example]) -> Option<GroupChart<'f>> {
    let of_baseline = format!("baseline.{metric}");
    let mut values: Vec<(Option<&Example>, &Datum)> = Vec::new();
    for group in groups {
        values.extend(group.observed.get(metric).map(|value| (Some(*group), value)));
        values.extend(group.observed.get(&of_baseline).map(|value| (None, value)));
    }
    let numbers: Vec<f64> = values.iter().filter_map(|(_, value)| finite(value)).collect();
    if numbers.len() < 2 {
        return None;
    }
    let low = numbers.iter().copied().fold(0.0, f64::min);
    let high = numbers.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
    let place = |number: f64| rounded((number - low) / (high - low) * 100.0);

    let bar = |(group, value): (Option<&Example>, &Datum)| {
        let number = finite(value).unwrap_or(0.0);
        let start = place(number.min(0.0));
        SignedBar {
            group: group.map(words::subject).unwrap_or_default(),
            is_of_baseline: group.is_none(),
            value: in_brief(value),
            start,
            size: rounded(place(number.max(0.0)) - start),
        }
    };
    Some(GroupChart { metric, zero: place(0.0), bars: values.into_iter().map(bar).collect() })
}

/// A metric over the runs, in a box of 100 by 100 with the least value at the bottom.
pub struct Line {
    pub low: String,
    pub high: String,
    pub last: String,
    pub points: Vec<Point>,
}

pub struct Point {
    pub run: usize,
    pub x: f64,
    pub y: f64,
    pub value: String,
}

pub fn line(metric: &MetricHistory) -> Option<Line> {
    let values = metric.values.iter().enumerate().filter_map(|(run, value)| Some((run, value.as_ref()?)));
    let numbers: Vec<(usize, &Datum, f64)> =
        values.filter_map(|(run, value)| Some((run, value, finite(value)?))).collect();
    let (_, low_value, low) = numbers.iter().min_by(|one, other| one.2.total_cmp(&other.2))?;
    let (_, high_value, high) = numbers.iter().max_by(|one, other| one.2.total_cmp(&other.2))?;
    let point = |(run, value, number): &(usize, &Datum, f64)| Point {
        run: *run,
        x: rounded((*run as f64 + 0.5) / metric.values.len() as f64 * 100.0),
        y: if high > low { rounded((high - number) / (high - low) * 100.0) } else { 50.0 },
        value: in_brief(value),
    };
    let points: Vec<Point> = numbers.iter().map(point).collect();
    Some(Line { low: in_brief(low_value), high: in_brief(high_value), last: points.last()?.value.clone(), points })
}
