//! A history in the terminal.

use super::History;
use crate::report::metrics::in_brief;
use crate::report::words::{self, printable};

const RUNS_SHOWN: usize = 12;

fn recent<T>(series: &[Option<T>], show: impl Fn(&T) -> String) -> String {
    let recent = &series[series.len().saturating_sub(RUNS_SHOWN)..];
    let shown: Vec<String> = recent.iter().map(|value| value.as_ref().map_or("-".to_owned(), &show)).collect();
    shown.join(" → ")
}

pub fn render(history: &History) -> String {
    let count = history.runs.len();
    let mut lines = vec![format!(
        "{}, oldest first; violations in each, or - where there is no count",
        words::counted(count as u64, "report")
    )];
    if count > RUNS_SHOWN {
        let first = &history.runs[count - RUNS_SHOWN].label;
        lines.push(format!(
            "Only the last {RUNS_SHOWN} runs are shown, from {first} on. The HTML and JSON formats have all."
        ));
    }
    lines.extend(history.notes.iter().cloned());

    let cases = history.cases.iter().map(|case| history.name_of(&case.suite, &case.id));
    let metrics = history.metrics.iter().map(|metric| history.name_of(&metric.suite, &metric.name));
    let width = cases.clone().chain(metrics.clone()).map(|name| name.chars().count()).max().unwrap_or(0);
    for (case, name) in history.cases.iter().zip(cases) {
        let counts = recent(&case.violations, |count| words::number(*count));
        let since = case.failing_since.as_ref().map(|run| format!("  (failing since {run})")).unwrap_or_default();
        lines.push(format!("{:14}  {name:width$}  {counts}{since}", case.status.in_words()));
    }
    for (metric, name) in history.metrics.iter().zip(metrics) {
        lines.push(format!("{:14}  {name:width$}  {}", "metric", recent(&metric.values, in_brief)));
    }
    lines.iter().map(|line| printable(line) + "\n").collect()
}
