//! Reading decimal digits.

use super::{Number, Small};

const MAX_DIGITS: usize = 1_000;
const MAX_EXPONENT: u64 = 9_999;
/// Any run of this many digits fits a `u64`.
const EXACT_DIGITS: usize = 19;
const ZEROS: u64 = u64::from_le_bytes([b'0'; 8]);
const POWERS: [u64; 9] = [1, 10, 100, 1_000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000];

/// The eight bytes from `at` on, with zeros past the end. Overlapping loads spare it a loop.
#[inline(always)]
fn word_at(bytes: &[u8], at: usize) -> u64 {
    if let Some(word) = bytes.get(at..).and_then(<[u8]>::first_chunk) {
        return u64::from_le_bytes(*word);
    }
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

/// Reads up to eight bytes that are digits and at most one point, which most cells are, in one go.
#[inline(always)]
pub fn short(bytes: &[u8]) -> Option<Small> {
    let length = Some(bytes.len() as u32).filter(|length| (1..=8).contains(length))?;
    let digits = (word_at(bytes, 0) ^ ZEROS) << (64 - 8 * length);
    let others = non_digits(digits);
    if others == 0 {
        return Some(Small { mantissa: eight_digits(digits) as i64, scale: 0 });
    }
    let point = others.trailing_zeros() - 7;
    let is_decimal = others.is_power_of_two() && (digits >> point) as u8 == b'.' ^ b'0' && length > 1;
    let joined = (digits & ((1 << point) - 1)) << 8 | digits & (u64::MAX << point << 8);
    is_decimal.then(|| Small { mantissa: eight_digits(joined) as i64, scale: 7 - point as i16 / 8 })
}

/// Appends the digits from `at` on to `value`, wrapping, and returns where they end.
#[inline(always)]
fn scan_digits(bytes: &[u8], mut at: usize, value: &mut u64) -> usize {
    loop {
        let digits = word_at(bytes, at) ^ ZEROS;
        let others = non_digits(digits);
        if others == 0 {
            *value = value.wrapping_mul(POWERS[8]).wrapping_add(eight_digits(digits));
            at += 8;
            continue;
        }
        let count = others.trailing_zeros() / 8;
        *value =
            value.wrapping_mul(POWERS[count as usize]).wrapping_add(eight_digits(digits.unbounded_shl(64 - 8 * count)));
        return at + count as usize;
    }
}

/// The value of eight digits, one in each byte, by adding neighbours pairwise.
#[inline(always)]
fn eight_digits(digits: u64) -> u64 {
    let pairs = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let quads = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    quads.wrapping_mul(10_000 << 32 | 1) >> 32
}

/// The parts of a written number. Each syntax (JSON, cells) says which of them it demands.
#[derive(Clone, Copy)]
pub struct Numeral {
    pub whole_digits: usize,
    /// `None` if there is no decimal point.
    pub fraction_digits: Option<usize>,
    pub end: usize,
    mantissa: u64,
    exponent: i64,
}

impl Numeral {
    /// Reads an unsigned number at `start`. An exponent with no digits is left unread.
    #[inline(always)]
    pub fn scan(bytes: &[u8], start: usize) -> Numeral {
        let mut mantissa = 0;
        let point = scan_digits(bytes, start, &mut mantissa);
        let (mut end, mut fraction_digits, mut exponent) = (point, None, 0);
        if bytes.get(point) == Some(&b'.') {
            end = scan_digits(bytes, point + 1, &mut mantissa);
            fraction_digits = Some(end - point - 1);
        }
        if matches!(bytes.get(end), Some(b'e' | b'E')) {
            (exponent, end) = scan_exponent(bytes, end);
        }
        Numeral { whole_digits: point - start, fraction_digits, end, mantissa, exponent }
    }

    /// Reads a text that is one number within the limits, and says whether that is negative.
    #[inline(always)]
    pub fn of_whole(text: &str) -> Option<(Numeral, bool)> {
        let first = *text.as_bytes().first()?;
        let numeral = Numeral::scan(text.as_bytes(), usize::from(first == b'-' || first == b'+'));
        (numeral.end == text.len() && numeral.digits() > 0 && numeral.is_within_limits())
            .then_some((numeral, first == b'-'))
    }

    #[inline(always)]
    pub fn digits(&self) -> usize {
        self.whole_digits + self.fraction_digits.unwrap_or(0)
    }

    #[inline(always)]
    pub fn is_within_limits(&self) -> bool {
        self.digits() <= MAX_DIGITS && self.exponent.unsigned_abs() <= MAX_EXPONENT
    }

    /// The number, if it is within the limits. `written` is its whole text, sign included.
    #[inline(always)]
    pub fn number<'a>(&self, negative: bool, written: impl Fn() -> &'a str) -> Number<'a> {
        self.small(negative, &written).map_or_else(|| Number::Big(written()), Number::from)
    }

    #[inline(always)]
    pub fn small<'a>(&self, negative: bool, written: impl Fn() -> &'a str) -> Option<Small> {
        let fits = self.digits() <= EXACT_DIGITS || self.digits() - leading_zeros(written()) <= EXACT_DIGITS;
        let mantissa = i64::try_from(self.mantissa).ok().filter(|_| fits)?;
        let scale = (self.fraction_digits.unwrap_or(0) as i64 - self.exponent) as i16;
        Some(Small { mantissa: if negative { -mantissa } else { mantissa }, scale })
    }
}

fn leading_zeros(written: &str) -> usize {
    written.bytes().take_while(|byte| matches!(byte, b'0' | b'.' | b'-' | b'+')).filter(|byte| *byte == b'0').count()
}

#[cold]
fn scan_exponent(bytes: &[u8], mark: usize) -> (i64, usize) {
    let sign = bytes.get(mark + 1).copied();
    let start = mark + 1 + usize::from(matches!(sign, Some(b'-' | b'+')));
    let digits = bytes[start..].iter().take_while(|byte| byte.is_ascii_digit());
    let (size, count) = digits.fold((0i64, 0), |(size, count), digit| {
        (size.saturating_mul(10).saturating_add(i64::from(digit - b'0')), count + 1)
    });
    match (count, sign) {
        (0, _) => (0, mark),
        (_, Some(b'-')) => (-size, start + count),
        _ => (size, start + count),
    }
}
