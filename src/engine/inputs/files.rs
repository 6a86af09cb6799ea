//! Takes the files of one table through the gate, and finds what the pins say of each.

use std::collections::HashSet;
use std::sync::Arc;

use crate::artifact::pin_search::{FoundPin, PinSearch};
use crate::artifact::{Artifact, DataFile, pin, refuse_unfinished};
use crate::digest::FileDigest;
use crate::error::{Error, Result};
use crate::store::Location;
use crate::suite::InputSpec;
use crate::table::{FileTable, ListedFile, Table};

/// A file or folder of the table, and what its own pins list.
pub struct Part<'p> {
    pub artifact: Artifact,
    pub listings: Vec<Listing<'p>>,
}

#[derive(Clone, Copy)]
pub struct Listing<'p> {
    pub pin: &'p Location,
    pub files: &'p [FileDigest],
}

/// The pins that were found for the parts that have none of their own.
#[derive(Default)]
pub struct Search {
    pub pins: Vec<FoundPin>,
    /// How many files those parts have.
    pub files: usize,
}

/// `pins_for` is the suite's name, unless pins are ignored.
pub fn gate(
    locations: Vec<Location>,
    parts: &[Part<'_>],
    spec: &InputSpec,
    pins_for: Option<&str>,
) -> Result<(Arc<dyn Table>, Search)> {
    if let [part] = parts
        && part.artifact.is_delta_table()
    {
        return Ok((delta_table(part, spec)?, Search::default()));
    }
    let mut files = parts
        .iter()
        .map(|part| with_pins(part, spec, part.artifact.files(&spec.layout)?))
        .collect::<Result<Vec<_>>>()?;
    let search = match pins_for {
        Some(suite_name) => search_pins(suite_name, spec, parts, &mut files)?,
        None => Search::default(),
    };
    let mut files: Vec<ListedFile> = files.into_iter().flatten().collect();
    let unpinned = files.iter().filter(|file| file.pinned.is_empty());
    refuse_unfinished(&Vec::from_iter(unpinned.map(|file| &file.data)))?;
    if parts.len() > 1 {
        name_by_location(&mut files)?;
    }
    let artifacts = parts.iter().map(|part| &part.artifact);
    let folders = artifacts.filter(|artifact| artifact.is_folder).cloned().collect();
    Ok((Arc::new(FileTable::new(locations, files, folders, &spec.layout, &spec.read)), search))
}

/// Its log is its gate.
#[cfg(feature = "delta")]
fn delta_table(part: &Part<'_>, spec: &InputSpec) -> Result<Arc<dyn Table>> {
    let Artifact { location, version, .. } = &part.artifact;
    if spec.layout.pattern.is_some() {
        return Err(Error::Usage(format!(
            "{location}: the log of a Delta table picks its files, so `path` cannot; select with `when`"
        )));
    }
    Ok(Arc::new(crate::table::DeltaTable::open(location, *version, |files| with_pins(part, spec, files))?))
}

#[cfg(not(feature = "delta"))]
fn delta_table(part: &Part<'_>, _: &InputSpec) -> Result<Arc<dyn Table>> {
    Err(Error::not_built(&part.artifact.location, "delta"))
}

/// A part's files, each with the digests that its own pins ask of it.
fn with_pins(part: &Part<'_>, spec: &InputSpec, files: Vec<DataFile>) -> Result<Vec<ListedFile>> {
    let mut pinned = vec![Vec::new(); files.len()];
    for listing in &part.listings {
        let digests = pin::expected_digests(listing.pin, listing.files, &part.artifact, &files)?;
        for (pinned, digest) in pinned.iter_mut().zip(digests) {
            pinned.push((listing.pin.clone(), digest));
        }
        if let Some(folder) = part.artifact.whole_folder() {
            pin::expected_digests(listing.pin, listing.files, &folder, &folder.files(&spec.layout)?)?;
        }
    }
    Ok(files.into_iter().zip(pinned).map(|(data, pinned)| ListedFile { data, pinned }).collect())
}

/// Gives each file the digest that a pin elsewhere asks of it.
fn search_pins(
    suite_name: &str,
    spec: &InputSpec,
    parts: &[Part<'_>],
    files: &mut [Vec<ListedFile>],
) -> Result<Search> {
    let mut search = PinSearch::new(suite_name);
    for (part, files) in parts.iter().zip(&*files) {
        if part.listings.is_empty() {
            search.add(&part.artifact, &spec.layout, files.iter().map(|file| &file.data))?;
        }
    }
    let pins = search.finish()?;
    let mut searched: Vec<&mut ListedFile> = files.iter_mut().flatten().filter(|file| file.pinned.is_empty()).collect();
    for found in &pins {
        for (number, digest) in &found.listed {
            searched[*number].pinned.push((found.location.clone(), digest.clone()));
        }
    }
    Ok(Search { pins, files: searched.len() })
}

/// The files of several artifacts may share a name, so they go by their whole paths.
fn name_by_location(files: &mut [ListedFile]) -> Result<()> {
    let here = Location::Local(".".into());
    let mut seen = HashSet::new();
    for ListedFile { data, .. } in files {
        if !seen.insert(data.location.relative_to(&here)) {
            return Err(Error::Usage(format!("{} is named twice, so its records would count twice", data.location)));
        }
        data.name = data.location.to_string();
    }
    Ok(())
}
