//! Records as Parquet. One pass finds the columns' types, and a second writes them.

use std::io::{self, Write};
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{Fields, Schema};
use indexmap::IndexMap;
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;

use super::types::{self, ColumnType};
use super::{Record, Records, arrays};
use crate::batch::Header;
use crate::value::{Arena, Path, Value};

const ROW_GROUP_SIZE: usize = 32 << 20;

/// `last` names a column of lists of texts, which comes last even with no records.
pub fn write(
    headers: &[Header],
    last: Option<&str>,
    records: &mut impl Records,
    out: &mut dyn Write,
) -> io::Result<()> {
    let fields = columns(headers, last, records)?;
    let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
    // The writer wants to own what it writes to, so its bytes are passed on as they come.
    let mut writer = ArrowWriter::try_new(Vec::new(), Arc::new(Schema::new(fields.clone())), Some(properties))?;

    let encode = |records: &[Record<'_>], arena: &Arena| {
        let values: Vec<Value<'_>> = records.iter().map(|record| Value::Object(record)).collect();
        arrays::structs(&values, &fields, arena).map(RecordBatch::from).map_err(io::Error::other)
    };
    records.for_each(encode, |batch| {
        writer.write(&batch)?;
        if writer.in_progress_size() > ROW_GROUP_SIZE {
            writer.flush()?;
        }
        out.write_all(&std::mem::take(writer.inner_mut()))
    })?;
    out.write_all(&writer.into_inner()?)
}

fn columns(headers: &[Header], last: Option<&str>, records: &mut impl Records) -> io::Result<Fields> {
    let names = headers.iter().flat_map(Header::names);
    let mut columns: IndexMap<String, ColumnType> = names.map(|name| (name.to_owned(), ColumnType::Null)).collect();
    let type_of = |records: &[Record<'_>], _: &Arena| {
        let mut record_type = ColumnType::Null;
        records.iter().for_each(|record| record_type.add(Value::Object(record)));
        Ok(record_type)
    };
    records.for_each(type_of, |record_type| {
        if let ColumnType::Struct(members) = record_type {
            members.into_iter().for_each(|(name, member)| columns.entry(name).or_default().merge(member));
        }
        Ok(())
    })?;
    if let Some(last) = last {
        columns.shift_remove(last);
        columns.insert(last.to_owned(), ColumnType::List(Box::new(ColumnType::Text)));
    }
    Ok(types::fields(&columns, &Path::default(), &types::stated_in(headers)))
}
