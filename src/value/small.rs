//! The common form of a number, on its own. It fits two registers, which is what keeps hot loops fast.

use std::cmp::Ordering;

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
        numeral::short(text.as_bytes()).or_else(|| Small::parse_any(text))
    }

    #[inline(never)]
    fn parse_any(text: &str) -> Option<Small> {
        let (numeral, negative) = Numeral::of_whole(text)?;
        numeral.small(negative, || text)
    }

    /// The shortest decimal that reads back as this float, if that is finite.
    #[inline(always)]
    pub fn from_f64(float: f64) -> Option<Small> {
        // Most floats in data are short decimals, and one division proves it.
        let scaled = (float * 1e4 + 0.5f64.copysign(float)) as i64;
        if scaled.unsigned_abs() < 10u64.pow(15) && scaled as f64 / 1e4 == float {
            return Some(Small { mantissa: scaled, scale: 4 });
        }
        Small::parse(zmij::Buffer::new().format(float))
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
