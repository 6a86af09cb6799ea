//! The common form of a number, on its own. It fits two registers, which is what keeps hot loops fast.

use std::cmp::Ordering;
use std::ops::Range;

use super::{Fixed, Number, Numeral, Value, numeral};

/// Ten to this power still fits an `i64`, so a mantissa times that fits an `i128`.
const MAX_SHIFT: u32 = 18;

/// `mantissa` × 10^-`scale`. An operation gives `None` where it does not fit, and `Number` then does it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Small {
    pub mantissa: i64,
    pub scale: i16,
}

impl From<Small> for Number<'_> {
    #[inline(always)]
    fn from(Small { mantissa, scale }: Small) -> Self {
        Number::Small { mantissa, scale }
    }
}

impl Value<'_> {
    #[inline(always)]
    pub fn small(&self) -> Option<Small> {
        if let Value::Number(Number::Small { mantissa, scale }) = self {
            Some(Small { mantissa: *mantissa, scale: *scale })
        } else {
            None
        }
    }
}

impl Small {
    #[inline(always)]
    pub fn parse(text: &str) -> Option<Small> {
        Small::parse_within(text.as_bytes(), 0..text.len())
    }

    /// Reads a span of a longer text, which is faster because the digits can be loaded without minding the end.
    #[inline(always)]
    pub fn parse_within(bytes: &[u8], span: Range<usize>) -> Option<Small> {
        numeral::short(bytes, span.clone()).or_else(|| Small::parse_any(bytes, span))
    }

    #[inline(never)]
    fn parse_any(bytes: &[u8], span: Range<usize>) -> Option<Small> {
        let (numeral, negative) = Numeral::of_span(bytes, span)?;
        numeral.small(bytes, negative)
    }

    /// The mantissa at a scale that is no smaller than its own.
    #[inline(always)]
    pub fn at_scale(self, scale: i32) -> Option<i128> {
        let shift = Some((scale - i32::from(self.scale)) as u32).filter(|shift| *shift <= MAX_SHIFT)?;
        Some(i128::from(self.mantissa) * i128::from(Fixed::power_of_ten(shift)? as i64))
    }

    /// Both mantissas at the larger scale. It does not branch on which that is, since data would not predict it.
    #[inline(always)]
    fn align(self, other: Small) -> Option<(i128, i128, i16)> {
        let scale = self.scale.max(other.scale);
        Some((self.at_scale(scale.into())?, other.at_scale(scale.into())?, scale))
    }

    #[inline(always)]
    pub fn compare(self, other: Small) -> Option<Ordering> {
        if self.scale == other.scale {
            return Some(self.mantissa.cmp(&other.mantissa));
        }
        self.align(other).map(|(left, right, _)| left.cmp(&right))
    }

    #[inline(always)]
    pub fn plus(self, other: Small) -> Option<Small> {
        let (left, right, scale) = self.align(other)?;
        Some(Small { mantissa: (left + right).try_into().ok()?, scale })
    }

    #[inline(always)]
    pub fn minus(self, other: Small) -> Option<Small> {
        let (left, right, scale) = self.align(other)?;
        Some(Small { mantissa: (left - right).try_into().ok()?, scale })
    }

    #[inline(always)]
    pub fn times(self, other: Small) -> Option<Small> {
        let scale = self.scale.checked_add(other.scale).filter(|scale| scale.unsigned_abs() < 1_000)?;
        Some(Small { mantissa: self.mantissa.checked_mul(other.mantissa)?, scale })
    }

    #[inline(always)]
    pub fn abs(self) -> Option<Small> {
        Some(Small { mantissa: self.mantissa.checked_abs()?, ..self })
    }

    /// Whether the two are at most `bound` apart.
    #[inline(always)]
    pub fn is_near(self, other: Small, bound: Small) -> Option<bool> {
        self.minus(other)?.abs()?.compare(bound).map(Ordering::is_le)
    }
}
