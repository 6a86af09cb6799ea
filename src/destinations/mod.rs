//! The files that a run writes. None is an input, and none goes on showing an earlier run's pass.

mod protected;
mod report_file;
mod report_folder;

use std::path::Path;

pub use protected::Protected;
pub use report_file::ReportFile;
pub use report_folder::ReportFolder;

use crate::engine::Request;
use crate::error::{Error, Result};
use crate::report::Export;
use crate::{rejects, store};

/// Empties the files for the violations and the rejects. Neither they nor the history may be protected.
pub fn start_exports(request: &Request, protected: &mut Protected) -> Result<()> {
    // Each is emptied even if the other is refused.
    let violations =
        request.violations.as_deref().map(|path| Export::of_path(path).and_then(|_| empty(path, protected)));
    let rejects =
        request.rejects.as_deref().map(|path| rejects::Format::of_path(path).and_then(|_| empty(path, protected)));
    violations.transpose()?;
    rejects.transpose()?;
    protected.refuse_history_among_inputs()
}

fn empty(path: &Path, protected: &mut Protected) -> Result<()> {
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
