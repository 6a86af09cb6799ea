//! The strftime formats that fit a date or a time.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::value::Time;

/// A time of day, with what stands ahead of it. Other zones than these have names that mean several things.
static CLOCK: LazyLock<Regex> = LazyLock::new(|| {
    let time = r"[0-9]{1,2}:[0-9]{2}(?<seconds>:[0-9]{2}(?<fraction>\.[0-9]+)?)?(?:(?<gap> ?)(?<noon>[aApP][mM]))?";
    let zone = r"(?:(?<space> ?)(?<zone>[-+][0-9]{2}:?[0-9]{2}|UTC|GMT|Z|[A-Z][a-z]+/[A-Za-z_/]+))?";
    Regex::new(&format!("(?<ahead>^|[^0-9]){time}{zone}")).expect("the pattern is fixed")
});
/// A directive that the clock has become, a number, or a word.
static TOKEN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("%[.:]?[A-Za-z]|[0-9]+|[A-Za-z]+").expect("the pattern is fixed"));

const WEEKDAYS: [&str; 7] = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];

/// There are two if either the day or the month may come first, and then in that order.
pub fn fitting(text: &str) -> Vec<String> {
    let with_clock = CLOCK.replace(text, clock_format);
    let has_month_name =
        TOKEN.find_iter(&with_clock).any(|token| matches!(word_format(token.as_str()), Some("%b" | "%B")));
    let starts_with_year =
        TOKEN.find(&with_clock).is_some_and(|token| token.as_str().parse::<u16>().is_ok() && token.len() == 4);
    let orders: &[&[&str]] = match (has_month_name, starts_with_year) {
        (true, _) => &[&["%d", "%y"]],
        (false, true) => &[&["%m", "%d"]],
        (false, false) => &[&["%d", "%m", "%y"], &["%m", "%d", "%y"]],
    };
    let mut formats: Vec<String> = orders.iter().filter_map(|order| format_of(&with_clock, order)).collect();
    formats.dedup();
    formats.retain(|format| Time::parse_with(text, format).is_some() && !format.contains(['\'', '`']));
    formats
}

fn clock_format(clock: &Captures<'_>) -> String {
    let part = |name| clock.name(name).map_or("", |found| found.as_str());
    let if_there = |name, format| if part(name).is_empty() { "" } else { format };
    let hour = if part("noon").is_empty() { "%H" } else { "%I" };
    let zone = match part("zone") {
        own @ ("" | "Z") => own,
        offset if offset.contains(':') => "%:z",
        offset if offset.starts_with(['-', '+']) => "%z",
        _ => "%Q",
    };
    let seconds = [if_there("seconds", ":%S"), if_there("fraction", "%.f")].concat();
    [part("ahead"), hour, ":%M", &seconds, part("gap"), if_there("noon", "%p"), part("space"), zone].concat()
}

/// Gives the short numbers the directives of `order`, one after the other.
fn format_of(text: &str, order: &[&'static str]) -> Option<String> {
    let mut order = order.iter().copied();
    let mut format = String::new();
    let mut end = 0;
    for token in TOKEN.find_iter(text) {
        let written = token.as_str();
        let is_number = written.starts_with(|first: char| first.is_ascii_digit());
        let directive = match written.len() {
            _ if written.starts_with('%') || matches!(written, "T" | "Z" | "at") => written,
            _ if !is_number => word_format(written)?,
            1 | 2 => order.next()?,
            4 => "%Y",
            8 if written.starts_with("19") || written.starts_with("20") => "%Y%m%d",
            _ => return None,
        };
        format.extend([&text[end..token.start()], directive]);
        end = token.end();
    }
    format.push_str(&text[end..]);
    (end > 0).then_some(format)
}

/// Any word may be a month. Whether it is shows when the format is tried.
fn word_format(word: &str) -> Option<&'static str> {
    if word.len() < 3 || !word.bytes().all(|byte| byte.is_ascii_alphabetic()) {
        return None;
    }
    let is_weekday = WEEKDAYS.iter().any(|day| word[..3].eq_ignore_ascii_case(day));
    Some(match (is_weekday, word.len()) {
        (true, 3) => "%a",
        (true, _) => "%A",
        (false, 3) => "%b",
        (false, _) => "%B",
    })
}

#[cfg(test)]
mod tests {
    use super::fitting;

    #[test]
    fn each_spelling_gets_its_formats() {
        for (text, formats) in [
            ("14 Mar 2031", "%d %b %Y"),
            ("March 4, 2031", "%B %d, %Y"),
            ("04-MAR-31", "%d-%b-%y"),
            ("14/03/2031", "%d/%m/%Y"),
            ("3/14/31 9:30 PM", "%m/%d/%y %I:%M %p"),
            ("01.02.2031", "%d.%m.%Y|%m.%d.%Y"),
            ("2031.3.4", "%Y.%m.%d"),
            ("20310304", "%Y%m%d"),
            ("2031年9月1日", "%Y年%m月%d日"),
            ("Mon, 03 Mar 2031 10:00:00 GMT", "%a, %d %b %Y %H:%M:%S %Q"),
            ("Mon Mar  3 10:00:00 2031", "%a %b  %d %H:%M:%S %Y"),
            ("03/Mar/2031:10:00:00 +0100", "%d/%b/%Y:%H:%M:%S %z"),
            ("2031-03-04 11:00:00.5 Europe/Paris", "%Y-%m-%d %H:%M:%S%.f %Q"),
            ("9:30", "%H:%M"),
            ("10:00:00+02:00", "%H:%M:%S%:z"),
            ("2031-03-02 09:00:00 PST", ""),
            ("3rd March 2031", ""),
            ("31/31/2031", ""),
            ("12.5%", ""),
        ] {
            assert_eq!(fitting(text).join("|"), formats, "{text}");
        }
    }
}
