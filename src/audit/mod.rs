//! Mutation testing for a suite: damages a good output one fault at a time, and says which faults would have passed.

mod faults;
mod judge;
mod reach;
mod save;
mod suggest;
#[cfg(test)]
mod tests;

use std::path::Path;

use judge::Judge;
use suggest::Suggester;

use crate::engine::{OUTPUT, Request};
use crate::error::{Error, Result};
use crate::profile::Profile;
use crate::report::{Audit, PlantedFault};
use crate::snapshot::Damage;
use crate::suite::Suite;
use crate::supervise::within_timeout;

/// Says which faults the suite would let through, in an output that it passes.
///
/// With `save`, the damaged output of each missed fault is written into that folder, which has to be new or empty.
/// No other file is written.
pub fn audit(suite: &Suite, request: &Request, save: Option<&Path>) -> Result<Audit> {
    let suite = suite.clone();
    let save = save.map(Path::to_owned);
    within_timeout(request, move |request| run(&suite, &request.start(), save.as_deref()))
}

fn run(suite: &Suite, request: &Request, save: Option<&Path>) -> Result<Audit> {
    if !request.only.is_empty()
        || !request.slices.is_empty()
        || request.violations.is_some()
        || request.rejects.is_some()
    {
        return Err(Error::Usage("an audit takes the whole suite, and has no slices, violations or rejects".into()));
    }
    reach::refuse_second_ways_in(&suite.0)?;
    save.map(|folder| save::prepare(folder, suite, request)).transpose()?;
    let judge = Judge::new(suite, request)?;
    let profile = Profile::of(std::slice::from_ref(&judge.snapshot), request)?;
    let mut fields = profile.fields();

    let redactor = judge.inputs.redactor_of(OUTPUT);
    fields.retain(|field| redactor.shows_path(&field.path));

    let planted = faults::plant(&fields, &judge.snapshot, &suite.0.input)?;
    request.control.start(2 * planted.len() as u64);
    let mut faults = Vec::new();
    let mut idle_cases: Vec<String> = suite.0.cases.iter().map(|case| case.id.clone()).collect();
    for one in &planted {
        let verdict = judge.judge(&one.damage)?;
        idle_cases.retain(|case| !verdict.failed.contains(case));
        let (field, fault) = match &one.damage {
            Damage::Field(damage) => (Some(redactor.field(&damage.path)), damage.fault),
            Damage::Records(fault) => (None, *fault),
        };
        faults.push(PlantedFault { field, fault, caught_by: verdict.caught_by, suggestion: None, saved: None });
        request.control.advance(1);
    }

    let mut missed: Vec<_> = planted.iter().zip(&mut faults).filter(|(_, fault)| !fault.is_caught()).collect();
    request.control.advance((planted.len() - missed.len()) as u64);
    let suggester = Suggester { suite: &suite.0, snapshot: &judge.snapshot, fields: &fields, redactor, request };
    suggester.suggest(&mut missed)?;
    let mut notes = Vec::new();
    if let Some(folder) = save {
        notes.extend(save::write_all(folder, &judge, &mut missed)?);
    }
    if profile.has_more_fields {
        notes.push(format!("Only the first {} top-level fields were damaged.", profile.members.len()));
    }
    let output = judge.inputs.table(OUTPUT).location(&judge.inputs.redactor);
    Ok(Audit::new(suite.identity().clone(), output, profile.records, faults, idle_cases, notes))
}
