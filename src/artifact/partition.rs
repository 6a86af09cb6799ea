//! The `key=value` folders above a data file.

use std::path::{Component, Path};

use super::DataFile;
use crate::store::Location;

/// The field that one folder stands for.
#[derive(Clone, Debug)]
pub struct Partition {
    pub key: String,
    /// Empty for null.
    pub text: String,
    /// Otherwise it only answers to its name. The folder is then the same for the whole input, and says which input
    /// this is: yesterday's partition can be the baseline of today's.
    pub is_in_record: bool,
    /// Whether the folder is surely a partition, which the file's own column must not contradict.
    pub is_binding: bool,
}

/// The names of the folders that may be a file's partitions.
#[derive(Clone, Debug, Default)]
pub struct Folders {
    /// Those within the file's artifact.
    inner: Vec<String>,
    /// The unbroken run of `key=value` folders at and above the artifact, nearest first.
    outer: Vec<String>,
}

impl Folders {
    /// `name` is the file's path within its artifact.
    pub(super) fn new(name: &str, outer: &[String]) -> Folders {
        Folders { inner: folders_in(name).map(str::to_owned).collect(), outer: outer.to_vec() }
    }

    fn contains(&self, folder: &str) -> bool {
        self.inner.iter().chain(&self.outer).any(|own| own == folder)
    }
}

impl DataFile {
    pub fn partitions(&self) -> Vec<Partition> {
        let mut partitions = Vec::new();
        let Some(folders) = &self.folders else { return partitions };
        // Where an input is named piece by piece, `name` is the whole path, and its folders tell the pieces apart.
        for folder in folders_in(&self.name) {
            let is_binding = is_partition(folder) && folders.contains(folder);
            partitions.extend(parse(folder).map(|(key, text)| Partition { key, text, is_in_record: true, is_binding }));
        }
        for (key, text) in folders.outer.iter().filter_map(|folder| parse(folder)) {
            if partitions.iter().all(|nearer| nearer.key != key) {
                partitions.push(Partition { key, text, is_in_record: false, is_binding: true });
            }
        }
        partitions
    }
}

fn folders_in(path: &str) -> impl Iterator<Item = &str> {
    let folders = path.rsplit_once('/').map_or("", |(folders, _)| folders);
    folders.split('/')
}

fn parse(folder: &str) -> Option<(String, String)> {
    let decode = |text: &str| percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned();
    let (key, value) = folder.split_once('=')?;
    Some((decode(key), decode(value).replace("__HIVE_DEFAULT_PARTITION__", "")))
}

/// A partition's writer escapes any further `=`. A name such as `lr=0.1,batch=32` is an experiment's.
fn is_partition(folder: &str) -> bool {
    folder.split_once('=').is_some_and(|(key, value)| !key.is_empty() && !value.contains('='))
}

/// A folder above a partition: its table's, or a wider partition.
pub(super) struct Level {
    pub folder: Location,
    /// The name in it that leads to the partition.
    pub child: String,
    /// The path from it to the partition, with a slash at its end.
    pub path_down: String,
}

/// The folders from this one's parent up to its table's, or none if it is no partition.
pub(super) fn levels_above(folder: &Location) -> Vec<Level> {
    let mut levels = Vec::new();
    let mut folder = showing_partitions(folder);
    let mut path_down = String::new();
    while folder.name().contains('=') {
        let child = folder.name();
        path_down = format!("{child}/{path_down}");
        folder = folder.parent();
        levels.push(Level { folder: folder.clone(), child, path_down: path_down.clone() });
    }
    levels
}

/// The unbroken run of `key=value` folders from this one upwards.
pub(super) fn run_from(folder: &Location) -> Vec<String> {
    run_by_name(showing_partitions(folder))
}

/// A path to this folder that names all the partitions that it lies in. It is the given one if that does.
fn showing_partitions(folder: &Location) -> Location {
    let Location::Local(path) = folder else { return folder.clone() };
    let absolute = std::path::absolute(path).ok().filter(|path| !goes_up(path));
    let as_named = absolute.map(Location::Local).filter(|folder| is_partition(&folder.name()));
    // A link such as `latest`, or a path with `..`, may lead to a partition.
    let full = as_named.or_else(|| std::fs::canonicalize(path).ok().map(Location::Local));
    match full {
        Some(full) if run_by_name(full.clone()) != run_by_name(folder.clone()) => full,
        _ => folder.clone(),
    }
}

fn goes_up(path: &Path) -> bool {
    path.components().any(|component| component == Component::ParentDir)
}

fn run_by_name(mut folder: Location) -> Vec<String> {
    let mut run = Vec::new();
    while is_partition(&folder.name()) {
        run.push(folder.name());
        folder = folder.parent();
    }
    run
}
