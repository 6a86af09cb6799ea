//! Databricks' `_started_N` and `_committed_N` files, which speak for the folder that they lie in.

use std::collections::{BTreeMap, BTreeSet};
use std::time::SystemTime;

use serde::Deserialize;

use super::commits::{invalid_json, read_log};
use super::marker::is_long_before;
use super::writers::Meaning;
use super::{Entries, gate, split_name};
use crate::error::{Code, Result};
use crate::store::{Entry, Location};

#[derive(Deserialize)]
struct Changes {
    added: BTreeSet<String>,
    removed: Vec<String>,
}

struct List {
    name: String,
    added: BTreeSet<String>,
}

/// The lists of one folder.
#[derive(Default)]
pub struct CommitLists {
    by_transaction: BTreeMap<String, List>,
    /// What a list has removed, or a failed task has left. `VACUUM` removes `_started_N` and `_committed_N` too.
    dropped: BTreeSet<String>,
    is_vacuumed: bool,
    last_commit: Option<SystemTime>,
}

impl CommitLists {
    /// The lists by their folders' paths, unless a transaction has not committed.
    pub fn read_all<'e>(root: &Location, entries: &'e Entries) -> Result<BTreeMap<&'e str, CommitLists>> {
        let mut folders: BTreeMap<&str, CommitLists> = BTreeMap::new();
        for (path, entry) in entries {
            let (folder, name) = split_name(path);
            if Meaning::Committed.fits(name) {
                folders.entry(folder).or_default().add(&root.join(path), entry)?;
            }
        }
        for (path, entry) in entries {
            let (folder, name) = split_name(path);
            let lists = folders.get_mut(folder);
            if let Some(started) = Meaning::Started.read(name) {
                if !lists.is_some_and(|lists| lists.has_settled(name, started.get("transaction"))) {
                    return Err(gate::in_progress(root, path, started.writer));
                }
            } else if let Some(lists) = lists {
                lists.account_for(&root.join(path), entry)?;
            }
        }
        Ok(folders)
    }

    /// The names that must be there. A list that is to be vacuumed may have outlived its files.
    pub fn committed(&self) -> impl Iterator<Item = &str> {
        let current = self.by_transaction.values().filter(|list| !self.dropped.contains(&list.name));
        let added = current.flat_map(|list| &list.added);
        added.filter(|name| !self.dropped.contains(*name)).map(String::as_str)
    }

    pub fn dropped(&self) -> impl Iterator<Item = &str> {
        self.dropped.iter().map(String::as_str)
    }

    fn add(&mut self, file: &Location, entry: &Entry) -> Result<()> {
        let name = file.name();
        let Some(commit) = Meaning::Committed.read(&name) else { return Ok(()) };
        let content = read_log(file)?;
        let changes: Changes =
            serde_json::from_slice(&content).map_err(|cause| invalid_json(file, cause.line(), &cause))?;
        let transaction = commit.get("transaction").to_owned();
        self.is_vacuumed |= !commit.get("vacuum").is_empty();
        self.last_commit = self.last_commit.max(modified(entry));
        self.dropped.extend(changes.removed);
        self.by_transaction.insert(transaction, List { name, added: changes.added });
        Ok(())
    }

    fn has_settled(&self, start_file: &str, transaction: &str) -> bool {
        self.by_transaction.contains_key(transaction) || self.dropped.contains(start_file)
    }

    /// Drops a part that its own transaction disowns, and refuses one that no commit explains.
    fn account_for(&mut self, file: &Location, entry: &Entry) -> Result<()> {
        let name = file.name();
        let Some(part) = Meaning::TransactionPart.read(&name) else { return Ok(()) };
        let transaction = part.get("transaction");
        if let Some(list) = self.by_transaction.get(transaction) {
            if !list.added.contains(&name) {
                self.dropped.insert(name);
            }
            return Ok(());
        }
        // `VACUUM` deletes old lists and keeps their parts, which then answer to `_SUCCESS`.
        let may_be_vacuumed = self.is_vacuumed || is_long_before(modified(entry), self.last_commit);
        let was_given_up = self.dropped.contains(&format!("_started_{transaction}"));
        if self.dropped.contains(&name) || may_be_vacuumed && !was_given_up {
            return Ok(());
        }
        Err(Code::Incomplete.because(format!(
            "{file}: there is no _committed_{transaction} beside it, so its job has not committed; restore that \
             list, or delete this file and run the job again"
        )))
    }
}

fn modified(entry: &Entry) -> Option<SystemTime> {
    match entry {
        Entry::File(stamp) => stamp.modified,
        _ => None,
    }
}
