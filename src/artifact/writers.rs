//! What the names mean that writers leave in a folder.

use std::sync::OnceLock;

use regex::{Captures, Regex, RegexBuilder};

use super::layout::is_part;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    /// A job keeps its work here until it commits, so the whole folder around it is unfinished.
    Staging,
    /// The file `target` is being written under this name.
    Temporary,
    /// A part that only `_SUCCESS` shows to be one of a finished set.
    HadoopPart,
    /// Shard `number` of `total`.
    Shard,
    /// `transaction` has begun to write in this folder.
    Started,
    /// A list of the files that `transaction` added to this folder and removed from it.
    Committed,
    /// A part that `transaction` wrote.
    TransactionPart,
    /// A folder of batches, which list the files that a stream has committed.
    SinkLog,
    /// A file of a sink log. One that is `compact` takes the place of all before it.
    Batch,
    /// The log of a table whose folder also holds files that are no longer part of it.
    TableLog,
}

/// Each row has the writer, the meaning, a text that every such name holds, and a regex for the whole name. A `/` in the
/// text stands for the name's start. The row's comment says where it was read.
#[rustfmt::skip]
const CONVENTIONS: &[(&str, Meaning, &str, &str)] = &[
    // Hadoop, FileOutputCommitter.PENDING_DIR_NAME.
    ("Hadoop or Spark", Meaning::Staging, "_temporary", r"_temporary"),
    // Hadoop, FileOutputFormat.getUniqueFile, and what Spark 4.3 writes. pyarrow (dataset.py) does not pad its
    // numbers and writes no marker, so `part-0.parquet` and `part-10000.parquet` are left out.
    ("Hadoop or Spark", Meaning::HadoopPart, "part-", r"part-([mr]-[0-9]{5}.*|0[0-9]{4}([-._].*)?|[0-9]{5,6}(-.*)?)"),
    // Hadoop, CommandWithDestination.
    ("`hadoop fs -put`", Meaning::Temporary, "_COPYING_", r"(?<target>.*)\._COPYING_"),
    // Hadoop, the S3A committers' CommitConstants, in a version that puts no job id after `__magic`.
    ("an S3A committer", Meaning::Staging, "__magic", r"__magic.*"),
    ("an S3A committer", Meaning::Temporary, ".pending", r"(?<target>[^=]*)\.pending(set)?"),
    // Spark, the tests of HadoopMapReduceCommitProtocol, and what Spark 4.3 writes.
    ("Spark", Meaning::Staging, "-staging", r"\.spark-staging-.*"),
    // Spark, FileStreamSinkLog and CompactibleFileStreamLog, and what Spark 4.3 writes.
    ("Structured Streaming", Meaning::SinkLog, "_metadata", r"_spark_metadata"),
    ("Structured Streaming", Meaning::Batch, "", r"(?<number>[0-9]{1,18})(?<compact>\.compact)?"),
    // Databricks, DatabricksAtomicCommitProtocol of 2016. For later runtimes there is only the documentation of DBIO.
    ("Databricks", Meaning::Started, "_started_", r"_started_(?<transaction>.*)"),
    ("Databricks", Meaning::Committed, "_committed_", r"_committed_(?<transaction>(?<vacuum>vacuum)?[0-9]*)"),
    ("Databricks", Meaning::TransactionPart, "-tid-", r"part-.*-tid-(?<transaction>[0-9]+)-.*"),
    // Hive, HiveConf.STAGINGDIR and Utilities.
    ("Hive", Meaning::Staging, "-staging", r"\.hive-staging.*"),
    ("Hive", Meaning::Staging, "tmp.", r"(_tmp|_task_tmp|-tmp)\.(?<target>.*)"),
    // Beam, FileBasedSink in Python and in Java. The former ends in a UUID, so `beam-temp-readings.csv` is data.
    ("Beam", Meaning::Staging, "beam", r"beam-temp-(.*-)?[^.]*"),
    ("Beam", Meaning::Staging, "beam", r"\.temp-beam.*"),
    // Beam, DEFAULT_SHARD_NAME_TEMPLATE, and TensorFlow Datasets, DEFAULT_FILENAME_TEMPLATE. Hugging Face's form, which
    // may have a hash, was read only in other projects' scripts that write it.
    ("Beam, TensorFlow or Hugging Face", Meaning::Shard, "-of-", concat!(
        r"(?<stem>|.*[^0-9])(?<number>[0-9]{1,18})-of-(?<total>[0-9]{1,18})",
        r"([-_.][0-9a-f][0-9a-f-]{7,})?(?<ending>|[^0-9].*)",
    )),
    // Flink, LocalRecoverableWriter.generateStagingTempFilePath.
    ("Flink", Meaning::Temporary, ".inprogress", r"\.?(?<target>.*)\.inprogress.*"),
    // rsync, get_tmpname in receiver.c and tmp_partialdir in options.c. `.rsync-partial` is only the custom among
    // scripts that use `--partial-dir`.
    ("rsync", Meaning::Temporary, "/.", r"\.(?<target>.+)\.(?<random>[A-Za-z0-9]{6})"),
    ("rsync", Meaning::Staging, "/.", r"\.~tmp~|\.rsync-partial"),
    // Common practice, with no one source.
    ("a job", Meaning::Temporary, ".tmp", r"\.?(?<target>.*)\.tmp"),
    // The formats' well-known folder names, not checked against their source.
    ("Delta", Meaning::TableLog, "_delta_log", r"_delta_log"),
    ("Hudi", Meaning::TableLog, ".hoodie", r"\.hoodie"),
];

/// Endings of six characters that people and tools choose, and that rsync all but never draws.
const CHOSEN_ENDINGS: &[&str] = &[
    "backup", "before", "broken", "config", "latest", "md5sum", "ndjson", "pickle", "sample", "schema", "sha256",
    "sha512", "sqlite",
];

/// A regex is compiled only once a name holds its text. Compiling all would take as long as a small check does.
static REGEXES: [OnceLock<Regex>; CONVENTIONS.len()] = [const { OnceLock::new() }; CONVENTIONS.len()];

fn compile(pattern: &str) -> Regex {
    let regex = RegexBuilder::new(&format!("^(?:{pattern})$")).dot_matches_new_line(true).build();
    regex.expect("the patterns are constants")
}

/// A name that follows a convention.
pub struct Match<'n> {
    pub writer: &'static str,
    captures: Captures<'n>,
}

impl<'n> Match<'n> {
    /// The text of a named group in the convention's regex, or nothing.
    pub fn get(&self, group: &str) -> &'n str {
        self.captures.name(group).map_or("", |found| found.as_str())
    }

    /// Whether a name such as `.env.backup` only has the shape of a random one.
    fn is_lookalike(&self) -> bool {
        let ending = self.get("random");
        if ending.is_empty() {
            return false;
        }
        let is_word = CHOSEN_ENDINGS.contains(&ending.to_ascii_lowercase().as_str());
        let is_number = ending.bytes().all(|byte| byte.is_ascii_digit());
        let has_capital = ending.bytes().any(|byte| byte.is_ascii_uppercase());
        let target = self.get("target");
        let may_be_data = target.contains('.') || is_part(target);
        is_word || is_number || !(has_capital || may_be_data)
    }
}

impl Meaning {
    /// Reads a file's or folder's own name by the conventions with this meaning.
    pub fn read(self, name: &str) -> Option<Match<'_>> {
        for (&(writer, meaning, text, pattern), regex) in CONVENTIONS.iter().zip(&REGEXES) {
            let holds_text =
                || text.strip_prefix('/').map_or_else(|| name.contains(text), |start| name.starts_with(start));
            if meaning != self || !holds_text() {
                continue;
            }
            let Some(captures) = regex.get_or_init(|| compile(pattern)).captures(name) else { continue };
            let found = Match { writer, captures };
            if !found.is_lookalike() {
                return Some(found);
            }
        }
        None
    }

    pub fn fits(self, name: &str) -> bool {
        self.read(name).is_some()
    }
}

/// Reads a name that shows work in progress.
pub fn sign(name: &str) -> Option<Match<'_>> {
    Meaning::Staging.read(name).or_else(|| Meaning::Temporary.read(name))
}
