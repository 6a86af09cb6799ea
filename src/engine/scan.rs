//! Reads files on all threads: each takes a file of its own while there is one, and then helps with the others'.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use super::plan::Scan;
use super::state::FileState;
use super::worker::Worker;
use super::{Job, sample};
use crate::artifact::pin;
use crate::batch::{Column, Header, Locator, Position};
use crate::error::Result;
use crate::read::{self, Reader, Rows, Scratch};
use crate::report::Redactor;
use crate::sync::{EarliestFailure, lock};
use crate::value::{Arena, Path, Value};

/// From this many flows on, it pays to bring a column's numbers to one scale.
const MANY_USES: usize = 5;

pub struct Scanner<'s> {
    job: &'s Job,
    requests: &'s [Option<read::Request<'s>>],
    /// The numbers of the files to read.
    files: &'s [usize],
    next: AtomicUsize,
    /// For each file that has been taken and not yet drained, its reader once that is open.
    open: Mutex<BTreeMap<usize, Arc<Opening<'s>>>>,
    failure: EarliestFailure,
}

type Opening<'s> = Mutex<Option<Arc<OpenFile<'s>>>>;

struct OpenFile<'s> {
    reader: Reader<'s>,
    reported: AtomicU64,
    /// Whether each probe has found what it looks for.
    seen: Vec<AtomicBool>,
}

impl Job {
    /// What to read from each table that was given.
    pub(super) fn read_requests<'s>(
        &'s self,
        scans: &'s [Scan],
        only: Option<&'s [Locator]>,
    ) -> Vec<Option<read::Request<'s>>> {
        let requests = self.inputs.tables.iter().zip(scans).zip(&self.plan.scans).map(|((table, scan), planned)| {
            Some(read::Request {
                options: &table.as_ref()?.spec.read,
                projection: &scan.projection,
                keeps_malformed: !planned.well_formed.is_empty(),
                chunk_size: self.request.chunk_size.max(1),
                has_spare_thread: self.threads > 1 && only.is_none(),
                only,
            })
        });
        requests.collect()
    }
}

impl<'s> Scanner<'s> {
    pub fn new(job: &'s Job, requests: &'s [Option<read::Request<'s>>], files: &'s [usize]) -> Self {
        Scanner {
            job,
            requests,
            files,
            next: AtomicUsize::new(0),
            open: Mutex::default(),
            failure: EarliestFailure::default(),
        }
    }

    pub fn work(&self, worker: &mut Worker<'_>, scans: &[Scan]) {
        let (mut scratch, mut arena) = (Scratch::default(), Arena::new());
        while let Some((number, opened)) = self.take_file(scans).or_else(|| self.join_file()) {
            let outcome = opened.and_then(|file| {
                let drained = self.drain(number, &file, worker, scans, &mut scratch, &mut arena);
                lock(&self.open).remove(&number).into_iter().for_each(|opening| *lock(&opening) = None);
                // The last thread to let go of a file concludes it.
                drained.and_then(|()| {
                    Arc::into_inner(file).map_or(Ok(()), |file| self.conclude(number, &file, scans, worker))
                })
            });
            if let Err(error) = outcome {
                self.failure.note(number, error);
            }
        }
    }

    fn take_file(&self, scans: &[Scan]) -> Option<(usize, Result<Arc<OpenFile<'s>>>)> {
        let (opening, mut open) = (Arc::new(Opening::default()), lock(&self.open));
        let number = *self
            .files
            .get(self.next.fetch_add(1, Ordering::Relaxed))
            .filter(|number| !self.failure.is_by(**number))?;
        let mut slot = lock(&opening);
        open.insert(number, opening.clone());
        drop(open);
        let file = &self.job.inputs.files[number];
        let request = self.requests[file.table].as_ref()?;
        let hashes = if request.only.is_some() { Vec::new() } else { file.hashes(&self.job.hashes) };
        let reader = Reader::open(&file.data, number as u32, &hashes, request);
        let seen = scans[file.table].probes.iter().map(|_| AtomicBool::new(false)).collect();
        let opened = reader.map(|reader| Arc::new(OpenFile { reader, reported: AtomicU64::new(0), seen }));
        *slot = opened.as_ref().ok().cloned();
        Some((number, opened))
    }

    fn join_file(&self) -> Option<(usize, Result<Arc<OpenFile<'s>>>)> {
        loop {
            let (number, opening) =
                lock(&self.open).iter().map(|(number, opening)| (*number, opening.clone())).next()?;
            let file = lock(&opening).clone();
            match file {
                Some(file) => return Some((number, Ok(file))),
                None => _ = lock(&self.open).remove(&number),
            }
        }
    }

    fn drain(
        &self,
        number: usize,
        file: &OpenFile<'_>,
        worker: &mut Worker<'_>,
        scans: &[Scan],
        scratch: &mut Scratch,
        arena: &mut Arena,
    ) -> Result<()> {
        let scan = &scans[self.job.inputs.files[number].table];
        file.reader.drain(scratch, &mut |rows| {
            let read = file.reader.bytes_read();
            self.job.request.control.advance(read.saturating_sub(file.reported.fetch_max(read, Ordering::Relaxed)));
            self.job.may_go_on()?;
            for (probe, seen) in scan.probes.iter().zip(&file.seen).filter(|(_, seen)| !seen.load(Ordering::Relaxed)) {
                arena.reset();
                seen.fetch_or(probe.finds_in(rows.columns[probe.column], arena), Ordering::Relaxed);
            }
            worker.take_rows(scan, rows, arena)?;
            Ok(!self.failure.is_by(number))
        })
    }

    fn conclude(&self, number: usize, file: &OpenFile<'_>, scans: &[Scan], worker: &mut Worker<'_>) -> Result<()> {
        if self.failure.is_by(number) {
            return Ok(());
        }
        let ((records, digest), input) = (file.reader.finish()?, &self.job.inputs.files[number]);
        if self.requests[input.table].as_ref().is_some_and(|request| request.only.is_some()) {
            return Ok(());
        }
        if let Some((pin, _)) = input.pinned.iter().find(|(_, pinned)| !digest.confirms(pinned)) {
            return Err(pin::mismatch(pin, format!("{} has other bytes than were pinned", input.data.location)));
        }
        let header = file.reader.header();
        if let Some(header) =
            header.as_ref().filter(|_| records == 0 && self.job.inputs.table(input.table).spec.allow_empty)
        {
            worker.take_header(&self.job.plan.scans[input.table], number as u32, &Vec::from_iter(header.names()))?;
        }
        let unseen: BTreeSet<usize> =
            (0..file.seen.len()).filter(|at| !file.seen[*at].load(Ordering::Relaxed)).collect();
        let is_unmatched = |(index, probe): (usize, &usize)| {
            unseen.contains(probe) && !self.has_redacted_field(number, index, header.as_ref())
        };
        let has_content = records > 0 || header.is_some();
        let unmatched_redaction =
            scans[input.table].redacted.iter().enumerate().position(is_unmatched).filter(|_| has_content);
        let header = header.map(|header| worker.state.headers.insert_full(header).0);
        worker.state.files.insert(number, FileState { records, digest, header, unseen, unmatched_redaction });
        Ok(())
    }

    /// A probe knows one spelling. This looks for the others, in the header and in the first records.
    fn has_redacted_field(&self, file: usize, index: usize, header: Option<&Header>) -> bool {
        let inputs = &self.job.inputs;
        let field = Redactor::new([&inputs.table(inputs.files[file].table).spec.redact[index]]);
        let folders = inputs.files[file].data.partitions();
        let in_folders = folders.iter().any(|folder| field.encloses(&Path::name(&folder.key).0));
        let in_header =
            || header.iter().flat_map(|header| &header.columns).any(|column| field.encloses(&column.path.0));
        in_folders || in_header() || sample::paths(inputs, file..file + 1).keys().any(|path| field.encloses(&path.0))
    }

    pub fn finish(self) -> Result<()> {
        self.failure.result()
    }
}

impl Worker<'_> {
    /// Shows the `fields` cases a header as if it were a record of nulls.
    fn take_header(&mut self, scan: &Scan, file: u32, names: &[&str]) -> Result<()> {
        let (arena, position) = (Arena::new(), [Position { file, ..Position::default() }]);
        let header = Value::Object(arena.alloc_slice_fill_iter(names.iter().map(|name| (*name, Value::Null))));
        for (slots, flow) in scan.header_flows.iter().filter(|_| !names.is_empty()).map(|flow| &scan.flows[*flow]) {
            let mut batch = self.batch(flow, &position);
            for (slot, _) in slots.iter().filter(|(_, column)| scan.projection.paths()[*column].0.is_empty()) {
                batch.columns[*slot] = Column::constant(header, &arena);
            }
            self.flow(flow, batch, &arena)?;
        }
        Ok(())
    }

    /// Takes a chunk's rows through every flow of their table. `arena` is cleared for each, to stay in the cache.
    fn take_rows(&mut self, scan: &Scan, rows: &Rows<'_>, arena: &mut Arena) -> Result<()> {
        self.state.empty_rows += rows.empty_rows;
        scan.well_formed.iter().try_for_each(|check| self.check_form(check, rows.records(), &rows.malformed))?;
        if let Some(feed) = scan.sieve.as_ref().filter(|_| !rows.positions.is_empty()) {
            arena.reset();
            self.feed_sieve(feed, rows, arena)?;
        }
        let column = |number: usize| match scan.projection.numeric_uses(number) {
            MANY_USES.. => rows.column(number).with_decimals(rows.arena()),
            _ => rows.column(number),
        };
        let columns: Vec<Column<'_>> = (0..rows.columns.len()).map(column).collect();
        for (slots, flow) in &scan.flows {
            arena.reset();
            let mut batch = self.batch(flow, &rows.positions);
            slots.iter().for_each(|(slot, column)| batch.columns[*slot] = columns[*column]);
            self.flow(flow, batch, arena)?;
        }
        Ok(())
    }
}
