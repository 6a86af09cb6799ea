//! A table or a query of a database, over ADBC. Its records are fetched while they are judged.

mod columns;
mod driver;
mod sql;

use std::collections::HashSet;
use std::sync::Arc;

use adbc_core::{Connection, Statement};
use adbc_driver_manager::{ManagedConnection, ManagedStatement};
use arrow_array::cast::AsArray;
use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_schema::{ArrowError, Schema, SchemaRef};
#[cfg(feature = "python")]
pub use driver::offer_driver;
pub use sql::{Param, Query};

use super::stream::Producer;
use super::{ArrowTable, Split, Table};
use crate::error::{Code, Result};
use crate::read::{self, Meaning, Reader};
use crate::report::QUOTED_CAUSE;
use crate::store::{DatabaseAddress, Location, Vendor};

pub struct DatabaseTable {
    address: String,
    identity: String,
    records: ArrowTable,
}

impl DatabaseTable {
    /// Starts the query. Reports call its records `name`.
    pub fn open(address: &DatabaseAddress, name: &str, query: &Query) -> Result<DatabaseTable> {
        let file = address.file().map(|path| Location::Local(path.to_owned()));
        if let Some(file) = &file
            && file.stat()?.is_none()
        {
            return Err(Code::OutputMissing.because(format!("{address}: the database does not exist")));
        }
        let failed = |what: &'static str| {
            move |cause: adbc_core::error::Error| {
                let cause = address.without_secrets(cause.message.trim());
                Code::Unreadable.because(format!("{address}: {what}{QUOTED_CAUSE}{cause}"))
            }
        };
        let mut driver = driver::load(address)?;
        let mut connection = driver::connect(&mut driver, address).map_err(failed("cannot connect"))?;
        let names = column_names(&mut connection, query, address.vendor).map_err(failed("the query failed"))?;
        if names.iter().collect::<HashSet<_>>().len() < names.len() {
            return Err(Code::Unreadable.because(format!("{address}: a column name is repeated; rename one with AS")));
        }
        let rows = records(&mut connection, query, &names, address.vendor).map_err(failed("the query failed"))?;

        let database = file.and_then(|file| file.identity()).unwrap_or_else(|| address.target.clone());
        Ok(DatabaseTable {
            address: address.to_string(),
            identity: format!("{database} {}", query.text()),
            records: ArrowTable::of_stream_at(name, &address.to_string(), Box::new(rows)),
        })
    }
}

/// The names as the query has them. In a subquery, SQLite and DuckDB would rename one that is repeated.
fn column_names(
    connection: &mut ManagedConnection,
    query: &Query,
    vendor: Vendor,
) -> adbc_core::error::Result<Vec<String>> {
    let rows = Rows::fetch(connection, &query.for_columns_only(), query)?;
    let mut schema = rows.schema();
    rows.first_texts()?;
    if vendor == Vendor::Duckdb {
        let mut statement = connection.new_statement()?;
        statement.set_sql_query(query.text())?;
        schema = Arc::new(statement.execute_schema()?);
    }
    let names: Vec<&str> = schema.fields().iter().map(|field| field.name().as_str()).collect();
    let as_written = |name: &&str| match name.rsplit_once(':') {
        Some((repeated, _)) if vendor == Vendor::Sqlite && names.contains(&repeated) => repeated.to_owned(),
        _ => (*name).to_owned(),
    };
    Ok(names.iter().map(as_written).collect())
}

fn records(
    connection: &mut ManagedConnection,
    query: &Query,
    names: &[String],
    vendor: Vendor,
) -> adbc_core::error::Result<Rows> {
    let types_of: Vec<String> = names.iter().map(|name| columns::type_of(name, vendor)).collect();
    let types = Rows::fetch(connection, &query.for_nulls(&types_of.join(", ")), query)?.first_texts()?;
    let fetched: Vec<_> = names.iter().zip(&types).map(|(name, own)| columns::fetched(name, own, vendor)).collect();
    let items: Vec<&str> = fetched.iter().map(|column| column.item.as_str()).collect();
    let rows = Rows::fetch(connection, &query.select(&items.join(", ")), query)?;
    Ok(rows.marked(fetched.iter().map(|column| column.meaning)))
}

/// The result of a statement, which has to outlive it.
struct Rows {
    batches: Producer,
    schema: SchemaRef,
    _statement: ManagedStatement,
}

impl Rows {
    fn fetch(connection: &mut ManagedConnection, text: &str, query: &Query) -> adbc_core::error::Result<Rows> {
        let mut statement = connection.new_statement()?;
        statement.set_sql_query(text)?;
        if let Some(values) = &query.values {
            statement.bind(values.clone())?;
        }
        let batches = statement.execute()?;
        Ok(Rows { schema: batches.schema(), batches, _statement: statement })
    }

    fn marked(self, meanings: impl Iterator<Item = Option<Meaning>>) -> Rows {
        let mut fields = Vec::new();
        for (field, meaning) in self.schema.fields().iter().zip(meanings) {
            let field = field.as_ref().clone();
            fields.push(match meaning {
                Some(meaning) => meaning.mark(field),
                None => field,
            });
        }
        Rows { schema: Arc::new(Schema::new(fields)), ..self }
    }

    /// The first row, which is all text. The rest is read too, so that the connection is free for the next statement.
    fn first_texts(self) -> adbc_core::error::Result<Vec<String>> {
        let batches = self.batches.collect::<Result<Vec<_>, _>>()?;
        let Some(first) = batches.iter().find(|batch| batch.num_rows() > 0) else { return Ok(Vec::new()) };
        let texts =
            first.columns().iter().map(|column| column.as_string_opt::<i32>().map_or("", |texts| texts.value(0)));
        Ok(texts.map(str::to_owned).collect())
    }
}

impl Iterator for Rows {
    type Item = Result<RecordBatch, ArrowError>;

    fn next(&mut self) -> Option<Self::Item> {
        Some(self.batches.next()?.and_then(|batch| RecordBatch::try_new(self.schema.clone(), batch.columns().to_vec())))
    }
}

impl RecordBatchReader for Rows {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }
}

impl Table for DatabaseTable {
    fn locations(&self) -> Vec<String> {
        vec![self.address.clone()]
    }

    fn splits(&self) -> &[Split] {
        self.records.splits()
    }

    fn open<'r>(&'r self, index: usize, number: u32, request: &'r read::Request<'r>) -> Result<Box<dyn Reader + 'r>> {
        self.records.open(index, number, request)
    }

    fn identity(&self, _: usize) -> Option<String> {
        Some(self.identity.clone())
    }

    /// One statement sees one state of its database.
    fn confirm_unchanged(&self) -> Result<()> {
        Ok(())
    }
}
