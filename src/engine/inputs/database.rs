//! Opens the table or the query that the suite names in a database.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::error::{Error, Result};
use crate::store::DatabaseAddress;
use crate::suite::{Definition, InputSpec, Selection};
use crate::table::{DatabaseTable, Param, Query, Table};

pub fn open(
    address: &DatabaseAddress,
    spec: &InputSpec,
    suite: &Definition,
    given: &BTreeMap<String, String>,
) -> Result<Arc<dyn Table>> {
    let named = address.table.clone().map(Selection::Table);
    let table = match named.as_ref().or(spec.selection.as_ref()) {
        Some(Selection::Table(name)) => DatabaseTable::open(address, name, &Query::of_table(name))?,
        Some(Selection::Query(text)) => {
            let query = Query::new(text, &params(suite, given), address.vendor)?;
            DatabaseTable::open(address, "query", &query)?
        }
        None => {
            let advice = "set `input.table` or `input.query`, or add #TABLE to the address";
            return Err(Error::Usage(format!("{address}: nothing says what to read from this database; {advice}")));
        }
    };
    Ok(Arc::new(table))
}

fn params(suite: &Definition, given: &BTreeMap<String, String>) -> Vec<Param> {
    let mut params = Vec::new();
    for declared in &suite.params {
        let given = given.get(&declared.name);
        let value = given.or(declared.default.as_ref()).cloned();
        params.push(Param { name: declared.name.clone(), value, is_text: given.is_none() && declared.is_quoted });
    }
    params
}
