//! The pin file: which suites apply to an output, and which bytes it had.

use std::cmp::Ordering;
use std::collections::{BTreeMap, HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::{Artifact, DataFile};
use crate::digest::{FileDigest, Hash};
use crate::error::{Code, Error, Result};
use crate::store::Location;

/// Format 1 is the same, with `sha256` on every file.
const FORMAT: u32 = 2;
pub const FOLDER_PIN: &str = "_pin.json";
pub const ENDING: &str = ".pin.json";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pin {
    format: u32,
    #[serde(deserialize_with = "Option::deserialize")]
    pub run_id: Option<String>,
    /// The version of a Delta table.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub table_version: Option<u64>,
    pub suites: Vec<PinnedSuite>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PinnedSuite {
    pub name: String,
    pub version: String,
    pub sha256: String,
    /// Only for a suite that uses `now()`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pinned_at: Option<String>,
    pub params: BTreeMap<String, String>,
    pub files: Vec<FileDigest>,
    #[serde(deserialize_with = "Option::deserialize")]
    pub baseline: Option<PinnedInput>,
    pub sources: BTreeMap<String, PinnedInput>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PinnedInput {
    /// Relative to the pin. A source that lies within the output has none.
    pub location: Option<String>,
    pub files: Vec<FileDigest>,
}

pub fn beside(file: &Location) -> Location {
    file.with_ending(ENDING)
}

/// The output that the file at this path is the pin of. The folder that the path starts from is the empty path.
pub fn output_of(path: &str) -> Option<&str> {
    if path == FOLDER_PIN {
        return Some("");
    }
    path.strip_suffix(ENDING).or_else(|| path.strip_suffix(FOLDER_PIN)?.strip_suffix('/'))
}

pub fn mismatch(pin: &Location, what: impl std::fmt::Display) -> Error {
    Code::PinMismatch.because(format!("{pin}: {what}"))
}

impl Artifact {
    pub fn at(location: Location, is_folder: bool) -> Artifact {
        Artifact { location, is_folder, version: None, named_parts: None, surroundings: None }
    }

    pub fn pin_location(&self) -> Location {
        if self.is_folder { self.location.join(FOLDER_PIN) } else { beside(&self.location) }
    }

    pub fn read_pin(&self) -> Result<Option<Pin>> {
        if matches!(self.location, Location::Spooled { .. }) { Ok(None) } else { Pin::read(&self.pin_location()) }
    }
}

impl Pin {
    pub fn new(run_id: Option<String>, table_version: Option<u64>, suite: PinnedSuite) -> Pin {
        Pin { format: FORMAT, run_id, table_version, suites: vec![suite] }
    }

    pub fn read(location: &Location) -> Result<Option<Pin>> {
        if let Location::Local(path) = location
            && path.is_symlink()
            && !path.exists()
        {
            return Err(mismatch(location, "the pin is a link to nothing"));
        }
        location.read()?.map(|bytes| Pin::parse(location, &bytes)).transpose()
    }

    pub fn parse(location: &Location, bytes: &[u8]) -> Result<Pin> {
        match serde_json::from_slice::<Pin>(bytes) {
            Ok(pin) if !(1..=FORMAT).contains(&pin.format) => {
                Err(mismatch(location, format!("pin format {} needs a newer regcheck", pin.format)))
            }
            Ok(pin) if pin.suites.is_empty() => Err(mismatch(location, "the pin is damaged: it lists no suite")),
            Ok(pin) if pin.files().any(|file| file.all().next().is_none()) => {
                Err(mismatch(location, "the pin is damaged: a file has no digest"))
            }
            Ok(pin) => Ok(pin),
            Err(cause) => Err(mismatch(location, format!("the pin is damaged at line {}", cause.line()))),
        }
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let text = serde_json::to_string_pretty(self).map_err(|cause| Error::Write(cause.to_string()))?;
        Ok((text + "\n").into_bytes())
    }

    pub fn suite_named(&self, name: &str) -> Option<&PinnedSuite> {
        self.suites.iter().find(|suite| suite.name == name)
    }

    /// The files of all suites, baselines and sources.
    pub fn files(&self) -> impl Iterator<Item = &FileDigest> {
        self.suites.iter().flat_map(PinnedSuite::all_files)
    }

    /// The baselines and sources that lie elsewhere, by their paths from the pin.
    pub fn inputs(&self) -> impl Iterator<Item = &str> {
        let inputs = self.suites.iter().flat_map(PinnedSuite::inputs);
        inputs.filter_map(|input| input.location.as_deref())
    }

    /// What `new` would change of what this pin already says.
    pub fn conflict_with(&self, new: &Pin) -> Option<String> {
        if self.run_id.is_some() && new.run_id.is_some() && self.run_id != new.run_id {
            return Some("it has another run id".into());
        }
        if self.table_version != new.table_version {
            return Some("it is for another version of the table".into());
        }
        let pairs = self.suites.iter().flat_map(|old| new.suites.iter().map(move |new| (old, new)));
        pairs.into_iter().find_map(|(old, new)| match old.name == new.name {
            _ if old.contradicts(new) => Some("it lists other bytes".into()),
            true if old.sha256 != new.sha256 => {
                Some(format!("it lists {} {} with another digest", old.name, old.version))
            }
            true if !new.says_the_same_as(old) => {
                Some(format!("it lists {} with other files, params, sources or baseline", old.name))
            }
            _ => None,
        })
    }

    /// `new`, along with whatever this pin says that still holds.
    pub fn merge(mut self, new: Pin) -> Pin {
        if self.table_version != new.table_version {
            return new;
        }
        for mut suite in new.suites {
            // Pinning the same again does not make an output younger or older.
            if let Some(old) =
                self.suite_named(&suite.name).filter(|old| old.sha256 == suite.sha256 && suite.says_the_same_as(old))
            {
                suite.pinned_at = old.pinned_at.clone();
            }
            let has_other_files = |old: &PinnedSuite| {
                old.contradicts(&suite) || old.name == suite.name && !are_same_files(&suite.files, &old.files)
            };
            if self.suites.iter().any(has_other_files) {
                self.run_id = None;
            }
            self.suites.retain(|old| old.name != suite.name && !old.contradicts(&suite));
            self.suites.push(suite);
        }
        self.suites.sort_by(|left, right| left.name.cmp(&right.name));
        Pin { format: FORMAT, run_id: new.run_id.or(self.run_id), ..self }
    }
}

/// `new` has to have been hashed by the functions of `old`, and perhaps by others too.
fn are_same_files(new: &[FileDigest], old: &[FileDigest]) -> bool {
    new.len() == old.len() && new.iter().zip(old).all(|(new, old)| new.path == old.path && new.confirms(old))
}

impl PinnedSuite {
    fn inputs(&self) -> impl Iterator<Item = &PinnedInput> {
        self.baseline.iter().chain(self.sources.values())
    }

    fn all_files(&self) -> impl Iterator<Item = &FileDigest> {
        self.files.iter().chain(self.inputs().flat_map(|input| &input.files))
    }

    pub fn keep_only(&mut self, hash: Hash) {
        let inputs = self.baseline.iter_mut().chain(self.sources.values_mut());
        for file in self.files.iter_mut().chain(inputs.flat_map(|input| &mut input.files)) {
            file.keep_only(hash);
        }
    }

    fn says_the_same_as(&self, old: &PinnedSuite) -> bool {
        let has_same_inputs =
            self.baseline.is_some() == old.baseline.is_some() && self.sources.keys().eq(old.sources.keys());
        let is_same_input = |(new, old): (&PinnedInput, &PinnedInput)| {
            new.location == old.location && are_same_files(&new.files, &old.files)
        };
        self.version == old.version
            && self.params == old.params
            && are_same_files(&self.files, &old.files)
            && has_same_inputs
            && self.inputs().zip(old.inputs()).all(is_same_input)
    }

    fn contradicts(&self, other: &PinnedSuite) -> bool {
        let own: HashMap<&str, &FileDigest> = self.files.iter().map(|file| (file.path.as_str(), file)).collect();
        other.files.iter().any(|file| own.get(file.path.as_str()).is_some_and(|own| own.contradicts(file)))
    }
}

/// Holds names and sizes against the pin, and returns the digests that each file must have.
pub fn expected_digests(
    pin: &Location,
    pinned: &[FileDigest],
    artifact: &Artifact,
    files: &[DataFile],
) -> Result<Vec<FileDigest>> {
    // A single file may be renamed together with its pin.
    let renamed = !artifact.is_folder && pinned.len() == 1;
    let present: HashSet<&str> = files.iter().map(|file| file.name.as_str()).collect();
    if let Some(gone) = pinned.iter().find(|digest| !renamed && !present.contains(digest.path.as_str())) {
        return Err(Code::Incomplete
            .because(format!("{}: {pin} lists {}, which is gone or was left out", artifact.location, gone.path)));
    }
    let by_name: HashMap<&str, &FileDigest> = pinned.iter().map(|digest| (digest.path.as_str(), digest)).collect();
    let hashes = files.iter().map(|file| {
        let digest = if renamed { pinned.first() } else { by_name.get(file.name.as_str()).copied() };
        let digest = digest.ok_or_else(|| mismatch(pin, format!("it does not list {}", file.location)))?;
        confirm_size(pin, digest, &file.location, file.stamp.size)?;
        Ok(digest.clone())
    });
    hashes.collect()
}

pub(super) fn confirm_size(pin: &Location, pinned: &FileDigest, file: &Location, size: u64) -> Result<()> {
    let sizes = || format!("{file} has {size} bytes, and {} were pinned", pinned.bytes);
    match size.cmp(&pinned.bytes) {
        Ordering::Less => Err(Code::Incomplete.because(format!("{pin}: {}", sizes()))),
        Ordering::Greater => Err(mismatch(pin, sizes())),
        Ordering::Equal => Ok(()),
    }
}
