//! The one rule for equality, and tolerance. Keys, sets and `unchanged` are built on it.

use std::cmp::Ordering;

use super::{Arena, Fault, Member, Number, Reading, Small, Time, Value, set};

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
    pub fn is_exact(&self) -> bool {
        self.absolute.is_none() && self.relative.is_none()
    }

    #[inline(always)]
    fn accepts(&self, left: Number<'a>, right: Number<'a>, arena: &'a Arena) -> bool {
        if self.is_exact() || !left.is_finite() || !right.is_finite() {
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

    pub fn seconds(&self) -> Option<Number<'a>> {
        self.absolute.filter(|_| !self.numbers_only)
    }

    fn accepts_times(&self, left: Time, right: Time, arena: &'a Arena) -> bool {
        let gap = Number::from_fixed(left.seconds_since(right), arena);
        Tolerance { absolute: self.seconds(), ..Tolerance::NONE }.accepts(gap, Number::from(0), arena)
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
            Ok(a == b || texts_match(left, right, tolerance, arena))
        }
        (Number(_) | Cell(_), Number(_) | Cell(_)) => Ok(tolerance.accepts(left.number()?, right.number()?, arena)),
        (Bool(_) | Cell(_), Bool(_) | Cell(_)) => Ok(left.boolean()? == right.boolean()?),
        (Time(_) | Text(_) | Cell(_) | Verbatim(_), Time(_) | Text(_) | Cell(_) | Verbatim(_)) => {
            Ok(tolerance.accepts_times(left.time()?, right.time()?, arena))
        }
        (List(a), List(b)) => {
            Ok(a.len() == b.len() && parts_equal(a.iter().copied().zip(b.iter().copied()), tolerance, arena)?)
        }
        (Object(a), Object(b)) => objects_equal(a, b, tolerance, arena),
        (Set(a), Set(b)) => Ok(set::are_equal(a, b, arena)),
        (Set(own), List(items)) | (List(items), Set(own)) => Ok(set::are_equal(own, set::of(items, arena), arena)),
        _ => Err(mismatch(left, right)),
    }
}

/// Whether two texts that differ stand for the same number or, under a tolerance, the same time.
fn texts_match<'a>(left: Value<'a>, right: Value<'a>, tolerance: &Tolerance<'a>, arena: &'a Arena) -> bool {
    if let (Value::Cell(left), Value::Cell(right)) = (left, right)
        && let Some((left, right)) = as_numbers(left, right, tolerance)
    {
        return tolerance.accepts(left, right, arena);
    }
    tolerance.seconds().is_some()
        && matches!((left.time(), right.time()), (Ok(left), Ok(right)) if tolerance.accepts_times(left, right, arena))
}

/// Two cells as numbers. A tolerance shows that a `+` is a sign: on both cells, or on either if it is for this field.
fn as_numbers<'a>(left: &'a str, right: &'a str, tolerance: &Tolerance<'_>) -> Option<(Number<'a>, Number<'a>)> {
    let both_have_plus = left.starts_with('+') && right.starts_with('+');
    let plus_is_sign = !tolerance.is_exact() && (both_have_plus || !tolerance.numbers_only);
    let number = |cell: &'a str| match cell.strip_prefix('+') {
        Some(unsigned) if plus_is_sign => cell_number(unsigned),
        _ => cell_number(cell),
    };
    number(left).zip(number(right))
}

/// Whether a cell that reads as a number is spelled as no program writes one: `007`, `+15551234567` or `0e11`.
#[inline(always)]
pub fn is_code(cell: &str) -> bool {
    match cell.trim_ascii().as_bytes() {
        [b'+', ..] | [b'0', b'0'..=b'9', ..] | [b'-', b'0', b'0'..=b'9', ..] => true,
        // `1e3` is a number, but the same shape with more digits is a short hash.
        [b'1'..=b'9', b'e' | b'E', b'1'..=b'9', ..] => false,
        bytes => {
            let digits = bytes.iter().take_while(|byte| byte.is_ascii_digit()).count();
            matches!(bytes[digits..], [b'e' | b'E', b'0'..=b'9', ..])
        }
    }
}

/// The number that a cell stands for when nothing asks it to be one.
#[inline]
pub fn cell_number(cell: &str) -> Option<Number<'_>> {
    Number::from_cell(cell).filter(|_| !is_code(cell))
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

pub(super) fn mismatch(left: Value<'_>, right: Value<'_>) -> Option<Fault> {
    match (left, right) {
        (Value::Error(fault, _), _) | (_, Value::Error(fault, _)) => Some(fault),
        _ if left.is_null() || right.is_null() => None,
        (Value::Cell(cell), _) | (_, Value::Cell(cell)) => Some(Fault::DifferentTypes.refine(cell)),
        _ => Some(Fault::DifferentTypes),
    }
}
