//! Runs a suite: finds the inputs, plans, executes and gives the verdict.
//!
//! Each module imports only from those that stand ahead of it here:
//! `recall`, `request`, `select`, `inputs`, `ledger`, `rejected`, `plan`, `context`, `examples`, `slices`, `state`, `masking`,
//! `violations`, `headers`, `exec`, `verdict`, `job`.

mod context;
mod distributed;
mod examples;
mod exec;
mod headers;
mod inputs;
mod job;
mod ledger;
mod masking;
mod pinning;
mod plan;
mod recall;
mod rejected;
mod request;
mod select;
mod slices;
mod state;
mod verdict;
mod violations;

pub use distributed::{Block, Partial};
pub(crate) use inputs::{BASELINE, FIRST_SOURCE, Inputs, OUTPUT, find as find_inputs};
pub use job::Job;
#[cfg(feature = "python")]
pub(crate) use job::keep_in_history;
pub use pinning::pin;
pub use request::{Control, PinPolicy, Request};
pub(crate) use request::{GivenTable, GivenTables};
