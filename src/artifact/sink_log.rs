//! Structured Streaming's `_spark_metadata`, which lists the files of each batch that a stream has committed.

use std::collections::{BTreeMap, HashSet};

use percent_encoding::percent_decode_str;
use serde::Deserialize;

use super::commits::{damaged, invalid_json, read_log};
use super::writers::Meaning;
use crate::error::{Code, Result};
use crate::store::Location;

const VERSION: &[u8] = b"v1";

#[derive(Deserialize)]
struct Line {
    /// An absolute URI, as it was when the file was written.
    path: String,
    size: u64,
    action: Action,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Action {
    Add,
    Delete,
}

#[derive(Debug)]
pub struct SinkLog {
    /// By path within the sink's folder.
    sizes: BTreeMap<String, u64>,
}

impl SinkLog {
    pub fn read(log: &Location) -> Result<SinkLog> {
        let beside_log = log.parent().children()?;
        let partition_keys: HashSet<&str> = beside_log.iter().filter_map(|name| key_of(name)).collect();
        let mut sizes = BTreeMap::new();
        for batch in current_batches(log)? {
            for line in read_batch(&log.join(&batch))? {
                let path = path_in_sink(&line.path, &partition_keys);
                match line.action {
                    Action::Add => sizes.insert(path, line.size),
                    Action::Delete => sizes.remove(&path),
                };
            }
        }
        Ok(SinkLog { sizes })
    }

    /// The paths from `folder`, which is empty or ends in a slash, and the sizes of the files below it.
    pub fn files_in<'l>(&'l self, folder: &'l str) -> impl Iterator<Item = (&'l str, u64)> {
        let from_folder = self.sizes.range(folder.to_owned()..);
        from_folder.map_while(move |(path, size)| Some((path.strip_prefix(folder)?, *size)))
    }
}

/// The names of the last compact batch and of all that follow it.
fn current_batches(log: &Location) -> Result<Vec<String>> {
    let mut names = BTreeMap::new();
    let mut first = 0;
    for name in log.children()? {
        let Some(batch) = Meaning::Batch.read(&name) else { continue };
        let Ok(number) = batch.get("number").parse::<u64>() else { continue };
        if !batch.get("compact").is_empty() {
            first = first.max(number);
        }
        // Of `9` and `9.compact`, the latter sorts last and stays.
        names.insert(number, name);
    }
    let Some(&last) = names.keys().next_back() else {
        return Err(Code::Incomplete
            .because(format!("{log}: the stream has not committed a batch yet; wait for it, or run it again")));
    };
    let missing = |number| damaged(log, Code::Incomplete, &format!("batch {number} is missing"));
    (first..=last).map(|number| names.remove(&number).ok_or_else(|| missing(number))).collect()
}

fn read_batch(file: &Location) -> Result<Vec<Line>> {
    let content = read_log(file)?;
    if content.is_empty() {
        return Err(damaged(file, Code::Incomplete, "it is empty"));
    }
    let mut lines = content.trim_ascii_end().split(|byte| *byte == b'\n');
    if lines.next().map(<[u8]>::trim_ascii_end) != Some(VERSION) {
        return Err(damaged(file, Code::Unreadable, "it does not start with `v1`"));
    }
    let parse = |(line, number)| serde_json::from_slice(line).map_err(|cause| invalid_json(file, number, &cause));
    lines.zip(2..).map(parse).collect()
}

/// The folder may have moved since the URI was written, so only its end counts: the file's name, and its partitions
/// up to one with a key that the sink's own folders have.
fn path_in_sink(uri: &str, partition_keys: &HashSet<&str>) -> String {
    let decoded = percent_decode_str(uri).decode_utf8_lossy();
    let names: Vec<&str> = decoded.split('/').collect();
    let file = names.len() - 1;
    for start in (0..file).rev() {
        let Some(key) = key_of(names[start]) else { break };
        if partition_keys.contains(key) {
            return names[start..].join("/");
        }
    }
    names[file].to_owned()
}

fn key_of(folder: &str) -> Option<&str> {
    folder.split_once('=').map(|(key, _)| key)
}
