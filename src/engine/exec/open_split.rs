//! A split while it is read: its progress, what its probes have found, and what is noted of it at its end.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use super::results::Results;
use super::table_flows::TableFlows;
use crate::batch::Header;
use crate::column::Column;
use crate::engine::context::RunContext;
use crate::engine::inputs::sample;
use crate::engine::plan::Scan;
use crate::engine::state::SplitState;
use crate::error::Result;
use crate::read::{self, Reader, Rows, Totals};
use crate::report::Redactor;
use crate::value::{Arena, Path};

pub struct OpenSplit<'s> {
    run: &'s RunContext,
    scan: &'s Scan,
    pub number: usize,
    pub table: usize,
    pub reader: Box<dyn Reader + 's>,
    is_first_reading: bool,
    /// The bytes that the progress bar has been told of.
    reported: AtomicU64,
    /// Whether each probe has found what it looks for.
    seen: Vec<AtomicBool>,
}

impl<'s> OpenSplit<'s> {
    pub fn new(run: &'s RunContext, scan: &'s Scan, number: usize, request: &'s read::Request<'s>) -> Result<Self> {
        Ok(OpenSplit {
            run,
            scan,
            number,
            table: run.inputs.owner(number),
            reader: run.inputs.open(number, request)?,
            is_first_reading: request.hashes.is_some(),
            reported: AtomicU64::new(0),
            seen: scan.probes.iter().map(|_| AtomicBool::new(false)).collect(),
        })
    }

    /// Reports progress, and runs the probes that have found nothing yet.
    pub fn observe(&self, rows: &Rows<'_>, arena: &mut Arena) -> Result<()> {
        self.report_progress();
        self.run.may_go_on()?;
        for (probe, seen) in self.scan.probes.iter().zip(&self.seen) {
            if !seen.load(Ordering::Relaxed) {
                arena.reset();
                let finds_in = |column: Column<'_>| probe.finds_in(column.values(arena).stored(), arena);
                let column = rows.columns[probe.column];
                // The first row nearly always has it.
                let first = 0..rows.positions.len().min(1);
                seen.fetch_or(finds_in(column.slice(first, arena)) || finds_in(column), Ordering::Relaxed);
            }
        }
        Ok(())
    }

    fn report_progress(&self) {
        if self.is_first_reading {
            let read = self.reader.bytes_read();
            let reported = self.reported.fetch_max(read, Ordering::Relaxed);
            self.run.request.control.advance(read.saturating_sub(reported));
        }
    }

    pub fn conclude(&self, flows: &mut TableFlows<'_>, results: &mut Results<'_>) -> Result<()> {
        let Totals { records, digest, values } = self.reader.finish()?;
        if !self.is_first_reading {
            return Ok(());
        }
        self.report_progress();
        let header = self.reader.header();
        if let Some(header) = &header
            && records == 0
            && self.run.inputs.table(self.table).spec.allow_empty
        {
            flows.push_header(self.number as u32, header, results)?;
        }
        let unseen: BTreeSet<usize> =
            (0..self.seen.len()).filter(|probe| !self.seen[*probe].load(Ordering::Relaxed)).collect();
        let has_content = records > 0 || header.is_some();
        let unmatched_redaction = has_content.then(|| self.unmatched_redaction(&unseen, header.as_ref())).flatten();
        let header = header.map(|header| results.state.headers.insert_full(header).0);
        results
            .state
            .splits
            .insert(self.number, SplitState { records, digest, values, header, unseen, unmatched_redaction });
        Ok(())
    }

    /// The index of the first `redact` path that matches nothing in the split.
    fn unmatched_redaction(&self, unseen: &BTreeSet<usize>, header: Option<&Header>) -> Option<usize> {
        let paths = &self.run.inputs.table(self.table).spec.redact;
        let mut probes = self.scan.redacted.iter().zip(paths);
        probes.position(|(probe, path)| unseen.contains(probe) && !self.has_field(path, header))
    }

    /// A probe knows one spelling. This looks for the others, in the folders, the header and the first records.
    fn has_field(&self, path: &Path, header: Option<&Header>) -> bool {
        let inputs = &self.run.inputs;
        let field = Redactor::new([path]);
        let is_it = |path: &Path| field.encloses(&path.0);
        let mut columns = header.iter().flat_map(|header| &header.columns);
        inputs.split(self.number).partitions.iter().any(|folder| is_it(&Path::name(&folder.key)))
            || columns.any(|column| is_it(&column.path))
            || sample::paths(inputs, self.number..self.number + 1).keys().any(is_it)
    }
}
