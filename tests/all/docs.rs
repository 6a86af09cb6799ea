//! The manual's examples run, and its generated files are current.

use regcheck::{Format, Report, Suite};

use crate::support::{Folder, check};

/// With `UPDATE=1` the file is rewritten instead.
pub fn assert_is_current(path: &str, content: &str) {
    if std::env::var_os("UPDATE").is_some() {
        std::fs::write(path, content).unwrap();
    }
    assert_eq!(std::fs::read_to_string(path).unwrap(), content, "{path} is stale; run the tests with UPDATE=1");
}

struct Page {
    path: String,
    text: String,
}

fn pages() -> impl Iterator<Item = Page> {
    let docs = std::fs::read_dir("docs").unwrap().map(|entry| entry.unwrap().path().display().to_string());
    let paths = docs.filter(|path| path.ends_with(".md")).chain(["README.md".to_owned()]);
    paths.map(|path| Page { text: std::fs::read_to_string(&path).unwrap(), path })
}

fn blocks<'p>(page: &'p str, language: &str) -> Vec<&'p str> {
    page.split(&format!("```{language}\n")).skip(1).map(|rest| rest.split("```").next().unwrap()).collect()
}

/// In an example's output, a line of `…` stands for any lines.
fn fits(expected: &str, actual: &str) -> bool {
    if !expected.contains("…\n") {
        return expected == actual;
    }
    let mut rest = actual;
    for part in expected.split("…\n") {
        let Some(at) = rest.find(part) else { return false };
        rest = &rest[at + part.len()..];
    }
    true
}

#[test]
fn console_examples_print_what_they_show() {
    for Page { path, text } in pages() {
        let folder = Folder::new();
        assert!(folder.shell("cp -r $REPO/suites $REPO/samples .").status.success());
        for example in
            blocks(&text, "console").into_iter().flat_map(|block| block.strip_prefix("$ ").unwrap().split("\n$ "))
        {
            // A command goes on in lines that start with `>`.
            let example = example.replace("\n> ", "\r");
            let (command, expected) = example.split_once('\n').unwrap_or((&example, ""));
            let done = folder.shell(&format!(
                "exec 2>&1; {}",
                command.replace('\r', "\n").replace("cargo run --release -q --no-default-features --", "regcheck")
            ));
            let actual = String::from_utf8(done.stdout).unwrap();
            let expected = expected.lines().flat_map(|line| [line, "\n"]).collect::<String>();
            assert!(fits(&expected, &actual), "{path}: {command}\n{actual}");
        }
    }
}

#[test]
fn yaml_examples_are_valid_suites() {
    for Page { path, text } in pages() {
        for block in blocks(&text, "yaml").into_iter().filter(|block| block.contains("- id:")) {
            let head = if block.starts_with("suite:") {
                ""
            } else if block.starts_with("- ") {
                "suite: s\nversion: 1\ncases:\n"
            } else {
                "suite: s\nversion: 1\n"
            };
            Suite::parse(&format!("{head}{block}"), "suites/example.yaml")
                .unwrap_or_else(|error| panic!("{path}: {error}"));
        }
    }
}

#[test]
fn reports_are_valid_under_the_published_schema() {
    assert_is_current("docs/report.schema.json", &Report::json_schema());
    let validator = jsonschema::validator_for(&serde_json::from_str(&Report::json_schema()).unwrap()).unwrap();
    let suite = Suite::load("suites/classifier.yaml").unwrap();
    for output in ["broken", "good", "absent"].map(|name| format!("samples/classifier/{name}.csv")) {
        let outcome =
            check(&suite, output.as_ref(), |request| request.baseline = Some("samples/classifier/baseline.csv".into()));
        let json =
            outcome.map_or_else(|error| error.reason().render(Format::Json), |report| report.render(Format::Json));
        assert!(validator.is_valid(&serde_json::from_str(&json).unwrap()), "{output}");
    }
}
