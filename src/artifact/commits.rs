//! Which files of a folder belong to it, by its writer's commit logs.

use std::collections::HashSet;

use super::commit_lists::CommitLists;
use super::sink_log::SinkLog;
use super::surroundings::Surroundings;
use super::writers::Meaning;
use super::{DataFile, Entries, Layout, folders_above, is_part, partition, split_name};
use crate::error::{Code, Error, Result};
use crate::store::{Entry, Location};

/// What the logs say, by paths within an output folder.
#[derive(Default)]
pub struct Commits {
    /// The files that must be there.
    listed: Vec<Listed>,
    /// The files that an overwrite replaced or a failed task left.
    dropped: HashSet<String>,
    /// The folders that a stream writes, in which no other files count than the listed.
    sinks: HashSet<String>,
}

struct Listed {
    path: String,
    size: Option<u64>,
}

impl Commits {
    /// Reads the logs in this folder and, if it is a partition, its table's.
    pub fn read(folder: &Location, entries: &Entries, surroundings: &Surroundings) -> Result<Commits> {
        let mut commits = Commits::default();
        for (parent, lists) in CommitLists::read_all(folder, entries)? {
            let within = |name: &str| format!("{parent}{name}");
            commits.listed.extend(lists.committed().map(|name| Listed { path: within(name), size: None }));
            commits.dropped.extend(lists.dropped().map(within));
        }
        for path in entries.keys() {
            let (sink, name) = split_name(path);
            if Meaning::SinkLog.fits(name) {
                let log = SinkLog::read(&folder.join(path))?;
                commits.add_sink(sink, log.files_in(""));
            }
        }
        for level in partition::levels_above(folder) {
            if let Some(log) = surroundings.of(&level.folder)?.sink_log()? {
                commits.add_sink("", log.files_in(&level.path_down));
            }
        }
        Ok(commits)
    }

    fn add_sink<'l>(&mut self, sink: &str, files: impl Iterator<Item = (&'l str, u64)>) {
        self.sinks.insert(sink.to_owned());
        self.listed.extend(files.map(|(path, size)| Listed { path: format!("{sink}{path}"), size: Some(size) }));
    }

    /// Demands each committed file that `matters`.
    pub fn require_listed(&self, folder: &Location, entries: &Entries, matters: impl Fn(&str) -> bool) -> Result<()> {
        for listed in self.listed.iter().filter(|listed| matters(&listed.path)) {
            let fault = match (entries.get(&listed.path), listed.size) {
                (Some(Entry::File(stamp)), Some(size)) if stamp.size != size => {
                    format!("it has {} bytes, and its writer committed {size}", stamp.size)
                }
                (Some(Entry::File(_)), _) => continue,
                _ => "its writer's commit log lists it, and it is gone".to_owned(),
            };
            let file = folder.join(&listed.path);
            return Err(Code::Incomplete.because(format!("{file}: {fault}; restore it, or write the output again")));
        }
        Ok(())
    }

    /// Leaves out the files that are no data, and notes which are committed.
    pub fn sift(&self, layout: &Layout, files: &mut Vec<DataFile>) -> Result<()> {
        let Some(first) = files.first().map(|file| file.location.clone()) else { return Ok(()) };
        let listed: HashSet<&str> = self.listed.iter().map(|listed| listed.path.as_str()).collect();
        for file in files.iter_mut() {
            file.is_committed = listed.contains(file.name.as_str());
        }
        files.retain(|file| file.is_committed || !self.excludes(layout, &file.name));
        if files.is_empty() {
            return Err(Code::Incomplete.because(format!(
                "{first}: its writer's commit log has removed it or never listed it, and no other file is left to \
                 judge; check the whole output once its job has committed"
            )));
        }
        Ok(())
    }

    fn excludes(&self, layout: &Layout, path: &str) -> bool {
        let (_, name) = split_name(path);
        let is_in_sink = folders_above(path).any(|folder| self.sinks.contains(folder));
        // A control file that the suite names may lie beside a stream's parts.
        let is_asked_for = !is_part(name) && layout.spells_out(name);
        self.dropped.contains(path) || is_in_sink && !is_asked_for
    }
}

/// The content of a file of a commit log.
pub fn read_log(file: &Location) -> Result<Vec<u8>> {
    file.read()?.ok_or_else(|| damaged(file, Code::Unreadable, "it is no file"))
}

pub fn invalid_json(file: &Location, line: usize, cause: &serde_json::Error) -> Error {
    if cause.is_eof() {
        return damaged(file, Code::Incomplete, "it is cut short");
    }
    // The parser's own message may quote a path with a redacted value.
    damaged(file, Code::Unreadable, &format!("line {line} is not as its writer writes it"))
}

pub fn damaged(file: &Location, code: Code, why: &str) -> Error {
    code.because(format!("{file}: this commit log is damaged: {why}; restore it, or write the output again"))
}
