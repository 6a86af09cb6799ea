//! Slices and rejects against a plain count, for any threads, chunks, memory and steps.

use fastrand::Rng;
use regcheck::report::Slice;
use regcheck::{Format, Request};
use serde_json::{Value as Json, json};

use crate::properties::run_in_steps;
use crate::support::{Folder, seeds, suite};

const CASES: &str = "
- {id: each, each: x > 0}
- {id: when, when: n > 2, each: x > 0}
- {id: items, for: items, each: it > 0}
- {id: unique, unique: u}
- {id: ahead, each: x + 0 * previous.n > 0}
- {id: same, unchanged: true}
- {id: paired, when: paired(), each: x = baseline.x}";

struct Row {
    id: usize,
    file: String,
    record: Json,
    is_bad: bool,
}

impl Row {
    fn is_in(&self, slice: &Slice) -> bool {
        slice.conditions.iter().all(|(name, value)| match name.as_str() {
            "file()" => self.file == value.as_plain(),
            "day" => self.file.starts_with(&format!("day={}", value.as_json())),
            _ => self.record[name] == value.as_json().parse::<Json>().unwrap(),
        })
    }

    /// How many rows a case examines of it.
    fn weight(&self, case: &str) -> u64 {
        match case {
            "when" => u64::from(self.record["n"].as_u64().unwrap() > 2),
            "items" => 2,
            "ahead" => u64::from(self.id > 0),
            _ => 1,
        }
    }
}

fn rows(rng: &mut Rng) -> Vec<Row> {
    let fault = rng.usize(..4);
    let row = |id: usize| {
        let file = format!("day={}/{}.jsonl", id / 600, id / 300);
        let region = rng.choice([json!("eu"), json!("us"), json!(7), Json::Null]).unwrap();
        let os = rng.choice(["ios", "android"]).unwrap();
        let is_hit =
            [region == "us", region.is_null() && os == "ios", id / 600 == 1, id / 300 == 3 && os == "ios"][fault];
        let is_bad = id > 0 && rng.f64() < if is_hit { 0.7 } else { 0.01 };
        let x = if is_bad { -1 } else { 1 };
        let u = if is_bad { 0 } else { id };
        let record = json!({"id": id, "region": region, "os": os, "n": rng.u8(..9), "x": x, "items": [x, x], "u": u});
        Row { id, file, record, is_bad }
    };
    (0..1_200).map(row).collect()
}

fn write(folder: &Folder, rows: &[Row]) {
    for part in rows.chunk_by(|one, next| one.file == next.file) {
        let lines = |change: fn(&Row) -> Json| part.iter().map(|row| format!("{}\n", change(row))).collect::<String>();
        folder.write(&format!("new/{}", part[0].file), lines(|row| row.record.clone()));
        let good = |row: &Row| {
            let mut record = row.record.clone();
            record["x"] = json!(1);
            record
        };
        folder.write(&format!("old/{}", part[0].file), lines(good));
    }
}

#[test]
fn slices_and_rejects_are_those_of_a_plain_count() {
    let suite = suite("input: {key: id}", CASES);
    for seed in seeds(8) {
        let mut rng = Rng::with_seed(seed);
        let folder = Folder::new();
        let rows = rows(&mut rng);
        write(&folder, &rows);
        let mut request = Request::new(folder.path().join("new"));
        request.baseline = Some(folder.path().join("old"));
        request.slices = vec!["auto".into()];
        let report = regcheck::check(&suite, &request).unwrap();

        assert_eq!(report.failures.len(), 7, "seed {seed}");
        for failure in &report.failures {
            assert!(!failure.slices.is_empty(), "seed {seed}: {}", failure.case);
            for slice in &failure.slices {
                let count = |is_counted: &dyn Fn(&Row) -> bool| -> u64 {
                    rows.iter().filter(|row| is_counted(row)).map(|row| row.weight(&failure.case)).sum()
                };
                assert_eq!(slice.examined, count(&|row| row.is_in(slice)), "seed {seed}: {}", failure.case);
                assert_eq!(slice.violations, count(&|row| row.is_in(slice) && row.is_bad), "seed {seed}");
                assert_eq!(slice.rest.examined, count(&|row| !row.is_in(slice)), "seed {seed}");
            }
        }

        request.threads = rng.usize(1..5);
        request.chunk_size = rng.usize(100..5_000);
        request.memory = rng.choice([1, 1 << 30]).unwrap();
        let whole = report.render(Format::Json);
        assert_eq!(run_in_steps(&suite, &request, &mut rng).unwrap().render(Format::Json), whole, "seed {seed}");
        request.rejects = Some(folder.path().join("bad.jsonl"));
        assert_eq!(regcheck::check(&suite, &request).unwrap().render(Format::Json), whole, "seed {seed}");

        let rejects = std::fs::read_to_string(folder.path().join("bad.jsonl")).unwrap();
        let ids = rejects.lines().map(|line| serde_json::from_str::<Json>(line).unwrap()["id"].as_u64().unwrap());
        assert!(ids.eq(rows.iter().filter(|row| row.is_bad).map(|row| row.id as u64)), "seed {seed}");
    }
}
