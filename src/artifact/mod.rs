//! Which files make an output, whether it is complete, and what its pin says.

mod commit_lists;
mod commits;
pub mod delta;
mod gate;
mod layout;
mod marker;
mod open_files;
mod partition;
pub mod pin;
pub mod pin_search;
mod shards;
mod sink_log;
mod surroundings;
mod writers;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use commits::Commits;
use layout::is_part;
pub use layout::{Layout, Marker, Pattern};
pub use partition::Partition;
use shards::Shards;
use surroundings::Surroundings;
use writers::Meaning;

use crate::error::{Code, Error, Result};
use crate::store::{Entry, Location, Stamp};

/// Everything in an output, by its path there.
type Entries = BTreeMap<String, Entry>;

/// One file of records.
#[derive(Clone, Debug)]
pub struct DataFile {
    pub location: Location,
    /// Its path within its output.
    pub name: String,
    pub stamp: Stamp,
    /// `None` if a table's log says what its folders stand for.
    folders: Option<partition::Folders>,
    /// Whether its writer's commit log lists it.
    is_committed: bool,
    /// The newest marker that applies to it.
    marker: Option<Arc<marker::MarkerFile>>,
}

impl DataFile {
    /// A file that a table's log lists.
    pub fn of_table(location: Location, name: String, stamp: Stamp) -> DataFile {
        DataFile { location, name, stamp, folders: None, is_committed: true, marker: None }
    }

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
    /// The version that was named, if it is a Delta table.
    pub version: Option<u64>,
    /// The parts that were named one by one, by their paths within the folder.
    named_parts: Option<Vec<String>>,
    /// Shared by the artifacts that were named together. One that was named alone has none.
    surroundings: Option<Arc<Surroundings>>,
}

impl Artifact {
    /// Looks up what the user named. `part-*` files of one folder make one artifact.
    pub fn find(given: &[Location], what: &str) -> Result<Vec<Artifact>> {
        let is_alone = given.len() == 1;
        let surroundings = (!is_alone).then(Arc::default);
        let artifact = |location, is_folder| Artifact {
            location,
            is_folder,
            version: None,
            named_parts: None,
            surroundings: surroundings.clone(),
        };
        let mut artifacts = Vec::new();
        let mut index_by_folder = HashMap::new();
        for location in given {
            let missing = || Code::OutputMissing.because(format!("{location}: the {what} does not exist"));
            let Some(entry) = location.stat()? else {
                let (root, version) = delta::versioned(location).ok_or_else(missing)?;
                artifacts.push(Artifact { version: Some(version), ..artifact(root, true) });
                continue;
            };
            let is_folder = entry == Entry::Folder;
            let has_own_pin = || pin::beside(location).stat().map(|pin| pin.is_some());
            if is_folder || !is_part(&location.name()) || is_alone && has_own_pin()? {
                artifacts.push(artifact(location.clone(), is_folder));
                continue;
            }
            let (folder, name) = above_partitions(location);
            let index = *index_by_folder.entry(folder.to_string()).or_insert(artifacts.len());
            if index == artifacts.len() {
                artifacts.push(artifact(folder, true));
            }
            artifacts[index].named_parts.get_or_insert_default().push(name);
        }
        Ok(artifacts)
    }

    pub fn is_delta_table(&self) -> bool {
        self.is_folder && self.named_parts.is_none() && delta::has_log(&self.location)
    }

    /// The folder, if only some of its parts were named.
    pub fn whole_folder(&self) -> Option<Artifact> {
        self.named_parts.as_ref().map(|_| Artifact { named_parts: None, ..self.clone() })
    }

    /// The folder that the pin lies in, and that its paths start from.
    pub fn folder(&self) -> Location {
        if self.is_folder { self.location.clone() } else { self.location.parent() }
    }

    /// The data files in reading order, unless names or logs show that the output is unfinished.
    pub fn files(&self, layout: &Layout) -> Result<Vec<DataFile>> {
        let entries = self.entries()?;
        let surroundings = self.surroundings.clone().unwrap_or_default();
        self.refuse_signs(&entries, &surroundings)?;
        self.refuse_unreadable(layout, &entries)?;
        let mut files = self.select(layout, &entries);
        files.sort_by(|left, right| natord::compare(&left.name, &right.name).then_with(|| left.name.cmp(&right.name)));
        if self.is_folder {
            self.keep_committed(layout, &entries, &surroundings, &mut files)?;
            self.require_whole_shards(&entries, &files)?;
        }
        marker::assign(self, &layout.marker, &entries, &mut files)?;
        self.gate_link_targets(layout, &mut files)?;
        if let Some(pattern) = &layout.pattern
            && files.is_empty()
        {
            return Err(Code::OutputMissing.because(format!("{}: nothing matches the path `{pattern}`", self.location)));
        }
        Ok(files)
    }

    /// A link such as `latest.csv` answers to the names and the marker around its target.
    fn gate_link_targets(&self, layout: &Layout, files: &mut [DataFile]) -> Result<()> {
        let mut links = HashMap::new();
        for (index, file) in files.iter().enumerate() {
            if let Location::Local(path) = &file.location
                && path.is_symlink()
                && let Ok(target) = path.canonicalize()
            {
                links.insert(target, index);
            }
        }
        let mut targets: Vec<&PathBuf> = links.keys().collect();
        targets.sort();
        let targets: Vec<Location> = targets.into_iter().cloned().map(Location::Local).collect();
        // A marker that the suite names is for the output as it is named.
        let marker = if layout.marker == Marker::Usual { Marker::Usual } else { Marker::None };
        let layout = Layout { marker, ..Layout::default() };
        for artifact in Artifact::find(&targets, "target of a link")? {
            for target in artifact.files(&layout)? {
                if let Some(&index) = links.get(&target.location.to_path()) {
                    files[index].marker = files[index].marker.take().or(target.marker);
                }
            }
        }
        Ok(())
    }

    fn is_stream(&self) -> bool {
        matches!(self.location, Location::Spooled { .. })
    }

    fn entries(&self) -> Result<Entries> {
        let mut entries = Entries::new();
        if self.is_folder {
            // A folder that cannot be listed comes twice, and its later entry says so.
            entries.extend(self.location.list()?);
        } else if let Some(entry) = self.location.stat()? {
            entries.insert(self.location.name(), entry);
        }
        Ok(entries)
    }

    fn refuse_signs(&self, entries: &Entries, surroundings: &Surroundings) -> Result<()> {
        if self.is_stream() {
            return Ok(());
        }
        gate::refuse_staged(&self.location)?;
        surroundings.refuse_signs_above(&self.folder())?;
        if self.is_folder {
            return gate::refuse_signs(&self.location, entries);
        }
        let has_company = self.surroundings.is_some();
        surroundings.refuse_signs_beside(&self.location, has_company)
    }

    fn keep_committed(
        &self,
        layout: &Layout,
        entries: &Entries,
        surroundings: &Surroundings,
        files: &mut Vec<DataFile>,
    ) -> Result<()> {
        let commits = Commits::read(&self.location, entries, surroundings)?;
        // A shell's glob cannot name a part that is gone.
        let matters = |path: &str| self.named_parts.is_some() || layout.includes(path);
        commits.require_listed(&self.location, entries, matters)?;
        commits.sift(layout, files)
    }

    fn require_whole_shards(&self, entries: &Entries, files: &[DataFile]) -> Result<()> {
        let present = entries.iter().filter(|(_, entry)| matches!(entry, Entry::File(_)));
        let shards = Shards::among(present.map(|(path, _)| path.as_str()));
        files.iter().try_for_each(|file| shards.require_whole(&self.location, &file.name))
    }

    /// What cannot be read may be a folder, so it counts wherever a file in it could be data.
    fn refuse_unreadable(&self, layout: &Layout, entries: &Entries) -> Result<()> {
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

    fn select(&self, layout: &Layout, entries: &Entries) -> Vec<DataFile> {
        let named: Option<HashSet<&String>> = self.named_parts.as_ref().map(|parts| parts.iter().collect());
        let is_wanted = |name: &String| match &named {
            Some(parts) => parts.contains(name),
            None => !self.is_folder || layout.includes(name),
        };
        let outer = if self.is_stream() { Vec::new() } else { partition::run_from(&self.folder()) };
        let mut files = Vec::new();
        for (name, entry) in entries.iter().filter(|(name, _)| is_wanted(name)) {
            let Entry::File(stamp) = entry else { continue };
            files.push(DataFile {
                location: if self.is_folder { self.location.join(name) } else { self.location.clone() },
                name: name.clone(),
                stamp: stamp.clone(),
                folders: Some(partition::Folders::new(name, &outer)),
                is_committed: false,
                marker: None,
            });
        }
        files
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

/// Refuses the files that were, or still are, written after the job said that it was done.
///
/// It takes those that no pin lists, since a pin settles the matter.
pub fn refuse_unfinished(unpinned: &[&DataFile]) -> Result<()> {
    marker::refuse_stale(unpinned)?;
    open_files::refuse(unpinned)
}

/// The nearest folder above `location` that is no `key=value` partition, and the path from there.
fn above_partitions(location: &Location) -> (Location, String) {
    let mut folder = location.parent();
    let mut name = location.name();
    while folder.name().contains('=') {
        name = format!("{}/{name}", folder.name());
        folder = folder.parent();
    }
    (folder, name)
}

/// Whether the last name of this path is a writer's staging folder, temporary file or log.
pub fn is_sign_of_work(path: &str) -> bool {
    let (_, name) = split_name(path);
    let logs = [Meaning::Started, Meaning::Committed, Meaning::SinkLog];
    writers::sign(name).is_some() || logs.iter().any(|log| log.fits(name))
}

/// Whether this is the name of one of Hadoop's parts, or of a numbered shard.
pub fn is_numbered_part(name: &str) -> bool {
    Meaning::HadoopPart.fits(name) || Meaning::Shard.fits(name)
}

/// A path's folder, which is empty or ends in a slash, and its last name.
fn split_name(path: &str) -> (&str, &str) {
    path.split_at(path.rfind('/').map_or(0, |slash| slash + 1))
}

/// Each folder that holds a path, from the empty one down, as `split_name` gives them.
fn folders_above(path: &str) -> impl Iterator<Item = &str> {
    let below_root = path.match_indices('/').map(|(slash, _)| &path[..=slash]);
    std::iter::once("").chain(below_root)
}
