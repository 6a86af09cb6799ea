//! The names of types in databases, pandas, Spark and contracts, as tests of a value.

use super::check::{Carried, Case};
use super::term::Term;

const NOTE: &str = "This tests the kind of each value, and not the type in which the column is stored.";

const KINDS: [(&str, &str); 7] = [
    ("integer", "int integer bigint smallint tinyint hugeint byteint long short byte"),
    ("number", "float double real decimal numeric number bignumeric doubleprecision"),
    ("string", "str string text varchar nvarchar char nchar ntext character charactervarying unicode"),
    ("boolean", "bool boolean"),
    ("date", "date"),
    (
        "timestamp",
        "timestamp datetime timestamptz timestampntz timestampltz timestampwithtimezone timestampwithouttimezone",
    ),
    ("list", "list array"),
];

/// Each value is of the kind that one of these types holds.
pub fn case(column: &Term, types: &[String]) -> Carried<Case> {
    let tests = types.iter().map(|name| kind(name).map(|kind| column.is(kind))).collect::<Carried<Vec<_>>>()?;
    Ok(Case { note: Some(NOTE), ..Case::of_values(column, Term::any(tests)) })
}

fn kind(name: &str) -> Carried<&'static str> {
    // `Int64Dtype`, `IntegerType` and `varchar(20)` go by their stems.
    let unsized_name = name.split(['(', '[']).next().unwrap_or_default();
    let letters: String = unsized_name.to_lowercase().chars().filter(char::is_ascii_alphabetic).collect();
    let stem = letters.trim_end_matches("dtype").trim_end_matches("type");
    let stem = if stem == "uint" { "int" } else { stem };
    let known = KINDS.iter().find(|(_, names)| names.split(' ').any(|known| known == stem));
    known.map(|(kind, _)| *kind).ok_or_else(|| format!("no test of a value stands for the type `{name}`"))
}
