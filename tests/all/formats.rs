//! Writes records in each format, with other libraries than the ones that read them.

use std::io::Write;
use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray, Float64Array, Int32Array, RecordBatch, StringArray};
use fastrand::Rng;
use parquet::arrow::ArrowWriter;
use parquet::file::properties::WriterProperties;
use serde_json::Value as Json;

pub fn encode(records: &[Json], ending: &str, rng: &mut Rng) -> Vec<u8> {
    let line_end = rng.choice(["\n", "\r\n", "\r"]).unwrap();
    match ending {
        "jsonl" => records.iter().flat_map(|record| [record.to_string(), line_end.into()]).collect::<String>().into(),
        "json" if rng.bool() => serde_json::to_string_pretty(records).unwrap().replace('\n', line_end).into(),
        "json" => serde_json::to_vec(records).unwrap(),
        _ => {
            let terminator = if line_end == "\r\n" { csv::Terminator::CRLF } else { csv::Terminator::Any(b'\n') };
            let mut writer = csv::WriterBuilder::new()
                .delimiter(rng.choice(*b",;\t|").unwrap())
                .terminator(terminator)
                .from_writer(Vec::new());
            writer.write_record(records[0].as_object().unwrap().keys()).unwrap();
            let cell = |value: &Json| {
                if value.is_null() { String::new() } else { value.as_str().map_or(value.to_string(), str::to_owned) }
            };
            records
                .iter()
                .for_each(|record| writer.write_record(record.as_object().unwrap().values().map(cell)).unwrap());
            writer.into_inner().unwrap()
        }
    }
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// Each column has the type of its first value that is not null.
pub fn parquet(records: &[Json], rows_in_a_group: usize) -> Vec<u8> {
    let column = |name: &String| -> ArrayRef {
        let values = || records.iter().map(|record| &record[name]);
        match values().find(|value| !value.is_null()) {
            Some(Json::Bool(_)) => Arc::new(BooleanArray::from_iter(values().map(Json::as_bool))),
            Some(number) if number.is_i64() => {
                Arc::new(Int32Array::from_iter(values().map(|value| value.as_i64()?.try_into().ok())))
            }
            Some(Json::Number(_)) => Arc::new(Float64Array::from_iter(values().map(Json::as_f64))),
            _ => Arc::new(StringArray::from_iter(values().map(Json::as_str))),
        }
    };
    let columns = records[0].as_object().unwrap().keys().map(|name| (name, column(name), true));
    parquet_of_batch(&RecordBatch::try_from_iter_with_nullable(columns).unwrap(), rows_in_a_group)
}

pub fn parquet_of_batch(batch: &RecordBatch, rows_in_a_group: usize) -> Vec<u8> {
    let properties = WriterProperties::builder().set_max_row_group_row_count(Some(rows_in_a_group)).build();
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties)).unwrap();
    writer.write(batch).unwrap();
    writer.into_inner().unwrap()
}
