//! Object stores, behind blocking calls.

mod address;
mod bucket;
mod download;
mod errors;
mod listing;
mod transport;

use std::fmt;
use std::io::{self, ErrorKind};
use std::sync::Arc;

use object_store::path::Path;
use object_store::{ObjectStoreExt, PutMode, UpdateVersion};

use self::address::Address;
use self::bucket::Bucket;
pub use self::download::Download;
use super::Change;
use crate::error::{Code, Result};

/// Each conflict means that another writer got through, so this many can update one object at once.
const MAX_UPDATE_ATTEMPTS: usize = 50;

/// An object, or a prefix that stands for a folder.
#[derive(Clone, Debug)]
pub struct Remote {
    bucket: Arc<Bucket>,
    key: String,
}

/// A small object, and the version that it had when it was read.
struct Versioned {
    content: Vec<u8>,
    version: UpdateVersion,
}

impl Remote {
    pub fn parse(url: &str) -> Result<Remote> {
        let (address, key) = Address::parse(url)?;
        let bucket = Bucket::open(&address).map_err(|cause| Code::Unreadable.because(format!("{address}: {cause}")))?;
        let root = Remote { bucket, key: String::new() };
        Ok(root.join(key))
    }

    pub fn name(&self) -> &str {
        self.key.rsplit('/').next().unwrap_or_default()
    }

    pub fn join(&self, relative: &str) -> Remote {
        let mut names = Vec::new();
        for name in self.key.split('/').chain(relative.split('/')) {
            match name {
                "" | "." => {}
                ".." => _ = names.pop(),
                name => names.push(name),
            }
        }
        Remote { bucket: self.bucket.clone(), key: names.join("/") }
    }

    /// The same for all spellings of its URL.
    pub fn identity(&self) -> String {
        format!("{}/{}", self.bucket.address.canonical, self.key)
    }

    pub fn relative_to(&self, folder: &Remote) -> String {
        let in_one_bucket = self.bucket.address.canonical == folder.bucket.address.canonical;
        match pathdiff::diff_paths(format!("/{}", self.key), format!("/{}", folder.key)) {
            Some(relative) if in_one_bucket => relative.to_string_lossy().replace('\\', "/"),
            _ => self.to_string(),
        }
    }

    /// The client and the key, for a library that reads the bucket itself.
    #[cfg(feature = "delta")]
    pub fn client(&self) -> (Arc<dyn object_store::ObjectStore>, &str) {
        (self.bucket.store.clone(), &self.key)
    }

    /// An error of that client, in words that hold no credential.
    #[cfg(feature = "delta")]
    pub fn describe(&self, error: &object_store::Error) -> io::Error {
        errors::describe(error, &self.bucket.address)
    }

    fn path(&self) -> io::Result<Path> {
        Path::parse(&self.key).map_err(|_| io::Error::other("a key with a control character cannot be read; rename it"))
    }

    /// The whole of a small object in one request, or `None` if the store says that there is none.
    ///
    /// A denial has the kind `PermissionDenied`.
    pub fn read(&self) -> io::Result<Option<Vec<u8>>> {
        Ok(self.read_versioned()?.map(|object| object.content))
    }

    fn read_versioned(&self) -> io::Result<Option<Versioned>> {
        let path = self.path()?;
        let outcome = self.bucket.wait(async {
            let answer = self.bucket.store.get(&path).await?;
            let version = UpdateVersion { e_tag: answer.meta.e_tag.clone(), version: answer.meta.version.clone() };
            let content = answer.bytes().await?.into();
            Ok(Versioned { content, version })
        });
        match outcome {
            Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
            outcome => outcome.map(Some),
        }
    }

    /// Writes on condition that the object is still as it was read, and starts again if it is not.
    pub fn update(&self, change: &mut Change<'_>) -> io::Result<()> {
        for _ in 0..MAX_UPDATE_ATTEMPTS {
            let old = self.read_versioned()?;
            let old_content = old.as_ref().map(|old| old.content.as_slice());
            let new = change(old_content).map_err(io::Error::other)?;
            let mode = match old {
                None => PutMode::Create,
                Some(old) if old.version.e_tag.is_none() => PutMode::Overwrite,
                Some(old) => PutMode::Update(old.version),
            };
            match self.put(&new, mode) {
                Err(cause) if cause.kind() == ErrorKind::AlreadyExists => {}
                // Not every store has conditional writes.
                Err(cause) if cause.kind() == ErrorKind::Unsupported => return self.put(&new, PutMode::Overwrite),
                outcome => return outcome,
            }
        }
        Err(io::Error::other(format!(
            "others changed it during each of {MAX_UPDATE_ATTEMPTS} attempts; try again when they are done"
        )))
    }

    fn put(&self, content: &[u8], mode: PutMode) -> io::Result<()> {
        let path = self.path()?;
        let request = self.bucket.store.put_opts(&path, content.to_vec().into(), mode.into());
        match self.bucket.wait(request) {
            Ok(_) => Ok(()),
            Err(cause) if cause.kind() == ErrorKind::PermissionDenied => {
                Err(errors::write_denied(self.bucket.address.provider))
            }
            Err(cause) => Err(cause),
        }
    }
}

impl fmt::Display for Remote {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}", self.bucket.address, self.key)
    }
}
