//! Refuses an output whose names show that it is a table, or that a job has not finished writing it.

use super::writers::{self, Meaning};
use super::{Entries, split_name};
use crate::error::{Code, Error, Result};
use crate::store::Location;

/// Looks at everything in an output folder, whether or not it would be data.
pub fn refuse_signs(folder: &Location, entries: &Entries) -> Result<()> {
    if let Some(format) = entries.keys().find_map(|path| table_format(path)) {
        return Err(is_table(folder, format));
    }
    for path in entries.keys() {
        let (_, name) = split_name(path);
        if let Some(sign) = writers::sign(name) {
            return Err(in_progress(folder, path, sign.writer));
        }
    }
    Ok(())
}

/// What lies in a staging folder is one task's share of the work, and may never be committed.
pub fn refuse_staged(output: &Location) -> Result<()> {
    let mut place = match output {
        Location::Local(path) => Location::Local(path.canonicalize().unwrap_or_else(|_| path.clone())),
        Location::Remote(_) => output.clone(),
        Location::Spooled { .. } => return Ok(()),
    };
    while !place.name().is_empty() {
        let name = place.name();
        if let Some(staging) = Meaning::Staging.read(&name) {
            return Err(Code::Incomplete.because(format!(
                "{output}: it lies in {name}, where {} keeps what it has not committed; check the job's final \
                 output, or move this out of there",
                staging.writer
            )));
        }
        place = place.parent();
    }
    Ok(())
}

fn table_format(path: &str) -> Option<&'static str> {
    let (folder, name) = split_name(path);
    if folder.ends_with("metadata/") && name.ends_with(".metadata.json") {
        return Some("Iceberg");
    }
    Meaning::TableLog.read(name).map(|log| log.writer)
}

pub fn is_table(folder: &Location, format: &str) -> Error {
    let cause = match format {
        "Delta" => "this holds, or is part of, a Delta table; name the table's own folder, and nothing else".to_owned(),
        "Iceberg" => {
            "this is an Iceberg table; check it from Python with PyIceberg, as `regcheck.check(suite, table.scan())`"
                .to_owned()
        }
        _ => format!("this is a {format} table; check a Spark DataFrame of it, or export one snapshot as plain files"),
    };
    Code::Unreadable.because(format!("{folder}: {cause}"))
}

pub fn in_progress(folder: &Location, path: &str, writer: &str) -> Error {
    Code::Incomplete.because(format!(
        "{folder}: it holds {path}, so {writer} is still writing it or has died; wait for the job, or run it again \
         and delete what the dead one left"
    ))
}
