//! Exact arithmetic: in 128 bits where the result fits, and in `bigdecimal` where it does not.

use std::cmp::Ordering;

use bigdecimal::num_bigint::BigInt;
use bigdecimal::{BigDecimal, RoundingMode, Zero};
use serde::{Deserialize, Serialize};

use super::{Arena, Fault, Number, Small};

const QUOTIENT_DIGITS: u32 = 34;
/// Products are refused past this scale, so that no chain of them can grow without bound.
const MAX_SCALE: u64 = 25_000;

const POWERS: [i128; 39] = {
    let mut powers = [1; 39];
    let mut exponent = 1;
    while exponent < powers.len() {
        powers[exponent] = powers[exponent - 1] * 10;
        exponent += 1;
    }
    powers
};

/// `mantissa` × 10^-`scale`.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Fixed {
    pub mantissa: i128,
    pub scale: i32,
}

#[inline(always)]
fn multiply(left: i128, right: i128) -> Option<i128> {
    match (i64::try_from(left), i64::try_from(right)) {
        (Ok(left), Ok(right)) => Some(i128::from(left) * i128::from(right)),
        _ => left.checked_mul(right),
    }
}

impl Fixed {
    #[inline(always)]
    pub fn power_of_ten(exponent: u32) -> Option<i128> {
        POWERS.get(exponent as usize).copied()
    }

    /// Both mantissas at the larger scale, and that scale.
    #[inline(always)]
    pub fn align(self, other: Fixed) -> Option<(i128, i128, i32)> {
        let factor = || Fixed::power_of_ten(self.scale.abs_diff(other.scale));
        match self.scale.cmp(&other.scale) {
            Ordering::Equal => Some((self.mantissa, other.mantissa, self.scale)),
            Ordering::Less => Some((multiply(self.mantissa, factor()?)?, other.mantissa, other.scale)),
            Ordering::Greater => Some((self.mantissa, multiply(other.mantissa, factor()?)?, self.scale)),
        }
    }

    #[inline(always)]
    pub fn checked_add(self, other: Fixed) -> Option<Fixed> {
        let (left, right, scale) = self.align(other)?;
        Some(Fixed { mantissa: left.checked_add(right)?, scale })
    }

    #[inline(always)]
    pub fn checked_sub(self, other: Fixed) -> Option<Fixed> {
        let (left, right, scale) = self.align(other)?;
        Some(Fixed { mantissa: left.checked_sub(right)?, scale })
    }

    #[inline(always)]
    pub fn checked_mul(self, other: Fixed) -> Option<Fixed> {
        let scale = self.scale + other.scale;
        let mantissa = multiply(self.mantissa, other.mantissa)?;
        (u64::from(scale.unsigned_abs()) <= MAX_SCALE).then_some(Fixed { mantissa, scale })
    }

    /// Long division, as many digits at a time as fit.
    fn checked_div(self, other: Fixed) -> Option<Fixed> {
        let dividend = u128::from(u64::try_from(self.mantissa.unsigned_abs()).ok()?);
        let divisor = u128::from(u64::try_from(other.mantissa.unsigned_abs()).ok()?);
        let mut quotient = dividend.checked_div(divisor)?;
        let mut rest = dividend % divisor;
        let mut scale = self.scale - other.scale;
        while rest > 0 {
            let digits = quotient.checked_ilog10().map_or(0, |log| log + 1);
            let step = (QUOTIENT_DIGITS - digits).min(19);
            if step == 0 {
                quotient += u128::from(rest * 2 >= divisor);
                break;
            }
            let power = POWERS[step as usize] as u128;
            let more = rest * power / divisor;
            quotient = quotient * power + more;
            rest = rest * power - more * divisor;
            scale += step as i32;
        }
        let mantissa = quotient as i128 * self.mantissa.signum() * other.mantissa.signum();
        (u64::from(scale.unsigned_abs()) <= MAX_SCALE).then_some(Fixed { mantissa, scale })
    }

    fn checked_round(self, places: i32, mode: RoundingMode) -> Option<Fixed> {
        if self.scale <= places {
            return Some(self);
        }
        let unit = Fixed::power_of_ten(self.scale.abs_diff(places))?;
        let whole = self.mantissa / unit;
        let rest = self.mantissa % unit;
        let away = match mode {
            RoundingMode::Floor => rest < 0,
            RoundingMode::Ceiling => rest > 0,
            _ => rest.abs() >= unit / 2,
        };
        Some(Fixed { mantissa: whole + if away { rest.signum() } else { 0 }, scale: places })
    }

    pub fn big(self) -> BigDecimal {
        BigDecimal::new(self.mantissa.into(), self.scale.into())
    }
}

/// The quotient to 34 digits, half away from zero.
fn divide_big(dividend: BigDecimal, divisor: BigDecimal) -> BigDecimal {
    let extra = (u64::from(QUOTIENT_DIGITS) + 1 + divisor.digits()).saturating_sub(dividend.digits());
    let (top, top_scale) = dividend.into_bigint_and_scale();
    let (bottom, bottom_scale) = divisor.into_bigint_and_scale();
    let cut = top * BigInt::from(10).pow(extra as u32) / bottom;
    let cut = BigDecimal::new(cut, top_scale - bottom_scale + extra as i64);
    let surplus = cut.digits().saturating_sub(QUOTIENT_DIGITS.into()) as i64;
    cut.with_scale_round(cut.fractional_digit_count() - surplus, RoundingMode::HalfUp)
}

type Outcome<'a> = Result<Number<'a>, Fault>;

impl<'a> Number<'a> {
    #[inline(always)]
    fn combine(
        self,
        other: Self,
        arena: &'a Arena,
        fixed: impl Fn(Fixed, Fixed) -> Option<Fixed>,
        big: fn(BigDecimal, BigDecimal) -> BigDecimal,
        float: fn(f64, f64) -> f64,
    ) -> Outcome<'a> {
        match self.fixed().zip(other.fixed()).and_then(|(left, right)| fixed(left, right)) {
            Some(result) => Ok(Number::from_fixed(result, arena)),
            None => self.combine_slowly(other, arena, big, float),
        }
    }

    #[cold]
    fn combine_slowly(
        self,
        other: Self,
        arena: &'a Arena,
        big: fn(BigDecimal, BigDecimal) -> BigDecimal,
        float: fn(f64, f64) -> f64,
    ) -> Outcome<'a> {
        let Some((left, right)) = self.big().zip(other.big()) else {
            // Beside NaN or an infinity, only the sign of a finite number matters.
            let rough = |number: Number<'_>| match number.sign() {
                Some(sign) if number.is_finite() => f64::from(sign as i8),
                _ => number.to_f64(),
            };
            return Ok(Number::from_f64(float(rough(self), rough(other))));
        };
        let result = big(left, right);
        if result.fractional_digit_count().unsigned_abs().max(result.digits()) > MAX_SCALE {
            return Err(Fault::OutOfRange);
        }
        Ok(Number::from_big(&result, arena))
    }

    #[inline(always)]
    pub fn plus(self, other: Self, arena: &'a Arena) -> Outcome<'a> {
        self.combine(other, arena, Fixed::checked_add, |a, b| a + b, |a, b| a + b)
    }

    #[inline(always)]
    pub fn minus(self, other: Self, arena: &'a Arena) -> Outcome<'a> {
        self.combine(other, arena, Fixed::checked_sub, |a, b| a - b, |a, b| a - b)
    }

    #[inline(always)]
    pub fn times(self, other: Self, arena: &'a Arena) -> Outcome<'a> {
        self.combine(other, arena, Fixed::checked_mul, |a, b| a * b, |a, b| a * b)
    }

    pub fn divided_by(self, other: Self, arena: &'a Arena) -> Outcome<'a> {
        other.refuse_zero()?;
        self.combine(other, arena, Fixed::checked_div, divide_big, |a, b| a / b)
    }

    /// The remainder, with the sign of `self`, as in SQL.
    pub fn modulo(self, other: Self, arena: &'a Arena) -> Outcome<'a> {
        other.refuse_zero()?;
        let fixed = |left: Fixed, right| {
            let (left, right, scale) = left.align(right)?;
            Some(Fixed { mantissa: left.checked_rem(right)?, scale })
        };
        self.combine(other, arena, fixed, |a, b| a % b, |_, _| f64::NAN)
    }

    fn refuse_zero(self) -> Result<(), Fault> {
        if self.sign() == Some(Ordering::Equal) { Err(Fault::DivisionByZero) } else { Ok(()) }
    }

    #[inline(always)]
    pub fn abs(self, arena: &'a Arena) -> Outcome<'a> {
        match self {
            Number::Small { mantissa, scale } if mantissa > i64::MIN => {
                Ok(Number::Small { mantissa: mantissa.abs(), scale })
            }
            _ if self.sign() == Some(Ordering::Less) => Number::from(0).minus(self, arena),
            _ => Ok(self),
        }
    }

    pub fn round(self, places: i64, mode: RoundingMode, arena: &'a Arena) -> Outcome<'a> {
        if places.unsigned_abs() > MAX_SCALE {
            return Err(Fault::OutOfRange);
        }
        if let Some(rounded) = self.fixed().and_then(|fixed| fixed.checked_round(places as i32, mode)) {
            return Ok(Number::from_fixed(rounded, arena));
        }
        Ok(self.big().map_or(self, |big| Number::from_big(&big.with_scale_round(places, mode), arena)))
    }

    /// A result that went through floats, cut to the 15 digits that are good.
    pub fn approximate(float: f64) -> Number<'static> {
        match Small::from_f64(float).and_then(Small::with_15_digits) {
            Some(small) => small.into(),
            None => Number::from_f64(format!("{float:.14e}").parse().unwrap_or(float)),
        }
    }

    /// The square root, good to 15 digits. IEEE 754 makes it the same on every machine.
    pub fn sqrt(self, arena: &'a Arena) -> Number<'a> {
        let Some(big) = self.big().filter(|big| !big.is_zero()) else { return self };
        // Taking out an even power of ten keeps the rest within the range of a float.
        let half = big.order_of_magnitude().div_euclid(2);
        let (digits, scale) = big.into_bigint_and_scale();
        let reduced = Number::from_big(&BigDecimal::new(digits, scale + 2 * half), arena);
        match Number::approximate(reduced.to_f64().sqrt()).fixed() {
            Some(root) => Number::from_fixed(Fixed { scale: root.scale - half as i32, ..root }, arena),
            None => Number::NaN,
        }
    }
}
