//! Finds in the history what a run needs: its own earlier check, the last runs that passed, and their last output.

use std::io::Read;
use std::path::Path;

use super::files::{self, Part};
use super::{Inputs, OUTPUT};
use crate::artifact::Artifact;
use crate::digest::{FileDigest, Hash, Hasher};
use crate::engine::recall::{EarlierRun, Recall};
use crate::engine::request::Request;
use crate::error::Result;
use crate::report::{Archive, Input, KeptRun, Report};
use crate::store::{Entry, Location};
use crate::suite::Definition;
use crate::table::{Split, Table};

/// `inputs` has the output so far, which lies at `locations` if it is stored.
pub fn recall(
    folder: &Path,
    suite: &Definition,
    request: &Request,
    inputs: &Inputs,
    locations: &[Location],
) -> Result<Recall> {
    let archive = Archive::open(folder)?;
    let mut runs: Vec<&KeptRun> = archive.runs.iter().filter(|run| run.suite() == Some(&suite.identity.name)).collect();

    let output = way_to_output(locations, &archive.folder, inputs);

    // A check of an old run sees what its first check saw, and nothing later.
    let own = runs.iter().rposition(|run| is_same_run(run, suite, inputs, output.as_deref()));
    let replaces = own.map(|own| runs[own].name.clone());
    runs.truncate(own.unwrap_or(runs.len()));
    let newest_first = runs.iter().rev().filter_map(|run| Some((*run, run.report()?)));
    let newest_first = newest_first.filter(|(_, report)| !report.run.partial);

    let usable = newest_first.clone().filter(|(_, report)| report.passed() || is_only_waiting(report));
    let mut earlier: Vec<EarlierRun> =
        usable.take(suite.history.map_or(0, |window| window.runs)).map(earlier_run).collect();
    earlier.reverse();

    let mut baseline = None;
    if request.wants_last_passed() {
        let mut passed = newest_first.filter(|(_, report)| report.passed());
        baseline =
            passed.find_map(|(_, report)| output_of(report, &archive.folder, suite)).map(|found| found.to_path());
    }
    Ok(Recall {
        runs: earlier,
        replaces,
        output,
        seeks_baseline: request.wants_last_passed(),
        baseline,
        damaged: archive.damaged,
    })
}

/// A suite in which every case needs the history could otherwise never start one.
fn is_only_waiting(report: &Report) -> bool {
    report.run.history.is_some() && report.summary.failed == 0 && report.summary.blocked == 0
}

fn earlier_run((run, report): (&KeptRun, &Report)) -> EarlierRun {
    EarlierRun { name: report.run.id.clone().unwrap_or_else(|| run.name.clone()), metrics: report.metrics.clone() }
}

/// By its id or, where neither has one, by its params and the output's place and bytes.
fn is_same_run(run: &KeptRun, suite: &Definition, inputs: &Inputs, way_to_output: Option<&str>) -> bool {
    if run.id().is_some() || inputs.run_id.is_some() {
        return run.id() == inputs.run_id.as_ref();
    }
    let output = inputs.table(OUTPUT);
    let Some((report, stored)) = run.report().and_then(|report| Some((report, report.inputs.first()?))) else {
        return false;
    };
    let is_same_param = |(name, value): (&String, &String)| report.run.params.get(name).is_none_or(|old| old == value);
    let is_same_place = stored.location == output.location(&inputs.redactor)
        || report.run.output.is_some() && report.run.output.as_deref() == way_to_output;
    is_same_place && inputs.all_params(suite).iter().all(is_same_param) && has_bytes_of(&*output.table, stored)
}

fn way_to_output(locations: &[Location], folder: &Location, inputs: &Inputs) -> Option<String> {
    let [location @ (Location::Local(_) | Location::Remote(_))] = locations else { return None };
    let path = location.relative_to(folder);
    (inputs.redactor.file(&path) == path).then_some(path)
}

/// Where a run's output is, if it still has the bytes that were judged.
fn output_of(report: &Report, folder: &Location, suite: &Definition) -> Option<Location> {
    let stored = report.inputs.first()?;
    let location = match &report.run.output {
        Some(path) => folder.resolve(path).ok()?,
        // A report that was put there by hand names its output as that was typed.
        None if Path::new(&stored.location).is_file() || Path::new(&stored.location).is_dir() => {
            Location::Local(stored.location.clone().into())
        }
        None => return None,
    };
    let artifact = Artifact::find(std::slice::from_ref(&location), "baseline").ok()?.pop()?;
    let parts = [Part { artifact, listings: Vec::new() }];
    let (table, _) = files::gate(vec![location.clone()], &parts, &suite.output_spec(), None).ok()?;
    has_bytes_of(&*table, stored).then_some(location)
}

fn has_bytes_of(table: &dyn Table, stored: &Input) -> bool {
    let pairs = || table.splits().iter().zip(&stored.files);
    !stored.files.is_empty()
        && table.version() == stored.version
        && table.splits().len() == stored.files.len()
        && pairs().all(|(split, file)| split.size == file.bytes)
        && pairs().all(|(split, file)| digest_like(split, file).is_some_and(|digest| digest.confirms(file)))
}

/// The digest of a split's file, by the functions of `stored`.
fn digest_like(split: &Split, stored: &FileDigest) -> Option<FileDigest> {
    let path = Path::new(&split.place);
    // A stream has been read already.
    let location = (Location::is_url(path) || path.is_file()).then(|| Location::parse(path))?.ok()?;
    let Entry::File(stamp) = location.stat().ok()?? else { return None };
    let hashes: Vec<Hash> = stored.all().map(|(hash, _)| hash).collect();
    let mut hasher = Hasher::new(&hashes);
    let bytes = location.open(&stamp).ok()?;
    let mut stream = bytes.stream();
    let mut block = vec![0; 1 << 20];
    loop {
        match stream.read(&mut block).ok()? {
            0 => return Some(hasher.digest(&stored.path)),
            length => hasher.update(&block[..length]),
        }
    }
}
