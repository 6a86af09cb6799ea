//! A temporary folder in which tests write files and run the command.

use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

/// A folder that goes away with the test.
pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Folder {
        Folder(tempfile::tempdir().unwrap())
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path
    }

    /// Runs a shell command here, with `regcheck` on the path.
    pub fn shell(&self, command: &str) -> Output {
        let binaries = Path::new(env!("CARGO_BIN_EXE_regcheck")).parent().unwrap();
        let mut bash = Command::new("bash");
        bash.env("PATH", format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap()));
        bash.env("REPO", env!("CARGO_MANIFEST_DIR")).env("SHARED", concat!(env!("CARGO_MANIFEST_DIR"), "/../shared"));
        bash.args(["-ec", command]).current_dir(self.path()).stdin(Stdio::null()).output().unwrap()
    }
}
