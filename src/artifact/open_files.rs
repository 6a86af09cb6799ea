//! Refuses files that a process is still writing.

use super::DataFile;
use crate::error::{Code, Result};

pub fn refuse(files: &[&DataFile]) -> Result<()> {
    match files.iter().find(|file| file.location.is_being_written()) {
        Some(file) => {
            Err(Code::Incomplete
                .because(format!("{}: a process holds it open for writing; close it first", file.location)))
        }
        None => Ok(()),
    }
}
