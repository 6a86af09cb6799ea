//! The `regcheck` command.

fn main() -> std::process::ExitCode {
    regcheck::cli::run(std::env::args_os()).into()
}
