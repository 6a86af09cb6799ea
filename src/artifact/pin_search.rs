//! Finds the pins that list files which have none of their own: behind a link, in a folder above, or inside the folder.

use std::collections::{HashMap, HashSet};
use std::path::{Component, PathBuf};

use super::pin::{self, Pin, PinnedSuite};
use super::{Artifact, DataFile, Layout};
use crate::digest::FileDigest;
use crate::error::{Code, Result};
use crate::store::{self, Entry, Location};

/// Where a pin lies, seen from what the user named.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    /// It is the pin of the very file or folder, perhaps through a link.
    Own,
    Above,
    Inside,
}

/// A pin that lists some of the files.
pub struct FoundPin {
    pub location: Location,
    /// The file or folder that it is the pin of.
    pub artifact: Artifact,
    pub pin: Pin,
    pub relation: Relation,
    /// The files that it lists, by their numbers, each with what it says of it.
    pub listed: Vec<(usize, FileDigest)>,
    /// The files in its folder that it does not list.
    pub unlisted: Vec<usize>,
    digests: HashMap<String, FileDigest>,
}

/// A search on behalf of one suite, which reads each pin and looks into each folder once.
#[derive(Default)]
pub struct PinSearch<'s> {
    suite_name: &'s str,
    files: Vec<&'s DataFile>,
    pins: Vec<FoundPin>,
    /// For each place where a pin could be, its number in `pins`.
    places: HashMap<PathBuf, Option<usize>>,
    /// For each folder, the pins at and above it, nearest first, each with the path from there.
    above: HashMap<PathBuf, Vec<(usize, String)>>,
    real_folders: HashMap<PathBuf, PathBuf>,
}

impl<'s> PinSearch<'s> {
    pub fn new(suite_name: &'s str) -> PinSearch<'s> {
        PinSearch { suite_name, ..PinSearch::default() }
    }

    /// Looks for the pins of an artifact's files. They are numbered in the order in which they are added.
    pub fn add(
        &mut self,
        artifact: &Artifact,
        layout: &Layout,
        files: impl Iterator<Item = &'s DataFile>,
    ) -> Result<()> {
        if artifact.is_folder {
            self.add_pins_inside(artifact, layout)?;
        }
        for file in files {
            if let Some(location) = named_location(file) {
                self.assign(self.files.len(), &location, artifact)?;
            }
            self.files.push(file);
        }
        Ok(())
    }

    /// The pins that list any of the files. Each has been held against the names and sizes of all that it lists.
    pub fn finish(mut self) -> Result<Vec<FoundPin>> {
        self.pins.retain(|found| !found.listed.is_empty() || found.relation == Relation::Inside);
        for found in &self.pins {
            found.confirm_whole(&self.files)?;
            // Another suite may have had no use for the file.
            if let Some(extra) = found.unlisted.first()
                && found.pin.suite_named(self.suite_name).is_some()
            {
                return Err(pin::mismatch(
                    &found.location,
                    format!("it does not list {}", self.files[*extra].location),
                ));
            }
        }
        self.pins.retain(|found| !found.listed.is_empty());
        Ok(self.pins)
    }

    /// These count even if their files are gone. One listing also spares a request for the pin of each file.
    fn add_pins_inside(&mut self, artifact: &Artifact, layout: &Layout) -> Result<()> {
        let entries = artifact.location.list()?;
        let pinned: HashSet<&str> = entries.iter().filter_map(|(path, _)| pin::output_of(path)).collect();
        for (path, entry) in &entries {
            if let Some(output) = pin::output_of(path) {
                if artifact.named_parts.is_none() && !output.is_empty() && layout.may_hold_data(output) {
                    let is_folder = !path.ends_with(pin::ENDING);
                    self.pin_of(Artifact::at(artifact.location.join(output), is_folder), Relation::Inside)?;
                }
            } else if !pinned.contains(path.as_str()) {
                let inner = Artifact::at(artifact.location.join(path), *entry == Entry::Folder);
                let place = self.place_of(&inner);
                self.places.insert(place, None);
            }
        }
        Ok(())
    }

    /// Gives the file to the nearest pin that lists it, under any of its names.
    fn assign(&mut self, number: usize, file: &Location, artifact: &Artifact) -> Result<()> {
        let names = self.names_of(file);
        let relation = if artifact.is_folder { Relation::Inside } else { Relation::Own };
        for name in &names {
            let Some(beside) = self.pin_of(Artifact::at(name.clone(), false), relation)? else { continue };
            // A single file may be renamed together with its pin.
            let digest = self.pins[beside].digests.values().next().cloned();
            self.pins[beside].listed.extend(digest.map(|digest| (number, digest)));
            return Ok(());
        }
        let mut silent = Vec::new();
        for name in &names {
            for (above, folders) in self.pins_above(&name.parent())? {
                match self.pins[above].digests.get(&(folders + &name.name())).cloned() {
                    Some(digest) => {
                        self.pins[above].listed.push((number, digest));
                        return Ok(());
                    }
                    None => silent.push(above),
                }
            }
        }
        for above in silent {
            self.pins[above].unlisted.push(number);
        }
        Ok(())
    }

    /// The file as it was named, and as each link leads on.
    fn names_of(&mut self, file: &Location) -> Vec<Location> {
        let Location::Local(path) = file else { return vec![file.clone()] };
        let mut names = Vec::new();
        for link in store::link_chain(path) {
            let link = Location::Local(link);
            let as_named = std::path::absolute(link.to_path()).ok();
            names.extend(as_named.filter(|path| !path.components().any(|name| name == Component::ParentDir)));
            names.push(self.real_folder(&link.parent()).join(link.to_path().file_name().unwrap_or_default()));
        }
        names.dedup();
        names.into_iter().map(Location::Local).collect()
    }

    fn real_folder(&mut self, folder: &Location) -> PathBuf {
        let Location::Local(path) = folder else { return folder.to_path() };
        self.real_folders.entry(path.clone()).or_insert_with(|| store::real(path)).clone()
    }

    /// The same for each path that leads to the artifact's pin.
    fn place_of(&mut self, artifact: &Artifact) -> PathBuf {
        let name = artifact.pin_location().to_path().file_name().map(ToOwned::to_owned);
        self.real_folder(&artifact.folder()).join(name.unwrap_or_default())
    }

    fn pins_above(&mut self, folder: &Location) -> Result<Vec<(usize, String)>> {
        if let Some(known) = self.above.get(&folder.to_path()) {
            return Ok(known.clone());
        }
        let mut pins = Vec::new();
        let mut current = folder.clone();
        let mut path = String::new();
        let mut is_in_table = true;
        loop {
            match self.pin_of(Artifact::at(current.clone(), true), Relation::Above) {
                Ok(pin) => pins.extend(pin.map(|pin| (pin, path.clone()))),
                // What lies above the table may be closed to this user.
                Err(error) if !is_in_table && error.reason().code == Code::Unreadable => break,
                Err(error) => return Err(error),
            }
            let name = current.name();
            if name.is_empty() {
                break;
            }
            is_in_table &= name.contains('=');
            path = format!("{name}/{path}");
            current = current.parent();
        }
        self.above.insert(folder.to_path(), pins.clone());
        Ok(pins)
    }

    fn pin_of(&mut self, artifact: Artifact, relation: Relation) -> Result<Option<usize>> {
        let place = self.place_of(&artifact);
        if let Some(known) = self.places.get(&place) {
            return Ok(*known);
        }
        let number = artifact.read_pin()?.map(|pin| {
            self.pins.push(FoundPin::new(artifact, pin, relation, self.suite_name));
            self.pins.len() - 1
        });
        self.places.insert(place, number);
        Ok(number)
    }
}

/// A stream has no name, unless it is all of a file that was redirected to standard input.
fn named_location(file: &DataFile) -> Option<Location> {
    let Location::Spooled { .. } = file.location else { return Some(file.location.clone()) };
    let is_whole = file.location.local_file()?.metadata().ok()?.len() == file.stamp.size;
    is_whole.then(|| Location::Local("/dev/stdin".into()))
}

impl FoundPin {
    /// A pin's suites may read different files. If it does not list this suite, all of them count.
    fn new(artifact: Artifact, pin: Pin, relation: Relation, suite_name: &str) -> FoundPin {
        let suites: &[PinnedSuite] = pin.suite_named(suite_name).map_or(&pin.suites, std::slice::from_ref);
        let digests =
            suites.iter().flat_map(|suite| &suite.files).map(|file| (file.path.clone(), file.clone())).collect();
        let location = artifact.pin_location();
        FoundPin { location, artifact, pin, relation, listed: Vec::new(), unlisted: Vec::new(), digests }
    }

    /// Whether all that it lists is among the files.
    pub fn is_covered(&self) -> bool {
        self.listed.len() >= self.digests.len()
    }

    /// A glob leaves out a file that is gone, so a piece of a pinned output is judged only if all of it is there.
    fn confirm_whole(&self, files: &[&DataFile]) -> Result<()> {
        for (number, digest) in &self.listed {
            pin::confirm_size(&self.location, digest, &files[*number].location, files[*number].stamp.size)?;
        }
        if self.is_covered() {
            return Ok(());
        }
        if !self.artifact.is_folder {
            return match self.artifact.location.stat()? {
                Some(_) => Ok(()),
                None => Err(Code::Incomplete.because(format!("{}: the file that it pins is gone", self.location))),
            };
        }
        let present: HashMap<String, Entry> = self.artifact.location.list()?.into_iter().collect();
        let mut digests = Vec::from_iter(self.digests.values());
        digests.sort_by_key(|digest| &digest.path);
        for digest in digests {
            let Some(Entry::File(stamp)) = present.get(&digest.path) else {
                return Err(
                    Code::Incomplete.because(format!("{}: it lists {}, which is gone", self.location, digest.path))
                );
            };
            pin::confirm_size(&self.location, digest, &self.artifact.location.join(&digest.path), stamp.size)?;
        }
        Ok(())
    }
}

/// The nearest pin of the output's files, whether or not they are whole. It is not yet known which suite reads them.
pub fn nearest_pin(output: &Artifact) -> Result<Option<(Artifact, Pin)>> {
    if let Some(pin) = output.read_pin()? {
        return Ok(Some((output.clone(), pin)));
    }
    let layout = Layout::default();
    let files = output.select(&layout, &output.entries()?);
    let mut search = PinSearch::new("");
    search.add(output, &layout, files.iter())?;
    let nearest =
        search.pins.into_iter().filter(|found| !found.listed.is_empty()).min_by_key(|found| found.location.to_string());
    Ok(nearest.map(|found| (found.artifact, found.pin)))
}
