//! Public conformance data, where it lies beside the repository.

use std::path::{Path, PathBuf};

use regcheck::{Error, Format, Suite};
use serde_json::{Value as Json, json};

use crate::support::{Folder, check, shared, suite};

const DRAFTS: [(&str, &str); 4] = [
    ("draft4", "http://json-schema.org/draft-04/schema#"),
    ("draft7", "http://json-schema.org/draft-07/schema#"),
    ("draft2019-09", "https://json-schema.org/draft/2019-09/schema"),
    ("draft2020-12", "https://json-schema.org/draft/2020-12/schema"),
];

fn files(folder: &Path, ending: &str) -> Vec<PathBuf> {
    let all = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().map(|entry| entry.unwrap().into_path());
    all.filter(|path| path.extension().is_some_and(|own| own == ending)).collect()
}

/// Whether every test of the group gives its result.
fn schema_group_holds(group: &Json, metaschema: &str) -> Result<bool, Error> {
    let (folder, mut schema, tests) = (Folder::new(), group["schema"].clone(), group["tests"].as_array().unwrap());
    schema.as_object_mut().map(|schema| schema.entry("$schema").or_insert(metaschema.into()));
    folder.write("schema.json", schema.to_string());
    let suite = Suite::load(folder.write("suite.yaml", "suite: s\nversion: 1\ncases: [{id: a, schema: schema.json}]"))?;
    let output =
        folder.write("out.jsonl", tests.iter().map(|test| test["data"].to_string() + "\n").collect::<String>());
    let report = check(&suite, &output, |request| request.examples = tests.len())?;
    let rejected = report.failures.iter().flat_map(|failure| &failure.examples).map(|example| example.record.unwrap());
    Ok(rejected.eq(tests.iter().zip(1..).filter(|(test, _)| test["valid"] == false).map(|(_, record)| record)))
}

#[test]
fn json_schema_test_suite() {
    let Some(root) = shared("corpora/json-schema-test-suite") else { return };
    let (mut passed, mut others) = (0, String::new());
    for (draft, metaschema) in DRAFTS {
        for file in files(&root, "json")
            .into_iter()
            .filter(|file| file.parent().unwrap().ends_with(draft) && !file.to_string_lossy().contains("remotes"))
        {
            for group in serde_json::from_slice::<Vec<Json>>(&std::fs::read(&file).unwrap()).unwrap() {
                let name = format!(
                    "{draft}/{}: {}",
                    file.file_stem().unwrap().display(),
                    group["description"].as_str().unwrap()
                );
                match schema_group_holds(&group, metaschema) {
                    Ok(true) => passed += group["tests"].as_array().unwrap().len(),
                    Ok(false) if file.ends_with("format.json") => others += &format!("{name} (formats are asserted)\n"),
                    Err(_) if group["schema"].to_string().contains("localhost:1234") => {
                        others += &format!("{name} (remote reference)\n")
                    }
                    outcome => others += &format!("{name} FAILS: {outcome:?}\n"),
                }
            }
        }
    }
    crate::docs::assert_is_current("tests/stored/json-schema-ruled-out.txt", &others);
    assert!(passed > 3_500 && !others.contains("FAILS"), "{passed} passed");
}

#[test]
fn csv_spectrum() {
    let Some(root) = shared("corpora/csv-spectrum") else { return };
    let (folder, expected) = (Folder::new(), files(&root, "json"));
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
