//! Applies a fixed, versioned regression suite to a batch job's output, and says which cases failed.
//!
//! ```
//! use regcheck::{Request, Suite, Verdict};
//!
//! let suite = Suite::load("suites/risk-scoring.yaml")?;
//! let report = regcheck::check(&suite, &Request::new("samples/risk-scoring/broken.jsonl"))?;
//! assert_eq!(report.verdict, Verdict::Failed);
//! for failure in &report.failures {
//!     println!("{}: expected {}", failure.case, failure.expected);
//! }
//! # Ok::<(), regcheck::Error>(())
//! ```
//!
//! A missing or incomplete input gives no [`Report`], but [`Error::NotEvaluated`], so it cannot be taken for a pass.

// A build without some input still takes its settings, so that a message can name the feature.
#![cfg_attr(not(all(feature = "databases", feature = "delta", feature = "xlsx")), allow(dead_code, unused_imports))]

mod ad_hoc;
mod artifact;
mod audit;
mod batch;
mod cases;
mod catalog;
#[doc(hidden)]
pub mod cli;
mod column;
mod destinations;
mod digest;
mod draft;
mod engine;
mod error;
mod exchange;
mod expr;
mod fold;
mod import;
mod json;
mod profile;
#[cfg(feature = "python")]
mod python;
mod read;
mod rejects;
pub mod report;
mod simd;
mod snapshot;
mod store;
mod suite;
mod supervise;
mod sweep;
mod sync;
mod syntax;
mod table;
mod value;

use std::path::{Path, PathBuf};

pub use audit::audit;
use destinations::Protected;
pub use digest::{FileDigest, Hash};
pub use draft::{draft, draft_from};
pub use engine::{Block, Control, Job, Partial, PinPolicy, Request};
pub use error::{Code, Error, Reason, Result};
pub use import::{Imported, Uncarried, import};
pub use report::{Format, Outcome, Report, Verdict};
pub use suite::Suite;
pub use sweep::{SweepItem, sweep, sweep_selected};
pub use table::ArrowTable;
pub use {arrow_array, arrow_schema};

/// Judges an output by a suite.
pub fn check(suite: &Suite, request: &Request) -> Result<Report> {
    let suite = suite.clone();
    supervise::within_timeout(request, move |request| {
        if request.has_destinations() {
            let mut protected = Protected::default();
            protected.add_run(Some(&suite), request);
            destinations::start_exports(request, &mut protected)?;
        }
        Job::judge(&suite, request)
    })
}

/// Records the suite's digest and the output's bytes beside the output, and returns where.
///
/// The output is read whole, and one that is incomplete is refused. Changing what a pin already says takes `force`.
pub fn pin(suite: &Suite, request: &Request, force: bool) -> Result<PathBuf> {
    let suite = suite.clone();
    supervise::within_timeout(request, move |request| engine::pin(&suite, request, force))
}

/// Loads the suite at `path` or, if that is a folder, the suite in it that the output's pin names.
pub fn suite_for(path: impl AsRef<Path>, request: &Request) -> Result<Suite> {
    match path.as_ref() {
        folder if folder.is_dir() => catalog::Catalog::load(folder)?.pick(&request.outputs),
        file => Suite::load(file),
    }
}
