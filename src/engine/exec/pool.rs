//! Threads that each keep a state of their own from step to step.

use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use crate::error::{Error, Result};

const STACK_BYTES: usize = 8 << 20;

pub struct Pool<S> {
    /// A single state needs no thread but the caller's.
    threads: Option<rayon::ThreadPool>,
    states: Vec<S>,
}

/// The tasks that no thread has taken yet.
pub struct Queue<'q, T> {
    tasks: &'q [T],
    next: &'q AtomicUsize,
}

impl<'q, T> Iterator for Queue<'q, T> {
    type Item = &'q T;

    fn next(&mut self) -> Option<&'q T> {
        self.tasks.get(self.next.fetch_add(1, Ordering::Relaxed))
    }
}

impl<S: Send> Pool<S> {
    /// A thread for each state.
    pub fn new(states: Vec<S>) -> Result<Pool<S>> {
        let count = states.len();
        let start = || rayon::ThreadPoolBuilder::new().num_threads(count).stack_size(STACK_BYTES).build();
        let threads = (count > 1).then(start).transpose();
        let threads = threads.map_err(|cause| Error::Usage(format!("cannot start {count} threads: {cause}")))?;
        Ok(Pool { threads, states })
    }

    pub fn on_each(&mut self, work: impl Fn(&mut S) -> Result<()> + Sync) -> Result<()> {
        match &self.threads {
            Some(threads) => threads.install(|| self.states.par_iter_mut().with_max_len(1).try_for_each(&work)),
            None => self.states.iter_mut().try_for_each(work),
        }
    }

    /// Lets each thread take tasks from one queue. A failure empties it.
    pub fn share_out<T: Sync>(
        &mut self,
        tasks: &[T],
        work: impl Fn(&mut S, Queue<'_, T>) -> Result<()> + Sync,
    ) -> Result<()> {
        let next = AtomicUsize::new(0);
        self.on_each(|state| {
            let outcome = work(state, Queue { tasks, next: &next });
            outcome.inspect_err(|_| next.store(tasks.len(), Ordering::Relaxed))
        })
    }

    pub fn first(&mut self) -> &mut S {
        &mut self.states[0]
    }

    pub fn states(&mut self) -> &mut [S] {
        &mut self.states
    }

    pub fn into_states(self) -> Vec<S> {
        self.states
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_task_is_done_once() {
        let mut pool = Pool::new(vec![Vec::new(); 3]).unwrap();
        let tasks: Vec<usize> = (0..1_000).collect();
        let take_all = |done: &mut Vec<usize>, queue: Queue<'_, usize>| {
            done.extend(queue);
            Ok(())
        };
        pool.share_out(&tasks, take_all).unwrap();
        let mut done = pool.into_states().concat();
        done.sort_unstable();
        assert_eq!(done, tasks);
    }

    #[test]
    fn one_failure_fails_the_step() {
        let mut pool = Pool::new(vec![(); 3]).unwrap();
        let outcome = pool.share_out(&[1, 2, 3], |_, mut queue| {
            if queue.any(|task| *task == 2) { Err(Error::Usage("two".into())) } else { Ok(()) }
        });
        assert!(matches!(outcome, Err(Error::Usage(_))));
    }
}
