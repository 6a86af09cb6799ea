//! Records from JSON Lines, and from the pieces of a JSON document.

use super::bytes::ENCODING_ADVICE;
use super::document::{Piece, Role};
use super::rows::{Flaw, Rows};
use super::{Request, lines};
use crate::batch::Digest;
use crate::json::{Malformed, Parser, Query, Shapes, structure};
use crate::value::{Arena, Step, Value};

pub fn parse_lines<'a>(
    text: &'a str,
    request: &Request<'a>,
    shapes: &mut Shapes,
    rows: &mut Rows<'a>,
    arena: &'a Arena,
) -> Result<(), Flaw> {
    let mut reader =
        RecordReader::new(Parser::new(text, false, shapes, request.projection, arena), request, rows, arena);
    while reader.parser.at < text.len() {
        let start = reader.parser.at;
        if let Err(cause) = reader.line() {
            reader.parser.at = lines::end_of(text.as_bytes(), start);
            match cause {
                Malformed::End => return Err(reader.rows.flaw("it ends inside a record", true)),
                _ if cause.is_limit() => return Err(reader.rows.flaw(cause, false)),
                _ => reader.reject(explain(cause, &text[start..reader.parser.at]))?,
            }
        }
        reader.parser.at = lines::after_end(text.as_bytes(), reader.parser.at);
        reader.rows.lines += 1;
    }
    reader.rows.columns = reader.parser.columns.finish();
    Ok(())
}

fn explain(cause: Malformed, line: &str) -> String {
    match line.trim() {
        _ if line.contains('\0') => format!("{cause}; {ENCODING_ADVICE}"),
        "{" | "[" => "a value goes on past its line; for JSON that spans lines, set `input.format: json`".into(),
        _ => cause.to_string(),
    }
}

/// The records that `input.records` picks. A path to a single place means the items of its list, or its one object.
fn select<'a>(query: &'a Query, whole: Value<'a>, arena: &'a Arena) -> Option<&'a [Value<'a>]> {
    let is_one_place = || query.as_path().is_some_and(|path| !path.0.contains(&Step::All));
    match query.select_if_present(whole, arena)? {
        object @ [Value::Object(_)] => Some(object),
        [Value::List(items)] if is_one_place() => Some(items),
        [_] if is_one_place() => None,
        nodes => Some(nodes),
    }
}

pub fn parse_pieces<'a>(
    text: &'a str,
    pieces: &[Piece],
    request: &Request<'a>,
    shapes: &mut Shapes,
    rows: &mut Rows<'a>,
    arena: &'a Arena,
) -> Result<(), Flaw> {
    let mut reader =
        RecordReader::new(Parser::new(text, true, shapes, request.projection, arena), request, rows, arena);
    for piece in pieces {
        if let Err(cause) = reader.read(piece) {
            reader.count_lines_to(reader.parser.at);
            return Err(reader.flaw_in_document(cause, piece));
        }
    }
    reader.count_lines_to(text.len());
    reader.rows.columns = reader.parser.columns.finish();
    Ok(())
}

/// The parser holds the columns while a chunk is read.
struct RecordReader<'a, 'r> {
    text: &'a str,
    parser: Parser<'a, 'r>,
    request: &'r Request<'a>,
    rows: &'r mut Rows<'a>,
    arena: &'a Arena,
    /// How far the line ends of a document have been counted.
    counted: usize,
}

impl<'a, 'r> RecordReader<'a, 'r> {
    fn new(mut parser: Parser<'a, 'r>, request: &'r Request<'a>, rows: &'r mut Rows<'a>, arena: &'a Arena) -> Self {
        parser.columns = rows.collector(request);
        RecordReader { text: parser.text, parser, request, rows, arena, counted: 0 }
    }

    #[inline(always)]
    fn line(&mut self) -> Result<(), Malformed> {
        if self.is_at_line_end() {
            return Ok(());
        }
        let start = self.parser.at;
        match &self.request.options.records {
            None => {
                self.parser.record()?;
                if !self.is_at_line_end() {
                    return Err(Malformed::Trailing);
                }
                self.accept(start);
                Ok(())
            }
            Some(query) => {
                let whole = self.parser.whole()?;
                if !self.is_at_line_end() {
                    return Err(Malformed::Trailing);
                }
                let records = select(query, whole, self.arena).ok_or(Malformed::NoRecords)?;
                self.push_all(records);
                Ok(())
            }
        }
    }

    #[inline(always)]
    fn is_at_line_end(&mut self) -> bool {
        self.parser.skip_space();
        matches!(self.parser.peek(), None | Some(b'\n' | b'\r'))
    }

    /// Keeps the record that the parser has read, from `start` on, into the columns.
    #[inline(always)]
    fn accept(&mut self, start: usize) {
        self.rows.start_record();
        if self.request.projection.has_digest() {
            let span = start..self.parser.at;
            let holes = self.parser.undigested.iter().cloned();
            let digest = Digest::default().absorb_around(self.text.as_bytes(), span.clone(), holes);
            self.rows.trace(digest, span);
        }
    }

    fn reject(&mut self, cause: impl ToString) -> Result<(), Flaw> {
        self.parser.columns.truncate(self.rows.positions.len());
        self.rows.reject(cause, self.request)
    }

    fn push_all(&mut self, records: &[Value<'a>]) {
        for record in records {
            self.rows.start_record();
            self.request.projection.push(*record, &mut self.parser.columns, self.arena);
        }
    }

    fn count_lines_to(&mut self, at: usize) {
        let end = at.max(self.counted);
        self.rows.lines += lines::count_ends(&self.text.as_bytes()[self.counted..end]);
        self.counted = end;
    }

    fn flaw_in_document(&self, cause: Malformed, piece: &Piece) -> Flaw {
        match cause {
            Malformed::End if piece.is_open => self.rows.flaw("it ends inside the JSON document", true),
            Malformed::End => self.rows.flaw(Malformed::Value, false),
            Malformed::Trailing => self
                .rows
                .flaw("more follows the top-level array; for one array a line, set `input.format: jsonl`", false),
            _ if self.text.contains('\0') => self.rows.flaw(format!("{cause}; {ENCODING_ADVICE}"), false),
            _ => self.rows.flaw(cause, false),
        }
    }

    fn read(&mut self, piece: &Piece) -> Result<(), Malformed> {
        self.parser.text = &self.text[..piece.range.end];
        self.parser.at = piece.range.start;
        match piece.role {
            Role::Flaw(cause) => return Err(cause),
            Role::NoRecords => return self.reject_document(piece.range.start),
            Role::Records | Role::MemberValues | Role::Queried | Role::Skipped => {}
        }

        self.parser.skip_space();
        let mut more = piece.has_commas || self.parser.peek().is_some();
        while more {
            self.count_lines_to(self.parser.at);
            self.value(piece)?;
            self.parser.skip_space();
            more = self.parser.peek().is_some();
            if more && piece.has_commas {
                self.parser.expect(b',', Malformed::Separator)?;
                self.parser.skip_space();
            }
        }
        Ok(())
    }

    fn value(&mut self, piece: &Piece) -> Result<(), Malformed> {
        let start = self.parser.at;
        match (piece.role, &self.request.options.records) {
            (Role::Records, _) => match self.parser.record() {
                Ok(()) => self.accept(start),
                Err(cause) => self.pass_over(start, cause, piece)?,
            },
            (Role::MemberValues, _) => {
                let Value::Object(members) = self.parser.whole()? else { return Ok(()) };
                let records: Vec<Value<'a>> = members.iter().map(|(_, value)| *value).collect();
                self.push_all(&records);
            }
            (Role::Queried, Some(query)) => {
                let whole = self.parser.whole()?;
                match select(query, whole, self.arena) {
                    Some(records) => self.push_all(records),
                    None => self.reject_document(self.parser.at)?,
                }
            }
            (Role::Queried, None) | (Role::Skipped | Role::NoRecords | Role::Flaw(_), _) => self.parser.skip()?,
        }
        Ok(())
    }

    /// Notes a document in which `input.records` finds no list. One that streams is known to be such only at its `end`.
    fn reject_document(&mut self, end: usize) -> Result<(), Malformed> {
        self.count_lines_to(end);
        self.reject(Malformed::NoRecords).map_err(|_| Malformed::NoRecords)
    }

    /// Notes a malformed record and moves on to the next, if that is wanted and can be found.
    fn pass_over(&mut self, start: usize, cause: Malformed, piece: &Piece) -> Result<(), Malformed> {
        if cause.is_limit() || cause == Malformed::End && piece.is_open {
            return Err(cause);
        }
        let rest = &self.parser.text.as_bytes()[start..];
        let separator = if piece.has_commas { b',' } else { b'\n' };
        let found = structure::boundaries(rest, separator, true);
        let end = match found.separator {
            Some(end) => end,
            // It is the piece's last record.
            None if found.closer.is_none() && !piece.is_open => rest.len(),
            None => return Err(cause),
        };
        self.reject(cause).map_err(|_| cause)?;
        self.parser.at = start + end;
        Ok(())
    }
}
