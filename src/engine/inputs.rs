//! Finds the files of the output, the baseline and the sources, and holds them against the pin.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;
use std::path::Path;

use indexmap::IndexMap;

use super::agreement::{self, Agreement, Entry};
use super::{PinPolicy, Request};
use crate::artifact::pin::{self, PinnedInput};
use crate::artifact::pin_search::{FoundPin, PinSearch};
use crate::artifact::{Artifact, DataFile};
use crate::digest::{FileDigest, Hash};
use crate::error::{Code, Error, Result};
use crate::report::{PinStatus, Redactor};
use crate::store::{Location, Stamp};
use crate::suite::{Definition, InputSpec, Origin, Source};
use crate::syntax::unknown;

pub const OUTPUT: usize = 0;
pub const BASELINE: usize = 1;
pub const FIRST_SOURCE: usize = 2;

pub struct Inputs {
    /// The output, the baseline, and then the sources. One that was not given is `None`.
    pub tables: Vec<Option<Table>>,
    pub files: Vec<InputFile>,
    pub outputs: Vec<Artifact>,
    pub run_id: Option<String>,
    /// The params that were given or pinned.
    pub params: BTreeMap<String, String>,
    pub pin: PinStatus,
    pub redactor: Redactor,
    /// For each table, if it is another than `redactor`.
    view_redactors: BTreeMap<usize, Redactor>,
    /// The suite's name, unless pins are ignored.
    pins_for: Option<String>,
}

pub struct Table {
    pub name: String,
    pub locations: Vec<Location>,
    pub spec: InputSpec,
    pub files: Range<usize>,
    folders: Vec<Artifact>,
}

impl Table {
    pub fn location(&self, redactor: &Redactor) -> String {
        let each = self.locations.iter().map(|location| redactor.file(&location.to_string()).into_owned());
        each.collect::<Vec<_>>().join(" ")
    }

    /// Lists the folders again, since a job may have added or replaced parts while others were read.
    pub fn confirm_unchanged(&self, files: &[InputFile]) -> Result<()> {
        let known: HashMap<String, &Stamp> =
            files.iter().map(|file| (file.data.location.to_string(), &file.data.stamp)).collect();
        for folder in &self.folders {
            let listed = folder.files(&self.spec.layout)?;
            if let Some(other) = listed.iter().find(|file| known.get(&file.location.to_string()) != Some(&&file.stamp))
            {
                return Err(Code::Incomplete
                    .because(format!("{}: it appeared or changed while its folder was being read", other.location)));
            }
        }
        Ok(())
    }
}

pub struct InputFile {
    pub data: DataFile,
    pub table: usize,
    /// Each pin that lists it, and the digest there.
    pub pinned: Vec<(Location, FileDigest)>,
}

impl InputFile {
    /// The functions of its pins, and those that were asked for.
    pub fn hashes(&self, asked_for: &[Hash]) -> Vec<Hash> {
        let pinned = self.pinned.iter().flat_map(|(_, digest)| digest.all()).map(|(hash, _)| hash);
        let hashes: Vec<Hash> = pinned.chain(asked_for.iter().copied()).collect();
        if hashes.is_empty() { vec![Hash::Blake3] } else { hashes }
    }
}

/// The files that a pin lists for one artifact.
type Listed<'p> = (&'p Location, &'p [FileDigest]);

/// An artifact, and what its own pins list.
type Part<'p> = (Artifact, Vec<Listed<'p>>);

impl Inputs {
    pub fn find(suite: &Definition, request: &Request) -> Result<Inputs> {
        Inputs::gather(suite, request).map_err(|error| suite.redactor().error(error, &request.named_paths()))
    }

    fn gather(suite: &Definition, request: &Request) -> Result<Inputs> {
        refuse_undeclared(suite, request)?;
        let mut inputs = Inputs {
            tables: Vec::new(),
            files: Vec::new(),
            outputs: Vec::new(),
            run_id: None,
            params: BTreeMap::new(),
            pin: PinStatus::Ignored,
            redactor: suite.redactor(),
            view_redactors: view_redactors(suite),
            pins_for: (request.pin != PinPolicy::Ignore).then(|| suite.identity.name.clone()),
        };
        let entry = inputs.add_output(suite, request)?;
        inputs.add_baseline(suite, request, entry.as_ref())?;
        for source in &suite.sources {
            inputs.add_source(source, request, entry.as_ref())?;
        }
        Ok(inputs)
    }

    /// Returns the entry that may name the baseline and the sources.
    fn add_output(&mut self, suite: &Definition, request: &Request) -> Result<Option<Entry>> {
        let given = request.outputs.iter().map(|path| Location::parse(path)).collect::<Result<Vec<_>>>()?;
        self.outputs = Artifact::find(&given, "output")?;
        let mut agreement = Agreement::new(suite, request);
        let own = self.outputs.iter().map(|output| agreement.own_entry(output)).collect::<Result<Vec<_>>>()?;
        let listings = own.iter().map(|entry| entry.iter().map(|entry| (&entry.location, &entry.suite.files[..])));
        let parts: Vec<Part<'_>> = self.outputs.iter().cloned().zip(listings.map(Vec::from_iter)).collect();
        let name = suite.input.name.as_deref().unwrap_or("output");
        let search = self.add(name, given, &suite.output_spec(), &parts)?;

        let found = agreement.found_entries(&search.pins)?;
        let vouched_for: usize = found.iter().map(|(_, files)| files).sum();
        let all_are_own = own.iter().all(Option::is_some);
        let is_verified = all_are_own || vouched_for > 0 && vouched_for == search.files;
        if let Some((output, _)) = self.outputs.iter().zip(&own).rfind(|(_, entry)| entry.is_none())
            && agreement.requires_pin()
            && !is_verified
        {
            return Err(agreement::no_pin(output));
        }
        if request.pin != PinPolicy::Ignore {
            self.pin = if is_verified { PinStatus::Verified } else { PinStatus::None };
        }
        self.run_id = agreement.run_id;
        self.params = agreement.params;
        let mut entries = own.into_iter().flatten().chain(found.into_iter().map(|(entry, _)| entry));
        Ok(entries.next())
    }

    fn add(&mut self, name: &str, locations: Vec<Location>, spec: &InputSpec, parts: &[Part<'_>]) -> Result<Search> {
        let mut files = Vec::new();
        for (artifact, listings) in parts {
            files.push(files_of(artifact, listings, spec, self.tables.len())?);
        }
        let search = match &self.pins_for {
            Some(suite_name) => search_pins(suite_name, spec, parts, &mut files)?,
            None => Search::default(),
        };
        for ((artifact, _), files) in parts.iter().zip(&files) {
            let unpinned = files.iter().filter(|file| file.pinned.is_empty()).map(|file| &file.data);
            artifact.refuse_unfinished(&spec.layout, &Vec::from_iter(unpinned))?;
        }
        let mut files: Vec<InputFile> = files.into_iter().flatten().collect();
        if parts.len() > 1 {
            name_by_location(&mut files)?;
        }
        let folders =
            parts.iter().map(|(artifact, _)| artifact).filter(|artifact| artifact.is_folder).cloned().collect();
        let numbers = self.files.len()..self.files.len() + files.len();
        self.files.extend(files);
        self.tables.push(Some(Table { name: name.to_owned(), locations, spec: spec.clone(), files: numbers, folders }));
        Ok(search)
    }

    fn add_baseline(&mut self, suite: &Definition, request: &Request, entry: Option<&Entry>) -> Result<()> {
        let pinned = entry
            .filter(|_| request.baseline.is_none())
            .and_then(|entry| Some((entry, entry.suite.baseline.as_ref()?)));
        let Some(location) = locate(request.baseline.as_deref(), pinned, suite.baseline.as_deref())? else {
            self.tables.push(None);
            return Ok(());
        };
        let artifact = Artifact::find(std::slice::from_ref(&location), "baseline")?.remove(0);
        let own_pin = if request.pin == PinPolicy::Ignore { None } else { artifact.read_pin()? };
        let own_location = artifact.pin_location();
        let own = own_pin.as_ref().and_then(|pin| pin.suite_named(&suite.identity.name).or(pin.suites.first()));
        let listings = listing(pinned).into_iter().chain(own.map(|own| (&own_location, &own.files[..]))).collect();
        self.add("baseline", vec![location], &suite.output_spec(), &[(artifact, listings)]).map(drop)
    }

    fn add_source(&mut self, source: &Source, request: &Request, entry: Option<&Entry>) -> Result<()> {
        let pinned = entry.and_then(|entry| Some((entry, entry.suite.sources.get(&source.name)?)));
        let given = request.sources.get(&source.name).map(Path::new);
        let mut spec = source.spec.clone();
        let location = match &source.origin {
            Origin::Fixture(path) => Some(Location::Local(path.clone())),
            _ => locate(given, pinned, None)?,
        };
        let artifacts = match (location, &source.origin) {
            (Some(location), _) => Artifact::find(&[location], &format!("source {}", source.name))?,
            (None, Origin::Within(pattern)) => vec![self.outputs[0].around(pattern)?],
            (None, Origin::View) => {
                let output = &self.table(OUTPUT).spec;
                spec.layout = output.layout.clone();
                (spec.read.format, spec.read.encoding) =
                    (spec.read.format.or(output.read.format), spec.read.encoding.or(output.read.encoding));
                self.outputs.clone()
            }
            (None, _) => {
                self.tables.push(None);
                return Ok(());
            }
        };
        let listings: Vec<_> = listing(pinned.filter(|_| artifacts.len() == 1)).into_iter().collect();
        let locations = artifacts.iter().map(|artifact| artifact.location.clone()).collect();
        let parts: Vec<Part<'_>> = artifacts.into_iter().map(|artifact| (artifact, listings.clone())).collect();
        self.add(&source.name, locations, &spec, &parts).map(drop)
    }

    /// A table that the plan reads, and that was therefore given.
    pub fn table(&self, number: usize) -> &Table {
        self.tables[number].as_ref().expect("a case that needs an absent table is blocked before it is planned")
    }

    pub fn redactor_of(&self, table: usize) -> &Redactor {
        self.view_redactors.get(&table).unwrap_or(&self.redactor)
    }

    /// The error without the redacted values in its paths.
    pub fn redact(&self, error: Error) -> Error {
        let locations = self.tables.iter().flatten().flat_map(|table| &table.locations);
        self.redactor.error(error, &Vec::from_iter(locations.map(Location::to_string)))
    }

    /// Whether every file of the output is also the baseline's, by whatever path.
    pub fn output_is_baseline(&self) -> bool {
        let identities =
            |table: usize| self.files[self.table(table).files.clone()].iter().map(|file| file.data.location.identity());
        let old: HashSet<String> = identities(BASELINE).flatten().collect();
        !old.is_empty()
            && identities(OUTPUT).len() > 0
            && identities(OUTPUT).all(|new| new.is_some_and(|new| old.contains(&new)))
    }

    /// Each param's value, in the suite's order.
    pub fn all_params(&self, suite: &Definition) -> IndexMap<String, String> {
        let values = suite.params.iter().filter_map(|param| {
            Some((param.name.clone(), self.params.get(&param.name).or(param.default.as_ref())?.clone()))
        });
        values.collect()
    }
}

/// A view's paths start elsewhere in the output's documents, so neither can tell the other's redacted fields.
fn view_redactors(suite: &Definition) -> BTreeMap<usize, Redactor> {
    let views = (FIRST_SOURCE..).zip(&suite.sources).filter(|(_, source)| matches!(source.origin, Origin::View));
    let mut tables: Vec<usize> = views.clone().map(|(table, _)| table).collect();
    if views.clone().any(|(_, view)| !view.spec.redact.is_empty()) {
        tables.extend([OUTPUT, BASELINE]);
    }
    let redacts = suite.redactor().clear_all().is_none();
    tables.into_iter().filter(|_| redacts).map(|table| (table, Redactor::hiding_everything())).collect()
}

/// An artifact's files, each with the hashes that the pins ask of it.
fn files_of(artifact: &Artifact, listings: &[Listed<'_>], spec: &InputSpec, table: usize) -> Result<Vec<InputFile>> {
    let files = artifact.files(&spec.layout)?;
    let mut pinned = vec![Vec::new(); files.len()];
    for (pin, listed) in listings {
        let hashes = pin::expected_digests(pin, listed, artifact, &files)?;
        pinned.iter_mut().zip(hashes).for_each(|(pinned, hash)| pinned.push(((*pin).clone(), hash)));
        if let Some(folder) = artifact.whole_folder() {
            pin::expected_digests(pin, listed, &folder, &folder.files(&spec.layout)?)?;
        }
    }
    Ok(files.into_iter().zip(pinned).map(|(data, pinned)| InputFile { data, table, pinned }).collect())
}

/// The pins that were found for the parts that have none of their own.
#[derive(Default)]
struct Search {
    pins: Vec<FoundPin>,
    /// How many files those parts have.
    files: usize,
}

/// Gives each file the hash that a pin elsewhere asks of it.
fn search_pins(suite_name: &str, spec: &InputSpec, parts: &[Part<'_>], files: &mut [Vec<InputFile>]) -> Result<Search> {
    let mut search = PinSearch::new(suite_name);
    for ((artifact, listings), files) in parts.iter().zip(&*files) {
        if listings.is_empty() {
            search.add(artifact, &spec.layout, files.iter().map(|file| &file.data))?;
        }
    }
    let pins = search.finish()?;
    let mut searched: Vec<&mut InputFile> = files.iter_mut().flatten().filter(|file| file.pinned.is_empty()).collect();
    for found in &pins {
        for (number, digest) in &found.listed {
            searched[*number].pinned.push((found.location.clone(), digest.clone()));
        }
    }
    Ok(Search { pins, files: searched.len() })
}

/// The files of several artifacts may share a name, so they go by their whole paths.
fn name_by_location(files: &mut [InputFile]) -> Result<()> {
    let (here, mut seen) = (Location::Local(".".into()), HashSet::new());
    for InputFile { data, .. } in files {
        if !seen.insert(data.location.relative_to(&here)) {
            return Err(Error::Usage(format!("{} is named twice, so its records would count twice", data.location)));
        }
        data.name = data.location.to_string();
    }
    Ok(())
}

fn listing<'p>(pinned: Option<(&'p Entry, &'p PinnedInput)>) -> Option<Listed<'p>> {
    pinned.map(|(entry, input)| (&entry.location, &input.files[..]))
}

fn locate(
    given: Option<&Path>,
    pinned: Option<(&Entry, &PinnedInput)>,
    default: Option<&Path>,
) -> Result<Option<Location>> {
    let from_pin = || pinned.and_then(|(entry, input)| Some(entry.folder.resolve(input.location.as_deref()?)));
    given.map(Location::parse).or_else(from_pin).or_else(|| default.map(Location::parse)).transpose()
}

fn refuse_undeclared(suite: &Definition, request: &Request) -> Result<()> {
    if request.outputs.is_empty() {
        return Err(Error::Usage("no output was named".into()));
    }
    let params: Vec<&str> = suite.params.iter().map(|param| param.name.as_str()).collect();
    if let Some(name) = request.params.keys().find(|name| !params.contains(&name.as_str())) {
        return Err(Error::Usage(unknown("param", name, &params)));
    }
    let sources: Vec<&str> = suite.sources.iter().map(|source| source.name.as_str()).collect();
    request.sources.keys().try_for_each(|name| match suite.sources.iter().find(|source| source.name == *name) {
        None => Err(Error::Usage(unknown("source", name, &sources))),
        Some(Source { origin: Origin::Fixture(_), .. }) => {
            Err(Error::Usage(format!("the source {name} is a fixture, which is part of the suite")))
        }
        Some(_) => Ok(()),
    })
}
