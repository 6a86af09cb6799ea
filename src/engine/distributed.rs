//! The steps of a run one by one, for a cluster to schedule.
//!
//! Every machine prepares the same [`Job`], from [`Job::settled_request`]. Files are scanned anywhere. In each round, the blocks of a
//! partition are brought together and reduced. The states from all steps, merged, give the report.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::context::RunContext;
use super::exec::{Executor, Runs};
use super::job::{self, Job};
use super::state::State;
use crate::error::{Code, Error, Result};
use crate::exchange::{PARTITIONS, Run, Sorter};
use crate::report::Report;

/// Rows on their way to one partition.
pub struct Block {
    /// The round that reduces them, from 1.
    pub round: usize,
    /// Below [`Job::PARTITIONS`].
    pub partition: usize,
    /// Opaque.
    pub bytes: Vec<u8>,
}

/// What one step leaves: a small state, and blocks, which are read as they are iterated.
pub struct Partial {
    /// To be given to [`Job::merge`] or [`Job::finish`] exactly once.
    pub state: Vec<u8>,
    /// Each exchange's round and runs.
    exchanges: Vec<(usize, Vec<Run>)>,
    /// Counts over the partitions of all exchanges.
    next: usize,
}

impl Iterator for Partial {
    type Item = Result<Block>;

    fn next(&mut self) -> Option<Result<Block>> {
        loop {
            let exchange = self.next / PARTITIONS;
            let partition = self.next % PARTITIONS;
            let (round, runs) = self.exchanges.get(exchange)?;
            self.next += 1;
            let partitions = partition..partition + 1;
            if runs.iter().any(|run| run.size_of(&partitions) > 0) {
                let mut bytes = (exchange as u32).to_le_bytes().to_vec();
                let read = runs.iter().try_for_each(|run| run.read(&partitions, &mut bytes));
                return Some(read.map(|()| Block { round: *round, partition, bytes }));
            }
        }
    }
}

/// One task of a cluster. Round 0 is the scan, whose parts are the files. The parts of the others are the partitions.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Step {
    round: usize,
    part: usize,
}

/// A state as it travels, with what shows whether any work was lost or done twice.
#[derive(Serialize, Deserialize)]
struct Sealed {
    job: String,
    steps: Vec<Step>,
    /// For each exchange and partition, a weight of its own times the bytes that were sent less those that were received.
    /// All these are added up, and come to 0 if every block has arrived once and in its place.
    balance: u64,
    state: State,
}

fn weighted(exchange: usize, partition: usize, bytes: usize) -> u64 {
    let place = (exchange * PARTITIONS + partition) as u64;
    (xxhash_rust::xxh3::xxh3_64(&place.to_le_bytes()) | 1).wrapping_mul(bytes as u64)
}

impl Job {
    /// How many partitions each round has. Every one of them is reduced, even with no blocks.
    pub const PARTITIONS: usize = PARTITIONS;

    /// How many files there are to scan.
    pub fn file_count(&self) -> usize {
        self.run.inputs.split_count()
    }

    /// How many rounds follow the scan.
    pub fn rounds(&self) -> usize {
        self.run.plan.rounds()
    }

    /// Equal on two machines only if both see the same release, suite, params and files.
    pub fn digest(&self) -> String {
        self.digest.get_or_init(|| digest_of(&self.run)).clone()
    }

    #[cfg(feature = "python")]
    pub(crate) fn first_file_of(&self, table: &super::GivenTable) -> Option<usize> {
        let mut inputs = self.run.inputs.tables.iter().flatten();
        Some(inputs.find(|input| std::sync::Arc::ptr_eq(&input.table, &table.0))?.splits.start)
    }

    /// Reads one file.
    pub fn scan(&self, file: usize) -> Result<Partial> {
        if file >= self.file_count() {
            return Err(changed());
        }
        let mut executor = Executor::new(&self.run)?;
        executor.scan(&[file])?;
        self.partial(executor, Step { round: 0, part: file }, 0)
    }

    /// Reduces one partition in one round, from the bytes of all of its blocks.
    pub fn reduce(
        &self,
        round: usize,
        partition: usize,
        blocks: impl Iterator<Item = Result<Vec<u8>>>,
    ) -> Result<Partial> {
        if !(1..=self.rounds()).contains(&round) || partition >= PARTITIONS {
            return Err(Error::Usage(format!("this job has no partition {partition} in a round {round}")));
        }
        let mut runs = Runs::new(&self.run);
        let mut received: u64 = 0;
        for block in blocks {
            let block = block?;
            let (exchange, rows) = block.split_first_chunk().ok_or_else(changed)?;
            let exchange = u32::from_le_bytes(*exchange) as usize;
            self.run.plan.exchanges.get(exchange).filter(|planned| planned.round == round).ok_or_else(changed)?;
            received = received.wrapping_add(weighted(exchange, partition, rows.len()));
            runs.receive(exchange, Run::of_one(partition, rows))?;
        }
        let mut executor = Executor::new(&self.run)?;
        executor.reduce(round, &runs, partition..partition + 1)?;
        drop(runs);
        self.partial(executor, Step { round, part: partition }, received)
    }

    fn partial(&self, mut executor: Executor<'_>, step: Step, received: u64) -> Result<Partial> {
        let mut runs = Runs::new(&self.run);
        executor.hand_over(&mut runs);
        let mut balance = received.wrapping_neg();
        let mut exchanges = Vec::new();
        for (number, exchange) in self.run.plan.exchanges.iter().enumerate() {
            let sent = runs.release(number);
            for partition in 0..PARTITIONS {
                let bytes = sent.iter().map(|run| run.size_of(&(partition..partition + 1))).sum();
                balance = balance.wrapping_add(weighted(number, partition, bytes));
            }
            exchanges.push((exchange.round, sent));
        }
        let (state, _) = executor.finish();
        let sealed = Sealed { job: self.digest(), steps: vec![step], balance, state };
        Ok(Partial { state: sealed.to_bytes()?, exchanges, next: 0 })
    }

    fn merged(&self, states: &[impl AsRef<[u8]>]) -> Result<Sealed> {
        let mut merged =
            Sealed { job: self.digest(), steps: Vec::new(), balance: 0, state: State::new(&self.run.plan) };
        for bytes in states {
            let sealed: Sealed = serde_json::from_slice(bytes.as_ref()).map_err(|_| changed())?;
            if sealed.job != merged.job {
                return Err(changed());
            }
            merged.steps.extend(sealed.steps);
            merged.balance = merged.balance.wrapping_add(sealed.balance);
            merged.state.merge(sealed.state, self.run.example_limit());
        }
        Ok(merged)
    }

    /// Merges states into one, in any order and grouping.
    pub fn merge(&self, states: &[impl AsRef<[u8]>]) -> Result<Vec<u8>> {
        self.merged(states)?.to_bytes()
    }

    /// The report, from the states of every scan and reduction. If one is lacking or there twice, the result is empty.
    pub fn finish(&self, states: &[impl AsRef<[u8]>]) -> Result<Report> {
        let Sealed { mut steps, balance, mut state, .. } = self.merged(states)?;
        steps.sort_unstable();
        if let Some(twice) = steps.windows(2).find(|pair| pair[0] == pair[1]) {
            return Err(Code::NotFinished.because(format!("the result of {} was given twice", twice[0])));
        }
        if let Some(lacking) = self.steps().find(|step| steps.binary_search(step).is_err()) {
            return Err(Code::NotFinished.because(format!("the result of {lacking} is lacking")));
        }
        if balance != 0 {
            return Err(Code::NotFinished.because("a block was lost, repeated or given to another partition"));
        }
        job::conclude(&self.run, &mut state, &mut Sorter::default())
    }

    fn steps(&self) -> impl Iterator<Item = Step> {
        (0..=self.rounds()).flat_map(|round| {
            let parts = if round == 0 { self.file_count() } else { PARTITIONS };
            (0..parts).map(move |part| Step { round, part })
        })
    }
}

fn digest_of(run: &RunContext) -> String {
    let splits: Vec<_> = run.inputs.splits().map(|split| (&split.name, split.size, &split.version)).collect();
    let versions: Vec<_> = run.inputs.tables.iter().flatten().map(|input| input.table.version()).collect();
    let now = run.inputs.now.map(|now| now.to_string());
    let settings = (&run.inputs.params, &run.request.only, &run.hashes, &run.request.slices, now, &run.inputs.recall);
    let facts = (env!("CARGO_PKG_VERSION"), run.suite.identity(), settings, splits, versions);
    hex::encode(Sha256::digest(serde_json::to_vec(&facts).unwrap_or_default()))
}

impl Sealed {
    fn to_bytes(&self) -> Result<Vec<u8>> {
        serde_json::to_vec(self).map_err(|cause| Error::Write(cause.to_string()))
    }
}

impl std::fmt::Display for Step {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.round {
            0 => write!(formatter, "the scan of file {}", self.part),
            round => write!(formatter, "partition {} in round {round}", self.part),
        }
    }
}

fn changed() -> Error {
    Code::Incomplete.because("the machines do not see the same suite and files, or those changed while they were read")
}
