//! CSV in which no cell opens as a formula.

use csv::{QuoteStyle, WriterBuilder};

use crate::value::Arena;

/// In front of a cell, it keeps a spreadsheet from opening that as a formula.
pub const FORMULA_GUARD: u8 = b'\'';
/// Room for a typical line. A longer one is written in parts.
const LINE_SIZE: usize = 256;

pub fn starts_formula(text: &str) -> bool {
    text.trim_start().starts_with(['=', '+', '-', '@'])
}

pub fn guarded<'a>(text: &'a str, arena: &'a Arena) -> &'a str {
    if starts_formula(text) { arena.alloc_str(&format!("{}{text}", char::from(FORMULA_GUARD))) } else { text }
}

/// Some spreadsheets also split an unquoted cell at a semicolon or a tab.
fn hides_formula(cell: &str) -> bool {
    cell.bytes().enumerate().any(|(at, byte)| matches!(byte, b';' | b'\t') && starts_formula(&cell[at + 1..]))
}

/// Rows of cells that are guarded already.
pub fn csv_rows(rows: &[&[&str]]) -> Vec<u8> {
    let rows: Vec<(bool, &[&str])> =
        rows.iter().map(|row| (row.iter().any(|cell| hides_formula(cell)), *row)).collect();
    let mut out = Vec::new();
    for alike in rows.chunk_by(|one, next| one.0 == next.0) {
        let (hides_formula, _) = alike[0];
        let mut writer = WriterBuilder::new()
            .quote_style(if hides_formula { QuoteStyle::NonNumeric } else { QuoteStyle::Necessary })
            // The writer quotes each cell that holds its comment mark, and so each guarded cell.
            .comment(Some(FORMULA_GUARD))
            .buffer_capacity(LINE_SIZE * alike.len())
            .from_writer(&mut out);
        for (_, row) in alike {
            writer.write_record(*row).expect("CSV can be written to memory");
        }
    }
    out
}
