//! The shortest decimal that reads back as a binary float.
//!
//! Floats of everyday size are worked out in exact integers. The others are written by `zmij` and read back.

use super::Small;

/// The largest power of five that fits a `u64`.
const MAX_SCALE: usize = 27;

const POWERS_OF_FIVE: [u64; MAX_SCALE + 1] = {
    let mut powers = [1; MAX_SCALE + 1];
    let mut exponent = 1;
    while exponent <= MAX_SCALE {
        powers[exponent] = powers[exponent - 1] * 5;
        exponent += 1;
    }
    powers
};

impl Small {
    pub const SHORT_SCALE: u8 = 4;

    /// Most floats in data are short decimals. This gives the mantissa at `SHORT_SCALE`, and whether it is exact.
    #[inline(always)]
    pub fn short_mantissa(float: f64) -> (i64, bool) {
        // Adding this rounds to an integer and leaves that in the low bits, with no branch and no slow conversion.
        const ROUNDER: f64 = (3u64 << 51) as f64;
        let shifted = float * 1e4 + ROUNDER;
        let rounded = shifted - ROUNDER;
        let mantissa = shifted.to_bits().wrapping_sub(ROUNDER.to_bits()) as i64;
        (mantissa, (rounded.abs() < 1e15) & (rounded / 1e4 == float))
    }

    /// `None` for NaN and the infinities.
    #[inline(always)]
    pub fn from_f64(float: f64) -> Option<Small> {
        if let (mantissa, true) = Small::short_mantissa(float) {
            return Some(Small { mantissa, scale: Small::SHORT_SCALE.into() });
        }
        let fraction = float.to_bits() & ((1 << 52) - 1);
        let exponent = float.abs().to_bits() >> 52;
        let exact = (fraction != 0).then(|| shortest(fraction | 1 << 52, 1_075 - exponent as i32, float < 0.0));
        exact.flatten().or_else(|| by_way_of_text(float))
    }

    #[inline(always)]
    pub fn from_f32(float: f32) -> Option<Small> {
        let fraction = u64::from(float.to_bits() & ((1 << 23) - 1));
        let exponent = float.abs().to_bits() >> 23;
        let exact = (fraction != 0).then(|| shortest(fraction | 1 << 23, 150 - exponent as i32, float < 0.0));
        exact.flatten().or_else(|| by_way_of_text(float))
    }
}

impl Small {
    /// The nearest float, for a number of everyday size.
    #[inline]
    pub fn to_f64(self) -> Option<f64> {
        let divisor = *POWERS_OF_FIVE.get(usize::try_from(self.scale).ok()?)?;
        let size = Some(self.mantissa.unsigned_abs()).filter(|size| *size > 0)?;
        // With the top bit of both set, the quotient has 63 or 64 bits. A remainder has to count in its rounding.
        let top = u128::from(size << size.leading_zeros()) << 63;
        let bottom = u128::from(divisor << divisor.leading_zeros());
        let quotient = top / bottom;
        let rounded = (quotient as u64 | u64::from(quotient * bottom != top)) as f64;
        let exponent = divisor.leading_zeros() as i32 - size.leading_zeros() as i32 - 63 - i32::from(self.scale);
        let power_of_two = f64::from_bits(((exponent + 1_023) as u64) << 52);
        Some((rounded * power_of_two).copysign(self.mantissa as f64))
    }

    /// Rounded to 15 digits, unless it lies just halfway. Then the float that it stands for has to decide.
    pub fn with_15_digits(self) -> Option<Small> {
        let digits = self.mantissa.unsigned_abs().checked_ilog10().map_or(0, |log| log + 1);
        let surplus = digits.saturating_sub(15);
        let unit = 10i64.pow(surplus);
        let twice_the_rest = (self.mantissa % unit).abs() * 2;
        let away = if twice_the_rest > unit { self.mantissa.signum() } else { 0 };
        (twice_the_rest != unit)
            .then_some(Small { mantissa: self.mantissa / unit + away, scale: self.scale - surplus as i16 })
    }
}

#[inline(never)]
fn by_way_of_text(float: impl zmij::Float) -> Option<Small> {
    Small::parse(zmij::Buffer::new().format(float))
}

/// For `significand` / 2^`halvings`. That is no power of two, so its neighbours are equally far away.
#[inline(always)]
fn shortest(significand: u64, halvings: i32, negative: bool) -> Option<Small> {
    // At this scale the neighbours are 1 to 10 units away: 78,913 / 2^18 is log10(2).
    let scale = ((halvings * 78_913) >> 18) + 1;
    let shift = u32::try_from(halvings - scale).ok().filter(|shift| (1..64).contains(shift))?;
    // From here on, sizes count in 2^-`shift` units.
    let gap = u128::from(*POWERS_OF_FIVE.get(usize::try_from(scale).ok()?)?);
    let value = u128::from(significand) * gap;
    let tens = ((value + gap / 2) >> shift) as u64 / 10;
    let has_round_one = u128::from(tens * 10) << shift >= value - gap / 2;
    let is_odd = (value >> shift) & 1;
    let nearest = ((value + (1 << (shift - 1)) - 1 + is_odd) >> shift) as u64;
    let mut size = if has_round_one { tens } else { nearest };
    let mut scale = scale - i32::from(has_round_one);
    // Zeros at the end would make products overflow for nothing.
    while size % 10_000 == 0 {
        size /= 10_000;
        scale -= 4;
    }
    Some(Small { mantissa: if negative { -(size as i64) } else { size as i64 }, scale: scale as i16 })
}

#[cfg(test)]
mod tests {
    use super::Small;
    use crate::value::Number;

    #[test]
    fn a_decimal_becomes_the_float_that_its_text_does() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..50_000 {
            let small = Small { mantissa: (rng.i64(..) >> rng.u32(..60)) | 1, scale: rng.i16(0..28) };
            let float: f64 = format!("{}e-{}", small.mantissa, small.scale).parse().unwrap();
            assert_eq!(small.to_f64(), Some(float), "{small:?}");
            assert!(Number::approximate(float).equals(Number::parse(&format!("{float:.14e}")).unwrap()), "{float}");
        }
    }
}
