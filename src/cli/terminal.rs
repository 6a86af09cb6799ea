//! Standard output, standard error and the progress bar.

use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

use crate::error::without_passwords;
use crate::report::words::printable_lines;
use crate::supervise::supervise;
use crate::{Error, Request, Result};

/// Shorter runs show no bar.
const PATIENCE: Duration = Duration::from_secs(1);

/// A reader that has left is no error, so the verdict's exit status stands.
pub fn print(text: &str) -> Result<()> {
    let mut out = io::stdout().lock();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::Write(format!("cannot write to standard output: {cause}")))
        }
        _ => Ok(()),
    }
}

pub fn wants_colour() -> bool {
    io::stdout().is_terminal() && anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never
}

/// Prints the error, and returns its exit status.
pub fn complain(error: &Error) -> u8 {
    let _ = writeln!(io::stderr(), "{}", printable_lines(&without_passwords(&error.to_string())));
    error.exit_code()
}

/// Supervises `work`, and shows how far it has read.
pub fn with_progress<T: Send + 'static>(
    request: &Request,
    work: impl FnOnce(&Request) -> Result<T> + Send + 'static,
) -> Result<T> {
    with_progress_in("{bytes}/{total_bytes}", request, work)
}

/// The same, where `amount` is a template of indicatif for how far it has come.
pub fn with_progress_in<T: Send + 'static>(
    amount: &str,
    request: &Request,
    work: impl FnOnce(&Request) -> Result<T> + Send + 'static,
) -> Result<T> {
    let started = Instant::now();
    let mut bar: Option<ProgressBar> = None;
    let draw = || {
        if started.elapsed() > PATIENCE {
            let (read, total) = request.control.progress();
            let bar = bar.get_or_insert_with(|| progress_bar(amount));
            bar.set_length(total);
            bar.set_position(read);
        }
    };
    let outcome = supervise(request, draw, work);
    if let Some(bar) = bar {
        bar.finish_and_clear();
    }
    outcome
}

/// It draws only if standard error is a terminal.
fn progress_bar(amount: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(&format!("{{wide_bar}} {amount} {{elapsed}}"));
    ProgressBar::no_length().with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
}
