//! The values of the metrics, as the report shows them.

use super::fields::absent_fields;
use super::judge::Judge;
use crate::report::{Datum, Report};

/// A gauge's value, and what has to be known beside it. `None` for the baseline's, if there is no baseline.
fn reading(judge: &Judge<'_>, number: usize) -> Option<(Datum, Option<String>)> {
    let plan = &judge.run.plan;
    let suite = &judge.run.suite.0;
    let own_case = plan.cases.iter().position(|planned| planned.number == suite.cases.len() + number);
    let Some(place) = plan.gauges.get(&number) else {
        return Some((Datum::null(), plan.cases[own_case?].blocked.clone()));
    };

    let whole = judge.state.tallies[place.case].counts[place.expectation].whole.as_ref();
    let mut whole = whole.map(|whole| judge.masking.example(place.case, whole)).unwrap_or_default();
    let value = whole.observed.swap_remove(&suite.gauges[number].case.id).unwrap_or_else(Datum::null);
    Some((value, own_case.and_then(|case| absent_fields(judge, case)).or(whole.note)))
}

pub fn add_to(report: &mut Report, judge: &Judge<'_>) {
    for (number, gauge) in judge.run.suite.0.gauges.iter().enumerate() {
        let Some((value, note)) = reading(judge, number) else { continue };
        let values = if gauge.is_of_baseline { &mut report.baseline_metrics } else { &mut report.metrics };
        values.insert(gauge.metric.clone(), value);
        report.metric_notes.extend(note.map(|note| (gauge.case.id.clone(), note)));
    }
}
