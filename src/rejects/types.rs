//! The narrowest column type that holds some values without loss.

use std::collections::HashMap;

use arrow_schema::{DataType, Field, Fields, TimeUnit};
use indexmap::IndexMap;

use crate::batch::{Header, HeaderColumn, StatedType};
use crate::value::render::is_json_number;
use crate::value::{Fixed, Number, Path, Step, TimeKind, Value};

const MAX_DECIMAL_DIGITS: i32 = 38;
/// An object with more names is a map, and is written as JSON.
const MAX_MEMBERS: usize = 1_000;

#[derive(Default)]
pub enum ColumnType {
    #[default]
    Null,
    Boolean,
    Number(Digits),
    Time {
        kind: TimeKind,
        has_nanos: bool,
    },
    List(Box<ColumnType>),
    Struct(IndexMap<String, ColumnType>),
    /// It holds whatever the others cannot.
    Text,
}

#[derive(Clone, Copy)]
pub struct Digits {
    are_integers: bool,
    are_floats: bool,
    /// The most digits before the point, and after it.
    whole: i32,
    scale: i32,
}

/// By the path of a column, what every header says of it.
pub type Stated<'h> = HashMap<&'h Path, Option<&'h HeaderColumn>>;

pub fn stated_in(headers: &[Header]) -> Stated<'_> {
    let mut stated = Stated::new();
    for column in headers.iter().flat_map(|header| &header.columns) {
        stated.entry(&column.path).or_insert(Some(column)).take_if(|known| *known != column);
    }
    stated
}

/// The number in 128 bits, if it fits.
pub fn fixed(number: Number<'_>) -> Option<Fixed> {
    number.fixed().or_else(|| {
        let (mantissa, scale) = number.big()?.into_bigint_and_exponent();
        Some(Fixed { mantissa: mantissa.try_into().ok()?, scale: scale.try_into().ok()? })
    })
}

impl Digits {
    fn of(number: Number<'_>) -> Digits {
        let fixed = fixed(number);
        let digits = fixed.map(|fixed| fixed.mantissa.unsigned_abs().checked_ilog10().unwrap_or(0) as i32 + 1);
        let scale = fixed.map_or(0, |fixed| fixed.scale);
        let is_short = digits.is_some_and(|digits| digits <= 15) && scale.abs() < 100;
        Digits {
            are_integers: scale <= 0 && number.to_i64().is_some(),
            are_floats: is_short || !number.is_finite() || Number::from_f64(number.to_f64()).equals(number),
            whole: digits.map_or(MAX_DECIMAL_DIGITS + 1, |digits| (digits - scale).max(0)),
            scale: scale.max(0),
        }
    }

    fn merge(&mut self, other: Digits) {
        self.are_integers &= other.are_integers;
        self.are_floats &= other.are_floats;
        self.whole = self.whole.max(other.whole);
        self.scale = self.scale.max(other.scale);
    }

    fn data_type(self) -> DataType {
        if self.are_integers {
            DataType::Int64
        } else if self.are_floats {
            DataType::Float64
        } else if self.whole + self.scale <= MAX_DECIMAL_DIGITS {
            DataType::Decimal128(MAX_DECIMAL_DIGITS as u8, self.scale as i8)
        } else {
            DataType::Utf8
        }
    }
}

impl ColumnType {
    pub fn add(&mut self, value: Value<'_>) {
        match (&mut *self, value) {
            (ColumnType::Text, _) | (_, Value::Missing | Value::Null | Value::Blank) => {}
            (ColumnType::Null, Value::List(_) | Value::Object(_)) => {
                let is_list = matches!(value, Value::List(_));
                *self = if is_list { ColumnType::List(Box::default()) } else { ColumnType::Struct(IndexMap::new()) };
                self.add(value);
            }
            (ColumnType::List(item_type), Value::List(items)) => items.iter().for_each(|item| item_type.add(*item)),
            (ColumnType::Struct(types), Value::Object(members)) => {
                for (index, (name, member)) in members.iter().enumerate() {
                    // Most records have their members in one order.
                    match types.get_index_mut(index).filter(|(own, _)| own == name) {
                        Some((_, known)) => known.add(*member),
                        None => types.entry((*name).to_owned()).or_default().add(*member),
                    }
                }
            }
            _ => self.merge(ColumnType::of_scalar(value)),
        }
    }

    fn of_scalar(value: Value<'_>) -> ColumnType {
        match value {
            Value::Bool(_) => ColumnType::Boolean,
            Value::Cell(cell) if !is_json_number(cell) => ColumnType::Text,
            Value::Time(time) => ColumnType::Time { kind: time.kind, has_nanos: time.nanos() % 1_000 != 0 },
            _ => value.number().map_or(ColumnType::Text, |number| ColumnType::Number(Digits::of(number))),
        }
    }

    pub fn merge(&mut self, other: ColumnType) {
        match (&mut *self, other) {
            (_, ColumnType::Null) | (ColumnType::Boolean, ColumnType::Boolean) => {}
            (ColumnType::Null, other) => *self = other,
            (ColumnType::Number(own), ColumnType::Number(other)) => own.merge(other),
            (ColumnType::Time { kind, has_nanos }, ColumnType::Time { kind: other, has_nanos: more })
                if *kind == other =>
            {
                *has_nanos |= more;
            }
            (ColumnType::List(own), ColumnType::List(other)) => own.merge(*other),
            (ColumnType::Struct(own), ColumnType::Struct(other)) => {
                for (name, member) in other {
                    own.entry(name).or_default().merge(member);
                }
            }
            _ => *self = ColumnType::Text,
        }
    }

    fn data_type(&self, path: &Path, stated: &Stated<'_>) -> DataType {
        let column = stated.get(path).copied().flatten();
        let stated_number = || number_type(column?.exact.as_deref()?);
        match self {
            ColumnType::Null => stated_number().unwrap_or_else(|| type_of_nulls(column.and_then(|one| one.stated))),
            ColumnType::Boolean => DataType::Boolean,
            ColumnType::Number(digits) => stated_number().unwrap_or_else(|| digits.data_type()),
            ColumnType::Time { kind, has_nanos } => time_type(*kind, *has_nanos),
            ColumnType::List(items) => DataType::new_list(items.data_type(&path.join(&[Step::All]), stated), true),
            ColumnType::Struct(members) if (1..=MAX_MEMBERS).contains(&members.len()) => {
                DataType::Struct(fields(members, path, stated))
            }
            ColumnType::Struct(_) | ColumnType::Text => DataType::Utf8,
        }
    }
}

pub fn fields(members: &IndexMap<String, ColumnType>, parent: &Path, stated: &Stated<'_>) -> Fields {
    let field = |(name, member): (&String, &ColumnType)| {
        Field::new(name, member.data_type(&parent.join(&[Step::Name(name.clone())]), stated), true)
    };
    members.iter().map(field).collect()
}

fn time_type(kind: TimeKind, has_nanos: bool) -> DataType {
    let unit = if has_nanos { TimeUnit::Nanosecond } else { TimeUnit::Microsecond };
    match kind {
        TimeKind::Date => DataType::Date32,
        TimeKind::NoZone => DataType::Timestamp(unit, None),
        TimeKind::Zoned => DataType::Timestamp(unit, Some("UTC".into())),
    }
}

fn type_of_nulls(stated: Option<StatedType>) -> DataType {
    match stated {
        Some(StatedType::Boolean) => DataType::Boolean,
        Some(StatedType::Date) => time_type(TimeKind::Date, false),
        Some(StatedType::NaiveTimestamp) => time_type(TimeKind::NoZone, false),
        Some(StatedType::ZonedTimestamp) => time_type(TimeKind::Zoned, false),
        _ => DataType::Utf8,
    }
}

/// The type that a header calls so, if it is one of the usual numbers.
fn number_type(exact: &str) -> Option<DataType> {
    use DataType::{Float32, Float64, Int8, Int16, Int32, Int64, UInt8, UInt16, UInt32, UInt64};
    if let Some(arguments) = exact.strip_prefix("decimal(") {
        let (digits, scale) = arguments.trim_end_matches(')').split_once(", ")?;
        let digits: u8 = digits.parse().ok().filter(|digits| i32::from(*digits) <= MAX_DECIMAL_DIGITS)?;
        return Some(DataType::Decimal128(digits, scale.parse().ok().filter(|scale| *scale >= 0)?));
    }
    let plain = [Int8, Int16, Int32, Int64, UInt8, UInt16, UInt32, UInt64, Float32, Float64];
    plain.into_iter().find(|known| known.to_string().eq_ignore_ascii_case(exact))
}
