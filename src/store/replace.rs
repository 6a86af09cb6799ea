//! Replaces local files, so that a reader finds the old content or the new, never a part.

use std::fs::{self, File, Metadata, OpenOptions};
use std::io::{self, BufWriter, ErrorKind, Read, Write};
use std::path::Path;

use tempfile::{Builder, TempPath};

use super::local::{entry, is_pipe, parent, real, stat};
use super::{Change, Obstacle};

const DRAFT_PREFIX: &str = ".regcheck-";
/// Each round that an update loses is won by another.
const MAX_ROUNDS: usize = 1_000;

/// Replaces `path` in one step. Through a link, the file to replace is its target.
pub fn write_atomically(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    if is_pipe(path) {
        return write_buffered(&OpenOptions::new().write(true).open(path)?, write);
    }
    let target = real(path);
    Ok(draft(&target, write)?.persist(&target)?)
}

/// Takes away the content of a file that cannot be replaced. That needs no space on the disk.
pub fn discard(path: &Path) -> io::Result<()> {
    if !path.is_file() {
        return Ok(());
    }
    fs::remove_file(real(path)).or_else(|_| File::create(path).map(drop))
}

/// See [`super::Location::update`].
pub(super) fn update(path: &Path, change: &mut Change<'_>) -> io::Result<()> {
    let target = real(path);
    for _ in 0..MAX_ROUNDS {
        // NFS locks only a file that is open for writing, and another user's file may only be read.
        let opened = OpenOptions::new().read(true).write(true).open(&target).or_else(|_| File::open(&target));
        let is_done = match opened {
            Ok(_) if is_pipe(&target) => return Err(io::Error::other(Obstacle::Special)),
            Ok(old) => replace_locked(&old, &target, change)?,
            Err(cause) if cause.kind() == ErrorKind::NotFound => create(&target, change)?,
            Err(cause) => return Err(cause),
        };
        if is_done {
            return Ok(());
        }
    }
    Err(io::Error::other("others keep replacing it"))
}

/// False if another writer was first.
fn create(target: &Path, change: &mut Change<'_>) -> io::Result<bool> {
    let content = change(None).map_err(io::Error::other)?;
    match draft(target, |out| out.write_all(&content))?.persist_noclobber(target) {
        Ok(()) => Ok(true),
        Err(failure) if failure.error.kind() == ErrorKind::AlreadyExists => Ok(false),
        // Some mounted stores can only rename.
        Err(failure) => Ok(failure.path.persist(target).map(|()| true)?),
    }
}

/// False if another writer replaced the file while this one waited for the lock.
fn replace_locked(mut old: &File, target: &Path, change: &mut Change<'_>) -> io::Result<bool> {
    let _lock = Lock::wait_for(old);
    if stat(target)? != Some(entry(&old.metadata()?)) {
        return Ok(false);
    }
    let mut old_content = Vec::new();
    old.read_to_end(&mut old_content)?;
    let content = change(Some(&old_content)).map_err(io::Error::other)?;
    write_atomically(target, |out| out.write_all(&content))?;
    Ok(true)
}

/// Closing the file would not give the lock back while a fork of this process has a copy.
struct Lock<'f>(&'f File);

impl Lock<'_> {
    /// `None` on a file system that has no locks.
    fn wait_for(file: &File) -> Option<Lock<'_>> {
        file.lock().ok().map(|()| Lock(file))
    }
}

impl Drop for Lock<'_> {
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

/// Writes the next content of `target` beside it, with the same owner and mode.
fn draft(target: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<TempPath> {
    let folder = parent(target);
    let fill = |file: &File| {
        if let Ok(old) = fs::metadata(target) {
            copy_rights(&old, file)?;
        }
        write_buffered(file, write)
    };
    let mut builder = Builder::new();
    builder.prefix(DRAFT_PREFIX);
    #[cfg(target_os = "linux")]
    if let Some(file) = unnamed::create(&folder) {
        fill(&file)?;
        return Ok(builder.make_in(&folder, |name| unnamed::link(&file, name))?.into_temp_path());
    }
    let named = builder.make_in(&folder, |name| File::create_new(name)).map_err(|cause| match cause.kind() {
        ErrorKind::NotFound => io::Error::other("its folder does not exist"),
        _ => cause,
    })?;
    fill(named.as_file())?;
    Ok(named.into_temp_path())
}

fn copy_rights(old: &Metadata, file: &File) -> io::Result<()> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        // Only root can keep the owner, and only a member the group.
        let _ = fchown(file, None, Some(old.gid()));
        let _ = fchown(file, Some(old.uid()), None);
    }
    file.set_permissions(old.permissions())
}

fn write_buffered(file: &File, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut writer = BufWriter::with_capacity(1 << 16, file);
    write(&mut writer)?;
    writer.flush()
}

/// A file that has no name while it is written leaves nothing behind when the process is killed.
#[cfg(target_os = "linux")]
mod unnamed {
    use std::fs::File;
    use std::io;
    use std::os::fd::AsRawFd;
    use std::path::Path;

    use rustix::fs::{Advice, AtFlags, CWD, Mode, OFlags};

    const OWN_DESCRIPTORS: &str = "/proc/self/fd";

    /// `None` where the file system has no such files, or they could not be named later.
    pub fn create(folder: &Path) -> Option<File> {
        let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
        let descriptor = rustix::fs::open(folder, flags, Mode::from_raw_mode(0o666)).ok()?;
        Path::new(OWN_DESCRIPTORS).exists().then(|| File::from(descriptor))
    }

    pub fn link(file: &File, name: &Path) -> io::Result<()> {
        // Starts the write to disk. Otherwise ext4 does so in the rename, when a kill leaves the name behind.
        let _ = rustix::fs::fadvise(file, 0, None, Advice::DontNeed);
        let descriptor = format!("{OWN_DESCRIPTORS}/{}", file.as_raw_fd());
        Ok(rustix::fs::linkat(CWD, descriptor, CWD, name, AtFlags::SYMLINK_FOLLOW)?)
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn a_draft_has_no_name_that_a_kill_could_leave_behind() {
        let folder = tempfile::tempdir().unwrap();
        let target = folder.path().join("v.csv");
        fs::write(&target, "old").unwrap();
        let count_names = || fs::read_dir(folder.path()).unwrap().count();

        let write = |out: &mut dyn Write| {
            out.write_all(b"new")?;
            out.flush()?;
            assert_eq!(count_names(), 1);
            Ok(())
        };
        write_atomically(&target, write).unwrap();

        assert_eq!(fs::read_to_string(&target).unwrap(), "new");
        assert_eq!(count_names(), 1);
    }
}
