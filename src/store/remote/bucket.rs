//! The connection to one bucket, which all URLs in it share.

use std::cell::RefCell;
use std::ffi::OsString;
use std::sync::{Arc, Weak};
use std::time::Duration;
use std::{env, fmt, io, process};

use object_store::aws::AmazonS3Builder;
use object_store::azure::MicrosoftAzureBuilder;
use object_store::gcp::GoogleCloudStorageBuilder;
use object_store::{BackoffConfig, ObjectStore, RetryConfig};
use tokio::runtime::{self, Runtime};

use super::address::{Address, Provider};
use super::download::Cache;
use super::errors;
use super::transport::Connector;

const RETRY_TIME: Duration = Duration::from_secs(60);
const MAX_BACKOFF: Duration = Duration::from_secs(5);

thread_local! {
    /// One list for each thread needs no lock, which a fork could leave held.
    static OPEN: RefCell<Vec<Weak<Bucket>>> = const { RefCell::new(Vec::new()) };
}

pub struct Bucket {
    pub address: Address,
    pub store: Arc<dyn ObjectStore>,
    pub runtime: Runtime,
    pub cache: Arc<Cache>,
    opened_in: Process,
}

/// What a connection depends on: its threads do not survive a fork, and its settings come from the environment.
#[derive(PartialEq)]
struct Process {
    id: u32,
    environment: Vec<(OsString, OsString)>,
}

impl Bucket {
    /// Connects, unless this thread's last connection to the bucket is still in use and still valid.
    pub fn open(address: &Address) -> io::Result<Arc<Bucket>> {
        let process = Process { id: process::id(), environment: env::vars_os().collect() };
        OPEN.with_borrow_mut(|open| {
            open.retain(|bucket| bucket.strong_count() > 0);
            let fits = |bucket: &Arc<Bucket>| bucket.address == *address && bucket.opened_in == process;
            if let Some(bucket) = open.iter().filter_map(Weak::upgrade).find(fits) {
                return Ok(bucket);
            }
            let store = connect(address).map_err(|_| errors::bad_settings(address.provider))?;
            let runtime = runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
            let bucket = Bucket { address: address.clone(), store, runtime, cache: Arc::default(), opened_in: process };
            let bucket = Arc::new(bucket);
            open.push(Arc::downgrade(&bucket));
            Ok(bucket)
        })
    }

    pub fn wait<T>(&self, request: impl Future<Output = object_store::Result<T>>) -> io::Result<T> {
        self.runtime.block_on(request).map_err(|error| errors::describe(&error, &self.address))
    }
}

fn connect(address: &Address) -> object_store::Result<Arc<dyn ObjectStore>> {
    let backoff = BackoffConfig { max_backoff: MAX_BACKOFF, base: 3.0, ..BackoffConfig::default() };
    let retry = RetryConfig { backoff, max_retries: usize::MAX, retry_timeout: RETRY_TIME };
    let url = &address.canonical;
    Ok(match address.provider {
        Provider::S3 => {
            let builder = AmazonS3Builder::from_env().with_url(url);
            Arc::new(builder.with_retry(retry).with_http_connector(Connector).build()?)
        }
        Provider::Google => {
            let builder = GoogleCloudStorageBuilder::from_env().with_url(url);
            Arc::new(builder.with_retry(retry).with_http_connector(Connector).build()?)
        }
        Provider::Azure => {
            let builder = MicrosoftAzureBuilder::from_env().with_url(url);
            Arc::new(builder.with_retry(retry).with_http_connector(Connector).build()?)
        }
    })
}

/// Leaves out the settings, which hold credentials.
impl fmt::Debug for Bucket {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}", self.address)
    }
}
