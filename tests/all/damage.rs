//! Cut and damaged binary files, on which the libraries may panic.

use regcheck::Code;

use crate::parquet::sample;
use crate::support::{Folder, check, seeds, suite};

const SUITE: &str = "{suite: s, version: 1, cases: [{id: a, unchanged: true}]}";

#[test]
fn a_panic_in_the_library_is_reported_as_damage_and_nothing_else() {
    let run = Folder::new().shell("cp $REPO/tests/cases/files/damaged.parquet . && regcheck init damaged.parquet");
    assert_eq!(run.status.code(), Some(3));
    assert_eq!(
        String::from_utf8_lossy(&run.stderr),
        "not evaluated (unreadable): damaged.parquet: cannot read it as Parquet: its data is damaged\n"
    );
}

#[test]
fn changed_bytes_never_show_a_panic() {
    let folder = Folder::new();
    let intact = sample();
    folder.write("suite.yaml", SUITE);
    folder.write("intact.parquet", &intact);
    for seed in seeds(100) {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut damaged = intact.clone();
        for _ in 0..random.usize(1..4) {
            damaged[random.usize(..intact.len())] = random.u8(..);
        }
        folder.write("out.parquet", damaged);
        let run = folder.shell("regcheck check suite.yaml out.parquet --baseline intact.parquet");
        let message = String::from_utf8_lossy(&run.stderr);
        assert!(!message.contains("panicked"), "seed {seed}: {message}");
        // Without checksums, a changed byte may also be a changed value, or of no account.
        assert!(matches!(run.status.code(), Some(0 | 1 | 3 | 4)), "seed {seed}: {}: {message}", run.status);
    }
}

const OTHER_FORMATS: [&str; 4] = ["orders.arrow", "orders.arrows", "orders.avro", "orders.xlsx"];

#[test]
fn a_file_that_is_cut_anywhere_is_the_empty_result() {
    let suite = suite("", "- {id: a, each: id > 0}");
    let folder = Folder::new();
    for name in OTHER_FORMATS {
        let whole = std::fs::read(format!("tests/cases/files/{name}")).unwrap();
        for length in (0..whole.len()).step_by(1 + whole.len() / 400) {
            let reason = check(&suite, &folder.write(name, &whole[..length]), |_| {}).unwrap_err().reason();
            assert!([Code::Incomplete, Code::Empty].contains(&reason.code), "{length} bytes: {}", reason.message);
        }
    }
}

#[test]
fn changed_bytes_in_any_other_format_end_in_a_report_or_the_empty_result() {
    let suite = suite("", "- {id: a, schema: {required: [id]}}");
    let folder = Folder::new();
    for seed in seeds(1_200) {
        let mut random = fastrand::Rng::with_seed(seed);
        let name = OTHER_FORMATS[seed as usize % OTHER_FORMATS.len()];
        let mut damaged = std::fs::read(format!("tests/cases/files/{name}")).unwrap();
        let at = random.usize(..damaged.len());
        damaged[at] = random.u8(..);
        let outcome = check(&suite, &folder.write(name, damaged), |_| {});
        assert!(outcome.is_ok() || outcome.is_err_and(|error| error.exit_code() == 3), "seed {seed}");
    }
}
