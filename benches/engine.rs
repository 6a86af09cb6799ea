//! Times each reader and each kind of case through the library: `cargo bench`.

use std::hint::black_box;
use std::io::Write;
use std::path::Path;
use std::time::{Duration, Instant};

use criterion::{Criterion, Throughput};
use rayon::prelude::*;
use regcheck::{Request, Suite};

const RECORDS: u64 = 200_000;
const SCHEMA: &str = r#"{"type": "object", "required": ["id", "score"], "additionalProperties": false, "properties": {
    "id": {"type": "integer", "minimum": 0}, "job": {"type": "integer"}, "status": {"enum": ["open", "done"]},
    "score": {"type": "number", "minimum": 0, "maximum": 1}, "note": {"type": "string", "pattern": "^a"}, "items": {"type": "array"}}}"#;

const KINDS: [(&str, &str); 13] = [
    ("each", "each: score between 0 and 1"),
    ("overall", "overall: [mean(score) < 1, median(score) < 1]"),
    ("overall by", "by: job, overall: sum(score) < 9"),
    ("fields", "fields: {includes: [id]}"),
    ("unique", "unique: id"),
    ("sorted", "sorted: id"),
    ("transitions", "by: job, order_by: id, transitions: {field: status, next: {open: [done]}}"),
    ("previous", "each: id = previous.id + 1"),
    ("for", "for: 'items[*]', each: it >= 0"),
    ("lookup", "each: score = me.score"),
    ("baseline field", "each: score = baseline.score"),
    ("unchanged", "unchanged: true"),
    ("well_formed", "well_formed: true"),
];

fn json(id: u64) -> String {
    let job = id / 2;
    let status = ["open", "done"][id as usize % 2];
    let score = (id * 7_919 % 10_007) as f64 / 10_007.0;
    format!(
        r#"{{"id":{id},"job":{job},"status":"{status}","score":{score},"note":"a \"quoted\" remark","items":[1,2,3]}}"#
    )
}

fn write_inputs(folder: &Path) -> std::io::Result<()> {
    let records: Vec<String> = (0..RECORDS).map(json).collect();
    let rows: String = (0..RECORDS).map(|id| format!("{id},0.{id},\"a \"\"quoted\"\" remark\"\n")).collect();
    std::fs::write(folder.join("out.jsonl"), records.join("\n"))?;
    std::fs::write(folder.join("out.json"), format!("[{}]", records.join(",")))?;
    std::fs::write(folder.join("out.txt"), &rows)?;
    std::fs::write(folder.join("out.csv.zst"), zstd::encode_all(format!("id,score,note\n{rows}").as_bytes(), 0)?)?;
    std::fs::write(folder.join("out.csv"), format!("id,score,note\n{rows}"))
}

fn timed(criterion: &mut Criterion, group: &str, name: &str, case: &str, output: &Path) {
    let text = format!("{{suite: s, version: 1, input: {{name: me, key: id}}, cases: [{{id: a, {case}}}]}}");
    let suite = Suite::parse(&text, "s").unwrap();
    let mut request = Request::new(output);
    request.baseline = (case.contains("baseline") || case.contains("unchanged")).then(|| output.to_owned());
    let mut group = criterion.benchmark_group(group);
    group.throughput(Throughput::Elements(RECORDS));
    group.bench_function(name, |bencher| bencher.iter(|| assert!(regcheck::check(&suite, &request).unwrap().passed())));
}

/// The plain way: each line to a `serde_json::Value`, validated by the same crate on the same threads.
fn count_invalid(schema: &str, output: &Path) -> usize {
    let validator = jsonschema::validator_for(&serde_json::from_str(schema).unwrap()).unwrap();
    let text = std::fs::read_to_string(output).unwrap();
    text.par_lines().filter(|line| !validator.is_valid(&serde_json::from_str(line).unwrap())).count()
}

/// `cargo bench -- --schema SCHEMA OUTPUT` times the two ways side by side on your own files.
fn compare_schema(schema: &str, output: &Path) {
    let suite =
        Suite::parse(&format!("{{suite: s, version: 1, cases: [{{id: a, schema: '{schema}'}}]}}"), "s").unwrap();
    let mut stdout = std::io::stdout();
    for _ in 0..3 {
        let started = Instant::now();
        let ours = regcheck::check(&suite, &Request::new(output)).unwrap().cases[0].violations;
        let our_time = started.elapsed();

        let started = Instant::now();
        let theirs = count_invalid(&std::fs::read_to_string(schema).unwrap(), output);
        let their_time = started.elapsed();

        assert_eq!(ours, theirs as u64);
        let ratio = their_time.as_secs_f64() / our_time.as_secs_f64();
        writeln!(stdout, "{ratio:.2}x in {our_time:.2?}, {ours} violations").unwrap();
    }
}

fn main() {
    if let [_, flag, schema, output, ..] = std::env::args().collect::<Vec<_>>().as_slice()
        && flag == "--schema"
    {
        return compare_schema(schema, Path::new(output));
    }
    let mut criterion = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(200))
        .measurement_time(Duration::from_secs(1))
        .configure_from_args();
    let folder = tempfile::tempdir().unwrap();
    write_inputs(folder.path()).unwrap();
    for ending in ["jsonl", "json", "csv", "csv.zst", "txt"] {
        timed(&mut criterion, "read", ending, "overall: count() > 0", &folder.path().join(format!("out.{ending}")));
    }
    let lines = folder.path().join("out.jsonl");
    for (name, case) in KINDS {
        timed(&mut criterion, "kind", name, case, &lines);
    }
    timed(&mut criterion, "kind", "schema", &format!("schema: {SCHEMA}"), &lines);
    criterion.bench_function("plain/schema", |bencher| bencher.iter(|| black_box(count_invalid(SCHEMA, &lines))));
    criterion.final_summary();
}
