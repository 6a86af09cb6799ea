//! Reads splits on all threads: each takes a split of its own while there is one, and then helps with the others'.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use super::results::Results;
use super::table_flows::TableFlows;
use crate::batch::{Header, Locator};
use crate::engine::context::RunContext;
use crate::engine::inputs::sample;
use crate::engine::plan::Scan;
use crate::engine::state::SplitState;
use crate::error::Result;
use crate::read::{self, Reader, Rows, Scratch, Totals};
use crate::report::Redactor;
use crate::sync::{EarliestFailure, lock};
use crate::value::{Arena, Path};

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
            chunk_size: run.request.chunk_size.max(1),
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
    splits: &'s [usize],
    next: AtomicUsize,
    /// The splits that have been taken and not yet drained.
    open: Mutex<BTreeMap<usize, Arc<Opening<'s>>>>,
    failure: EarliestFailure,
}

/// Locked while its split is being opened, and empty if that failed or the split is drained.
type Opening<'s> = Mutex<Option<Arc<OpenSplit<'s>>>>;

struct OpenSplit<'s> {
    number: usize,
    table: usize,
    is_first_reading: bool,
    reader: Box<dyn Reader + 's>,
    /// The bytes that the progress bar has been told of.
    reported: AtomicU64,
    /// Whether each probe has found what it looks for.
    seen: Vec<AtomicBool>,
}

impl<'s> Scanner<'s> {
    pub fn new(
        run: &'s RunContext,
        scans: &'s [Scan],
        requests: &'s [Option<read::Request<'s>>],
        splits: &'s [usize],
    ) -> Self {
        Scanner {
            run,
            scans,
            requests,
            splits,
            next: AtomicUsize::new(0),
            open: Mutex::default(),
            failure: EarliestFailure::default(),
        }
    }

    /// One thread's share. What goes wrong with a split is kept for `finish`.
    pub fn work(&self, results: &mut Results<'_>) -> Result<()> {
        let mut flows: Vec<TableFlows<'s>> = self.scans.iter().map(|scan| TableFlows::new(self.run, scan)).collect();
        let mut scratch = Scratch::default();
        let mut arena = Arena::new();
        while let Some(split) = self.take_split().or_else(|| self.join_split()) {
            let number = split.number;
            let flows = &mut flows[split.table];
            let drained = split.reader.drain(&mut scratch, &mut |rows| {
                self.observe(&split, rows, &mut arena)?;
                flows.push(rows, results, &mut arena)?;
                Ok(!self.failure.is_by(number))
            });
            self.close(number);
            if let Err(error) = drained {
                self.failure.note(number, error);
            }
            // The last thread to let go of a split concludes it.
            if let Some(split) = Arc::into_inner(split)
                && !self.failure.is_by(number)
                && let Err(error) = self.conclude(&split, flows, results)
            {
                self.failure.note(number, error);
            }
        }
        flows.iter_mut().try_for_each(|flows| flows.flush(results))
    }

    pub fn finish(self) -> Result<()> {
        self.failure.result()
    }

    /// Opens the next split that no thread has taken.
    fn take_split(&self) -> Option<Arc<OpenSplit<'s>>> {
        let mut open = lock(&self.open);
        let number = *self.splits.get(self.next.fetch_add(1, Ordering::Relaxed))?;
        if self.failure.is_by(number) {
            return None;
        }
        let opening = Arc::new(Opening::default());
        let mut slot = lock(&opening);
        open.insert(number, opening.clone());
        drop(open);

        let table = self.run.inputs.owner(number);
        let request = self.requests[table].as_ref()?;
        let reader = self.run.inputs.open(number, request).map_err(|error| self.failure.note(number, error)).ok()?;
        let seen = self.scans[table].probes.iter().map(|_| AtomicBool::new(false)).collect();
        let is_first_reading = request.hashes.is_some();
        *slot =
            Some(Arc::new(OpenSplit { number, table, is_first_reading, reader, reported: AtomicU64::new(0), seen }));
        slot.clone()
    }

    /// The first split that another thread is still reading.
    fn join_split(&self) -> Option<Arc<OpenSplit<'s>>> {
        loop {
            let (number, opening) =
                lock(&self.open).first_key_value().map(|(number, opening)| (*number, opening.clone()))?;
            let split = lock(&opening).clone();
            if split.is_some() {
                return split;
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

    /// Reports progress, and runs the probes that have found nothing yet.
    fn observe(&self, split: &OpenSplit<'_>, rows: &Rows<'_>, arena: &mut Arena) -> Result<()> {
        if split.is_first_reading {
            let read = split.reader.bytes_read();
            let reported = split.reported.fetch_max(read, Ordering::Relaxed);
            self.run.request.control.advance(read.saturating_sub(reported));
        }
        self.run.may_go_on()?;
        for (probe, seen) in self.scans[split.table].probes.iter().zip(&split.seen) {
            if !seen.load(Ordering::Relaxed) {
                arena.reset();
                seen.fetch_or(
                    probe.finds_in(rows.columns[probe.column].values(arena).stored(), arena),
                    Ordering::Relaxed,
                );
            }
        }
        Ok(())
    }

    fn conclude(&self, split: &OpenSplit<'_>, flows: &mut TableFlows<'_>, results: &mut Results<'_>) -> Result<()> {
        let Totals { records, digest } = split.reader.finish()?;
        if !split.is_first_reading {
            return Ok(());
        }
        let header = split.reader.header();
        if let Some(header) = &header
            && records == 0
            && self.run.inputs.table(split.table).spec.allow_empty
        {
            flows.push_header(split.number as u32, header, results)?;
        }
        let unseen: BTreeSet<usize> =
            (0..split.seen.len()).filter(|probe| !split.seen[*probe].load(Ordering::Relaxed)).collect();
        let has_content = records > 0 || header.is_some();
        let unmatched_redaction =
            has_content.then(|| self.unmatched_redaction(split, &unseen, header.as_ref())).flatten();
        let header = header.map(|header| results.state.headers.insert_full(header).0);
        results.state.splits.insert(split.number, SplitState { records, digest, header, unseen, unmatched_redaction });
        Ok(())
    }

    /// The index of the first `redact` path that matches nothing in the split.
    fn unmatched_redaction(
        &self,
        split: &OpenSplit<'_>,
        unseen: &BTreeSet<usize>,
        header: Option<&Header>,
    ) -> Option<usize> {
        let paths = &self.run.inputs.table(split.table).spec.redact;
        let mut probes = self.scans[split.table].redacted.iter().zip(paths);
        probes.position(|(probe, path)| unseen.contains(probe) && !self.has_field(split.number, path, header))
    }

    /// A probe knows one spelling. This looks for the others, in the folders, the header and the first records.
    fn has_field(&self, split: usize, path: &Path, header: Option<&Header>) -> bool {
        let inputs = &self.run.inputs;
        let field = Redactor::new([path]);
        let is_it = |path: &Path| field.encloses(&path.0);
        let mut columns = header.iter().flat_map(|header| &header.columns);
        inputs.split(split).partitions.iter().any(|folder| is_it(&Path::name(&folder.key)))
            || columns.any(|column| is_it(&column.path))
            || sample::paths(inputs, split..split + 1).keys().any(is_it)
    }
}
