//! Which files make an output, whether it is complete, and what its pin says.

mod gate;
mod layout;
mod open_files;
mod partition;
pub mod pin;
pub mod pin_search;

pub use layout::{Layout, Marker, Pattern};
pub use partition::Partition;

use crate::error::{Code, Error, Result};
use crate::store::{Entry, Location, Stamp};

/// One file of records.
#[derive(Clone, Debug)]
pub struct DataFile {
    pub location: Location,
    /// Its path within its output.
    pub name: String,
    pub stamp: Stamp,
    folders: partition::Folders,
}

impl DataFile {
    pub fn confirm_unchanged(&self) -> Result<()> {
        match self.location.stat()? {
            Some(Entry::File(stamp)) if stamp == self.stamp => Ok(()),
            _ => Err(self.changed()),
        }
    }

    pub fn changed(&self) -> Error {
        Code::Incomplete.because(format!("{}: it changed while it was being read", self.location))
    }
}

/// A file or folder with a pin of its own. An output that is named file by file has several.
#[derive(Clone, Debug)]
pub struct Artifact {
    /// The file, or the folder that holds the parts.
    pub location: Location,
    pub is_folder: bool,
    /// The parts that were named one by one, by their paths within the folder.
    named_parts: Option<Vec<String>>,
}

impl Artifact {
    /// Looks up what the user named. `part-*` files of one folder make one artifact.
    pub fn find(given: &[Location], what: &str) -> Result<Vec<Artifact>> {
        let mut artifacts: Vec<Artifact> = Vec::new();
        for location in given {
            let missing = || Code::OutputMissing.because(format!("{location}: the {what} does not exist"));
            let is_folder = location.stat()?.ok_or_else(missing)? == Entry::Folder;
            let has_own_pin = || pin::beside(location).stat().map(|pin| pin.is_some());
            if is_folder || !layout::is_part(&location.name()) || has_own_pin()? && given.len() == 1 {
                artifacts.push(Artifact { location: location.clone(), is_folder, named_parts: None });
                continue;
            }
            let (folder, name) = above_partitions(location);
            let same_folder = |artifact: &&mut Artifact| artifact.location.to_string() == folder.to_string();
            match artifacts.iter_mut().find(same_folder).and_then(|artifact| artifact.named_parts.as_mut()) {
                Some(parts) => parts.push(name),
                None => artifacts.push(Artifact { location: folder, is_folder: true, named_parts: Some(vec![name]) }),
            }
        }
        Ok(artifacts)
    }

    /// The folder, if only some of its parts were named.
    pub fn whole_folder(&self) -> Option<Artifact> {
        self.named_parts.as_ref().map(|_| Artifact { named_parts: None, ..self.clone() })
    }

    /// The folder that the pin lies in, and that its paths start from.
    pub fn folder(&self) -> Location {
        if self.is_folder { self.location.clone() } else { self.location.parent() }
    }

    /// The data files in reading order, unless the names in the folder show that it is unfinished.
    pub fn files(&self, layout: &Layout) -> Result<Vec<DataFile>> {
        let entries = self.entries()?;
        if self.is_folder {
            gate::refuse_partition_of_unfit_table(&self.location)?;
            gate::refuse_tables(&self.location, &entries)?;
            gate::refuse_work_in_progress(&self.location, &entries)?;
        }
        self.refuse_unreadable(layout, &entries)?;
        let mut files = self.select(layout, &entries);
        files.sort_by(|left, right| natord::compare(&left.name, &right.name).then_with(|| left.name.cmp(&right.name)));
        gate::require_marker(self, &layout.marker, &files, &entries)?;
        if let (true, Some(pattern)) = (files.is_empty(), &layout.pattern) {
            return Err(Code::OutputMissing.because(format!("{}: nothing matches the path `{pattern}`", self.location)));
        }
        Ok(files)
    }

    /// Refuses those of its files that were, or still are, written after the job said that it was done.
    ///
    /// It takes the files that no pin lists, since a pin settles the matter.
    pub fn refuse_unfinished(&self, _layout: &Layout, unpinned: &[&DataFile]) -> Result<()> {
        open_files::refuse(unpinned)
    }

    fn entries(&self) -> Result<Vec<(String, Entry)>> {
        if self.is_folder {
            return self.location.list();
        }
        Ok(Vec::from_iter(self.location.stat()?.map(|entry| (self.location.name(), entry))))
    }

    /// What cannot be read may be a folder, so it counts wherever a file in it could be data.
    fn refuse_unreadable(&self, layout: &Layout, entries: &[(String, Entry)]) -> Result<()> {
        for (name, entry) in entries {
            let Entry::Unreadable(why) = entry else { continue };
            if !self.is_folder {
                return Err(Code::Unreadable.because(format!("{}: {why}", self.location)));
            }
            if self.named_parts.is_none() && layout.may_hold_data(name) {
                return Err(Code::Unreadable.because(format!("{}: {why}", self.location.join(name))));
            }
        }
        Ok(())
    }

    fn select(&self, layout: &Layout, entries: &[(String, Entry)]) -> Vec<DataFile> {
        let named: Option<std::collections::HashSet<&String>> =
            self.named_parts.as_ref().map(|parts| parts.iter().collect());
        let is_wanted = |name: &String| match &named {
            Some(parts) => parts.contains(name),
            None => !self.is_folder || layout.includes(name),
        };
        let outer = match self.location {
            Location::Spooled { .. } => Vec::new(),
            _ => partition::run_from(&self.folder()),
        };
        let files = entries.iter().filter_map(|(name, entry)| match entry {
            Entry::File(stamp) if is_wanted(name) => {
                let location = if self.is_folder { self.location.join(name) } else { self.location.clone() };
                let folders = partition::Folders::new(name, &outer);
                Some(DataFile { location, name: name.clone(), stamp: stamp.clone(), folders })
            }
            _ => None,
        });
        files.collect()
    }

    /// Where the files of a source with a `path` lie: in this folder, or beside this file.
    pub fn around(&self, pattern: &Pattern) -> Result<Artifact> {
        if self.is_folder {
            return Ok(Artifact { named_parts: None, ..self.clone() });
        }
        let beside = self.folder().join(&pattern.to_string());
        Ok(Artifact::find(&[beside], "source")?.remove(0))
    }
}

/// The nearest folder above `location` that is no `key=value` partition, and the path from there.
fn above_partitions(location: &Location) -> (Location, String) {
    let (mut folder, mut name) = (location.parent(), location.name());
    while folder.name().contains('=') {
        name = format!("{}/{name}", folder.name());
        folder = folder.parent();
    }
    (folder, name)
}

pub fn is_sign_of_work(path: &str) -> bool {
    path.ends_with("_temporary")
}
