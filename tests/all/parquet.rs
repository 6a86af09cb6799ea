//! Parquet's types, held against the same records as text.

use std::sync::Arc;

use arrow_array::types::{Int32Type, IntervalDayTime};
use arrow_array::{
    ArrayRef, Date32Array, Decimal128Array, Float32Array, Float64Array, IntervalDayTimeArray, ListArray, RecordBatch,
    StringArray, StructArray, TimestampMicrosecondArray,
};
use regcheck::Format;

use crate::formats::parquet_of_batch;
use crate::support::{Folder, check, suite};

const AS_JSON: &str = r#"{"ratio":0.1,"sum":0.30000000000000004,"price":12.5,"day":"2031-02-03","at":"1970-01-01T02:00:01.5+02:00","xs":[1,null],"o":{"t":"é"}}
{"ratio":NaN,"sum":null,"price":-0.01,"day":"1970-01-01","at":null,"xs":null,"o":{"t":null}}
"#;

/// The records of `AS_JSON`, in two row groups.
pub fn sample() -> Vec<u8> {
    let inner: ArrayRef = Arc::new(StringArray::from(vec![Some("é"), None]));
    let columns: [(&str, ArrayRef); 7] = [
        ("ratio", Arc::new(Float32Array::from(vec![0.1, f32::NAN]))),
        ("sum", Arc::new(Float64Array::from(vec![Some(0.1 + 0.2), None]))),
        ("price", Arc::new(Decimal128Array::from(vec![1250, -1]).with_precision_and_scale(9, 2).unwrap())),
        ("day", Arc::new(Date32Array::from(vec![22_313, 0]))),
        ("at", Arc::new(TimestampMicrosecondArray::from(vec![Some(1_500_000), None]).with_timezone_utc())),
        ("xs", Arc::new(ListArray::from_iter_primitive::<Int32Type, _, _>([Some(vec![Some(1), None]), None]))),
        ("o", Arc::new(StructArray::try_from(vec![("t", inner)]).unwrap())),
    ];
    parquet_of_batch(&RecordBatch::try_from_iter(columns).unwrap(), 1)
}

#[test]
fn parquet_holds_the_same_records_as_json() {
    let folder = Folder::new();
    let (output, baseline) = (folder.write("out.parquet", sample()), folder.write("old.jsonl", AS_JSON));
    let cases = "- {id: a, unchanged: true}\n- {id: b, unchanged: {any_order: true}}\n- {id: c, overall: [sum(price) = 12.49, count(o.t) = 1, max(day) = '2031-02-03']}";
    let report = check(&suite("", cases), &output, |request| request.baseline = Some(baseline)).unwrap();
    assert_eq!(report.summary.passed, 3, "{}", report.render(Format::Text));
}

#[test]
fn a_type_that_is_not_read_is_refused_although_its_bytes_are_unchanged() {
    let terms: ArrayRef = Arc::new(IntervalDayTimeArray::from(vec![IntervalDayTime::new(1, 0)]));
    let folder = Folder::new();
    let output =
        folder.write("out.parquet", parquet_of_batch(&RecordBatch::try_from_iter([("term", terms)]).unwrap(), 1));
    let outcome =
        check(&suite("", "- {id: a, unchanged: true}"), &output, |request| request.baseline = Some(output.clone()));
    assert!(outcome.unwrap_err().to_string().contains("which regcheck does not read"));
}

#[test]
fn one_column_is_read_on_its_own() {
    let folder = Folder::new();
    let report =
        check(&suite("", "- {id: a, each: o.t is string}"), &folder.write("out.parquet", sample()), |_| {}).unwrap();
    let example = &report.failures[0].examples[0];
    assert_eq!((report.cases[0].violations, example.record, example.line), (1, Some(2), None));
}
