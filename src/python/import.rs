//! `regcheck.import_suite`.

use std::path::PathBuf;

use pyo3::prelude::*;

/// The line, the check and the reason.
type Uncarried = (u64, String, String);

/// Returns the suite, how many checks it carries, and the others.
#[pyfunction]
pub fn import_suite(py: Python<'_>, file: PathBuf, table: Option<&str>) -> PyResult<(String, usize, Vec<Uncarried>)> {
    let imported = py.detach(|| crate::import(file, table))?;
    let uncarried = imported.uncarried.into_iter().map(|left| (left.line, left.check, left.reason));
    Ok((imported.suite, imported.carried, uncarried.collect()))
}
