//! Where bytes lie: the file system, an object store, or a stream that was spooled.

mod bytes;
mod database;
mod local;
pub mod open_writers;
mod remote;
mod replace;

use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

pub use bytes::{Bytes, read_at};
pub use database::{DatabaseAddress, Vendor};
pub use local::{is_pipe, link_chain, real, with_slashes};
use remote::Remote;
pub use replace::{discard, write_atomically};

use crate::error::{Code, Error, Result};

#[derive(Clone, Debug)]
pub enum Location {
    Local(PathBuf),
    Remote(Remote),
    /// Standard input or a pipe. A stream is copied to a temporary file, so that it can be read more than once.
    Spooled {
        name: String,
        file: Arc<File>,
    },
}

/// Tells one state of a file from another.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stamp {
    pub size: u64,
    /// When it was last written, by the clock of the machine that holds it.
    pub modified: Option<SystemTime>,
    version: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Entry {
    File(Stamp),
    Folder,
    /// Something in a folder that cannot be read, and why. It matters only where it would be data.
    Unreadable(Obstacle),
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Obstacle {
    #[error("it is a pipe, a socket or a device")]
    Special,
    #[error("its name is not UTF-8; rename it")]
    Name,
    /// It cannot be looked into, so it may be a file or a folder.
    #[error("{0}")]
    Closed(String),
}

/// Makes a file's new content of its old. See [`Location::update`].
type Change<'c> = dyn FnMut(Option<&[u8]>) -> Result<Vec<u8>> + 'c;

impl Location {
    /// Reads a path, an `s3://`, `gs://` or `az://` URL, or `-`.
    pub fn parse(given: &Path) -> Result<Location> {
        let name = given.to_string_lossy().into_owned();
        if let Some(database) = DatabaseAddress::parse(given) {
            Err(Error::Usage(format!(
                "{database} is a database, which has no stored bytes, no pin and no folder; name it alone"
            )))
        } else if name == "-" {
            local::standard_input(name)
        } else if Location::is_url(given) {
            Remote::parse(&name).map(Location::Remote)
        } else if local::is_pipe(given) {
            let pipe = File::open(given).map_err(|cause| unreadable(&name, cause))?;
            local::spool(name, pipe)
        } else {
            Ok(Location::Local(given.to_owned()))
        }
    }

    pub fn is_url(given: &Path) -> bool {
        let scheme = given.to_str().and_then(|text| text.split_once("://")).map(|(scheme, _)| scheme);
        scheme.is_some_and(|scheme| scheme.len() > 1 && scheme.chars().all(|letter| letter.is_ascii_alphanumeric()))
    }

    pub fn name(&self) -> String {
        match self {
            Location::Local(path) => path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            Location::Remote(remote) => remote.name().to_owned(),
            Location::Spooled { name, .. } => name.clone(),
        }
    }

    /// What lies at a relative path, with `/` between its names, from this folder.
    pub fn join(&self, relative: &str) -> Location {
        match self {
            Location::Local(path) if path == Path::new(".") => Location::Local(relative.into()),
            Location::Local(path) => Location::Local(path.join(relative)),
            Location::Remote(remote) => Location::Remote(remote.join(relative)),
            Location::Spooled { .. } => Location::Local(relative.into()),
        }
    }

    pub fn parent(&self) -> Location {
        match self {
            Location::Local(path) => Location::Local(local::parent(path)),
            Location::Remote(remote) => Location::Remote(remote.join("..")),
            Location::Spooled { .. } => Location::Local(".".into()),
        }
    }

    /// `None` if nothing is here. A place that cannot be looked at is an error, never absent.
    pub fn stat(&self) -> Result<Option<Entry>> {
        match self {
            Location::Local(path) => local::stat(path),
            Location::Remote(remote) => remote.stat(),
            Location::Spooled { file, .. } => file.metadata().map(|metadata| Some(local::entry(&metadata))),
        }
        .map_err(|cause| unreadable(self, cause))
    }

    /// Everything in this folder, at any depth, by relative path.
    pub fn list(&self) -> Result<Vec<(String, Entry)>> {
        match self {
            Location::Local(path) => local::list(path),
            Location::Remote(remote) => remote.list(),
            Location::Spooled { .. } => Ok(Vec::new()),
        }
        .map_err(|cause| unreadable(self, cause))
    }

    /// The names directly in this folder, sorted.
    pub fn children(&self) -> Result<Vec<String>> {
        let names = match self {
            Location::Local(path) => local::children(path),
            Location::Remote(remote) => remote.children(),
            Location::Spooled { .. } => Ok(Vec::new()),
        };
        let mut names = names.map_err(|cause| unreadable(self, cause))?;
        names.sort();
        Ok(names)
    }

    pub fn open(&self, stamp: &Stamp) -> Result<Bytes> {
        Bytes::open(self, stamp)
    }

    /// The whole of a small file, or `None` if there is none.
    pub fn read(&self) -> Result<Option<Vec<u8>>> {
        if let Location::Remote(remote) = self {
            return remote.read().map_err(|cause| unreadable(self, cause));
        }
        let Some(Entry::File(stamp)) = self.stat()? else { return Ok(None) };
        let mut content = Vec::new();
        self.open(&stamp)?.stream().read_to_end(&mut content).map_err(|cause| unreadable(self, cause))?;
        Ok(Some(content))
    }

    /// Replaces a small file with what `change` makes of its content, which is `None` if there is no file.
    ///
    /// Of two updates at once, one sees the other's result. So `change` may be called again.
    pub fn update(&self, mut change: impl FnMut(Option<&[u8]>) -> Result<Vec<u8>>) -> Result<()> {
        let outcome = match self {
            Location::Local(path) => replace::update(path, &mut change),
            Location::Remote(remote) => remote.update(&mut change),
            Location::Spooled { .. } => Err(io::Error::other("it is a stream")),
        };
        outcome.map_err(|cause| Error::writing(self, cause))
    }

    /// The same for all paths that lead to one file. A pipe has none.
    pub fn identity(&self) -> Option<String> {
        match self {
            Location::Local(path) => local::identity(path),
            Location::Remote(remote) => Some(remote.identity()),
            Location::Spooled { name, .. } => local::identity(Path::new("/dev/stdin")).filter(|_| name == "-"),
        }
    }

    /// Opens the file of this machine that the bytes come from, if there is one.
    pub fn local_file(&self) -> Option<File> {
        match self {
            Location::Local(path) => File::open(path).ok(),
            Location::Spooled { name, .. } if name == "-" => local::redirected_input(),
            Location::Spooled { .. } | Location::Remote(_) => None,
        }
    }

    /// The path or URL that names this place.
    pub fn to_path(&self) -> PathBuf {
        match self {
            Location::Local(path) => path.clone(),
            other => other.to_string().into(),
        }
    }

    /// The file whose name is this one's, and then `ending`.
    pub fn with_ending(&self, ending: &str) -> Location {
        let Location::Local(path) = self else { return self.parent().join(&(self.name() + ending)) };
        let mut name = path.file_name().unwrap_or_default().to_owned();
        name.push(ending);
        Location::Local(path.with_file_name(name))
    }

    /// How to name this place from `folder`: relatively where both lie in one store.
    pub fn relative_to(&self, folder: &Location) -> String {
        match (self, folder) {
            (Location::Local(path), Location::Local(folder)) => local::relative(path, folder),
            (Location::Local(path), _) => {
                std::path::absolute(path).unwrap_or_else(|_| path.clone()).display().to_string()
            }
            (Location::Remote(remote), Location::Remote(folder)) => remote.relative_to(folder),
            _ => self.to_string(),
        }
    }

    /// The place that `relative_to` named.
    pub fn resolve(&self, named: &str) -> Result<Location> {
        let path = Path::new(named);
        if Location::is_url(path) || path.is_absolute() { Location::parse(path) } else { Ok(self.join(named)) }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Location::Local(path) => path.display().fmt(formatter),
            Location::Remote(remote) => remote.fmt(formatter),
            Location::Spooled { name, .. } => name.fmt(formatter),
        }
    }
}

fn unreadable(place: impl fmt::Display, cause: io::Error) -> Error {
    Code::Unreadable.because(format!("{place}: {cause}"))
}

impl Stamp {
    /// The part that is the same from every machine.
    pub fn portable(&self) -> (u64, &str) {
        (self.size, self.version.split(local::IDENTITY_MARK).next().unwrap_or_default())
    }
}
