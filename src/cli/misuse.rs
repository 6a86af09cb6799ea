//! Takes back the reports that a command line names, when it cannot be parsed.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use clap::CommandFactory;
use clap_lex::{OsStrExt, RawArgs};

use super::args::Cli;
use crate::destinations::{Protected, ReportFile, ReportFolder};
use crate::report::Subject;
use crate::{Code, Reason};

/// The arguments by what they are for. Any that is no destination may be an input.
#[derive(Default)]
struct Arguments {
    reports: Vec<PathBuf>,
    report_folders: Vec<PathBuf>,
    others: Vec<PathBuf>,
}

pub fn withdraw_reports(arguments: &[OsString]) {
    if arguments.get(1).is_some_and(|command| writes_no_reports(command)) {
        return;
    }
    let arguments = Arguments::sort(arguments);
    let reason = Reason { code: Code::NotFinished, message: "the command's arguments were wrong".into() };
    if !arguments.reports.is_empty() {
        let mut protected = Protected::default();
        protected.add_paths(arguments.others.iter().map(PathBuf::as_path));
        for path in &arguments.reports {
            ReportFile::withdraw(path, &reason, &Subject::default(), &protected);
        }
    }
    for folder in &arguments.report_folders {
        ReportFolder::withdraw_all(folder, &reason);
    }
}

fn writes_no_reports(command: &OsStr) -> bool {
    let cli = Cli::command();
    let is_destination = |argument: &clap::Arg| matches!(argument.get_long(), Some("report" | "report-dir"));
    cli.find_subcommand(command).is_some_and(|command| !command.get_arguments().any(is_destination))
}

impl Arguments {
    fn sort(arguments: &[OsString]) -> Arguments {
        let mut sorted = Arguments::default();
        let raw = RawArgs::new(arguments.iter().skip(1));
        let mut cursor = raw.cursor();
        while let Some(argument) = raw.next(&mut cursor) {
            match argument.to_long() {
                _ if argument.is_escape() => sorted.others.extend(raw.remaining(&mut cursor).map(PathBuf::from)),
                Some((Ok("report"), value)) => {
                    sorted.reports.extend(value.or_else(|| raw.next_os(&mut cursor)).map(PathBuf::from))
                }
                Some((Ok("report-dir"), value)) => {
                    sorted.report_folders.extend(value.or_else(|| raw.next_os(&mut cursor)).map(PathBuf::from));
                }
                Some((_, value)) => value.into_iter().for_each(|value| sorted.add_other(value)),
                None => sorted.add_other(argument.to_value_os()),
            }
        }
        sorted
    }

    /// A source is given as `NAME=PATH`.
    fn add_other(&mut self, value: &OsStr) {
        self.others.push(value.into());
        self.others.extend(value.split_once("=").map(|(_, path)| path.into()));
    }
}
