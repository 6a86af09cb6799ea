//! Prometheus text, for the node exporter's textfile collector.

use super::words::printable;
use super::{CaseResult, Outcome, Report};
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

pub fn render<'r>(report: &'r Report) -> String {
    let suite: Labels<'r> = vec![("suite", &report.suite.name)];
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

pub fn render_empty(reason: &Reason) -> String {
    let code = reason.code.to_string();
    verdict(&Vec::new(), "not_evaluated")
        + &gauge("not_evaluated", "Why the last run was not evaluated.", [(vec![("code", code.as_str())], 1)])
}
