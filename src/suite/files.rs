//! The files that a suite is made of.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use regex::Regex;

use super::digest::Digest;
use crate::artifact::{Artifact, Layout, Marker};
use crate::cases::schema::Schema;
use crate::error::{Code, Error, Result};
use crate::store::{DatabaseAddress, Location};
use crate::syntax::{self, Content, Document, Node, Span};

const MAX_SIZE: usize = 16 << 20;
const MAX_INCLUDES: usize = 1_000;

#[derive(Default)]
pub struct Files {
    pub digest: Digest,
    /// Every file that loading has reached.
    pub read: Vec<PathBuf>,
    /// Two entries for each include: the file that names it, and itself.
    included: Vec<PathBuf>,
    size: usize,
}

/// Where a path that is written in `file` leads.
pub fn beside(file: &Path, written: &str) -> PathBuf {
    let is_address = Location::is_url(Path::new(written)) || DatabaseAddress::parse(Path::new(written)).is_some();
    if is_address { written.into() } else { file.parent().unwrap_or(file).join(written) }
}

fn cannot_read(path: &Path, cause: &io::Error) -> Error {
    match cause.kind() {
        io::ErrorKind::NotFound => {
            Code::SuiteMissing.because(format!("{}: this file of the suite does not exist", path.display()))
        }
        _ => Code::Unreadable.because(format!("{}: {cause}", path.display())),
    }
}

fn too_large(name: impl std::fmt::Display) -> Error {
    Error::InvalidSuite(format!("error: {name}: the suite is larger than the limit of 16 MiB"))
}

pub fn read(path: &Path) -> Result<Node> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_SIZE as u64 + 1).read_to_end(&mut bytes))
        .map_err(|cause| cannot_read(path, &cause))?;
    if bytes.len() > MAX_SIZE {
        return Err(too_large(path.display()));
    }
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    if is_malformed {
        return Err(Error::InvalidSuite(format!("error: {}: the text is not UTF-8", path.display())));
    }
    parse(Document { name: path.display().to_string(), text: text.into_owned() })
}

pub fn parse(document: Document) -> Result<Node> {
    if document.text.len() > MAX_SIZE {
        return Err(too_large(document.name));
    }
    let document = Arc::new(document);
    syntax::parse(&document)?
        .ok_or_else(|| Code::SuiteMissing.because(format!("{}: this file of the suite is empty", document.name)))
}

/// The files that an invalid suite seems to name, at any depth. It goes by the text, which need not even be YAML.
pub fn mentioned(suite: &Path) -> Vec<PathBuf> {
    let pattern = r#"(?:include|schema|fixture|baseline|\$ref)["']?\s*:\s*(\[[^\]]*|(?:-\s[^\n]*\s*)+|[^\n,}]*)"#;
    let settings = Regex::new(pattern).expect("the pattern is fixed");
    let mut found = vec![suite.to_owned()];
    for next in 0..MAX_INCLUDES {
        let Some(file) = found.get(next) else { break };
        let mut paths = mentioned_in(file, &settings);
        paths.retain(|path| !found.contains(path));
        found.extend(paths);
    }
    found
}

/// The existing files that the `settings` of one file name.
fn mentioned_in(file: &Path, settings: &Regex) -> Vec<PathBuf> {
    let is_small = file.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.len() <= MAX_SIZE as u64);
    if !is_small {
        return Vec::new();
    }
    let text = std::fs::read_to_string(file).unwrap_or_default();

    let mut paths = Vec::new();
    for setting in settings.captures_iter(&text) {
        for item in setting[1].split([',', '\n', '#']) {
            let name = item.trim_matches(|letter: char| letter.is_whitespace() || "-[\"'".contains(letter));
            if !name.is_empty()
                && let Ok(path) = beside(file, name).canonicalize()
            {
                paths.push(path);
            }
        }
    }
    paths
}

impl Files {
    pub fn add(&mut self, root: &Node) {
        self.digest.tree(root);
        self.size += root.span.document.text.len();
    }

    fn load(&mut self, path: &Path) -> Result<Node> {
        self.read.push(path.to_owned());
        let root = read(path)?;
        self.add(&root);
        Ok(root)
    }

    pub fn include(&mut self, path: &Path, from: &Path, span: &Span) -> Result<Node> {
        let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
        self.included.push(real(from));
        if self.included.contains(&real(path)) {
            let message = "this file is already part of the suite, so the includes repeat or form a cycle";
            return Err(span.error(message).into());
        }
        if self.included.len() > 2 * MAX_INCLUDES {
            return Err(span.error("the suite has more includes than the limit of 1,000").into());
        }
        self.included.push(real(path));
        let root = self.load(path)?;
        if self.size > MAX_SIZE { Err(too_large(path.display())) } else { Ok(root) }
    }

    /// Compiles the schema that `node` is or names.
    pub fn schema(&mut self, node: &Node, from: &Path) -> Result<Schema> {
        let (root, path, text) = match &node.content {
            Content::Scalar { text, .. } if node.boolean().is_err() => {
                let path = beside(from, node.text()?);
                (self.load(&path)?, path, format!("valid under the schema {text}"))
            }
            Content::Map(entries) if !entries.is_empty() => {
                (node.clone(), from.to_owned(), "valid under the schema".to_owned())
            }
            _ => {
                let error = node.span.error("expected the name of a schema file, or a schema that asserts something");
                return Err(error.help("write what a record must be, as in `{required: [id]}`").into());
            }
        };
        let (schema, referred) = Schema::compile(&root, &path, text, &node.span, read)?;

        // By relative name, so that the digest does not depend on where the suite lies.
        let folder = Location::Local(beside(&path, "."));
        let mut by_name = BTreeMap::new();
        for (path, root) in referred {
            let name = Location::Local(path.clone()).relative_to(&folder);
            by_name.insert(name, (path, root));
        }
        for (name, (path, root)) in by_name {
            self.digest.name(&name);
            self.add(&root);
            self.read.push(path);
        }
        Ok(schema)
    }

    pub fn fixture(&mut self, path: &Path) -> Result<()> {
        self.read.push(path.to_owned());
        path.metadata().map_err(|cause| cannot_read(path, &cause))?;
        let artifact = Artifact::find(&[Location::Local(path.to_owned())], "fixture")?.remove(0);
        for file in artifact.files(&Layout { marker: Marker::None, ..Layout::default() })? {
            let is_json =
                [".json", ".jsonl", ".ndjson"].iter().any(|ending| file.name.to_lowercase().ends_with(ending));
            let content = BufReader::with_capacity(1 << 16, file.location.open(&file.stamp)?);
            self.digest.name(&file.name);
            self.digest.fixture(content, is_json).map_err(|cause| cannot_read(path, &cause))?;
        }
        Ok(())
    }
}
