//! The metrics as people read them: each beside the baseline's value, and how far it has moved.

use super::{Datum, Report};

/// The JSON report has all digits.
const DIGITS: i32 = 6;

pub struct MetricRow<'r> {
    pub name: &'r str,
    pub value: String,
    /// These are empty if there is none.
    pub baseline: String,
    pub change: String,
    pub note: String,
}

fn rounded(number: f64) -> String {
    let whole_digits = if number == 0.0 { 1 } else { libm::log10(number.abs()).floor() as i32 + 1 };
    if whole_digits < -4 {
        return format!("{number:.2e}");
    }
    let text = format!("{number:.*}", (DIGITS - whole_digits).max(2) as usize);
    text.trim_end_matches('0').trim_end_matches('.').to_owned()
}

pub fn in_brief(value: &Datum) -> String {
    match value.as_f64() {
        Some(number) if value.as_json().contains('.') && number.abs() < 1e15 => rounded(number),
        _ if value.as_json() == "null" => "no value".to_owned(),
        _ => value.to_string(),
    }
}

fn change(new: &Datum, old: &Datum) -> Option<String> {
    let change = Some(new.as_f64()? - old.as_f64()?).filter(|change| change.is_finite())?;
    Some(format!("{}{}", if change < 0.0 { "" } else { "+" }, rounded(change)))
}

pub fn rows(report: &Report) -> Vec<MetricRow<'_>> {
    let mut rows = Vec::new();
    for (name, value) in &report.metrics {
        let old = report.baseline_metrics.get(name);
        let notes = [name.clone(), format!("baseline.{name}")].map(|label| report.metric_notes.get(&label).cloned());
        rows.push(MetricRow {
            name,
            value: in_brief(value),
            baseline: old.map(in_brief).unwrap_or_default(),
            change: old.and_then(|old| change(value, old)).unwrap_or_default(),
            note: notes.into_iter().flatten().collect::<Vec<_>>().join("; "),
        });
    }
    rows
}

/// One line for each, in columns.
pub fn lines(report: &Report) -> Vec<String> {
    let rows = rows(report);
    let width = |cell: for<'r> fn(&'r MetricRow<'r>) -> &'r str| rows.iter().map(|row| cell(row).chars().count()).max();
    let name_width = width(|row| row.name).unwrap_or(0);
    let value_width = width(|row| &row.value).unwrap_or(0).min(20);
    let baseline_width = width(|row| &row.baseline).unwrap_or(0).min(20);

    let mut lines = Vec::new();
    for MetricRow { name, value, baseline, change, note } in &rows {
        let mut line = format!("{name:name_width$}  {value:value_width$}");
        if !baseline.is_empty() {
            line += &format!("  baseline {baseline:baseline_width$}  {change}");
        }
        if !note.is_empty() {
            line += &format!("  ({note})");
        }
        lines.push(line.trim_end().to_owned());
    }
    lines
}
