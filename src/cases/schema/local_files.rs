//! Serves `$ref` from local files, and from nothing else.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use jsonschema::{Retrieve, Uri};
use serde_json::Value as Json;

use super::by_id::Home;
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
    home: Option<Home>,
    exact: ExactNumbers,
    /// By address, of which one file may have two. Errors are kept too, because the library passes on only their text.
    found: Arc<Mutex<BTreeMap<String, Result<Referred>>>>,
}

impl LocalFiles {
    pub fn new(read: ReadFile, home: Option<Home>, exact: ExactNumbers) -> LocalFiles {
        LocalFiles { read, home, exact, found: Arc::default() }
    }

    /// The files served so far, or why one could not be.
    pub fn take_referred(&self) -> Result<Vec<Referred>> {
        let found = std::mem::take(&mut *lock(&self.found));
        found.into_values().collect()
    }

    fn path_of(&self, uri: &Uri<String>) -> Result<PathBuf, String> {
        let url = url::Url::parse(uri.as_str()).map_err(|cause| cause.to_string())?;
        match (local_path(&url), &self.home) {
            (Some(path), _) => Ok(path),
            (None, Some(home)) => home.find(&url, self.read),
            (None, None) => Err("`$ref` reaches only local files and the standard metaschemas".to_owned()),
        }
    }

    fn load(&self, path: &Path) -> Result<(Node, Json)> {
        let root = (self.read)(path)?;
        let json = document::to_json(&root, &self.exact)?;
        Ok((root, json))
    }
}

impl Retrieve for LocalFiles {
    fn retrieve(&self, uri: &Uri<String>) -> Result<Json, Box<dyn std::error::Error + Send + Sync>> {
        let path = self.path_of(uri)?;
        let loaded = self.load(&path);
        let mut found = lock(&self.found);
        match loaded {
            Ok((root, json)) => {
                found.insert(uri.to_string(), Ok(Referred { uri: uri.clone(), path, root }));
                Ok(json)
            }
            Err(error) => {
                found.insert(uri.to_string(), Err(error.clone()));
                Err(error.into())
            }
        }
    }
}

fn local_path(url: &url::Url) -> Option<PathBuf> {
    if url.scheme() != "file" || url.host().is_some() {
        return None;
    }
    url.to_file_path().ok()
}
