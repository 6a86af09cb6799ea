//! A table or a query of a database, over ADBC. Its records are fetched while they are judged.

mod driver;
mod sql;

use std::collections::HashSet;
use std::sync::Arc;

use adbc_core::{Connection, Statement};
use adbc_driver_manager::{ManagedConnection, ManagedStatement};
use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_schema::{ArrowError, Fields, Schema, SchemaRef};
#[cfg(feature = "python")]
pub use driver::offer_driver;
pub use sql::{Param, Query};

use super::stream::Producer;
use super::{ArrowTable, Split, Table};
use crate::error::{Code, Result};
use crate::read::{self, Meaning, Reader};
use crate::report::QUOTED_CAUSE;
use crate::store::{DatabaseAddress, Location};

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
        let columns = Rows::fetch(&mut connection, &query.for_columns_only(), query, None);
        let fields = columns.map_err(failed("the query failed"))?.columns();
        if fields.iter().map(|field| field.name()).collect::<HashSet<_>>().len() < fields.len() {
            return Err(Code::Unreadable.because(format!("{address}: a column name is repeated; rename one with AS")));
        }
        let (text, meaning) = query.for_records(&fields, address.vendor);
        let rows = Rows::fetch(&mut connection, &text, query, meaning).map_err(failed("the query failed"))?;

        let database = file.and_then(|file| file.identity()).unwrap_or_else(|| address.target.clone());
        Ok(DatabaseTable {
            address: address.to_string(),
            identity: format!("{database} {}", query.text()),
            records: ArrowTable::of_stream_at(name, &address.to_string(), Box::new(rows)),
        })
    }
}

/// The result of a statement, which has to outlive it.
struct Rows {
    batches: Producer,
    schema: SchemaRef,
    _statement: ManagedStatement,
}

impl Rows {
    /// With a `meaning`, all columns are text that has it.
    fn fetch(
        connection: &mut ManagedConnection,
        text: &str,
        query: &Query,
        meaning: Option<Meaning>,
    ) -> adbc_core::error::Result<Rows> {
        let mut statement = connection.new_statement()?;
        statement.set_sql_query(text)?;
        if let Some(values) = &query.values {
            statement.bind(values.clone())?;
        }
        let batches = statement.execute()?;
        let mut schema = batches.schema();
        if let Some(meaning) = meaning {
            let fields = schema.fields().iter().map(|field| meaning.mark(field.as_ref().clone()));
            schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
        }
        Ok(Rows { batches, schema, _statement: statement })
    }

    /// Reads to the end, so that the connection is free for the next statement.
    fn columns(self) -> Fields {
        self.batches.take_while(Result::is_ok).for_each(drop);
        self.schema.fields().clone()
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
