//! Arrow arrays to rows, whether they come from Parquet or lie in memory.

mod batches;
mod convert;
mod cursor;
mod digest;
mod header;
mod meaning;
mod range_index;
mod scalars;
mod sequential;

use arrow_array::RecordBatch;
use arrow_schema::Fields;
pub use batches::{BatchReader, BatchSource};
pub use convert::{Conversion, Slices};
pub use cursor::{Batches, Cursor};
use digest::Digester;
use foldhash::HashMap;
pub use header::of_fields as header_of;
pub use meaning::Meaning;
pub use range_index::RangeIndex;
pub use sequential::{BatchStream, SequentialDecoder};

use super::partitions::Contradiction;
use super::{Context, Rows};
use crate::batch::{Locator, Position, Stretch};
use crate::column::{Column, Nulls};
use crate::error::{Code, Result};
use crate::value::Path;

/// So many rows are taken through the cases at a time. Their values then stay in the cache.
pub const BATCH_ROWS: usize = 1_024;

/// Makes rows of the batches of one schema.
pub struct Converter {
    digester: Option<Digester>,
}

impl Converter {
    /// With no rows, no type is refused.
    pub fn new(context: &Context<'_>, fields: &Fields, has_rows: bool) -> Result<Converter, String> {
        let projection = context.widened_request().projection;
        let wants_digests = projection.has_digest() && has_rows;
        Ok(Converter { digester: wants_digests.then(|| Digester::new(fields, projection)).transpose()? })
    }

    /// The rows do not have their positions yet.
    pub fn convert<'a>(
        &self,
        context: &Context<'_>,
        batch: &'a RecordBatch,
        conversion: Conversion<'a>,
    ) -> Result<Rows<'a>, String> {
        let request = context.widened_request();
        let mut rows = Rows::new(&request, batch.num_rows(), conversion.arena);
        let indexes = batch.schema_ref().fields().iter().map(|field| field.name().as_str()).zip(0..).collect();
        for path in request.projection.paths() {
            rows.columns.push(column(batch, &indexes, path, conversion)?);
        }
        if let Some(digester) = &self.digester {
            let digests = digester.of_rows(batch, conversion)?;
            rows.traces.extend(digests.iter().map(|digest| (*digest, Stretch::default())));
        }
        Ok(rows)
    }
}

/// Gives rows their record numbers, their declared types and their folders' fields.
pub fn placed<'a>(
    context: &'a Context<'_>,
    mut rows: Rows<'a>,
    records: impl Iterator<Item = u64>,
) -> Result<Rows<'a>> {
    rows.positions.extend(records.map(|record| Position { file: context.number, record, ..Position::default() }));
    if let Err(Contradiction { position, cause }) = context.interpret(&mut rows) {
        return Err(context.error(Code::Unreadable, 0, format!("record {}: {cause}", position.record)));
    }
    Ok(context.completed(rows))
}

/// The part of `only` that lies in `count` records which come after `before` others.
pub fn wanted(only: &[Locator], before: u64, count: u64) -> impl ExactSizeIterator<Item = u64> + Clone {
    let start = only.partition_point(|only| only.position.record <= before);
    let end = only.partition_point(|only| only.position.record <= before + count);
    only[start..end].iter().map(|only| only.position.record)
}

/// pandas stores a frame's row numbers under such a name. They say only how the frame was sorted or filtered.
pub fn is_data(name: &str) -> bool {
    let level = name.strip_prefix("__index_level_").and_then(|rest| rest.strip_suffix("__"));
    level.is_none_or(|level| level.parse::<u32>().is_err())
}

pub fn refuse_repeated_names(context: &Context<'_>, fields: &Fields) -> Result<()> {
    let mut names = std::collections::HashSet::new();
    if fields.iter().all(|field| names.insert(field.name())) {
        return Ok(());
    }
    Err(context.error(Code::Unreadable, 0, "a column name is repeated"))
}

/// A flat column whose name has dots answers to the same path as a nested one.
fn column<'a>(
    batch: &'a RecordBatch,
    indexes: &HashMap<&str, usize>,
    path: &Path,
    conversion: Conversion<'a>,
) -> Result<Column<'a>, String> {
    let fields = batch.schema_ref().fields();
    let Some(first_name) = path.names().next() else {
        return conversion.structs(fields, batch.columns(), batch.num_rows(), Nulls::NONE);
    };
    if let Some(&flat) = indexes.get(path.column_name().as_str()) {
        return conversion.column(&fields[flat], batch.column(flat));
    }
    match indexes.get(first_name) {
        Some(&nested) => conversion.column_at(&fields[nested], batch.column(nested), &path.0[1..]),
        None => Ok(Column::MISSING),
    }
}
