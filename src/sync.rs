//! What threads share.

use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::error::{Error, Result};

/// A lock that a panic elsewhere does not poison, since that panic is on its way up anyway.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The failure of the task with the lowest number, so that the message does not depend on timing.
#[derive(Default)]
pub struct EarliestFailure(Mutex<Option<(usize, Error)>>);

impl EarliestFailure {
    pub fn note(&self, task: usize, error: Error) {
        let mut failure = lock(&self.0);
        *failure = failure.take().filter(|(earlier, _)| *earlier <= task).or(Some((task, error)));
    }

    /// Whether this task or an earlier one has failed.
    pub fn is_by(&self, task: usize) -> bool {
        lock(&self.0).as_ref().is_some_and(|(failed, _)| *failed <= task)
    }

    pub fn result(&self) -> Result<()> {
        lock(&self.0).clone().map_or(Ok(()), |(_, error)| Err(error))
    }
}
