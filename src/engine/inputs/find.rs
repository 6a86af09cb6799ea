//! Finds the output, the baseline and the sources, from the request, the pin and the suite.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::agreement::{self, Agreement, Entry};
use super::files::{self, Listing, Part, Search};
use super::{BASELINE, FIRST_SOURCE, Inputs, OUTPUT, history};
use crate::artifact::Artifact;
use crate::artifact::pin::{Pin, PinnedInput};
use crate::engine::request::{GivenTable, PinPolicy, Request};
use crate::engine::select;
use crate::error::{Code, Error, Result};
use crate::report::{PinStatus, Redactor};
use crate::store::{DatabaseAddress, Location};
use crate::suite::{Case, Definition, InputSpec, Origin, Source};
use crate::syntax::unknown;
use crate::table::RecordTable;
use crate::value::Time;

pub const NO_STORED_BYTES: &str = "a stream, a database or a table in memory has no stored bytes to pin";

/// The inputs, and where those lie that are files.
pub struct Found {
    pub inputs: Inputs,
    /// The files and folders that make the output.
    pub outputs: Vec<Artifact>,
    /// By the number of their table.
    pub locations: BTreeMap<usize, Vec<Location>>,
}

struct Finder<'f> {
    suite: &'f Definition,
    request: &'f Request,
    /// Whether an output with no pin is held against the bytes that other pins list, though pins are ignored.
    heeds_other_pins: bool,
    found: Found,
}

/// An input that the output's pin names, with that pin's entry.
type Pinned<'p> = Option<(&'p Entry, &'p PinnedInput)>;

pub fn find(suite: &Definition, request: &Request) -> Result<Found> {
    find_heeding(suite, request, false)
}

/// A new pin comes before all others. So unless it is forced, it may not contradict them.
pub fn find_to_pin(suite: &Definition, request: &Request, force: bool) -> Result<Found> {
    find_heeding(suite, &Request { pin: PinPolicy::Ignore, ..request.clone() }, !force)
}

fn find_heeding(suite: &Definition, request: &Request, heeds_other_pins: bool) -> Result<Found> {
    refuse_undeclared(suite, request)?;
    let inputs = Inputs {
        tables: Vec::new(),
        owners: Vec::new(),
        size: 0,
        run_id: request.run_id.clone(),
        params: request.given_params(),
        pin: if request.pin == PinPolicy::Ignore { PinStatus::Ignored } else { PinStatus::None },
        now: Some(request.time()?).filter(|_| suite.reads_clock()),
        recall: None,
        notes: Vec::new(),
        redactor: suite.redactor(),
        view_redactors: view_redactors(suite),
    };
    let mut finder = Finder {
        suite,
        request,
        heeds_other_pins,
        found: Found { inputs, outputs: Vec::new(), locations: BTreeMap::new() },
    };
    finder.add_all().map_err(|error| suite.redactor().error(error, &request.named_paths()))?;
    Ok(finder.found)
}

impl Finder<'_> {
    fn add_all(&mut self) -> Result<()> {
        let entry = self.add_output()?;
        if self.request.is_sweep {
            let pinned_at = entry.as_ref().and_then(|entry| Time::parse(entry.suite.pinned_at.as_ref()?));
            self.found.inputs.now = self.found.inputs.now.map(|now| pinned_at.unwrap_or(now));
        }
        self.read_history()?;

        // A run of some cases needs only what those read.
        let suite = self.suite;
        let is_whole = self.request.only.is_empty();
        let chosen: Vec<&Case> =
            select::cases(suite, &self.request.only)?.into_iter().map(|case| &suite.cases[case]).collect();
        if is_whole || chosen.iter().any(|case| case.reads_baseline()) {
            self.add_baseline(entry.as_ref())?;
        } else {
            self.found.inputs.tables.push(None);
        }
        for source in &suite.sources {
            if is_whole || chosen.iter().any(|case| case.reads_source(&source.name)) {
                self.add_source(source, entry.as_ref())?;
            } else {
                self.found.inputs.tables.push(None);
            }
        }
        Ok(())
    }

    fn read_history(&mut self) -> Result<()> {
        let Some(folder) = &self.request.history else { return Ok(()) };
        let Found { inputs, locations, .. } = &mut self.found;
        let locations = locations.get(&OUTPUT).map_or(&[][..], Vec::as_slice);
        let recall = match &self.request.recall {
            Some(recall) => recall.clone(),
            None => history::recall(folder, self.suite, self.request, inputs, locations)?,
        };
        inputs.notes.extend(recall.damaged.iter().map(|damage| format!("The history leaves out {damage}.")));
        inputs.recall = Some(recall);
        Ok(())
    }

    /// Returns the pin's entry that may name the baseline and the sources.
    fn add_output(&mut self) -> Result<Option<Entry>> {
        let name = self.suite.input.name.as_deref().unwrap_or("output");
        let mut agreement = Agreement::new(self.suite, self.request);
        let paths = &self.request.outputs;
        let alone = paths.first().filter(|_| paths.len() == 1).map(PathBuf::as_path);
        if self.add_unstored(name, &self.suite.output_spec(), self.request.tables.output.as_ref(), alone)? {
            if agreement.requires_pin() {
                return Err(Code::PinMissing.because(format!("a pin is required, and {NO_STORED_BYTES}")));
            }
            return Ok(None);
        }
        let given = paths.iter().map(|path| Location::parse(path)).collect::<Result<Vec<_>>>()?;
        let mut outputs = Artifact::find(&given, "output")?;
        if let [table] = &mut outputs[..]
            && table.is_delta_table()
        {
            table.version = self.version_to_judge(table, &agreement)?;
        }
        let own = outputs.iter().map(|output| agreement.own_entry(output)).collect::<Result<Vec<_>>>()?;
        let mut parts = Vec::new();
        for (output, entry) in outputs.iter().zip(&own) {
            let listings = entry.iter().map(|entry| Listing { pin: &entry.location, files: &entry.suite.files });
            parts.push(Part { artifact: output.clone(), listings: listings.collect() });
        }
        self.heeds_other_pins &= outputs.iter().all(|output| matches!(output.read_pin(), Ok(None)));
        let search = self.add_files(name, given, self.suite.output_spec(), &parts)?;
        self.heeds_other_pins = false;
        if self.request.pin == PinPolicy::Ignore {
            self.found.outputs = outputs;
            return Ok(None);
        }

        let elsewhere = agreement.found_entries(&search.pins)?;
        let vouched_for: usize = elsewhere.iter().map(|(_, files)| files).sum();
        let is_pinned_elsewhere = vouched_for > 0 && vouched_for == search.files;
        match own.iter().rposition(Option::is_none).filter(|_| !is_pinned_elsewhere) {
            Some(unpinned) if agreement.requires_pin() => return Err(agreement::no_pin(&outputs[unpinned])),
            Some(_) => {}
            None => self.found.inputs.pin = PinStatus::Verified,
        }
        self.found.inputs.run_id = agreement.run_id;
        self.found.inputs.params = agreement.params;
        self.found.outputs = outputs;
        let mut entries = own.into_iter().flatten().chain(elsewhere.into_iter().map(|(entry, _)| entry));
        Ok(entries.next())
    }

    fn add_baseline(&mut self, entry: Option<&Entry>) -> Result<()> {
        let spec = self.suite.output_spec();
        let recalled = self.found.inputs.recall.as_ref().and_then(|recall| recall.baseline.clone());
        if self.request.wants_last_passed() && recalled.is_none() {
            self.found.inputs.tables.push(None);
            return Ok(());
        }
        let given = recalled.as_deref().or(self.request.baseline.as_deref());
        let pinned = entry.filter(|_| given.is_none()).and_then(|entry| Some((entry, entry.suite.baseline.as_ref()?)));
        let default = self.suite.baseline.as_deref();
        let named = given.or(default.filter(|_| pinned.is_none()));
        if self.add_unstored("baseline", &spec, self.request.tables.baseline.as_ref(), named)? {
            return Ok(());
        }
        let Some(location) = locate(given, pinned, default)? else {
            self.found.inputs.tables.push(None);
            return Ok(());
        };
        let mut artifact = Artifact::find(std::slice::from_ref(&location), "baseline")?.remove(0);
        artifact.version = version_of(&artifact)?;
        let own_pin = if self.request.pin == PinPolicy::Ignore { None } else { artifact.read_pin()? };
        let own_pin = own_pin.filter(|pin| pin.table_version == artifact.version);
        let own_location = artifact.pin_location();
        let own = own_pin.as_ref().and_then(|pin| pin.suite_named(&self.suite.identity.name).or(pin.suites.first()));
        let own_listing = own.map(|own| Listing { pin: &own_location, files: &own.files });
        let listings = listing(pinned).into_iter().chain(own_listing).collect();
        self.add_files("baseline", vec![location], spec, &[Part { artifact, listings }]).map(drop)
    }

    fn add_source(&mut self, source: &Source, entry: Option<&Entry>) -> Result<()> {
        let mut spec = source.spec.clone();
        if let (Origin::History, Some(recall), Some(folder)) =
            (&source.origin, &self.found.inputs.recall, &self.request.history)
        {
            let runs = RecordTable::new(&folder.to_string_lossy(), recall.records());
            self.found.inputs.add(&source.name, spec, Arc::new(runs));
            return Ok(());
        }
        let given = self.request.sources.get(&source.name).map(Path::new);
        if self.add_unstored(&source.name, &spec, self.request.tables.sources.get(&source.name), given)? {
            return Ok(());
        }
        let pinned = entry.and_then(|entry| Some((entry, entry.suite.sources.get(&source.name)?)));
        let location = match &source.origin {
            Origin::Fixture(path) => Some(Location::Local(path.clone())),
            _ => locate(given, pinned, None)?,
        };
        let artifacts = match (location, &source.origin, self.found.outputs.first()) {
            (Some(location), ..) => Artifact::find(&[location], &format!("source {}", source.name))?,
            (None, Origin::Within(pattern), Some(output)) => vec![output.around(pattern)?],
            (None, Origin::View, Some(_)) => {
                let output = &self.found.inputs.table(OUTPUT).spec;
                spec.layout = output.layout.clone();
                spec.read.format = spec.read.format.or(output.read.format);
                spec.read.encoding = spec.read.encoding.or(output.read.encoding);
                self.found.outputs.clone()
            }
            (None, ..) => {
                self.found.inputs.tables.push(None);
                return Ok(());
            }
        };
        let listings = Vec::from_iter(listing(pinned.filter(|_| artifacts.len() == 1)));
        let locations = artifacts.iter().map(|artifact| artifact.location.clone()).collect();
        let parts: Vec<Part<'_>> =
            artifacts.into_iter().map(|artifact| Part { artifact, listings: listings.clone() }).collect();
        self.add_files(&source.name, locations, spec, &parts).map(drop)
    }

    /// Adds a table that was given as such, or a database, and says whether there was one.
    fn add_unstored(
        &mut self,
        name: &str,
        spec: &InputSpec,
        table: Option<&GivenTable>,
        path: Option<&Path>,
    ) -> Result<bool> {
        let table = match (table, path.and_then(DatabaseAddress::parse)) {
            (Some(GivenTable(table)), _) => table.clone(),
            #[cfg(feature = "databases")]
            (None, Some(address)) => super::database::open(&address, spec, self.suite, &self.found.inputs.params)?,
            #[cfg(not(feature = "databases"))]
            (None, Some(address)) => return Err(Error::not_built(address, "databases")),
            (None, None) => return Ok(false),
        };
        self.found.inputs.add(name, spec.clone(), table);
        Ok(true)
    }

    /// A pin picks the version only for a run that asks for the pinned output. Any other must not miss later commits.
    fn version_to_judge(&self, table: &Artifact, agreement: &Agreement<'_>) -> Result<Option<u64>> {
        let is_asked_for =
            |pin: &Pin| agreement.requires_pin() || pin.run_id.is_some() && pin.run_id == self.request.run_id;
        let pin = if self.request.pin == PinPolicy::Ignore { None } else { table.read_pin()? };
        match pin.filter(|pin| table.version.is_none() && is_asked_for(pin)) {
            Some(Pin { table_version: Some(version), .. }) => Ok(Some(version)),
            _ => version_of(table),
        }
    }

    fn add_files(
        &mut self,
        name: &str,
        locations: Vec<Location>,
        mut spec: InputSpec,
        parts: &[Part<'_>],
    ) -> Result<Search> {
        if let [Location::Spooled { name, .. }] = &locations[..]
            && name == "-"
        {
            spec.read.format = self.request.format_of_stdin()?.or(spec.read.format);
        }
        let searches = self.request.pin != PinPolicy::Ignore || self.heeds_other_pins;
        let pins_for = searches.then_some(self.suite.identity.name.as_str());
        let (table, search) = files::gate(locations.clone(), parts, &spec, pins_for)?;
        let named = match (table.version(), parts) {
            (Some(version), [part]) => vec![part.artifact.location.with_ending(&format!("@{version}"))],
            _ => locations,
        };
        self.found.locations.insert(self.found.inputs.tables.len(), named);
        self.found.inputs.add(name, spec, table);
        Ok(search)
    }
}

/// The version that is named or else the latest, if this is a Delta table.
fn version_of(artifact: &Artifact) -> Result<Option<u64>> {
    #[cfg(feature = "delta")]
    if artifact.version.is_none() && artifact.is_delta_table() {
        return crate::table::DeltaTable::latest_version(&artifact.location).map(Some);
    }
    Ok(artifact.version)
}

/// A view's paths start elsewhere in the output's documents, so neither can tell the other's redacted fields.
fn view_redactors(suite: &Definition) -> BTreeMap<usize, Redactor> {
    if suite.redactor().clear_all().is_some() {
        return BTreeMap::new();
    }
    let views = (FIRST_SOURCE..).zip(&suite.sources).filter(|(_, source)| matches!(source.origin, Origin::View));
    let mut tables: Vec<usize> = views.clone().map(|(table, _)| table).collect();
    if views.clone().any(|(_, view)| !view.spec.redact.is_empty()) {
        tables.extend([OUTPUT, BASELINE]);
    }
    tables.into_iter().map(|table| (table, Redactor::hiding_everything())).collect()
}

fn listing(pinned: Pinned<'_>) -> Option<Listing<'_>> {
    pinned.map(|(entry, input)| Listing { pin: &entry.location, files: &input.files })
}

/// The request comes first, then the pin, and then the suite.
fn locate(given: Option<&Path>, pinned: Pinned<'_>, default: Option<&Path>) -> Result<Option<Location>> {
    let from_pin = || pinned.and_then(|(entry, input)| Some(entry.folder.resolve(input.location.as_deref()?)));
    given.map(Location::parse).or_else(from_pin).or_else(|| default.map(Location::parse)).transpose()
}

fn refuse_undeclared(suite: &Definition, request: &Request) -> Result<()> {
    let tables = &request.tables;
    if request.outputs.is_empty() && tables.output.is_none() {
        return Err(Error::Usage("no output was named".into()));
    }
    let is_given_twice = tables.output.is_some() && !request.outputs.is_empty()
        || tables.baseline.is_some() && request.baseline.is_some()
        || tables.sources.keys().any(|name| request.sources.contains_key(name));
    if is_given_twice {
        return Err(Error::Usage("an input is given both as a path and as a table".into()));
    }
    if request.wants_last_passed() && request.history.is_none() {
        return Err(Error::Usage(
            "`last-passed` is found among the earlier runs; name their folder with --history".into(),
        ));
    }
    if request.history.is_some() && request.run_id.as_ref().is_some_and(|id| id.trim().is_empty()) {
        return Err(Error::Usage("the run id is empty, so each run would replace the last in the history".into()));
    }
    let is_stdin = |path: &PathBuf| path.as_os_str() == "-";
    let others = request.baseline.iter().chain(request.sources.values());
    let reads_stdin = matches!(&request.outputs[..], [only] if is_stdin(only)) || others.into_iter().any(is_stdin);
    if request.format_of_stdin()?.is_some() && !reads_stdin {
        return Err(Error::Usage("--stdin-format is for an input that is named as -, and none is".into()));
    }
    let params: Vec<&str> = suite.params.iter().map(|param| param.name.as_str()).collect();
    if let Some(name) = request.params.keys().find(|name| !params.contains(&name.as_str())) {
        return Err(Error::Usage(unknown("param", name, &params)));
    }
    let sources: Vec<&str> = suite.sources.iter().map(|source| source.name.as_str()).collect();
    for name in request.sources.keys().chain(tables.sources.keys()) {
        match suite.sources.iter().find(|source| source.name == *name) {
            None => return Err(Error::Usage(unknown("source", name, &sources))),
            Some(Source { origin: Origin::Fixture(_), .. }) => {
                return Err(Error::Usage(format!("the source {name} is a fixture, which is part of the suite")));
            }
            Some(Source { origin: Origin::History, .. }) => {
                return Err(Error::Usage(format!(
                    "the source {name} is the earlier runs; name their folder with --history"
                )));
            }
            Some(_) => {}
        }
    }
    Ok(())
}
