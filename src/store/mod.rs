//! Where bytes lie: the file system, an object store, or a stream that was spooled.

mod local;
mod remote;

use std::fmt;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use local::write_atomically;
use remote::Remote;

use crate::error::{Code, Error, Result};

#[derive(Clone, Debug)]
pub enum Location {
    Local(PathBuf),
    Remote(Remote),
    /// Standard input or a pipe, copied to a temporary file so that it can be read more than once.
    Spooled {
        name: String,
        file: Arc<File>,
    },
}

/// Tells one state of a file from another.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stamp {
    pub size: u64,
    version: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Entry {
    File(Stamp),
    Folder,
}

impl Location {
    /// Reads a path, an `s3://`, `gs://` or `az://` URL, or `-`.
    pub fn parse(given: &Path) -> Result<Location> {
        let name = given.to_string_lossy().into_owned();
        if name == "-" {
            local::spool(name, io::stdin().lock())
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

    pub fn open(&self, stamp: &Stamp) -> Result<Bytes> {
        let handle = match self {
            Location::Local(path) => Handle::File(Arc::new(File::open(path).map_err(|cause| unreadable(self, cause))?)),
            Location::Remote(remote) => Handle::Object(remote.clone()),
            Location::Spooled { file, .. } => Handle::File(file.clone()),
        };
        Ok(Bytes { handle, stamp: stamp.clone(), offset: 0 })
    }

    /// The whole of a small file, or `None` if there is none.
    pub fn read(&self) -> Result<Option<Vec<u8>>> {
        let Some(Entry::File(stamp)) = self.stat()? else { return Ok(None) };
        let mut content = Vec::new();
        self.open(&stamp)?.stream().read_to_end(&mut content).map_err(|cause| unreadable(self, cause))?;
        Ok(Some(content))
    }

    /// Replaces the file in one step.
    pub fn write(&self, content: &[u8]) -> Result<()> {
        match self {
            Location::Local(path) => write_atomically(path, |file| file.write_all(content)),
            Location::Remote(remote) => remote.write(content),
            Location::Spooled { .. } => Err(io::Error::other("it is a stream")),
        }
        .map_err(|cause| Error::Write(format!("cannot write {self}: {cause}")))
    }

    /// The same for all paths that lead to one file. A pipe has none.
    pub fn identity(&self) -> Option<String> {
        match self {
            Location::Local(path) => local::identity(path),
            Location::Remote(remote) => Some(remote.to_string().replacen("s3a://", "s3://", 1)),
            Location::Spooled { name, .. } => local::identity(Path::new("/dev/stdin")).filter(|_| name == "-"),
        }
    }

    /// Whether some process holds the file open for writing, as far as can be told.
    pub fn is_being_written(&self) -> bool {
        matches!(self, Location::Local(path) if local::is_being_written(path))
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

/// An open file. Clones read from their own offsets.
#[derive(Clone)]
pub struct Bytes {
    handle: Handle,
    stamp: Stamp,
    offset: u64,
}

#[derive(Clone)]
enum Handle {
    File(Arc<File>),
    Object(Remote),
}

impl Bytes {
    pub fn size(&self) -> u64 {
        self.stamp.size
    }

    pub fn at(&self, offset: u64) -> Bytes {
        Bytes { offset, ..self.clone() }
    }

    /// A reader for one pass over the file, which asks an object store for large ranges.
    pub fn stream(self) -> Box<dyn Read + Send> {
        match self.handle {
            Handle::File(_) => Box::new(self),
            Handle::Object(_) => Box::new(io::BufReader::with_capacity(self.size().min(8 << 20) as usize, self)),
        }
    }
}

impl Read for Bytes {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = match &self.handle {
            Handle::File(file) => read_at(file, buffer, self.offset)?,
            Handle::Object(remote) => remote.read_at(&self.stamp, buffer, self.offset)?,
        };
        self.offset += count as u64;
        Ok(count)
    }
}

impl Seek for Bytes {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.offset = match to {
            SeekFrom::Start(offset) => offset,
            SeekFrom::Current(step) => self.offset.saturating_add_signed(step),
            SeekFrom::End(step) => self.size().saturating_add_signed(step),
        };
        Ok(self.offset)
    }
}

/// Reads at an offset, so that threads can share a file.
pub fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    #[cfg(unix)]
    return std::os::unix::fs::FileExt::read_at(file, buffer, offset);
    #[cfg(windows)]
    return std::os::windows::fs::FileExt::seek_read(file, buffer, offset);
}

impl Stamp {
    /// The part that is the same from every machine.
    pub fn portable(&self) -> (u64, &str) {
        (self.size, self.version.split(local::IDENTITY_MARK).next().unwrap_or_default())
    }
}
