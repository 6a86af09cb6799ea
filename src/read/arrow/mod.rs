//! Arrow arrays to rows, whether they come from Parquet or lie in memory.

mod batches;
mod convert;
mod digest;
mod header;

use arrow_array::RecordBatch;
use arrow_schema::Fields;
pub use batches::BatchReader;
pub use convert::Meaning;
use digest::Digester;
pub use header::of_fields as header_of;

use super::partitions::Contradiction;
use super::{Context, Rows, Sink};
use crate::batch::{Locator, Position, Stretch};
use crate::error::{Code, Result};
use crate::value::{Arena, Path, Value};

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
        arena: &'a Arena,
    ) -> Result<Rows<'a>, String> {
        let request = context.widened_request();
        let mut rows = Rows::new(&request, batch.num_rows(), arena);
        for path in request.projection.paths() {
            rows.columns.push(column(batch, path, arena)?);
        }
        if let Some(digester) = &self.digester {
            let digests = digester.of_rows(batch, arena)?;
            rows.traces.extend(digests.map(|digest| (digest, Stretch::default())));
        }
        Ok(rows)
    }
}

/// Hands on rows that have these record numbers, and says whether the sink wants more.
pub fn deliver<'a>(
    context: &'a Context<'_>,
    mut rows: Rows<'a>,
    records: impl Iterator<Item = u64>,
    sink: &mut Sink<'_>,
) -> Result<bool> {
    rows.positions.extend(records.map(|record| Position { file: context.number, record, ..Position::default() }));
    if let Err(Contradiction { position, cause }) = context.interpret(&mut rows) {
        return Err(context.error(Code::Unreadable, 0, format!("record {}: {cause}", position.record)));
    }
    context.deliver(rows, sink)
}

/// The part of `only` that lies in `count` records which come after `before` others.
pub fn wanted(only: &[Locator], before: u64, count: u64) -> impl ExactSizeIterator<Item = u64> + Clone {
    let start = only.partition_point(|only| only.position.record <= before);
    let end = only.partition_point(|only| only.position.record <= before + count);
    only[start..end].iter().map(|only| only.position.record)
}

pub fn refuse_repeated_names(context: &Context<'_>, fields: &Fields) -> Result<()> {
    let mut names = std::collections::HashSet::new();
    if fields.iter().all(|field| names.insert(field.name())) {
        return Ok(());
    }
    Err(context.error(Code::Unreadable, 0, "a column name is repeated"))
}

fn column<'a>(batch: &'a RecordBatch, path: &Path, arena: &'a Arena) -> Result<&'a mut [Value<'a>], String> {
    let fields = batch.schema_ref().fields();
    let named = |name: &str| convert::member(fields, batch.columns(), name);
    let Some(first_name) = path.names().next() else {
        return convert::objects(fields, batch.columns(), batch.num_rows(), arena);
    };
    if let Some((field, flat)) = named(&path.column_name()) {
        return convert::values(field, flat, arena);
    }
    match named(first_name) {
        Some((field, nested)) => convert::values_at(field, nested, &path.0[1..], arena),
        None => Ok(convert::all(Value::Missing, batch.num_rows(), arena)),
    }
}
