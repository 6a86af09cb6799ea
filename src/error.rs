//! Every way in which a run can end with no report.

use std::borrow::Cow;
use std::fmt;
use std::sync::LazyLock;

use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The result of anything that may end a run.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why there is no report. None of these is a pass.
#[derive(Clone, Debug, thiserror::Error, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Error {
    /// The empty result: the suite or an input is missing, incomplete or unreadable.
    #[error("not evaluated ({}): {}", .0.code, .0.message)]
    NotEvaluated(Reason),
    /// The suite is invalid. The text quotes the line and points at the column.
    #[error("{0}")]
    InvalidSuite(String),
    /// The request cannot be carried out as given.
    #[error("error: {0}")]
    Usage(String),
    /// A report, pin or temporary file cannot be written.
    #[error("error: {0}")]
    Write(String),
}

impl Error {
    /// The command's exit status for this error.
    pub fn exit_code(&self) -> u8 {
        match self {
            Error::NotEvaluated(_) => 3,
            Error::InvalidSuite(_) | Error::Usage(_) | Error::Write(_) => 2,
        }
    }

    /// For an input whose cargo feature was left out.
    pub(crate) fn not_built(place: impl std::fmt::Display, feature: &str) -> Error {
        Code::Unreadable
            .because(format!("{place}: this build cannot read it; build regcheck with `--features {feature}`"))
    }

    /// The empty result of a run that was given `limit` and took longer.
    pub fn timeout(limit: std::time::Duration) -> Error {
        Code::Timeout
            .because(format!("the run took longer than its --timeout of {}", humantime::format_duration(limit)))
    }

    /// What a report file says in place of a verdict.
    pub fn reason(&self) -> Reason {
        match self {
            Error::NotEvaluated(reason) => reason.clone(),
            other => Reason { code: Code::NotFinished, message: without_passwords(&other.to_string()).into() },
        }
    }

    /// An error of regcheck's own that ended the writing stays what it is.
    pub(crate) fn writing(place: impl fmt::Display, cause: std::io::Error) -> Error {
        cause.downcast().unwrap_or_else(|cause| Error::Write(format!("cannot write {place}: {cause}")))
    }

    pub(crate) fn temporary_file(cause: impl fmt::Display) -> Error {
        let folder = std::env::temp_dir();
        Error::Write(format!(
            "cannot use a temporary file in {}: {cause}; free some space, point TMPDIR elsewhere or raise --memory",
            folder.display()
        ))
    }
}

/// What made a result empty.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Reason {
    /// The kind of cause.
    pub code: Code,
    /// What was seen, and where.
    pub message: String,
}

/// The kinds of empty result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Code {
    /// The suite, or a file that it names, is absent or has no cases.
    SuiteMissing,
    /// The output, the baseline or a source is absent.
    OutputMissing,
    /// An input has no records.
    Empty,
    /// An input is cut short or still being written.
    Incomplete,
    /// An input cannot be opened, decoded or parsed, or passes a limit.
    Unreadable,
    /// A pin is required and there is none.
    PinMissing,
    /// The pin says something else.
    PinMismatch,
    /// The time ran out.
    Timeout,
    /// The run has not ended, was stopped, or ended in an error.
    NotFinished,
}

impl Code {
    pub(crate) fn because(self, message: impl Into<String>) -> Error {
        Error::NotEvaluated(Reason { code: self, message: without_passwords(&message.into()).into() })
    }
}

impl fmt::Display for Code {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// An address may be typed where no database is expected, and a message then quotes it as it would a path.
pub(crate) fn without_passwords(message: &str) -> Cow<'_, str> {
    static PASSWORD: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(:/+[^/\s:@]*:)[^/\s]*(@)|(?i:([?&;\s]password=))[^&;\s]+").expect("the pattern is valid")
    });
    PASSWORD.replace_all(message, "$1$3***$2")
}
