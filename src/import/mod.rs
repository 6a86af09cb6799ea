//! Turns the checks of another tool into a suite.
//!
//! Each dialect has a reader that gives a list of [`Check`]s, and one writer prints them.

mod arguments;
mod check;
mod counts;
mod dbt;
mod expectations;
mod gx;
mod odcs;
mod pattern;
mod soda;
mod sql;
mod term;
mod types;
mod writer;

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use check::Check;

use crate::error::{Error, Result};
use crate::report::words::printable;
use crate::syntax::{self, Document, Invalid, Node};

/// A suite that was made from another tool's checks.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Imported {
    /// The suite, as YAML to review.
    pub suite: String,
    /// How many checks became cases.
    pub carried: usize,
    /// The checks that stand in the suite only as comments.
    pub uncarried: Vec<Uncarried>,
}

/// A check that has no case in the suite.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Uncarried {
    /// Its line in the imported file.
    pub line: u64,
    /// What the file calls it.
    pub check: String,
    /// Why it has no case.
    pub reason: String,
}

impl fmt::Display for Uncarried {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "line {}: {}: {}", self.line, printable(&self.check), printable(&self.reason))
    }
}

struct Dialect {
    name: &'static str,
    recognises: fn(&Node) -> bool,
    tables: fn(&Node) -> Vec<String>,
    read: fn(&Node, &str) -> Result<Vec<Check>, Invalid>,
}

const DIALECTS: [Dialect; 4] = [gx::DIALECT, odcs::DIALECT, soda::DIALECT, dbt::DIALECT];

/// Makes a suite from a Great Expectations suite, a dbt `schema.yml`, SodaCL checks or an ODCS contract.
///
/// A file with checks for several tables needs `table`. The suite checks less than the file unless
/// [`Imported::uncarried`] is empty.
pub fn import(path: impl AsRef<Path>, table: Option<&str>) -> Result<Imported> {
    let path = path.as_ref();
    let name = path.display().to_string();
    let text = std::fs::read_to_string(path).map_err(|cause| Error::Usage(format!("cannot read {name}: {cause}")))?;
    let text = text.trim_start_matches('\u{feff}').to_owned();
    let root = syntax::parse(&Arc::new(Document { name: name.clone(), text }))?;
    let root = root.ok_or_else(|| Error::Usage(format!("{name} is empty")))?;

    let Some(dialect) = DIALECTS.iter().find(|dialect| (dialect.recognises)(&root)) else {
        let known = "Great Expectations suite, dbt schema.yml, SodaCL file or ODCS 3 contract";
        return Err(Error::Usage(format!("{name} is no {known}")));
    };
    let tables = tables_with_checks(dialect, &root)?;
    let choices = printable(&tables.join(", "));
    let table = match (table, tables.as_slice()) {
        (_, []) => return Err(Error::Usage(format!("{name} has no checks"))),
        (Some(table), _) => table,
        (None, [only]) => only,
        (None, _) => {
            return Err(Error::Usage(format!(
                "{name} has checks for several tables; pick one with --table: {choices}"
            )));
        }
    };
    let checks = (dialect.read)(&root, table)?;
    if checks.is_empty() {
        return Err(Error::Usage(format!("{name} has no checks for `{table}`, only for: {choices}")));
    }
    let file = path.file_name().unwrap_or_default().to_string_lossy();
    writer::write(table, &format!("{file} ({})", dialect.name), checks)
}

fn tables_with_checks(dialect: &Dialect, root: &Node) -> Result<Vec<String>> {
    let mut tables = Vec::new();
    for table in (dialect.tables)(root) {
        if !tables.contains(&table) && !(dialect.read)(root, &table)?.is_empty() {
            tables.push(table);
        }
    }
    Ok(tables)
}
