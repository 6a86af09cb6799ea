//! The lines at the end of a text that `skip_footer` leaves out.
//!
//! A file that was cut has lost its footer, and its last records stand in that place. So a footer has to differ from a
//! record, in each format that can show that.

use std::ops::Range;

use super::rows::Flaw;
use super::syntax::Syntax;
use super::{ReadOptions, lines};
use crate::json::{self, Malformed, Shapes};
use crate::value::{Arena, Value};

/// The lines that are not blank, from the last to the first.
pub fn filled_lines(bytes: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let mut rest = bytes;
    std::iter::from_fn(move || {
        // A tab may be a delimiter, and so a row of empty cells.
        let last = rest.iter().rposition(|byte| !b" \r\n".contains(byte))?;
        let start = memchr::memrchr2(b'\n', b'\r', &rest[..last]).map_or(0, |end| end + 1);
        rest = &rest[..start];
        Some(start..lines::end_of(bytes, last))
    })
}

/// Where the last `count` lines that are not blank begin, if there are so many.
pub fn start(bytes: &[u8], count: u64) -> Option<usize> {
    match count.checked_sub(1) {
        None => Some(bytes.len()),
        Some(later) => filled_lines(bytes).nth(later.try_into().ok()?).map(|line| line.start),
    }
}

/// The part of a text that is no footer whatever follows, and is not the line that a footer is held against.
pub fn settled(bytes: &[u8], count: u64) -> &[u8] {
    if count == 0 { bytes } else { &bytes[..start(bytes, count.saturating_add(1)).unwrap_or(0)] }
}

/// The last chunk of a file, without its footer.
pub fn strip<'t>(text: &'t str, syntax: &Syntax, options: &ReadOptions) -> Result<&'t str, Flaw> {
    let bytes = text.as_bytes();
    let cut_at = |at: usize, cause: &str| Flaw {
        line: lines::count_ends(&bytes[..at]) + 1,
        cause: cause.to_owned(),
        is_cut: true,
    };
    let Some(start) = start(bytes, options.skip_footer) else {
        return Err(cut_at(bytes.len(), "it ends here, with fewer lines than `input.skip_footer` leaves out"));
    };
    if could_be_record(text, start, syntax, options) {
        return Err(cut_at(
            start,
            "`input.skip_footer` would leave out this line, which looks like a record, so the footer may be cut off; \
             if the footer is shorter, lower the setting; if this line belongs to it, leave it out with `when` instead",
        ));
    }
    Ok(&text[..start])
}

/// Whether the line at `start` could be a record, or what a cut has left of one.
pub fn could_be_record(text: &str, start: usize, syntax: &Syntax, options: &ReadOptions) -> bool {
    let end = lines::end_of(text.as_bytes(), start);
    let line = &text[start..end];
    match syntax {
        Syntax::Csv(table) => table.could_be_record(line, end < text.len(), options),
        Syntax::JsonLines | Syntax::Document => {
            let above = filled_lines(&text.as_bytes()[..start]).next().unwrap_or_default();
            could_be_json_record(line, &text[above])
        }
        // Any line is a record, so there is no telling.
        Syntax::Lines => false,
    }
}

/// JSON is a footer only if it is an object that shares no name with the line above.
fn could_be_json_record(line: &str, above: &str) -> bool {
    let arena = Arena::new();
    let parse = |text| json::parse(text, &mut Shapes::default(), &arena);
    match (parse(line), parse(above)) {
        (Ok(Value::Object(own)), Ok(Value::Object(others))) => {
            own.is_empty() || own.iter().any(|(name, _)| others.iter().any(|(other, _)| name == other))
        }
        (Ok(_) | Err(Malformed::End), _) => true,
        (Err(_), _) => line.trim_start().starts_with('{'),
    }
}
