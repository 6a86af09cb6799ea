//! Re-verifies every pinned output under a folder.

use std::collections::BTreeSet;
use std::path::Path;

use crate::artifact::Pattern;
use crate::artifact::pin::{self, Pin};
use crate::catalog::Catalog;
use crate::engine::{PinPolicy, Request};
use crate::error::{Code, Error, Result};
use crate::report::Report;
use crate::store::{Entry, Location};
use crate::suite::Suite;

/// One output to be judged by one of the suites that it is pinned to.
pub struct SweepItem {
    /// The output's path from the root, or an `--expect` glob that matched nothing. It obeys every suite's `redact`.
    pub output: String,
    /// The suite's name, if a pin gives one.
    pub suite: Option<String>,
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

    fn failed(output: &str, error: Error) -> SweepItem {
        SweepItem { output: output.to_owned(), suite: None, work: Err(error) }
    }
}

/// Finds the pinned outputs under `root`, and the suite in `suites` that each pin names.
///
/// Each glob in `expected` has to match under `root`, and all that it matches has to be pinned.
/// `settings` gives the params and limits. A param goes to the suites that declare it.
pub fn sweep(suites: &Path, root: &Path, expected: &[String], settings: &Request) -> Result<Vec<SweepItem>> {
    let catalog = Catalog::load(suites)?;
    let redactor = catalog.redactor();
    let root_name = root.display().to_string();
    let found = find_items(&catalog, suites, root, expected, settings);
    let mut items = found.map_err(|error| redactor.error(error, std::slice::from_ref(&root_name)))?;
    for item in &mut items {
        if let Err(error) = &mut item.work {
            *error = redactor.error(error.clone(), &[root_name.clone(), item.output.clone()]);
        }
        item.output = redactor.file(&item.output).into_owned();
    }
    Ok(items)
}

fn find_items(
    catalog: &Catalog,
    suites: &Path,
    root: &Path,
    expected: &[String],
    settings: &Request,
) -> Result<Vec<SweepItem>> {
    let root = Location::parse(root)?;
    if let Some(name) = settings
        .params
        .keys()
        .find(|name| !catalog.suites.iter().any(|suite| suite.param_names().any(|known| known == *name)))
    {
        return Err(Error::Usage(format!("no suite in {} declares the param {name}", suites.display())));
    }
    if root.stat()? != Some(Entry::Folder) {
        return Err(Code::OutputMissing.because(format!("{root}: this folder does not exist")));
    }
    let mut paths: Vec<String> = root.list()?.into_iter().map(|(path, _)| path).collect();
    paths.sort_by(|left, right| natord::compare(left, right));
    let pins: Vec<(&str, &str)> = paths.iter().filter_map(|path| Some((path.as_str(), output_of(path)?))).collect();
    if pins.is_empty() {
        return Err(Code::PinMissing.because(format!("{root}: there is no pin under this folder")));
    }
    let mut items: Vec<SweepItem> =
        pins.iter().flat_map(|(pin, output)| pinned_items(catalog, &root, pin, output, settings)).collect();
    let pinned = pins.iter().map(|(_, output)| *output).collect();
    for glob in expected {
        items.extend(unmet_expectations(glob, &root, &paths, &pinned)?);
    }
    Ok(items)
}

/// The output that a file is the pin of. The root is the empty path.
fn output_of(path: &str) -> Option<&str> {
    let of_folder = || path.strip_suffix(pin::FOLDER_PIN).filter(|folder| folder.is_empty() || folder.ends_with('/'));
    path.strip_suffix(pin::ENDING).or_else(|| of_folder().map(|folder| folder.trim_end_matches('/')))
}

fn pinned_items(catalog: &Catalog, root: &Location, pin: &str, output: &str, settings: &Request) -> Vec<SweepItem> {
    let (location, name) = (root.join(pin), if output.is_empty() { "." } else { output });
    let pin = match Pin::read(&location)
        .and_then(|pin| pin.ok_or_else(|| Code::PinMissing.because(format!("{location}: it is gone"))))
    {
        Ok(pin) => pin,
        Err(error) => return vec![SweepItem::failed(name, error)],
    };
    let items = pin.suites.iter().map(|pinned| {
        let work = catalog.find(&location, pinned).map(|suite| {
            let mut request = Request {
                outputs: vec![root.join(output).to_string().into()],
                pin: PinPolicy::Require,
                ..settings.clone()
            };
            request.params.retain(|name, _| suite.param_names().any(|known| known == name));
            (suite.clone(), request)
        });
        SweepItem { output: name.to_owned(), suite: Some(pinned.name.clone()), work }
    });
    items.collect()
}

fn unmet_expectations(
    glob: &str,
    root: &Location,
    paths: &[String],
    pinned: &BTreeSet<&str>,
) -> Result<Vec<SweepItem>> {
    let pattern = Pattern::new(glob).map_err(Error::Usage)?;
    let matches: Vec<&String> =
        paths.iter().filter(|path| output_of(path).is_none() && pattern.matches(path)).collect();
    if matches.is_empty() {
        return Ok(vec![SweepItem::failed(
            glob,
            Code::OutputMissing.because(format!("nothing under {root} matches it")),
        )]);
    }
    // A match counts as pinned if it is, lies in or holds a pinned output.
    let is_pinned = |path: &str| {
        let inside = format!("{path}/");
        let mut enclosing = [""].into_iter().chain(inside.match_indices('/').map(|(end, _)| &inside[..end]));
        enclosing.any(|folder| pinned.contains(folder))
            || pinned.range(inside.as_str()..).next().is_some_and(|next| next.starts_with(&inside))
    };
    let unpinned = matches.into_iter().filter(|path| !is_pinned(path));
    Ok(unpinned
        .map(|path| {
            SweepItem::failed(path, Code::PinMissing.because("it has no pin, so its job may not have finished"))
        })
        .collect())
}
