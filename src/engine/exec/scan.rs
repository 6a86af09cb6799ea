//! Reads splits on all threads: each takes a split of its own while there is one, and then helps with the others'.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use super::lockstep::{self, Pairer};
use super::open_split::OpenSplit;
use super::results::Results;
use super::table_flows::TableFlows;
use crate::batch::Locator;
use crate::engine::context::RunContext;
use crate::engine::inputs::{BASELINE, OUTPUT};
use crate::engine::plan::Scan;
use crate::error::Result;
use crate::read::{self, Rows, Scratch};
use crate::sync::{EarliestFailure, lock};
use crate::value::Arena;

/// Each column costs a little in each batch, so wider records are read in larger chunks.
const COLUMNS_PER_CHUNK: usize = 500;

#[derive(Clone, Copy)]
pub enum Reading<'r> {
    /// It checks and hashes every byte, and notes what each split has.
    First,
    SomeAgain(&'r [Locator]),
    AllAgain,
}

/// What to read from each table that was given.
pub fn requests<'r>(run: &'r RunContext, scans: &'r [Scan], reading: Reading<'r>) -> Vec<Option<read::Request<'r>>> {
    let only = if let Reading::SomeAgain(locators) = reading { Some(locators) } else { None };
    let request = |table: usize| {
        Some(read::Request {
            options: &run.inputs.tables[table].as_ref()?.spec.read,
            projection: &scans[table].projection,
            keeps_malformed: !run.plan.scans[table].well_formed.is_empty(),
            chunk_size: run
                .request
                .chunk_size
                .max(1)
                .saturating_mul(1 + scans[table].projection.paths().len() / COLUMNS_PER_CHUNK),
            has_spare_thread: run.threads > 1 && only.is_none(),
            hashes: matches!(reading, Reading::First).then_some(&run.hashes),
            only,
        })
    };
    (0..scans.len()).map(request).collect()
}

pub struct Scanner<'s> {
    run: &'s RunContext,
    scans: &'s [Scan],
    requests: &'s [Option<read::Request<'s>>],
    /// The numbers of the splits to read.
    splits: Vec<usize>,
    next: AtomicUsize,
    /// The splits that have been taken and not yet drained.
    open: Mutex<BTreeMap<usize, Arc<Opening<'s>>>>,
    failure: EarliestFailure,
}

/// Locked while its split is being opened, and empty if that failed or the split is drained.
type Opening<'s> = Mutex<Option<Arc<Work<'s>>>>;

/// What threads share while they read one split.
struct Work<'s> {
    split: OpenSplit<'s>,
    /// The baseline's split, if this is the output's and the two are read in lockstep.
    counterpart: Option<OpenSplit<'s>>,
    next_stretch: AtomicUsize,
}

/// What one thread keeps from split to split.
struct Worker<'s> {
    /// One for each table.
    flows: Vec<TableFlows<'s>>,
    pairer: Option<Pairer<'s>>,
    scratch: Scratch,
    arena: Arena,
}

impl<'s> Scanner<'s> {
    pub fn new(
        run: &'s RunContext,
        scans: &'s [Scan],
        requests: &'s [Option<read::Request<'s>>],
        splits: &[usize],
    ) -> Self {
        let is_counterpart = |split: &usize| run.plan.lockstep.is_some() && run.inputs.owner(*split) == BASELINE;
        Scanner {
            run,
            scans,
            requests,
            splits: splits.iter().copied().filter(|split| !is_counterpart(split)).collect(),
            next: AtomicUsize::new(0),
            open: Mutex::default(),
            failure: EarliestFailure::default(),
        }
    }

    /// One thread's share. What goes wrong with a split is kept for `finish`.
    pub fn work(&self, results: &mut Results<'_>) -> Result<()> {
        let mut worker = Worker {
            flows: self.scans.iter().map(|scan| TableFlows::new(self.run, scan)).collect(),
            pairer: self.run.plan.lockstep.as_ref().map(|plan| Pairer::new(self.run, plan)),
            scratch: Scratch::default(),
            arena: Arena::new(),
        };
        while let Some(work) = self.take_split().or_else(|| self.join_split()) {
            let number = work.split.number;
            let drained = match &work.counterpart {
                None => self.drain(&work.split, &mut worker, results),
                Some(old) => self.drain_in_lockstep([&work.split, old], &work.next_stretch, &mut worker, results),
            };
            self.close(number);
            if let Err(error) = drained {
                self.failure.note(number, error);
            }
            // The last thread to let go of a split concludes it.
            let Some(work) = Arc::into_inner(work).filter(|_| !self.failure.is_by(number)) else { continue };
            for split in work.counterpart.iter().chain([&work.split]) {
                if let Err(error) = split.conclude(&mut worker.flows[split.table], results) {
                    self.failure.note(number, error);
                }
            }
        }
        if let Some(pairer) = &mut worker.pairer {
            pairer.flush(results)?;
        }
        worker.flows.iter_mut().try_for_each(|flows| flows.flush(results))
    }

    pub fn finish(self) -> Result<()> {
        self.failure.result()
    }

    fn drain(&self, split: &OpenSplit<'_>, worker: &mut Worker<'_>, results: &mut Results<'_>) -> Result<()> {
        let Worker { flows, scratch, arena, .. } = worker;
        split.reader.drain(scratch, &mut |rows| {
            split.observe(rows, arena)?;
            flows[split.table].push(rows, results, arena)?;
            Ok(!self.failure.is_by(split.number))
        })
    }

    fn drain_in_lockstep(
        &self,
        splits: [&OpenSplit<'_>; 2],
        next_stretch: &AtomicUsize,
        worker: &mut Worker<'_>,
        results: &mut Results<'_>,
    ) -> Result<()> {
        let Worker { flows, pairer, scratch, arena } = worker;
        let ([Some(new), Some(old)], Some(pairer)) = (splits.map(|split| split.reader.seekable()), pairer) else {
            return Err(lockstep::give_up("one can only be read from its start"));
        };
        let mut visit = |side: usize, rows: &Rows<'_>, results: &mut Results<'_>| {
            self.failure.result()?;
            splits[side].observe(rows, arena)?;
            flows[splits[side].table].push(rows, results, arena)
        };
        let take_stretches = || lockstep::stretches([&*new, &*old], next_stretch.fetch_add(1, Ordering::Relaxed));
        while let Some([new_records, old_records]) = take_stretches() {
            pairer.read([new.cursor(new_records), old.cursor(old_records)], results, &mut visit)?;
        }
        new.hash(scratch)?;
        old.hash(scratch)
    }

    /// Opens the next split that no thread has taken.
    fn take_split(&self) -> Option<Arc<Work<'s>>> {
        let mut open = lock(&self.open);
        let number = *self.splits.get(self.next.fetch_add(1, Ordering::Relaxed))?;
        if self.failure.is_by(number) {
            return None;
        }
        let opening = Arc::new(Opening::default());
        let mut slot = lock(&opening);
        open.insert(number, opening.clone());
        drop(open);

        let work = self.start_work(number).map_err(|error| self.failure.note(number, error)).ok()?;
        *slot = Some(Arc::new(work));
        slot.clone()
    }

    fn start_work(&self, number: usize) -> Result<Work<'s>> {
        let inputs = &self.run.inputs;
        let split = self.open_split(number)?;
        let mut counterpart = None;
        if self.run.plan.lockstep.is_some() && split.table == OUTPUT {
            let index = number - inputs.table(OUTPUT).splits.start;
            counterpart = Some(self.open_split(inputs.table(BASELINE).splits.start + index)?);
        }
        Ok(Work { split, counterpart, next_stretch: AtomicUsize::new(0) })
    }

    fn open_split(&self, number: usize) -> Result<OpenSplit<'s>> {
        let table = self.run.inputs.owner(number);
        let request = self.requests[table].as_ref().expect("a table that has splits was given");
        OpenSplit::new(self.run, &self.scans[table], number, request)
    }

    /// The first split that another thread is still reading.
    fn join_split(&self) -> Option<Arc<Work<'s>>> {
        loop {
            let (number, opening) =
                lock(&self.open).first_key_value().map(|(number, opening)| (*number, opening.clone()))?;
            let work = lock(&opening).clone();
            if work.is_some() {
                return work;
            }
            lock(&self.open).remove(&number);
        }
    }

    /// Lets no more threads join the split.
    fn close(&self, number: usize) {
        let opening = lock(&self.open).remove(&number);
        if let Some(opening) = opening {
            *lock(&opening) = None;
        }
    }
}
