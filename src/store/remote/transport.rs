//! The HTTP client under `object_store`, for what that library does not tell apart or pass on.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpService, ReqwestConnector,
};
use object_store::{ClientOptions, HeaderValue};

/// A host that has never answered is more likely wrong than busy, so it gets only these.
const FIRST_CONTACT_ATTEMPTS: usize = 3;
const MAX_SILENCE: Duration = Duration::from_secs(30);

/// The headers with which AWS, Google Cloud and Azure are asked for a machine's role.
const ROLE_HEADERS: [&str; 3] = ["x-aws-ec2-metadata-token-ttl-seconds", "metadata-flavor", "metadata"];

/// A failure that another attempt will not mend, in words that are fit to show.
#[derive(Debug, thiserror::Error)]
pub enum Hopeless {
    #[error("the bucket is in the region {0}; set AWS_REGION={0}")]
    WrongRegion(String),
    #[error("the environment holds no credentials, and the machine has no role")]
    NoCredentials,
    #[error("{0} cannot be reached; check the endpoint, the region, the network and the host's certificate")]
    Unreachable(String),
}

impl From<Hopeless> for HttpError {
    fn from(cause: Hopeless) -> HttpError {
        // The library does not retry this kind.
        HttpError::new(HttpErrorKind::Unknown, cause)
    }
}

#[derive(Debug)]
pub struct Connector;

impl HttpConnector for Connector {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        // On a slow link, a large range may take any time as long as it keeps coming.
        let options = options.clone().with_timeout_disabled().with_read_timeout(MAX_SILENCE);
        let client = ReqwestConnector::default().connect(&options)?;
        Ok(HttpClient::new(Transport { client, has_answered: AtomicBool::new(false), failures: AtomicUsize::new(0) }))
    }
}

#[derive(Debug)]
struct Transport {
    client: HttpClient,
    has_answered: AtomicBool,
    failures: AtomicUsize,
}

#[async_trait]
impl HttpService for Transport {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let response = match self.client.execute(request.clone()).await {
            Ok(response) => response,
            Err(cause) => return Err(self.give_up_or_retry(&request, cause)),
        };
        self.has_answered.store(true, Ordering::Relaxed);
        if let Some(region) = other_region(&request, &response) {
            return Err(Hopeless::WrongRegion(region.to_owned()).into());
        }
        reveal_azure_directories(&request, response).await
    }
}

impl Transport {
    fn give_up_or_retry(&self, request: &HttpRequest, cause: HttpError) -> HttpError {
        let failures = self.failures.fetch_add(1, Ordering::Relaxed) + 1;
        if failures < FIRST_CONTACT_ATTEMPTS || self.has_answered.load(Ordering::Relaxed) {
            cause
        } else if cause.kind() == HttpErrorKind::InvalidRequest {
            // It was never sent, and has a message of its own.
            cause
        } else if ROLE_HEADERS.iter().any(|name| request.headers().contains_key(*name)) {
            Hopeless::NoCredentials.into()
        } else {
            Hopeless::Unreachable(request.uri().host().unwrap_or("the store").to_owned()).into()
        }
    }
}

/// The bucket's region, if S3 turned the request down because it was meant for another.
fn other_region<'r>(request: &HttpRequest, response: &'r HttpResponse) -> Option<&'r str> {
    let region = response.headers().get("x-amz-bucket-region")?.to_str().ok()?;
    let signature = request.headers().get("authorization").and_then(|value| value.to_str().ok());
    // The header also comes with a 400 that has another cause, such as an expired token.
    let was_signed_for_it = signature.is_some_and(|signature| signature.contains(&format!("/{region}/")));
    let is_turned_down = matches!(response.status().as_u16(), 301 | 400);
    (is_turned_down && !was_signed_for_it).then_some(region)
}

/// The library hides the directories of a hierarchical namespace, but an empty `_temporary` has to be seen.
///
/// This shows them as a flat namespace does: as empty blobs with the metadata `hdi_isfolder`.
async fn reveal_azure_directories(request: &HttpRequest, response: HttpResponse) -> Result<HttpResponse, HttpError> {
    let (mut head, mut body) = response.into_parts();
    if head.headers.get("x-ms-resource-type").is_some_and(|kind| kind == "directory") {
        head.headers.remove("x-ms-resource-type");
        head.headers.insert("x-ms-meta-hdi_isfolder", HeaderValue::from_static("true"));
    }
    if request.uri().query().is_some_and(|query| query.contains("comp=list")) {
        let listing = body.bytes().await?;
        let listing = str::from_utf8(&listing).map_err(|cause| HttpError::new(HttpErrorKind::Decode, cause))?;
        body = listing.replace("<ResourceType>directory</ResourceType>", "").into();
    }
    Ok(HttpResponse::from_parts(head, body))
}
