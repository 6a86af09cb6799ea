//! Damaged Parquet files, on which the libraries may panic.

use crate::parquet::sample;
use crate::support::{Folder, seeds};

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
