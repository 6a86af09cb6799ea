//! Finds the jobs that were expected under a sweep's root, and left no pin.

use std::collections::{BTreeMap, HashSet};

use crate::artifact::pin::{self, Pin};
use crate::artifact::{Layout, Pattern, is_numbered_part, is_sign_of_work};
use crate::error::{Code, Error};
use crate::read::Format;
use crate::store::{Entry, Location};

const OTHER_DATA: [&str; 5] = [".avro", ".orc", ".arrow", ".feather", ".tfrecord"];

/// What lies under the root, by paths from there.
pub struct Tree<'t> {
    root: &'t Location,
    entries: &'t [(String, Entry)],
    /// The pinned outputs, and the baselines and sources that their pins name.
    accounted_for: HashSet<String>,
    /// The folders that hold a pinned output, at any depth.
    holding_pins: HashSet<&'t str>,
    /// The folders that hold anything.
    filled: HashSet<&'t str>,
    /// JSON and text are as often settings and logs, unless the pinned outputs are such files.
    output_formats: Vec<Format>,
}

impl<'t> Tree<'t> {
    /// `pins` has each pinned output, with its pin if that can be read.
    pub fn new(root: &'t Location, entries: &'t [(String, Entry)], pins: &BTreeMap<&'t str, Option<Pin>>) -> Tree<'t> {
        let folders: HashSet<&str> = entries.iter().flat_map(|(path, _)| folders_above(path)).collect();
        let mut accounted_for: HashSet<String> = pins.keys().map(|output| (*output).to_owned()).collect();
        let mut output_formats = vec![Format::JsonLines, Format::Csv, Format::Tsv, Format::Parquet];
        for (output, pin) in pins {
            let Some(pin) = pin else { continue };
            let folder = if folders.contains(output) { root.join(output) } else { root.join(output).parent() };
            accounted_for.extend(pin.inputs().map(|input| folder.join(input).relative_to(root)));
            for file in pin.suites.iter().flat_map(|suite| &suite.files) {
                let format = Format::of_name(&file.path).0;
                output_formats.extend(format.filter(|format| !output_formats.contains(format)));
            }
        }
        let holding_pins = pins.keys().flat_map(|output| folders_above(output)).collect();
        Tree { root, entries, accounted_for, holding_pins, filled: folders, output_formats }
    }

    /// The glob if it matches nothing, or else each unpinned output among or within its matches.
    pub fn unmet(&self, pattern: &Pattern) -> Vec<(String, Error)> {
        let entries = self.entries.iter().filter(|(path, _)| pin::output_of(path).is_none());
        let paths = entries.clone().map(|(path, _)| path.as_str());
        let matches: HashSet<&str> = paths.filter(|path| pattern.matches(path)).collect();
        if matches.is_empty() {
            let error = Code::OutputMissing.because(format!("nothing under {} matches it", self.root));
            return vec![(pattern.to_string(), error)];
        }
        let mut unpinned = indexmap::IndexSet::new();
        for (path, entry) in entries {
            if and_above(path).any(|place| self.accounted_for.contains(place))
                || self.holding_pins.contains(path.as_str())
            {
                continue;
            }
            if matches.contains(path.as_str()) {
                unpinned.insert(path.as_str());
            } else if let Some(job) = and_above(path).find(|place| !self.holding_pins.contains(place))
                && folders_above(job).any(|folder| matches.contains(folder))
                && self.looks_like_output(path, entry)
            {
                unpinned.insert(job);
            }
        }
        let error = || Code::PinMissing.because("it has no pin, so its job may not have finished");
        unpinned.into_iter().map(|path| (path.to_owned(), error())).collect()
    }

    /// Whether it is what a job that died would leave: data, a staging folder or an empty folder.
    fn looks_like_output(&self, path: &str, entry: &Entry) -> bool {
        if is_sign_of_work(path) {
            return true;
        }
        let is_data = match entry {
            Entry::Folder => !self.filled.contains(path),
            _ => {
                let name = path.rsplit('/').next().unwrap_or(path);
                let has_data_format =
                    Format::of_name(name).0.is_some_and(|format| self.output_formats.contains(&format));
                has_data_format || is_numbered_part(name) || OTHER_DATA.iter().any(|ending| name.ends_with(ending))
            }
        };
        is_data && Layout::default().includes(path)
    }
}

/// From the root, which is the empty path, down to the folder that holds `path`.
fn folders_above(path: &str) -> impl Iterator<Item = &str> {
    let inner = path.match_indices('/').map(|(end, _)| &path[..end]);
    std::iter::once("").chain(inner)
}

pub fn and_above(path: &str) -> impl Iterator<Item = &str> {
    folders_above(path).chain([path])
}
