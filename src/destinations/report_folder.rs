//! The folder of a sweep's reports, which remembers them so that none outlives its pin.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::{Protected, ReportFile};
use crate::error::{Error, Reason, Result};
use crate::report::{Format, Subject};
use crate::store::Location;

const INDEX: &str = ".regcheck-sweeps";
/// Leaves room for a number and an ending in a name of 255 bytes.
const MAX_STEM_BYTES: usize = 200;

/// For each root and format, the reports that its last sweep wrote.
type Index = BTreeMap<String, Written>;
/// By file name.
type Written = BTreeMap<String, Subject>;

pub struct ReportFolder {
    path: PathBuf,
    format: Format,
    /// This sweep's key in the index. It is a digest, since a path may hold a redacted value.
    key: String,
}

impl ReportFolder {
    pub fn new(path: &Path, format: Format, root: &Path) -> ReportFolder {
        // Links are not followed: `latest` stays the same root when it moves on.
        let absolute = std::path::absolute(root).ok().filter(|_| !Location::is_url(root));
        let root: PathBuf = absolute.as_deref().unwrap_or(root).components().collect();
        let digest = hex::encode(Sha256::digest(root.as_os_str().as_encoded_bytes()));
        ReportFolder { path: path.to_owned(), format, key: format!("{digest:.16}.{}", format.ending()) }
    }

    /// Takes back the reports of the last sweep of this root.
    pub fn withdraw_own(&self, reason: &Reason) {
        withdraw(&self.path, self.index().get(&self.key), reason, &Protected::default());
    }

    /// After a sweep that found nothing. A root that is new to the folder may be any other, mistyped or a day later.
    pub fn withdraw_after_failure(&self, reason: &Reason) {
        if self.index().contains_key(&self.key) {
            self.withdraw_own(reason);
        } else {
            ReportFolder::withdraw_all(&self.path, reason);
        }
    }

    pub fn withdraw_all(path: &Path, reason: &Reason) {
        withdraw(path, read_index(path).values(), reason, &Protected::default());
    }

    /// Starts a file for each subject, under its name, and takes back the last sweep's other files with `reason`.
    pub fn start(
        &self,
        subjects: &[(String, Subject)],
        reason: &Reason,
        protected: &mut Protected,
    ) -> Result<Vec<ReportFile>> {
        protected.claim(&self.path.join(INDEX))?;
        if let Some(why) = protected.objection_to(&self.path.join("report.txt")) {
            return Err(Error::Usage(format!("will not write reports into {}: {why}", self.path.display())));
        }
        let created = std::fs::create_dir_all(&self.path);
        created.map_err(|cause| Error::Write(format!("cannot create {}: {cause}", self.path.display())))?;

        let names = self.file_names(subjects.iter().map(|(name, _)| name.as_str()));
        let subjects = subjects.iter().map(|(_, subject)| subject);
        let written: Written = names.iter().cloned().zip(subjects.clone().cloned()).collect();
        let mut left_over = self.index().remove(&self.key).unwrap_or_default();
        left_over.retain(|name, _| !written.contains_key(name));
        withdraw(&self.path, [&left_over], reason, protected);
        self.remember(&written)?;
        names
            .iter()
            .zip(subjects)
            .map(|(name, subject)| ReportFile::start(&self.path.join(name), subject, protected))
            .collect()
    }

    fn file_names<'n>(&self, names: impl Iterator<Item = &'n str>) -> Vec<String> {
        let is_unsafe = |letter: char| !letter.is_alphanumeric() && !"-._=".contains(letter);
        let mut taken = HashSet::new();
        let mut next_numbers: BTreeMap<String, usize> = BTreeMap::new();
        let mut files = Vec::new();
        for name in names {
            let mut stem = name.trim_start_matches('.').replace(is_unsafe, "_");
            stem.truncate(stem.floor_char_boundary(MAX_STEM_BYTES));
            let number = next_numbers.entry(stem.clone()).or_insert(1);
            let mut unique = stem.clone();
            while !taken.insert(unique.clone()) {
                *number += 1;
                unique = format!("{stem}.{number}");
            }
            files.push(format!("{unique}.{}", self.format.ending()));
        }
        files
    }

    fn index(&self) -> Index {
        read_index(&self.path)
    }

    fn remember(&self, written: &Written) -> Result<()> {
        Location::Local(self.path.join(INDEX)).update(|old| {
            let mut index = parse_index(old);
            for others in index.values_mut() {
                others.retain(|name, _| !written.contains_key(name));
            }
            index.retain(|_, others| !others.is_empty());
            index.insert(self.key.clone(), written.clone());
            serde_json::to_vec_pretty(&index).map_err(|cause| Error::Write(cause.to_string()))
        })
    }
}

fn read_index(folder: &Path) -> Index {
    parse_index(std::fs::read(folder.join(INDEX)).ok().as_deref())
}

fn parse_index(bytes: Option<&[u8]>) -> Index {
    bytes.and_then(|bytes| serde_json::from_slice(bytes).ok()).unwrap_or_default()
}

fn withdraw<'w>(folder: &Path, sweeps: impl IntoIterator<Item = &'w Written>, reason: &Reason, protected: &Protected) {
    for (name, subject) in sweeps.into_iter().flatten() {
        let path = folder.join(Path::new(name).file_name().unwrap_or_default());
        ReportFile::withdraw(&path, reason, subject, protected);
    }
}
