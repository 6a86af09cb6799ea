//! The file system.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Read, Seek};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Entry, Location, Obstacle, Stamp};
use crate::error::{Error, Result};

/// Parts the time of a file from its identity in a stamp.
pub const IDENTITY_MARK: char = '#';
/// As many as Linux follows.
const MAX_LINKS: usize = 40;

pub fn entry(metadata: &Metadata) -> Entry {
    if metadata.is_dir() {
        return Entry::Folder;
    }
    if !metadata.is_file() {
        return Entry::Unreadable(Obstacle::Special);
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
            Entry::File(_) if relative.to_str().is_none() => Entry::Unreadable(Obstacle::Name),
            entry => entry,
        };
        entries.push((with_slashes(relative), entry));
    }
    Ok(entries)
}

pub fn children(folder: &Path) -> io::Result<Vec<String>> {
    let mut names = Vec::new();
    for child in fs::read_dir(folder)? {
        names.push(child?.file_name().to_string_lossy().into_owned());
    }
    Ok(names)
}

fn listed_entry(path: &Path) -> Entry {
    fs::metadata(path).map_or_else(|cause| unreadable_entry(path, Some(&cause)), |metadata| entry(&metadata))
}

/// `cause` is `None` for a link that leads back to a folder above it.
fn unreadable_entry(path: &Path, cause: Option<&io::Error>) -> Entry {
    Entry::Unreadable(Obstacle::Closed(match cause {
        None => "it is a link to a folder that holds it".into(),
        Some(cause) if cause.kind() == ErrorKind::NotFound && path.is_symlink() => "it is a link to nothing".into(),
        Some(cause) => cause.to_string(),
    }))
}

pub fn with_slashes(path: &Path) -> String {
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

pub fn parent(path: &Path) -> PathBuf {
    match path.parent() {
        _ if path.file_name().is_none() => path.join(".."),
        Some(parent) if parent != Path::new("") => parent.to_owned(),
        _ => ".".into(),
    }
}

/// The path, and then each that it is a link to, whether or not the last exists.
pub fn link_chain(path: &Path) -> impl Iterator<Item = PathBuf> {
    let target = |link: &PathBuf| fs::read_link(link).ok().map(|target| parent(link).join(target));
    std::iter::successors(Some(path.to_owned()), target).take(MAX_LINKS)
}

/// The absolute path without links and dots, whether or not it exists.
pub fn real(path: &Path) -> PathBuf {
    if let Ok(real) = fs::canonicalize(path) {
        return real;
    }
    let last = link_chain(path).last().unwrap_or_default();
    let absolute = std::path::absolute(&last).unwrap_or(last);
    match absolute.ancestors().skip(1).find_map(|above| Some((above, fs::canonicalize(above).ok()?))) {
        Some((above, real_above)) => real_above.join(absolute.strip_prefix(above).unwrap_or(&absolute)),
        None => absolute,
    }
}

pub fn relative(path: &Path, folder: &Path) -> String {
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

/// Standard input, if it is a file and not a pipe.
pub fn redirected_input() -> Option<File> {
    #[cfg(unix)]
    let copy = std::os::fd::AsFd::as_fd(&io::stdin()).try_clone_to_owned();
    #[cfg(windows)]
    let copy = std::os::windows::io::AsHandle::as_handle(&io::stdin()).try_clone_to_owned();
    let file = File::from(copy.ok()?);
    file.metadata().ok()?.is_file().then_some(file)
}

/// A redirected file is read in place, so that a change to it shows.
pub fn standard_input(name: String) -> Result<Location> {
    let is_unread = |mut file: &File| file.stream_position().is_ok_and(|position| position == 0);
    match redirected_input() {
        Some(file) if is_unread(&file) => Ok(Location::Spooled { name, file: Arc::new(file) }),
        _ => spool(name, io::stdin().lock()),
    }
}
