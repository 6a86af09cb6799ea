//! One version of a Delta table. Its log says which files belong to it, and they are read and pinned as any Parquet is.

mod log;
mod overlay;

use std::collections::HashMap;
use std::sync::Arc;

use delta_kernel::scan::state::ScanFile;
use log::Log;

use super::files::split_of;
use super::{ListedFile, Split, Table};
use crate::artifact::DataFile;
use crate::error::{Code, Result};
use crate::read::{self, Family, Reader};
use crate::store::{Entry, Location};

pub struct DeltaTable {
    root: Location,
    log: Log,
    /// These three have one item for each live file.
    files: Vec<ListedFile>,
    log_entries: Vec<ScanFile>,
    splits: Vec<Split>,
}

impl DeltaTable {
    pub fn latest_version(root: &Location) -> Result<u64> {
        Ok(Log::open(root, None)?.version())
    }

    /// With no `version`, the latest. `pin` gives the live files their pinned digests.
    pub fn open(
        root: &Location,
        version: Option<u64>,
        pin: impl FnOnce(Vec<DataFile>) -> Result<Vec<ListedFile>>,
    ) -> Result<DeltaTable> {
        let log = Log::open(root, version)?;
        let mut log_entries = log.live_files()?;
        // Earlier commits come first, so that records keep their order as a table grows.
        log_entries
            .sort_by(|left, right| (left.modification_time, &left.path).cmp(&(right.modification_time, &right.path)));
        let listing: HashMap<String, Entry> = root.list()?.into_iter().collect();
        let files = log_entries.iter().map(|entry| data_file(root, entry, &listing)).collect::<Result<Vec<_>>>()?;
        let splits = files.iter().map(|file| split_of(file, Some(Family::Arrow))).collect();
        Ok(DeltaTable { root: root.clone(), files: pin(files)?, log, log_entries, splits })
    }
}

fn data_file(root: &Location, entry: &ScanFile, listing: &HashMap<String, Entry>) -> Result<DataFile> {
    // A shallow clone names the files of another table in full.
    let name = percent_encoding::percent_decode_str(&entry.path).decode_utf8_lossy().into_owned();
    let location = root.resolve(name.strip_prefix("file:").unwrap_or(&name))?;
    let found = match listing.get(&name) {
        Some(found) => Some(found.clone()),
        None => location.stat()?,
    };
    let incomplete = |cause: String| Code::Incomplete.because(format!("{location}: the table's log lists it{cause}"));
    match found {
        Some(Entry::File(stamp)) if stamp.size == entry.size as u64 => Ok(DataFile::of_table(location, name, stamp)),
        Some(Entry::File(stamp)) => Err(incomplete(format!(" with {} bytes, and it has {}", entry.size, stamp.size))),
        _ => Err(incomplete(", and it is gone; a vacuum removes the files of old versions".into())),
    }
}

impl Table for DeltaTable {
    fn locations(&self) -> Vec<String> {
        vec![self.root.to_string()]
    }

    fn version(&self) -> Option<u64> {
        Some(self.log.version())
    }

    fn splits(&self) -> &[Split] {
        &self.splits
    }

    fn open<'r>(&'r self, index: usize, number: u32, request: &'r read::Request<'r>) -> Result<Box<dyn Reader + 'r>> {
        let overlay = self.log.overlay(&self.log_entries[index])?;
        self.files[index].open(Some(Arc::new(overlay)), number, request)
    }

    /// Two versions may share all of their files, and still differ in their columns or their deleted rows.
    fn identity(&self, index: usize) -> Option<String> {
        Some(format!("{}@{}", self.files[index].data.location.identity()?, self.log.version()))
    }

    /// Later commits leave a version as it is.
    fn confirm_unchanged(&self) -> Result<()> {
        Ok(())
    }
}
