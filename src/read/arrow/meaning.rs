//! Types that Arrow does not have.

use arrow_schema::Field;

/// What values stand for, where Arrow has no type to say it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Meaning {
    Uuid,
    Int128,
    UInt128,
    Bool8,
}

impl Meaning {
    const ALL: [Meaning; 4] = [Meaning::Uuid, Meaning::Int128, Meaning::UInt128, Meaning::Bool8];

    fn name(self) -> &'static str {
        match self {
            Meaning::Uuid => "uuid",
            Meaning::Int128 => "int128",
            Meaning::UInt128 => "uint128",
            Meaning::Bool8 => "bool8",
        }
    }

    /// The mark goes into the field's metadata, which the library hands on with each batch.
    pub fn mark(self, mut field: Field) -> Field {
        field.metadata_mut().insert(self.name().to_owned(), String::new());
        field
    }

    pub fn of(field: &Field) -> Option<Meaning> {
        match field.extension_type_name() {
            Some("arrow.uuid") => Some(Meaning::Uuid),
            Some("arrow.bool8") => Some(Meaning::Bool8),
            _ => Meaning::ALL.into_iter().find(|meaning| field.metadata().contains_key(meaning.name())),
        }
    }
}
