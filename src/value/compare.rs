//! Equality, order and tolerance.

use std::cmp::Ordering;

use super::{Arena, Fault, Member, Number, Reading, Small, Time, Value, key};

/// How far apart two numbers or times may be and still count as equal. Either bound suffices.
#[derive(Clone, Copy, Default)]
pub struct Tolerance<'a> {
    pub absolute: Option<Number<'a>>,
    /// A share of the right side.
    pub relative: Option<Number<'a>>,
    pub numbers_only: bool,
}

impl<'a> Tolerance<'a> {
    pub const NONE: Tolerance<'static> = Tolerance { absolute: None, relative: None, numbers_only: false };

    #[inline(always)]
    fn joins(&self, left: Number<'a>, right: Number<'a>, arena: &'a Arena) -> bool {
        let exact = self.absolute.is_none() && self.relative.is_none();
        if exact || !left.is_finite() || !right.is_finite() {
            return left.equals(right);
        }
        let Ok(gap) = left.minus(right, arena).and_then(|gap| gap.abs(arena)) else { return false };
        let covers = |bound: Number<'_>| gap.compare(bound).is_some_and(Ordering::is_le);
        let share_of_right = |share: Number<'a>| share.times(right, arena).and_then(|bound| bound.abs(arena));
        self.absolute.is_some_and(covers) || self.relative.is_some_and(|share| share_of_right(share).is_ok_and(covers))
    }

    /// `None` where the small form cannot tell.
    #[inline(always)]
    pub fn joins_small(&self, left: Small, right: Small) -> Option<bool> {
        match (&self.absolute, &self.relative) {
            (None, None) => left.compare(right).map(Ordering::is_eq),
            (Some(Number::Small { mantissa, scale }), None) => {
                left.is_near(right, Small { mantissa: *mantissa, scale: *scale })
            }
            _ => None,
        }
    }

    fn seconds(&self) -> Option<Number<'a>> {
        self.absolute.filter(|_| !self.numbers_only)
    }

    fn joins_times(&self, left: Time, right: Time, arena: &'a Arena) -> bool {
        let gap = Number::from_fixed(left.seconds_since(right), arena);
        Tolerance { absolute: self.seconds(), ..Tolerance::NONE }.joins(gap, Number::from(0), arena)
    }
}

/// The `=` operator.
#[inline(always)]
pub fn equal<'a>(left: &Value<'a>, right: &Value<'a>, tolerance: &Tolerance<'a>, arena: &'a Arena) -> Reading<bool> {
    let quickly = match (left, right) {
        (Value::Text(left) | Value::Cell(left), Value::Text(right)) if tolerance.absolute.is_none() => {
            Some(left == right)
        }
        _ => left.small().zip(right.small()).and_then(|(left, right)| tolerance.joins_small(left, right)),
    };
    quickly.map_or_else(|| equal_in_general(*left, *right, tolerance, arena), Ok)
}

#[inline(never)]
fn equal_in_general<'a>(
    left: Value<'a>,
    right: Value<'a>,
    tolerance: &Tolerance<'a>,
    arena: &'a Arena,
) -> Reading<bool> {
    use Value::{Bool, Cell, List, Number, Object, Set, Text, Time, Verbatim};
    match (left, right) {
        (Cell(a) | Text(a) | Verbatim(a), Cell(b) | Text(b) | Verbatim(b)) => {
            Ok(a == b || texts_join(left, right, tolerance, arena))
        }
        (Number(_) | Cell(_), Number(_) | Cell(_)) => Ok(tolerance.joins(left.number()?, right.number()?, arena)),
        (Bool(_) | Cell(_), Bool(_) | Cell(_)) => Ok(left.boolean()? == right.boolean()?),
        (Time(_) | Text(_) | Cell(_) | Verbatim(_), Time(_) | Text(_) | Cell(_) | Verbatim(_)) => {
            Ok(tolerance.joins_times(left.time()?, right.time()?, arena))
        }
        (List(a), List(b)) => {
            Ok(a.len() == b.len() && parts_equal(a.iter().copied().zip(b.iter().copied()), tolerance, arena)?)
        }
        (Object(a), Object(b)) => objects_equal(a, b, tolerance, arena),
        (Set(a), Set(b)) => Ok(a == b),
        (Set(set), List(items)) | (List(items), Set(set)) => Ok(set == key::set_of(items, arena)),
        _ => Err(mismatch(left, right)),
    }
}

/// Whether two texts that differ stand for the same number or, under a tolerance, the same time.
fn texts_join<'a>(left: Value<'a>, right: Value<'a>, tolerance: &Tolerance<'a>, arena: &'a Arena) -> bool {
    if let (Value::Cell(left), Value::Cell(right)) = (left, right)
        && let Some(left) = unpadded_number(left)
        && let Some(right) = unpadded_number(right)
    {
        return tolerance.joins(left, right, arena);
    }
    tolerance.seconds().is_some()
        && matches!((left.time(), right.time()), (Ok(left), Ok(right)) if tolerance.joins_times(left, right, arena))
}

/// Whether leading zeros mark a cell as a code.
#[inline(always)]
pub fn is_padded(cell: &str) -> bool {
    matches!(cell.trim_ascii_start().as_bytes(), [b'0', b'0'..=b'9', ..])
}

#[inline]
pub fn unpadded_number(cell: &str) -> Option<Number<'_>> {
    Number::from_cell(cell).filter(|_| !is_padded(cell))
}

/// Inside lists and objects null is a value. Different types are an error, unless another part plainly differs.
fn parts_equal<'a>(
    pairs: impl Iterator<Item = (Value<'a>, Value<'a>)>,
    tolerance: &Tolerance<'a>,
    arena: &'a Arena,
) -> Reading<bool> {
    let mut outcome = Ok(true);
    for (left, right) in pairs {
        match same(left, right, tolerance, arena) {
            Ok(false) => return Ok(false),
            part => outcome = outcome.and(part),
        }
    }
    outcome
}

fn objects_equal<'a>(
    left: &[Member<'a>],
    right: &[Member<'a>],
    tolerance: &Tolerance<'a>,
    arena: &'a Arena,
) -> Reading<bool> {
    let pairs = by_name(left, arena).iter().zip(by_name(right, arena));
    let has_same_names = left.len() == right.len() && pairs.clone().all(|(left, right)| left.0 == right.0);
    Ok(has_same_names && parts_equal(pairs.map(|(left, right)| (left.1, right.1)), tolerance, arena)?)
}

pub fn by_name<'a>(members: &[Member<'a>], arena: &'a Arena) -> &'a [Member<'a>] {
    let sorted = arena.alloc_slice_copy(members);
    sorted.sort_unstable_by_key(|(name, _)| *name);
    sorted
}

/// `=` with null as a value.
#[inline]
pub fn same<'a>(left: Value<'a>, right: Value<'a>, tolerance: &Tolerance<'a>, arena: &'a Arena) -> Reading<bool> {
    match equal(&left, &right, tolerance, arena) {
        Err(None) => Ok(left.is_null() && right.is_null()),
        decided => decided,
    }
}

fn mismatch(left: Value<'_>, right: Value<'_>) -> Option<Fault> {
    match (left, right) {
        (Value::Error(fault, _), _) | (_, Value::Error(fault, _)) => Some(fault),
        _ if left.is_null() || right.is_null() => None,
        (Value::Cell(cell), _) | (_, Value::Cell(cell)) => Some(Fault::DifferentTypes.refine(cell)),
        _ => Some(Fault::DifferentTypes),
    }
}

/// A value as what it is ordered as.
#[derive(Clone, Copy)]
pub enum Ordered<'a> {
    Number(Number<'a>),
    Time(Time),
    Text(&'a str),
}

impl<'a> Ordered<'a> {
    #[inline]
    pub fn of(value: Value<'a>) -> Reading<Self> {
        match value {
            Value::Number(Number::NaN) => Err(Some(Fault::NaN)),
            Value::Number(number) => Ok(Ordered::Number(number)),
            Value::Time(time) => Ok(Ordered::Time(time)),
            Value::Text(text) | Value::Cell(text) => Ordered::of_text(text, matches!(value, Value::Cell(_))),
            Value::Verbatim(text) => Ok(Ordered::Text(text)),
            _ => Err(value.obstacle(Fault::Unordered)),
        }
    }

    fn of_text(text: &'a str, is_cell: bool) -> Reading<Self> {
        if let Some(time) = Time::parse(text) {
            return Ok(Ordered::Time(time));
        }
        if is_cell && let Some(number) = Number::from_cell(text) {
            return Ordered::of(Value::Number(number));
        }
        match Fault::of_spelling(text) {
            Some(fault) if is_cell || fault == Fault::DateSpelling => Err(Some(fault)),
            _ => Ok(Ordered::Text(text)),
        }
    }

    /// `None` for a mix of kinds.
    #[inline]
    pub fn compare(self, other: Ordered<'_>) -> Option<Ordering> {
        match (self, other) {
            (Ordered::Number(left), Ordered::Number(right)) => left.compare(right),
            (Ordered::Time(left), Ordered::Time(right)) => Some(left.nanos().cmp(&right.nanos())),
            (Ordered::Text(left), Ordered::Text(right)) => Some(left.cmp(right)),
            _ => None,
        }
    }
}

/// The order behind `<`, `between` and `sorted`.
#[inline(always)]
pub fn order(left: &Value<'_>, right: &Value<'_>) -> Reading<Ordering> {
    let quickly = left.small().zip(right.small()).and_then(|(left, right)| left.compare(right));
    quickly.map_or_else(|| order_in_general(*left, *right), Ok)
}

#[inline(never)]
fn order_in_general(left: Value<'_>, right: Value<'_>) -> Reading<Ordering> {
    match (left, right) {
        _ if left.is_null() || right.is_null() => Err(mismatch(left, right)),
        (Value::Cell(_), Value::Number(_)) | (Value::Number(_), Value::Cell(_)) => {
            left.number()?.compare(right.number()?).ok_or(Some(Fault::NaN))
        }
        (Value::Cell(a), Value::Text(b)) | (Value::Text(a), Value::Cell(b)) if are_plain_texts(a, b) => Ok(a.cmp(b)),
        _ => Ordered::of(left)?.compare(Ordered::of(right)?).ok_or_else(|| mismatch(left, right)),
    }
}

fn are_plain_texts(left: &str, right: &str) -> bool {
    [left, right].iter().all(|text| matches!(Ordered::of_text(text, false), Ok(Ordered::Text(_))))
}
