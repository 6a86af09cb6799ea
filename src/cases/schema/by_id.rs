//! Finds the local file that an address such as `https://example.com/order.json` stands for.

use std::path::{Path, PathBuf};

use url::Url;
use walkdir::{DirEntry, WalkDir};

use super::local_files::ReadFile;
use crate::syntax::Node;

const MAX_DEPTH: usize = 4;
/// A larger file is taken for data, and is not opened in the search.
const MAX_SIZE: u64 = 1 << 20;

/// The file of the schema that is being compiled.
#[derive(Clone)]
pub struct Home {
    file: Url,
    id: Option<Url>,
}

impl Home {
    pub fn new(file: &Path, root: &Node) -> Option<Home> {
        let file = Url::from_file_path(std::path::absolute(file).ok()?).ok()?;
        Some(Home { file, id: id_of(root) })
    }

    pub fn find(&self, id: &Url, read: ReadFile) -> Result<PathBuf, String> {
        if let Some(path) = self.laid_out_alike(id, read) {
            return Ok(path);
        }
        let mut found = self.neighbours();
        found.retain(|path| read(path).is_ok_and(|root| id_of(&root).as_ref() == Some(id)));
        match found.as_slice() {
            [path] => Ok(path.clone()),
            [] => Err("`$ref` reaches only local files and the standard metaschemas, and no file in or below the \
                       schema's folder has this `$id`"
                .to_owned()),
            [one, other, ..] => Err(format!("both {} and {} have this `$id`", one.display(), other.display())),
        }
    }

    /// The file that lies to this one as `id` does to its own, unless it has another id.
    fn laid_out_alike(&self, id: &Url, read: ReadFile) -> Option<PathBuf> {
        let relative = self.id.as_ref()?.make_relative(id)?;
        let path = self.file.join(&relative).ok()?.to_file_path().ok().filter(|path| path.is_file())?;
        // A file that cannot be read is the one meant, and reading it again says what is wrong.
        let has_other_id = read(&path).is_ok_and(|root| id_of(&root).is_some_and(|own| own != *id));
        (!has_other_id).then_some(path)
    }

    fn neighbours(&self) -> Vec<PathBuf> {
        let Some(folder) = self.file.join(".").ok().and_then(|folder| folder.to_file_path().ok()) else {
            return Vec::new();
        };
        let is_shown = |entry: &DirEntry| entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with('.');
        let entries = WalkDir::new(folder).max_depth(MAX_DEPTH).sort_by_file_name().into_iter().filter_entry(is_shown);
        entries.flatten().map(DirEntry::into_path).filter(|path| may_be_schema(path)).collect()
    }
}

fn may_be_schema(path: &Path) -> bool {
    let has_ending = path.extension().is_some_and(|own| ["json", "yaml", "yml"].iter().any(|ending| own == *ending));
    has_ending && path.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.len() <= MAX_SIZE)
}

/// Draft 4 calls it `id`.
fn id_of(root: &Node) -> Option<Url> {
    let entries = root.entries().ok()?;
    let under = |name: &str| entries.iter().find(|(key, _)| key.text().is_ok_and(|key| key == name));
    let (_, written) = under("$id").or_else(|| under("$schema").and(under("id")))?;
    let mut id = Url::parse(written.text().ok()?).ok()?;
    id.set_fragment(None);
    Some(id)
}
