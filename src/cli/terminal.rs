//! Standard output, standard error and the progress bar.

use std::io::{self, IsTerminal, Write};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

use crate::report::words::printable_lines;
use crate::{Code, Error, Request, Result};

const TICK: Duration = Duration::from_millis(100);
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
    let _ = writeln!(io::stderr(), "{}", printable_lines(&error.to_string()));
    error.exit_code()
}

/// Runs `work` on a thread of its own, so that the timeout holds even while a read is stuck.
pub fn supervise<T: Send + 'static>(
    request: Request,
    work: impl FnOnce(&Request) -> Result<T> + Send + 'static,
) -> Result<T> {
    let (control, timeout, started) = (request.control.clone(), request.timeout, Instant::now());
    let (sender, receiver) = mpsc::channel();
    let thread = std::thread::Builder::new().stack_size(16 << 20).spawn(move || sender.send(work(&request)).is_ok());
    thread.map_err(|cause| Error::Usage(format!("cannot start a thread: {cause}")))?;
    let mut bar: Option<ProgressBar> = None;
    let outcome = loop {
        match (receiver.recv_timeout(TICK), timeout) {
            (Ok(outcome), _) => break outcome,
            (Err(RecvTimeoutError::Disconnected), _) => {
                break Err(Code::NotFinished.because("regcheck met an internal error"));
            }
            (_, Some(limit)) if started.elapsed() > limit + TICK => break Err(Error::timeout(limit)),
            _ if started.elapsed() > PATIENCE => {
                let (bar, (read, total)) = (bar.get_or_insert_with(progress_bar), control.progress());
                bar.set_length(total);
                bar.set_position(read);
            }
            _ => {}
        }
    };
    bar.iter().for_each(ProgressBar::finish_and_clear);
    outcome
}

/// It draws only if standard error is a terminal.
fn progress_bar() -> ProgressBar {
    let style = ProgressStyle::with_template("{wide_bar} {bytes}/{total_bytes} {elapsed}");
    ProgressBar::no_length().with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
}
