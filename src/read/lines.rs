//! Line ends (LF, CRLF and CR), and the text format, in which each line is a record.

use super::Request;
use super::rows::Rows;
use crate::value::{Arena, Value};

/// Where the last whole line ends. A CR at the very end may yet turn out to be a CRLF.
pub fn last_end(bytes: &[u8]) -> Option<usize> {
    let settled = bytes.strip_suffix(b"\r").unwrap_or(bytes);
    memchr::memrchr2(b'\n', b'\r', settled).map(|at| at + 1)
}

/// Where the next line starts, given the place of a line end or the end of the text.
#[inline(always)]
pub fn after_end(bytes: &[u8], at: usize) -> usize {
    match bytes.get(at) {
        Some(b'\r') if bytes.get(at + 1) == Some(&b'\n') => at + 2,
        Some(_) => at + 1,
        None => at,
    }
}

/// Where the line that holds `at` ends.
pub fn end_of(bytes: &[u8], at: usize) -> usize {
    memchr::memchr2(b'\n', b'\r', &bytes[at..]).map_or(bytes.len(), |offset| at + offset)
}

pub fn count_ends(bytes: &[u8]) -> u64 {
    let lone_returns = memchr::memchr_iter(b'\r', bytes).filter(|at| bytes.get(at + 1) != Some(&b'\n'));
    (memchr::memchr_iter(b'\n', bytes).count() + lone_returns.count()) as u64
}

pub fn parse<'a>(text: &'a str, request: &Request<'_>, rows: &mut Rows<'a>, arena: &'a Arena) {
    let mut columns = rows.collector(request);
    let mut start = 0;
    while start < text.len() {
        let end = end_of(text.as_bytes(), start);
        let record = Value::Object(arena.alloc([("line", Value::Text(&text[start..end]))]));
        rows.start_record();
        request.projection.push(record, &mut columns, arena);
        rows.lines += 1;
        start = after_end(text.as_bytes(), end);
    }
    rows.columns = columns.finish();
}
