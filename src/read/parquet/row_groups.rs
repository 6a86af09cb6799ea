//! A file's row groups as record batches, with only the columns that are needed.

use std::io::{self, Read};
use std::ops::Range;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::Fields;
use foldhash::{HashMap, HashSet};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder, RowSelection,
};
use parquet::file::metadata::RowGroupMetaData;
use parquet::file::reader::{ChunkReader, Length};
use parquet::schema::types::SchemaDescriptor;

use super::overlay::{Overlay, live_rows};
use super::schema::Types;
use crate::batch::Projection;
use crate::error::{Code, Result};
use crate::read::Context;
use crate::read::arrow::{self, BATCH_ROWS, Batches, RangeIndex};
use crate::read::binary::BinaryFile;
use crate::store::Bytes;
use crate::value::Path;

/// About so many items of one list column make a batch.
const BATCH_ITEMS: usize = 16 << 10;

pub struct RowGroups {
    pub file: BinaryFile,
    metadata: ArrowReaderMetadata,
    /// The columns of its records.
    pub fields: Fields,
    mask: ProjectionMask,
    /// How many stored rows come before each row group, and last how many there are in all.
    rows_before: Vec<u64>,
    /// The same without the rows that are deleted.
    pub records_before: Vec<u64>,
    /// With the indexes of its columns that are needed.
    overlay: Option<(Arc<dyn Overlay>, Vec<usize>)>,
    index: Option<RangeIndex>,
}

#[derive(Clone)]
struct Source(Bytes);

impl Length for Source {
    fn len(&self) -> u64 {
        self.0.size()
    }
}

impl ChunkReader for Source {
    type T = io::BufReader<Bytes>;

    fn get_read(&self, start: u64) -> parquet::errors::Result<Self::T> {
        Ok(io::BufReader::new(self.0.at(start)))
    }

    fn get_bytes(&self, start: u64, length: usize) -> parquet::errors::Result<bytes::Bytes> {
        if start.saturating_add(length as u64) > self.len() {
            return Err(parquet::errors::ParquetError::EOF("a page lies past the end of the file".into()));
        }
        let mut content = vec![0; length];
        self.0.at(start).read_exact(&mut content)?;
        Ok(content.into())
    }
}

impl RowGroups {
    pub fn open(context: &mut Context<'_>, file: BinaryFile, overlay: Option<Arc<dyn Overlay>>) -> Result<RowGroups> {
        let types = file.attempt(|| Types::load(&Source(file.bytes.clone())))?;
        let metadata = types.metadata.clone();
        let stored = metadata.schema().fields();
        arrow::refuse_repeated_names(context, stored)?;
        let all = overlay.as_ref().map_or(stored, |overlay| overlay.fields());
        let fields: Fields = all.iter().filter(|field| arrow::is_data(field.name())).cloned().collect();
        let index = range_index(&metadata).filter(|_| overlay.is_none());
        let fields = index.as_ref().map_or(fields.clone(), |index| index.after(&fields));
        context.watch_partitions(Some(&arrow::header_of(&fields)));

        let projection = context.widened_request().projection;
        let overlay = overlay.clone().map(|overlay| (overlay, needed_columns(projection, all)));
        let mask = file.guarded(|| match &overlay {
            None => columns_for(projection, metadata.parquet_schema()),
            Some((overlay, needed)) => {
                let roots = needed.iter().filter_map(|column| overlay.stored_index(*column, stored));
                ProjectionMask::roots(metadata.parquet_schema(), roots)
            }
        })?;

        let rows_before = running_totals(metadata.metadata().row_groups());
        let rows_before =
            rows_before.ok_or_else(|| file.unreadable("its footer gives an impossible number of rows"))?;
        let rows = rows_before[rows_before.len() - 1];
        if rows > 0
            && let Some(cause) = file.guarded(|| types.refusal(&mask))?
        {
            return Err(context.error(Code::Unreadable, 0, cause));
        }
        let deleted = overlay.as_ref().map_or(&[][..], |(overlay, _)| overlay.deleted_rows());
        if deleted.last().is_some_and(|last| *last >= rows) {
            return Err(file.unreadable("its deletion vector names a row that it does not have"));
        }
        let records_before =
            rows_before.iter().map(|rows| rows - deleted.partition_point(|row| row < rows) as u64).collect();
        Ok(RowGroups { file, metadata, fields, mask, rows_before, records_before, overlay, index })
    }

    pub fn count(&self) -> usize {
        self.records_before.len() - 1
    }

    pub fn records(&self) -> u64 {
        self.records_before[self.count()]
    }

    /// The records of these groups, or those among them that `selection` names.
    pub fn batches(&self, groups: Range<usize>, selection: Option<RowSelection>) -> Batches<'_> {
        let stored = self.rows_before[groups.start]..self.rows_before[groups.end];
        let indexed = self.index.as_ref().map(|index| (index, selected_rows(stored, selection.as_ref())));
        let batches = match self.file.attempt(|| self.reader(groups, selection)) {
            Ok(mut reader) => std::iter::from_fn(move || self.next_batch(&mut reader).transpose()),
            Err(error) => return Box::new(std::iter::once(Err(error))),
        };
        let Some((index, mut rows)) = indexed else { return Box::new(batches) };
        Box::new(
            batches.map(move |batch| batch.and_then(|batch| self.file.attempt(|| index.add_to(&batch, &mut rows)))),
        )
    }

    fn next_batch(&self, reader: &mut ParquetRecordBatchReader) -> Result<Option<RecordBatch>> {
        match (self.file.attempt(|| reader.next().transpose())?, &self.overlay) {
            (Some(batch), Some((overlay, needed))) => self.file.attempt(|| overlay.apply(&batch, needed)).map(Some),
            (batch, _) => Ok(batch),
        }
    }

    fn reader(
        &self,
        groups: Range<usize>,
        selection: Option<RowSelection>,
    ) -> parquet::errors::Result<ParquetRecordBatchReader> {
        let rows = self.rows_before[groups.start]..self.rows_before[groups.end];
        let live = self.overlay.as_ref().and_then(|(overlay, _)| live_rows(overlay.deleted_rows(), rows));
        let selection = match (live, selection) {
            (Some(live), Some(selection)) => Some(live.and_then(&selection)),
            (live, selection) => live.or(selection),
        };
        let source = Source(self.file.bytes.clone());
        let mut builder = ParquetRecordBatchReaderBuilder::new_with_metadata(source, self.metadata.clone());
        if let Some(selection) = selection {
            builder = builder.with_row_selection(selection);
        }
        let batch_rows = self.batch_rows(groups.clone());
        builder.with_row_groups(groups.collect()).with_projection(self.mask.clone()).with_batch_size(batch_rows).build()
    }

    /// Long lists come in fewer rows, so that a batch stays in the cache.
    fn batch_rows(&self, groups: Range<usize>) -> usize {
        let longest = |group: &RowGroupMetaData| {
            let needed = group.columns().iter().enumerate().filter(|(leaf, _)| self.mask.leaf_included(*leaf));
            needed.map(|(_, leaf)| leaf.num_values() / group.num_rows().max(1)).max()
        };
        let items = self.metadata.metadata().row_groups()[groups].iter().filter_map(longest).max().unwrap_or(1);
        (BATCH_ITEMS / items.max(1) as usize).clamp(1, BATCH_ROWS)
    }
}

fn range_index(metadata: &ArrowReaderMetadata) -> Option<RangeIndex> {
    let file = metadata.metadata().file_metadata();
    let note = file.key_value_metadata()?.iter().find(|pair| pair.key == RangeIndex::KEY)?;
    let index = RangeIndex::noted(note.value.as_deref()?, metadata.schema().fields())?;
    index.fits(file.num_rows() as u64).then_some(index)
}

fn selected_rows(
    rows: Range<u64>,
    selection: Option<&RowSelection>,
) -> std::iter::Flatten<std::vec::IntoIter<Range<u64>>> {
    let Some(selection) = selection else { return vec![rows].into_iter().flatten() };
    let mut ranges = Vec::new();
    let mut start = rows.start;
    for selector in selection.iter() {
        let end = start + selector.row_count as u64;
        if !selector.skip {
            ranges.push(start..end);
        }
        start = end;
    }
    ranges.into_iter().flatten()
}

/// The number of rows before each group and after the last, unless a count is negative or the sum overflows.
fn running_totals(groups: &[RowGroupMetaData]) -> Option<Vec<u64>> {
    let mut total: u64 = 0;
    let mut totals = vec![total];
    for group in groups {
        let count = u64::try_from(group.num_rows()).ok()?;
        total = total.checked_add(count)?;
        totals.push(total);
    }
    Some(totals)
}

/// The indexes of the columns that any path leads to or into.
fn needed_columns(projection: &Projection, fields: &Fields) -> Vec<usize> {
    let paths = projection.paths();
    let needs_all = projection.has_digest() || paths.iter().any(|path| path.0.is_empty());
    let first_names = paths.iter().filter_map(|path| path.names().next()).map(str::to_owned);
    let names: HashSet<String> = paths.iter().map(Path::column_name).chain(first_names).collect();
    let is_needed = |name: &str| needs_all || names.contains(name);
    (0..fields.len())
        .filter(|index| arrow::is_data(fields[*index].name()) && is_needed(fields[*index].name()))
        .collect()
}

/// The leaves that each path leads to or, where it leads into a map, all those of its first name.
fn columns_for(projection: &Projection, schema: &SchemaDescriptor) -> ProjectionMask {
    let mut below: HashMap<&[String], Vec<usize>> = HashMap::default();
    for (leaf, column) in schema.columns().iter().enumerate() {
        let names = column.path().parts();
        for length in (0..=names.len()).filter(|_| arrow::is_data(&names[0])) {
            below.entry(&names[..length]).or_default().push(leaf);
        }
    }
    let starting_with = |names: &[String]| below.get(names).cloned().unwrap_or_default();
    if projection.has_digest() {
        return ProjectionMask::leaves(schema, starting_with(&[]));
    }
    let leaves = projection.paths().iter().flat_map(|path| {
        let names: Vec<String> = path.names().map(str::to_owned).collect();
        let ways = [&names[..], &[path.column_name()], &names[..names.len().min(1)]];
        ways.into_iter().map(starting_with).find(|leaves| !leaves.is_empty()).unwrap_or_default()
    });
    ProjectionMask::leaves(schema, leaves.collect::<Vec<_>>())
}
