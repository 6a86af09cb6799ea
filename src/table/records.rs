//! A table of records in memory that need not have the same members.

use super::{Split, Table};
use crate::error::Result;
use crate::read::{self, Family, PackedRecords, Reader, RecordReader};

pub struct RecordTable {
    records: PackedRecords,
    splits: [Split; 1],
}

impl RecordTable {
    pub fn new(name: &str, records: PackedRecords) -> RecordTable {
        RecordTable { splits: [Split::in_memory(name, Family::Json, records.size())], records }
    }
}

impl Table for RecordTable {
    fn locations(&self) -> Vec<String> {
        vec![self.splits[0].name.clone()]
    }

    fn splits(&self) -> &[Split] {
        &self.splits
    }

    fn open<'r>(&'r self, index: usize, number: u32, request: &'r read::Request<'r>) -> Result<Box<dyn Reader + 'r>> {
        Ok(Box::new(RecordReader::open(&self.splits[index].name, &self.records, number, request)?))
    }

    fn identity(&self, _: usize) -> Option<String> {
        Some(format!("{self:p}"))
    }

    fn confirm_unchanged(&self) -> Result<()> {
        Ok(())
    }
}
