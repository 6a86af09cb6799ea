//! Re-verifies every pinned output under a folder.

mod expected;

use std::collections::BTreeMap;
use std::path::Path;

use expected::Tree;

use crate::artifact::Pattern;
use crate::artifact::pin::{self, Pin, PinnedSuite};
use crate::catalog::Catalog;
use crate::engine::{PinPolicy, Request};
use crate::error::{Code, Error, Result};
use crate::report::{Report, Subject};
use crate::store::{Entry, Location, Obstacle};
use crate::suite::Suite;
use crate::supervise::within_timeout;

/// One output to be judged by one of the suites that it is pinned to.
#[derive(Clone)]
pub struct SweepItem {
    /// The output's path from the root, or an `--expect` glob that matched nothing. It obeys every suite's `redact`.
    pub output: String,
    /// The suite's name, if a pin gives one.
    pub suite: Option<String>,
    pub(crate) subject: Subject,
    work: Result<(Suite, Request)>,
}

impl SweepItem {
    /// Judges the output.
    pub fn check(&self) -> Result<Report> {
        let (suite, request) = self.work.as_ref().map_err(Error::clone)?;
        crate::check(suite, request)
    }

    pub(crate) fn work(&self) -> Option<&(Suite, Request)> {
        self.work.as_ref().ok()
    }

    fn new(output: &str, suite: Option<&str>, work: Result<(Suite, Request)>) -> SweepItem {
        let output = if output.is_empty() { "." } else { output };
        SweepItem { output: output.to_owned(), suite: suite.map(str::to_owned), subject: Subject::default(), work }
    }
}

/// Finds the pinned outputs under `root`, and the suite in `suites` that each pin names.
///
/// Each glob in `expected` has to match under `root`, and all that it matches has to be pinned.
/// `settings` gives the params and limits. A param goes to the suites that declare it.
pub fn sweep(suites: &Path, root: &Path, expected: &[String], settings: &Request) -> Result<Vec<SweepItem>> {
    sweep_selected(suites, root, &[], expected, settings)
}

/// The same as [`sweep`], for the outputs that match one of the globs in `selected`, or lie in a folder that does.
pub fn sweep_selected(
    suites: &Path,
    root: &Path,
    selected: &[String],
    expected: &[String],
    settings: &Request,
) -> Result<Vec<SweepItem>> {
    let suites = suites.to_owned();
    let root = root.to_owned();
    let globs = Globs { selected: patterns(selected)?, expected: patterns(expected)? };
    let item_settings = settings.clone();
    within_timeout(settings, move |_| {
        let catalog = Catalog::load(&suites)?;
        refuse_unknown_params(&catalog, &suites, &item_settings)?;
        redacted_items(&catalog, &root, &globs, &item_settings)
    })
}

struct Globs {
    selected: Vec<Pattern>,
    expected: Vec<Pattern>,
}

impl Globs {
    fn selects(&self, path: &str) -> bool {
        let is_selected = |place| self.selected.iter().any(|pattern| pattern.matches(place));
        self.selected.is_empty() || expected::and_above(path).any(is_selected)
    }
}

fn patterns(globs: &[String]) -> Result<Vec<Pattern>> {
    globs.iter().map(|glob| Pattern::new(glob).map_err(Error::Usage)).collect()
}

fn refuse_unknown_params(catalog: &Catalog, folder: &Path, settings: &Request) -> Result<()> {
    let is_declared = |name: &str| catalog.suites.iter().flat_map(Suite::param_names).any(|known| known == name);
    match settings.params.keys().find(|name| !is_declared(name)) {
        Some(name) => Err(Error::Usage(format!("no suite in {} declares the param {name}", folder.display()))),
        None => Ok(()),
    }
}

fn redacted_items(catalog: &Catalog, root: &Path, globs: &Globs, settings: &Request) -> Result<Vec<SweepItem>> {
    let redactor = catalog.redactor();
    let root_name = root.display().to_string();
    let redact = |error| redactor.error(error, std::slice::from_ref(&root_name));
    let root = Location::parse(root).map_err(redact)?;
    let mut items = find_items(catalog, &root, globs, settings).map_err(redact)?;
    for item in &mut items {
        if let Err(error) = &mut item.work {
            *error = redactor.error(error.clone(), &[root_name.clone(), item.output.clone()]);
        }
        item.subject = Subject::new(item.suite.as_deref(), &[root.join(&item.output).to_path()], &redactor);
        item.output = redactor.file(&item.output).into_owned();
    }
    Ok(items)
}

fn find_items(catalog: &Catalog, root: &Location, globs: &Globs, settings: &Request) -> Result<Vec<SweepItem>> {
    if root.stat()? != Some(Entry::Folder) {
        return Err(Code::OutputMissing.because(format!("{root}: this folder does not exist")));
    }
    let mut entries = root.list()?;
    entries.sort_by(|(left, _), (right, _)| natord::compare(left, right));
    let mut items = Vec::new();
    let mut pins = BTreeMap::new();
    for (path, entry) in &entries {
        let location = root.join(path);
        if let Some(output) = pin::output_of(path) {
            let pin = read_pin(&location, entry);
            match &pin {
                _ if !globs.selects(output) => {}
                Err(error) => items.push(SweepItem::new(output, None, Err(error.clone()))),
                Ok(pin) => items.extend(pin.suites.iter().map(|pinned| {
                    let work = work_for(catalog, &location, pinned, &root.join(output), settings);
                    SweepItem::new(output, Some(&pinned.name), work)
                })),
            }
            pins.insert(output, pin.ok());
        } else if let Entry::Unreadable(Obstacle::Closed(why)) = entry
            && globs.selects(path)
        {
            let error = Code::Unreadable.because(format!("{location}: {why}, so any pins there were not found"));
            items.push(SweepItem::new(path, None, Err(error)));
        }
    }
    if items.is_empty() {
        let selected = if globs.selected.is_empty() { "" } else { " that is selected" };
        return Err(Code::PinMissing.because(format!("{root}: there is no pin under this folder{selected}")));
    }
    let tree = Tree::new(root, &entries, &pins);
    for pattern in &globs.expected {
        items.extend(tree.unmet(pattern).into_iter().map(|(path, error)| SweepItem::new(&path, None, Err(error))));
    }
    Ok(items)
}

fn read_pin(location: &Location, entry: &Entry) -> Result<Pin> {
    if let Entry::Unreadable(why) = entry {
        return Err(Code::Unreadable.because(format!("{location}: {why}")));
    }
    Pin::read(location)?.ok_or_else(|| Code::PinMissing.because(format!("{location}: it is gone")))
}

fn work_for(
    catalog: &Catalog,
    pin: &Location,
    pinned: &PinnedSuite,
    output: &Location,
    settings: &Request,
) -> Result<(Suite, Request)> {
    let suite = catalog.find(pin, pinned)?;
    let mut request =
        Request { outputs: vec![output.to_path()], pin: PinPolicy::Require, is_sweep: true, ..settings.clone() };
    request.params.retain(|name, _| suite.param_names().any(|known| known == name));
    Ok((suite.clone(), request))
}
