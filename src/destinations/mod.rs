//! The files that a run writes. None is an input, and none goes on showing an earlier run's pass.

mod protected;
mod report_file;
mod report_folder;

use std::path::Path;

pub use protected::Protected;
pub use report_file::ReportFile;
pub use report_folder::ReportFolder;

use crate::error::{Error, Result};
use crate::report::Export;
use crate::store;

/// Empties the file for the violations, unless it is protected.
pub fn start_violations(path: &Path, protected: &mut Protected) -> Result<()> {
    Export::of_path(path)?;
    protected.claim(path)?;
    if store::is_pipe(path) { Ok(()) } else { replace(path, "") }
}

/// If the text cannot be written, as on a full disk, the old content still goes.
fn replace(path: &Path, text: &str) -> Result<()> {
    store::write_atomically(path, |file| file.write_all(text.as_bytes())).map_err(|cause| {
        let _ = store::discard(path);
        Error::writing(path.display(), cause)
    })
}
