//! A table whose partitions lie on a cluster. Every machine knows their sizes and a sample, and is handed only its own.

use std::sync::Mutex;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;

use super::stream::{Producer, broke_off};
use super::{Split, Table};
use crate::error::{Code, Result};
use crate::read::{self, BatchReader, BatchSource, BatchStream, Family, Reader};
use crate::sync::lock;

pub struct PartitionedTable {
    name: String,
    schema: SchemaRef,
    sample: Vec<RecordBatch>,
    /// The size of each is its number of records.
    splits: Vec<Split>,
    /// The batches of the partition that is to be scanned next.
    supplied: Mutex<Option<Producer>>,
}

impl PartitionedTable {
    /// `partitions` has the number of each, and how many records it has.
    pub fn new(name: &str, schema: SchemaRef, sample: Vec<RecordBatch>, partitions: &[(u32, u64)]) -> PartitionedTable {
        let split = |(number, records): &(u32, u64)| Split {
            size: *records,
            place: format!("partition {number} of {name}"),
            ..Split::in_memory(&format!("partition {number}"), Family::Arrow, 0)
        };
        let splits = partitions.iter().map(split).collect();
        PartitionedTable { name: name.to_owned(), schema, sample, splits, supplied: Mutex::new(None) }
    }

    pub fn supply(&self, batches: Producer) {
        *lock(&self.supplied) = Some(batches);
    }

    /// The batches that were supplied, and a failure at their end unless they have the records that were counted.
    fn supplied<'s>(&self, split: &'s Split) -> BatchStream<'s> {
        let mut batches = lock(&self.supplied).take().into_iter().flatten();
        let mut records = 0;
        Box::new(std::iter::from_fn(move || match batches.next() {
            Some(Ok(batch)) => {
                records += batch.num_rows() as u64;
                Some(Ok(batch))
            }
            Some(Err(cause)) => Some(Err(broke_off(&split.place, &cause.to_string()))),
            None if records == split.size => None,
            None => Some(Err(Code::Incomplete.because(format!("{}: it changed while it was being read", split.place)))),
        }))
    }
}

impl Table for PartitionedTable {
    fn locations(&self) -> Vec<String> {
        vec![self.name.clone()]
    }

    fn splits(&self) -> &[Split] {
        &self.splits
    }

    fn open<'r>(&'r self, index: usize, number: u32, request: &'r read::Request<'r>) -> Result<Box<dyn Reader + 'r>> {
        let split = &self.splits[index];
        let source = match request.hashes {
            Some(_) => BatchSource::Stream(self.supplied(split)),
            None => BatchSource::Resident(&self.sample, 0),
        };
        Ok(Box::new(BatchReader::open(&split.place, self.schema.fields(), source, number, request)?))
    }

    fn identity(&self, index: usize) -> Option<String> {
        Some(format!("{} {index}", self.name))
    }

    fn confirm_unchanged(&self) -> Result<()> {
        Ok(())
    }
}
