//! The threads of a run, and how scans and stages are shared among them.

use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use super::Job;
use super::ledger::Account;
use super::plan::{Role, Scan, Sieve, Stage};
use super::reduce::{Buffers, Part};
use super::scan::Scanner;
use super::sieve::Sifted;
use super::state::State;
use super::worker::Worker;
use crate::batch::Locator;
use crate::error::{Error, Result};
use crate::exchange::{PARTITIONS, Run, Sorter};

/// Small partitions are reduced together, up to about this size.
const TASK_SIZE: usize = 256 << 10;

pub struct Crew<'j> {
    job: &'j Job,
    pool: Option<rayon::ThreadPool>,
    workers: Vec<Worker<'j>>,
}

impl<'j> Crew<'j> {
    pub fn new(job: &'j Job) -> Result<Self> {
        let is_small =
            job.inputs.files.iter().map(|file| file.data.stamp.size).sum::<u64>() < job.request.chunk_size as u64;
        let threads = if is_small { 1 } else { job.threads };
        let pool = (threads > 1)
            .then(|| rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(8 << 20).build())
            .transpose();
        let pool = pool.map_err(|cause| Error::Usage(format!("cannot start {threads} threads: {cause}")))?;
        Ok(Crew { job, pool, workers: (0..threads).map(|_| Worker::new(job)).collect() })
    }

    fn on_each(&mut self, work: impl Fn(&mut Worker<'j>) -> Result<()> + Sync) -> Result<()> {
        let round = |worker: &mut Worker<'j>| work(worker).and_then(|()| worker.flush());
        match &self.pool {
            Some(pool) => pool.install(|| self.workers.par_iter_mut().with_max_len(1).try_for_each(round)),
            None => self.workers.iter_mut().try_for_each(round),
        }
    }

    /// With `only`, this is a second reading of just those records.
    pub fn scan(&mut self, files: &[usize], scans: &[Scan], only: Option<&[Locator]>) -> Result<()> {
        let requests = self.job.read_requests(scans, only);
        let scanner = Scanner::new(self.job, &requests, files);
        let flushed = self.on_each(|worker| {
            scanner.work(worker, scans);
            Ok(())
        });
        scanner.finish().map_err(|error| self.job.inputs.redact(error)).and(flushed)
    }

    pub fn reduce(&mut self, round: usize, runs: &[Vec<Run>], partitions: std::ops::Range<usize>) -> Result<()> {
        let stages = self.job.plan.stages.iter().filter(|stage| stage.round == round);
        let tasks: Vec<(&Stage, Part<'_>)> = stages
            .flat_map(|stage| {
                split(&stage.reducer.exchanges(), Part { runs, partitions: partitions.clone() })
                    .map(move |part| (stage, part))
            })
            .collect();
        self.share_out(&tasks, |worker, (stage, part), buffers| worker.reduce(stage, part, buffers))
    }

    pub fn sift(&mut self, sieve: &Sieve, runs: &[Vec<Run>]) -> Result<Sifted> {
        let parts: Vec<Part<'_>> = split(&sieve.exchanges, Part { runs, partitions: 0..PARTITIONS }).collect();
        self.share_out(&parts, |worker, part, buffers| worker.sift(sieve, part, buffers))?;
        let mut sifted = Sifted::default();
        self.workers.iter_mut().for_each(|worker| sifted.merge(std::mem::take(&mut worker.sifted)));
        Ok(sifted)
    }

    /// Lets each thread take the next task, until there is none or one fails.
    fn share_out<T: Sync>(
        &mut self,
        tasks: &[T],
        work: impl Fn(&mut Worker<'j>, &T, &mut Buffers) -> Result<()> + Sync,
    ) -> Result<()> {
        let next = AtomicUsize::new(0);
        self.on_each(|worker| {
            let mut buffers = Buffers::default();
            while let Some(task) = tasks.get(next.fetch_add(1, Ordering::Relaxed)) {
                work(worker, task, &mut buffers).inspect_err(|_| next.store(tasks.len(), Ordering::Relaxed))?;
            }
            Ok(())
        })
    }

    /// Counts pairs that met every declared expectation of a case without going through its flows.
    pub fn count_as_held(&mut self, case: usize, records: u64) {
        let planned = &self.job.plan.cases[case];
        let tally = &mut self.workers[0].state.tallies[case];
        tally.examined += records;
        let counts = tally.counts.iter_mut().zip(&planned.expectations);
        counts.filter(|(_, planned)| planned.role == Role::Declared).for_each(|(count, _)| count.judged += records);
        let entries = tally.ledger.iter_mut().zip(&planned.accounts);
        entries.filter(|(_, account)| matches!(account, Account::Pairs)).for_each(|(entry, _)| entry.kept += records);
    }

    /// Moves the finished runs to the lists of their exchanges.
    pub fn hand_over(&mut self, runs: &mut [Vec<Run>]) {
        self.workers.iter_mut().for_each(|worker| worker.hand_over(runs));
    }

    pub fn finish(self) -> (State, Sorter) {
        let (mut state, mut violations) = (State::new(&self.job.plan), Sorter::default());
        for worker in self.workers {
            state.merge(worker.state, self.job.example_limit());
            violations.append(worker.violations);
        }
        (state, violations)
    }
}

/// Splits a stage's work into parts of about `TASK_SIZE`.
fn split<'p>(exchanges: &[usize], whole: Part<'p>) -> impl Iterator<Item = Part<'p>> + use<'p> {
    let size: usize = exchanges.iter().map(|exchange| whole.size(*exchange)).sum();
    let (width, end) = ((whole.partitions.len() * TASK_SIZE / size.max(1)).clamp(1, PARTITIONS), whole.partitions.end);
    whole
        .partitions
        .step_by(width)
        .map(move |start| Part { runs: whole.runs, partitions: start..end.min(start + width) })
}
