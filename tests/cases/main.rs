//! Makes a test of each case in the TOML files of this folder, named `FILE: case name`.

mod case;
#[path = "../all/folder.rs"]
mod folder;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use case::Case;
use libtest_mimic::{Arguments, Trial};
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct CaseFile {
    case: Vec<Case>,
}

fn case_files() -> Vec<PathBuf> {
    let entries = std::fs::read_dir("tests/cases").unwrap();
    let mut paths: Vec<PathBuf> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|ending| ending == "toml"));
    paths.sort();
    paths
}

fn trials(path: &Path) -> Vec<Trial> {
    let text = std::fs::read_to_string(path).unwrap();
    let file: CaseFile = toml::from_str(&text).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    let stem = path.file_stem().unwrap().display();
    let has_public_data = Path::new("../shared").is_dir();
    let mut trials = Vec::new();
    for case in file.case {
        let name = format!("{stem}: {}", case.name);
        let is_ignored = case.needs_public_data() && !has_public_data;
        let trial = Trial::test(name, move || Ok(case.run()?));
        trials.push(trial.with_ignored_flag(is_ignored));
    }
    trials
}

fn main() -> ExitCode {
    let trials = case_files().iter().flat_map(|path| trials(path)).collect();
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
