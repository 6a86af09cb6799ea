//! Prometheus text, for the node exporter's textfile collector.

use sha2::{Digest, Sha256};

use super::redactor::MASK;
use super::words::printable;
use super::{Datum, Input, Outcome, Report, Subject};
use crate::digest::FileDigest;
use crate::error::Reason;

const VERDICTS: [&str; 4] = ["passed", "failed", "inconclusive", "not_evaluated"];
const OUTCOMES: [Outcome; 4] = [Outcome::Passed, Outcome::Failed, Outcome::Blocked, Outcome::NotApplicable];

type Labels<'l> = Vec<(&'static str, &'l str)>;

struct Sample<'l> {
    labels: Labels<'l>,
    value: String,
}

impl<'l> Sample<'l> {
    fn new(shared: &Labels<'l>, own: &[(&'static str, &'l str)], value: impl ToString) -> Sample<'l> {
        Sample { labels: [shared.as_slice(), own].concat(), value: value.to_string() }
    }
}

fn escape(value: &str) -> String {
    let escape_line = |line| printable(line).replace('\\', "\\\\").replace('"', "\\\"");
    value.split('\n').map(escape_line).collect::<Vec<_>>().join("\\n")
}

fn gauge<'l>(name: &str, help: &str, samples: impl IntoIterator<Item = Sample<'l>>) -> String {
    let mut text = format!("# HELP regcheck_{name} {help}\n# TYPE regcheck_{name} gauge\n");
    for sample in samples {
        let labels: Vec<String> =
            sample.labels.iter().map(|(label, value)| format!("{label}=\"{}\"", escape(value))).collect();
        text += &format!("regcheck_{name}{{{}}} {}\n", labels.join(","), sample.value);
    }
    text
}

fn verdict(labels: &Labels<'_>, actual: &str) -> String {
    let samples = VERDICTS.map(|verdict| Sample::new(labels, &[("verdict", verdict)], u64::from(verdict == actual)));
    gauge("verdict", "1 for the verdict of the last run, and 0 for the others.", samples)
}

pub fn render(report: &Report) -> String {
    gauges(report, &report.inputs.first().map(output_label).unwrap_or_default())
}

/// Outputs that differ only in a redacted folder are told apart by their bytes.
fn output_label(output: &Input) -> String {
    if !output.location.contains(MASK) {
        return output.location.clone();
    }
    let digests: String = output.files.iter().flat_map(FileDigest::all).map(|(_, digest)| digest).collect();
    format!("{} {:.12}", output.location, hex::encode(Sha256::digest(digests)))
}

fn gauges<'r>(report: &'r Report, output: &'r str) -> String {
    let suite: Labels<'r> = vec![("suite", &report.suite.name), ("output", output)];
    let partial = if report.run.partial { "true" } else { "false" };
    let identity: Labels<'r> =
        vec![("version", &report.suite.version), ("sha256", &report.suite.sha256), ("partial", partial)];
    let records = report.inputs.iter().map(|input| Sample::new(&suite, &[("input", &input.name)], input.records));

    let mut text = verdict(&suite, report.verdict.as_str());
    text += &gauge("suite_info", "The suite that was applied.", [Sample::new(&suite, &identity, 1)]);
    text += &gauge("records", "The records of each input.", records);
    text += &metric_gauges(report, &suite);
    text + &case_gauges(report, &suite)
}

/// A metric with no value is NaN, so that its series does not just go stale. Text and times have no sample.
fn metric_gauges<'r>(report: &'r Report, suite: &Labels<'r>) -> String {
    let sample = |(name, value): (&'r String, &Datum)| {
        let number = match value.as_json() {
            "null" => f64::NAN,
            "true" => 1.0,
            "false" => 0.0,
            _ => value.as_f64()?,
        };
        Some(Sample::new(suite, &[("metric", name)], number))
    };
    let mut text = String::new();
    if !report.metrics.is_empty() {
        text += &gauge("metric", "The value of each metric.", report.metrics.iter().filter_map(sample));
    }
    if !report.baseline_metrics.is_empty() {
        let samples = report.baseline_metrics.iter().filter_map(sample);
        text += &gauge("baseline_metric", "The value of each metric on the baseline.", samples);
    }
    text
}

fn case_gauges<'r>(report: &'r Report, suite: &Labels<'r>) -> String {
    let mut outcomes = Vec::new();
    let mut violations = Vec::new();
    let mut examined = Vec::new();
    let mut skipped_nulls = Vec::new();
    for case in &report.cases {
        let mut labels = suite.clone();
        labels.push(("case", &case.id));
        labels.push(("severity", case.labels.severity.as_deref().unwrap_or_default()));

        for outcome in OUTCOMES {
            outcomes.push(Sample::new(&labels, &[("outcome", outcome.as_str())], u64::from(case.outcome == outcome)));
        }
        // A blocked case has no count, and a 0 would read as a clean result.
        if case.outcome != Outcome::Blocked {
            violations.push(Sample::new(&labels, &[], case.violations));
            examined.push(Sample::new(&labels, &[], case.examined));
        }
        skipped_nulls.push(Sample::new(&labels, &[], case.skipped_nulls));
    }

    let mut text = gauge("case_outcome", "1 for the outcome of each case, and 0 for the others.", outcomes);
    text += &gauge("case_violations", "The violations of each case.", violations);
    text += &gauge("case_examined", "What each case examined.", examined);
    text + &gauge("case_skipped_nulls", "The nulls that the aggregates of each case skipped.", skipped_nulls)
}

pub fn render_empty(reason: &Reason, subject: &Subject) -> String {
    let mut labels = Labels::new();
    if let Some(suite) = &subject.suite {
        labels.push(("suite", suite));
    }
    if let Some(output) = &subject.output {
        labels.push(("output", output));
    }
    let code = reason.code.to_string();
    let cause = Sample::new(&labels, &[("code", &code)], 1);
    verdict(&labels, "not_evaluated") + &gauge("not_evaluated", "Why the last run was not evaluated.", [cause])
}
