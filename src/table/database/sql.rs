//! The text of a query: its params, and the statements that are made of it.

use std::sync::{Arc, LazyLock};

use arrow_array::{
    ArrayRef, BooleanArray, Date32Array, Decimal128Array, Float64Array, Int64Array, RecordBatch, StringArray,
    TimestampMicrosecondArray,
};
use regex::{Captures, Regex};

use crate::error::{Error, Result};
use crate::store::Vendor;
use crate::value::compare::cell_number;
use crate::value::{Time, TimeKind, Value};

/// Quoted text, a quoted name, a comment or a cast, none of which holds a param; and then a param, with its cast.
static TOKENS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?s)'[^']*'|"[^"]*"|\$\$.*?\$\$|--[^\n]*|/\*.*?\*/|::|:([A-Za-z_]\w*)(::)?"#)
        .expect("the pattern is valid")
});

/// A param that the suite declares.
pub struct Param {
    pub name: String,
    /// `None` if it was not given.
    pub value: Option<String>,
    /// Whether it is text, whatever it looks like.
    pub is_text: bool,
}

pub struct Query {
    text: String,
    /// One row, with a column for each placeholder.
    pub values: Option<RecordBatch>,
}

impl Query {
    /// A dot sets a schema's name apart from its table's.
    pub fn of_table(name: &str) -> Query {
        let parts: Vec<String> = name.split('.').map(quoted).collect();
        Query { text: format!("SELECT * FROM {}", parts.join(".")), values: None }
    }

    /// Puts a placeholder in the place of each `:name` that is a param.
    pub fn new(text: &str, params: &[Param], vendor: Vendor) -> Result<Query> {
        let mut used: Vec<(&Param, bool)> = Vec::new();
        let text = TOKENS.replace_all(text.trim().trim_end_matches(';'), |token: &Captures<'_>| {
            let name = token.get(1).map(|name| name.as_str());
            let Some(param) = params.iter().find(|param| Some(param.name.as_str()) == name) else {
                return token[0].to_owned();
            };
            let cast = token.get(2).map_or("", |cast| cast.as_str());
            used.push((param, !cast.is_empty()));
            if vendor == Vendor::Sqlite { format!("?{cast}") } else { format!("${}{cast}", used.len()) }
        });
        let mut columns = Vec::new();
        for (number, (Param { name, value, is_text }, is_cast)) in (1..).zip(used) {
            let not_given =
                || Error::Usage(format!("the query needs the param {name}; give it with --param {name}=VALUE"));
            let value = value.as_deref().ok_or_else(not_given)?;
            let typed = if *is_text || is_cast { None } else { typed(value, vendor) };
            columns.push((format!("{number}"), typed.unwrap_or_else(|| Arc::new(StringArray::from(vec![value])))));
        }
        Ok(Query { text: text.into_owned(), values: RecordBatch::try_from_iter(columns).ok() })
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// As a subquery, nothing but one reading statement is valid.
    pub fn select(&self, columns: &str) -> String {
        format!("SELECT {columns} FROM ({}\n) AS checked", self.text)
    }

    pub fn for_columns_only(&self) -> String {
        self.select("*") + " LIMIT 0"
    }

    /// One row with these expressions over the columns, though the query is asked for none.
    pub fn for_nulls(&self, expressions: &str) -> String {
        format!(
            "SELECT {expressions} FROM (SELECT 1) AS one LEFT JOIN ({}) AS checked ON true",
            self.for_columns_only()
        )
    }
}

pub fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// A param as the number, boolean or time that it spells. SQLite keeps times as text, and DuckDB converts text itself.
fn typed(text: &str, vendor: Vendor) -> Option<ArrayRef> {
    if vendor == Vendor::Duckdb {
        return None;
    }
    if let Some(number) = cell_number(text) {
        if let Ok(integer) = text.parse::<i64>() {
            return Some(Arc::new(Int64Array::from(vec![integer])));
        }
        if vendor == Vendor::Sqlite {
            // Beside a text column, 1.10 would become '1.1'. Beside a number column, text becomes a number anyway.
            let float = Some(number.to_f64()).filter(|float| format!("{float:?}") == text)?;
            return Some(Arc::new(Float64Array::from(vec![float])));
        }
        let fixed = number.fixed()?;
        let decimals =
            Decimal128Array::from(vec![fixed.mantissa]).with_precision_and_scale(38, fixed.scale.try_into().ok()?);
        return Some(Arc::new(decimals.ok()?));
    }
    if let Some(truth) = Value::boolean_in(text) {
        return Some(Arc::new(BooleanArray::from(vec![truth])));
    }
    let time = Time::parse(text).filter(|_| vendor == Vendor::Postgresql)?;
    let micros = TimestampMicrosecondArray::from(vec![i64::try_from(time.nanos() / 1_000).ok()?]);
    Some(match time.kind {
        TimeKind::Date => Arc::new(Date32Array::from(vec![(micros.value(0) / 86_400_000_000) as i32])),
        TimeKind::NoZone => Arc::new(micros),
        TimeKind::Zoned => Arc::new(micros.with_timezone("UTC")),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_declared_name_outside_quotes_and_comments_is_a_param() {
        let params = [Param { name: "day".into(), value: Some("'; DROP".into()), is_text: false }];
        let query =
            Query::new("SELECT ':day', x::day, a[1:n] -- :day\nWHERE d IN (:day, :day);", &params, Vendor::Duckdb)
                .unwrap();
        assert_eq!(query.text(), "SELECT ':day', x::day, a[1:n] -- :day\nWHERE d IN ($1, $2)");
        assert_eq!(query.values.unwrap().num_columns(), 2);
    }
}
