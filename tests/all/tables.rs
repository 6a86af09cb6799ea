//! Tables in memory, and their typed columns against the same records as JSON.

use std::sync::Arc;

use fastrand::Rng;
use regcheck::arrow_array::builder::{Float32Builder, LargeListBuilder};
use regcheck::arrow_array::types::{Float64Type, Int8Type, Int32Type};
use regcheck::arrow_array::{
    ArrayRef, Decimal128Array, DictionaryArray, FixedSizeListArray, Float64Array, Int64Array, LargeStringArray,
    RecordBatch, RunArray, StringArray, StringViewArray, StructArray,
};
use regcheck::{ArrowTable, Code, Error, Format, PinPolicy, Report, Request, Verdict};
use serde_json::{Value as Json, json};

use crate::support::{Folder, check, seeds, suite};

const CASES: &str = "
- {id: range, each: x between 0.3 and 1}
- {id: product, each: price * n = cents within 0.005, when: kind != 'b'}
- {id: sum, each: cents - n <= price + 1}
- {id: text, each: [note matches '^n1', \"kind in ('a', 'b')\", view is not null, o.n < 3]}
- {id: unique, unique: note, by: kind}
- {id: whole, overall: [sum(cents) = mean(x), median(n) = count(view)]}
- {id: groups, overall: sum(price) < max(n), by: kind}
- {id: elements, for: xs, each: it < 0.75}
- {id: lists, each: [sum(xs) < 1, 'pair[1] > 0']}
- {id: pairs, each: [x >= baseline.x, 'cosine(xs, baseline.xs) > 0.9']}
- {id: same, unchanged: {within: {x: 0.000001}}}";

fn records(count: usize, rng: &mut Rng) -> Vec<Json> {
    let null_odds = rng.choice([10, usize::MAX]).unwrap();
    let record = |id: usize| {
        let mut record = json!({
            "id": id,
            "x": rng.choice([0.3, 0.1 + 0.2, 1.0, rng.clone().f64()]),
            "price": f64::from(rng.u16(..500)) / 100.0,
            "n": rng.u8(..5),
            "cents": f64::from(rng.u16(..500)) / 100.0,
            "kind": rng.choice(["a", "b", "c"]),
            "note": format!("n{}", rng.u16(..3_000)),
            "view": rng.choice(["short", "longer than a view"]),
            "xs": Vec::from_iter((0..rng.usize(..3)).map(|_| f64::from(rng.u8(..10)) / 10.0)),
            "pair": [1, rng.u8(..3)],
        });
        for (_, value) in record.as_object_mut().unwrap().iter_mut().skip(1) {
            if rng.usize(..null_odds) == 0 {
                *value = Json::Null;
            }
        }
        record["o"] = json!({"n": record["n"]});
        record
    };
    (0..count).map(record).collect()
}

fn batch(records: &[Json]) -> RecordBatch {
    let field = |name: &'static str| records.iter().map(move |record| &record[name]);
    let floats = |list: &Json| list.as_array().map(|items| Vec::from_iter(items.iter().map(Json::as_f64)));
    let mut xs = LargeListBuilder::new(Float32Builder::new());
    for list in field("xs") {
        xs.append_option(floats(list).map(|items| items.into_iter().map(|item| item.map(|item| item as f32))));
    }
    let cents = field("cents").map(|cents| Some((cents.as_f64()? * 100.0).round() as i128));
    let n: ArrayRef = Arc::new(Int64Array::from_iter(field("n").map(Json::as_i64)));
    let columns: [(&str, ArrayRef); 11] = [
        ("id", Arc::new(Int64Array::from_iter(field("id").map(Json::as_i64)))),
        ("x", Arc::new(Float64Array::from_iter(field("x").map(Json::as_f64)))),
        ("price", Arc::new(Float64Array::from_iter(field("price").map(Json::as_f64)))),
        ("n", n.clone()),
        ("cents", Arc::new(Decimal128Array::from_iter(cents).with_precision_and_scale(9, 2).unwrap())),
        ("kind", Arc::new(DictionaryArray::<Int8Type>::from_iter(field("kind").map(Json::as_str)))),
        ("note", Arc::new(LargeStringArray::from_iter(field("note").map(Json::as_str)))),
        ("view", Arc::new(StringViewArray::from_iter(field("view").map(Json::as_str)))),
        ("xs", Arc::new(xs.finish())),
        ("pair", Arc::new(FixedSizeListArray::from_iter_primitive::<Float64Type, _, _>(field("pair").map(floats), 2))),
        ("o", Arc::new(StructArray::try_from(vec![("n", n)]).unwrap())),
    ];
    RecordBatch::try_from_iter_with_nullable(columns.map(|(name, array)| (name, array, true))).unwrap()
}

/// Two slices of one batch, so that the second starts inside its arrays.
fn table(name: &str, records: &[Json], rng: &mut Rng) -> ArrowTable {
    let whole = batch(records);
    let cut = rng.usize(..records.len());
    ArrowTable::new(name, whole.schema(), vec![whole.slice(0, cut), whole.slice(cut, records.len() - cut)]).unwrap()
}

/// The report without what only a file has: digests and lines.
fn findings(report: &Report) -> Json {
    fn drop_lines(value: &mut Json) {
        match value {
            Json::Object(members) => {
                members.shift_remove("line");
                members.shift_remove("note");
                members.values_mut().for_each(drop_lines);
            }
            Json::Array(items) => items.iter_mut().for_each(drop_lines),
            _ => {}
        }
    }
    let mut report: Json = serde_json::from_str(&report.render(Format::Json)).unwrap();
    report["inputs"].take();
    drop_lines(&mut report);
    report
}

#[test]
fn typed_columns_give_the_findings_of_the_same_records_as_json() {
    let suite = suite("input: {key: id}", CASES);
    for seed in seeds(8) {
        let mut rng = Rng::with_seed(seed);
        let count = rng.choice([2, 40, 2_500]).unwrap();
        let old = records(count, &mut rng);
        let mut new = old.clone();
        for (record, other) in new.iter_mut().zip(records(count, &mut rng)).step_by(9) {
            let name = rng.choice(["x", "kind", "xs", "view", "cents"]).unwrap();
            record[name] = other[name].clone();
        }

        let folder = Folder::new();
        let lines = |records: &[Json]| records.iter().map(|record| format!("{record}\n")).collect::<String>();
        let baseline = folder.write("old.jsonl", lines(&old));
        let of_files =
            check(&suite, &folder.write("new.jsonl", lines(&new)), |request| request.baseline = Some(baseline));

        let mut request = Request::of_table(table("new.jsonl", &new, &mut rng)).with_baseline_table(table(
            "old.jsonl",
            &old,
            &mut rng,
        ));
        request.threads = rng.usize(1..4);
        request.chunk_size = 1;
        let of_tables = regcheck::check(&suite, &request);
        assert_eq!(findings(&of_tables.unwrap()), findings(&of_files.unwrap()), "seed {seed}");
    }
}

fn ids(ids: Vec<i64>) -> ArrowTable {
    let batch = RecordBatch::try_from_iter([("id", Arc::new(Int64Array::from(ids)) as ArrayRef)]).unwrap();
    ArrowTable::new("ids", batch.schema(), vec![batch]).unwrap()
}

#[test]
fn a_table_can_be_a_source_of_a_file() {
    let suite = suite("sources: {known: }", "- {id: a, each: id in known.values(id)}");
    let folder = Folder::new();
    let request = Request::new(folder.write("out.csv", "id\n1\n3\n")).with_source_table("known", ids(vec![1, 2]));
    assert_eq!(regcheck::check(&suite, &request).unwrap().failures[0].violations, 1);
    assert!(matches!(regcheck::pin(&suite, &request, false), Err(Error::Usage(_))));
}

#[test]
fn a_table_does_not_pass_with_nothing_judged() {
    let unique = suite("", "- {id: a, unique: id}");
    let code = |request: &Request| regcheck::check(&unique, request).unwrap_err().reason().code;
    assert_eq!(code(&Request::of_table(ids(Vec::new()))), Code::Empty);

    let mut pinned = Request::of_table(ids(vec![1]));
    pinned.pin = PinPolicy::Require;
    assert_eq!(code(&pinned), Code::PinMissing);

    let runs: RunArray<Int32Type> = ["a", "a"].into_iter().collect();
    let batch = RecordBatch::try_from_iter([("id", Arc::new(runs) as ArrayRef)]).unwrap();
    assert_eq!(
        code(&Request::of_table(ArrowTable::new("runs", batch.schema(), vec![batch]).unwrap())),
        Code::Unreadable
    );

    let same = ids(vec![1, 2]);
    let request = Request::of_table(same.clone()).with_baseline_table(same);
    let report = regcheck::check(&suite("", "- {id: a, unchanged: true}"), &request).unwrap();
    assert_eq!(report.verdict, Verdict::Inconclusive);
}

#[test]
fn batches_with_other_fields_are_refused() {
    let texts = RecordBatch::try_from_iter([("id", Arc::new(StringArray::from(vec!["a"])) as ArrayRef)]).unwrap();
    let numbers = RecordBatch::try_from_iter([("id", Arc::new(Int64Array::from(vec![1])) as ArrayRef)]).unwrap();
    assert!(matches!(ArrowTable::new("mixed", texts.schema(), vec![texts, numbers]), Err(Error::Usage(_))));
}
