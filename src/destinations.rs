//! Keeps reports off the files that a run reads.

use std::path::{Path, PathBuf};

use crate::artifact::{Artifact, Layout, Marker, pin};
use crate::catalog::{self, Catalog};
use crate::engine::Request;
use crate::error::{Error, Result};
use crate::store::Location;
use crate::suite::Suite;

/// What a run reads, or would read next time. It is gathered as far as can be, even if the suite is invalid.
#[derive(Default)]
pub struct Protected {
    /// Files, and folders with the layouts by which they are read.
    inputs: Vec<(PathBuf, Vec<Layout>)>,
    suite_folders: Vec<PathBuf>,
}

/// The path without links and dots, whether or not it exists.
fn real(path: &Path) -> PathBuf {
    let absolute = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    match (absolute.canonicalize(), absolute.parent(), absolute.file_name()) {
        (Ok(real), ..) => real,
        (_, Some(parent), Some(name)) => real(parent).join(name),
        _ => absolute,
    }
}

impl Protected {
    /// Loads the suite at `path`, or the one in that folder which the output's pin picks.
    pub fn load_suite(&mut self, path: &Path, outputs: &[PathBuf]) -> Result<Suite> {
        if path.is_dir() {
            return self.add_suites(path)?.pick(outputs);
        }
        let (suite, named) = Suite::load_and_list(path);
        named.iter().map(PathBuf::as_path).chain([path]).for_each(|file| self.add(file, &[Layout::default()]));
        suite
    }

    pub fn add_suites(&mut self, folder: &Path) -> Result<Catalog> {
        self.suite_folders.push(real(folder));
        let catalog = Catalog::load(folder)?;
        catalog.files.iter().for_each(|file| self.add(file, &[Layout::default()]));
        Ok(catalog)
    }

    fn add(&mut self, path: &Path, layouts: &[Layout]) {
        self.inputs.push((real(if path == Path::new("-") { Path::new("/dev/stdin") } else { path }), layouts.to_vec()));
    }

    pub fn add_inputs(&mut self, suite: Option<&Suite>, request: &Request) {
        let layouts: Vec<Layout> = match suite {
            Some(Suite(suite)) => suite
                .sources
                .iter()
                .map(|source| source.spec.layout.clone())
                .filter(|layout| layout.pattern.is_some())
                .chain([suite.output_spec().layout])
                .collect(),
            None => vec![Layout::default()],
        };
        request.outputs.iter().chain(&request.baseline).for_each(|path| self.add(path, &layouts));
        request.sources.values().for_each(|path| self.add(path, &[Layout::default()]));
        let local =
            request.outputs.iter().filter(|path| !Location::is_url(path)).map(|path| [Location::Local(path.clone())]);
        for output in local.flat_map(|location| Artifact::find(&location, "output")).flatten() {
            let pinned = output.read_pin().into_iter().flatten().flat_map(|pin| pin.suites);
            let elsewhere = pinned
                .flat_map(|suite| suite.baseline.into_iter().chain(suite.sources.into_values()))
                .filter_map(|input| input.location);
            let markers = layouts
                .iter()
                .filter_map(|layout| if let Marker::Named(name) = &layout.marker { Some(name.clone()) } else { None });
            let beside = layouts
                .iter()
                .filter_map(|layout| layout.pattern.as_ref().filter(|_| !output.is_folder))
                .map(ToString::to_string);
            elsewhere
                .chain(markers)
                .chain(beside)
                .for_each(|name| self.add(Path::new(&output.folder().join(&name).to_string()), &layouts));
            if output.is_folder {
                self.add(Path::new(&output.location.to_string()), &layouts);
            }
        }
    }

    /// Refuses a destination that is protected, and protects it from being named twice.
    pub fn claim(&mut self, destination: &Path) -> Result<()> {
        let path = real(destination);
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_read = |(input, layouts): &(PathBuf, Vec<Layout>)| match path.strip_prefix(input) {
            Ok(inside) => {
                inside == Path::new("") || layouts.iter().any(|layout| layout.includes(&inside.to_string_lossy()))
            }
            Err(_) => false,
        };
        let why = if Location::is_url(destination) {
            "reports are written to local files only"
        } else if name == pin::FOLDER_PIN || name.ends_with(pin::ENDING) {
            "this is the name of a pin"
        } else if self.inputs.iter().any(is_read) {
            "it is, or would next time be read as, an input or a file of the suite, or it is named twice"
        } else if catalog::may_be_suite(&path) && self.suite_folders.iter().any(|folder| path.starts_with(folder)) {
            "it would next time be read as a suite"
        } else {
            self.add(destination, &[]);
            return Ok(());
        };
        Err(Error::Usage(format!("will not write {}: {why}", destination.display())))
    }
}
