//! Serves `$ref` from local files, and from nothing else.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use jsonschema::{Retrieve, Uri};
use serde_json::Value as Json;

use super::document;
use super::keywords::ExactNumbers;
use crate::error::Result;
use crate::sync::lock;
use crate::syntax::Node;

/// Reads a file that a `$ref` names.
pub type ReadFile = fn(&Path) -> Result<Node>;

/// A file that a `$ref` reached.
pub struct Referred {
    pub uri: Uri<String>,
    pub path: PathBuf,
    pub root: Node,
}

#[derive(Clone)]
pub struct LocalFiles {
    read: ReadFile,
    exact: ExactNumbers,
    /// Errors are kept too, because the library passes on only their text.
    found: Arc<Mutex<BTreeMap<PathBuf, Result<Referred>>>>,
}

impl LocalFiles {
    pub fn new(read: ReadFile, exact: ExactNumbers) -> LocalFiles {
        LocalFiles { read, exact, found: Arc::default() }
    }

    /// The files served so far, or why one could not be.
    pub fn take_referred(&self) -> Result<Vec<Referred>> {
        let found = std::mem::take(&mut *lock(&self.found));
        found.into_values().collect()
    }

    fn load(&self, path: &Path) -> Result<(Node, Json)> {
        let root = (self.read)(path)?;
        let json = document::to_json(&root, &self.exact)?;
        Ok((root, json))
    }
}

impl Retrieve for LocalFiles {
    fn retrieve(&self, uri: &Uri<String>) -> Result<Json, Box<dyn std::error::Error + Send + Sync>> {
        let path = local_path(uri).ok_or("`$ref` reaches only local files and the standard metaschemas")?;
        let loaded = self.load(&path);
        let mut found = lock(&self.found);
        match loaded {
            Ok((root, json)) => {
                found.insert(path.clone(), Ok(Referred { uri: uri.clone(), path, root }));
                Ok(json)
            }
            Err(error) => {
                found.insert(path, Err(error.clone()));
                Err(error.into())
            }
        }
    }
}

fn local_path(uri: &Uri<String>) -> Option<PathBuf> {
    let url = url::Url::parse(uri.as_str()).ok()?;
    if url.scheme() != "file" || url.host().is_some() {
        return None;
    }
    url.to_file_path().ok()
}
