//! The steps of a run one by one, for a cluster to schedule.
//!
//! Every machine prepares the same [`Job`]. Files are scanned anywhere. In each round, the blocks of a
//! partition are brought together and reduced. The states from all steps, merged, give the report.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::crew::Crew;
use super::state::State;
use super::{Job, verdict};
use crate::error::{Code, Error, Result};
use crate::exchange::{PARTITIONS, Run, Sorter, Spill};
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
    next: usize,
}

impl Iterator for Partial {
    type Item = Result<Block>;

    fn next(&mut self) -> Option<Result<Block>> {
        loop {
            let (exchange, partition) = (self.next / PARTITIONS, self.next % PARTITIONS);
            let (round, runs) = self.exchanges.get(exchange)?;
            let (partitions, mut bytes) = (partition..partition + 1, (exchange as u32).to_le_bytes().to_vec());
            self.next += 1;
            if runs.iter().any(|run| run.size_of(&partitions) > 0) {
                let read = runs.iter().try_for_each(|run| run.read(&partitions, &mut bytes));
                return Some(read.map(|()| Block { round: *round, partition, bytes }));
            }
        }
    }
}

#[derive(Serialize, Deserialize)]
struct Sealed {
    job: String,
    state: State,
}

impl Job {
    /// How many partitions each round has. Every one of them is reduced, even with no blocks.
    pub const PARTITIONS: usize = PARTITIONS;

    /// How many files there are to scan.
    pub fn file_count(&self) -> usize {
        self.inputs.files.len()
    }

    /// How many rounds follow the scan.
    pub fn rounds(&self) -> usize {
        self.plan.rounds()
    }

    /// Equal on two machines only if both see the same release, suite, params and files.
    pub fn digest(&self) -> String {
        let files: Vec<_> =
            self.inputs.files.iter().map(|file| (&file.data.name, file.data.stamp.portable())).collect();
        let facts = (
            env!("CARGO_PKG_VERSION"),
            self.suite.identity(),
            &self.inputs.params,
            &self.request.only,
            &self.hashes,
            files,
        );
        hex::encode(Sha256::digest(serde_json::to_vec(&facts).unwrap_or_default()))
    }

    /// Reads one file.
    pub fn scan(&self, file: usize) -> Result<Partial> {
        if file >= self.file_count() {
            return Err(changed());
        }
        let mut crew = Crew::new(self)?;
        crew.scan(&[file], &self.plan.scans, None)?;
        self.partial(crew)
    }

    /// Reduces one partition in one round, from the bytes of all of its blocks.
    pub fn reduce(
        &self,
        round: usize,
        partition: usize,
        blocks: impl Iterator<Item = Result<Vec<u8>>>,
    ) -> Result<Partial> {
        let (mut runs, mut spill) = (self.no_runs(), Spill::default());
        for block in blocks {
            let block = block?;
            let (exchange, rows) = block.split_first_chunk().ok_or_else(changed)?;
            let exchange = u32::from_le_bytes(*exchange) as usize;
            let own = runs.get_mut(exchange).ok_or_else(changed)?;
            own.push(self.store(exchange, Run::of_one(partition, rows), &mut spill)?);
        }
        let mut crew = Crew::new(self)?;
        crew.reduce(round, &runs, partition..partition + 1)?;
        runs.iter_mut().for_each(|runs| self.release(runs));
        self.partial(crew)
    }

    fn partial(&self, mut crew: Crew<'_>) -> Result<Partial> {
        let mut runs = self.no_runs();
        crew.hand_over(&mut runs);
        runs.iter().flatten().for_each(|run| self.memory.release(run.resident_size()));
        let exchanges = self.plan.exchanges.iter().map(|exchange| exchange.round).zip(runs).collect();
        Ok(Partial { state: self.seal(crew.finish().0)?, exchanges, next: 0 })
    }

    fn seal(&self, state: State) -> Result<Vec<u8>> {
        serde_json::to_vec(&Sealed { job: self.digest(), state }).map_err(|cause| Error::Write(cause.to_string()))
    }

    fn merged(&self, states: &[impl AsRef<[u8]>]) -> Result<State> {
        let (mut merged, digest) = (State::new(&self.plan), self.digest());
        for bytes in states {
            let sealed = serde_json::from_slice::<Sealed>(bytes.as_ref()).ok().filter(|sealed| sealed.job == digest);
            merged.merge(sealed.ok_or_else(changed)?.state, self.example_limit());
        }
        Ok(merged)
    }

    /// Merges states into one, in any order and grouping.
    pub fn merge(&self, states: &[impl AsRef<[u8]>]) -> Result<Vec<u8>> {
        self.seal(self.merged(states)?)
    }

    /// The report, from the states of every scan and reduction.
    pub fn finish(&self, states: &[impl AsRef<[u8]>]) -> Result<Report> {
        let mut state = self.merged(states)?;
        self.confirm(&state)?;
        self.compare_headers(&mut state, &mut Sorter::default())?;
        verdict::report(self, &state)
    }
}

fn changed() -> Error {
    Code::Incomplete.because("the machines do not see the same suite and files, or those changed while they were read")
}
