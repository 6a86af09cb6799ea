//! Decides how each leaf column is read, or that it cannot be read right.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use arrow_schema::{DataType, Field, FieldRef, Schema, TimeUnit};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::basic::{ConvertedType, LogicalType, Type as Physical};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData};
use parquet::file::reader::ChunkReader;
use parquet::schema::types::{ColumnDescriptor, SchemaDescriptor, Type};

use super::written::{self, Written};
use crate::read::arrow::Meaning;

/// In bytes, as it is stored.
const SMALL_DICTIONARY: i64 = 2 << 10;

pub struct Types {
    pub metadata: ArrowReaderMetadata,
    /// One for each leaf.
    leaves: Vec<Written>,
}

impl Types {
    pub fn load(source: &impl ChunkReader) -> Result<Types> {
        let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
        let loaded = ArrowReaderMetadata::load(source, options.clone())?;
        let file = loaded.metadata().file_metadata();
        let noted = written::columns(file).map_err(|cause| ParquetError::General(cause.into()))?;
        let leaves = all_leaves(file.schema(), &noted);
        let mut stored = file.schema_descr().columns().iter().map(Arc::as_ref).zip(&leaves);
        let few_texts = columns_of_few_texts(loaded.metadata());
        let retyped = loaded.schema().fields().iter().map(|field| retype(field, &mut stored));
        let fields = retyped.enumerate().map(|(column, field)| without_copies(field, few_texts.contains(&column)));
        let schema = Schema::new(fields.collect::<Vec<_>>());
        if schema.fields() == loaded.schema().fields() {
            return Ok(Types { metadata: loaded, leaves });
        }
        let metadata = ArrowReaderMetadata::try_new(loaded.metadata().clone(), options.with_schema(Arc::new(schema)))?;
        Ok(Types { metadata, leaves })
    }

    /// Why these leaves cannot be read, if some cannot.
    pub fn refusal(&self, needed: &ProjectionMask) -> Option<String> {
        let schema: &SchemaDescriptor = self.metadata.parquet_schema();
        self.leaves.iter().enumerate().find_map(|(leaf, written)| match written {
            Written::Unread(name) if needed.leaf_included(leaf) => Some(format!(
                "column {} holds the type {name}, which regcheck does not read; write it as text, a number or a \
                 struct, or use only cases that need neither that column nor the whole record",
                schema.get_column_root_idx(leaf) + 1
            )),
            _ => None,
        })
    }
}

/// What is known of each leaf, from the Parquet schema and from the writer's note.
fn all_leaves(root: &Type, noted: &[written::Column]) -> Vec<Written> {
    let noted: HashMap<&str, &[Written]> = noted.iter().map(|(name, leaves)| (name.as_str(), &leaves[..])).collect();
    let mut all = Vec::new();
    for column in root.get_fields() {
        let stated = stated_leaves(column);
        // A tool that rewrites a file may keep a note that no longer fits.
        let noted = noted.get(column.name()).filter(|noted| noted.len() == stated.len());
        for (at, stated) in stated.into_iter().enumerate() {
            all.push(match (stated, noted) {
                (Written::Plain, Some(noted)) => noted[at].clone(),
                (stated, _) => stated,
            });
        }
    }
    all
}

fn stated_leaves(node: &Type) -> Vec<Written> {
    let mut leaves = match node {
        Type::GroupType { fields, .. } => fields.iter().flat_map(|field| stated_leaves(field)).collect(),
        _ if node.get_basic_info().logical_type_ref() == Some(&LogicalType::Uuid) => vec![Written::Uuid],
        _ => vec![Written::Plain],
    };
    if let Some(name) = unread_type(node) {
        leaves.fill(Written::Unread(name));
    }
    leaves
}

fn unread_type(node: &Type) -> Option<&'static str> {
    let info = node.get_basic_info();
    match (info.logical_type_ref(), info.converted_type()) {
        (Some(LogicalType::Variant(_)), _) => Some("VARIANT"),
        (Some(LogicalType::Bson), _) | (_, ConvertedType::BSON) => Some("BSON"),
        (Some(LogicalType::_Unknown { .. }), _) => Some("of a newer Parquet"),
        (_, ConvertedType::INTERVAL) => Some("INTERVAL"),
        _ if node.is_primitive() => None,
        _ if is_shaped_as_variant(node) => Some("VARIANT"),
        _ if repeats_a_name(node) => Some("struct with a repeated name"),
        _ => None,
    }
}

/// Spark 4.0 writes a VARIANT without saying so.
fn is_shaped_as_variant(group: &Type) -> bool {
    let fields = group.get_fields();
    let has_bytes = |name: &str| fields.iter().any(|field| field.name() == name && is_bare_bytes(field));
    let has_only_its_names = fields.iter().all(|field| ["metadata", "value", "typed_value"].contains(&field.name()));
    has_only_its_names && has_bytes("metadata") && has_bytes("value")
}

fn is_bare_bytes(node: &Type) -> bool {
    let is_bare = node.get_basic_info().converted_type() == ConvertedType::NONE;
    is_bare && node.is_primitive() && node.get_physical_type() == Physical::BYTE_ARRAY
}

fn repeats_a_name(group: &Type) -> bool {
    let mut names = HashSet::new();
    !group.get_fields().iter().all(|field| names.insert(field.name()))
}

/// The field as it is to be read. `leaves` come in the order in which the fields hold them.
fn retype<'l>(field: &FieldRef, leaves: &mut impl Iterator<Item = (&'l ColumnDescriptor, &'l Written)>) -> FieldRef {
    let own = field.as_ref().clone();
    Arc::new(match field.data_type() {
        DataType::Struct(members) => {
            own.with_data_type(DataType::Struct(members.iter().map(|member| retype(member, leaves)).collect()))
        }
        DataType::List(item) => own.with_data_type(DataType::List(retype(item, leaves))),
        DataType::Map(entry, is_sorted) => own.with_data_type(DataType::Map(retype(entry, leaves), *is_sorted)),
        _ => match leaves.next() {
            Some((stored, written)) => retype_leaf(own, stored, written),
            None => own,
        },
    })
}

fn retype_leaf(field: Field, stored: &ColumnDescriptor, written: &Written) -> Field {
    match (field.data_type(), written) {
        // As nanoseconds, an INT96 time such as 9999-12-31 would wrap around unnoticed.
        (DataType::Timestamp(..), _) if stored.physical_type() == Physical::INT96 => {
            field.with_data_type(DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())))
        }
        (bare @ (DataType::Int32 | DataType::Int64), Written::Temporal(temporal))
            if bare.primitive_width() == temporal.primitive_width() =>
        {
            field.with_data_type(temporal.clone())
        }
        (DataType::FixedSizeBinary(16), Written::Uuid) => Meaning::Uuid.mark(field),
        (DataType::FixedSizeBinary(16), Written::Int128) => Meaning::Int128.mark(field),
        (DataType::FixedSizeBinary(16), Written::UInt128) => Meaning::UInt128.mark(field),
        (DataType::Int8, Written::Bool8) => Meaning::Bool8.mark(field),
        _ => field,
    }
}

/// The top-level columns that have a small dictionary in every row group.
fn columns_of_few_texts(metadata: &ParquetMetaData) -> HashSet<usize> {
    let schema = metadata.file_metadata().schema_descr();
    let has_small_dictionary = |chunk: &ColumnChunkMetaData| {
        let size = chunk.dictionary_page_offset().map(|start| chunk.data_page_offset().saturating_sub(start));
        size.is_some_and(|size| (1..=SMALL_DICTIONARY).contains(&size))
    };
    let is_few = |leaf: &usize| {
        metadata.row_groups().iter().all(|group| group.columns().get(*leaf).is_some_and(has_small_dictionary))
    };
    (0..schema.num_columns()).filter(is_few).map(|leaf| schema.get_column_root_idx(leaf)).collect()
}

/// Views point into the page and keys into the dictionary, where plain strings are copied out of them.
fn without_copies(field: FieldRef, has_few_texts: bool) -> FieldRef {
    let data_type = match field.data_type() {
        DataType::Utf8 if has_few_texts => DataType::Dictionary(DataType::Int32.into(), DataType::Utf8.into()),
        DataType::Utf8 => DataType::Utf8View,
        _ => return field,
    };
    Arc::new(field.as_ref().clone().with_data_type(data_type))
}
