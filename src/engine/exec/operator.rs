//! What stands at the end of a flow.

use super::results::Results;
use crate::batch::Batch;
use crate::error::Result;
use crate::value::Arena;

/// It borrows its part of the plan for `'r`, and owns whatever it holds between batches.
pub trait Operator<'r> {
    /// Takes a batch of at least one row. `arena` is cleared after that.
    fn push<'a>(&mut self, batch: Batch<'a>, results: &mut Results<'_>, arena: &'a Arena) -> Result<()>
    where
        'r: 'a;

    /// Sends on what it still holds, once its thread has no more batches for it.
    fn flush(&mut self, results: &mut Results<'_>) -> Result<()>;
}
