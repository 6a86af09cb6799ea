//! What threads share.

use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use crate::error::{Error, Result};

const POLLS: usize = 1_000;

/// A lock that a panic elsewhere does not poison, since that panic is on its way up anyway.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The same, for a lock that is held only briefly.
pub fn lock_soon<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    soon(|| mutex.try_lock().ok()).unwrap_or_else(|| lock(mutex))
}

/// Polls for a while before the caller goes to sleep. A wait here is shorter than a chunk, and
/// waking a core that has gone idle takes longer than that, above all in a virtual machine.
fn soon<T>(mut attempt: impl FnMut() -> Option<T>) -> Option<T> {
    (0..POLLS).find_map(|_| {
        attempt().or_else(|| {
            (0..16).for_each(|_| std::hint::spin_loop());
            std::thread::yield_now();
            None
        })
    })
}

/// Something that threads use in the order of their turns, which count from 0.
pub struct Turns<T> {
    pub shared: Mutex<T>,
    now: AtomicU64,
    passed: Condvar,
}

impl<T> Turns<T> {
    pub fn new(shared: T) -> Self {
        Turns { shared: Mutex::new(shared), now: AtomicU64::new(0), passed: Condvar::new() }
    }

    /// Waits until all earlier turns have been taken.
    pub fn wait_for(&self, number: u64) -> Turn<'_, T> {
        let is_due = || self.now.load(Ordering::Relaxed) == number;
        soon(|| is_due().then_some(()));
        let locked = lock_soon(&self.shared);
        let shared = self.passed.wait_while(locked, |_| !is_due()).unwrap_or_else(PoisonError::into_inner);
        Turn { shared, turns: self }
    }
}

/// The turn passes on when this is dropped.
pub struct Turn<'t, T> {
    shared: MutexGuard<'t, T>,
    turns: &'t Turns<T>,
}

impl<T> Deref for Turn<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.shared
    }
}

impl<T> DerefMut for Turn<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.shared
    }
}

impl<T> Drop for Turn<'_, T> {
    fn drop(&mut self) {
        self.turns.now.fetch_add(1, Ordering::Relaxed);
        self.turns.passed.notify_all();
    }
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
