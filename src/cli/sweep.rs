//! `sweep`: a line for each pinned output.

use super::args::{Sweep, by_name};
use super::terminal::{print, with_progress};
use crate::destinations::{Protected, ReportFile, ReportFolder};
use crate::report::words::{self, printable};
use crate::supervise::supervise;
use crate::{Code, Reason, Report, Request, Result, SweepItem};

/// Exit statuses, the one that wins first.
const PRECEDENCE: [u8; 4] = [1, 3, 2, 4];

pub fn run(options: &Sweep) -> Result<u8> {
    let folder =
        options.report_dir.as_deref().map(|path| ReportFolder::new(path, options.report_format, &options.root));
    if let Some(folder) = &folder {
        folder.withdraw_own(&ReportFile::not_finished());
    }
    let (items, mut protected) = find(options).inspect_err(|error| {
        if let Some(folder) = &folder {
            folder.withdraw_after_failure(&error.reason());
        }
    })?;
    let files = match &folder {
        Some(folder) => start_reports(folder, &items, &mut protected)?,
        None => Vec::new(),
    };
    let mut statuses = Vec::new();
    for (number, item) in items.iter().enumerate() {
        let outcome = check(item);
        if let Some(file) = files.get(number) {
            file.finish(&outcome)?;
        }
        print(&(printable(&line(item, &outcome)) + "\n"))?;
        statuses.push(outcome.map_or_else(|error| error.exit_code(), |report| report.verdict.exit_code()));
    }
    Ok(PRECEDENCE.into_iter().find(|status| statuses.contains(status)).unwrap_or(0))
}

/// The items share one timeout with the search for them.
fn find(options: &Sweep) -> Result<(Vec<SweepItem>, Protected)> {
    let params = by_name("--param", &options.params)?;
    let settings = Request { params, history: options.history.clone(), ..options.limits.request(Vec::new()) };
    let options = options.clone();
    supervise(
        &settings,
        || {},
        move |settings| {
            let items =
                crate::sweep_selected(&options.suites, &options.root, &options.select, &options.expect, settings)?;
            let mut protected = Protected::default();
            if options.report_dir.is_some() {
                protected.add_suites(&options.suites)?;
                for (suite, request) in items.iter().filter_map(SweepItem::work) {
                    protected.add_run(Some(suite), request);
                }
            }
            Ok((items, protected))
        },
    )
}

fn check(item: &SweepItem) -> Result<Report> {
    let Some((_, request)) = item.work() else { return item.check() };
    let item = item.clone();
    with_progress(request, move |_| item.check())
}

fn line(item: &SweepItem, outcome: &Result<Report>) -> String {
    match outcome {
        Ok(report) => {
            format!("{}: {} ({} {})", item.output, report.headline(), report.suite.name, report.suite.version)
        }
        Err(error) => format!("{}: {}", item.output, words::not_evaluated(&error.reason())),
    }
}

/// One file for each item, named after its output and suite.
fn start_reports(folder: &ReportFolder, items: &[SweepItem], protected: &mut Protected) -> Result<Vec<ReportFile>> {
    let name = |item: &SweepItem| format!("{}.{}", item.output, item.suite.as_deref().unwrap_or("unpinned"));
    let subjects: Vec<_> = items.iter().map(|item| (name(item), item.subject.clone())).collect();
    let message = "the sweep no longer finds this output pinned to this suite; if that is right, delete this report";
    folder.start(&subjects, &Reason { code: Code::PinMissing, message: message.into() }, protected)
}
