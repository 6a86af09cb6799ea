//! Object stores, behind blocking calls.

use std::fmt;
use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt};
use object_store::aws::AmazonS3Builder;
use object_store::azure::MicrosoftAzureBuilder;
use object_store::gcp::GoogleCloudStorageBuilder;
use object_store::path::Path;
use object_store::{GetOptions, ObjectMeta, ObjectStore, ObjectStoreExt, RetryConfig};
use tokio::runtime::Runtime;

use super::{Change, Entry, Stamp};
use crate::error::{Code, Error, Result};

#[derive(Debug)]
struct Bucket {
    url: String,
    store: Box<dyn ObjectStore>,
    runtime: Runtime,
}

/// An object, or a prefix that stands for a folder.
#[derive(Clone, Debug)]
pub struct Remote {
    bucket: Arc<Bucket>,
    key: String,
}

impl Remote {
    pub fn parse(url: &str) -> Result<Remote> {
        let (scheme, rest) = url.split_once("://").unwrap_or_default();
        let (bucket, key) = rest.split_once('/').unwrap_or((rest, ""));
        if bucket.contains(['@', ':', '?']) || key.contains('?') {
            return Err(Error::Usage(
                "a URL names only a bucket and a key; credentials come from the environment".into(),
            ));
        }
        let url = format!("{scheme}://{bucket}");
        let unreadable = |cause: io::Error| Code::Unreadable.because(format!("{url}: {cause}"));
        let store = connect(scheme, &url)
            .ok_or_else(|| Error::Usage(format!("cannot read {scheme}:// URLs; use s3://, gs:// or az://")))?
            .map_err(|cause| unreadable(describe(cause)))?;
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build().map_err(unreadable)?;
        Ok(Remote { bucket: Arc::new(Bucket { url, store, runtime }), key: String::new() }.join(key))
    }

    pub fn name(&self) -> &str {
        self.key.rsplit('/').next().unwrap_or_default()
    }

    pub fn join(&self, relative: &str) -> Remote {
        let mut names = Vec::new();
        for name in self.key.split('/').chain(relative.split('/')) {
            match name {
                "" | "." => {}
                ".." => _ = names.pop(),
                name => names.push(name),
            }
        }
        Remote { bucket: self.bucket.clone(), key: names.join("/") }
    }

    pub fn relative_to(&self, folder: &Remote) -> String {
        match pathdiff::diff_paths(format!("/{}", self.key), format!("/{}", folder.key)) {
            Some(relative) if self.bucket.url == folder.bucket.url => relative.to_string_lossy().replace('\\', "/"),
            _ => self.to_string(),
        }
    }

    fn path(&self) -> io::Result<Path> {
        Path::parse(&self.key).map_err(io::Error::other)
    }

    fn wait<T>(&self, request: impl Future<Output = object_store::Result<T>>) -> io::Result<T> {
        self.bucket.runtime.block_on(request).map_err(describe)
    }

    pub fn stat(&self) -> io::Result<Option<Entry>> {
        let (store, path) = (&self.bucket.store, self.path()?);
        let object = match self.key.is_empty() {
            true => None,
            false => match self.wait(store.head(&path)) {
                Ok(object) if object.size > 0 => return Ok(Some(entry(&object))),
                Ok(object) => Some(entry(&object)),
                Err(cause) if cause.kind() == ErrorKind::NotFound => None,
                Err(cause) => return Err(cause),
            },
        };
        // Some tools mark a folder with an empty object of its name.
        let first = self.wait(async { store.list(Some(&path)).next().await.transpose() })?;
        Ok(first.map(|_| Entry::Folder).or(object))
    }

    pub fn list(&self) -> io::Result<Vec<(String, Entry)>> {
        let path = self.path()?;
        let objects: Vec<ObjectMeta> = self.wait(self.bucket.store.list(Some(&path)).try_collect())?;
        let relative =
            |object: &ObjectMeta| object.location.as_ref()[self.key.len()..].trim_start_matches('/').to_owned();
        let mut entries: Vec<_> = objects.iter().map(|object| (relative(object), entry(object))).collect();
        let ancestors =
            entries.iter().flat_map(|(name, _)| name.match_indices('/').map(|(end, _)| name[..end].to_owned()));
        let folders: std::collections::BTreeSet<String> = ancestors.collect();
        entries.retain(|(name, _)| !name.is_empty() && !folders.contains(name));
        entries.extend(folders.into_iter().map(|name| (name, Entry::Folder)));
        Ok(entries)
    }

    /// Reads from the version that `stamp` names, and fails if that has been replaced.
    pub fn read_at(&self, stamp: &Stamp, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let end = stamp.size.min(offset + buffer.len() as u64);
        if end <= offset {
            return Ok(0);
        }
        let if_match = Some(stamp.version.clone()).filter(|tag| !tag.is_empty());
        let (path, options) =
            (self.path()?, GetOptions { range: Some((offset..end).into()), if_match, ..GetOptions::default() });
        let bytes = self.wait(async { self.bucket.store.get_opts(&path, options).await?.bytes().await })?;
        if bytes.len() as u64 != end - offset {
            return Err(ErrorKind::UnexpectedEof.into());
        }
        buffer[..bytes.len()].copy_from_slice(&bytes);
        Ok(bytes.len())
    }

    pub fn update(&self, change: &mut Change<'_>) -> io::Result<()> {
        let old = super::Location::Remote(self.clone()).read().map_err(io::Error::other)?;
        let new = change(old.as_deref()).map_err(io::Error::other)?;
        self.wait(self.bucket.store.put(&self.path()?, new.into())).map(drop)
    }
}

fn connect(scheme: &str, url: &str) -> Option<object_store::Result<Box<dyn ObjectStore>>> {
    fn boxed(store: impl ObjectStore) -> Box<dyn ObjectStore> {
        Box::new(store)
    }
    let retry = RetryConfig { max_retries: 5, retry_timeout: Duration::from_secs(60), ..RetryConfig::default() };
    match scheme {
        "s3" | "s3a" => Some(AmazonS3Builder::from_env().with_url(url).with_retry(retry).build().map(boxed)),
        "gs" => Some(GoogleCloudStorageBuilder::from_env().with_url(url).with_retry(retry).build().map(boxed)),
        "az" => Some(MicrosoftAzureBuilder::from_env().with_url(url).with_retry(retry).build().map(boxed)),
        _ => None,
    }
}

fn entry(object: &ObjectMeta) -> Entry {
    let tag = object.e_tag.as_deref().unwrap_or_default().trim_matches('"');
    Entry::File(Stamp {
        size: object.size,
        modified: Some(object.last_modified.into()),
        version: if tag.is_empty() { String::new() } else { format!("\"{tag}\"") },
    })
}

/// The library's own messages quote URLs and the server's answer, and either may hold a credential.
fn describe(error: object_store::Error) -> io::Error {
    use object_store::Error::{NotFound, PermissionDenied, Precondition, Unauthenticated};
    let text = error.to_string();
    let mentions = |words: &[&str]| words.iter().any(|word| text.contains(word));
    let denied = || {
        io::Error::new(ErrorKind::PermissionDenied, "the store denied access; check the credentials and their rights")
    };
    match error {
        NotFound { .. } => io::Error::new(ErrorKind::NotFound, "the store has no such object or bucket"),
        Precondition { .. } => io::Error::other("the object was replaced"),
        PermissionDenied { .. } | Unauthenticated { .. } => denied(),
        _ if mentions(&["403 Forbidden", "401 Unauthorized"]) => denied(),
        _ if mentions(&["404 Not Found"]) => io::Error::other("the store has no such bucket"),
        _ if mentions(&["builder error"]) => {
            io::Error::other("the endpoint is invalid; plain HTTP needs AWS_ALLOW_HTTP=true")
        }
        _ => {
            io::Error::other("the store cannot be reached or gave an error; check the endpoint, region and credentials")
        }
    }
}

impl fmt::Display for Remote {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}", self.bucket.url, self.key)
    }
}
