//! The file that says that a job has finished, and the files that it vouches for.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use super::writers::Meaning;
use super::{Artifact, DataFile, Entries, Marker, folders_above, partition, split_name};
use crate::error::{Code, Error, Result};
use crate::store::{Entry, Location};

const USUAL_NAME: &str = "_SUCCESS";
/// A copy may bring the marker before the data, and two machines' clocks differ.
const GRACE: Duration = Duration::from_secs(10 * 60);

#[derive(Debug)]
pub struct MarkerFile {
    location: Location,
    modified: Option<SystemTime>,
}

impl MarkerFile {
    fn new(location: Location, entry: &Entry) -> Option<Arc<MarkerFile>> {
        let modified = match entry {
            Entry::File(stamp) => stamp.modified,
            Entry::Folder => None,
            Entry::Unreadable(_) => return None,
        };
        Some(Arc::new(MarkerFile { location, modified }))
    }
}

/// Gives each file the newest marker that applies to it, and refuses one that needs a marker and has none.
pub fn assign(artifact: &Artifact, marker: &Marker, entries: &Entries, files: &mut [DataFile]) -> Result<()> {
    let name = match marker {
        Marker::None => return Ok(()),
        Marker::Usual if artifact.is_stream() => return Ok(()),
        Marker::Usual => USUAL_NAME,
        Marker::Named(name) => name,
    };
    let is_named = *marker != Marker::Usual;
    let folder = artifact.folder();
    let outer = at_or_above(&folder, name)?;
    if is_named && files.is_empty() && outer.is_empty() {
        return Err(absent(artifact, name));
    }
    // A job may mark the whole table, or each partition that it wrote.
    let inner = within(&folder, name, entries);
    for file in files {
        // A commit log says more than `_SUCCESS` could.
        if file.is_committed && !is_named {
            continue;
        }
        let own = folders_above(&file.name).filter_map(|folder| inner.get(folder));
        file.marker = own.chain(&outer).max_by_key(|marker| marker.modified).cloned();
        if file.marker.is_none() && (is_named || needs_usual(file)) {
            return Err(absent(artifact, name));
        }
    }
    Ok(())
}

/// A marker vouches only for what came before it.
pub fn refuse_stale(files: &[&DataFile]) -> Result<()> {
    for file in files {
        let Some(marker) = &file.marker else { continue };
        // A stream's time is that of its copy.
        let is_stream = matches!(file.location, Location::Spooled { .. });
        if !is_stream && is_long_before(marker.modified, file.stamp.modified) {
            return Err(Code::Incomplete.because(format!(
                "{}: it was written over ten minutes after the marker {}, so a later job may have failed or still \
                 be running; if that job succeeded and writes no marker, as in Spark's dynamic partition overwrite, \
                 write the marker again after it, or set `marker: none` for this input",
                file.location, marker.location
            )));
        }
    }
    Ok(())
}

/// Whether `first` is earlier than a copy or a wrong clock would explain.
pub fn is_long_before(first: Option<SystemTime>, second: Option<SystemTime>) -> bool {
    let Some((first, second)) = first.zip(second) else { return false };
    second.duration_since(first).is_ok_and(|gap| gap > GRACE)
}

fn needs_usual(file: &DataFile) -> bool {
    let (_, name) = split_name(&file.name);
    Meaning::HadoopPart.fits(name) && !Meaning::Shard.fits(name)
}

/// The markers in this folder and, if it is a partition, in each up to its table's.
fn at_or_above(folder: &Location, name: &str) -> Result<Vec<Arc<MarkerFile>>> {
    let above = partition::levels_above(folder).into_iter().map(|level| level.folder);
    let mut markers = Vec::new();
    for folder in above.chain([folder.clone()]) {
        let location = folder.join(name);
        if let Some(entry) = location.stat()? {
            markers.extend(MarkerFile::new(location, &entry));
        }
    }
    Ok(markers)
}

/// The markers in the folders below this one, by those folders' paths.
fn within<'e>(folder: &Location, name: &str, entries: &'e Entries) -> HashMap<&'e str, Arc<MarkerFile>> {
    let mut markers = HashMap::new();
    for (path, entry) in entries {
        if let Some(marked) = path.strip_suffix(name)
            && marked.ends_with('/')
            && let Some(marker) = MarkerFile::new(folder.join(path), entry)
        {
            markers.insert(marked, marker);
        }
    }
    markers
}

fn absent(artifact: &Artifact, name: &str) -> Error {
    Code::Incomplete.because(format!(
        "{}: the marker {} is absent, so the job may not have finished; if it writes another, or none as in Spark's \
         dynamic partition overwrite, set `input.marker` to that name or to `none`",
        artifact.location,
        artifact.folder().join(name)
    ))
}
