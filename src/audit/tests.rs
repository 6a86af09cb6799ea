//! Each answer of an audit against `check` on that damaged output, as a file.

use std::path::Path;

use fastrand::Rng;
use serde_json::{Value as Json, json};

use super::judge::Judge;
use super::{faults, save};
use crate::profile::Profile;
use crate::snapshot::SnapshotTable;
use crate::{Outcome, Request, Suite};

const CASES: [&str; 14] = [
    "each: price > 0",
    "each: usage.tokens <= 100",
    "when: kind = 'b', each: note is not null",
    "unique: id",
    "sorted: at",
    "each: id = previous.id + 1",
    "overall: mean(price) between 10 and 100",
    "by: kind, overall: count() >= 8",
    "find: id = 3, each: kind is string",
    "fields: {includes: [id, at]}",
    "columns: ['p*'], each: it is finite",
    "schema: {properties: {kind: {enum: [a, b]}}}",
    "unchanged: {only: [kind]}",
    "incidental: true, each: price < 99",
];

fn record(id: usize, rng: &mut Rng) -> Json {
    let kind = ["a", "b"][id % 2];
    json!({
        "id": id,
        "at": format!("2031-03-04T10:{id:02}:00Z"),
        "kind": kind,
        "price": f64::from(rng.u16(1_000..9_000)) / 100.0,
        "note": (kind == "b").then(|| format!("it's \"{}\", {id}", rng.u16(..))),
        "usage": {"tokens": rng.u8(1..100)},
        "items": [{"qty": rng.u8(1..9)}, {"qty": rng.u8(1..9)}],
    })
}

fn write_output(path: &Path, records: &[Json]) {
    if path.extension().is_some_and(|ending| ending == "jsonl") {
        return std::fs::write(path, records.iter().map(|record| format!("{record}\n")).collect::<String>()).unwrap();
    }
    let places = ["/id", "/at", "/kind", "/price", "/note", "/usage/tokens"];
    let mut writer = csv::Writer::from_path(path).unwrap();
    writer.write_record(places.map(|place| place[1..].replace('/', "."))).unwrap();
    for record in records {
        let cell = |place| match record.pointer(place).unwrap() {
            Json::Null => String::new(),
            Json::String(text) => text.clone(),
            number => number.to_string(),
        };
        writer.write_record(places.map(cell)).unwrap();
    }
}

fn suite(cases: &str) -> Suite {
    Suite::parse(&format!("suite: s\nversion: 1\ninput: {{key: id}}\ncases:\n{cases}"), "suite.yaml").unwrap()
}

/// The records in this format. Parquet comes from the rejects of a case that all of them break.
fn output_in(folder: &Path, name: &str, ending: &str, records: &[Json]) -> std::path::PathBuf {
    let path = folder.join(format!("{name}.{ending}"));
    if ending == "parquet" {
        let request =
            Request { rejects: Some(path.clone()), ..Request::new(output_in(folder, name, "jsonl", records)) };
        crate::check(&suite("- {id: all, each: id < 0}"), &request).unwrap();
    } else {
        write_output(&path, records);
    }
    path
}

#[test]
fn check_agrees_with_every_answer_and_every_suggestion() {
    for seed in 0..6 {
        let mut rng = Rng::with_seed(seed);
        let folder = tempfile::tempdir().unwrap();
        let ending = ["jsonl", "csv", "parquet"][seed as usize % 3];
        let records: Vec<Json> = (1..=40).map(|id| record(id, &mut rng)).collect();
        let mut request = Request::new(output_in(folder.path(), "new", ending, &records));
        request.baseline = Some(output_in(folder.path(), "old", ending, &records));
        request.chunk_size = rng.usize(500..5_000);
        let chosen = rng.choose_multiple(CASES, 4);
        let cases: String =
            chosen.iter().zip(0..).map(|(case, number)| format!("- {{id: c{number}, {case}}}\n")).collect();
        let own = suite(&cases);

        let audit = crate::audit(&own, &request, None).unwrap();
        let judge = Judge::new(&own, &request).unwrap();
        let profile = Profile::of(std::slice::from_ref(&judge.snapshot), &request).unwrap();
        let planted = faults::plant(&profile.fields(), &judge.snapshot, &own.0.input).unwrap();
        assert!(planted.len() == audit.faults.len() && planted.len() > 30);
        for (planted, answer) in planted.iter().zip(&audit.faults) {
            let damaged = folder.path().join(format!("damaged.{ending}"));
            let table = SnapshotTable { snapshot: judge.snapshot.clone(), damage: Some(planted.damage.clone()) };
            let mut file = Vec::new();
            save::write(&table, judge.snapshot.splits[0].family, &own.0.input.read, &mut file).unwrap();
            std::fs::write(&damaged, file).unwrap();

            let on_damaged = Request { outputs: vec![damaged], ..request.clone() };
            let report = crate::check(&own, &on_damaged).unwrap();
            let objecting =
                report.cases.iter().filter(|case| matches!(case.outcome, Outcome::Failed | Outcome::Blocked));
            let objecting: Vec<&String> = objecting.filter(|case| !case.incidental).map(|case| &case.id).collect();
            assert_eq!(report.passed(), !answer.is_caught(), "seed {seed}: {answer:?} in {cases}");
            assert_eq!(objecting, Vec::from_iter(&answer.caught_by), "seed {seed}: {answer:?} in {cases}");
            if !answer.is_caught() {
                let stronger = suite(&format!("{cases}- {}\n", answer.suggestion.as_ref().expect("a suggestion")));
                assert!(crate::check(&stronger, &request).unwrap().passed(), "seed {seed}: {answer:?}");
                assert!(!crate::check(&stronger, &on_damaged).unwrap().passed(), "seed {seed}: {answer:?}");
            }
        }
    }
}
