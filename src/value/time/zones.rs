//! Zones by their names, such as `Europe/Paris`.

use std::sync::LazyLock;

use jiff::fmt::temporal::DateTimeParser;
use jiff::tz::{Disambiguation, TimeZone, TimeZoneDatabase};

use super::{Time, TimeKind};

/// The system's database would let a verdict depend on the machine.
static ZONES: LazyLock<TimeZoneDatabase> = LazyLock::new(TimeZoneDatabase::bundled);

pub fn zone(name: &str) -> Option<TimeZone> {
    ZONES.get(name).ok().filter(|zone| !zone.is_unknown())
}

/// Reads `2031-03-04T11:00+01:00[Europe/Paris]`. An offset must be the zone's, and is needed where the clocks repeat.
#[cold]
pub fn parse_bracketed(text: &str) -> Option<Time> {
    let parser = DateTimeParser::new().disambiguation(Disambiguation::Reject);
    let zoned = parser.parse_zoned_datetime_with(&ZONES, text.trim_ascii()).ok()?;
    if zoned.time_zone().is_unknown() {
        return None;
    }
    Time::from_nanos(zoned.timestamp().as_nanosecond(), TimeKind::Zoned)
}
