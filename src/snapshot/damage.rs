//! The faults that an audit plants, and what each does to values and records.

use xxhash_rust::xxh3::xxh3_64;

use crate::batch::{Header, StatedType};
use crate::report::Fault;
use crate::value::pack::Owned;
use crate::value::render::plain;
use crate::value::{self, Arena, ArenaVec, Number, Path, Step, Time, Value};

/// A fault in some records is in each one of so many, from the first on.
const ONE_IN: u64 = 10;

#[derive(Clone)]
pub enum Damage {
    Field(FieldDamage),
    Records(Fault),
}

#[derive(Clone)]
pub struct FieldDamage {
    pub fault: Fault,
    /// It starts with a name.
    pub path: Path,
    /// The value for `Constant`.
    pub first_value: Owned,
    /// Whether a fault that is mostly in some records is in all.
    pub is_everywhere: bool,
    /// Whether the field is read from cells, and whether `input.types` declares its type.
    pub has_cells: bool,
    pub is_declared: bool,
    /// The words of `input.nulls`, one of which a damaged value may spell.
    pub null_words: Vec<String>,
}

fn is_hit(record: u64) -> bool {
    record % ONE_IN == 1
}

/// The value with `change` made to all that lies at `steps`. A member that becomes missing is taken out.
pub fn change_at<'a>(
    value: Value<'a>,
    steps: &[Step],
    arena: &'a Arena,
    change: &mut impl FnMut(Value<'a>) -> Value<'a>,
) -> Value<'a> {
    match (steps, value) {
        (_, Value::Missing) => value,
        ([], _) => change(value),
        ([Step::All, rest @ ..], Value::List(items)) => {
            Value::List(arena.alloc_slice_fill_iter(items.iter().map(|item| change_at(*item, rest, arena, change))))
        }
        ([Step::Name(name), rest @ ..], Value::Object(members)) => {
            let mut changed = ArenaVec::with_capacity_in(members.len(), arena);
            for (own, member) in members {
                let member = if own == name { change_at(*member, rest, arena, change) } else { *member };
                changed.extend((!matches!(member, Value::Missing)).then_some((*own, member)));
            }
            Value::Object(changed.into_bump_slice())
        }
        _ => value,
    }
}

/// A text of the same kind as the value that it replaces.
fn like<'a>(old: Value<'a>, text: &'a str) -> Value<'a> {
    match old {
        Value::Cell(_) => Value::Cell(text),
        Value::Verbatim(_) => Value::Verbatim(text),
        _ => Value::Text(text),
    }
}

fn multiplied<'a>(old: Value<'a>, factor: i64, arena: &'a Arena) -> Option<Value<'a>> {
    let number = old.number().ok().filter(|number| number.sign().is_some_and(|sign| sign.is_ne()))?;
    let product = Value::Number(number.times(Number::from(factor), arena).ok()?);
    Some(if old.as_str().is_some() { like(old, plain(product, arena)?) } else { product })
}

/// In a text only the date is written anew, so the rest keeps its spelling.
fn a_day_later<'a>(old: Value<'a>, arena: &'a Arena) -> Option<Value<'a>> {
    let later = |time: Time| Time::from_nanos(time.nanos() + Time::NANOS_PER_DAY, time.kind);
    let Some(text) = old.as_str() else { return later(old.time().ok()?).map(Value::Time) };
    let (date, clock) = text.split_at_checked("2031-03-04".len())?;
    Some(like(old, bumpalo::format!(in arena, "{}{}", later(Time::parse(date)?)?, clock).into_bump_str()))
}

fn halved(old: Value<'_>) -> Option<Value<'_>> {
    let text = old.as_str()?;
    let (end, _) = text.char_indices().nth(text.chars().count().div_ceil(2))?;
    Some(like(old, &text[..end]))
}

impl FieldDamage {
    /// The top-level field that it lies in.
    pub fn member(&self) -> &str {
        self.path.names().next().unwrap_or_default()
    }

    /// The damaged values of that field, in the records with these numbers.
    pub fn apply<'a>(&self, numbers: &[u64], values: &[Value<'a>], arena: &'a Arena) -> &'a [Value<'a>] {
        let steps = &self.path.0[1..];
        let is_in_some = matches!(self.fault, Fault::Nulls | Fault::WrongType | Fault::NewValue) && !self.is_everywhere;
        let first_value = self.first_value.copy_to(arena);
        let mut shuffled = if self.fault == Fault::Shuffled { shuffled(values, steps, arena) } else { Vec::new() };
        let mut change = |old: Value<'a>| match self.fault {
            Fault::Dropped => Value::Missing,
            Fault::Shuffled => shuffled.pop().unwrap_or(old),
            _ if old.is_null() => old,
            Fault::Constant => first_value,
            _ => self.changed(old, arena).map_or(old, |new| self.as_read(new, arena)),
        };
        let damaged = arena.alloc_slice_copy(values);
        for (value, _) in damaged.iter_mut().zip(numbers).filter(|(_, number)| !is_in_some || is_hit(**number)) {
            *value = match (steps, &*value) {
                (_, Value::Missing) => continue,
                ([], _) => change(*value),
                _ => change_at(*value, steps, arena, &mut change),
            };
        }
        damaged
    }

    fn changed<'a>(&self, old: Value<'a>, arena: &'a Arena) -> Option<Value<'a>> {
        match self.fault {
            Fault::Nulls => Some(if self.has_cells { Value::Blank } else { Value::Null }),
            Fault::WrongType => Some(self.of_wrong_type(old)),
            Fault::Scaled => multiplied(old, 100, arena),
            Fault::Negated => multiplied(old, -1, arena),
            Fault::NewValue => Some(like(old, "never seen")),
            Fault::Shifted => a_day_later(old, arena),
            Fault::Truncated => halved(old),
            Fault::Dropped | Fault::Constant | Fault::Shuffled => None,
            Fault::LostRecords | Fault::RepeatedRecords | Fault::Reordered => None,
        }
    }

    fn as_read<'a>(&self, new: Value<'a>, arena: &'a Arena) -> Value<'a> {
        let is_spelled = |word: &String| value::key::text(Value::Cell(word), arena) == value::key::text(new, arena);
        if self.null_words.iter().any(is_spelled) { Value::Null } else { new }
    }

    fn of_wrong_type<'a>(&self, old: Value<'a>) -> Value<'a> {
        match old {
            Value::Text(_) => Value::integer(12_345),
            Value::Verbatim(_) => Value::Verbatim("12345"),
            Value::Cell(_) if matches!(value::key::loosely(old), Value::Cell(_)) => Value::Cell("12345"),
            _ if self.is_declared => Value::Error(value::Fault::NotANumber, "wrong"),
            _ if self.has_cells => Value::Cell("wrong"),
            _ => Value::Text("wrong"),
        }
    }

    pub fn restate(&self, header: &mut Header) {
        let is_hit = |path: &Path| path.0.starts_with(&self.path.0);
        let Some(first) = header.columns.iter().position(|column| is_hit(&column.path)) else { return };
        let mut column = header.columns[first].clone();
        if self.fault == Fault::Dropped {
            header.columns.retain(|column| !is_hit(&column.path));
        } else if self.fault == Fault::WrongType && column.stated.is_some() {
            let was_text = column.stated == Some(StatedType::Text) && column.path == self.path;
            column.path = self.path.clone();
            column.stated = Some(if was_text { StatedType::Number } else { StatedType::Text });
            column.exact = Some(if was_text { "int64" } else { "text" }.to_owned());
            header.columns.retain(|column| !is_hit(&column.path));
            header.columns.insert(first, column);
        }
    }
}

/// The values at `steps`, in an order that depends only on how many they are.
fn shuffled<'a>(values: &[Value<'a>], steps: &[Step], arena: &'a Arena) -> Vec<Value<'a>> {
    let mut found = Vec::new();
    for value in values {
        change_at(*value, steps, arena, &mut |old| {
            found.push(old);
            old
        });
    }
    for index in 1..found.len() {
        found.swap(index, (xxh3_64(&index.to_le_bytes()) % (index as u64 + 1)) as usize);
    }
    found
}

/// The rows that are left of the records with these numbers, in a file of `total`, each with its new number.
pub fn rearranged(fault: Fault, numbers: &[u64], total: u64) -> Vec<(usize, u64)> {
    let hits_before = |number: u64| (number - 1).div_ceil(ONE_IN);
    let mut rows = Vec::new();
    for (row, number) in numbers.iter().copied().enumerate() {
        match fault {
            Fault::LostRecords if is_hit(number) => {}
            Fault::LostRecords => rows.push((row, number - hits_before(number))),
            Fault::RepeatedRecords => {
                let first = number + hits_before(number);
                rows.extend((first..=first + u64::from(is_hit(number))).map(|number| (row, number)));
            }
            _ => rows.push((row, total + 1 - number)),
        }
    }
    rows.sort_by_key(|(_, number)| *number);
    rows
}
