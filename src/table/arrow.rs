//! A table of Arrow record batches in memory.

use std::fmt;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;

use super::{Split, Table};
use crate::error::{Error, Result};
use crate::read::{self, BatchReader, Family, Reader};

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
    batches: Vec<RecordBatch>,
    splits: [Split; 1],
}

impl ArrowTable {
    /// Reports call the table `name`. Every batch has to have the fields of `schema`.
    pub fn new(name: &str, schema: SchemaRef, batches: Vec<RecordBatch>) -> Result<ArrowTable> {
        if let Some(index) = batches.iter().position(|batch| batch.schema_ref().fields() != schema.fields()) {
            return Err(Error::Usage(format!("{name}: the batch at index {index} has other fields than the schema")));
        }
        let bytes: usize = batches.iter().map(RecordBatch::get_array_memory_size).sum();
        let records: usize = batches.iter().map(RecordBatch::num_rows).sum();
        let split = Split {
            name: name.to_owned(),
            place: name.to_owned(),
            // Even with no batch it has a header.
            size: bytes.max(1) as u64,
            version: records.to_string(),
            family: Some(Family::Arrow),
            partitions: Vec::new(),
            is_cheap_to_reread: true,
        };
        Ok(ArrowTable(Arc::new(Batches { schema, batches, splits: [split] })))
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
        let Batches { schema, batches, splits } = &*self.0;
        let split = &splits[index];
        Ok(Box::new(BatchReader::open(&split.name, schema.fields(), batches, split.size, number, request)?))
    }

    /// Two tables are one if they share all of their arrays.
    fn identity(&self, _: usize) -> Option<String> {
        let arrays = self.0.batches.iter().flat_map(RecordBatch::columns);
        Some(arrays.map(|array| format!("{:p}", Arc::as_ptr(array).cast::<()>())).collect())
    }

    fn confirm_unchanged(&self) -> Result<()> {
        Ok(())
    }
}
