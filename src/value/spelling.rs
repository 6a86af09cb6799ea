//! Spots text that spells a quantity, a date, a time or a null, so that an error can name the setting which reads it.

use std::sync::LazyLock;

use regex::RegexSet;

use super::compare::{cell_number, is_code};
use super::{Fault, Number};

const NULL_WORDS: [&str; 8] = ["na", "n/a", "#n/a", "null", "none", "nil", "\\n", "-"];
#[rustfmt::skip]
const TOTAL_WORDS: [&str; 20] = [
    "all", "gesamt", "grand total", "razem", "subtotal", "sum", "suma", "summa", "summe", "toplam", "totaal", "total",
    "totale", "totals", "totalt", "totaux", "итого", "合計", "合计", "합계",
];
const MONTHS: &str = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec";
const MONTH_ENDINGS: &str = "uary|ruary|ch|il|e|y|ust|t|tember|ober|ember";
const WEEKDAYS: &str = "(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*";
/// The units that may follow their digits with no space. After a space, any short word counts as one.
const UNITS: &str = "[nuµμm]?s|secs?|mins?|hrs?|h|d|w|mo|y|yrs?|[kKMGTP]i?[Bb]|k|bn|[kKMG]?(?:bps|Hz|Wh?)|[kmc]?m|\
    [km]?g|m?[lL]|lbs?|oz|ft|in|mi|px|pt|x|°[CF]?";
const CURRENCIES: &str = "USD|EUR|GBP|JPY|CHF|CAD|AUD|CNY|INR|BRL";

/// A longer text spells nothing.
pub const MAX_LENGTH: usize = 64;
/// From this length on, hex digits are a hash and digits after a `+` are a phone number.
const ID_LENGTH: usize = 7;

/// The first pattern that matches names the fault.
static SPELLINGS: LazyLock<(RegexSet, Vec<Fault>)> = LazyLock::new(|| {
    let patterns = patterns();
    let anchored = patterns.iter().map(|(pattern, _)| format!("^(?:{pattern})$"));
    let set = RegexSet::new(anchored).expect("the patterns are fixed");
    (set, patterns.iter().map(|(_, fault)| *fault).collect())
});

fn patterns() -> Vec<(String, Fault)> {
    let month = format!(r"(?i-u:(?:{MONTHS})(?:{MONTH_ENDINGS})?\.?)");
    let day = "[0-9]{1,2}(?:st|nd|rd|th)?";
    let dates = [
        "[0-9]{1,2}[/.-][0-9]{1,2}[/.-][0-9]{4}|[0-9]{1,2}/[0-9]{1,2}/[0-9]{2}|[0-9]{1,2}/[0-9]{4}".to_owned(),
        "[0-9]{4}[/-][0-9]{1,2}[/-][0-9]{1,2}|[0-3][0-9]-[0-3][0-9]-[0-9]{2}|Q[1-4][ /-][0-9]{4}".to_owned(),
        "[0-9]{4}[年년] ?[0-9]{1,2}[月월](?: ?[0-9]{1,2}[日일])?".to_owned(),
        format!("{day}[ ./-]*{month}(?:[ ,/-]*[0-9]{{2,4}})?|[0-9]{{4}}[ /-]{month}(?:[ /-]{day})?"),
        format!("{month}[ /-]+(?:{day}(?:[ ,/-]+[0-9]{{2,4}})?|[0-9]{{4}})"),
    ];
    let date = format!("(?:(?i-u:{WEEKDAYS}),? +)?(?:{})(?:(?:,? +|T|:)[0-9]{{1,2}}:.*)?", dates.join("|"));
    let clock = "[0-9]{1,3}:[0-9]{2}(?::[0-9]{2}(?:[.,][0-9]+)?)?";
    let noon = r"[aApP]\.?[mM]\.?";
    let zone = "(?:[A-Z]{1,5})?(?:[-+][0-9:]{1,5})?|[A-Z][a-z]+/[A-Za-z_/]+";

    let sign = "[-+−]?";
    let digits = "(?:[0-9]+(?:[.,'’][0-9]+|[ \u{a0}\u{202f}][0-9]{3})*|[.,][0-9]+)";
    let space = "[ \u{a0}\u{202f}]";
    let currency = format!(r"(?:[A-Z]{{0,3}}\p{{Sc}}{space}?|(?:{CURRENCIES}){space})");
    let unit = format!(
        r"(?:{space}?(?:\p{{Sc}}|{CURRENCIES}|{UNITS})|{space}(?:[a-zµ]{{1,12}}|[A-Z]{{1,3}}))(?:/[a-z]{{1,6}})?"
    );
    let amount = format!("{sign}{currency}{sign}{digits}(?:{unit})?|{sign}(?:{digits}{unit}{space}?)+");
    let durations = "-?[0-9]+ days?,? [-+]?[0-9:.]+|P(?:[0-9.]+[YMWD])+(?:T(?:[0-9.]+[HMS])+)?|PT(?:[0-9.]+[HMS])+";
    vec![
        (date, Fault::DateSpelling),
        (format!("(?:{clock}(?: ?{noon})?|[0-9]{{1,2}} ?{noon}) ?(?:{zone})"), Fault::ClockSpelling),
        (format!("{sign}{digits}{space}?[%‰]"), Fault::Percentage),
        (format!(r"{amount}|\((?:{amount}|{digits})\)"), Fault::Unit),
        (format!("[<>≤≥~]=? ?{digits}|[0-9]{{1,3}}/[0-9]{{1,4}}|{durations}"), Fault::Unit),
        (format!("{sign}{digits}"), Fault::Separators),
    ]
}

pub fn is_null_word(text: &str) -> bool {
    NULL_WORDS.iter().any(|word| text.trim_ascii().eq_ignore_ascii_case(word))
}

pub fn is_total_word(text: &str) -> bool {
    TOTAL_WORDS.contains(&&*text.trim().trim_end_matches(':').to_lowercase())
}

/// A plain number. Codes such as `007` are left out.
pub fn of_number(text: &str) -> Option<Fault> {
    let is_number = Number::from_cell(text).is_some_and(Number::is_finite);
    let is_signed = || text.starts_with('+') && (text.len() <= ID_LENGTH || text.contains('.'));
    (is_number && (!is_code(text) || is_signed())).then_some(Fault::NumberAsText)
}

/// A quantity, date or time that takes a setting to read.
pub fn of_local(text: &str) -> Option<Fault> {
    let text = text.trim();
    if text.len() > MAX_LENGTH || is_plain_id(text) || is_iso_clock(text) || Number::from_cell(text).is_some() {
        return None;
    }
    let (patterns, faults) = &*SPELLINGS;
    if !patterns.is_match(text) {
        return None;
    }
    patterns.matches(text).iter().next().map(|index| faults[index])
}

/// `70B` and `CAD100` are amounts beside others of their kind, and may be names beside anything else.
pub fn may_be_amount(text: &str) -> bool {
    let before_factor = text.strip_suffix(['K', 'M', 'B', 'G', 'T']);
    let after_currency = || CURRENCIES.split('|').find_map(|code| text.strip_prefix(code));
    before_factor.or_else(after_currency).and_then(cell_number).is_some_and(Number::is_finite)
}

/// Spares most names and ids the patterns.
fn is_plain_id(text: &str) -> bool {
    let has_digit = text.bytes().any(|byte| byte.is_ascii_digit());
    let is_hash = text.len() >= ID_LENGTH && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    !has_digit || is_hash || has_id_prefix(text)
}

/// As `req-17` and `A1003` have. Only a month, a quarter and a duration start like that too.
fn has_id_prefix(text: &str) -> bool {
    let length = text.bytes().take_while(u8::is_ascii_alphabetic).count();
    let (prefix, rest) = text.split_at(length);
    let is_joined = rest.starts_with(|next: char| next == '-' || next == '_' || next.is_ascii_digit());
    let starts_as_month =
        |start: &[u8]| MONTHS.as_bytes().chunks(4).any(|month| month[..3].eq_ignore_ascii_case(start));
    is_joined && !matches!(prefix, "" | "Q" | "P" | "PT") && !prefix.as_bytes().get(..3).is_some_and(starts_as_month)
}

/// `09:30` and `09:30:00.5` have one width and no zone, so their code points are in the order of time.
fn is_iso_clock(text: &str) -> bool {
    let has_only_digits_and_marks = text.bytes().all(|byte| byte.is_ascii_digit() || b":.".contains(&byte));
    has_only_digits_and_marks && text.find(':') == Some(2)
}

#[cfg(test)]
mod tests {
    use super::{Fault, of_local, of_number};

    fn spelling(text: &str) -> Option<Fault> {
        of_number(text).or_else(|| of_local(text))
    }

    #[test]
    fn quantities_dates_and_times_are_spotted() {
        let spellings = [
            (Fault::NumberAsText, "10|-1.5| 9 |1e3|+5"),
            (Fault::Percentage, "12.5%|9 %|-1,5%|.5%"),
            (Fault::Unit, "$1,200.00|-$5|$-5|1.200,00 €|USD 12|12 USD|R$ 9|(5.00)|250ms|1.5 GB|1h30m|3 days|9 km/h"),
            (Fault::Unit, "10 days 01:00:00|PT10M|10/100|<10"),
            (Fault::Separators, "25,649  |1,5|1.234.567|1 234|1'234.50|1.10.2|−5"),
            (Fault::ClockSpelling, "9:30|10:00 EST|09:30 PM|9am|10:00:00+02:00|100:00:00"),
            (
                Fault::DateSpelling,
                "2031年9月1日|03/02/2031|3 March 2031|Mar 3, 2031|March 2031|03/2031|Jan-31|3-Mar|Q1 2031",
            ),
            (Fault::DateSpelling, "2031-03-02 09:00:00 PST|Mon, 03 Mar 2031 10:00:00 GMT|03/Mar/2031:10:00:00 +0000"),
        ];
        for (fault, texts) in spellings {
            for text in texts.split('|') {
                assert_eq!(spelling(text), Some(fault), "{text}");
            }
        }
    }

    #[test]
    fn names_and_ids_are_not() {
        let texts = "April|req-001|0a3f9c|19bb07|123456d|0e11|007|+15551234567|A-1003|J7|555-1234|2031-03|2031-W05|\
            09:30|09:30:00.5|221 Baker Street|Mark 2|2031-03-02_run1|v2|nan|3M|1B|CAD001|123e4567-e89b-12d3-a456-426614174000";
        for text in texts.split('|') {
            assert_eq!(spelling(text), None, "{text}");
        }
    }
}
