//! A named index of evenly spaced integers, which pandas stores as a note in place of a column.

use std::sync::Arc;

use arrow_array::{Int64Array, RecordBatch};
use arrow_schema::{ArrowError, DataType, Field, Fields, Schema};
use serde::Deserialize;

#[derive(Clone, Deserialize)]
pub struct RangeIndex {
    name: String,
    start: i64,
    stop: i64,
    step: i64,
}

impl RangeIndex {
    /// Where a file's metadata has the note.
    pub const KEY: &str = "pandas";

    pub fn noted(note: &str, stored: &Fields) -> Option<RangeIndex> {
        let note: serde_json::Value = serde_json::from_str(note).ok()?;
        let index = RangeIndex::deserialize(&note["index_columns"][0]).ok()?;
        Some(index).filter(|index| index.step != 0 && stored.find(&index.name).is_none())
    }

    /// A tool that rewrites a file may keep a note that no longer fits.
    pub fn fits(&self, rows: u64) -> bool {
        let span = i128::from(self.stop) - i128::from(self.start);
        let step = i128::from(self.step);
        (span + step - step.signum()) / step == i128::from(rows)
    }

    pub fn after(&self, fields: &Fields) -> Fields {
        let own = Arc::new(Field::new(&self.name, DataType::Int64, false));
        fields.iter().cloned().chain([own]).collect()
    }

    /// The batch with the index as its last column. `rows` gives the place of each row in the file, from 0.
    pub fn add_to(&self, batch: &RecordBatch, rows: &mut impl Iterator<Item = u64>) -> Result<RecordBatch, ArrowError> {
        let value = |row: u64| self.start.wrapping_add(self.step.wrapping_mul(row as i64));
        let mut columns = batch.columns().to_vec();
        columns.push(Arc::new(Int64Array::from_iter_values(rows.take(batch.num_rows()).map(value))));
        RecordBatch::try_new(Arc::new(Schema::new(self.after(batch.schema_ref().fields()))), columns)
    }
}
