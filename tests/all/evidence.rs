//! A run that fails does not come to pass because its evidence is damaged.

use fastrand::Rng;
use regcheck::{Format, Request, Suite, Verdict};
use serde_json::{Value as Json, json};

use crate::formats::{encode, parquet};
use crate::support::{Folder, check, seeds, suite};

const RECORDS: usize = 40;
const ENDINGS: [&str; 4] = ["csv", "jsonl", "json", "parquet"];

/// Each of these fails on the bad records of `outputs`, because of the field beside it.
const CASES: [(&str, &str); 26] = [
    ("x", "each: x < 100"),
    ("x", "each: x <= baseline.x"),
    ("x", "each: x <= gold.x"),
    ("x", "each: 'max([x, 1]) < 100'"),
    ("x", "each: x <= baseline.max(x)"),
    ("x", "overall: max(x) < 100"),
    ("x", "overall: sum(x) <= baseline.sum(x)"),
    ("x", "overall: 'quantile(x, 1) < 100', by: g"),
    ("x", "overall: 'mean(abs(x - gold.x)) < 1'"),
    ("x", "overall: 'max(x - baseline.x) = 0', when: paired()"),
    ("x", "overall: 'max(if(id > 0, x, null)) < 100'"),
    ("x", "overall: stddev(x) < 50"),
    ("x", "overall: ks(x) = 0"),
    ("x", "overall: psi(x) = 0"),
    ("x", "overall: rate(x > 100) = 0"),
    ("x", "schema: {properties: {x: {type: number, maximum: 100}}, required: [x]}"),
    ("x", "unchanged: {within: {x: 1}}"),
    ("x", "unchanged: {new_records: allow, lost_records: allow}"),
    ("x", "unchanged: {any_order: true}"),
    ("x", "sorted: x"),
    ("label", "overall: 'recall(truth, label) = 1'"),
    ("label", "overall: \"precision(truth, label, 'a') = 1\""),
    ("label", "overall: 'f1(truth, label) >= baseline.f1(truth, label)'"),
    ("label", "each: label = gold.label"),
    ("label", "each: label = truth, when: id in gold.values(id)"),
    ("id", "each: id not in banned.values(id)"),
];

#[derive(Clone, Copy, Debug)]
enum Damage {
    None,
    Blank,
    Remove,
    Mistype,
    RenameInOnePart,
    /// As pandas does to the ids in a CSV file.
    KeysAsFloats,
    KeysWithPrefix,
}

/// The good records, and the same with the `bad` ones spoilt.
fn outputs(bad: &[usize]) -> [Vec<Json>; 2] {
    let record = |at: usize| json!({"id": at + 1, "g": at % 3, "x": at + 1, "truth": "b", "label": "b"});
    let mut good: Vec<Json> = (0..RECORDS).map(record).collect();
    good[0]["truth"] = "a".into();
    good[0]["label"] = "a".into();
    let mut spoilt = good.clone();
    for at in bad {
        spoilt[*at]["x"] = 1_000.into();
        spoilt[*at]["label"] = "a".into();
    }
    [good, spoilt]
}

/// Damages a field of the `bad` records, which all lie in the second part.
fn apply(damage: Damage, field: &str, bad: &[usize], records: &mut [Json], rng: &mut Rng) {
    // NaN is a number, and so just another id.
    let word = rng.choice(["oops", "N/A", "1,000", if field == "id" { "-" } else { "NaN" }]).unwrap();
    for (at, record) in records.iter_mut().enumerate() {
        let id = record["id"].to_string();
        let members = record.as_object_mut().unwrap();
        match damage {
            Damage::Blank if bad.contains(&at) => members[field] = Json::Null,
            Damage::Remove if bad.contains(&at) => {
                members.shift_remove(field);
            }
            Damage::Mistype if bad.contains(&at) => members[field] = word.into(),
            Damage::RenameInOnePart if at >= RECORDS / 2 => {
                let value = members.shift_remove(field).unwrap();
                members.insert(field.to_uppercase(), value);
            }
            Damage::KeysAsFloats => members["id"] = format!("{id}.0").into(),
            Damage::KeysWithPrefix => members["id"] = format!("k{id}").into(),
            Damage::None | Damage::Blank | Damage::Remove | Damage::Mistype | Damage::RenameInOnePart => {}
        }
    }
}

fn write(folder: &Folder, name: &str, ending: &str, records: &[Json], rng: &mut Rng) {
    let bytes = if ending == "parquet" { parquet(records, 7) } else { encode(records, ending, rng) };
    folder.write(&format!("{name}.{ending}"), bytes);
}

fn verdict(suite: &Suite, folder: &Folder, output: &str) -> (Option<Verdict>, String) {
    let add_inputs = |request: &mut Request| {
        request.baseline = Some(folder.path().join("old"));
        request.sources = ["gold", "banned"].map(|name| (name.to_owned(), folder.path().join(name))).into();
    };
    match check(suite, &folder.path().join(output), add_inputs) {
        Ok(report) => (Some(report.verdict), report.render(Format::Text)),
        Err(error) => (None, error.to_string()),
    }
}

#[test]
fn damage_never_turns_a_failure_into_a_pass() {
    for seed in seeds(4 * CASES.len() as u64) {
        let mut rng = Rng::with_seed(seed);
        let folder = Folder::new();
        let (field, case) = CASES[seed as usize % CASES.len()];
        let bad = rng.choose_multiple(RECORDS / 2..RECORDS * 3 / 4, 1 + seed as usize % 4);
        let [good, spoilt] = outputs(&bad);
        let banned: Vec<Json> = bad.iter().map(|at| json!({"id": at + 1, "why": "fraud"})).collect();
        for (name, records) in [("old/a", &good), ("gold/a", &good), ("banned/a", &banned)] {
            write(&folder, name, rng.choice(ENDINGS).unwrap(), records, &mut rng);
        }
        // The second case always passes, so that a case which merely goes idle shows as a pass.
        let cases = format!("- {{id: a, {case}}}\n- {{id: b, overall: count() > 0}}");
        let settings = "input: {key: id, types: {TYPES}}\nsources: {gold: {key: id}, banned: {}}";
        let typed = if field == "id" || rng.bool() { "id: number" } else { "" };
        let suite = suite(&settings.replace("TYPES", typed), &cases);

        let damages = [
            (Damage::None, &ENDINGS[..]),
            (Damage::Blank, &ENDINGS[..]),
            (Damage::Remove, &["jsonl", "json"]),
            (Damage::Mistype, &["csv", "jsonl", "json"]),
            (Damage::RenameInOnePart, &ENDINGS[..]),
            (Damage::KeysAsFloats, &["csv"]),
            (Damage::KeysWithPrefix, &["csv", "jsonl", "parquet"]),
        ];
        for (damage, endings) in damages {
            let mut records = spoilt.clone();
            apply(damage, field, &bad, &mut records, &mut rng);
            let ending = rng.choice(endings).unwrap();
            for (part, records) in records.chunks(RECORDS / 2).enumerate() {
                write(&folder, &format!("{damage:?}/{part}"), ending, records, &mut rng);
            }
            let (verdict, text) = verdict(&suite, &folder, &format!("{damage:?}"));
            let must_fail = matches!(damage, Damage::None | Damage::KeysAsFloats);
            let is_allowed = match damage {
                // An id that is no longer in `gold` is not selected, which is just what that case says.
                Damage::KeysWithPrefix => case.contains("in gold.values"),
                // Any other word is another class, and so no false alarm.
                Damage::Mistype => case.contains("precision"),
                _ => false,
            };
            let holds = if must_fail { verdict == Some(Verdict::Failed) } else { verdict != Some(Verdict::Passed) };
            assert!(holds || is_allowed, "seed {seed}: {case} after {damage:?} in {ending}\n{text}");
        }
    }
}

#[test]
fn a_suite_can_allow_for_blanks() {
    let folder = Folder::new();
    let [_, mut records] = outputs(&[30]);
    let mut rng = Rng::with_seed(1);
    apply(Damage::Blank, "x", &[30], &mut records, &mut rng);
    let output = folder.write("out.csv", encode(&records, "csv", &mut rng));
    let report = check(&suite("input: {nullable: x}", "- {id: a, overall: max(x) < 100}"), &output, |_| {}).unwrap();
    assert!(report.passed() && report.cases[0].skipped_nulls == 1);
    for format in [Format::Text, Format::Json, Format::Junit, Format::Markdown, Format::Html] {
        assert!(report.render(format).contains("skipped 1 null"), "{format:?}");
    }
    let metrics = report.render(Format::Prometheus);
    let is_the_count = |line: &str| line.starts_with("regcheck_case_skipped_nulls{") && line.ends_with("} 1");
    assert!(metrics.lines().any(is_the_count), "{metrics}");
}
