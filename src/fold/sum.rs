//! An exact sum, which is therefore the same in any order.

use bigdecimal::BigDecimal;
use bigdecimal::num_bigint::BigInt;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::value::{Arena, Fixed, Number, Small};

#[derive(Default, Serialize, Deserialize)]
pub struct Sum {
    fixed: Fixed,
    /// What did not fit `fixed`.
    overflow: Option<Box<Overflow>>,
    /// Whether there was a positive and a negative infinity.
    infinities: [bool; 2],
}

/// More scales than this go straight to the big number.
const MAX_SCALES: usize = 24;

#[derive(Default, Serialize, Deserialize)]
struct Overflow {
    /// Sums that each keep to one scale. Products of long floats have too many digits to share one.
    by_scale: Vec<Fixed>,
    rest: Big,
}

impl Overflow {
    fn add(&mut self, more: Fixed) {
        let has_room = self.by_scale.len() < MAX_SCALES;
        match self.by_scale.iter_mut().find(|sum| sum.scale == more.scale) {
            Some(sum) if let Some(mantissa) = sum.mantissa.checked_add(more.mantissa) => sum.mantissa = mantissa,
            Some(sum) => self.rest.0 += std::mem::replace(sum, more).big(),
            None if has_room => self.by_scale.push(more),
            None => self.rest.0 += more.big(),
        }
    }

    fn total(&self) -> BigDecimal {
        self.by_scale.iter().map(|sum| sum.big()).sum::<BigDecimal>() + &self.rest.0
    }
}

#[derive(Default)]
struct Big(BigDecimal);

impl Serialize for Big {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (digits, scale) = self.0.as_bigint_and_scale();
        (digits.to_signed_bytes_le(), scale).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Big {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Big, D::Error> {
        let (digits, scale) = <(Vec<u8>, i64)>::deserialize(deserializer)?;
        Ok(Big(BigDecimal::new(BigInt::from_signed_bytes_le(&digits), scale)))
    }
}

impl Sum {
    /// Adds the number if it fits the present scale, and says whether it did.
    #[inline(always)]
    pub fn add_small(&mut self, small: Small) -> bool {
        if self.fixed.mantissa == 0 {
            self.fixed.scale = small.scale.into();
        }
        let sum = small.at_scale(self.fixed.scale).and_then(|more| self.fixed.mantissa.checked_add(more));
        sum.map(|sum| self.fixed.mantissa = sum).is_some()
    }

    #[inline(always)]
    pub fn add(&mut self, number: Number<'_>) {
        match number.fixed().and_then(|fixed| self.fixed.checked_add(fixed)) {
            Some(sum) => self.fixed = sum,
            None => self.add_slowly(number),
        }
    }

    #[inline(never)]
    fn add_slowly(&mut self, number: Number<'_>) {
        match (number, number.fixed()) {
            (Number::Infinity { negative }, _) => self.infinities[usize::from(negative)] = true,
            // Starting afresh from this number lets the next ones like it take the fast path.
            (_, Some(fixed)) => self.overflow.get_or_insert_default().add(std::mem::replace(&mut self.fixed, fixed)),
            (_, None) => self.overflow.get_or_insert_default().rest.0 += number.big().unwrap_or_default(),
        }
    }

    pub fn merge(&mut self, other: Sum) {
        self.add(Number::Wide(&other.fixed));
        if let Some(more) = other.overflow {
            self.overflow.get_or_insert_default().rest.0 += more.total();
        }
        self.infinities = [0, 1].map(|sign| self.infinities[sign] || other.infinities[sign]);
    }

    pub fn total<'a>(&self, arena: &'a Arena) -> Number<'a> {
        match (self.infinities, &self.overflow) {
            ([true, true], _) => Number::NaN,
            ([false, false], None) => Number::from_fixed(self.fixed, arena),
            ([false, false], Some(more)) => Number::from_big(&(self.fixed.big() + more.total()), arena),
            ([_, negative], _) => Number::Infinity { negative },
        }
    }
}
