//! Shows a bucket's flat keys as files and folders.
//!
//! Tools mark a folder with an empty object: `name/`, `name_$folder$`, or `name` with metadata that says so.

use std::collections::BTreeSet;
use std::io::{self, ErrorKind};
use std::time::{Duration, SystemTime};

use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::path::Path;
use object_store::{Attribute, GetOptions, GetResult, ObjectMeta};

use super::Remote;
use crate::store::{Entry, Obstacle, Stamp};

const HADOOP_MARKER: &str = "_$folder$";
const FOLDER_TYPES: [&str; 2] = ["application/x-directory", "httpd/unix-directory"];
const LOOKUPS_AT_ONCE: usize = 16;

impl Remote {
    pub fn stat(&self) -> io::Result<Option<Entry>> {
        if self.key.is_empty() {
            return Ok(self.is_prefix()?.then_some(Entry::Folder));
        }
        let object = self.bucket.wait(self.head(&self.path()?))?;
        let has_bytes = matches!(&object, Some(Entry::File(stamp)) if stamp.size > 0);
        if has_bytes {
            return Ok(object);
        }
        if self.is_prefix()? || object.is_none() && self.has_hadoop_marker()? {
            return Ok(Some(Entry::Folder));
        }
        Ok(object)
    }

    /// Whether any key lies under this one.
    fn is_prefix(&self) -> io::Result<bool> {
        let mut objects = self.bucket.store.list(Some(&self.path()?));
        Ok(self.bucket.wait(objects.try_next())?.is_some())
    }

    fn has_hadoop_marker(&self) -> io::Result<bool> {
        let marker = Remote { bucket: self.bucket.clone(), key: format!("{}{HADOOP_MARKER}", self.key) };
        match self.bucket.wait(self.head(&marker.path()?)) {
            // Rights that end at this prefix do not reach the marker beside it.
            Err(cause) if cause.kind() == ErrorKind::PermissionDenied => Ok(false),
            found => Ok(found?.is_some()),
        }
    }

    /// What the object with exactly this key is, if there is one.
    async fn head(&self, path: &Path) -> object_store::Result<Option<Entry>> {
        let options = GetOptions { head: true, ..GetOptions::default() };
        match self.bucket.store.get_opts(path, options).await {
            Ok(object) if is_marked_as_folder(&object) => Ok(Some(Entry::Folder)),
            Ok(object) => Ok(Some(Entry::File(stamp(&object.meta)))),
            Err(object_store::Error::NotFound { .. }) => Ok(None),
            Err(error) => Err(error),
        }
    }

    pub fn list(&self) -> io::Result<Vec<(String, Entry)>> {
        let listing = self.bucket.store.list(Some(&self.path()?));
        let objects: Vec<ObjectMeta> = self.bucket.wait(listing.try_collect())?;
        let mut files = Vec::new();
        let mut folders = BTreeSet::new();
        let mut empty_objects = Vec::new();
        for object in &objects {
            let name = self.name_of(object)?;
            folders.extend(name.match_indices('/').map(|(end, _)| &name[..end]));
            if object.size > 0 {
                files.push((name.to_owned(), entry_with_bytes(name, object)));
            } else if let Some(folder) = name.strip_suffix(HADOOP_MARKER) {
                folders.insert(folder.trim_end_matches('/'));
            } else {
                empty_objects.push((name, object));
            }
        }
        // This folder's own marker has no name, and one with something in it is known to be a folder.
        empty_objects.retain(|(name, _)| !name.is_empty() && !folders.contains(name));
        folders.remove("");
        let mut entries: Vec<_> = folders.into_iter().map(|name| (name.to_owned(), Entry::Folder)).collect();

        let lookups = stream::iter(empty_objects).map(|(name, object)| self.empty_entry(name, object));
        let looked_up: Vec<_> = self.bucket.wait(lookups.buffered(LOOKUPS_AT_ONCE).try_collect())?;
        entries.extend(looked_up);
        // A file may have a folder's name. The later entry counts, so files come last and none goes unread.
        entries.extend(files);
        Ok(entries)
    }

    /// The names directly in this folder.
    pub fn children(&self) -> io::Result<Vec<String>> {
        let path = self.path()?;
        let listed = self.bucket.wait(self.bucket.store.list_with_delimiter(Some(&path)))?;
        let objects = listed.objects.iter().map(|object| &object.location);
        let children = objects.chain(&listed.common_prefixes).filter(|child| **child != path);
        let names = children.filter_map(Path::filename);
        Ok(names.map(|name| name.strip_suffix(HADOOP_MARKER).unwrap_or(name).to_owned()).collect())
    }

    /// A listed object's path within this folder.
    fn name_of<'o>(&self, object: &'o ObjectMeta) -> io::Result<&'o str> {
        match object.location.as_ref().strip_prefix(&self.key) {
            Some(rest) => Ok(rest.trim_start_matches('/')),
            None => Err(io::Error::other("the store listed a key from outside the folder; check the endpoint")),
        }
    }

    /// The library drops a key's final slash, so only asking for `name` tells an empty file from the marker `name/`.
    async fn empty_entry(&self, name: &str, object: &ObjectMeta) -> object_store::Result<(String, Entry)> {
        let entry = match self.head(&object.location).await? {
            Some(Entry::File(stamp)) if stamp.size == 0 => Entry::File(stamp),
            _ => Entry::Folder,
        };
        Ok((name.to_owned(), entry))
    }
}

fn entry_with_bytes(name: &str, object: &ObjectMeta) -> Entry {
    if name.is_empty() {
        return Entry::Unreadable(Obstacle::Closed(
            "an object with bytes has this key and a final slash; rename or delete it".into(),
        ));
    }
    Entry::File(stamp(object))
}

fn is_marked_as_folder(object: &GetResult) -> bool {
    let attribute = |name| object.attributes.get(&name).map_or("", |value| value.as_ref());
    let content_type = attribute(Attribute::ContentType);
    let has_folder_type = FOLDER_TYPES.iter().any(|folder| content_type.starts_with(folder));
    let is_azure_directory = attribute(Attribute::Metadata("hdi_isfolder".into())) == "true";
    object.meta.size == 0 && (has_folder_type || is_azure_directory)
}

/// The same from a listing and from a header, although only one may have quotes, or fractions of a second.
pub fn stamp(object: &ObjectMeta) -> Stamp {
    let tag = object.e_tag.as_deref().unwrap_or_default().trim_matches('"');
    let version = if tag.is_empty() { String::new() } else { format!("\"{tag}\"") };
    let seconds = u64::try_from(object.last_modified.timestamp()).unwrap_or_default();
    let modified = SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs(seconds));
    Stamp { size: object.size, modified, version }
}
