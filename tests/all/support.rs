//! What the tests share.

use std::io::Write;
use std::path::{Path, PathBuf};

use regcheck::{Report, Request, Result, Suite};

pub use crate::folder::Folder;

/// A suite from its `input` settings and its cases.
pub fn suite(settings: &str, cases: &str) -> Suite {
    Suite::parse(&format!("suite: s\nversion: 1\n{settings}\ncases:\n{cases}"), "suite.yaml")
        .unwrap_or_else(|error| panic!("{error}"))
}

/// Checks with these changes to the default request.
pub fn check(suite: &Suite, output: &Path, change: impl FnOnce(&mut Request)) -> Result<Report> {
    let mut request = Request::new(output);
    change(&mut request);
    regcheck::check(suite, &request)
}

/// Public data from beside the repository, or `None` after saying that the test is skipped.
pub fn shared(path: &str) -> Option<PathBuf> {
    let path = Path::new("../shared").join(path);
    if path.exists() {
        return Some(path);
    }
    // Written directly, since the test runner hides what `eprintln!` prints.
    let _ = writeln!(std::io::stderr(), "skipped: no {}", path.display());
    None
}

/// How many seeds a property test tries. `REGCHECK_FUZZ` multiplies it.
pub fn seeds(count: u64) -> std::ops::Range<u64> {
    let factor: u64 = std::env::var("REGCHECK_FUZZ").map_or(1, |factor| factor.parse().unwrap());
    0..count * factor
}
