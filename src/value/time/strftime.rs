//! Times that are written by a strftime format. Each field that is read counts, or the text does not fit.

use jiff::civil::DateTime;
use jiff::fmt::strtime::BrokenDownTime;
use jiff::tz::{Offset, OffsetConflict, TimeZone};
use jiff::{SignedDuration, Timestamp};

use super::zones::zone;
use super::{EPOCH, Time, TimeKind};

/// For each field, the directives that set it.
const FIELDS: [&[u8]; 17] = [
    b"CDFYy", b"BDFbhm", b"DFde", b"HIRTkl", b"MRT", b"ST", b"Nf", b"Aauw", b"Pp", b"Gg", b"Q", b"U", b"V", b"W", b"j",
    b"s", b"z",
];

/// For each directive, a bit for each field that it sets.
const FIELDS_SET_BY: [u32; 256] = {
    let mut bits = [0; 256];
    let mut field = 0;
    while field < FIELDS.len() {
        let mut at = 0;
        while at < FIELDS[field].len() {
            bits[FIELDS[field][at] as usize] |= 1 << field;
            at += 1;
        }
        field += 1;
    }
    bits
};

impl Time {
    /// Reads `text` by a strftime format. What the format leaves out is 1970-01-01, midnight and UTC.
    pub fn parse_with(text: &str, format: &str) -> Option<Time> {
        let text = text.trim_ascii();
        let parts = BrokenDownTime::parse(format, text).ok()?;
        if has_lost_a_field(&parts, text, format) || has_short_year(&parts, text) {
            return None;
        }
        match parts.timestamp() {
            Some(seconds) => of_epoch(&parts, seconds, text),
            None => of_calendar(&parts),
        }
    }

    /// The same for the digits of a number. It has no leading zeros, so 130 must not be read as 13:00.
    pub fn parse_digits_with(digits: &str, format: &str) -> Option<Time> {
        let parts = BrokenDownTime::parse(format, digits).ok()?;
        if parts.timestamp().is_none() && !is_written_as(&parts, digits, format) {
            return None;
        }
        Time::parse_with(digits, format)
    }
}

/// The library would read the 31 in `04/03/31` as the year 0031.
fn has_short_year(parts: &BrokenDownTime, text: &str) -> bool {
    parts.year().is_some_and(|year| (0..1000).contains(&year) && !text.contains(&format!("{year:04}")))
}

fn is_written_as(parts: &BrokenDownTime, text: &str, format: &str) -> bool {
    parts.to_string(format).is_ok_and(|written| written.eq_ignore_ascii_case(text))
}

/// Whether one directive has overwritten what another read, as in `10:00-11:00` or `13:00 AM`.
fn has_lost_a_field(parts: &BrokenDownTime, text: &str, format: &str) -> bool {
    if sets_a_field_twice(format) {
        return !is_written_as(parts, text, format);
    }
    let overrules_the_hour = parts.meridiem().is_some() && directives(format).any(|letter| b"HRTk".contains(&letter));
    if !overrules_the_hour || is_written_as(parts, text, format) {
        return false;
    }
    let twelve_hours = format.replace("%T", "%R:%S").replace("%R", "%H:%M").replace("%H", "%I").replace("%k", "%l");
    BrokenDownTime::parse(twelve_hours, text).is_err()
}

fn sets_a_field_twice(format: &str) -> bool {
    let mut seen = 0;
    for letter in directives(format) {
        let fields = FIELDS_SET_BY[usize::from(letter)];
        if seen & fields != 0 {
            return true;
        }
        seen |= fields;
    }
    false
}

/// The letter of each directive, without its flags and width.
fn directives(format: &str) -> impl Iterator<Item = u8> {
    let mut bytes = format.bytes();
    std::iter::from_fn(move || {
        bytes.find(|byte| *byte == b'%')?;
        bytes.find(|byte| byte.is_ascii_alphabetic() || *byte == b'%')
    })
}

fn of_epoch(parts: &BrokenDownTime, seconds: Timestamp, text: &str) -> Option<Time> {
    let fraction = SignedDuration::from_nanos(parts.subsec_nanosecond().unwrap_or(0).into());
    // In `-0.5` only the text has the sign.
    let is_negative = seconds.as_second() < 0 || text.starts_with("-0");
    let instant = seconds.checked_add(if is_negative { -fraction } else { fraction }).ok()?;
    let offset = match parts.iana_time_zone() {
        Some(name) => zone(name)?.to_offset(instant),
        None => parts.offset().unwrap_or(Offset::UTC),
    };
    if !fits(parts.offset(), || offset) || !agrees(parts, offset.to_datetime(instant)) {
        return None;
    }
    Time::from_nanos(instant.as_nanosecond(), TimeKind::Zoned)
}

fn of_calendar(parts: &BrokenDownTime) -> Option<Time> {
    let is_only_a_clock = parts.hour().is_some() && !says_something_of_the_day(parts);
    let date = if is_only_a_clock { EPOCH } else { parts.to_date().ok()? };
    let civil = DateTime::from_parts(date, parts.to_time().ok()?);
    if !agrees(parts, civil) {
        return None;
    }
    let offset = match parts.iana_time_zone() {
        // With no day there is no telling whether it is summer.
        Some(name) if is_only_a_clock => Some(zone(name)?.to_fixed_offset().ok()?),
        Some(name) => Some(offset_at(civil, zone(name)?, parts.offset())?),
        None => parts.offset(),
    };
    if parts.offset().is_some_and(|stated| Some(stated) != offset) {
        return None;
    }
    let kind = match (offset, parts.hour()) {
        (Some(_), _) => TimeKind::Zoned,
        (None, Some(_)) => TimeKind::NoZone,
        (None, None) => TimeKind::Date,
    };
    let local = civil.duration_since(DateTime::from(EPOCH));
    let ahead = SignedDuration::from_secs(offset.unwrap_or(Offset::UTC).seconds().into());
    Time::from_nanos((local - ahead).as_nanos(), kind)
}

/// `None` for a time that the clocks skip, or that they show twice unless the `stated` offset says which.
fn offset_at(civil: DateTime, zone: TimeZone, stated: Option<Offset>) -> Option<Offset> {
    let conflict = if stated.is_some() { OffsetConflict::Reject } else { OffsetConflict::AlwaysTimeZone };
    let candidates = conflict.resolve(civil, stated.unwrap_or(Offset::UTC), zone).ok()?;
    candidates.unambiguous().ok().map(|zoned| zoned.offset())
}

fn says_something_of_the_day(parts: &BrokenDownTime) -> bool {
    let large = [parts.year(), parts.iso_week_year(), parts.day_of_year()];
    let small = [parts.month(), parts.day(), parts.iso_week(), parts.sunday_based_week(), parts.monday_based_week()];
    large.iter().any(Option::is_some) || small.iter().any(Option::is_some) || parts.weekday().is_some()
}

/// Whether each field that was read is true of `civil`, also those that it was not built from.
fn agrees(parts: &BrokenDownTime, civil: DateTime) -> bool {
    let week = |days_into_week: i8| ((civil.day_of_year() + 6 - i16::from(days_into_week)) / 7) as i8;
    fits(parts.year(), || civil.year())
        && fits(parts.month(), || civil.month())
        && fits(parts.day(), || civil.day())
        && fits(parts.day_of_year(), || civil.day_of_year())
        && fits(parts.weekday(), || civil.weekday())
        && fits(parts.iso_week_year(), || civil.iso_week_date().year())
        && fits(parts.iso_week(), || civil.iso_week_date().week())
        && fits(parts.sunday_based_week(), || week(civil.weekday().to_sunday_zero_offset()))
        && fits(parts.monday_based_week(), || week(civil.weekday().to_monday_zero_offset()))
        && fits(parts.meridiem(), || civil.time().into())
        && fits(parts.hour(), || civil.hour())
        && fits(parts.minute(), || civil.minute())
        && fits(parts.second(), || civil.second())
}

fn fits<T: PartialEq>(stated: Option<T>, actual: impl FnOnce() -> T) -> bool {
    stated.is_none_or(|stated| stated == actual())
}

#[cfg(test)]
mod tests {
    use super::Time;

    fn read(text: &str, format: &str) -> Option<String> {
        Time::parse_with(text, format).map(|time| time.to_string())
    }

    #[test]
    fn each_field_counts() {
        for (text, format, expected) in [
            ("09:30", "%H:%M", "1970-01-01T09:30:00"),
            ("09:30 PM", "%I:%M %p", "1970-01-01T21:30:00"),
            ("9:30 pm", "%H:%M %p", "1970-01-01T21:30:00"),
            ("21:30 PM", "%H:%M %p", "1970-01-01T21:30:00"),
            ("09:30 +0100", "%H:%M %z", "1970-01-01T08:30:00Z"),
            ("09:30 UTC", "%H:%M %Q", "1970-01-01T09:30:00Z"),
            ("2031-03-04 11:00 Europe/Paris", "%F %R %Q", "2031-03-04T10:00:00Z"),
            ("2031-07-04 11:00 Europe/Paris", "%F %R %:Q", "2031-07-04T09:00:00Z"),
            ("2031-07-04 11:00 +02:00", "%F %R %:Q", "2031-07-04T09:00:00Z"),
            ("2031-10-26 02:30 +0100 Europe/Paris", "%F %R %z %Q", "2031-10-26T01:30:00Z"),
            ("1.5", "%s%.f", "1970-01-01T00:00:01.5Z"),
            ("-0.5", "%s%.f", "1969-12-31T23:59:59.5Z"),
            ("60 +0100", "%s %z", "1970-01-01T00:01:00Z"),
            ("2031-02-03 034 05 05 06", "%F %j %U %W %V", "2031-02-03"),
            ("2031/log-2031-02-03", "%Y/log-%F", "2031-02-03"),
            ("31/12/9999", "%d/%m/%Y", "9999-12-31"),
        ] {
            assert_eq!(read(text, format).as_deref(), Some(expected), "{text}");
        }
    }

    #[test]
    fn no_field_is_dropped() {
        for (text, format) in [
            ("2031-03-04 11:00 Mars/Olympus", "%F %R %Q"),
            ("2031-03-04 11:00 +0500 Europe/Paris", "%F %R %z %Q"),
            ("2031-03-30 02:30 Europe/Paris", "%F %R %Q"),
            ("2031-10-26 02:30 Europe/Paris", "%F %R %Q"),
            ("11:00 Europe/Paris", "%R %Q"),
            ("60 Mars/Olympus", "%s %Q"),
            ("04/03/31", "%d/%m/%Y"),
            ("60 2031", "%s %Y"),
            ("Mon 09:30", "%a %R"),
            ("03-04 09:30", "%m-%d %R"),
            ("2031-02-03 100", "%F %j"),
            ("2031-02-03 20", "%F %V"),
            ("2031-02-03 PM", "%F %p"),
            ("13:00 AM", "%H:%M %p"),
            ("10:00-11:00", "%R-%R"),
            ("1950-02-03", "%C%y-%m-%d"),
        ] {
            assert_eq!(read(text, format), None, "{text}");
        }
    }

    #[test]
    fn a_number_that_lost_a_leading_zero_does_not_fit() {
        assert!(Time::parse_digits_with("1130", "%H%M").is_some());
        assert!(Time::parse_digits_with("130", "%H%M").is_none());
    }
}
