//! What the caller asks for.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::recall::Recall;
use crate::digest::Hash;
use crate::error::{Code, Result};
use crate::read::Format;
use crate::syntax::unknown;
use crate::table::{ArrowTable, Table};
use crate::value::Time;

const MAX_THREADS: usize = 1_024;

/// The inputs and settings of one run. Start from [`Request::new`], and set the fields that you need.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Request {
    /// Files, a folder, an object-store URL, the address of a database, or `-` for standard input.
    pub outputs: Vec<PathBuf>,
    /// An earlier output, or `last-passed` for the newest in the history. It wins over the pin's and the suite's.
    pub baseline: Option<PathBuf>,
    /// Where each source is that the suite leaves open.
    pub sources: BTreeMap<String, PathBuf>,
    /// The format of the input that is named as `-`, such as `csv`. It wins over the suite's.
    pub stdin_format: Option<String>,
    /// Values for the suite's params.
    pub params: BTreeMap<String, String>,
    /// Names the job's run in the report and the pin.
    pub run_id: Option<String>,
    /// Case ids, sections or tags to run. If empty, all cases run.
    pub only: Vec<String>,
    /// How to treat the output's pin.
    pub pin: PinPolicy,
    /// The function to hash files by. If it is `None`, a pinned file is hashed as its pin says, and any other by BLAKE3.
    pub hash: Option<Hash>,
    /// How many violations of each expectation are shown.
    pub examples: usize,
    /// A `.jsonl` or `.csv` file to write every violation to.
    pub violations: Option<PathBuf>,
    /// A `.csv`, `.jsonl` or `.parquet` file to write each violating record of the output to.
    pub rejects: Option<PathBuf>,
    /// The fields by which failures are sliced, or `auto`. They replace those of `input.slices`.
    pub slices: Vec<String>,
    /// A folder or URL that holds the reports of earlier runs. [`check`](crate::check) adds this run's.
    pub history: Option<PathBuf>,
    /// What `now()` gives, in ISO 8601. If it is `None`, that is the clock.
    pub now: Option<String>,
    /// How many threads to use, or 0 for one for each core.
    pub threads: usize,
    /// The bytes that keys, groups and pairs may take before they spill to temporary files.
    pub memory: u64,
    /// How long the run may take.
    pub timeout: Option<Duration>,
    /// How many bytes of text are parsed at a time. It changes the speed and never the result.
    pub chunk_size: usize,
    /// Lets another thread watch the run and stop it.
    #[serde(skip)]
    pub control: Control,
    /// What the history gave, once it has been read.
    pub(crate) recall: Option<Recall>,
    /// Whether this verifies an old run again: at the time of its pin, and without adding to the history.
    #[serde(skip)]
    pub(crate) is_sweep: bool,
    #[serde(skip)]
    pub(crate) tables: GivenTables,
    /// When the time began to count, if that was before this call.
    #[serde(skip)]
    pub(crate) started: Option<Instant>,
}

/// The inputs that are given as tables, and not by their paths.
#[derive(Clone, Debug, Default)]
pub(crate) struct GivenTables {
    pub output: Option<GivenTable>,
    pub baseline: Option<GivenTable>,
    pub sources: BTreeMap<String, GivenTable>,
}

#[derive(Clone)]
pub(crate) struct GivenTable(pub Arc<dyn Table>);

impl fmt::Debug for GivenTable {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Table").field(&self.0.locations()).finish()
    }
}

impl Default for Request {
    fn default() -> Request {
        Request {
            outputs: Vec::new(),
            baseline: None,
            sources: BTreeMap::new(),
            stdin_format: None,
            params: BTreeMap::new(),
            run_id: None,
            only: Vec::new(),
            pin: PinPolicy::Honour,
            hash: None,
            examples: 10,
            violations: None,
            rejects: None,
            slices: Vec::new(),
            history: None,
            now: None,
            recall: None,
            is_sweep: false,
            threads: 0,
            memory: 1 << 30,
            timeout: None,
            chunk_size: 256 << 10,
            control: Control::default(),
            tables: GivenTables::default(),
            started: None,
        }
    }
}

impl Request {
    /// A request to judge this output, with every default.
    pub fn new(output: impl Into<PathBuf>) -> Request {
        Request { outputs: vec![output.into()], ..Request::default() }
    }

    /// A request to judge a table in memory, with every default.
    pub fn of_table(output: ArrowTable) -> Request {
        Request {
            tables: GivenTables { output: Some(GivenTable(Arc::new(output))), ..GivenTables::default() },
            ..Request::default()
        }
    }

    /// The same request, with a table in memory as its baseline.
    pub fn with_baseline_table(mut self, baseline: ArrowTable) -> Request {
        self.tables.baseline = Some(GivenTable(Arc::new(baseline)));
        self
    }

    /// The same request, with a table in memory as the source of this name.
    pub fn with_source_table(mut self, name: &str, source: ArrowTable) -> Request {
        self.tables.sources.insert(name.to_owned(), GivenTable(Arc::new(source)));
        self
    }
}

/// How to treat an output's pin.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PinPolicy {
    /// Hold the run against the pin, if there is one.
    Honour,
    /// The same, and give the empty result if there is none.
    Require,
    /// Hold only the bytes against it, whichever suite it is for.
    BytesOnly,
    /// Do not look at it. The report says so.
    Ignore,
}

/// A handle on a run. Its clones share one state.
#[derive(Clone, Debug, Default)]
pub struct Control(Arc<Shared>);

#[derive(Debug, Default)]
struct Shared {
    is_cancelled: AtomicBool,
    bytes_read: AtomicU64,
    bytes_total: AtomicU64,
}

impl Control {
    /// Makes the run end soon with the empty result.
    pub fn cancel(&self) {
        self.0.is_cancelled.store(true, Ordering::Relaxed);
    }

    /// The bytes read so far, and the bytes in all. An audit counts its faults instead.
    pub fn progress(&self) -> (u64, u64) {
        (self.0.bytes_read.load(Ordering::Relaxed), self.0.bytes_total.load(Ordering::Relaxed))
    }

    pub(crate) fn start(&self, total: u64) {
        self.0.bytes_read.store(0, Ordering::Relaxed);
        self.0.bytes_total.store(total, Ordering::Relaxed);
    }

    pub(crate) fn advance(&self, bytes: u64) {
        self.0.bytes_read.fetch_add(bytes, Ordering::Relaxed);
    }
}

impl Request {
    /// An empty value is what a shell makes of a variable that is not set, so it counts as not given.
    pub(super) fn given_params(&self) -> BTreeMap<String, String> {
        let mut params = self.params.clone();
        params.retain(|_, value| !value.trim().is_empty());
        params
    }

    pub(super) fn wants_last_passed(&self) -> bool {
        self.baseline.as_ref().is_some_and(|path| path.as_os_str() == "last-passed")
    }

    pub(super) fn time(&self) -> Result<Time> {
        let Some(given) = &self.now else { return Ok(Time::now()) };
        let advice = || crate::Error::Usage(format!("--now: `{given}` is no time such as 2031-03-04T06:00:00Z"));
        Time::parse(given).ok_or_else(advice)
    }

    pub(crate) fn thread_count(&self) -> usize {
        match self.threads {
            0 => std::thread::available_parallelism().map_or(1, usize::from),
            given => given.min(MAX_THREADS),
        }
    }

    /// Whether the run writes files, beside its reports.
    pub(crate) fn has_destinations(&self) -> bool {
        self.violations.is_some() || self.rejects.is_some() || self.history.is_some()
    }

    pub(super) fn format_of_stdin(&self) -> Result<Option<Format>> {
        let Some(name) = &self.stdin_format else { return Ok(None) };
        match Format::NAMED.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)) {
            Some((_, format)) => Ok(Some(*format)),
            None => Err(crate::Error::Usage(unknown("format", name, &Format::NAMED.map(|(known, _)| known)))),
        }
    }

    pub(crate) fn named_paths(&self) -> Vec<String> {
        let paths = self.outputs.iter().chain(&self.baseline).chain(self.sources.values());
        paths.map(|path| path.display().to_string()).collect()
    }

    /// The request with its time running, so that all steps which it is given to share one timeout.
    pub(crate) fn start(&self) -> Request {
        Request { started: self.started.or_else(|| Some(Instant::now())), ..self.clone() }
    }

    pub(crate) fn elapsed(&self) -> Duration {
        self.started.map(|started| started.elapsed()).unwrap_or_default()
    }

    /// Fails once the run has been cancelled or has had its time.
    pub(crate) fn may_go_on(&self) -> Result<()> {
        match self.timeout {
            Some(limit) if self.elapsed() >= limit => Err(crate::Error::timeout(limit)),
            _ if self.control.0.is_cancelled.load(Ordering::Relaxed) => {
                Err(Code::NotFinished.because("the run was stopped"))
            }
            _ => Ok(()),
        }
    }
}
