//! The validator against the JSON Schema Test Suite, where that lies beside the repository.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value as Json;
use serde_json::value::RawValue;

use super::graph::{Documents, Graph};
use super::instance::Instance;
use super::source::WrittenSchema;
use crate::error::{Code, Result};
use crate::json::{self, Shapes};
use crate::syntax::{self, Document, Node};
use crate::value::Arena;

const CORPUS: &str = "../shared/corpora/json-schema-test-suite/tests";
const RULED_OUT: &str = "tests/stored/json-schema-ruled-out.txt";
const DRAFTS: [(&str, &str); 4] = [
    ("draft4", "http://json-schema.org/draft-04/schema#"),
    ("draft7", "http://json-schema.org/draft-07/schema#"),
    ("draft2019-09", "https://json-schema.org/draft/2019-09/schema"),
    ("draft2020-12", "https://json-schema.org/draft/2020-12/schema"),
];

#[derive(Deserialize)]
struct Group {
    description: String,
    schema: Json,
    tests: Vec<Test>,
}

#[derive(Deserialize)]
struct Test {
    data: Box<RawValue>,
    valid: bool,
}

impl Group {
    fn root(&self, metaschema: &str) -> Node {
        let mut schema = self.schema.clone();
        if let Some(keywords) = schema.as_object_mut() {
            keywords.entry("$schema").or_insert(metaschema.into());
        }
        let document = Arc::new(Document { name: "schema.json".into(), text: schema.to_string() });
        syntax::parse(&document).unwrap().unwrap()
    }

    /// Whether every test gives its result.
    fn holds(&self, metaschema: &str) -> Result<bool> {
        let root = self.root(metaschema);
        let source = WrittenSchema::new(&root, Path::new("tests/stored/schema.json"), no_file)?;
        let validator = source.compile()?.validators.for_typed_values;

        // A suite refuses a schema that cannot fail, so that judgement must be right too.
        let documents = Documents::load(&source)?;
        let can_fail = Graph::new(&documents).root().can_fail;
        assert!(can_fail || self.tests.iter().all(|test| test.valid), "{} can fail", self.schema);

        let arena = Arena::new();
        Ok(self.tests.iter().all(|test| {
            let value = json::parse(test.data.get(), &mut Shapes::default(), &arena).unwrap();
            validator.is_valid(Instance(&value)) == test.valid
        }))
    }
}

/// The test suite refers to no local file.
fn no_file(path: &Path) -> Result<Node> {
    Err(Code::SuiteMissing.because(path.display().to_string()))
}

/// The files of required tests. The optional ones are in a folder below.
fn test_files(draft: &str) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(Path::new(CORPUS).join(draft)).unwrap();
    let mut paths: Vec<PathBuf> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|ending| ending == "json"));
    paths.sort();
    paths
}

#[test]
fn json_schema_test_suite() {
    if !Path::new(CORPUS).is_dir() {
        // Written directly, since the test runner hides what `eprintln!` prints.
        return writeln!(std::io::stderr(), "skipped: no {CORPUS}").unwrap();
    }
    let mut passed = 0;
    let mut ruled_out = String::new();
    for (draft, metaschema) in DRAFTS {
        for file in test_files(draft) {
            let text = std::fs::read_to_string(&file).unwrap();
            let groups: Vec<Group> = serde_json::from_str(&text).unwrap();
            for group in groups {
                let name = format!("{draft}/{}: {}", file.file_stem().unwrap().display(), group.description);
                let is_remote = group.schema.to_string().contains("localhost:1234");
                match group.holds(metaschema) {
                    Ok(true) => passed += group.tests.len(),
                    Ok(false) if file.ends_with("format.json") => {
                        ruled_out += &format!("{name} (formats are asserted)\n");
                    }
                    Err(_) if is_remote => ruled_out += &format!("{name} (remote reference)\n"),
                    outcome => panic!("{name}: {outcome:?}"),
                }
            }
        }
    }
    if std::env::var_os("UPDATE").is_some() {
        std::fs::write(RULED_OUT, &ruled_out).unwrap();
    }
    let stored = std::fs::read_to_string(RULED_OUT).unwrap();
    assert_eq!(stored, ruled_out, "{RULED_OUT} is stale; run the tests with UPDATE=1");
    assert!(passed >= 3_845, "{passed} passed");
}
