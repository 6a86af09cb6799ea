//! Which cases `--only` leaves.

use crate::error::{Error, Result};
use crate::suite::{Case, Definition};
use crate::syntax::unknown;

fn names(case: &Case) -> impl Iterator<Item = &str> {
    [&case.id].into_iter().chain(&case.labels.section).chain(&case.labels.tags).map(String::as_str)
}

/// The chosen cases, those that always run, and all that these need.
pub fn cases(suite: &Definition, only: &[String]) -> Result<Vec<usize>> {
    let known: indexmap::IndexSet<&str> = suite.cases.iter().flat_map(names).collect();
    if let Some(name) = only.iter().find(|name| !known.contains(name.as_str())) {
        return Err(Error::Usage(format!("--only: {}", unknown("case, section or tag", name, &Vec::from_iter(known)))));
    }

    let always_runs = |case: &Case| only.is_empty() || case.precondition || case.kind.traits().judges_form;
    let is_chosen = |case: &Case| always_runs(case) || names(case).any(|name| only.iter().any(|wanted| wanted == name));
    let mut chosen: Vec<bool> = suite.cases.iter().map(is_chosen).collect();

    // Going backwards, a case is reached after all that need it.
    let needs = suite.needs();
    for case in suite.in_order_of_need()?.into_iter().rev() {
        for needed in &needs[case] {
            chosen[*needed] |= chosen[case];
        }
    }
    Ok((0..chosen.len()).filter(|case| chosen[*case]).collect())
}
