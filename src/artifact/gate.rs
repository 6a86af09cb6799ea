//! The signs that a job has not finished writing.

use std::collections::HashSet;

use super::layout::is_part;
use super::{Artifact, DataFile, Marker, above_partitions};
use crate::error::{Code, Result};
use crate::store::{Entry, Location};

const USUAL_MARKER: &str = "_SUCCESS";

fn split_name(path: &str) -> (&str, &str) {
    path.split_at(path.rfind('/').map_or(0, |slash| slash + 1))
}

/// A table's folder also holds files that are no longer part of the table.
pub fn refuse_tables(folder: &Location, entries: &[(String, Entry)]) -> Result<()> {
    let table = entries.iter().find_map(|(path, _)| match split_name(path) {
        (_, "_delta_log") => Some("a Delta"),
        (_, ".hoodie") => Some("a Hudi"),
        (parent, name) if parent.ends_with("metadata/") && name.ends_with(".metadata.json") => Some("an Iceberg"),
        _ => None,
    });
    table.map_or(Ok(()), |table| {
        Err(Code::Unreadable
            .because(format!("{folder}: this is {table} table; export one snapshot of it as plain files")))
    })
}

/// One partition answers to the table above it, which is looked at without listing all of it.
pub fn refuse_partition_of_unfit_table(folder: &Location) -> Result<()> {
    let table = above_partitions(folder).0;
    for name in ["_temporary", "_delta_log", ".hoodie"].into_iter().filter(|_| folder.name().contains('=')) {
        let entries = Vec::from_iter(table.join(name).stat()?.map(|entry| (name.to_owned(), entry)));
        refuse_tables(&table, &entries).and(refuse_work_in_progress(&table, &entries))?;
    }
    Ok(())
}

pub fn refuse_work_in_progress(folder: &Location, entries: &[(String, Entry)]) -> Result<()> {
    let paths: HashSet<&str> = entries.iter().map(|(path, _)| path.as_str()).collect();
    let is_unfinished = |path: &&str| {
        let (parent, name) = split_name(path);
        let uncommitted = |number| !paths.contains(format!("{parent}_committed_{number}").as_str());
        name == "_temporary"
            || name.contains(".inprogress")
            || name.ends_with("._COPYING_")
            || name.ends_with(".tmp")
            || name.strip_prefix("_started_").is_some_and(uncommitted)
    };
    entries.iter().map(|(path, _)| path.as_str()).filter(is_unfinished).min().map_or(Ok(()), |path| {
        Err(Code::Incomplete.because(format!("{folder}: it holds {path}, so a job is still writing it or has died")))
    })
}

/// Demands the marker that applies, and says whether there is one.
pub fn require_marker(
    artifact: &Artifact,
    marker: &Marker,
    files: &[DataFile],
    entries: &[(String, Entry)],
) -> Result<bool> {
    let needs_usual = |file: &&DataFile| is_part(split_name(&file.name).1);
    let (name, marked_files): (&str, Vec<&DataFile>) = match marker {
        Marker::None => return Ok(false),
        Marker::Named(name) => (name, files.iter().collect()),
        Marker::Usual => (USUAL_MARKER, files.iter().filter(needs_usual).collect()),
    };
    let paths: HashSet<&str> = entries.iter().map(|(path, _)| path.as_str()).collect();
    if marked_files.is_empty() && *marker == Marker::Usual {
        return Ok(paths.contains(name));
    }
    // A job may mark the whole table, or each partition that it wrote.
    let has_own = |file: &&DataFile| {
        file.name.match_indices('/').any(|(end, _)| paths.contains(format!("{}/{name}", &file.name[..end]).as_str()))
    };
    let (inside, table) = (artifact.folder().join(name), above_partitions(&artifact.folder().join(name)).0.join(name));
    if !marked_files.is_empty() && marked_files.iter().all(has_own)
        || inside.stat()?.is_some()
        || table.stat()?.is_some()
    {
        return Ok(true);
    }
    Err(Code::Incomplete.because(format!(
        "{}: the marker {inside} is absent, so the job may not have finished; if it writes another or none, set \
         `input.marker`",
        artifact.location
    )))
}
