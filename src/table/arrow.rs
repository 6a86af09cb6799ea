//! A table of Arrow record batches, in memory or from a stream.

use std::fmt;
use std::sync::Arc;

use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_schema::SchemaRef;

use super::stream::{Producer, Stream};
use super::{Split, Table};
use crate::error::{Error, Result};
use crate::read::{self, BatchReader, BatchSource, Family, Reader};

/// The size of a stream is not known. This is enough to give it every thread.
const STREAM_SIZE: u64 = 64 << 20;

/// Record batches to judge, or to use as a baseline or a source. Their arrays are read in place, and clones share them.
///
/// ```
/// use std::sync::Arc;
///
/// use regcheck::arrow_array::{ArrayRef, Float64Array, RecordBatch};
/// use regcheck::{ArrowTable, Request, Suite};
///
/// let scores: ArrayRef = Arc::new(Float64Array::from(vec![0.2, 1.25]));
/// let batch = RecordBatch::try_from_iter([("score", scores)]).unwrap();
/// let table = ArrowTable::new("scores", batch.schema(), vec![batch])?;
///
/// let suite = Suite::parse("{suite: s, version: 1, cases: [{id: range, each: score <= 1}]}", "suite.yaml")?;
/// let report = regcheck::check(&suite, &Request::of_table(table))?;
/// assert_eq!(report.failures[0].violations, 1);
/// # Ok::<(), regcheck::Error>(())
/// ```
#[derive(Clone)]
pub struct ArrowTable(Arc<Batches>);

struct Batches {
    schema: SchemaRef,
    content: Content,
    splits: [Split; 1],
}

enum Content {
    Resident(Vec<RecordBatch>),
    Stream(Stream),
}

impl ArrowTable {
    /// Reports call the table `name`. Every batch has to have the fields of `schema`.
    pub fn new(name: &str, schema: SchemaRef, batches: Vec<RecordBatch>) -> Result<ArrowTable> {
        if let Some(index) = batches.iter().position(|batch| batch.schema_ref().fields() != schema.fields()) {
            return Err(Error::Usage(format!("{name}: the batch at index {index} has other fields than the schema")));
        }
        let bytes: usize = batches.iter().map(RecordBatch::get_array_memory_size).sum();
        let split = Split { is_cheap_to_reread: true, ..Split::in_memory(name, Family::Arrow, bytes as u64) };
        Ok(ArrowTable(Arc::new(Batches { schema, content: Content::Resident(batches), splits: [split] })))
    }

    /// A table whose batches are fetched while they are judged, and not kept. It serves one run.
    pub fn of_stream(name: &str, batches: impl RecordBatchReader + Send + 'static) -> ArrowTable {
        ArrowTable::of_stream_at(name, name, Box::new(batches))
    }

    /// The same, where messages call it `place`.
    pub(super) fn of_stream_at(name: &str, place: &str, batches: Producer) -> ArrowTable {
        let schema = batches.schema();
        let content = Content::Stream(Stream::new(place, batches));
        let splits = [Split { place: place.to_owned(), ..Split::in_memory(name, Family::Arrow, STREAM_SIZE) }];
        ArrowTable(Arc::new(Batches { schema, content, splits }))
    }
}

impl fmt::Debug for ArrowTable {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("ArrowTable").field(&self.0.splits[0].name).finish()
    }
}

impl Table for ArrowTable {
    fn locations(&self) -> Vec<String> {
        vec![self.0.splits[0].name.clone()]
    }

    fn splits(&self) -> &[Split] {
        &self.0.splits
    }

    fn open<'r>(&'r self, index: usize, number: u32, request: &'r read::Request<'r>) -> Result<Box<dyn Reader + 'r>> {
        let Batches { schema, content, splits } = &*self.0;
        let split = &splits[index];
        let source = match content {
            Content::Resident(batches) => BatchSource::Resident(batches, split.size),
            Content::Stream(stream) => BatchSource::Stream(stream.batches()),
        };
        Ok(Box::new(BatchReader::open(&split.place, schema.fields(), source, number, request)?))
    }

    /// Two tables are one if they share all of their arrays.
    fn identity(&self, _: usize) -> Option<String> {
        let Content::Resident(batches) = &self.0.content else { return None };
        let arrays = batches.iter().flat_map(RecordBatch::columns);
        Some(arrays.map(|array| format!("{:p}", Arc::as_ptr(array).cast::<()>())).collect())
    }

    fn confirm_unchanged(&self) -> Result<()> {
        Ok(())
    }
}
