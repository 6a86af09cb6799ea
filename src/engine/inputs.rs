//! Finds the files of the output, the baseline and the sources, and holds them against the pin.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;
use std::path::Path;

use indexmap::IndexMap;

use super::{PinPolicy, Request};
use crate::artifact::pin::{self, Pin, PinnedInput, PinnedSuite};
use crate::artifact::{Artifact, DataFile, FileDigest};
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
    /// Each pin that lists it, and the SHA-256 there.
    pub pinned: Vec<(Location, String)>,
}

/// A pin's entry for the suite that is being run.
struct Entry {
    location: Location,
    folder: Location,
    suite: PinnedSuite,
}

/// The files that a pin lists for one artifact.
type Listed<'p> = (&'p Location, &'p [FileDigest]);

impl Inputs {
    pub fn find(suite: &Definition, request: &Request) -> Result<Inputs> {
        Inputs::gather(suite, request).map_err(|error| suite.redactor().error(error, &request.named_paths()))
    }

    fn gather(suite: &Definition, request: &Request) -> Result<Inputs> {
        refuse_undeclared(suite, request)?;
        let given = request.outputs.iter().map(|path| Location::parse(path)).collect::<Result<Vec<_>>>()?;
        let outputs = Artifact::find(&given, "output")?;
        let mut inputs = Inputs {
            tables: Vec::new(),
            files: Vec::new(),
            outputs: outputs.clone(),
            run_id: request.run_id.clone(),
            params: request.given_params(),
            pin: PinStatus::Ignored,
            redactor: suite.redactor(),
            view_redactors: view_redactors(suite),
        };
        let entries =
            outputs.iter().map(|output| inputs.consult_pin(suite, request, output)).collect::<Result<Vec<_>>>()?;
        if request.pin != PinPolicy::Ignore {
            inputs.pin = if entries.iter().all(Option::is_some) { PinStatus::Verified } else { PinStatus::None };
        }
        let listed =
            entries.iter().map(|entry| entry.iter().map(|entry| (&entry.location, &entry.suite.files[..])).collect());
        let name = suite.input.name.as_deref().unwrap_or("output");
        inputs.add(name, given, &suite.output_spec(), outputs.into_iter().zip(listed).collect())?;
        let entry = entries.iter().flatten().next();
        inputs.add_baseline(suite, request, entry)?;
        suite.sources.iter().try_for_each(|source| inputs.add_source(source, request, entry))?;
        Ok(inputs)
    }

    fn consult_pin(&mut self, suite: &Definition, request: &Request, output: &Artifact) -> Result<Option<Entry>> {
        let location = output.pin_location();
        if request.pin == PinPolicy::Ignore {
            return Ok(None);
        }
        let pin = match output.read_pin()? {
            Some(mut pin) if request.pin == PinPolicy::BytesOnly => {
                let suite = PinnedSuite { baseline: None, sources: BTreeMap::new(), ..pin.suites.remove(0) };
                return Ok(Some(Entry { location, folder: output.folder(), suite }));
            }
            Some(pin) => pin,
            None if request.pin != PinPolicy::Require && !suite.require_pin => return Ok(None),
            None => {
                return Err(Code::PinMissing
                    .because(format!("{}: a pin is required, and {location} does not exist", output.location)));
            }
        };
        let pinned = entry_for(suite, &pin).map_err(|what| pin::mismatch(&location, what))?;
        if let Some(id) = &pin.run_id
            && self.run_id.get_or_insert_with(|| id.clone()) != id
        {
            return Err(pin::mismatch(
                &location,
                format!("it is for the run {id}, not {}", self.run_id.as_deref().unwrap_or_default()),
            ));
        }
        for (name, value) in pinned.params.iter().filter(|(_, value)| !value.trim().is_empty()) {
            if self.params.entry(name.clone()).or_insert_with(|| value.clone()) != value {
                return Err(pin::mismatch(&location, format!("it sets the param {name} to {value}")));
            }
        }
        Ok(Some(Entry { location, folder: output.folder(), suite: pinned.clone() }))
    }

    fn add(
        &mut self,
        name: &str,
        locations: Vec<Location>,
        spec: &InputSpec,
        parts: Vec<(Artifact, Vec<Listed<'_>>)>,
    ) -> Result<()> {
        let mut files = Vec::new();
        for (artifact, listings) in &parts {
            files.extend(files_of(artifact, listings, spec, self.tables.len())?);
        }
        if parts.len() > 1 {
            name_by_location(&mut files)?;
        }
        let folders = parts.into_iter().map(|(artifact, _)| artifact).filter(|artifact| artifact.is_folder).collect();
        let numbers = self.files.len()..self.files.len() + files.len();
        self.files.extend(files);
        self.tables.push(Some(Table { name: name.to_owned(), locations, spec: spec.clone(), files: numbers, folders }));
        Ok(())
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
        let (own_pin, own_location) =
            (if request.pin == PinPolicy::Ignore { None } else { artifact.read_pin()? }, artifact.pin_location());
        let own = own_pin
            .as_ref()
            .and_then(|pin| pin.suites.iter().find(|own| own.name == suite.identity.name).or(pin.suites.first()));
        let listings = listing(pinned).into_iter().chain(own.map(|own| (&own_location, &own.files[..]))).collect();
        self.add("baseline", vec![location], &suite.output_spec(), vec![(artifact, listings)])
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
        self.add(
            &source.name,
            locations,
            &spec,
            artifacts.into_iter().map(|artifact| (artifact, listings.clone())).collect(),
        )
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
    if listings.is_empty() {
        artifact.refuse_unfinished(&spec.layout, &Vec::from_iter(&files))?;
    }
    let mut pinned = vec![Vec::new(); files.len()];
    for (pin, listed) in listings {
        let hashes = pin::expected_hashes(pin, listed, artifact, &files)?;
        pinned.iter_mut().zip(hashes).for_each(|(pinned, hash)| pinned.push(((*pin).clone(), hash)));
        if let Some(folder) = artifact.whole_folder() {
            pin::expected_hashes(pin, listed, &folder, &folder.files(&spec.layout)?)?;
        }
    }
    Ok(files.into_iter().zip(pinned).map(|(data, pinned)| InputFile { data, table, pinned }).collect())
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

fn entry_for<'p>(suite: &Definition, pin: &'p Pin) -> Result<&'p PinnedSuite, String> {
    let identity = &suite.identity;
    match pin.suites.iter().find(|pinned| pinned.name == identity.name) {
        Some(pinned) if pinned.sha256 == identity.sha256 && pinned.version == identity.version => Ok(pinned),
        Some(pinned) => Err(format!(
            "it is for {} {} with the digest {:.12}, and this is {} with {:.12}; use the pinned suite, or --ignore-pin",
            pinned.name, pinned.version, pinned.sha256, identity.version, identity.sha256
        )),
        None => Err(format!(
            "it does not list the suite {}; add that with `regcheck pin`, or use --ignore-pin",
            identity.name
        )),
    }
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
