//! Owned stand-ins for values that sort as the values do, with no arena to keep alive.

use bigdecimal::num_bigint::BigInt;
use bigdecimal::{BigDecimal, Signed};

use super::order::Ordered;
use super::pack::Unpacker;
use super::{Arena, Fixed, Number};

const HEAD_DIGITS: usize = 33;
const EXPONENT_SHIFT: u32 = 111;
const EXPONENT_BIAS: i64 = 1 << 15;
const SIGN: u128 = 1 << 127;
const INFINITE: i128 = i128::MAX - 1;

/// For a number, `head` holds its sign, its exponent, its first 33 digits and a bit that says
/// whether `tail` holds more. For a key, `head` is the fingerprint and `tail` may be the text.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Ordinal {
    pub head: i128,
    pub tail: Option<Box<str>>,
}

impl Ordinal {
    #[inline]
    pub fn of_number(number: Number<'_>) -> Ordinal {
        let head = match number {
            Number::Small { mantissa: 0, .. } => 0,
            Number::Small { mantissa, scale } => {
                let count = mantissa.unsigned_abs().ilog10() + 1;
                let padding = Fixed::power_of_ten(HEAD_DIGITS as u32 - count).unwrap_or(1);
                let size =
                    magnitude(i64::from(count) - i64::from(scale), i128::from(mantissa.unsigned_abs()) * padding);
                if mantissa < 0 { -size } else { size }
            }
            Number::Infinity { negative: true } => -INFINITE,
            Number::Infinity { .. } | Number::NaN => INFINITE,
            Number::Wide(_) | Number::Big(_) => return Ordinal::of_long(number.big().unwrap_or_default()),
        };
        Ordinal { head, tail: None }
    }

    fn of_long(number: BigDecimal) -> Ordinal {
        let (digits, scale) = number.normalized().into_bigint_and_scale();
        let text = digits.magnitude().to_string();
        if text == "0" {
            return Ordinal { head: 0, tail: None };
        }
        let (first, rest) = text.split_at(text.len().min(HEAD_DIGITS));
        let padded = format!("{first:0<HEAD_DIGITS$}").parse().unwrap_or(0);
        let size = magnitude(text.len() as i64 - scale, padded) | i128::from(!rest.is_empty());
        let rest = Some(rest).filter(|rest| !rest.is_empty());
        if digits.is_negative() {
            // The mark sorts after every digit, as fewer digits make a larger negative number.
            Ordinal { head: -size, tail: rest.map(|rest| (complement(rest) + "~").into()) }
        } else {
            Ordinal { head: size, tail: rest.map(Box::from) }
        }
    }

    /// Appends bytes that sort as the ordinal does.
    #[inline]
    pub fn write(&self, out: &mut Vec<u8>) {
        out.extend((self.head as u128 ^ SIGN).to_be_bytes());
        if let Some(tail) = &self.tail {
            out.extend(tail.bytes().chain([0]));
        }
    }

    #[inline]
    pub fn read(bytes: &[u8]) -> Ordinal {
        let mut bytes = Unpacker(bytes);
        let head = (u128::from_be_bytes(bytes.array()) ^ SIGN) as i128;
        Ordinal { head, tail: bytes.0.split_last().map(|(_, tail)| String::from_utf8_lossy(tail).into()) }
    }

    pub fn to_number<'a>(&self, arena: &'a Arena) -> Number<'a> {
        let size = self.head.abs();
        let negative = self.head < 0;
        if size == INFINITE {
            return Number::Infinity { negative };
        }
        let first = (size & ((1 << EXPONENT_SHIFT) - 1)) >> 1;
        let scale = HEAD_DIGITS as i64 + EXPONENT_BIAS - (size >> EXPONENT_SHIFT) as i64;
        let Some(tail) = self.tail.as_deref() else {
            let fixed = Fixed { mantissa: first * self.head.signum(), scale: scale as i32 };
            return Number::from_fixed(without_trailing_zeros(fixed), arena);
        };
        let rest = if negative { complement(tail.trim_end_matches('~')) } else { tail.to_owned() };
        let digits: BigInt = format!("{first}{rest}").parse().unwrap_or_default();
        Number::from_big(&BigDecimal::new(digits * self.head.signum(), scale + rest.len() as i64), arena)
    }
}

#[inline]
fn magnitude(exponent: i64, digits: i128) -> i128 {
    i128::from((exponent + EXPONENT_BIAS).clamp(1, 2 * EXPONENT_BIAS - 2)) << EXPONENT_SHIFT | digits << 1
}

fn without_trailing_zeros(mut fixed: Fixed) -> Fixed {
    if fixed.mantissa == 0 {
        return Fixed::default();
    }
    for zeros in [32, 16, 8, 4, 2, 1] {
        let power = 10i128.pow(zeros);
        // A multiple of a power of ten is one of that power of two, which is far quicker to see.
        if fixed.mantissa.trailing_zeros() >= zeros && fixed.mantissa % power == 0 {
            fixed = Fixed { mantissa: fixed.mantissa / power, scale: fixed.scale - zeros as i32 };
        }
    }
    fixed
}

fn complement(digits: &str) -> String {
    digits.bytes().map(|digit| char::from(b'9' - digit + b'0')).collect()
}

/// Appends bytes that sort as `value` does among values of its kind.
#[inline(always)]
pub fn write_sort_key(value: Ordered<'_>, descending: bool, out: &mut Vec<u8>) {
    let start = out.len();
    match value {
        Ordered::Time(time) => Ordinal { head: time.nanos(), tail: None }.write(out),
        Ordered::Number(number) => Ordinal::of_number(number).write(out),
        // UTF-8 never uses the byte 0xff, so there is room for an end mark below every byte.
        Ordered::Text(text) => {
            out.extend(text.as_bytes().iter().map(|byte| byte + 1));
            out.push(0);
        }
    }
    if descending {
        for byte in &mut out[start..] {
            *byte = !*byte;
        }
    }
}
