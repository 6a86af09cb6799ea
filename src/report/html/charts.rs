//! The numbers behind the page's pictures. Sizes are percentages.

use indexmap::{IndexMap, IndexSet};

use crate::report::{Datum, Example, Failure, FieldChanges, words};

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
        let label = old.as_plain().into_owned();
        let cells = labels.iter().map(|new| cell(old, new)).collect();
        matrix.columns.push(label.clone());
        matrix.rows.push((label, cells));
    }
    Some(matrix)
}

/// For each group that is shown, a metric beside its baseline.
pub fn against_baseline(failure: &Failure) -> IndexMap<String, [Bar; 2]> {
    let pairs: Vec<MetricPair<'_>> = failure.examples.iter().filter_map(MetricPair::of).collect();
    let size = |value: &Datum| value.as_f64().unwrap_or(0.0).abs();
    let sizes = pairs.iter().flat_map(|pair| [size(pair.own), size(pair.baseline)]);
    let largest = sizes.fold(f64::MIN_POSITIVE, f64::max);
    let bar = |label: String, value: &Datum| Bar {
        label,
        value: value.to_string(),
        size: (size(value) / largest * 100.0).round() as u64,
    };

    let mut bars = IndexMap::new();
    for pair in pairs {
        let own = bar(pair.metric.to_owned(), pair.own);
        let baseline = bar(format!("baseline.{}", pair.metric), pair.baseline);
        bars.insert(pair.group, [own, baseline]);
    }
    bars
}

/// A group's metric in the output and in the baseline.
struct MetricPair<'e> {
    group: String,
    metric: &'e str,
    own: &'e Datum,
    baseline: &'e Datum,
}

impl<'e> MetricPair<'e> {
    fn of(example: &'e Example) -> Option<MetricPair<'e>> {
        if example.group.is_empty() || example.file.is_some() {
            return None;
        }
        let (name, baseline) = example.observed.iter().find(|(name, _)| name.starts_with("baseline."))?;
        let metric = name.strip_prefix("baseline.")?;
        let own = example.observed.get(metric)?;
        Some(MetricPair { group: words::subject(example), metric, own, baseline })
    }
}
