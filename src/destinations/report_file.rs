//! One report file, from before the run to its result.

use std::path::{Path, PathBuf};

use super::{Protected, replace};
use crate::error::{Code, Error, Reason, Result};
use crate::report::{Format, Report, Subject};

/// A report file that says `not_evaluated` until the result replaces it.
pub struct ReportFile {
    path: PathBuf,
    format: Format,
    subject: Subject,
}

impl ReportFile {
    pub fn start(path: &Path, subject: &Subject, protected: &mut Protected) -> Result<ReportFile> {
        let Some(format) = Format::of_path(path) else {
            let endings = ".json, .xml, .md, .html, .prom or .txt";
            return Err(Error::Usage(format!("{}: a report file ends in {endings}", path.display())));
        };
        protected.claim(path)?;
        let file = ReportFile { path: path.to_owned(), format, subject: subject.clone() };
        if !file.is_pipe() {
            file.write_empty(&ReportFile::not_finished())?;
        }
        Ok(file)
    }

    /// A pipe holds no old report, and a write to it waits for a reader.
    pub fn is_pipe(&self) -> bool {
        crate::store::is_pipe(&self.path)
    }

    pub fn not_finished() -> Reason {
        Reason { code: Code::NotFinished, message: "the run has not finished".into() }
    }

    /// Takes back an earlier run's report, while it is not known for sure what the inputs are.
    ///
    /// The arguments have to name the file as a report and as nothing else. Since they may be mistyped, a file that
    /// regcheck did not write is spared too.
    pub fn withdraw(path: &Path, reason: &Reason, subject: &Subject, protected: &Protected) {
        let Some(format) = Format::of_path(path) else { return };
        let is_report = || std::fs::read_to_string(path).is_ok_and(|text| format.could_have_written(&text));
        if path.is_file() && protected.objection_to(path).is_none() && is_report() {
            // The run is about to report an error of its own, or to write the file again.
            let _ = ReportFile { path: path.to_owned(), format, subject: subject.clone() }.write_empty(reason);
        }
    }

    pub fn finish(&self, outcome: &Result<Report>) -> Result<()> {
        match outcome {
            Ok(report) => replace(&self.path, &report.render(self.format)),
            Err(error) => self.write_empty(&error.reason()),
        }
    }

    fn write_empty(&self, reason: &Reason) -> Result<()> {
        replace(&self.path, &reason.render_about(&self.subject, self.format))
    }
}
