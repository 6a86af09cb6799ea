//! Writes the files for `--violations` and `--rejects`, once the verdict is known.

use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use crate::batch::Header;
use crate::engine::context::RunContext;
use crate::engine::exec::{Executor, Exports, RejectedRecords};
use crate::engine::inputs::OUTPUT;
use crate::engine::masking::Masking;
use crate::engine::state::State;
use crate::engine::violations;
use crate::error::{Error, Result};
use crate::exchange::Sorter;
use crate::report::{Outcome, Report};
use crate::store::write_atomically;

pub fn violations(run: &RunContext, state: &State, report: &Report, lines: &mut Sorter) -> Result<()> {
    let Some((format, path)) = run.export.zip(run.request.violations.as_ref()) else { return Ok(()) };
    let masking = Masking::new(run, state);
    write_file(run, path, |out| violations::write(format, lines, report, &masking, out))
}

pub fn rejects(run: &RunContext, state: &State, report: &Report, exports: Exports) -> Result<()> {
    let Some((format, path)) = run.rejects.zip(run.request.rejects.as_ref()) else { return Ok(()) };
    let Exports { mut rejected, records, .. } = exports;
    rejected.retain_cases(|case| report.cases.get(case).is_some_and(|case| case.outcome != Outcome::Blocked));
    let rejected = Arc::new(rejected);
    let has_kept_all = run.plan.scans[OUTPUT].kept_records.is_some();
    let chunks = if has_kept_all { records } else { Executor::new(run)?.fetch(&rejected)? };

    let masking = Masking::new(run, state);
    let headers = visible_headers(run, state, &masking);
    let mut records = RejectedRecords::new(run, &rejected, &masking, chunks);
    write_file(run, path, |out| format.write(&headers, &mut records, out))
}

/// None, unless they speak for all records and their names may be shown.
fn visible_headers(run: &RunContext, state: &State, masking: &Masking<'_>) -> Vec<Header> {
    let splits = &run.inputs.table(OUTPUT).splits;
    let redactor = run.inputs.redactor_of(OUTPUT);
    let lacks_header = state.splits_in(splits).any(|(_, split)| split.records > 0 && split.header.is_none());
    if lacks_header || redactor.hides_everything() || masking.for_table(OUTPUT).hides_everything() {
        return Vec::new();
    }
    let mut headers: Vec<Header> = state.headers_in(splits).into_iter().cloned().collect();
    for header in &mut headers {
        header.columns.retain(|column| redactor.shows_path(&column.path));
    }
    headers
}

fn write_file(run: &RunContext, path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let write_in_time = |out: &mut dyn Write| {
        write(out)?;
        // The caller may have been given the empty result by now.
        run.may_go_on().map_err(io::Error::other)
    };
    write_atomically(path, write_in_time).map_err(|cause| Error::writing(path.display(), cause))
}
