//! The four tests that come with dbt.

use super::test::{Test, column, relation};
use crate::import::check::{Carried, Case};
use crate::import::sql;

pub fn read(name: &str, test: &mut Test<'_>) -> Carried<Case> {
    match name {
        "not_null" => Ok(Case::each(test.column()?.is_not_null())),
        "unique" => Ok(Case::unique_values(&[test.column()?])),
        "accepted_values" => {
            let column = test.column()?;
            Ok(Case::of_values(&column, sql::among_allowed(&column, test.values("values", "quote")?)))
        }
        "relationships" => relationships(test),
        _ => Err("it is a custom test, whose SQL is not in the file".into()),
    }
}

pub fn relationships(test: &mut Test<'_>) -> Carried<Case> {
    let table = test.arguments.required("to", relation)?;
    let target = test.arguments.required("field", column)?;
    Case::reference(&[test.column()?], &table, &[target])
}
