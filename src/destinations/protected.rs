//! Keeps reports off the files that a run reads.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use crate::artifact::pin;
use crate::artifact::pin_search::nearest_pin;
use crate::artifact::{Artifact, Layout, Marker, delta, is_numbered_part};
use crate::catalog::{self, Catalog};
use crate::engine::Request;
use crate::error::{Error, Result};
use crate::report::Archive;
use crate::store::{DatabaseAddress, Location, real, with_slashes};
use crate::suite::Suite;

/// What a run reads, or would read next time. It is gathered as far as can be, even if the suite is invalid.
#[derive(Default)]
pub struct Protected {
    /// Files and folders, by their real paths.
    places: HashMap<PathBuf, Vec<Reading>>,
    /// A file has more names than links explain: in another letter case, or through another mount.
    identities: HashSet<String>,
    /// The real paths of the outputs that were named.
    outputs: Vec<PathBuf>,
    suite_folders: Vec<PathBuf>,
    /// The real path of the history, if it is on this machine.
    history: Option<PathBuf>,
}

/// How the files in a folder are picked.
struct Reading {
    layout: Layout,
    /// Where the folder lies in its input, if a link leads to it from there.
    within: PathBuf,
}

impl Protected {
    /// Loads the suite at `path`, or the one in that folder which the output's pin picks.
    pub fn load_suite(&mut self, path: &Path, outputs: &[PathBuf]) -> Result<Suite> {
        if path.is_dir() {
            return self.add_suites(path)?.pick(outputs);
        }
        let (suite, named) = Suite::load_and_list(path);
        self.add_paths(named.iter().map(PathBuf::as_path).chain([path]));
        suite
    }

    pub fn add_suites(&mut self, folder: &Path) -> Result<Catalog> {
        self.suite_folders.push(real(folder));
        let catalog = Catalog::load(folder)?;
        self.add_paths(catalog.files.iter().map(PathBuf::as_path));
        Ok(catalog)
    }

    /// Files, or folders that are read with no settings.
    pub fn add_paths<'p>(&mut self, paths: impl IntoIterator<Item = &'p Path>) {
        for path in paths {
            self.add(path, &[Layout::default()]);
        }
    }

    /// The same without a look into the folders, which may be slow.
    pub fn add_names<'p>(&mut self, paths: impl IntoIterator<Item = &'p Path>) {
        for path in paths {
            self.add_place(path, Path::new(""), &[Layout::default()]);
        }
    }

    /// The suite's files and all inputs, also those that only a pin or the suite names.
    pub fn add_run(&mut self, suite: Option<&Suite>, request: &Request) {
        let layouts = suite.map_or_else(|| vec![Layout::default()], layouts_of);
        let suite_files = suite.iter().flat_map(|suite| &suite.0.files);
        let suite_baseline = suite.and_then(|suite| suite.0.baseline.as_ref());
        self.add_paths(suite_files.map(PathBuf::as_path));
        for path in request.outputs.iter().chain(&request.baseline).chain(suite_baseline) {
            self.add(path, &layouts);
        }
        self.outputs.extend(request.outputs.iter().map(|path| real(path)));
        for path in request.sources.values() {
            self.add(path, &layouts);
            self.add_paths([path.as_path()]);
        }
        if let Some(folder) = &request.history {
            self.add_history(folder, &layouts);
        }
        let outputs: Vec<Location> = request.outputs.iter().filter_map(|path| without_reading(path)).collect();
        for output in Artifact::find(&outputs, "output").unwrap_or_default() {
            self.add_around(&output, &layouts);
        }
    }

    /// Any output that passed may become a baseline.
    fn add_history(&mut self, folder: &Path, layouts: &[Layout]) {
        if Location::is_url(folder) || self.history.replace(real(folder)).is_some() {
            return;
        }
        let archive = Archive::open(folder).into_iter().flat_map(|archive| archive.runs);
        for run in archive {
            if let Some(output) =
                run.report().filter(|report| report.passed()).and_then(|report| report.run.output.as_ref())
            {
                self.add_place(&folder.join(output), Path::new(""), layouts);
            }
        }
    }

    pub fn refuse_history_among_inputs(&self) -> Result<()> {
        let Some(folder) = &self.history else { return Ok(()) };
        let report = folder.join("report.json");
        if self.is_read(&report) || self.is_among_suites(&report) {
            let why = "its reports would next time be read as an input or a suite";
            return Err(Error::Usage(format!("will not keep the history in {}: {why}", folder.display())));
        }
        Ok(())
    }

    fn add_around(&mut self, output: &Artifact, layouts: &[Layout]) {
        if output.is_folder {
            self.add(&output.location.to_path(), layouts);
        }
        for layout in layouts {
            if let Marker::Named(marker) = &layout.marker {
                self.add(&output.folder().join(marker).to_path(), &[]);
            }
            if let Some(pattern) = layout.pattern.as_ref().filter(|_| !output.is_folder) {
                self.add(&output.folder().join(&pattern.to_string()).to_path(), layouts);
            }
        }
        let Ok(Some((pinned, pin))) = nearest_pin(output) else { return };
        for named in pin.inputs() {
            let path = pinned.folder().to_path().join(named);
            self.add(&path, layouts);
            self.add_paths([path.as_path()]);
        }
    }

    fn add(&mut self, path: &Path, layouts: &[Layout]) {
        self.add_place(path, Path::new(""), layouts);
        // A folder's data may lie anywhere behind its links.
        for found in walkdir::WalkDir::new(path).min_depth(1).follow_links(true) {
            let inner = match &found {
                Ok(entry) => entry.path(),
                Err(cause) => cause.path().unwrap_or(path),
            };
            let within = inner.strip_prefix(path).unwrap_or(inner);
            let may_be_link = found.as_ref().map_or(true, walkdir::DirEntry::path_is_symlink);
            if layouts.iter().any(|layout| layout.may_hold_data(&with_slashes(within))) {
                self.identities.extend(identity(inner));
                if may_be_link {
                    self.add_place(inner, within, layouts);
                }
            }
        }
    }

    fn add_place(&mut self, path: &Path, within: &Path, layouts: &[Layout]) {
        let path = &stored_at(path);
        let readings = layouts.iter().map(|layout| Reading { layout: layout.clone(), within: within.to_owned() });
        self.places.entry(real(path)).or_default().extend(readings);
        self.identities.extend(identity(path));
    }

    /// Refuses a destination that is protected, and protects it from being named twice.
    pub fn claim(&mut self, destination: &Path) -> Result<()> {
        if let Some(why) = self.objection_to(destination) {
            return Err(Error::Usage(format!("will not write {}: {why}", destination.display())));
        }
        // Not by identity, which a later file may inherit once this one is replaced.
        self.places.entry(real(destination)).or_default();
        Ok(())
    }

    pub fn objection_to(&self, destination: &Path) -> Option<&'static str> {
        if Location::is_url(destination) {
            return Some("reports are written to local files only");
        }
        // The destination may itself be a link that lies among the inputs.
        let folder = real(&Location::Local(destination.to_owned()).parent().to_path());
        let paths = [real(destination), folder.join(destination.file_name().unwrap_or_default())];
        let is_pin = |path: &PathBuf| pin::output_of(&with_slashes(path)).is_some();
        let is_input = identity(destination).is_some_and(|identity| self.identities.contains(&identity));
        if paths.iter().any(is_pin) {
            Some("this is the name of a pin")
        } else if paths.iter().any(|path| path.iter().any(|name| name == delta::LOG_FOLDER)) {
            Some("it lies in the log of a Delta table")
        } else if is_input || paths.iter().any(|path| self.is_read(path)) {
            Some("it is, or would next time be read as, an input or a file of the suite, or it is named twice")
        } else if paths.iter().any(|path| self.is_in_history(path)) {
            Some("it would be read as a run of the history, which keeps this run's report anyway")
        } else if is_pinned(destination) {
            Some("a pin lists it")
        } else if paths.iter().any(|path| self.is_sibling_part(path)) {
            Some("it is another part of the output")
        } else if paths.iter().any(|path| self.is_among_suites(path)) {
            Some("it would next time be read as a suite")
        } else {
            None
        }
    }

    fn is_read(&self, path: &Path) -> bool {
        let is_read_from = |folder: &Path| {
            let inside = path.strip_prefix(folder).unwrap_or(path);
            let mut readings = self.places.get(folder).into_iter().flatten();
            readings.any(|reading| reading.layout.includes(&with_slashes(&reading.within.join(inside))))
        };
        self.places.contains_key(path) || path.ancestors().skip(1).any(is_read_from)
    }

    /// Whether it is a numbered part beside one that is read. A glob after a flag that lacks its value names such a part.
    fn is_sibling_part(&self, path: &Path) -> bool {
        let is_part = |path: &Path| path.file_name().is_some_and(|name| is_numbered_part(&name.to_string_lossy()));
        let is_sibling = |input: &&PathBuf| input.parent() == path.parent() && input.extension() == path.extension();
        is_part(path) && self.outputs.iter().filter(is_sibling).any(|input| is_part(input))
    }

    fn is_in_history(&self, path: &Path) -> bool {
        path.parent() == self.history.as_deref() && path.extension().is_some_and(|ending| ending == "json")
    }

    fn is_among_suites(&self, path: &Path) -> bool {
        catalog::may_be_suite(path) && self.suite_folders.iter().any(|folder| path.starts_with(folder))
    }
}

/// A pinned file is some output's data, though this run may not read it.
fn is_pinned(path: &Path) -> bool {
    if !path.is_file() {
        return false;
    }
    let file = Artifact::at(Location::Local(path.to_owned()), false);
    nearest_pin(&file).is_ok_and(|pin| pin.is_some())
}

/// The file or folder of this machine that an input's name leads to.
fn stored_at(given: &Path) -> PathBuf {
    if given == Path::new("-") {
        return "/dev/stdin".into();
    }
    let database = DatabaseAddress::parse(given).and_then(|address| address.file().map(Path::to_owned));
    let table = || delta::versioned(&Location::Local(given.to_owned())).map(|(root, _)| root.to_path());
    database.or_else(table).unwrap_or_else(|| given.to_owned())
}

fn identity(path: &Path) -> Option<String> {
    Location::Local(path.to_owned()).identity()
}

/// The layouts of the output, and of the sources that lie within it.
fn layouts_of(suite: &Suite) -> Vec<Layout> {
    let of_sources = suite.0.sources.iter().map(|source| source.spec.layout.clone());
    let within = of_sources.filter(|layout| layout.pattern.is_some());
    within.chain([suite.0.output_spec().layout]).collect()
}

/// A stream can be read only once, and that is for the run to do.
fn without_reading(path: &Path) -> Option<Location> {
    if Location::is_url(path) {
        Location::parse(path).ok()
    } else {
        path.exists().then(|| Location::Local(path.to_owned()))
    }
}
