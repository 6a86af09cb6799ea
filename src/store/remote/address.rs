//! The part of a URL that names a bucket.

use std::fmt;

use object_store::azure::{AzureConfigKey, MicrosoftAzureBuilder};

use crate::error::{Error, Result};

const AZURE_HOST: &str = "dfs.core.windows.net";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Provider {
    S3,
    Google,
    Azure,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address {
    pub provider: Provider,
    /// One URL for all spellings of the bucket.
    pub canonical: String,
    written: String,
}

impl Address {
    /// Splits a URL into its bucket and its key. No error quotes it, since it may hold a credential.
    pub fn parse(url: &str) -> Result<(Address, &str)> {
        let (scheme, rest) = url.split_once("://").unwrap_or_default();
        let (bucket, key) = rest.split_once('/').unwrap_or((rest, ""));
        let provider = match scheme {
            "s3" | "s3a" => Provider::S3,
            "gs" => Provider::Google,
            "az" | "abfs" | "abfss" => Provider::Azure,
            _ => {
                return Err(Error::Usage(format!("cannot read {scheme}:// URLs; use s3://, gs://, az:// or abfss://")));
            }
        };
        // In Azure's URLs, what stands before `@` is the container.
        let has_user = bucket.contains('@') && provider != Provider::Azure;
        if has_user || bucket.contains([':', '?', '#']) || key.contains('?') {
            return Err(Error::Usage(
                "a URL names only a bucket and a key; credentials come from the environment".into(),
            ));
        }
        let canonical = match provider {
            Provider::S3 => format!("s3://{bucket}"),
            Provider::Google => format!("gs://{bucket}"),
            Provider::Azure => azure_url(bucket)?,
        };
        let written = format!("{scheme}://{bucket}");
        Ok((Address { provider, canonical, written }, key))
    }
}

/// Spells out `container`, `container@account` or `container@account.blob.core.windows.net`.
fn azure_url(bucket: &str) -> Result<String> {
    let Some((container, host)) = bucket.split_once('@') else {
        let account = MicrosoftAzureBuilder::from_env().get_config_value(&AzureConfigKey::AccountName);
        return Ok(match account {
            Some(account) => format!("az://{bucket}@{account}.{AZURE_HOST}"),
            None => format!("az://{bucket}"),
        });
    };
    let (account, domain) = host.split_once('.').unwrap_or((host, AZURE_HOST));
    let is_whole = !container.is_empty() && !account.is_empty() && !host.contains('@');
    match domain {
        AZURE_HOST | "blob.core.windows.net" if is_whole => Ok(format!("az://{container}@{account}.{AZURE_HOST}")),
        _ if is_whole && domain.ends_with(".fabric.microsoft.com") => Ok(format!("az://{bucket}")),
        _ => Err(Error::Usage(format!(
            "an Azure URL is abfss://CONTAINER@ACCOUNT.{AZURE_HOST}/PATH; for another host, write \
             abfss://CONTAINER@ACCOUNT/PATH and set AZURE_STORAGE_ENDPOINT"
        ))),
    }
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.written.fmt(formatter)
    }
}

#[cfg(test)]
mod tests {
    use super::Address;

    #[test]
    fn all_spellings_of_a_bucket_have_one_canonical_url() {
        let container = "az://runs@acme.dfs.core.windows.net";
        for (bucket, canonical) in [
            ("s3a://runs", "s3://runs"),
            ("abfss://runs@acme.dfs.core.windows.net", container),
            ("abfs://runs@acme.blob.core.windows.net", container),
            ("abfss://runs@acme", container),
            ("az://runs@acme", container),
        ] {
            let url = format!("{bucket}/a@b/c.csv");
            let (address, key) = Address::parse(&url).unwrap();
            assert_eq!(address.canonical, canonical);
            assert_eq!(address.to_string(), bucket);
            assert_eq!(key, "a@b/c.csv");
        }
    }

    #[test]
    fn a_url_that_may_hold_a_credential_is_refused_and_not_quoted() {
        for url in [
            "s3://secret@runs/a",
            "s3://user:secret/more@runs/a",
            "abfss://user:secret@acme.dfs.core.windows.net/a",
            "abfss://runs@acme/a?sig=secret",
            "abfss://secret@runs@acme/a",
            "abfss://secret@acme.example/a",
        ] {
            let message = Address::parse(url).unwrap_err().to_string();
            assert!(!message.contains("secret"), "{message}");
        }
    }
}
