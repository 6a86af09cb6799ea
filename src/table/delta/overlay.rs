//! Turns the columns that a file stores into its table's: renamed, widened, added later, or known from the log.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{
    Array, ArrayRef, DictionaryArray, Int8Array, ListArray, MapArray, RecordBatch, RecordBatchOptions, StructArray,
    new_null_array,
};
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::{ArrowError, DataType, Field, FieldRef, Fields, Schema};
use parquet::arrow::PARQUET_FIELD_ID_META_KEY;

use crate::read::Overlay;

/// How the table's columns are found in its files.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mapping {
    None,
    ByName,
    ById,
}

impl Mapping {
    pub fn stored_name(self, field: &Field) -> &str {
        let physical = field.metadata().get("delta.columnMapping.physicalName").filter(|_| self != Mapping::None);
        physical.unwrap_or(field.name())
    }

    fn find(self, field: &Field, stored: &Fields) -> Option<usize> {
        let id_of = |stored: &FieldRef| stored.metadata().get(PARQUET_FIELD_ID_META_KEY).cloned();
        if self == Mapping::ById && stored.iter().any(|stored| id_of(stored).is_some()) {
            let id = field.metadata().get("delta.columnMapping.id")?;
            return stored.iter().position(|stored| id_of(stored).as_ref() == Some(id));
        }
        // Delta's names do not depend on letter case.
        let name = self.stored_name(field);
        let in_any_case = || stored.iter().position(|stored| stored.name().eq_ignore_ascii_case(name));
        stored.find(name).map(|(index, _)| index).or_else(in_any_case)
    }

    /// The member that `field` is. It is null in a file that is older than the field.
    fn member(self, field: &Field, stored: &Fields, arrays: &[ArrayRef], rows: usize) -> Result<ArrayRef, ArrowError> {
        match self.find(field, stored) {
            Some(index) => self.convert(field, &arrays[index]),
            None => Ok(new_null_array(field.data_type(), rows)),
        }
    }

    fn convert(self, field: &Field, stored: &ArrayRef) -> Result<ArrayRef, ArrowError> {
        Ok(match (field.data_type(), stored.data_type()) {
            (DataType::Struct(members), DataType::Struct(_)) => Arc::new(self.structs(members, stored.as_struct())?),
            (DataType::List(item), DataType::List(_)) => {
                let lists = stored.as_list::<i32>();
                let items = self.convert(item, lists.values())?;
                Arc::new(ListArray::try_new(
                    field_of(item, &items),
                    lists.offsets().clone(),
                    items,
                    lists.nulls().cloned(),
                )?)
            }
            (DataType::Map(entry, _), DataType::Map(..)) if let DataType::Struct(members) = entry.data_type() => {
                Arc::new(self.maps(members, stored.as_map())?)
            }
            (wanted, found) if wanted != found && wanted.is_primitive() && found.is_primitive() => {
                cast_with_options(stored, wanted, &CastOptions { safe: false, ..CastOptions::default() })?
            }
            _ => stored.clone(),
        })
    }

    fn structs(self, members: &Fields, stored: &StructArray) -> Result<StructArray, ArrowError> {
        let arrays = members.iter().map(|member| self.member(member, stored.fields(), stored.columns(), stored.len()));
        let arrays = arrays.collect::<Result<Vec<_>, _>>()?;
        let fields = members.iter().zip(&arrays).map(|(member, array)| field_of(member, array)).collect();
        StructArray::try_new_with_length(fields, arrays, stored.nulls().cloned(), stored.len())
    }

    fn maps(self, members: &Fields, stored: &MapArray) -> Result<MapArray, ArrowError> {
        let keys = self.convert(&members[0], stored.keys())?;
        let values = self.convert(&members[1], stored.values())?;
        let key_field = Arc::new(Field::new("key", keys.data_type().clone(), false));
        let entries =
            StructArray::try_new([key_field, field_of(&members[1], &values)].into(), vec![keys, values], None)?;
        let entry_field = Arc::new(Field::new("entries", entries.data_type().clone(), false));
        MapArray::try_new(entry_field, stored.offsets().clone(), entries, stored.nulls().cloned(), false)
    }
}

/// A field of the table's name, for an array that may keep its text in another layout.
fn field_of(field: &Field, array: &ArrayRef) -> FieldRef {
    Arc::new(Field::new(field.name(), array.data_type().clone(), true))
}

pub struct FileOverlay {
    pub fields: Fields,
    pub mapping: Mapping,
    /// The one value of each partition column, by its index.
    pub constants: HashMap<usize, ArrayRef>,
    pub deleted: Vec<u64>,
}

impl FileOverlay {
    fn column(&self, column: usize, stored: &RecordBatch) -> Result<ArrayRef, ArrowError> {
        let rows = stored.num_rows();
        match self.constants.get(&column) {
            Some(value) => Ok(Arc::new(DictionaryArray::try_new(Int8Array::from_value(0, rows), value.clone())?)),
            None => self.mapping.member(&self.fields[column], stored.schema_ref().fields(), stored.columns(), rows),
        }
    }
}

impl Overlay for FileOverlay {
    fn fields(&self) -> &Fields {
        &self.fields
    }

    fn stored_index(&self, column: usize, stored: &Fields) -> Option<usize> {
        self.mapping.find(&self.fields[column], stored).filter(|_| !self.constants.contains_key(&column))
    }

    fn apply(&self, stored: &RecordBatch, columns: &[usize]) -> Result<RecordBatch, ArrowError> {
        let arrays = columns.iter().map(|column| self.column(*column, stored)).collect::<Result<Vec<_>, _>>()?;
        let fields: Fields =
            columns.iter().zip(&arrays).map(|(column, array)| field_of(&self.fields[*column], array)).collect();
        let options = RecordBatchOptions::new().with_row_count(Some(stored.num_rows()));
        RecordBatch::try_new_with_options(Arc::new(Schema::new(fields)), arrays, &options)
    }

    fn deleted_rows(&self) -> &[u64] {
        &self.deleted
    }
}
