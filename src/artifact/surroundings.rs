//! What lies beside a file that is named on its own, and above a partition.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use super::shards::{self, Shards};
use super::sink_log::SinkLog;
use super::writers::{self, Meaning};
use super::{gate, partition};
use crate::error::{Error, Result};
use crate::store::Location;

/// Lists each folder once, however many of its files or partitions are named.
#[derive(Debug, Default)]
pub struct Surroundings {
    folders: Mutex<HashMap<String, Result<Arc<Siblings>>>>,
}

/// What the names directly in one folder say.
#[derive(Debug)]
pub struct Siblings {
    folder: Location,
    /// Why nothing in the folder is fit to be judged.
    unfit: Option<Error>,
    /// The refusals for files that are being written under a temporary name, by their final names and endings.
    pending_names: HashMap<String, Error>,
    pending_endings: HashMap<String, Error>,
    shards: Shards,
    sink_log_name: Option<String>,
    sink_log: OnceLock<Result<SinkLog>>,
}

impl Surroundings {
    pub fn of(&self, folder: &Location) -> Result<Arc<Siblings>> {
        let mut folders = self.folders.lock().unwrap_or_else(PoisonError::into_inner);
        let siblings = folders.entry(folder.to_string()).or_insert_with(|| Siblings::list(folder).map(Arc::new));
        siblings.clone()
    }

    /// A partition answers to its table and to each level between, though not to the other partitions.
    pub fn refuse_signs_above(&self, folder: &Location) -> Result<()> {
        for level in partition::levels_above(folder) {
            let siblings = self.of(&level.folder)?;
            refuse(siblings.unfit.as_ref())?;
            refuse(siblings.pending_names.get(&level.child))?;
        }
        Ok(())
    }

    /// A file that is one of a set answers to its folder. Any other may lie among unrelated files, so it answers only
    /// to its own temporary name.
    pub fn refuse_signs_beside(&self, file: &Location, has_company: bool) -> Result<()> {
        let folder = file.parent();
        let name = file.name();
        let is_in_partition = !partition::levels_above(&folder).is_empty();
        if has_company || is_in_partition || shards::is_shard(&name) {
            let siblings = self.of(&folder)?;
            refuse(siblings.unfit.as_ref())?;
            refuse(siblings.pending_endings.get(ending(&name)))?;
            return siblings.shards.require_whole(&folder, &name);
        }
        // An object appears whole or not at all, and its prefix may hold millions.
        if !matches!(file, Location::Local(_)) {
            return Ok(());
        }
        match self.of(&folder) {
            Ok(siblings) => refuse(siblings.pending_names.get(&name)),
            // The right to read a file does not bring the right to list its folder.
            Err(_) => Ok(()),
        }
    }
}

impl Siblings {
    fn list(folder: &Location) -> Result<Siblings> {
        let names = folder.children()?;
        let mut siblings = Siblings {
            folder: folder.clone(),
            unfit: None,
            pending_names: HashMap::new(),
            pending_endings: HashMap::new(),
            shards: Shards::among(names.iter().map(String::as_str)),
            sink_log_name: names.iter().find(|name| Meaning::SinkLog.fits(name)).cloned(),
            sink_log: OnceLock::new(),
        };
        for name in &names {
            siblings.note(name);
        }
        Ok(siblings)
    }

    fn note(&mut self, name: &str) {
        if let Some(log) = Meaning::TableLog.read(name) {
            self.unfit = Some(gate::is_table(&self.folder, log.writer));
        }
        let Some(sign) = writers::sign(name) else { return };
        let refusal = gate::in_progress(&self.folder, name, sign.writer);
        if Meaning::Staging.fits(name) {
            self.unfit.get_or_insert_with(|| refusal.clone());
        }
        let target = sign.get("target");
        if !target.is_empty() {
            self.pending_endings.insert(ending(target).to_owned(), refusal.clone());
            self.pending_names.insert(target.to_owned(), refusal);
        }
    }

    pub fn sink_log(&self) -> Result<Option<&SinkLog>> {
        let Some(name) = &self.sink_log_name else { return Ok(None) };
        let log = self.sink_log.get_or_init(|| SinkLog::read(&self.folder.join(name)));
        log.as_ref().map(Some).map_err(Error::clone)
    }
}

fn refuse(refusal: Option<&Error>) -> Result<()> {
    refusal.cloned().map_or(Ok(()), Err)
}

fn ending(name: &str) -> &str {
    name.rsplit_once('.').map_or("", |(_, ending)| ending)
}
