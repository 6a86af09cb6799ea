//! The form in which each column is fetched, where the driver would bend its values or give its own bytes.

use std::sync::LazyLock;

use regex::Regex;

use super::sql::quoted;
use crate::read::Meaning;
use crate::store::Vendor;

/// The types that PostgreSQL's driver gives as they are.
const PLAIN: [&str; 11] = [
    "smallint",
    "integer",
    "bigint",
    "real",
    "double precision",
    "numeric",
    "boolean",
    "text",
    "character varying",
    "bytea",
    "time without time zone",
];
const TIMES: [&str; 3] = ["date", "timestamp without time zone", "timestamp with time zone"];

static OPAQUE_IN_DUCKDB: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\b(UHUGEINT|BIGNUM|BIT|TIME WITH TIME ZONE|VARIANT|GEOMETRY)\b").expect("the pattern is valid")
});

pub struct Fetched {
    /// An item of a `SELECT`.
    pub item: String,
    /// What its text stands for, if the driver cannot say.
    pub meaning: Option<Meaning>,
}

/// The expression that names a column's type.
pub fn type_of(name: &str, vendor: Vendor) -> String {
    let name = quoted(name);
    match vendor {
        // COALESCE gives the type that a domain is built on.
        Vendor::Postgresql => format!("pg_typeof(COALESCE({name}, NULL))::text"),
        Vendor::Sqlite | Vendor::Duckdb => format!("typeof({name})"),
    }
}

pub fn fetched(name: &str, type_name: &str, vendor: Vendor) -> Fetched {
    let name = quoted(name);
    let (expression, meaning) = match vendor {
        // The driver would guess each column's type from its first rows, and bend or refuse later values.
        Vendor::Sqlite => {
            let literal = format!("CASE typeof({name}) WHEN 'text' THEN '''' || {name} ELSE quote({name}) END");
            (literal, Some(Meaning::SqlLiteral))
        }
        Vendor::Postgresql => (of_postgresql(&name, type_name), None),
        Vendor::Duckdb => match type_name {
            "UHUGEINT" | "BIGNUM" => (format!("{name}::VARCHAR"), Some(Meaning::Numeric)),
            "INTERVAL" => (format!("epoch({name})"), None),
            _ if OPAQUE_IN_DUCKDB.is_match(type_name) => (format!("{name}::VARCHAR"), None),
            _ => (name.clone(), None),
        },
    };
    Fetched { item: format!("{expression} AS {name}"), meaning }
}

fn of_postgresql(name: &str, type_name: &str) -> String {
    if let Some(item) = type_name.strip_suffix("[]") {
        let item = if PLAIN.contains(&item) || TIMES.contains(&item) { item } else { "text" };
        // The driver would flatten it. A cast that fails is how plain SQL raises an error.
        let refusal = format!("('an array has ' || array_ndims({name}) || ' dimensions; select its to_json()')");
        return format!("CASE WHEN array_ndims({name}) > 1 THEN {refusal}::{item}[] ELSE {name}::{item}[] END");
    }
    match type_name {
        _ if PLAIN.contains(&type_name) => name.to_owned(),
        // The driver would wrap an infinity around to some other time.
        _ if TIMES.contains(&type_name) => format!(
            "CASE {name} WHEN 'infinity' THEN '9999-12-31 00:00+00' WHEN '-infinity' THEN '0001-01-01 00:00+00' \
             ELSE {name}::{type_name} END"
        ),
        "money" => format!("{name}::numeric"),
        "oid" => format!("{name}::bigint"),
        "interval" => format!("extract(epoch FROM {name})"),
        _ => format!("{name}::text"),
    }
}
