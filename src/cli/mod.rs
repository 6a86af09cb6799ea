//! The command: arguments, the terminal and exit codes. It is public only so that the Python package can run it.

mod args;
mod audit;
mod import;
mod judge;
mod misuse;
mod sweep;
mod terminal;

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};

use args::{Cli, Command};
use clap::{CommandFactory, Parser};
use terminal::{print, with_progress};

use crate::ad_hoc::InputSettings;
use crate::error::without_passwords;
use crate::report::History;
use crate::report::words::printable;
use crate::{Error, Request, Result, Suite};

/// Runs the command, and returns its exit status.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let arguments: Vec<OsString> = arguments.into_iter().collect();
    match Cli::try_parse_from(&arguments) {
        Ok(cli) => dispatch(cli.command).unwrap_or_else(|error| terminal::complain(&error)),
        Err(error) => {
            // `--help` and `--version` come as errors too.
            if !error.use_stderr() {
                let _ = error.print();
                return 0;
            }
            let _ = write!(anstream::stderr(), "{}", without_passwords(&error.render().ansi().to_string()));
            misuse::withdraw_reports(&arguments);
            2
        }
    }
}

fn dispatch(command: Command) -> Result<u8> {
    match command {
        Command::Check(check) => judge::check(*check),
        Command::Diff(diff) => judge::diff(*diff),
        Command::Sweep(sweep) => sweep::run(&sweep),
        Command::Pin(options) => pin(options),
        Command::Lint { suites } => Ok(lint_all(&suites)),
        Command::Audit(options) => audit::run(*options),
        Command::Init { outputs, input } => {
            let settings = InputSettings::from_arguments(&input.settings);
            print(&crate::draft::with_settings(&Request { outputs, ..Request::default() }, &settings)?).map(|()| 0)
        }
        Command::Import { file, table } => import::run(&file, table.as_deref()),
        Command::History { reports, format } => {
            let history = History::load(&reports)?;
            let text = history.render(format).ok_or_else(|| Error::Usage("a history is text, json or html".into()))?;
            print(&text).map(|()| 0)
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "regcheck", &mut script);
            print(&String::from_utf8_lossy(&script)).map(|()| 0)
        }
    }
}

fn describe(suite: &Suite) -> String {
    let identity = suite.identity();
    printable(&format!("{} {} (digest {})", identity.name, identity.version, identity.sha256))
}

fn pin(options: args::Pin) -> Result<u8> {
    options.context.refuse_contradictions()?;
    let request = options.context.add_to(options.limits.request(vec![options.output]));
    let line = with_progress(&request, move |request| {
        let suite = Suite::load(&options.suite)?;
        let location = crate::pin(&suite, request, options.force)?;
        let shown = printable(&suite.0.redactor().file(&location.to_string_lossy()));
        Ok(format!("pinned {} in {shown}\n", describe(&suite)))
    })?;
    print(&line).map(|()| 0)
}

/// Lints every suite. The status is the lowest among those that fail.
fn lint_all(suites: &[PathBuf]) -> u8 {
    let mut statuses = Vec::new();
    for path in suites {
        if let Err(error) = lint(path) {
            statuses.push(terminal::complain(&error));
        }
    }
    statuses.into_iter().min().unwrap_or(0)
}

fn lint(path: &Path) -> Result<()> {
    let suite = Suite::load(path)?;
    let cases = crate::report::words::counted(suite.case_count() as u64, "case");
    print(&format!("{}: {}, {cases}\n", printable(&path.to_string_lossy()), describe(&suite)))
}
