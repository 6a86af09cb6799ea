//! Types that Arrow does not have.

use arrow_schema::Field;

/// Where its ADBC driver names a type that Arrow lacks.
const POSTGRESQL_TYPE: &str = "ADBC:postgresql:typname";

/// What values stand for, where Arrow has no type to say it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Meaning {
    Uuid,
    Int128,
    UInt128,
    Bool8,
    /// Text that spells an exact number, as PostgreSQL's `numeric` does.
    Numeric,
    /// Text that spells a value as SQL does, in SQLite, where each value has a type of its own.
    SqlLiteral,
}

impl Meaning {
    const ALL: [Meaning; 6] =
        [Meaning::Numeric, Meaning::Uuid, Meaning::Int128, Meaning::UInt128, Meaning::Bool8, Meaning::SqlLiteral];

    pub fn name(self) -> &'static str {
        match self {
            Meaning::Uuid => "uuid",
            Meaning::Int128 => "int128",
            Meaning::UInt128 => "uint128",
            Meaning::Bool8 => "bool8",
            Meaning::Numeric => "numeric",
            Meaning::SqlLiteral => "sql_literal",
        }
    }

    /// The mark goes into the field's metadata, which the library hands on with each batch.
    pub fn mark(self, mut field: Field) -> Field {
        field.metadata_mut().insert(self.name().to_owned(), String::new());
        field
    }

    pub fn of(field: &Field) -> Option<Meaning> {
        match field.extension_type_name() {
            _ if field.metadata().is_empty() => None,
            _ if field.metadata().get(POSTGRESQL_TYPE).is_some_and(|name| name == "numeric") => Some(Meaning::Numeric),
            // Avro's library leaves the type's name where the file had it.
            _ if field.metadata().get("logicalType").is_some_and(|name| name == "uuid") => Some(Meaning::Uuid),
            Some("arrow.uuid") => Some(Meaning::Uuid),
            Some("arrow.bool8") => Some(Meaning::Bool8),
            _ => Meaning::ALL.into_iter().find(|meaning| field.metadata().contains_key(meaning.name())),
        }
    }
}
