//! The extension module under the Python package. Requests and states cross as JSON, and no rule lives here.

mod advice;
mod import;
mod records;
mod tables;

use std::ffi::OsString;
use std::path::PathBuf;

use advice::reword;
use clap::ValueEnum;
use pyo3::exceptions::{PyOSError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use tables::{Table, Tables};

use crate::ad_hoc::DiffSettings;
use crate::error::without_passwords;
use crate::report::{KeptRun, Subject};
use crate::store::{DatabaseAddress, Vendor};
use crate::supervise::supervise;
use crate::{Code, Error, Format, Reason, Request};

pyo3::create_exception!(regcheck, InvalidSuiteError, PyValueError, "The suite is invalid.");
pyo3::create_exception!(
    regcheck,
    NotEvaluatedError,
    PyRuntimeError,
    "The empty result. Its args are the code and the message."
);

impl From<Error> for PyErr {
    fn from(error: Error) -> PyErr {
        match error {
            Error::NotEvaluated(reason) => {
                NotEvaluatedError::new_err((reason.code.to_string(), reword(&reason.message)))
            }
            Error::InvalidSuite(message) => InvalidSuiteError::new_err(message),
            Error::Usage(message) => PyValueError::new_err(reword(&without_passwords(&message))),
            Error::Write(message) => PyOSError::new_err(reword(&message)),
        }
    }
}

fn from_json<T: serde::de::DeserializeOwned>(json: &str) -> PyResult<T> {
    serde_json::from_str(json).map_err(|cause| PyValueError::new_err(cause.to_string()))
}

fn format_named(name: &str) -> PyResult<Format> {
    Format::from_str(name, true).map_err(PyValueError::new_err)
}

fn request_of(json: &str, tables: Tables) -> PyResult<Request> {
    Ok(Request { tables: tables::given(tables), ..from_json(json)? })
}

/// Runs `work` without the GIL, and stops it on Ctrl-C.
fn interruptibly<T: Send + 'static>(
    py: Python<'_>,
    request: Request,
    work: impl FnOnce(&Request) -> crate::Result<T> + Send + 'static,
) -> PyResult<T> {
    let mut interruption = None;
    let check_signals = || {
        if let Err(error) = Python::attach(|py| py.check_signals()) {
            interruption = Some(error);
            request.control.cancel();
        }
    };
    let outcome = py.detach(|| supervise(&request, check_signals, work));
    interruption.map_or_else(|| Ok(outcome?), Err)
}

/// Judges an output, and returns the JSON report.
#[pyfunction]
fn check(py: Python<'_>, suite: PathBuf, request: &str, tables: Tables) -> PyResult<String> {
    interruptibly(py, request_of(request, tables)?, move |request| {
        let suite = crate::suite_for(suite, request)?;
        Ok(crate::check(&suite, request)?.render(Format::Json))
    })
}

/// Audits a suite, and returns the result as JSON, text and HTML.
#[pyfunction]
fn audit(
    py: Python<'_>,
    suite: PathBuf,
    request: &str,
    tables: Tables,
    save: Option<PathBuf>,
) -> PyResult<Vec<String>> {
    interruptibly(py, request_of(request, tables)?, move |request| {
        let audit = crate::audit(&crate::suite_for(suite, request)?, request, save.as_deref())?;
        Ok([Format::Json, Format::Text, Format::Html].into_iter().filter_map(|format| audit.render(format)).collect())
    })
}

#[pyfunction]
fn diff(py: Python<'_>, settings: &str, request: &str, tables: Tables) -> PyResult<String> {
    let suite = from_json::<DiffSettings>(settings)?.suite()?;
    interruptibly(py, request_of(request, tables)?, move |request| {
        Ok(crate::check(&suite, request)?.render(Format::Json))
    })
}

#[pyfunction]
fn init(py: Python<'_>, settings: &str, request: &str, tables: Tables) -> PyResult<String> {
    let settings = from_json(settings)?;
    interruptibly(py, request_of(request, tables)?, move |request| crate::draft::with_settings(request, &settings))
}

#[pyfunction]
fn pin(py: Python<'_>, suite: PathBuf, request: &str, tables: Tables, force: bool) -> PyResult<OsString> {
    let pin = move |request: &Request| Ok(crate::pin(&crate::Suite::load(suite)?, request, force)?.into());
    interruptibly(py, request_of(request, tables)?, pin)
}

/// Renders the history of some folders or reports.
#[pyfunction]
fn history(py: Python<'_>, reports: Vec<PathBuf>, format: &str) -> PyResult<String> {
    let rendered = py.detach(|| crate::report::History::load(&reports))?.render(format_named(format)?);
    rendered.ok_or_else(|| PyValueError::new_err("a history is text, json or html"))
}

/// Adds what a cluster came to, a JSON report or the empty result, to the request's history.
#[pyfunction]
fn keep_in_history(py: Python<'_>, suite: PathBuf, request: &str, result: &str) -> PyResult<()> {
    let request: Request = from_json(request)?;
    let run = KeptRun::parse("", result.as_bytes()).map_err(PyValueError::new_err)?;
    let outcome = run.outcome().cloned().map_err(|reason| Error::NotEvaluated(reason.clone()));
    // A suite that is missing has been reported, and names no series.
    let Ok(suite) = crate::suite_for(suite, &request) else { return Ok(()) };
    Ok(py.detach(|| crate::engine::keep_in_history(&suite, &request, &outcome))?)
}

/// Says where an installed Python package keeps the ADBC driver of this database.
#[pyfunction]
fn offer_driver(vendor: &str, library: PathBuf) {
    if let Some(vendor) = Vendor::ALL.into_iter().find(|known| known.name() == vendor) {
        crate::table::offer_driver(vendor, library);
    }
}

#[pyfunction]
fn is_database(path: PathBuf) -> bool {
    DatabaseAddress::parse(&path).is_some()
}

/// Renders a JSON report in another format.
#[pyfunction]
fn render(report: &str, format: &str) -> PyResult<String> {
    Ok(from_json::<crate::Report>(report)?.render(format_named(format)?))
}

#[pyfunction]
fn render_empty(
    code: &str,
    message: String,
    outputs: Vec<PathBuf>,
    run_id: Option<String>,
    format: &str,
) -> PyResult<String> {
    let code: Code = from_json(&serde_json::Value::from(code).to_string())?;
    let subject = Subject { run_id, ..Subject::of_unknown_suite(&outputs) };
    Ok(Reason { code, message }.render_about(&subject, format_named(format)?))
}

#[pyfunction]
fn run_command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    py.detach(|| crate::cli::run(arguments))
}

/// The steps of a run, for a cluster.
#[pyclass]
struct Job(crate::Job);

/// A step's state, and an iterator over its blocks as `(round, partition, bytes)`.
#[pyclass]
struct Partial(crate::Partial);

#[pymethods]
impl Job {
    #[classattr]
    const PARTITIONS: usize = crate::Job::PARTITIONS;

    #[new]
    fn new(py: Python<'_>, suite: PathBuf, request: &str, tables: Tables) -> PyResult<Job> {
        let request = request_of(request, tables)?;
        Ok(Job(py.detach(|| crate::Job::new(&crate::suite_for(suite, &request)?, &request))?))
    }

    fn settled_request(&self) -> PyResult<String> {
        serde_json::to_string(&self.0.settled_request()).map_err(|cause| PyValueError::new_err(cause.to_string()))
    }

    fn digest(&self) -> String {
        self.0.digest()
    }

    fn file_count(&self) -> usize {
        self.0.file_count()
    }

    /// The number of the first file that is a partition of this table.
    fn first_file_of(&self, table: &Table) -> Option<usize> {
        self.0.first_file_of(&table.given)
    }

    fn rounds(&self) -> usize {
        self.0.rounds()
    }

    fn files_to_count(&self) -> Vec<usize> {
        self.0.files_to_count()
    }

    fn count(&self, py: Python<'_>, file: usize) -> PyResult<Vec<(usize, u64)>> {
        Ok(py.detach(|| self.0.count(&[file]))?)
    }

    fn set_counts(&mut self, counts: Vec<(usize, u64)>) {
        self.0.set_counts(&counts);
    }

    fn scan(&self, py: Python<'_>, file: usize) -> PyResult<Partial> {
        Ok(Partial(py.detach(|| self.0.scan(file))?))
    }

    fn reduce(&self, round: usize, partition: usize, blocks: &Bound<'_, PyAny>) -> PyResult<Partial> {
        let mut failure = None;
        let blocks = blocks
            .try_iter()?
            .map(|block| Ok(block?.cast::<PyBytes>()?.as_bytes().to_vec()))
            .map(|block: PyResult<_>| block.map_err(|error| Error::Usage(failure.insert(error).to_string())));
        let partial = self.0.reduce(round, partition, blocks);
        failure.map_or_else(|| Ok(Partial(partial?)), Err)
    }

    fn merge(&self, states: Vec<Vec<u8>>) -> PyResult<Vec<u8>> {
        Ok(self.0.merge(&states)?)
    }

    fn finish(&self, states: Vec<Vec<u8>>) -> PyResult<String> {
        Ok(self.0.finish(&states)?.render(Format::Json))
    }
}

#[pymethods]
impl Partial {
    fn state(&self) -> &[u8] {
        &self.0.state
    }

    fn __iter__(this: PyRef<'_, Self>) -> PyRef<'_, Self> {
        this
    }

    fn __next__(&mut self) -> PyResult<Option<(usize, usize, Vec<u8>)>> {
        Ok(self.0.next().transpose()?.map(|block| (block.round, block.partition, block.bytes)))
    }
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::advice::reword;
    #[pymodule_export]
    use super::import::import_suite;
    #[pymodule_export]
    use super::{
        InvalidSuiteError, Job, NotEvaluatedError, Partial, Table, audit, check, diff, history, init, is_database,
        keep_in_history, offer_driver, pin, render, render_empty, run_command,
    };
}
