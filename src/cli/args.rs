//! The command line, and its help.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand};

use crate::{Error, Format, Hash, Request, Result};

const AFTER_HELP: &str = "\
Examples:
  regcheck init out.csv > suite.yaml              draft a suite, then review it
  regcheck check suite.yaml out.csv               judge an output
  regcheck pin suite.yaml out/ --run-id 42        tie the suite to these bytes
  regcheck diff old.csv new.parquet --key id      compare two outputs

Exit status:
  0  passed
  1  failed
  2  wrong usage, an invalid suite, or a report that cannot be written
  3  not evaluated: an input is missing, incomplete, unreadable or does not match its pin
  4  inconclusive: nothing failed, but a case was blocked or none applied";

/// Applies a fixed, versioned regression suite to a batch job's output.
#[derive(Parser)]
#[command(name = "regcheck", bin_name = "regcheck", version, after_help = AFTER_HELP)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Judge an output by a suite
    #[command(after_help = AFTER_HELP)]
    Check(Box<Check>),
    /// Record the suite's digest and the output's bytes beside the output
    Pin(Pin),
    /// Say whether suites are valid, with their name, version and digest
    Lint {
        /// Suite files
        #[arg(required = true, value_name = "SUITE")]
        suites: Vec<PathBuf>,
    },
    /// Compare an output with a baseline, with no suite
    Diff(Box<Diff>),
    /// Damage a good output one fault at a time, and say which faults the suite would miss
    Audit(Box<Audit>),
    /// Print a draft suite from one good output or several, to be reviewed
    Init {
        /// A file, folder, URL or database. Each is the output of one run
        #[arg(required = true, value_name = "OUTPUT")]
        outputs: Vec<PathBuf>,
        #[command(flatten)]
        input: Input,
    },
    /// Print a suite made from another tool's checks, to be reviewed; exit 4 if some cannot be carried
    Import {
        /// A Great Expectations suite, a dbt schema.yml, SodaCL checks or an ODCS contract
        file: PathBuf,
        /// The table to take, if the file has checks for several
        #[arg(long, value_name = "NAME")]
        table: Option<String>,
    },
    /// Re-verify every pinned output under a folder
    Sweep(Sweep),
    /// Show how each case and metric has fared over a series of runs
    History {
        /// The folder or URL of --history, or JSON reports, oldest first
        #[arg(required = true, value_name = "FOLDER|REPORT")]
        reports: Vec<PathBuf>,
        /// text, json or html
        #[arg(long, default_value = "text", hide_possible_values = true)]
        format: Format,
    },
    /// Print a completion script for a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

#[derive(Args)]
pub struct Check {
    /// A suite file, or a folder from which the output's pin picks one
    pub suite: PathBuf,
    /// A file, several files, a folder, an s3://, gs://, az:// or abfss:// URL, a Delta table as FOLDER or FOLDER@VERSION,
    /// postgresql://…, sqlite:FILE, duckdb:FILE, or - for standard input
    #[arg(required = true, value_name = "OUTPUT")]
    pub outputs: Vec<PathBuf>,
    /// The format of standard input, such as csv [default: the suite's, or else json]
    #[arg(long, value_name = "FORMAT")]
    pub stdin_format: Option<String>,
    #[command(flatten)]
    pub context: Context,
    /// Run only this case, section or tag, with its preconditions and what it needs
    #[arg(long, value_name = "ID|SECTION|TAG")]
    pub only: Vec<String>,
    /// Give the empty result if the output has no pin
    #[arg(long, conflicts_with = "ignore_pin")]
    pub require_pin: bool,
    /// Judge whatever the pin says; the report notes it
    #[arg(long)]
    pub ignore_pin: bool,
    #[command(flatten)]
    pub reporting: Reporting,
    #[command(flatten)]
    pub limits: Limits,
}

#[derive(Args)]
pub struct Audit {
    /// A suite file, or a folder from which the output's pin picks one
    pub suite: PathBuf,
    /// An output that passes, named as for check
    #[arg(required = true, value_name = "OUTPUT")]
    pub outputs: Vec<PathBuf>,
    /// The format of standard input, such as csv [default: the suite's, or else json]
    #[arg(long, value_name = "FORMAT")]
    pub stdin_format: Option<String>,
    #[command(flatten)]
    pub context: Context,
    /// Audit whatever the pin says
    #[arg(long)]
    pub ignore_pin: bool,
    /// text, json or html
    #[arg(long, default_value = "text", hide_possible_values = true)]
    pub format: Format,
    /// Write the damaged output of each missed fault into this folder, which is new or empty
    #[arg(long, value_name = "FOLDER")]
    pub save: Option<PathBuf>,
    /// Exit 1 unless this share of the faults is caught, such as 80%
    #[arg(long, value_name = "SHARE", value_parser = percentage)]
    pub require: Option<f64>,
    #[command(flatten)]
    pub limits: Limits,
}

#[derive(Args)]
pub struct Pin {
    /// A suite file
    pub suite: PathBuf,
    /// A file, folder or URL
    pub output: PathBuf,
    #[command(flatten)]
    pub context: Context,
    /// Change what the pin already says
    #[arg(long)]
    pub force: bool,
    #[command(flatten)]
    pub limits: Limits,
}

#[derive(Args)]
pub struct Diff {
    /// The earlier output
    pub baseline: PathBuf,
    /// The later output
    pub output: PathBuf,
    /// Pair records by this field, and not by position; repeat it for a compound key
    #[arg(long, value_name = "FIELD", value_delimiter = ',')]
    pub key: Vec<String>,
    /// A tolerance such as score=0.01, score=2% or '*=1e-9'
    #[arg(long, value_name = "FIELD=TOLERANCE", value_parser = assignment)]
    pub within: Vec<(String, String)>,
    /// Leave this field out; '$..uuid' is that name at any depth
    #[arg(long, value_name = "FIELD", value_delimiter = ',')]
    pub except: Vec<String>,
    /// Pair the elements of a list by a field, as in items=sku
    #[arg(long = "match", value_name = "LIST=FIELD", value_parser = assignment)]
    pub matched: Vec<(String, String)>,
    /// What may differ in a text, as in answer=case,spaces,unicode or '*=case'
    #[arg(long, value_name = "FIELD=DIFFERENCES", value_parser = assignment)]
    pub ignore: Vec<(String, String)>,
    /// Compare the JSON in this text as values
    #[arg(long, value_name = "FIELD", value_delimiter = ',')]
    pub as_json: Vec<String>,
    /// The baseline's name for a field, as in amount=money
    #[arg(long, value_name = "FIELD=OLD_NAME", value_parser = assignment)]
    pub renamed: Vec<(String, String)>,
    /// Let an absent member equal null
    #[arg(long, value_name = "null", value_parser = ["null"], hide_possible_values = true)]
    pub missing: Option<String>,
    #[command(flatten)]
    pub input: Input,
    #[command(flatten)]
    pub reporting: Reporting,
    #[command(flatten)]
    pub limits: Limits,
}

#[derive(Args)]
pub struct Input {
    /// Any key of a suite's `input`, such as delimiter=';' or 'nulls=[NA, NULL]'
    #[arg(long = "input", value_name = "KEY=VALUE", value_parser = assignment)]
    pub settings: Vec<(String, String)>,
}

#[derive(Args, Clone)]
pub struct Sweep {
    /// A folder that holds every suite version in use
    pub suites: PathBuf,
    /// The folder or URL to search for pins
    pub root: PathBuf,
    /// A glob from ROOT that must match, and whose matches must be pinned
    #[arg(long, value_name = "GLOB")]
    pub expect: Vec<String>,
    /// Verify only the outputs that match this glob from ROOT, or lie in a folder that does
    #[arg(long, value_name = "GLOB")]
    pub select: Vec<String>,
    /// The earlier runs, for the suites that read them. A sweep adds none
    #[arg(long, value_name = "FOLDER")]
    pub history: Option<PathBuf>,
    /// A value for the suites that declare this param
    #[arg(long = "param", value_name = "NAME=VALUE", value_parser = assignment)]
    pub params: Vec<(String, String)>,
    /// Write each output's report into this folder
    #[arg(long, value_name = "FOLDER")]
    pub report_dir: Option<PathBuf>,
    /// The format of those reports
    #[arg(long, default_value = "json", requires = "report_dir")]
    pub report_format: Format,
    #[command(flatten)]
    pub limits: Limits,
}

#[derive(Args)]
pub struct Context {
    /// An earlier output to compare with, or last-passed for the newest in the history that passed
    #[arg(long, value_name = "PATH")]
    baseline: Option<PathBuf>,
    /// A folder or URL that keeps the report of each run that is checked
    #[arg(long, value_name = "FOLDER")]
    history: Option<PathBuf>,
    /// What now() gives, such as 2031-03-04T06:00:00Z [default: the clock]
    #[arg(long, value_name = "TIME")]
    now: Option<String>,
    /// Where a source of the suite is
    #[arg(long = "source", value_name = "NAME=PATH", value_parser = assignment)]
    sources: Vec<(String, String)>,
    /// A value for a param of the suite
    #[arg(long = "param", value_name = "NAME=VALUE", value_parser = assignment)]
    params: Vec<(String, String)>,
    /// The id of the job's run
    #[arg(long, value_name = "ID")]
    run_id: Option<String>,
    /// The function to hash files by [default: the pin's, or else blake3]
    #[arg(long, value_name = "FUNCTION")]
    hash: Option<Hash>,
}

#[derive(Args)]
#[command(next_help_heading = "Reports")]
pub struct Reporting {
    /// The format of standard output
    #[arg(long, default_value = "text")]
    pub format: Format,
    /// Also write a report, in the format of its ending: .json .xml .md .html .prom .txt
    #[arg(long = "report", value_name = "FILE")]
    pub reports: Vec<PathBuf>,
    /// Write every violation to a .jsonl or .csv file
    #[arg(long, value_name = "FILE")]
    pub violations: Option<PathBuf>,
    /// Write each violating record, whole, to a .csv, .jsonl or .parquet file
    #[arg(long, value_name = "FILE")]
    pub rejects: Option<PathBuf>,
    /// Say for which values of these fields the violations are concentrated; auto takes every field with few values
    #[arg(long, value_name = "FIELD|auto", value_delimiter = ',')]
    pub slices: Vec<String>,
    /// How many violations of each expectation to show
    #[arg(long, value_name = "N", default_value_t = Request::default().examples)]
    pub examples: usize,
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Limits")]
pub struct Limits {
    /// How many threads to use [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<std::num::NonZeroUsize>,
    /// What keys, groups and pairs may take before they spill to temporary files
    #[arg(long, value_name = "SIZE", default_value = "1GiB", value_parser = |size: &str| parse_size::parse_size(size))]
    memory: u64,
    /// Give the empty result after this long, such as 90s or 10m
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    timeout: Option<Duration>,
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE")?;
    Ok((name.to_owned(), value.to_owned()))
}

fn percentage(text: &str) -> Result<f64, &'static str> {
    let percent = text.strip_suffix('%').and_then(|digits| digits.trim().parse().ok());
    percent.filter(|percent| (0.0..=100.0).contains(percent)).ok_or("expected a share from 0% to 100%")
}

/// A bare number counts seconds.
fn duration(text: &str) -> Result<Duration, humantime::DurationError> {
    let with_unit = if text.parse::<f64>().is_ok() { format!("{text}s") } else { text.to_owned() };
    humantime::parse_duration(&with_unit)
}

pub fn by_name(flag: &str, pairs: &[(String, String)]) -> Result<BTreeMap<String, String>> {
    for (name, value) in pairs {
        let is_contradicted = pairs.iter().any(|(other, other_value)| other == name && other_value != value);
        if is_contradicted {
            return Err(Error::Usage(format!("{flag} {name} is given twice")));
        }
    }
    Ok(pairs.iter().cloned().collect())
}

impl Limits {
    pub fn request(&self, outputs: Vec<PathBuf>) -> Request {
        Request {
            outputs,
            threads: self.threads.map_or(0, usize::from),
            memory: self.memory,
            timeout: self.timeout,
            ..Request::default()
        }
    }
}

impl Context {
    pub fn refuse_contradictions(&self) -> Result<()> {
        by_name("--source", &self.sources)?;
        by_name("--param", &self.params)?;
        Ok(())
    }

    /// Each path that was given, also one that another contradicts.
    pub fn paths(&self) -> Vec<PathBuf> {
        let sources = self.sources.iter().map(|(_, path)| PathBuf::from(path));
        sources.chain(self.baseline.clone()).collect()
    }

    pub fn add_to(&self, request: Request) -> Request {
        let sources = self.sources.iter().map(|(name, path)| (name.clone(), path.into())).collect();
        let params = self.params.iter().cloned().collect();
        Request {
            baseline: self.baseline.clone(),
            run_id: self.run_id.clone(),
            history: self.history.clone(),
            now: self.now.clone(),
            hash: self.hash,
            sources,
            params,
            ..request
        }
    }
}
