//! `sweep`: a line for each pinned output.

use std::path::Path;

use super::args::{Sweep, by_name};
use super::judge::ReportFile;
use super::terminal::print;
use crate::destinations::Protected;
use crate::report::words::{self, printable};
use crate::{Error, Request, Result, SweepItem};

/// Exit statuses, the one that wins first.
const PRECEDENCE: [u8; 4] = [1, 3, 2, 4];

pub fn run(options: &Sweep) -> Result<u8> {
    let settings = Request { params: by_name("--param", &options.params)?, ..options.limits.request(Vec::new()) };
    let items = crate::sweep(&options.suites, &options.root, &options.expect, &settings)?;
    let files = options
        .report_dir
        .as_deref()
        .map(|folder| start_reports(folder, &items, options))
        .transpose()?
        .unwrap_or_default();
    let mut statuses = Vec::new();
    for (number, item) in items.iter().enumerate() {
        let outcome = item.check();
        files.get(number).map_or(Ok(()), |file| file.finish(&outcome))?;
        let line = match &outcome {
            Ok(report) => {
                format!("{}: {} ({} {})", item.output, report.headline(), report.suite.name, report.suite.version)
            }
            Err(error) => format!("{}: {}", item.output, words::not_evaluated(&error.reason())),
        };
        print(&(printable(&line) + "\n"))?;
        statuses.push(outcome.map_or_else(|error| error.exit_code(), |report| report.verdict.exit_code()));
    }
    Ok(PRECEDENCE.into_iter().find(|status| statuses.contains(status)).unwrap_or(0))
}

/// One file for each item, named after its output and suite.
fn start_reports(folder: &Path, items: &[SweepItem], options: &Sweep) -> Result<Vec<ReportFile>> {
    let mut protected = Protected::default();
    protected.add_suites(&options.suites)?;
    items.iter().filter_map(SweepItem::work).for_each(|(suite, request)| protected.add_inputs(Some(suite), request));
    protected.claim(&folder.join("report.txt"))?;
    std::fs::create_dir_all(folder)
        .map_err(|cause| Error::Write(format!("cannot create {}: {cause}", folder.display())))?;
    let mut taken = std::collections::HashSet::new();
    let files = items.iter().map(|item| {
        let name = [item.output.as_str(), item.suite.as_deref().unwrap_or("unpinned")].join(".");
        let name = name
            .trim_start_matches('.')
            .replace(|letter: char| !letter.is_alphanumeric() && !"-._=".contains(letter), "_");
        let mut numbered = (1..).map(|number| if number == 1 { name.clone() } else { format!("{name}.{number}") });
        let name = numbered.find(|name| taken.insert(name.clone())).unwrap_or_default();
        ReportFile::start(&folder.join(format!("{name}.{}", options.report_format.ending())), &mut protected)
    });
    files.collect()
}
