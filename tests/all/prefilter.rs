//! `unchanged` with the prefilter against the same case without it. A `when` that is always true turns the prefilter off.

use fastrand::Rng;
use regcheck::{Format, Request};
use serde_json::{Value as Json, json};

use crate::formats::{encode, gzip, parquet};
use crate::support::{Folder, check, seeds, suite};

const OPTIONS: [&str; 9] = [
    "true",
    "{except: noise, missing: null, ignore: {t: [case, spaces]}, within: {x: 0.01}}",
    "{except: [noise, x], ignore: {'*': spaces}, as_json: [t, u], missing: null}",
    "{except: [noise], within: {x: 0.01}}",
    "{except: [noise, t], within: {'*': 0.01}}",
    "{except: [noise, id], within: {x: 5%, n: 1}, new_records: allow}",
    "{only: [t, u, x], lost_records: allow}",
    "{except: [noise, o.a], within: {x: 0.01, o.b: 1}}",
    "{except: [noise, day], within: {x: 0.01}}",
];
const ENDINGS: [&str; 7] = ["jsonl", "json", "csv", "parquet", "csv.gz", "ndjson", "parquet"];

fn record(id: usize, is_nested: bool, rng: &mut Rng) -> Json {
    let mut text = || {
        json!(
            rng.choice([None, Some(""), Some("1"), Some(" 1.0"), Some("a,\"b\"\n"), Some("longer than a view")])
                .unwrap()
        )
    };
    let t = text();
    let u = text();
    let mut record =
        json!({"id": id, "t": t, "x": 0.5 + rng.f64(), "u": u, "noise": 0, "n": rng.u8(..3), "ok": rng.bool()});
    if is_nested {
        record["o"] = json!({"a": rng.u8(..3), "b": rng.u8(..3), "noise": 0, "xs": [{"x": 1}]});
    }
    record
}

/// Changes one value in one record of eight.
fn rerun(mut record: Json, is_nested: bool, rng: &mut Rng) -> Json {
    let other = self::record(rng.usize(..90), is_nested, rng);
    let fields = if record.is_array() { &mut record[0] } else { &mut record };
    let x = fields["x"].as_f64().unwrap();
    match rng.u8(..64) {
        0 => fields["x"] = (x + 0.001).into(),
        1 => fields["noise"] = 1.into(),
        2 => (fields["t"], fields["u"]) = (fields["u"].clone(), fields["t"].clone()),
        3 => fields["x"] = Json::Null,
        4 if is_nested => fields["o"][rng.choice(["a", "b", "noise", "xs"]).unwrap()] = rng.u8(..5).into(),
        5 if is_nested => _ = fields.as_object_mut().unwrap().shift_remove(rng.choice(["x", "t", "noise"]).unwrap()),
        4..8 => {
            let name = rng.choice(["id", "t", "x", "n", "ok"]).unwrap();
            fields[name] = other[name].clone();
        }
        _ => {}
    }
    record
}

/// Writes a side in two partitions. Both sides get the same `style` of spacing and delimiter.
fn write(folder: &Folder, side: &str, records: &[Json], ending: &str, style: u64, rng: &mut Rng) {
    let (first, second) = records.split_at(30 + rng.usize(..2));
    for (day, part) in [first, second].into_iter().enumerate() {
        let text = |ending: &str| encode(part, ending, &mut Rng::with_seed(style));
        let bytes = match ending {
            "parquet" => parquet(part, rng.usize(1..40)),
            "csv.gz" => gzip(&text("csv")),
            "csv" => ["\u{feff}".into(), text("csv")].concat(),
            "ndjson" => {
                let lines = format!("\u{feff}{}", String::from_utf8(text("jsonl")).unwrap());
                lines.encode_utf16().flat_map(u16::to_le_bytes).collect()
            }
            _ => text(ending),
        };
        folder.write(&format!("{side}/day={day}/data.{ending}"), bytes);
    }
}

#[test]
fn the_prefilter_leaves_the_findings_as_they_are() {
    for seed in seeds(250) {
        let mut rng = Rng::with_seed(seed);
        let folder = Folder::new();
        let ending = ENDINGS[seed as usize % ENDINGS.len()];
        let is_nested = ending.contains("json") && rng.bool();
        let key = if rng.u8(..3) == 0 { "" } else { "input: {key: id}" };
        let mut old: Vec<Json> = (0..80).map(|id| record(id, is_nested, &mut rng)).collect();
        // The fields of an object in a list are not the record's. Such a record has no key.
        old.iter_mut().step_by(7).filter(|_| is_nested && key.is_empty()).for_each(|record| *record = json!([record]));
        let mut new: Vec<Json> = old.iter().map(|record| rerun(record.clone(), is_nested, &mut rng)).collect();
        if seed % 4 == 1 {
            let volatile = rng.choice(["x", "n", "t"]).unwrap();
            for record in new.iter_mut().filter(|record| record.is_object()) {
                record[volatile] = self::record(0, is_nested, &mut rng)[volatile].clone();
            }
        }
        for (side, odds) in [(&mut new, 2), (&mut old, 8)] {
            side.extend((rng.u8(..odds) == 0).then(|| side[rng.usize(..80)].clone()));
        }
        if !key.is_empty() && rng.bool() {
            rng.shuffle(&mut new[..25]);
        }
        write(&folder, "old", &old, ending, seed, &mut rng);
        write(&folder, "new", &new, ending, seed, &mut rng);
        let options = rng.choose_multiple(OPTIONS, 1 + seed as usize % 5 / 4);
        let [prefiltered, plain] = ["", ", when: position() > 0"].map(|when| {
            let case = |(number, options): (usize, &&str)| format!("- {{id: c{number}, unchanged: {options}{when}}}\n");
            let suite = suite(key, &options.iter().enumerate().map(case).collect::<String>());
            let change = |request: &mut Request| {
                request.baseline = Some(folder.path().join("old"));
                request.examples = if seed % 3 == 0 { 100 } else { 1 };
                request.chunk_size = rng.usize(1..3_000);
                request.threads = rng.usize(1..4);
                // With no room to note the unsettled records, all are read again.
                request.memory = if seed % 11 == 0 { 1 } else { request.memory };
            };
            let report = check(&suite, &folder.path().join("new"), change).unwrap().render(Format::Json);
            let mut report: Json = serde_json::from_str(&report).unwrap();
            report["suite"].take();
            report["cases"].as_array_mut().unwrap().iter_mut().for_each(|case| case["when"] = Json::Null);
            report
        });
        assert_eq!(prefiltered, plain, "seed {seed}: {ending}, {options:?}");
    }
}
