//! Replaces local files, so that a reader finds the old content or the new, never a part.

use std::fs;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::Path;

use super::Change;
use super::local::{is_pipe, parent};

pub fn update(path: &Path, change: &mut Change<'_>) -> io::Result<()> {
    let old = fs::read(path).ok();
    let new = change(old.as_deref()).map_err(io::Error::other)?;
    write_atomically(path, |file| file.write_all(&new))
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
