//! The file system.

use std::fs::{self, Metadata};
use std::io::{self, BufWriter, ErrorKind, Read, Write};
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
    #[cfg(unix)]
    let identity = std::os::unix::fs::MetadataExt::ino(metadata);
    #[cfg(not(unix))]
    let identity = metadata.created().ok();
    Entry::File(Stamp {
        size: metadata.len(),
        version: format!("{:?}{IDENTITY_MARK}{identity:?}", metadata.modified().ok()),
    })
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
    let entries = walkdir::WalkDir::new(folder).min_depth(1).follow_links(true).into_iter().map(|found| {
        let found = found?;
        let relative = found.path().strip_prefix(folder).unwrap_or(found.path());
        Ok((with_slashes(relative), entry(&fs::metadata(found.path())?)))
    });
    entries.collect()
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

/// Replaces `path` in one step, so that a reader finds the old content or the new, never a part.
pub fn write_atomically(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    if is_pipe(path) {
        return write_buffered(&fs::OpenOptions::new().write(true).open(path)?, write);
    }
    // Through a link, the file to replace is its target.
    let path = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    let draft = builder.prefix(".regcheck-").tempfile_in(parent(&path)).map_err(without_draft_name)?;
    if let Ok(old) = fs::metadata(&path) {
        draft.as_file().set_permissions(old.permissions())?;
    }
    write_buffered(draft.as_file(), write)?;
    draft.persist(&path).map(drop).map_err(|failure| failure.error)
}

fn without_draft_name(cause: io::Error) -> io::Error {
    if cause.kind() == ErrorKind::NotFound {
        io::Error::other("its folder does not exist")
    } else {
        cause.kind().into()
    }
}

fn write_buffered(file: &fs::File, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut writer = BufWriter::with_capacity(1 << 16, file);
    write(&mut writer)?;
    writer.flush()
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
