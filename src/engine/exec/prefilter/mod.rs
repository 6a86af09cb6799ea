//! Settles the pairs that are plainly unchanged, so that only the others have to be carried whole.
//!
//! For each record, the scan sends a digest, a few loose fields that the digest leaves out, and a locator. A key is
//! settled if it has one record on each side, with equal digests: the general comparison then needs only the loose fields.
//! The records of every other key are read again, and go through the case's own flows.

mod changes;
mod feeder;
mod matcher;
mod settle;
mod trial;

pub use feeder::Feeder;
pub use settle::settle;
pub use trial::{pays, volatile_fields};
