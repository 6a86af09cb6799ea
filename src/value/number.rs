//! Exact decimal numbers: their forms, their order and their text.

use std::cmp::Ordering;
use std::fmt;

use bigdecimal::{BigDecimal, Signed, Zero};

use super::{Arena, Fixed, Numeral, Small};

/// More zeros than this are written as an exponent.
const MAX_PLAIN_ZEROS: i64 = 64;

#[derive(Clone, Copy, Debug)]
pub enum Number<'a> {
    /// `mantissa` × 10^-`scale`.
    Small {
        mantissa: i64,
        scale: i16,
    },
    Wide(&'a Fixed),
    /// Valid decimal text that fits no smaller form.
    Big(&'a str),
    NaN,
    Infinity {
        negative: bool,
    },
}

impl From<i64> for Number<'_> {
    #[inline]
    fn from(mantissa: i64) -> Self {
        Number::Small { mantissa, scale: 0 }
    }
}

impl<'a> Number<'a> {
    /// Reads a number as people and programs write one in a text cell.
    #[inline]
    pub fn from_cell(cell: &'a str) -> Option<Self> {
        Number::parse(cell).or_else(|| Number::from_unusual_cell(cell))
    }

    #[inline(always)]
    pub fn parse(text: &'a str) -> Option<Self> {
        let (numeral, negative) = Numeral::of_span(text.as_bytes(), 0..text.len())?;
        Some(numeral.small(text.as_bytes(), negative).map_or(Number::Big(text), Number::from))
    }

    fn from_unusual_cell(cell: &'a str) -> Option<Self> {
        let trimmed = cell.trim();
        match trimmed.strip_prefix(['-', '+']).unwrap_or(trimmed) {
            "NaN" | "nan" => Some(Number::NaN),
            "inf" | "Inf" | "Infinity" => Some(Number::Infinity { negative: trimmed.starts_with('-') }),
            _ if trimmed.len() < cell.len() => Number::parse(trimmed),
            _ => None,
        }
    }

    /// The shortest decimal that reads back as this float.
    pub fn from_f64(float: f64) -> Number<'static> {
        Small::from_f64(float).map_or_else(|| Number::not_finite(float), Number::from)
    }

    pub fn from_f32(float: f32) -> Number<'static> {
        Small::from_f32(float).map_or_else(|| Number::not_finite(float.into()), Number::from)
    }

    fn not_finite(float: f64) -> Number<'static> {
        if float.is_nan() { Number::NaN } else { Number::Infinity { negative: float < 0.0 } }
    }

    #[inline]
    pub fn from_fixed(fixed: Fixed, arena: &'a Arena) -> Self {
        match (i64::try_from(fixed.mantissa), i16::try_from(fixed.scale)) {
            (Ok(mantissa), Ok(scale)) => Number::Small { mantissa, scale },
            _ => Number::Wide(arena.alloc(fixed)),
        }
    }

    pub fn from_big(big: &BigDecimal, arena: &'a Arena) -> Self {
        let (digits, scale) = big.normalized().into_bigint_and_scale();
        match (i128::try_from(&digits), i32::try_from(scale)) {
            (Ok(mantissa), Ok(scale)) => Number::from_fixed(Fixed { mantissa, scale }, arena),
            _ => Number::Big(arena.alloc_str(&format!("{digits}e{}", -scale))),
        }
    }

    #[inline(always)]
    pub fn fixed(self) -> Option<Fixed> {
        match self {
            Number::Small { mantissa, scale } => Some(Fixed { mantissa: mantissa.into(), scale: scale.into() }),
            Number::Wide(fixed) => Some(*fixed),
            Number::Big(_) | Number::NaN | Number::Infinity { .. } => None,
        }
    }

    /// `None` for NaN and the infinities.
    pub fn big(self) -> Option<BigDecimal> {
        match self {
            Number::Big(text) => text.parse().ok(),
            _ => self.fixed().map(Fixed::big),
        }
    }

    #[inline]
    pub fn to_f64(self) -> f64 {
        const EXACT_POWERS: [f64; 19] =
            [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18];
        match self {
            Number::Small { mantissa, scale: scale @ 0..=18 } if mantissa.unsigned_abs() < 1 << 53 => {
                mantissa as f64 / EXACT_POWERS[scale as usize]
            }
            Number::Small { mantissa, scale } if let Some(float) = (Small { mantissa, scale }).to_f64() => float,
            _ => self.to_string().parse().unwrap_or(f64::NAN),
        }
    }

    pub fn to_i64(self) -> Option<i64> {
        match self {
            Number::Small { mantissa, scale: 0 } => Some(mantissa),
            _ if self.is_integer() => self.to_string().parse().ok(),
            _ => None,
        }
    }

    #[inline]
    pub fn is_finite(self) -> bool {
        !matches!(self, Number::NaN | Number::Infinity { .. })
    }

    #[inline]
    pub fn is_integer(self) -> bool {
        match self {
            Number::Small { scale: ..=0, .. } => true,
            Number::Small { mantissa, scale: scale @ 1..=18 } => mantissa % 10i64.pow(scale as u32) == 0,
            _ => self.big().is_some_and(|big| big.is_integer()),
        }
    }

    pub fn sign(self) -> Option<Ordering> {
        self.compare(Number::from(0))
    }

    /// `None` if either is NaN.
    #[inline(always)]
    pub fn compare(self, other: Number<'_>) -> Option<Ordering> {
        let aligned = self.fixed().zip(other.fixed()).and_then(|(left, right)| left.align(right));
        match aligned {
            Some((left, right, _)) => Some(left.cmp(&right)),
            None => self.compare_slowly(other),
        }
    }

    #[cold]
    fn compare_slowly(self, other: Number<'_>) -> Option<Ordering> {
        // The infinities rank on either side of all finite numbers.
        let rank = |number| match number {
            Number::NaN => None,
            Number::Infinity { negative } => Some(if negative { -1 } else { 1 }),
            Number::Small { .. } | Number::Wide(_) | Number::Big(_) => Some(0),
        };
        let by_rank = rank(self)?.cmp(&rank(other)?);
        Some(by_rank.then_with(|| self.big().cmp(&other.big())))
    }

    /// Equality in which NaN equals NaN.
    #[inline(always)]
    pub fn equals(self, other: Number<'_>) -> bool {
        match self.compare(other) {
            Some(order) => order.is_eq(),
            None => matches!((self, other), (Number::NaN, Number::NaN)),
        }
    }

    /// Writes the one text that stands for this value, however it was spelled.
    pub fn write(self, out: &mut impl fmt::Write) -> fmt::Result {
        match (self, self.fixed()) {
            (Number::Small { mantissa, scale: 0 }, _) => out.write_str(itoa::Buffer::new().format(mantissa)),
            (Number::NaN, _) => out.write_str("NaN"),
            (Number::Infinity { negative }, _) => out.write_str(if negative { "-Infinity" } else { "Infinity" }),
            (_, Some(Fixed { mantissa, scale })) => {
                write_digits(out, mantissa < 0, itoa::Buffer::new().format(mantissa.unsigned_abs()), scale.into())
            }
            (_, None) => {
                let (digits, scale) = self.big().unwrap_or_else(BigDecimal::zero).into_bigint_and_scale();
                write_digits(out, digits.is_negative(), &digits.magnitude().to_string(), scale)
            }
        }
    }
}

fn write_digits(out: &mut impl fmt::Write, negative: bool, padded: &str, scale: i64) -> fmt::Result {
    let digits = padded.trim_end_matches('0');
    if digits.is_empty() {
        return out.write_str("0");
    }
    let scale = scale - (padded.len() - digits.len()) as i64;
    let whole = digits.len() as i64 - scale;
    if negative {
        out.write_char('-')?;
    }
    if -scale > MAX_PLAIN_ZEROS || -whole > MAX_PLAIN_ZEROS {
        write!(out, "{digits}e{}", -scale)
    } else if scale <= 0 {
        write!(out, "{digits:0<width$}", width = whole as usize)
    } else if whole > 0 {
        let (before, after) = digits.split_at(whole as usize);
        out.write_str(before)?;
        out.write_str(".")?;
        out.write_str(after)
    } else {
        write!(out, "0.{digits:0>width$}", width = scale as usize)
    }
}

impl fmt::Display for Number<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write(formatter)
    }
}
