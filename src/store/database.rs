//! The address of a database. It shows itself without credentials.

use std::fmt;
use std::path::Path;

use crate::error::without_passwords;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Vendor {
    Postgresql,
    Sqlite,
    Duckdb,
}

#[derive(Clone)]
pub struct DatabaseAddress {
    pub vendor: Vendor,
    /// The URL of a server, as it was given, or the path of a file.
    pub target: String,
    /// What follows `#`. It wins over the suite's `table` and `query`.
    pub table: Option<String>,
}

impl Vendor {
    pub const ALL: [Vendor; 3] = [Vendor::Postgresql, Vendor::Sqlite, Vendor::Duckdb];

    pub fn name(self) -> &'static str {
        match self {
            Vendor::Postgresql => "postgresql",
            Vendor::Sqlite => "sqlite",
            Vendor::Duckdb => "duckdb",
        }
    }
}

impl DatabaseAddress {
    /// `None` for a path or any other URL.
    pub fn parse(given: &Path) -> Option<DatabaseAddress> {
        let (scheme, rest) = given.to_str()?.split_once(':')?;
        // SQLAlchemy's URLs name a Python driver after a plus.
        let scheme = scheme.split('+').next()?;
        let vendor = Vendor::ALL.into_iter().find(|vendor| vendor.name() == scheme);
        let vendor = vendor.or((scheme == "postgres").then_some(Vendor::Postgresql))?;
        let (rest, table) = match rest.rsplit_once('#') {
            Some((rest, table)) if !table.contains(['@', '/']) => (rest, Some(table.to_owned())),
            _ => (rest, None),
        };
        let target = match vendor {
            Vendor::Postgresql => format!("postgresql:{rest}"),
            Vendor::Sqlite | Vendor::Duckdb => rest.strip_prefix("///").unwrap_or(rest).to_owned(),
        };
        Some(DatabaseAddress { vendor, target, table })
    }

    /// The path or address as a report may show it.
    pub fn shown(given: &Path) -> String {
        DatabaseAddress::parse(given)
            .map_or_else(|| without_passwords(&given.to_string_lossy()).into_owned(), |address| address.to_string())
    }

    pub fn file(&self) -> Option<&Path> {
        (self.vendor != Vendor::Postgresql).then(|| Path::new(&self.target))
    }

    /// A driver's message, unless it may quote a password from the URL.
    #[cfg(feature = "databases")]
    pub fn without_secrets<'m>(&self, message: &'m str) -> &'m str {
        let after_scheme = self.target.trim_start_matches("postgresql:");
        let credentials = after_scheme.rsplit_once('@').map_or("", |(credentials, _)| credentials);
        let in_credentials = credentials.split_once(':').map(|(_, password)| password);
        let in_settings = after_scheme.split_once("password=").and_then(|(_, rest)| rest.split('&').next());
        // A driver that misreads the URL quotes it in pieces.
        let mut pieces =
            in_credentials.into_iter().chain(in_settings).flat_map(|secret| secret.split(['@', '/', '?', ':', '%']));
        let is_quoted = self.file().is_none() && pieces.any(|piece| !piece.is_empty() && message.contains(piece));
        if is_quoted {
            "not shown, since it may quote the password; take that out of the URL, and set PGPASSWORD"
        } else {
            message
        }
    }

    /// As it is shown, without its table.
    pub fn database(&self) -> String {
        if self.file().is_some() {
            return format!("{}:{}", self.vendor.name(), self.target);
        }
        let after_scheme = self.target.trim_start_matches("postgresql:").trim_start_matches("//");
        let (place, _settings) = after_scheme.split_once('?').unwrap_or((after_scheme, ""));
        // A password that is not escaped may hold any character, a question mark too.
        let is_cut_in_credentials = !place.contains(['@', '/']) && after_scheme.contains('@');
        let place = if is_cut_in_credentials { "" } else { place.rsplit('@').next().unwrap_or_default() };
        format!("postgresql://{place}")
    }
}

impl fmt::Display for DatabaseAddress {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.database())?;
        self.table.iter().try_for_each(|table| write!(formatter, "#{table}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_shown_without_credentials() {
        for (given, shown) in [
            ("postgres://ann:s3cret@db:5432/shop#orders", "postgresql://db:5432/shop#orders"),
            ("postgresql+psycopg://ann:s3@c#ret@db/shop", "postgresql://db/shop"),
            ("postgresql://ann:s3?cret@db/shop", "postgresql://"),
            ("postgresql://db/shop?password=s3c@ret", "postgresql://db/shop"),
            ("sqlite:///a/b.db", "sqlite:a/b.db"),
            ("duckdb:/a/b.db#t", "duckdb:/a/b.db#t"),
            ("mysql://ann:s3@cret@db/shop?password=x&a=1", "mysql://ann:***@db/shop?password=***&a=1"),
            ("s3://bucket/key", "s3://bucket/key"),
        ] {
            assert_eq!(DatabaseAddress::shown(Path::new(given)), shown);
        }
    }
}
