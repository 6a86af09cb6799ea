//! A marker in a redacted field shows nowhere, whatever else is wrong with the input.

use fastrand::Rng;
use regcheck::{Format, Request, Suite};
use serde_json::{Value as Json, json};

use crate::formats::{encode, parquet};
use crate::support::{Folder, check, seeds, suite};

const MARKER: &str = "Zq7Marker";
const FORMATS: [Format; 6] =
    [Format::Text, Format::Json, Format::Junit, Format::Markdown, Format::Html, Format::Prometheus];

const CASES: [&str; 22] = [
    "each: ssn = 'x'",
    "each: $ is null",
    "each: [file() = 'x', 'len(concat(ssn, name)) = 0', 'json(ssn).a = 1']",
    "each: ssn = previous.ssn",
    "each: ssn = baseline.ssn",
    "each: people.tax_id = 'x'",
    "each: ssn not in people.values(tax_id)",
    "each: snn is not null",
    "each: len($..ssn) = 0",
    "each: ssn = 'x', for: 'cards[*]'",
    "each: it is null, for: '$.cards.*'",
    "overall: [max(ssn) = 'x', values(ssn) = baseline.values(name), sum(ssn) = 0]",
    "overall: count() = 0, by: ssn",
    "find: n < 0, by: ssn",
    "unique: ssn",
    "sorted: ssn desc",
    "transitions: {field: ssn, next: {a: [b]}}",
    "fields: [id]",
    "schema: {properties: {ssn: {const: 1}, cards: {type: string}}, additionalProperties: false}",
    "unchanged: true",
    "unchanged: {any_order: true}",
    "well_formed: true",
];

fn records(count: usize, is_nested: bool, rng: &mut Rng) -> Vec<Json> {
    let secret = |rng: &mut Rng| format!("{MARKER}{}{}", rng.u8(..4), " and more".repeat(8 * rng.usize(..2)));
    let record = |id: usize| {
        let mut record = json!({"id": id + rng.usize(..2), "ssn": secret(rng), "name": "Ann", "n": rng.u8(..3)});
        if is_nested {
            let card = json!({"ssn": secret(rng), "n": rng.u8(..3)});
            record["cards"] = rng.choice([json!([card]), json!({"main": card}), card]).unwrap();
            record["vault"] = json!({secret(rng): rng.u8(..3)});
        }
        record
    };
    (0..count).map(record).collect()
}

/// Writes one part, with something wrong with it more often than not.
fn write_part(folder: &Folder, stem: &str, is_nested: bool, rng: &mut Rng) {
    let ending =
        if is_nested { rng.choice(["jsonl", "json"]) } else { rng.choice(["csv", "jsonl", "parquet"]) }.unwrap();
    let mut records = records(rng.usize(1..6), is_nested, rng);
    if let Some(name) = rng.choice([None, None, Some("SSN"), Some("social"), Some("Ssn ")]).unwrap() {
        for members in records.iter_mut().filter_map(Json::as_object_mut) {
            let value = members.shift_remove("ssn").unwrap();
            members.insert(name.to_owned(), value);
        }
    }
    let mut bytes = if ending == "parquet" { parquet(&records, 2) } else { encode(&records, ending, rng) };
    let mut name = format!("{stem}.{ending}");
    match rng.u8(..16) {
        0 | 1 if ending == "csv" => {
            let header_end = bytes.iter().position(|byte| *byte == b'\n').unwrap();
            bytes.drain(..=header_end);
        }
        2 => bytes.truncate(rng.usize(..bytes.len())),
        3 => bytes.extend(format!("{MARKER} \"{MARKER}\" {{\n").bytes()),
        4 => name += rng.choice([".tmp", ".unknown"]).unwrap(),
        _ => {}
    }
    folder.write(&name, bytes);
}

fn random_suite(is_nested: bool, rng: &mut Rng) -> Suite {
    let redacted = if is_nested { "ssn, 'cards[*].ssn', vault" } else { "ssn" };
    let key = rng.choice(["", "key: id,", "key: ssn,"]).unwrap();
    let types = rng.choice(["", "", "types: {ssn: number},"]).unwrap();
    let settings = format!(
        "input: {{{key} {types} redact: [{redacted}, owner]}}\nsources: {{people: {{key: tax_id, joins_on: ssn}}}}"
    );
    let chosen = rng.choose_multiple(CASES, 6);
    let cases: String = (0..).zip(chosen).map(|(id, case)| format!("- {{id: c{id}, {case}}}\n")).collect();
    suite(&settings, &cases)
}

#[test]
fn a_redacted_value_shows_in_no_report_message_or_export() {
    let mut shown_values = 0;
    for seed in seeds(400) {
        let mut rng = Rng::with_seed(seed);
        let folder = Folder::new();
        let is_nested = rng.u8(..3) == 0;
        for side in ["out", "old"] {
            for part in 0..rng.usize(1..3) {
                let key = rng.choice(["owner", "Owner"]).unwrap();
                write_part(&folder, &format!("{side}/{key}={MARKER} {part}/data"), is_nested, &mut rng);
            }
        }
        let people = folder.write("people.csv", format!("tax_id\n{MARKER}0\n{MARKER}{}\n", rng.u8(..3)));
        let export = folder.path().join(rng.choice(["violations.csv", "violations.jsonl"]).unwrap());
        let output = rng.choice(["out".to_owned(), "out".to_owned(), format!("out/owner={MARKER} 0")]).unwrap();
        let add_inputs = |request: &mut Request| {
            request.baseline = Some(folder.path().join("old"));
            request.sources.insert("people".into(), people);
            request.violations = Some(export.clone());
        };
        let texts = match check(&random_suite(is_nested, &mut rng), &folder.path().join(output), add_inputs) {
            Ok(report) => FORMATS.map(|format| report.render(format)),
            Err(error) => FORMATS.map(|format| error.reason().render(format)),
        };
        shown_values += usize::from(texts[1].contains("\"id\": 1"));
        for text in texts.into_iter().chain(std::fs::read_to_string(&export)) {
            assert!(!text.contains(MARKER), "seed {seed}:\n{text}");
        }
    }
    assert!(shown_values > 10, "masking everything would pass too, and only {shown_values} reports show a value");
}

#[test]
fn sweep_names_no_file_and_no_line_after_a_redacted_folder() {
    let folder = Folder::new();
    folder.write("suites/s.yaml", "suite: s\nversion: 1\ninput: {redact: owner}\ncases: [{id: a, each: x > 1}]");
    folder.write(&format!("runs/owner={MARKER}1/a.csv"), "x\n1\n");
    folder.write(&format!("runs/owner={MARKER}2/a.csv"), "x\n1\n");
    let done = folder.shell(
        "exec 2>&1; regcheck pin suites/s.yaml runs/*1; regcheck check suites runs/*2 || true
         regcheck sweep suites runs --expect '*' --report-dir reports || true; ls reports; cat reports/*",
    );
    let text = String::from_utf8(done.stdout).unwrap();
    assert!(text.contains("owner=[redacted]: failed") && !text.contains(MARKER), "{text}");
}
