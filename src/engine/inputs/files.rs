//! Takes the files of one table through the gate, and finds what the pins say of each.

use std::collections::HashSet;

use crate::artifact::pin_search::{FoundPin, PinSearch};
use crate::artifact::{Artifact, pin, refuse_unfinished};
use crate::digest::FileDigest;
use crate::error::{Error, Result};
use crate::store::Location;
use crate::suite::InputSpec;
use crate::table::{FileTable, ListedFile};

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
) -> Result<(FileTable, Search)> {
    let mut files = parts.iter().map(|part| files_of(part, spec)).collect::<Result<Vec<_>>>()?;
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
    Ok((FileTable::new(locations, files, folders, &spec.layout, &spec.read), search))
}

/// A part's files, each with the digests that its own pins ask of it.
fn files_of(part: &Part<'_>, spec: &InputSpec) -> Result<Vec<ListedFile>> {
    let files = part.artifact.files(&spec.layout)?;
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
