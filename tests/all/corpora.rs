//! Public conformance data, where it lies beside the repository.

use std::path::{Path, PathBuf};

use regcheck::Format;
use serde_json::json;

use crate::support::{Folder, check, shared, suite};

fn files(folder: &Path, ending: &str) -> Vec<PathBuf> {
    let all = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().map(|entry| entry.unwrap().into_path());
    all.filter(|path| path.extension().is_some_and(|own| own == ending)).collect()
}

#[test]
fn csv_spectrum() {
    let Some(root) = shared("corpora/csv-spectrum") else { return };
    let folder = Folder::new();
    let expected = files(&root, "json");
    for table in files(&root, "csv") {
        let baseline = expected.iter().find(|path| path.file_stem() == table.file_stem()).unwrap();
        let mut options = json!(true);
        if table.ends_with("location_coordinates.csv") {
            // The corpus gives this column another value in its JSON than in its CSV.
            options = json!({"except": ["Contact Phone Number"]});
        }
        let baseline = folder.write("old.json", std::fs::read(baseline).unwrap());
        let report = check(&suite("", &format!("- {{id: a, unchanged: {options}}}")), &table, |request| {
            request.baseline = Some(baseline)
        })
        .unwrap();
        assert!(report.passed(), "{}", report.render(Format::Text));
    }
}

#[test]
fn parquet_testing() {
    let Some(root) = shared("corpora/parquet-testing/data") else { return };
    let suite = suite("input: {allow_empty: true}", "- {id: a, each: $ is object}");
    let refused = files(&root, "parquet").into_iter().filter_map(|file| {
        let reason = check(&suite, &file, |_| {}).err()?.reason();
        Some(format!("{} ({})\n", file.file_name()?.display(), reason.code))
    });
    crate::docs::assert_is_current("tests/stored/parquet-refused.txt", &refused.collect::<String>());
}
