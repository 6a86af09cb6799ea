//! The text formats: where each can be cut, and which parser reads a chunk of it.

use super::bytes::{ENCODING_ADVICE, packing_advice};
use super::document::{Cutter, Piece};
use super::rows::{Flaw, Rows};
use super::{Request, csv, footer, json, lines};
use crate::batch::Header;
use crate::json::Shapes;
use crate::value::Arena;

pub enum Syntax {
    Lines,
    JsonLines,
    Document,
    Csv(csv::Table),
}

/// A chunk's text, whether the file ends with it, and its pieces if it is part of a document.
pub struct Chunk<'a> {
    pub bytes: &'a [u8],
    pub is_last: bool,
    pub pieces: Vec<Piece>,
}

/// What one thread keeps from chunk to chunk of a file.
#[derive(Default)]
pub struct Parsers {
    shapes: Shapes,
    grid: csv::Grid,
}

impl Syntax {
    /// Where the whole records in `bytes` end, if there are any. The last chunk gets all of the footer.
    pub fn cut(&self, bytes: &[u8], at_end: bool, footer: u64, cutter: &mut Cutter) -> Option<(usize, Vec<Piece>)> {
        if !at_end {
            return self.cut_records(footer::settled(bytes, footer), false, cutter);
        }
        let body = &bytes[..footer::start(bytes, footer).unwrap_or(0)];
        let (end, pieces) = self.cut_records(body, true, cutter)?;
        Some((if end == body.len() { bytes.len() } else { end }, pieces))
    }

    fn cut_records(&self, bytes: &[u8], at_end: bool, cutter: &mut Cutter) -> Option<(usize, Vec<Piece>)> {
        let end = match self {
            Syntax::Document => return cutter.cut(bytes, at_end),
            _ if at_end => bytes.len(),
            Syntax::Csv(table) => csv::last_row_end(bytes, table.dialect)?,
            Syntax::Lines | Syntax::JsonLines => lines::last_end(bytes)?,
        };
        Some((end, Vec::new()))
    }

    pub fn parse<'a>(
        &'a self,
        chunk: &Chunk<'a>,
        request: &Request<'a>,
        parsers: &mut Parsers,
        rows: &mut Rows<'a>,
        arena: &'a Arena,
    ) -> Result<(), Flaw> {
        let mut text = as_text(chunk.bytes, chunk.is_last)?;
        if chunk.is_last && request.options.skip_footer > 0 {
            text = footer::strip(text, self, request.options)?;
        }
        match self {
            Syntax::JsonLines => json::parse_lines(text, request, &mut parsers.shapes, rows, arena),
            Syntax::Document => json::parse_pieces(text, &chunk.pieces, request, &mut parsers.shapes, rows, arena),
            Syntax::Csv(table) => table.parse(text, request, &mut parsers.grid, rows, arena),
            Syntax::Lines => {
                lines::parse(text, request, rows, arena);
                Ok(())
            }
        }
    }

    pub fn header(&self) -> Option<Header> {
        let Syntax::Csv(table) = self else { return None };
        let mut header = Header::default();
        table.names.iter().for_each(|name| header.add_untyped(name));
        Some(header).filter(|header| !header.columns.is_empty())
    }
}

pub fn as_text(bytes: &[u8], is_last: bool) -> Result<&str, Flaw> {
    simdutf8::compat::from_utf8(bytes).map_err(|error| {
        let line = lines::count_ends(&bytes[..error.valid_up_to()]) + 1;
        match error.error_len() {
            _ if let Some(advice) = packing_advice(bytes) => Flaw { line: 1, cause: advice.into(), is_cut: false },
            None if is_last => {
                Flaw { line, cause: format!("it ends inside a character; {ENCODING_ADVICE}"), is_cut: true }
            }
            _ => Flaw { line, cause: format!("the text is not UTF-8; {ENCODING_ADVICE}"), is_cut: false },
        }
    })
}
