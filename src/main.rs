//! The `regcheck` command.

fn main() -> std::process::ExitCode {
    survive_file_size_limit();
    regcheck::cli::run(std::env::args_os()).into()
}

/// Past `ulimit -f`, a write is then an error that takes the old report away, and does not end the process.
#[allow(unsafe_code)]
fn survive_file_size_limit() {
    // SAFETY: to ignore a signal installs no handler, and no other thread runs yet.
    #[cfg(unix)]
    unsafe {
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
    }
}
