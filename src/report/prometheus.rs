//! Prometheus text, for the node exporter's textfile collector.

use sha2::{Digest, Sha256};

use super::redactor::MASK;
use super::words::printable;
use super::{CaseResult, Input, Outcome, Report, Subject};
use crate::digest::FileDigest;
use crate::error::Reason;

const VERDICTS: [&str; 4] = ["passed", "failed", "inconclusive", "not_evaluated"];
const OUTCOMES: [Outcome; 4] = [Outcome::Passed, Outcome::Failed, Outcome::Blocked, Outcome::NotApplicable];

type Labels<'l> = Vec<(&'static str, &'l str)>;

fn gauge<'l>(name: &str, help: &str, samples: impl IntoIterator<Item = (Labels<'l>, u64)>) -> String {
    let escape = |value: &str| {
        value
            .split('\n')
            .map(|line| printable(line).replace('\\', "\\\\").replace('"', "\\\""))
            .collect::<Vec<_>>()
            .join("\\n")
    };
    let samples = samples.into_iter().map(|(labels, value)| {
        let labels: Vec<String> =
            labels.iter().map(|(label, value)| format!("{label}=\"{}\"", escape(value))).collect();
        format!("regcheck_{name}{{{}}} {value}\n", labels.join(","))
    });
    format!("# HELP regcheck_{name} {help}\n# TYPE regcheck_{name} gauge\n{}", samples.collect::<String>())
}

fn verdict(labels: &Labels<'_>, actual: &str) -> String {
    let samples =
        VERDICTS.map(|verdict| ([labels.as_slice(), &[("verdict", verdict)]].concat(), u64::from(verdict == actual)));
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
    let with = |more: &[(&'static str, &'r str)]| [suite.as_slice(), more].concat();
    let of_case = |case: &'r CaseResult| {
        with(&[("case", &case.id), ("severity", case.labels.severity.as_deref().unwrap_or_default())])
    };
    let outcomes = report.cases.iter().flat_map(|case| {
        OUTCOMES.map(|outcome| {
            ([of_case(case), vec![("outcome", outcome.as_str())]].concat(), u64::from(case.outcome == outcome))
        })
    });
    // A blocked case has no count, and a 0 would read as a clean result.
    let counted = || report.cases.iter().filter(|case| case.outcome != Outcome::Blocked);
    let partial = if report.run.partial { "true" } else { "false" };
    let info = with(&[("version", &report.suite.version), ("sha256", &report.suite.sha256), ("partial", partial)]);
    let gauges = [
        verdict(&suite, report.verdict.as_str()),
        gauge("suite_info", "The suite that was applied.", [(info, 1)]),
        gauge(
            "records",
            "The records of each input.",
            report.inputs.iter().map(|input| (with(&[("input", &input.name)]), input.records)),
        ),
        gauge("case_outcome", "1 for the outcome of each case, and 0 for the others.", outcomes),
        gauge(
            "case_violations",
            "The violations of each case.",
            counted().map(|case| (of_case(case), case.violations)),
        ),
        gauge("case_examined", "What each case examined.", counted().map(|case| (of_case(case), case.examined))),
        gauge(
            "case_skipped_nulls",
            "The nulls that the aggregates of each case skipped.",
            report.cases.iter().map(|case| (of_case(case), case.skipped_nulls)),
        ),
    ];
    gauges.concat()
}

pub fn render_empty(reason: &Reason, subject: &Subject) -> String {
    let known = [("suite", subject.suite.as_deref()), ("output", subject.output.as_deref())];
    let mut labels: Labels<'_> = known.into_iter().filter_map(|(label, value)| Some((label, value?))).collect();
    let verdict = verdict(&labels, "not_evaluated");
    let code = reason.code.to_string();
    labels.push(("code", &code));
    verdict + &gauge("not_evaluated", "Why the last run was not evaluated.", [(labels, 1)])
}
