//! Writes a pin.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use super::context::RunContext;
use super::inputs::{self, BASELINE, FIRST_SOURCE, Found, Input, NO_STORED_BYTES, OUTPUT};
use super::plan::Plan;
use super::request::Request;
use super::state::State;
use super::{exec, job};
use crate::artifact::pin::{Pin, PinnedInput, PinnedSuite};
use crate::digest::{FileDigest, Hash};
use crate::error::{Error, Result};
use crate::report::SuiteIdentity;
use crate::store::{DatabaseAddress, Location};
use crate::suite::{HISTORY, Origin, Suite};

pub fn pin(suite: &Suite, request: &Request, force: bool) -> Result<PathBuf> {
    let request = Request { violations: None, rejects: None, ..request.start() };
    let unpinnable = || Error::Usage(format!("{NO_STORED_BYTES}; write it to a file, and pin that"));
    let mut named = request.outputs.iter().chain(&request.baseline).chain(request.sources.values());
    if named.any(|path| DatabaseAddress::parse(path).is_some()) {
        return Err(unpinnable());
    }
    let Found { inputs, outputs, locations } = inputs::find_to_pin(&suite.0, &request, force).map_err(with_advice)?;
    let has_stream = locations.values().flatten().any(|location| matches!(location, Location::Spooled { .. }));
    let is_history = |input: &&Input| suite.0.history.is_some() && input.name == HISTORY;
    if has_stream || locations.len() < inputs.tables.iter().flatten().filter(|input| !is_history(input)).count() {
        return Err(unpinnable());
    }
    let [output] = outputs.as_slice() else { return Err(Error::Usage("a pin is for one file or folder".into())) };

    // To be compared with the pin that is there, the files are hashed by its functions too.
    let old = output.read_pin().ok().flatten();
    let old_digests = old.iter().flat_map(Pin::files).flat_map(FileDigest::all);
    let old_hashes: Vec<Hash> = old_digests.map(|(hash, _)| hash).collect();
    let hash = request.hash.or(old_hashes.first().copied()).unwrap_or(Hash::Blake3);
    let hashes = Hash::ALL.into_iter().filter(|known| *known == hash || old_hashes.contains(known)).collect();

    let plan = Plan::without_cases(&suite.0, &inputs)?;
    let run = RunContext { hashes, ..RunContext::new(suite, &request, Arc::new(inputs), plan)? };
    let (state, _) = exec::execute(&run).map_err(with_advice)?;
    job::confirm(&run, &state)?;

    let folder = output.folder();
    let paths = locations.iter().map(|(table, locations)| (*table, locations[0].relative_to(&folder))).collect();
    let new = Pin::new(request.run_id.clone(), output.version, entry(&run, &state, &paths));
    let location = output.pin_location();
    let written = location.update(|old| {
        let mut pin = combine(&location, old, new.clone(), force)?;
        for own in pin.suites.iter_mut().filter(|pinned| pinned.name == suite.identity().name) {
            own.keep_only(hash);
        }
        pin.to_bytes()
    });
    written.map_err(|error| run.inputs.redact(error))?;
    Ok(location.to_path())
}

/// An error that starts with another pin's name says that this one would contradict it.
fn with_advice(error: Error) -> Error {
    match error {
        Error::NotEvaluated(reason) if reason.message.contains("pin.json: ") => {
            reason.code.because(format!("{}; to pin it as it is now, add --force", reason.message))
        }
        other => other,
    }
}

/// `paths` leads from the pin to each table.
fn entry(run: &RunContext, state: &State, paths: &BTreeMap<usize, String>) -> PinnedSuite {
    let files = |table: usize| -> Vec<FileDigest> {
        let splits = state.splits_in(&run.inputs.table(table).splits);
        splits.filter_map(|(_, split)| split.digest.clone()).collect()
    };
    let mut sources = BTreeMap::new();
    for (table, source) in (FIRST_SOURCE..).zip(&run.suite.0.sources) {
        if let Some(path) = paths.get(&table).filter(|_| !matches!(source.origin, Origin::Fixture(_))) {
            let location = run.request.sources.contains_key(&source.name).then(|| path.clone());
            sources.insert(source.name.clone(), PinnedInput { location, files: files(table) });
        }
    }
    let baseline =
        paths.get(&BASELINE).map(|path| PinnedInput { location: Some(path.clone()), files: files(BASELINE) });
    let SuiteIdentity { name, version, sha256 } = run.suite.identity().clone();
    let pinned_at = run.inputs.now.map(|now| now.to_string());
    let params = run.request.given_params();
    PinnedSuite { name, version, sha256, pinned_at, params, files: files(OUTPUT), baseline, sources }
}

fn combine(location: &Location, old: Option<&[u8]>, new: Pin, force: bool) -> Result<Pin> {
    let refuse = |why: String| Error::Usage(format!("{location} exists, and {why}; to change it, add --force"));
    match old.map(|bytes| Pin::parse(location, bytes)) {
        None => Ok(new),
        Some(Ok(old)) => match old.conflict_with(&new) {
            Some(why) if !force => Err(refuse(why)),
            _ => Ok(old.merge(new)),
        },
        Some(Err(_)) if force => Ok(new),
        Some(Err(_)) => Err(refuse("it cannot be read".into())),
    }
}
