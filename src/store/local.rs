//! The file system.

use std::fs::{self, Metadata};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Entry, Location, Stamp};
use crate::error::{Error, Result};

/// Parts the time of a file from its identity in a stamp.
pub const IDENTITY_MARK: char = '#';

pub fn entry(metadata: &Metadata) -> Entry {
    if metadata.is_dir() {
        return Entry::Folder;
    }
    if !metadata.is_file() {
        return Entry::Unreadable("it is a pipe, a socket or a device".into());
    }
    // A writer can set the time of the last write back, but not the time of the last change.
    #[cfg(unix)]
    let identity = {
        use std::os::unix::fs::MetadataExt;
        (metadata.ino(), metadata.ctime(), metadata.ctime_nsec())
    };
    #[cfg(not(unix))]
    let identity = metadata.created().ok();
    let modified = metadata.modified().ok();
    Entry::File(Stamp { size: metadata.len(), modified, version: format!("{modified:?}{IDENTITY_MARK}{identity:?}") })
}

pub fn identity(path: &Path) -> Option<String> {
    #[cfg(unix)]
    return fs::metadata(path).ok().filter(Metadata::is_file).map(|metadata| {
        use std::os::unix::fs::MetadataExt;
        format!("{}:{}", metadata.dev(), metadata.ino())
    });
    #[cfg(not(unix))]
    return fs::canonicalize(path).ok().map(|real| real.display().to_string());
}

pub fn stat(path: &Path) -> io::Result<Option<Entry>> {
    match fs::metadata(path) {
        Ok(metadata) => Ok(Some(entry(&metadata))),
        Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        Err(cause) => Err(cause),
    }
}

pub fn list(folder: &Path) -> io::Result<Vec<(String, Entry)>> {
    let mut entries = Vec::new();
    for found in walkdir::WalkDir::new(folder).min_depth(1).follow_links(true) {
        let (path, entry) = match found {
            Ok(found) => (found.path().to_owned(), listed_entry(found.path())),
            Err(cause) => match cause.path().filter(|path| *path != folder) {
                Some(path) => (path.to_owned(), unreadable_entry(path, cause.io_error())),
                None => return Err(cause.into()),
            },
        };
        let relative = path.strip_prefix(folder).unwrap_or(&path);
        let entry = match entry {
            Entry::File(_) if relative.to_str().is_none() => {
                Entry::Unreadable("its name is not UTF-8; rename it".into())
            }
            entry => entry,
        };
        entries.push((with_slashes(relative), entry));
    }
    Ok(entries)
}

fn listed_entry(path: &Path) -> Entry {
    fs::metadata(path).map_or_else(|cause| unreadable_entry(path, Some(&cause)), |metadata| entry(&metadata))
}

/// `cause` is `None` for a link that leads back to a folder above it.
fn unreadable_entry(path: &Path, cause: Option<&io::Error>) -> Entry {
    Entry::Unreadable(match cause {
        None => "it is a link to a folder that holds it".into(),
        Some(cause) if cause.kind() == ErrorKind::NotFound && path.is_symlink() => "it is a link to nothing".into(),
        Some(cause) => cause.to_string(),
    })
}

fn with_slashes(path: &Path) -> String {
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

pub fn parent(path: &Path) -> PathBuf {
    match path.parent() {
        _ if path.file_name().is_none() => path.join(".."),
        Some(parent) if parent != Path::new("") => parent.to_owned(),
        _ => ".".into(),
    }
}

pub fn relative(path: &Path, folder: &Path) -> String {
    let real = |path: &Path| fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    with_slashes(&pathdiff::diff_paths(real(path), real(folder)).unwrap_or_else(|| real(path)))
}

pub fn is_pipe(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|metadata| !metadata.is_file() && !metadata.is_dir())
}

pub fn spool(name: String, mut stream: impl Read) -> Result<Location> {
    let mut file = tempfile::tempfile().map_err(Error::temporary_file)?;
    io::copy(&mut stream, &mut file).map_err(Error::temporary_file)?;
    Ok(Location::Spooled { name, file: Arc::new(file) })
}

/// Linux refuses a read lease on a file that is open for writing. Any other failure means "cannot tell".
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
pub fn is_being_written(path: &Path) -> bool {
    use std::os::fd::AsRawFd;
    const F_SETSIG: libc::c_int = 10;

    let Ok(file) = fs::File::open(path) else { return false };
    // SAFETY: the descriptor is open, and these commands take an integer and touch no memory.
    let control = |command, argument: libc::c_int| unsafe { libc::fcntl(file.as_raw_fd(), command, argument) };
    // A broken lease sends SIGIO, which would end the process. SIGURG is ignored by default.
    if control(F_SETSIG, libc::SIGURG) != 0 {
        return false;
    }
    // Closing the file gives the lease back.
    control(libc::F_SETLEASE, libc::F_RDLCK) != 0 && io::Error::last_os_error().raw_os_error() == Some(libc::EAGAIN)
}

#[cfg(not(target_os = "linux"))]
pub fn is_being_written(_: &Path) -> bool {
    false
}
