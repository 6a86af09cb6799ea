//! Writes a pin.

use std::path::PathBuf;

use super::inputs::{BASELINE, FIRST_SOURCE, OUTPUT};
use super::{Job, Request};
use crate::artifact::pin::{Pin, PinnedInput, PinnedSuite};
use crate::digest::{FileDigest, Hash};
use crate::error::{Error, Result};
use crate::report::SuiteIdentity;
use crate::store::Location;
use crate::suite::{Origin, Suite};

pub fn pin(suite: &Suite, request: &Request, force: bool) -> Result<PathBuf> {
    let mut job = Job::without_cases(suite, request)?;
    let is_stream = |location: &Location| matches!(location, Location::Spooled { .. });
    let has_stream = job.inputs.tables.iter().flatten().flat_map(|table| &table.locations).any(is_stream);
    let ([output], false) = (job.inputs.outputs.as_slice(), has_stream) else {
        return Err(Error::Usage("a pin is for one file or folder, and none of its inputs can be a stream".into()));
    };
    // To be compared with the pin that is there, the files are hashed by its functions too.
    let old = output.read_pin().ok().flatten();
    let old_hashes: Vec<Hash> =
        old.iter().flat_map(Pin::files).flat_map(FileDigest::all).map(|(hash, _)| hash).collect();
    let hash = request.hash.or(old_hashes.first().copied()).unwrap_or(Hash::Blake3);
    job.hashes = Hash::ALL.into_iter().filter(|known| *known == hash || old_hashes.contains(known)).collect();
    let state = job.compute()?.0;
    let pinned = |table: usize, is_elsewhere: bool| {
        let table = job.inputs.tables[table].as_ref()?;
        let location = is_elsewhere.then(|| table.locations[0].relative_to(&output.folder()));
        Some(PinnedInput {
            location,
            files: table.files.clone().map(|file| state.files[&file].digest.clone()).collect(),
        })
    };
    let sources =
        suite.0.sources.iter().zip(FIRST_SOURCE..).filter(|(source, _)| !matches!(source.origin, Origin::Fixture(_)));
    let SuiteIdentity { name, version, sha256 } = suite.identity().clone();
    let entry = PinnedSuite {
        name,
        version,
        sha256,
        params: request.given_params(),
        files: pinned(OUTPUT, false).map(|input| input.files).unwrap_or_default(),
        baseline: pinned(BASELINE, true),
        sources: sources
            .filter_map(|(source, table)| {
                Some((source.name.clone(), pinned(table, request.sources.contains_key(&source.name))?))
            })
            .collect(),
    };
    let location = output.pin_location();
    job.may_go_on()?;
    let new = Pin::new(request.run_id.clone(), entry);
    let written = location.update(|old| {
        let mut pin = combine(&location, old, new.clone(), force)?;
        let own = pin.suites.iter_mut().filter(|pinned| pinned.name == suite.identity().name);
        own.for_each(|pinned| pinned.keep_only(hash));
        pin.to_bytes()
    });
    written.map_err(|error| job.inputs.redact(error))?;
    Ok(location.to_path())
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
