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

mod artifact;
mod batch;
mod cases;
mod catalog;
#[doc(hidden)]
pub mod cli;
mod destinations;
mod draft;
mod engine;
mod error;
mod exchange;
mod expr;
mod fold;
mod json;
#[cfg(feature = "python")]
mod python;
mod read;
pub mod report;
mod simd;
mod store;
mod suite;
mod sweep;
mod sync;
mod syntax;
mod value;

pub use artifact::FileDigest;
pub use draft::draft;
pub use engine::{Block, Control, Job, Partial, PinPolicy, Request, pin};
pub use error::{Code, Error, Reason, Result};
pub use report::{Format, Outcome, Report, Verdict};
pub use suite::Suite;
pub use sweep::{SweepItem, sweep};

/// Judges an output by a suite.
pub fn check(suite: &Suite, request: &Request) -> Result<Report> {
    Job::new(suite, request)?.run()
}

/// Loads the suite at `path` or, if that is a folder, the suite in it that the output's pin names.
pub fn suite_for(path: impl AsRef<std::path::Path>, request: &Request) -> Result<Suite> {
    match path.as_ref() {
        folder if folder.is_dir() => catalog::Catalog::load(folder)?.pick(&request.outputs),
        file => Suite::load(file),
    }
}
