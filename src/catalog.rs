//! A folder of suites, from which a pin picks one by its digest.

use std::path::{Path, PathBuf};

use crate::artifact::Artifact;
use crate::artifact::pin::{self, PinnedSuite};
use crate::artifact::pin_search::nearest_pin;
use crate::error::{Code, Error, Result};
use crate::report::Redactor;
use crate::store::Location;
use crate::suite::Suite;

pub struct Catalog {
    folder: PathBuf,
    pub suites: Vec<Suite>,
    /// Every file that is, or is named by, something that might be a suite.
    pub files: Vec<PathBuf>,
}

pub fn may_be_suite(path: &Path) -> bool {
    path.extension()
        .is_some_and(|ending| ["yaml", "yml", "json"].iter().any(|known| ending.eq_ignore_ascii_case(known)))
}

impl Catalog {
    /// Loads each suite at or under `folder`. Other files, such as includes and schemas, are passed over.
    pub fn load(folder: &Path) -> Result<Catalog> {
        if !folder.exists() {
            return Err(Code::SuiteMissing.because(format!("{}: it does not exist", folder.display())));
        }
        let mut catalog = Catalog { folder: folder.to_owned(), suites: Vec::new(), files: Vec::new() };
        let found = walkdir::WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter().flatten();
        for path in found.map(walkdir::DirEntry::into_path).filter(|path| may_be_suite(path) && path.is_file()) {
            let (suite, named) = Suite::load_and_list(&path);
            if let Ok(suite) = suite {
                catalog.suites.push(suite);
            }
            catalog.files.extend(named);
            catalog.files.push(path);
        }
        Ok(catalog)
    }

    pub fn find(&self, pin: &Location, pinned: &PinnedSuite) -> Result<&Suite> {
        if let Some(suite) = self.suites.iter().find(|suite| suite.identity().sha256 == pinned.sha256) {
            return Ok(suite);
        }
        let PinnedSuite { name, version, sha256, .. } = pinned;
        let folder = self.folder.display();
        Err(pin::mismatch(pin, format!("no valid suite in {folder} has the digest {sha256:.12} of {name} {version}")))
    }

    /// The one suite that this output is pinned to.
    pub fn pick(&self, outputs: &[PathBuf]) -> Result<Suite> {
        let named: Vec<String> = outputs.iter().map(|path| path.display().to_string()).collect();
        self.pinned_suite(outputs).map_err(|error| self.redactor().error(error, &named))
    }

    /// Hides what any of the suites redacts, for paths of which it is not yet known whose they are.
    pub fn redactor(&self) -> Redactor {
        self.suites.iter().map(|suite| suite.0.redactor()).collect()
    }

    fn pinned_suite(&self, outputs: &[PathBuf]) -> Result<Suite> {
        let Some(first) = outputs.first().filter(|path| path.as_os_str() != "-") else {
            return Err(Error::Usage("a folder of suites needs an output with a pin".into()));
        };
        let output = Artifact::find(&[Location::parse(first)?], "output")?.remove(0);
        let Some((pinned, pin)) = nearest_pin(&output)? else {
            let absent = output.pin_location();
            let folder = self.folder.display();
            let message = format!("{absent} does not exist, so nothing picks a suite from {folder}");
            return Err(Code::PinMissing.because(message));
        };
        let location = pinned.pin_location();
        let found: Vec<&Suite> = pin.suites.iter().filter_map(|pinned| self.find(&location, pinned).ok()).collect();
        match found.as_slice() {
            // This search fails again, and says which digest is missing.
            [] => self.find(&location, &pin.suites[0]).cloned(),
            [only] => Ok((*only).clone()),
            _ => Err(Error::Usage(format!(
                "{location} lists several suites in {}; name one of them, or use `regcheck sweep`",
                self.folder.display()
            ))),
        }
    }
}
