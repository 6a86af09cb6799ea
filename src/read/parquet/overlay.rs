//! What a table format lays over one of its Parquet files: other columns, and rows that are deleted.

use std::ops::Range;

use arrow_array::RecordBatch;
use arrow_schema::{ArrowError, Fields};
use parquet::arrow::arrow_reader::RowSelection;

pub trait Overlay: Send + Sync {
    /// The table's columns.
    fn fields(&self) -> &Fields;

    /// Which of a file's columns holds the table's column at this index, if any does.
    fn stored_index(&self, column: usize, stored: &Fields) -> Option<usize>;

    /// The table's columns at these indexes, from a batch of the file.
    fn apply(&self, stored: &RecordBatch, columns: &[usize]) -> Result<RecordBatch, ArrowError>;

    /// The file's rows that are no records, from 0 and in order.
    fn deleted_rows(&self) -> &[u64];
}

/// Those of some stored rows that are not deleted, unless that is all of them.
pub fn live_rows(deleted: &[u64], rows: Range<u64>) -> Option<RowSelection> {
    let deleted =
        &deleted[deleted.partition_point(|row| *row < rows.start)..deleted.partition_point(|row| *row < rows.end)];
    if deleted.is_empty() {
        return None;
    }
    let relative = |row: u64| (row - rows.start) as usize;
    let starts = [0].into_iter().chain(deleted.iter().map(|row| relative(*row) + 1));
    let ends = deleted.iter().chain([&rows.end]).map(|row| relative(*row));
    Some(RowSelection::from_consecutive_ranges(starts.zip(ends).map(|(start, end)| start..end), relative(rows.end)))
}
