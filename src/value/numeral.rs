//! Reading decimal digits, eight at a time.

use std::ops::Range;

use super::Small;

const MAX_DIGITS: usize = 1_000;
const MAX_EXPONENT: u64 = 9_999;
/// Any run of this many digits fits a `u64`.
const EXACT_DIGITS: usize = 19;
const ZEROS: u64 = u64::from_le_bytes([b'0'; 8]);

/// The eight bytes from `at` on, each as the value of a digit. Past the end there are no digits.
#[inline(always)]
fn digits_at(bytes: &[u8], at: usize) -> u64 {
    let word = bytes.get(at..at + 8).and_then(<[u8]>::first_chunk).map(|word| u64::from_le_bytes(*word));
    word.unwrap_or_else(|| last_bytes(bytes, at)) ^ ZEROS
}

/// The bytes from `at` on, which are fewer than eight. Overlapping loads spare it a loop.
#[inline]
fn last_bytes(bytes: &[u8], at: usize) -> u64 {
    let length = bytes.len();
    let (last, start) = match (bytes.last_chunk(), bytes.first_chunk().zip(bytes.last_chunk())) {
        (Some(word), _) => (u64::from_le_bytes(*word), length - 8),
        (_, Some((low, high))) => {
            (u64::from(u32::from_le_bytes(*low)) | u64::from(u32::from_le_bytes(*high)) << (8 * (length - 4)), 0)
        }
        _ if length == 0 => (0, 0),
        _ => ([0, length / 2, length - 1].iter().fold(0, |word, at| word | u64::from(bytes[*at]) << (8 * at)), 0),
    };
    last.unbounded_shr(8 * (at - start) as u32)
}

/// The top bit of each byte that is more than 9. One may also be set after the first such byte.
#[inline(always)]
fn non_digits(digits: u64) -> u64 {
    (digits.wrapping_add(0x7676_7676_7676_7676) | digits) & 0x8080_8080_8080_8080
}

#[inline(always)]
fn end_of_digits(bytes: &[u8], mut at: usize) -> usize {
    let stops = |at: usize| non_digits(digits_at(bytes, at));
    loop {
        if let first @ 1.. = stops(at) {
            return at + first.trailing_zeros() as usize / 8;
        }
        // A float has about 16 digits, and data would not predict on which side of that it falls.
        if let more @ 1.. = u128::from(stops(at + 8)) | u128::from(stops(at + 16)) << 64 {
            return at + 8 + more.trailing_zeros() as usize / 8;
        }
        at += 24;
    }
}

/// The value of eight digits, one in each byte, by adding neighbours pairwise.
#[inline(always)]
fn eight_digits(digits: u64) -> u64 {
    let pairs = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let quads = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    quads.wrapping_mul(10_000 << 32 | 1) >> 32
}

/// The value of at most 24 digits, wrapping. Past eight it does not branch, since data would not predict how many.
#[inline(always)]
fn value_of(bytes: &[u8], start: usize, count: usize) -> u64 {
    // Two half shifts can clear all 64 bits, and the compiler makes no branch of them.
    let part = |at: usize, count: usize| eight_digits(digits_at(bytes, at) << (32 - 4 * count) << (32 - 4 * count));
    if count <= 8 {
        return part(start, count);
    }
    let high = count.saturating_sub(16);
    let middle = (count - 8).min(8);
    let upper = part(start, high) * 100_000_000 + part(start + high, middle);
    upper.wrapping_mul(100_000_000).wrapping_add(part(start + count - 8, 8))
}

/// Reads up to eight bytes that are digits and at most one point, which most cells are, in one go.
#[inline(always)]
pub fn short(bytes: &[u8], span: Range<usize>) -> Option<Small> {
    let length = span.len() as u32;
    if !(1..=8).contains(&length) {
        return None;
    }

    // The shift drops what follows the span, and pads the front with zeros.
    let digits = digits_at(bytes, span.start) << (64 - 8 * length);
    let others = non_digits(digits);
    if others == 0 {
        return Some(Small { mantissa: eight_digits(digits) as i64, scale: 0 });
    }
    let point = others.trailing_zeros() - 7;
    let is_decimal = others.is_power_of_two() && (digits >> point) as u8 == b'.' ^ b'0' && length > 1;
    is_decimal.then(|| Small { mantissa: value_around(digits, point) as i64, scale: 7 - point as i16 / 8 })
}

/// The value of seven digits, which have a point among them at this bit.
#[inline(always)]
fn value_around(digits: u64, point: u32) -> u64 {
    eight_digits((digits & ((1 << point) - 1)) << 8 | digits & (u64::MAX << point << 8))
}

/// The parts of a written number. Each syntax (JSON, cells) says which of them it demands.
#[derive(Clone, Copy)]
pub struct Numeral {
    pub whole_digits: usize,
    /// `None` if there is no decimal point.
    pub fraction_digits: Option<usize>,
    pub end: usize,
    start: usize,
    exponent: i64,
}

impl Numeral {
    /// Digits from `start` to `end`, with a point at `point` unless that is the end.
    #[inline(always)]
    pub fn new(start: usize, point: usize, end: usize) -> Numeral {
        Numeral { whole_digits: point - start, fraction_digits: end.checked_sub(point + 1), end, start, exponent: 0 }
    }

    /// Reads an unsigned number at `start`. An exponent with no digits is left unread.
    #[inline(always)]
    pub fn scan(bytes: &[u8], start: usize) -> Numeral {
        Numeral::scan_by(
            bytes,
            start,
            #[inline(always)]
            |at| end_of_digits(bytes, at),
        )
    }

    /// The same, for a caller that knows where runs of digits end.
    #[inline(always)]
    pub fn scan_by(bytes: &[u8], start: usize, end_of_digits: impl Fn(usize) -> usize) -> Numeral {
        let point = end_of_digits(start);
        let end = if bytes.get(point) == Some(&b'.') { end_of_digits(point + 1) } else { point };
        let mut numeral = Numeral::new(start, point, end);
        if matches!(bytes.get(end), Some(b'e' | b'E')) {
            (numeral.exponent, numeral.end) = scan_exponent(bytes, end);
        }
        numeral
    }

    /// Reads a span that is one number within the limits, and says whether that is negative.
    #[inline(always)]
    pub fn of_span(bytes: &[u8], span: Range<usize>) -> Option<(Numeral, bool)> {
        let first = *bytes.get(span.start)?;
        let numeral = Numeral::scan(bytes, span.start + usize::from(first == b'-' || first == b'+'));
        let is_number = numeral.end == span.end && numeral.digits() > 0 && numeral.is_within_limits();
        is_number.then_some((numeral, first == b'-'))
    }

    #[inline(always)]
    pub fn digits(&self) -> usize {
        self.whole_digits + self.fraction_digits.unwrap_or(0)
    }

    #[inline(always)]
    pub fn is_within_limits(&self) -> bool {
        self.digits() <= MAX_DIGITS && self.exponent.unsigned_abs() <= MAX_EXPONENT
    }

    /// The number, if it has the small form. It must be within the limits, and `bytes` those that were scanned.
    #[inline(always)]
    pub fn small(&self, bytes: &[u8], negative: bool) -> Option<Small> {
        let whole = || value_of(bytes, self.start, self.whole_digits);
        let size = match self.fraction_digits {
            _ if self.digits() > EXACT_DIGITS => self.long_mantissa(bytes)?,
            None => whole(),
            Some(count) if self.digits() < 8 => {
                value_around(digits_at(bytes, self.start) << (56 - 8 * self.digits()), 56 - 8 * count as u32)
            }
            Some(count) => {
                let power = super::Fixed::power_of_ten(count as u32)? as u64;
                whole() * power + value_of(bytes, self.start + self.whole_digits + 1, count)
            }
        };
        let mantissa = i64::try_from(size).ok()?;
        let scale = (self.fraction_digits.unwrap_or(0) as i64 - self.exponent) as i16;
        Some(Small { mantissa: if negative { -mantissa } else { mantissa }, scale })
    }

    /// Many digits may still fit, if the first are zeros.
    #[inline(never)]
    fn long_mantissa(self, bytes: &[u8]) -> Option<u64> {
        let mut digits = bytes[self.start..].iter().filter(|byte| **byte != b'.').take(self.digits());
        digits.try_fold(0u64, |size, digit| size.checked_mul(10)?.checked_add(u64::from(digit - b'0')))
    }
}

#[cold]
fn scan_exponent(bytes: &[u8], mark: usize) -> (i64, usize) {
    let sign = bytes.get(mark + 1).copied();
    let start = mark + 1 + usize::from(matches!(sign, Some(b'-' | b'+')));

    let mut size = 0i64;
    let mut count = 0;
    for digit in bytes[start..].iter().take_while(|byte| byte.is_ascii_digit()) {
        size = size.saturating_mul(10).saturating_add(i64::from(digit - b'0'));
        count += 1;
    }
    match (count, sign) {
        (0, _) => (0, mark),
        (_, Some(b'-')) => (-size, start + count),
        _ => (size, start + count),
    }
}
