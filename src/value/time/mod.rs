//! Instants, and their ISO 8601 text.

mod strftime;
mod zones;

use std::fmt;

use jiff::SignedDuration;
use jiff::civil::{Date, DateTime};

use super::Fixed;

const NANOS_PER_SECOND: i128 = 1_000_000_000;
const EPOCH: Date = Date::constant(1970, 1, 1);

/// What `days_since_1970` counts up to 1970-01-01, from March of the year -400.
const EPOCH_IN_DAYS: i64 = 865_566;

/// How much of an instant was stated. It changes the text, never the order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TimeKind {
    Date,
    NoZone,
    Zoned,
}

#[derive(Clone, Copy, Debug)]
pub struct Time {
    seconds: i64,
    subsecond: u32,
    pub kind: TimeKind,
}

impl Time {
    pub const NANOS_PER_DAY: i128 = 86_400 * NANOS_PER_SECOND;

    pub fn from_nanos(nanos: i128, kind: TimeKind) -> Option<Time> {
        let seconds = nanos.div_euclid(NANOS_PER_SECOND).try_into().ok()?;
        Some(Time { seconds, subsecond: nanos.rem_euclid(NANOS_PER_SECOND) as u32, kind })
    }

    /// The machine's clock, to the microsecond.
    pub fn now() -> Time {
        let elapsed = std::time::UNIX_EPOCH.elapsed().unwrap_or_default();
        Time { seconds: elapsed.as_secs() as i64, subsecond: elapsed.subsec_micros() * 1_000, kind: TimeKind::Zoned }
    }

    /// Nanoseconds since 1970.
    #[inline]
    pub fn nanos(self) -> i128 {
        i128::from(self.seconds) * NANOS_PER_SECOND + i128::from(self.subsecond)
    }

    /// Its date and clock in UTC.
    pub fn civil(self) -> Option<DateTime> {
        DateTime::from(EPOCH).checked_add(SignedDuration::new(self.seconds, self.subsecond as i32)).ok()
    }

    pub fn date(self) -> Time {
        Time {
            seconds: self.seconds.saturating_sub(self.seconds.rem_euclid(86_400)),
            subsecond: 0,
            kind: TimeKind::Date,
        }
    }

    pub fn seconds_since(self, earlier: Time) -> Fixed {
        Fixed { mantissa: self.nanos() - earlier.nanos(), scale: 9 }
    }

    /// Reads ISO 8601, perhaps with a zone in brackets, and the year-first `2031/02/03`, which can mean only one day.
    #[inline]
    pub fn parse(text: &str) -> Option<Time> {
        let bytes = text.trim_ascii().as_bytes();
        let (&[y0, y1, y2, y3, mark @ (b'-' | b'/'), m0, m1, again, d0, d1], rest) = bytes.split_first_chunk()? else {
            return None;
        };
        let year = two_digits(y0, y1)? * 100 + two_digits(y2, y3)?;
        let date = Date::new(year as i16, two_digits(m0, m1)? as i8, two_digits(d0, d1)? as i8).ok()?;
        let midnight = days_since_1970(date) * 86_400;
        match rest {
            _ if again != mark => None,
            [] => Some(Time { seconds: midnight, subsecond: 0, kind: TimeKind::Date }),
            [.., b']'] => zones::parse_bracketed(text),
            [b'T' | b't' | b' ', clock @ ..] => parse_clock(midnight, clock),
            _ => None,
        }
    }
}

#[inline]
fn two_digits(tens: u8, ones: u8) -> Option<i64> {
    let tens = tens.wrapping_sub(b'0');
    let ones = ones.wrapping_sub(b'0');
    (tens < 10 && ones < 10).then(|| i64::from(tens * 10 + ones))
}

/// Counts years from March on, so that a leap day ends one. It takes a fraction of the time of `jiff`'s difference.
#[inline(always)]
fn days_since_1970(date: Date) -> i64 {
    let months = (date.year() as u32 + 400) * 12 + date.month() as u32 - 3;
    let year = months / 12;
    let month = months % 12;
    let days = 365 * year + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5 + date.day() as u32;
    i64::from(days) - EPOCH_IN_DAYS
}

#[inline(always)]
fn parse_clock(midnight: i64, clock: &[u8]) -> Option<Time> {
    let (&[h0, h1, b':', m0, m1], mut rest) = clock.split_first_chunk()? else { return None };
    let hour = two_digits(h0, h1)?;
    let minute = two_digits(m0, m1)?;
    let mut second = 0;
    let mut subsecond = 0;
    if let [b':', s0, s1, after @ ..] = rest {
        second = two_digits(*s0, *s1)?;
        rest = after;
        if let [b'.' | b',', fraction @ ..] = rest {
            (subsecond, rest) = parse_fraction(fraction)?;
        }
    }
    let (offset, kind) = match rest {
        [] => (0, TimeKind::NoZone),
        zone => (parse_offset(zone.trim_ascii_start())?, TimeKind::Zoned),
    };
    let seconds = midnight + hour * 3600 + minute * 60 + second - offset;
    (hour < 24 && minute < 60 && second <= 60).then_some(Time { seconds, subsecond, kind })
}

#[inline(always)]
fn parse_fraction(bytes: &[u8]) -> Option<(u32, &[u8])> {
    let count = bytes.iter().take_while(|byte| byte.is_ascii_digit()).count();
    if count == 0 {
        return None;
    }

    // Digits past the nanoseconds are dropped.
    let kept = &bytes[..count.min(9)];
    let value = kept.iter().fold(0, |value, digit| value * 10 + u32::from(digit - b'0'));
    let nanos = value * Fixed::power_of_ten(9 - kept.len() as u32).unwrap_or(1) as u32;
    Some((nanos, &bytes[count..]))
}

#[inline(always)]
fn parse_offset(zone: &[u8]) -> Option<i64> {
    let (sign, hours, minutes) = match *zone {
        [b'Z' | b'z'] | [b'U', b'T', b'C'] => return Some(0),
        [sign, h0, h1] => (sign, two_digits(h0, h1)?, 0),
        [sign, h0, h1, b':', m0, m1] | [sign, h0, h1, m0, m1] => (sign, two_digits(h0, h1)?, two_digits(m0, m1)?),
        _ => return None,
    };
    if hours >= 24 || minutes >= 60 {
        return None;
    }
    let size = hours * 3600 + minutes * 60;
    match sign {
        b'+' => Some(size),
        b'-' => Some(-size),
        _ => None,
    }
}

impl fmt::Display for Time {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.civil(), self.kind) {
            (Some(civil), TimeKind::Date) => write!(formatter, "{}", civil.date()),
            (Some(civil), TimeKind::NoZone) => write!(formatter, "{civil}"),
            (Some(civil), TimeKind::Zoned) => write!(formatter, "{civil}Z"),
            (None, _) => write!(formatter, "{}.{:09} s after 1970", self.seconds, self.subsecond),
        }
    }
}
