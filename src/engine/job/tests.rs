//! The faster plans against the plain one.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::types::Float32Type;
use arrow_array::{ArrayRef, Float64Array, Int64Array, ListArray, RecordBatch, StringArray, StructArray};
use fastrand::Rng;
use parquet::arrow::ArrowWriter;
use parquet::file::properties::WriterProperties;

use super::*;
use crate::report::Format;
use crate::table::ArrowTable;

const CASES: &str = "
- {id: exact, unchanged: true}
- {id: loose, unchanged: {except: [kind], within: {x: 0.01, xs: 0.01, o.n: 50%}, new_records: allow}}
- {id: some, unchanged: {only: [o.n, note]}, when: kind = 'a'}
- {id: each, each: [x >= baseline.x, 'cosine(xs, baseline.xs) > 0.9']}
- {id: groups, overall: mean(x - baseline.x) < 0, by: kind}
- {id: apart, overall: sum(x) < baseline.sum(x)}";

#[derive(Clone, Copy)]
struct Record {
    id: i64,
    x: Option<f64>,
    n: i64,
}

fn batch(records: &[Record]) -> RecordBatch {
    let each = || records.iter();
    let kinds = each().map(|record| ["a", "b", "c"][record.n as usize % 3]);
    let notes = each().map(|record| record.x.map(|_| format!("a longer note on {}", record.n / 2)));
    let lists = each().map(|record| record.x.map(|x| [Some(x as f32), Some(1.0)]));
    let n: ArrayRef = Arc::new(Int64Array::from_iter_values(each().map(|record| record.n)));
    let columns: [(&str, ArrayRef); 6] = [
        ("id", Arc::new(Int64Array::from_iter_values(each().map(|record| record.id)))),
        ("x", Arc::new(Float64Array::from_iter(each().map(|record| record.x)))),
        ("kind", Arc::new(StringArray::from_iter_values(kinds))),
        ("note", Arc::new(StringArray::from_iter(notes))),
        ("xs", Arc::new(ListArray::from_iter_primitive::<Float32Type, _, _>(lists))),
        ("o", Arc::new(StructArray::try_from(vec![("n", n)]).unwrap())),
    ];
    RecordBatch::try_from_iter_with_nullable(columns.map(|(name, array)| (name, array, true))).unwrap()
}

/// The same records with a few lost, new or changed.
fn rerun(old: &[Record], rng: &mut Rng) -> Vec<Record> {
    let mut new = Vec::new();
    for mut record in old.iter().copied() {
        match rng.u8(..100) {
            0 => continue,
            1 => new.push(Record { id: -1 - record.id, ..record }),
            2 => record.x = None,
            3 => record.n += 1,
            4..20 => record.x = record.x.map(|x| x + rng.choice([0.001, 0.01, 0.1]).unwrap()),
            _ => {}
        }
        new.push(record);
    }
    new
}

fn parquet_file(path: PathBuf, records: &[Record], rng: &mut Rng) -> PathBuf {
    let batch = batch(records);
    let properties = WriterProperties::builder().set_max_row_group_row_count(Some(rng.usize(20..2_000))).build();
    let mut writer = ArrowWriter::try_new(File::create(&path).unwrap(), batch.schema(), Some(properties)).unwrap();
    writer.write(&batch).unwrap();
    writer.close().unwrap();
    path
}

fn of_tables(new: &[Record], old: &[Record]) -> Request {
    let table = |name, batch: RecordBatch| ArrowTable::new(name, batch.schema(), vec![batch]).unwrap();
    Request::of_table(table("new", batch(new))).with_baseline_table(table("old", batch(old)))
}

fn request(new: &[Record], old: &[Record], folder: &Path, rng: &mut Rng) -> Request {
    let mut request = if rng.bool() {
        of_tables(new, old)
    } else {
        let mut request = Request::new(parquet_file(folder.join("new.parquet"), new, rng));
        request.baseline = Some(parquet_file(folder.join("old.parquet"), old, rng));
        request
    };
    request.threads = rng.usize(1..4);
    request.chunk_size = 1;
    request
}

/// The report of one attempt, unless that fails.
fn attempt(run: &RunContext) -> Option<String> {
    let (mut state, mut exports) = exec::execute(run).ok()?;
    Some(conclude(run, &mut state, &mut exports.violations).unwrap().render(Format::Json))
}

fn job(settings: &str, request: &Request) -> Job {
    let suite = Suite::parse(&format!("suite: s\nversion: 1\n{settings}\ncases:{CASES}"), "suite.yaml").unwrap();
    Job::new(&suite, request).unwrap()
}

fn records(count: i64, rng: &mut Rng) -> Vec<Record> {
    (0..count).map(|id| Record { id, x: Some(f64::from(rng.u8(..100)) / 100.0), n: rng.i64(0..9) }).collect()
}

#[test]
fn lockstep_gives_the_plain_report() {
    for seed in 0..24 {
        let mut rng = Rng::with_seed(seed);
        let folder = tempfile::tempdir().unwrap();
        let old = records(rng.choice([1, 60, 2_300]).unwrap(), &mut rng);
        let mut new = rerun(&old, &mut rng);
        new.truncate(rng.choice([usize::MAX, usize::MAX, 50]).unwrap());
        let settings = if seed % 4 == 0 { "" } else { "input: {key: id}" };
        let job = job(settings, &request(&new, &old, folder.path(), &mut rng));
        let in_lockstep = attempt(&job.in_lockstep().unwrap().unwrap());
        assert!(in_lockstep.is_some(), "seed {seed}");
        assert_eq!(in_lockstep, attempt(&job.run), "seed {seed}");
    }
}

#[test]
fn a_prefilter_counts_the_changes_in_a_volatile_field_as_the_plain_run_does() {
    let suite = Suite::parse("{suite: s, version: 1, input: {key: id}, cases: [{id: a, unchanged: true}]}", "s.yaml");
    let suite = suite.unwrap();
    for seed in 0..4 {
        let mut rng = Rng::with_seed(seed);
        let old = records(500, &mut rng);
        let mut new = rerun(&old, &mut rng);
        new.iter_mut().for_each(|record| record.x = record.x.map(|x| x / 3.0));
        rng.shuffle(&mut new);
        let job = Job::new(&suite, &of_tables(&new, &old)).unwrap();
        let prefiltered = job.prefiltered().unwrap().unwrap();
        assert_eq!(prefiltered.plan.prefilter.as_ref().unwrap().loose, ["x", "xs"]);
        assert_eq!(attempt(&prefiltered), attempt(&job.run), "seed {seed}");
    }
}

#[test]
fn lockstep_gives_up_on_a_repeated_key_and_on_another_order() {
    let mut rng = Rng::with_seed(1);
    let same = records(5_000, &mut rng);
    let repeated = [&same[..], &same[7..8]].concat();
    let reversed: Vec<Record> = same.iter().rev().copied().collect();
    for (new, old) in [(&repeated, &same), (&same, &repeated), (&repeated, &repeated), (&reversed, &same)] {
        let job = job("input: {key: id}", &of_tables(new, old));
        assert_eq!(attempt(&job.in_lockstep().unwrap().unwrap()), None);
        assert_eq!(attempt(&job.run), Some(job.run().unwrap().render(Format::Json)));
    }
}
