//! Parquet's types, held against the same records as text.

use std::sync::Arc;

use arrow_array::builder::{Int32Builder, MapBuilder, StringBuilder};
use arrow_array::types::{DurationMillisecondType, Int32Type, IntervalDayTime};
use arrow_array::{
    ArrayRef, BinaryArray, Date32Array, Date64Array, Decimal128Array, DurationSecondArray, FixedSizeBinaryArray,
    Float32Array, Float64Array, Int8Array, Int32Array, Int64Array, IntervalDayTimeArray, ListArray, RecordBatch,
    StringArray, StructArray, Time32SecondArray, TimestampMicrosecondArray, TimestampSecondArray,
};
use arrow_schema::{DataType, Field, Schema};
use base64::prelude::{BASE64_STANDARD, Engine};
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::arrow::{ARROW_SCHEMA_META_KEY, ArrowWriter, encode_arrow_schema};
use parquet::file::metadata::KeyValue;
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
    let output = folder.write("out.parquet", sample());
    let baseline = folder.write("old.jsonl", AS_JSON);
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

fn parquet_of<const N: usize>(columns: [(&str, ArrayRef); N]) -> Vec<u8> {
    parquet_of_batch(&RecordBatch::try_from_iter(columns).unwrap(), 1)
}

/// A file with the column `x`, which is of an Arrow extension type.
fn parquet_of_extension(name: &str, storage: ArrayRef) -> Vec<u8> {
    let mut field = Field::new("x", storage.data_type().clone(), true);
    field.metadata_mut().insert("ARROW:extension:name".to_owned(), name.to_owned());
    parquet_of_batch(&RecordBatch::try_new(Arc::new(Schema::new(vec![field])), vec![storage]).unwrap(), 1)
}

fn sixteen_bytes(integer: i128) -> ArrayRef {
    Arc::new(FixedSizeBinaryArray::try_from_iter([integer.to_le_bytes()].into_iter()).unwrap())
}

/// Whether the condition holds for each record, or why the file is not read.
fn holds(name: &str, file: &[u8], settings: &str, condition: &str) -> Result<bool, String> {
    let folder = Folder::new();
    let suite = suite(settings, &format!("- {{id: a, each: \"{condition}\"}}"));
    let outcome = check(&suite, &folder.write(name, file), |_| {});
    outcome.map(|report| report.passed()).map_err(|error| error.to_string())
}

#[test]
fn times_that_are_stored_as_bare_integers_keep_their_units() {
    let file = parquet_of([
        ("took", Arc::new(DurationSecondArray::from(vec![5]))),
        ("laps", Arc::new(ListArray::from_iter_primitive::<DurationMillisecondType, _, _>([Some([Some(5)])]))),
        ("at", Arc::new(TimestampSecondArray::from(vec![60]).with_timezone_utc())),
        ("day", Arc::new(Date64Array::from(vec![86_400_000]))),
        ("clock", Arc::new(Time32SecondArray::from(vec![61]))),
    ]);
    let conditions =
        ["took = 5", "laps[0] = 0.005", "at = '1970-01-01T00:01:00Z'", "day = '1970-01-02'", "clock = '00:01:01'"];
    for condition in conditions {
        assert_eq!(holds("out.parquet", &file, "", condition), Ok(true), "{condition}");
    }
}

#[test]
fn sixteen_bytes_are_a_uuid_only_if_the_file_says_so() {
    let uuid = parquet_of_extension("arrow.uuid", sixteen_bytes(255));
    assert_eq!(holds("out.parquet", &uuid, "", "x = 'ff000000-0000-0000-0000-000000000000'"), Ok(true));
    let bytes = parquet_of([("x", sixteen_bytes(255))]);
    assert_eq!(holds("out.parquet", &bytes, "", "x = '0xff000000000000000000000000000000'"), Ok(true));
}

/// As Polars writes one. Arrow has no such type, so the width of a 64-bit one is changed in the encoded schema.
fn parquet_of_int128(integer: i128) -> Vec<u8> {
    let narrow = Schema::new(vec![Field::new("x", DataType::Int64, true)]);
    let mut note = BASE64_STANDARD.decode(encode_arrow_schema(&narrow)).unwrap();
    let width = note.windows(4).rposition(|bytes| bytes == 64i32.to_le_bytes()).unwrap();
    note[width] = 128;
    let batch = RecordBatch::try_from_iter([("x", sixteen_bytes(integer))]).unwrap();
    let options = ArrowWriterOptions::new().with_skip_arrow_metadata(true);
    let mut writer = ArrowWriter::try_new_with_options(Vec::new(), batch.schema(), options).unwrap();
    writer.append_key_value_metadata(KeyValue::new(ARROW_SCHEMA_META_KEY.into(), BASE64_STANDARD.encode(note)));
    writer.write(&batch).unwrap();
    writer.into_inner().unwrap()
}

#[test]
fn integers_of_128_bits_are_numbers() {
    for integer in [-5, i128::MAX] {
        assert_eq!(holds("out.parquet", &parquet_of_int128(integer), "", &format!("x = {integer}")), Ok(true));
    }
}

#[test]
fn extension_types_are_read_or_refused() {
    let flags = parquet_of_extension("arrow.bool8", Arc::new(Int8Array::from(vec![2])));
    assert_eq!(holds("out.parquet", &flags, "", "x = true"), Ok(true));
    let periods = parquet_of_extension("pandas.period", Arc::new(Int64Array::from(vec![732])));
    assert!(holds("out.parquet", &periods, "", "x > 0").unwrap_err().contains("pandas.period"));
}

#[test]
fn a_column_is_refused_only_if_it_is_needed() {
    let bytes: ArrayRef = Arc::new(BinaryArray::from_vec(vec![b"\x01"]));
    let variant = StructArray::try_from(vec![("value", bytes.clone()), ("metadata", bytes)]).unwrap();
    let mut map = MapBuilder::new(None, StringBuilder::new(), Int32Builder::new());
    for value in [1, -1] {
        map.keys().append_value("k");
        map.values().append_value(value);
    }
    map.append(true).unwrap();
    let file = parquet_of([
        ("n", Arc::new(Int32Array::from(vec![1]))),
        ("v", Arc::new(variant)),
        ("m", Arc::new(map.finish())),
    ]);
    assert_eq!(holds("out.parquet", &file, "", "n = 1"), Ok(true));
    assert!(
        holds("out.parquet", &file, "", "v.error is missing").unwrap_err().contains("column 2 holds the type VARIANT")
    );
    assert!(holds("out.parquet", &file, "", "m.k > 0").unwrap_err().contains("repeats a key"));
}

#[test]
fn types_and_nulls_apply_inside_a_struct() {
    let text = |text: &str| -> ArrayRef { Arc::new(StringArray::from(vec![text])) };
    let usage = StructArray::try_from(vec![("cost", text("$5")), ("note", text("NA"))]).unwrap();
    let file = parquet_of([("usage", Arc::new(usage))]);
    let settings = "input: {nulls: [NA], types: {usage.cost: 'number $'}}";
    assert_eq!(holds("out.parquet", &file, settings, "usage.cost = 5 and usage.note is null"), Ok(true));
}

#[test]
fn a_column_is_held_against_its_partition_folder() {
    let file = parquet_of([
        ("n", Arc::new(Int32Array::from(vec![1, 1]))),
        ("month", Arc::new(Int32Array::from(vec![3, 3]))),
        ("day", Arc::new(Date32Array::from(vec![0, 0]))),
        ("shop", Arc::new(Int32Array::from(vec![None, Some(7)]))),
    ]);
    assert_eq!(holds("month=03/day=1970-01-01/a.parquet", &file, "", "n = 1"), Ok(true));
    assert!(holds("day=1970-01-02/a.parquet", &file, "", "n = 1").unwrap_err().contains("record 1:"));
    assert!(holds("shop=__HIVE_DEFAULT_PARTITION__/a.parquet", &file, "", "n = 1").unwrap_err().contains("record 2:"));
}

#[test]
fn documents_with_no_records_are_counted_for_any_chunk_size() {
    let folder = Folder::new();
    let output = folder.write("out.json", "{\"r\":[1]}\n{\"e\":\n[1,2]\n} [3]\n{\"r\":null}\n{\"r\":[]}\n5\n{\n}\n");
    let suite = suite("input: {records: '$.r[*]'}", "- {id: w, well_formed: true}");
    for size in 1..60 {
        let report = check(&suite, &output, |request| request.chunk_size = size).unwrap();
        let lines: Vec<_> = report.failures[0].examples.iter().filter_map(|example| example.line).collect();
        assert_eq!(lines, [4, 4, 5, 7, 9], "{size}");
    }
}
