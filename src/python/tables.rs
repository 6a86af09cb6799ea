//! Python's tables as the engine's: Arrow streams, lists of dicts, and the partitions of a Spark DataFrame.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::ffi_stream::RecordBatchStreamReader;
use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_schema::Schema;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use super::records;
use crate::engine::{GivenTable, GivenTables};
use crate::table::{ArrowTable, PartitionedTable, RecordTable};

/// The output, the baseline and the sources that are no paths.
pub type Tables = (Option<Table>, Option<Table>, BTreeMap<String, Table>);

pub fn given((output, baseline, sources): Tables) -> GivenTables {
    GivenTables {
        output: output.map(|table| table.given),
        baseline: baseline.map(|table| table.given),
        sources: sources.into_iter().map(|(name, table)| (name, table.given)).collect(),
    }
}

#[pyclass(frozen, from_py_object)]
#[derive(Clone)]
pub struct Table {
    pub(super) given: GivenTable,
    /// The same table, if it is of this kind.
    partitioned: Option<Arc<PartitionedTable>>,
}

impl Table {
    fn new(table: impl crate::table::Table + 'static) -> Table {
        Table { given: GivenTable(Arc::new(table)), partitioned: None }
    }
}

#[pymethods]
impl Table {
    /// For an object that holds all of its batches anyway, given in one part or several.
    #[staticmethod]
    fn of_frame(py: Python<'_>, name: &str, parts: Vec<Bound<'_, PyAny>>) -> PyResult<Table> {
        let mut schema = Arc::new(Schema::empty());
        let mut batches = Vec::new();
        for part in &parts {
            let reader = import(name, part)?;
            schema = reader.schema();
            batches.extend(collect(py, name, reader)?);
        }
        Ok(Table::new(ArrowTable::new(name, schema, batches)?))
    }

    #[staticmethod]
    fn of_stream(name: &str, stream: &Bound<'_, PyAny>) -> PyResult<Table> {
        Ok(Table::new(ArrowTable::of_stream(name, import(name, stream)?)))
    }

    #[staticmethod]
    fn of_records(name: &str, records: &Bound<'_, PyAny>) -> PyResult<Table> {
        Ok(Table::new(RecordTable::new(name, records::pack(name, records)?)))
    }

    /// `partitions` has the number of each, and how many records it has.
    #[staticmethod]
    fn of_partitions(
        py: Python<'_>,
        name: &str,
        sample: &Bound<'_, PyAny>,
        partitions: Vec<(u32, u64)>,
    ) -> PyResult<Table> {
        let reader = import(name, sample)?;
        let schema = reader.schema();
        let table = Arc::new(PartitionedTable::new(name, schema, collect(py, name, reader)?, &partitions));
        Ok(Table { given: GivenTable(table.clone()), partitioned: Some(table) })
    }

    /// Hands over the batches of the partition that is scanned next.
    fn supply(&self, stream: &Bound<'_, PyAny>) -> PyResult<()> {
        let table = self.partitioned.as_ref().ok_or_else(|| PyValueError::new_err("this table has no partitions"))?;
        table.supply(Box::new(import("a partition", stream)?));
        Ok(())
    }
}

fn collect(py: Python<'_>, name: &str, reader: RecordBatchStreamReader) -> PyResult<Vec<RecordBatch>> {
    let batches = py.detach(|| reader.collect::<Result<_, _>>());
    batches.map_err(|cause| PyTypeError::new_err(format!("{name} cannot be read as Arrow data: {cause}")))
}

/// Takes over an object's Arrow C stream. No array is copied.
#[allow(unsafe_code)]
fn import(name: &str, object: &Bound<'_, PyAny>) -> PyResult<RecordBatchStreamReader> {
    let capsule = object.call_method0("__arrow_c_stream__")?.cast_into::<PyCapsule>()?;
    let stream = capsule.pointer_checked(Some(c"arrow_array_stream"))?;
    // SAFETY: by Arrow's PyCapsule interface, a capsule of this name holds a valid stream. It is moved out and marked
    // as released, so the capsule's destructor leaves it alone.
    let reader = unsafe { RecordBatchStreamReader::from_raw(stream.as_ptr().cast()) };
    reader
        .map_err(|cause| PyTypeError::new_err(format!("{name} is no table with columns that regcheck reads: {cause}")))
}
