//! Finds a database's ADBC driver, and connects for reading only.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Mutex;

use adbc_core::options::{AdbcVersion, OptionDatabase, OptionValue};
use adbc_core::{Connection, Database, Driver, LOAD_FLAG_ALLOW_RELATIVE_PATHS, LOAD_FLAG_DEFAULT, Statement};
use adbc_driver_manager::{ManagedConnection, ManagedDriver};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use crate::error::{Code, Result};
use crate::store::{DatabaseAddress, Vendor};
use crate::sync::lock;

/// The drivers that the host program has found.
static OFFERED: Mutex<BTreeMap<Vendor, PathBuf>> = Mutex::new(BTreeMap::new());

#[cfg(feature = "python")]
pub fn offer_driver(vendor: Vendor, library: PathBuf) {
    lock(&OFFERED).insert(vendor, library);
}

/// The name of the library, and of the function that starts it.
fn library_of(vendor: Vendor) -> (&'static str, &'static [u8]) {
    match vendor {
        Vendor::Postgresql => ("adbc_driver_postgresql", b"AdbcDriverInit"),
        Vendor::Sqlite => ("adbc_driver_sqlite", b"AdbcDriverInit"),
        Vendor::Duckdb => ("duckdb", b"duckdb_adbc_init"),
    }
}

pub fn load(address: &DatabaseAddress) -> Result<ManagedDriver> {
    let vendor = address.vendor;
    let (library, entry) = library_of(vendor);
    let variable = format!("REGCHECK_{}_DRIVER", vendor.name().to_uppercase());
    let named = std::env::var_os(&variable).filter(|path| !path.is_empty()).map(PathBuf::from);
    if let Some(path) = named.or_else(|| lock(&OFFERED).get(&vendor).cloned()) {
        let loaded = ManagedDriver::load_dynamic_from_filename(&path, Some(entry), AdbcVersion::V110);
        let failed = |cause: String| format!("{address}: cannot load the driver {}: {cause}", path.display());
        return loaded.map_err(|cause| Code::Unreadable.because(failed(cause.message)));
    }
    let flags = LOAD_FLAG_DEFAULT & !LOAD_FLAG_ALLOW_RELATIVE_PATHS;
    let by_name = |name| ManagedDriver::load_from_name(name, Some(entry), AdbcVersion::V110, flags, None);
    by_name(vendor.name()).or_else(|_| by_name(library)).map_err(|_| {
        Code::Unreadable.because(format!(
            "{address}: the ADBC driver {library} is not installed; run `pip install 'regcheck[{}]'` and use that \
             package or its command, or set {variable} to the driver's shared library",
            vendor.name()
        ))
    })
}

pub fn connect(driver: &mut ManagedDriver, address: &DatabaseAddress) -> adbc_core::error::Result<ManagedConnection> {
    let target = address.target.as_str();
    let other = |name: &str| OptionDatabase::Other(name.into());
    let options: Vec<(OptionDatabase, OptionValue)> = match address.vendor {
        Vendor::Postgresql => vec![(OptionDatabase::Uri, target.into())],
        Vendor::Sqlite => {
            let uri = format!("file:{}?mode=ro", utf8_percent_encode(target, NON_ALPHANUMERIC));
            vec![(OptionDatabase::Uri, uri.into())]
        }
        Vendor::Duckdb => vec![(other("path"), target.into()), (other("access_mode"), "READ_ONLY".into())],
    };
    let mut connection = driver.new_database_with_opts(options)?.new_connection()?;
    if address.vendor == Vendor::Postgresql {
        let mut statement = connection.new_statement()?;
        statement.set_sql_query("BEGIN READ ONLY")?;
        statement.execute_update()?;
    }
    Ok(connection)
}
