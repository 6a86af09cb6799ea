//! Says why a request failed.
//!
//! The library's own messages quote URLs and the server's answer. Either may hold a credential, so neither is shown.

use std::error::Error;
use std::io::{self, ErrorKind};

use object_store::client::{HttpError, HttpErrorKind};
use object_store::{RetryError, path};

use super::address::{Address, Provider};
use super::transport::Hopeless;

/// An object that is not the expected version gives `AlreadyExists`, and what the store lacks gives `Unsupported`.
pub fn describe(error: &object_store::Error, address: &Address) -> io::Error {
    use object_store::Error::{AlreadyExists, NotFound, NotImplemented, Precondition};
    if let Some(cause) = find_cause::<Hopeless>(error) {
        return io::Error::other(cause.to_string());
    }
    if let Some(path::Error::EmptySegment { path } | path::Error::BadSegment { path, .. }) = find_cause(error) {
        return io::Error::other(format!(
            "it cannot be listed, since a key has `//`, `.`, `..` or a control character as part of its path; rename \
             or delete {address}/{}",
            path.escape_debug()
        ));
    }
    let status = find_cause::<RetryError>(error).and_then(RetryError::status);
    match (error, status.map(|status| status.as_u16())) {
        (NotFound { .. }, _) => io::Error::new(ErrorKind::NotFound, "the store has no such object or bucket"),
        (Precondition { .. } | AlreadyExists { .. }, _) => replaced(),
        (NotImplemented { .. }, _) | (_, Some(501)) => {
            io::Error::new(ErrorKind::Unsupported, "the store does not implement the request; check the endpoint")
        }
        (_, Some(401 | 403)) => read_denied(address.provider),
        (_, Some(status @ (408 | 429 | 500..))) => io::Error::other(format!(
            "the store still answered with HTTP status {status} after a minute of retries; try again later"
        )),
        (_, Some(status)) => io::Error::other(format!(
            "the store answered with HTTP status {status}; check the endpoint, the region and the credentials"
        )),
        (_, None) => without_answer(error, address.provider),
    }
}

fn without_answer(error: &object_store::Error, provider: Provider) -> io::Error {
    let prefix = variable_prefix(provider);
    io::Error::other(match find_cause::<HttpError>(error).map(HttpError::kind) {
        Some(HttpErrorKind::InvalidRequest) => {
            format!("the endpoint is invalid; it must be a URL, and plain HTTP needs {prefix}_ALLOW_HTTP=true")
        }
        Some(_) => "the connection to the store failed; check the endpoint and the network".into(),
        None => "the store gave no usable answer; check the endpoint, the region and the credentials".into(),
    })
}

fn find_cause<'e, Cause: Error + 'static>(error: &'e (dyn Error + 'static)) -> Option<&'e Cause> {
    error.downcast_ref().or_else(|| find_cause(error.source()?))
}

pub fn replaced() -> io::Error {
    io::Error::new(ErrorKind::AlreadyExists, "the object was replaced")
}

fn read_denied(provider: Provider) -> io::Error {
    denied(match provider {
        Provider::S3 => "s3:GetObject and s3:ListBucket (without ListBucket, S3 also denies a key that is only absent)",
        Provider::Google => "storage.objects.get and storage.objects.list",
        Provider::Azure => "reading and listing blobs",
    })
}

pub fn write_denied(provider: Provider) -> io::Error {
    denied(match provider {
        Provider::S3 => "s3:PutObject",
        Provider::Google => "storage.objects.create and storage.objects.delete",
        Provider::Azure => "writing blobs",
    })
}

fn denied(rights: &str) -> io::Error {
    let message = format!("the store denied access; check the credentials, and that they allow {rights}");
    io::Error::new(ErrorKind::PermissionDenied, message)
}

pub fn bad_settings(provider: Provider) -> io::Error {
    let usual = match provider {
        Provider::S3 => "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY go together",
        Provider::Google => "GOOGLE_APPLICATION_CREDENTIALS names a key file",
        Provider::Azure => "the account comes from the URL or AZURE_STORAGE_ACCOUNT_NAME, and its key is base64",
    };
    let prefix = variable_prefix(provider);
    io::Error::other(format!("the bucket's name or the {prefix}_* variables are incomplete or invalid; {usual}"))
}

fn variable_prefix(provider: Provider) -> &'static str {
    match provider {
        Provider::S3 => "AWS",
        Provider::Google => "GOOGLE",
        Provider::Azure => "AZURE",
    }
}
