//! The `regcheck` command.

fn main() -> std::process::ExitCode {
    survive_file_size_limit();
    keep_freed_memory();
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

/// glibc would hand each large Parquet page back to the system, and fault the next one in afresh. On embeddings, that
/// is a third of the time.
#[allow(unsafe_code)]
fn keep_freed_memory() {
    // SAFETY: these only set two thresholds of the allocator, and no other thread runs yet.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 32 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 64 << 20);
    }
}
