//! Reads the bytes of one state of a file.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::sync::Arc;

use super::remote::Download;
use super::{Location, Stamp, unreadable};
use crate::error::Result;

/// An open file. Clones read from their own offsets.
#[derive(Clone)]
pub struct Bytes {
    handle: Handle,
    size: u64,
    offset: u64,
}

#[derive(Clone)]
enum Handle {
    File(Arc<File>),
    Object(Arc<Download>),
}

impl Bytes {
    pub(super) fn open(location: &Location, stamp: &Stamp) -> Result<Bytes> {
        let failed = |cause| unreadable(location, cause);
        let handle = match location {
            Location::Local(path) => Handle::File(Arc::new(File::open(path).map_err(failed)?)),
            Location::Remote(remote) => Handle::Object(Arc::new(Download::new(remote, stamp).map_err(failed)?)),
            Location::Spooled { file, .. } => Handle::File(file.clone()),
        };
        Ok(Bytes { handle, size: stamp.size, offset: 0 })
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    /// Whether a read at any offset is cheap.
    pub fn is_local(&self) -> bool {
        matches!(self.handle, Handle::File(_))
    }

    pub fn at(&self, offset: u64) -> Bytes {
        Bytes { offset, ..self.clone() }
    }

    /// A reader for one pass over the file, which fetches ahead from an object store.
    pub fn stream(self) -> Box<dyn Read + Send> {
        match self.handle {
            Handle::File(_) => Box::new(self),
            Handle::Object(download) => Box::new(download.stream(self.offset)),
        }
    }
}

impl Read for Bytes {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = match &self.handle {
            Handle::File(file) => read_at(file, buffer, self.offset)?,
            Handle::Object(download) => download.read_at(buffer, self.offset)?,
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
