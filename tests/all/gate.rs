//! The gate and the destinations, through the library.

use std::fs::{self, File};
use std::io::Write;

use regcheck::{Code, Error, Job, Request};

use crate::support::{Folder, check, suite};

#[test]
#[cfg(unix)]
fn a_rewrite_that_keeps_size_and_time_is_a_change() {
    use std::os::unix::fs::MetadataExt;
    let folder = Folder::new();
    let output = folder.write("out.csv", "x\n0\n");
    let job = Job::new(&suite("", "- {id: a, each: x > 0}"), &Request::new(&output)).unwrap();

    let before = fs::metadata(&output).unwrap();
    let mut file = File::options().write(true).open(&output).unwrap();
    file.write_all(b"x\n1\n").unwrap();
    // The file system's clock moves in steps.
    loop {
        file.set_modified(before.modified().unwrap()).unwrap();
        if file.metadata().unwrap().ctime_nsec() != before.ctime_nsec() {
            break;
        }
    }
    drop(file);
    assert_eq!(job.run().unwrap_err().reason().code, Code::Incomplete);
}

#[test]
#[cfg(unix)]
fn the_timeout_holds_while_a_read_is_stuck() {
    let folder = Folder::new();
    let pipe = folder.write("out.csv", "").with_file_name("silent.jsonl");
    assert!(std::process::Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    let timeout = Some(std::time::Duration::from_millis(50));
    let outcome = check(&suite("", "- {id: a, each: x > 0}"), &pipe, |request| request.timeout = timeout);
    assert_eq!(outcome.unwrap_err().reason().code, Code::Timeout);
}

#[test]
fn violations_overwrite_no_input_and_no_old_ones_survive() {
    let folder = Folder::new();
    let rules = suite("", "- {id: a, each: x > 0}");
    let output = folder.write("out.csv", "x\n0\n");
    let outcome = check(&rules, &output, |request| request.violations = Some(output.clone()));
    assert!(matches!(outcome, Err(Error::Usage(_))));
    assert_eq!(fs::read_to_string(&output).unwrap(), "x\n0\n");

    let old = folder.write("violations.csv", "old");
    let outcome = check(&rules, &output.with_file_name("absent.csv"), |request| request.violations = Some(old.clone()));
    assert_eq!(outcome.unwrap_err().reason().code, Code::OutputMissing);
    assert_eq!(fs::read_to_string(&old).unwrap(), "");
}
