//! Runs a suite: finds the inputs, plans, scans, reduces and gives the verdict.

mod agreement;
mod check;
mod crew;
mod distributed;
mod filter;
mod groups;
mod headers;
mod inputs;
mod job;
mod ledger;
mod masking;
mod pinning;
mod plan;
mod reduce;
mod request;
mod sample;
mod scan;
mod sieve;
mod state;
mod verdict;
mod violations;
mod worker;

pub use distributed::{Block, Partial};
pub use job::Job;
pub use pinning::pin;
pub use request::{Control, PinPolicy, Request};
