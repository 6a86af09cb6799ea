//! Finds in the history what a run needs: its own earlier check, the last runs that passed, and their last output.

use std::io::Read;
use std::path::{Path, PathBuf};

use super::files::{self, Part};
use super::{Inputs, OUTPUT};
use crate::artifact::Artifact;
use crate::digest::{FileDigest, Hash, Hasher};
use crate::engine::recall::{EarlierRun, Recall};
use crate::engine::request::Request;
use crate::error::Result;
use crate::report::{Archive, CaseResult, Input, KeptRun, Outcome, Report};
use crate::store::{Entry, Location, real};
use crate::suite::{Definition, HISTORY};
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

    let own = own_run(&runs, suite, inputs, output.as_deref());
    let replaces = own.map(|own| runs[own].name.clone());
    match own {
        // An old output is verified against the runs of its time.
        Some(own) if request.is_sweep => runs.truncate(own),
        Some(own) => _ = runs.remove(own),
        None => {}
    }
    let newest_first = runs.iter().rev().filter_map(|run| Some((*run, run.report()?)));
    let newest_first = newest_first.filter(|(_, report)| !report.run.partial);

    let usable = newest_first.clone().filter(|(_, report)| report.passed() || is_only_waiting(report, suite));
    let mut earlier: Vec<EarlierRun> =
        usable.take(suite.history.map_or(0, |window| window.runs)).map(earlier_run).collect();
    earlier.reverse();

    let mut baseline = None;
    if request.wants_last_passed() {
        let mut passed = newest_first.filter(|(_, report)| report.passed());
        baseline = passed.find_map(|(_, report)| output_of(report, &archive.folder, suite)).map(shortest_path);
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

/// Without the detour through the history's folder.
fn shortest_path(location: Location) -> PathBuf {
    match &location {
        Location::Local(path) if path.is_relative() => {
            Path::new(&location.relative_to(&Location::Local(".".into()))).into()
        }
        Location::Local(path) => real(path),
        Location::Remote(_) | Location::Spooled { .. } => location.to_path(),
    }
}

/// A suite in which every case needs the history could otherwise never start one.
fn is_only_waiting(report: &Report, suite: &Definition) -> bool {
    let reads_history = |id: &str| suite.cases.iter().any(|case| case.id == id && case.reads_source(HISTORY));
    let is_fine = |case: &CaseResult| match case.outcome {
        Outcome::Passed => true,
        Outcome::NotApplicable => case.incidental || reads_history(&case.id),
        Outcome::Failed | Outcome::Blocked => case.incidental,
    };
    report.cases.iter().all(is_fine) && report.inputs.first().is_some_and(|output| output.records > 0)
}

fn earlier_run((run, report): (&KeptRun, &Report)) -> EarlierRun {
    EarlierRun { name: report.run.id.clone().unwrap_or_else(|| run.name.clone()), metrics: report.metrics.clone() }
}

/// The earlier check of this run: by its id, or else the last of this place and these params if the bytes are the same.
fn own_run(runs: &[&KeptRun], suite: &Definition, inputs: &Inputs, way_to_output: Option<&str>) -> Option<usize> {
    if let Some(id) = &inputs.run_id {
        return runs.iter().rposition(|run| run.id() == Some(id));
    }
    let output = inputs.table(OUTPUT);
    let location = output.location(&inputs.redactor);
    let params = inputs.all_params(suite);
    let is_of_same_place = |report: &Report| {
        let is_same_param =
            |(name, value): (&String, &String)| report.run.params.get(name).is_none_or(|old| old == value);
        let is_same_place = match report.run.output.as_deref().zip(way_to_output) {
            Some((old, new)) => old == new,
            None => report.inputs.first().is_some_and(|stored| stored.location == location),
        };
        is_same_place && params.iter().all(is_same_param)
    };
    let last = runs.iter().rposition(|run| run.report().is_some_and(is_of_same_place))?;
    has_bytes_of(&*output.table, runs[last].report()?.inputs.first()?).then_some(last)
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
