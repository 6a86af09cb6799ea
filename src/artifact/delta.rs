//! How a Delta table is named: by its folder, or as `FOLDER@7` for a version.

use crate::store::{Entry, Location};

pub const LOG_FOLDER: &str = "_delta_log";

/// A log that cannot be looked at is left to the gate, which lists the folder and says why.
pub(super) fn has_log(folder: &Location) -> bool {
    folder.join(LOG_FOLDER).stat().is_ok_and(|log| log == Some(Entry::Folder))
}

/// The table's folder and its version, if the location names those.
pub fn versioned(location: &Location) -> Option<(Location, u64)> {
    let name = location.name();
    let (folder, digits) = name.rsplit_once('@')?;
    let version = digits.parse().ok()?;
    let root = location.parent().join(folder);
    has_log(&root).then_some((root, version))
}
