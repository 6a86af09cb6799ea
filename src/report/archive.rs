//! Stored JSON reports, and the folder in which `--history` keeps one for each run.
//!
//! A report's name starts with the time of its first check, so the names are in the order of the runs. No file is shared
//! between runs, so any number can write at once.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::path::Path;

use jiff::civil::DateTime;
use serde::Deserialize;

use super::{EmptyResult, FORMAT, Report};
use crate::error::{Error, Reason, Result};
use crate::store::Location;
use crate::value::Time;

const ENDING: &str = ".json";

pub struct Archive {
    pub folder: Location,
    /// Oldest first.
    pub runs: Vec<KeptRun>,
    /// Each file that is no report, and why.
    pub damaged: Vec<String>,
}

pub struct KeptRun {
    /// Its file.
    pub name: String,
    result: Stored,
}

enum Stored {
    Evaluated(Box<Report>),
    Empty(EmptyResult),
}

impl KeptRun {
    /// The error says what is wrong with the bytes.
    pub fn parse(name: &str, bytes: &[u8]) -> Result<KeptRun, String> {
        #[derive(Deserialize)]
        struct Head {
            format: u32,
            verdict: String,
        }
        let no_report =
            |cause: serde_json::Error| format!("it is not a JSON report of regcheck (line {})", cause.line());
        let head: Head = serde_json::from_slice(bytes).map_err(no_report)?;
        if !(1..=FORMAT).contains(&head.format) {
            return Err(format!("report format {} needs a newer regcheck", head.format));
        }
        let result = if head.verdict == "not_evaluated" {
            serde_json::from_slice(bytes).map(Stored::Empty)
        } else {
            serde_json::from_slice(bytes).map(Stored::Evaluated)
        };
        Ok(KeptRun { name: name.to_owned(), result: result.map_err(no_report)? })
    }

    pub fn outcome(&self) -> Result<&Report, &Reason> {
        match &self.result {
            Stored::Evaluated(report) => Ok(report),
            Stored::Empty(empty) => Err(&empty.reason),
        }
    }

    pub fn report(&self) -> Option<&Report> {
        self.outcome().ok()
    }

    pub fn suite(&self) -> Option<&String> {
        match &self.result {
            Stored::Evaluated(report) => Some(&report.suite.name),
            Stored::Empty(empty) => empty.subject.as_ref()?.suite.as_ref(),
        }
    }

    pub fn id(&self) -> Option<&String> {
        match &self.result {
            Stored::Evaluated(report) => report.run.id.as_ref(),
            Stored::Empty(empty) => empty.subject.as_ref()?.run_id.as_ref(),
        }
    }

    /// In UTC, if regcheck named its file.
    pub fn checked_at(&self) -> Option<DateTime> {
        DateTime::strptime("%Y-%m-%dT%H%M%S.", self.name.get(..18)?).ok()
    }

    /// Its run id. Failing that, the time and the output where regcheck named its file, and otherwise that file.
    pub fn label(&self) -> String {
        let output = match &self.result {
            Stored::Evaluated(report) => report.inputs.first().map(|input| &input.location),
            Stored::Empty(empty) => empty.subject.as_ref().and_then(|subject| subject.output.as_ref()),
        };
        match (self.id(), self.checked_at(), output) {
            (Some(id), ..) => id.clone(),
            (None, Some(time), Some(output)) => format!("{} {output}", time.strftime("%Y-%m-%d %H:%M")),
            (None, ..) => self.name.clone(),
        }
    }
}

impl Archive {
    /// A bucket has no empty folders, so there any place will do.
    fn folder(path: &Path) -> Result<Location> {
        if !Location::is_url(path) && !path.is_dir() {
            let advice = "the history is a folder that exists; to start one, create it";
            return Err(Error::Usage(format!("{}: {advice}", path.display())));
        }
        Location::parse(path)
    }

    pub fn open(path: &Path) -> Result<Archive> {
        let folder = Archive::folder(path)?;
        let mut names = folder.children()?;
        names.retain(|name| name.ends_with(ENDING) && !name.starts_with('.'));
        names.sort_by(|one, other| natord::compare(one, other));

        let mut runs = Vec::new();
        let mut damaged = Vec::new();
        for name in names {
            let file = folder.join(&name);
            match file.read() {
                Ok(Some(bytes)) => match KeptRun::parse(&name, &bytes) {
                    Ok(run) => runs.push(run),
                    Err(cause) => damaged.push(format!("{file}: {cause}")),
                },
                Ok(None) => damaged.push(format!("{file}: it is no plain file")),
                Err(error) => damaged.push(error.reason().message),
            }
        }
        Ok(Archive { folder, runs: without_repeats(runs), damaged })
    }

    /// Adds a report, or puts it in the place of the one with this name.
    pub fn store(path: &Path, replaces: Option<String>, json: &str) -> Result<()> {
        let file = Archive::folder(path)?.join(&replaces.unwrap_or_else(new_name));
        file.update(|_| Ok(json.as_bytes().to_vec()))
    }
}

/// Two checks of one run at the same time each leave a report. The later counts.
fn without_repeats(mut runs: Vec<KeptRun>) -> Vec<KeptRun> {
    let mut seen = HashSet::new();
    runs.reverse();
    runs.retain(|run| run.id().is_none_or(|id| seen.insert((run.suite().cloned(), id.clone()))));
    runs.reverse();
    runs
}

fn new_name() -> String {
    let time = Time::now().civil().unwrap_or_default();
    let random = RandomState::new().hash_one(std::process::id()) as u32;
    format!("{}Z-{random:08x}{ENDING}", time.strftime("%Y-%m-%dT%H%M%S.%6f"))
}
