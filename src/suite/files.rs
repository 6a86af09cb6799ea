//! The files that a suite is made of.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::digest::Digest;
use crate::artifact::{Artifact, Layout, Marker};
use crate::cases::schema::Schema;
use crate::error::{Code, Error, Result};
use crate::store::Location;
use crate::syntax::{self, Content, Document, Node, Span};

const MAX_SIZE: usize = 16 << 20;
const MAX_INCLUDES: usize = 1_000;

#[derive(Default)]
pub struct Files {
    pub digest: Digest,
    /// Every file that the trees name, whether or not loading came as far as reading it.
    pub named: Vec<PathBuf>,
    included: Vec<PathBuf>,
    size: usize,
}

/// Where a path that is written in `file` leads.
pub fn beside(file: &Path, written: &str) -> PathBuf {
    if Location::is_url(Path::new(written)) { written.into() } else { file.parent().unwrap_or(file).join(written) }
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
    match encoding_rs::UTF_8.decode(&bytes) {
        _ if bytes.len() > MAX_SIZE => Err(too_large(path.display())),
        (_, _, true) => Err(Error::InvalidSuite(format!("error: {}: the text is not UTF-8", path.display()))),
        (text, ..) => parse(Document { name: path.display().to_string(), text: text.into_owned() }),
    }
}

pub fn parse(document: Document) -> Result<Node> {
    if document.text.len() > MAX_SIZE {
        return Err(too_large(document.name));
    }
    let document = Arc::new(document);
    syntax::parse(&document)?
        .ok_or_else(|| Code::SuiteMissing.because(format!("{}: this file of the suite is empty", document.name)))
}

impl Files {
    pub fn add(&mut self, root: &Node, path: &Path) {
        self.digest.tree(root);
        self.size += root.span.document.text.len();
        self.note_named(root, path);
    }

    fn note_named(&mut self, node: &Node, path: &Path) {
        match &node.content {
            Content::Scalar { .. } => {}
            Content::List(items) => items.iter().for_each(|item| self.note_named(item, path)),
            Content::Map(entries) => entries.iter().for_each(|(key, value)| {
                if matches!(key.text(), Ok("include" | "schema" | "fixture" | "baseline" | "$ref")) {
                    let names = value.items().iter().filter_map(|item| item.text().ok()?.split('#').next());
                    self.named.extend(names.filter(|name| !name.is_empty()).map(|name| beside(path, name)));
                }
                self.note_named(value, path);
            }),
        }
    }

    fn load(&mut self, path: &Path) -> Result<Node> {
        let root = read(path)?;
        self.add(&root, path);
        Ok(root)
    }

    pub fn include(&mut self, path: &Path, from: &Path, span: &Span) -> Result<Node> {
        let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
        self.included.push(real(from));
        if self.included.contains(&real(path)) {
            return Err(span
                .error("this file is already part of the suite, so the includes repeat or form a cycle")
                .into());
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
                return Err(node
                    .span
                    .error("expected the name of a schema file, or a schema that asserts something")
                    .into());
            }
        };
        let (schema, referred) = Schema::compile(&root, &path, text, &node.span, read)?;
        let folder = Location::Local(beside(&path, "."));
        let named =
            referred.iter().map(|(path, root)| (Location::Local(path.clone()).relative_to(&folder), (path, root)));
        for (name, (path, root)) in named.collect::<std::collections::BTreeMap<_, _>>() {
            self.digest.name(&name);
            self.add(root, path);
        }
        Ok(schema)
    }

    pub fn fixture(&mut self, path: &Path) -> Result<()> {
        path.metadata().map_err(|cause| cannot_read(path, &cause))?;
        let artifact = Artifact::find(&[Location::Local(path.to_owned())], "fixture")?.remove(0);
        for file in artifact.files(&Layout { marker: Marker::None, ..Layout::default() }, true)? {
            let is_json =
                [".json", ".jsonl", ".ndjson"].iter().any(|ending| file.name.to_lowercase().ends_with(ending));
            let content = BufReader::with_capacity(1 << 16, file.location.open(&file.stamp)?);
            self.digest.name(&file.name);
            self.digest.fixture(content, is_json).map_err(|cause| cannot_read(path, &cause))?;
        }
        Ok(())
    }
}
