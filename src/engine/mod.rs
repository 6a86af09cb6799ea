//! Runs a suite: finds the inputs, plans, executes and gives the verdict.
//!
//! Each module imports only from those that stand ahead of it here:
//! `request`, `inputs`, `ledger`, `plan`, `context`, `state`, `masking`, `violations`, `headers`, `exec`, `verdict`, `job`.

mod context;
mod distributed;
mod exec;
mod headers;
mod inputs;
mod job;
mod ledger;
mod masking;
mod pinning;
mod plan;
mod request;
mod state;
mod verdict;
mod violations;

pub use distributed::{Block, Partial};
pub(crate) use inputs::{Inputs, OUTPUT, find as find_inputs};
pub use job::Job;
pub use pinning::pin;
pub use request::{Control, PinPolicy, Request};
#[cfg(feature = "python")]
pub(crate) use request::{GivenTable, GivenTables};
