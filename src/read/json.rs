//! Records from JSON Lines, and from the pieces of a JSON document.

use super::bytes::ENCODING_ADVICE;
use super::document::{Piece, Role};
use super::rows::{Flaw, Rows};
use super::{Request, lines};
use crate::batch::Projection;
use crate::json::{Malformed, Parser, Query, Shapes, structure};
use crate::value::{Arena, Step, Value};

pub fn parse_lines<'a>(
    text: &'a str,
    request: &Request<'a>,
    shapes: &mut Shapes,
    rows: &mut Rows<'a>,
    arena: &'a Arena,
) -> Result<(), Flaw> {
    let mut parser = Parser::new(text, false, shapes, request.projection, arena);
    while parser.at < text.len() {
        let start = parser.at;
        if let Err(cause) = parse_line(&mut parser, request, rows, arena) {
            parser.at = lines::end_of(text.as_bytes(), start);
            match cause {
                Malformed::End => return Err(rows.flaw("it ends inside a record", true)),
                _ if cause.is_limit() => return Err(rows.flaw(cause, false)),
                _ => rows.reject(explain(cause, &text[start..parser.at]), request)?,
            }
        }
        parser.at = lines::after_end(text.as_bytes(), parser.at);
        rows.lines += 1;
    }
    Ok(())
}

#[inline(always)]
fn parse_line<'a>(
    parser: &mut Parser<'a, '_>,
    request: &Request<'a>,
    rows: &mut Rows<'a>,
    arena: &'a Arena,
) -> Result<(), Malformed> {
    let at_line_end = |parser: &mut Parser<'a, '_>| {
        parser.skip_space();
        matches!(parser.peek(), None | Some(b'\n' | b'\r'))
    };
    if at_line_end(parser) {
        return Ok(());
    }
    match &request.options.records {
        None => {
            parser.record()?;
            at_line_end(parser).then(|| rows.push(&parser.row)).ok_or(Malformed::Trailing)
        }
        Some(query) => {
            let whole = parser.whole()?;
            at_line_end(parser).then(|| push_all(select(query, whole, arena), request, rows)).ok_or(Malformed::Trailing)
        }
    }
}

fn explain(cause: Malformed, line: &str) -> String {
    match line.trim() {
        _ if line.contains('\0') => format!("{cause}; {ENCODING_ADVICE}"),
        "{" | "[" => "a value goes on past its line; for JSON that spans lines, set `input.format: json`".into(),
        _ => cause.to_string(),
    }
}

/// The records that `input.records` picks. A path to a single list means that list's items.
fn select<'a>(query: &'a Query, whole: Value<'a>, arena: &'a Arena) -> &'a [Value<'a>] {
    match query.select(whole, arena) {
        [Value::List(items)] if query.as_path().is_some_and(|path| !path.0.contains(&Step::All)) => items,
        nodes => nodes,
    }
}

fn push_all<'a>(records: &[Value<'a>], request: &Request<'_>, rows: &mut Rows<'a>) {
    let mut row = vec![Value::Missing; rows.columns.len()];
    for record in records {
        request.projection.spread(Projection::ROOT, *record, &mut |column, value| row[column] = value);
        rows.push(&row);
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
    let parser = Parser::new(text, true, shapes, request.projection, arena);
    let mut reader = PieceReader { text, parser, request, rows, arena, counted: 0 };
    for piece in pieces {
        if let Err(cause) = reader.read(piece) {
            reader.count_lines_to(reader.parser.at);
            return Err(match cause {
                Malformed::End if piece.is_open => reader.rows.flaw("it ends inside the JSON document", true),
                Malformed::End => reader.rows.flaw(Malformed::Value, false),
                Malformed::Trailing => reader
                    .rows
                    .flaw("more follows the top-level array; for one array a line, set `input.format: jsonl`", false),
                _ if text.contains('\0') => reader.rows.flaw(format!("{cause}; {ENCODING_ADVICE}"), false),
                _ => reader.rows.flaw(cause, false),
            });
        }
    }
    reader.count_lines_to(text.len());
    Ok(())
}

struct PieceReader<'a, 'r> {
    text: &'a str,
    parser: Parser<'a, 'r>,
    request: &'r Request<'a>,
    rows: &'r mut Rows<'a>,
    arena: &'a Arena,
    /// How far line ends have been counted.
    counted: usize,
}

impl PieceReader<'_, '_> {
    fn count_lines_to(&mut self, at: usize) {
        self.rows.lines += lines::count_ends(&self.text.as_bytes()[self.counted..at.max(self.counted)]);
        self.counted = at.max(self.counted);
    }

    fn read(&mut self, piece: &Piece) -> Result<(), Malformed> {
        (self.parser.text, self.parser.at) = (&self.text[..piece.range.end], piece.range.start);
        if let Role::Flaw(cause) = piece.role {
            return Err(cause);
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
                Ok(()) => self.rows.push(&self.parser.row),
                Err(cause) => self.pass_over(start, cause, piece)?,
            },
            (Role::MemberValues, _) => {
                let Value::Object(members) = self.parser.whole()? else { return Ok(()) };
                push_all(&members.iter().map(|(_, value)| *value).collect::<Vec<_>>(), self.request, self.rows);
            }
            (Role::Queried, Some(query)) => {
                push_all(select(query, self.parser.whole()?, self.arena), self.request, self.rows)
            }
            _ => self.parser.skip()?,
        }
        Ok(())
    }

    /// Notes a malformed record and moves on to the next, if that is wanted and can be found.
    fn pass_over(&mut self, start: usize, cause: Malformed, piece: &Piece) -> Result<(), Malformed> {
        if cause.is_limit() || cause == Malformed::End && piece.is_open {
            return Err(cause);
        }
        let rest = &self.parser.text.as_bytes()[start..];
        let found = structure::boundaries(rest, if piece.has_commas { b',' } else { b'\n' }, true);
        let end = found.separator.or((found.closer.is_none() && !piece.is_open).then_some(rest.len())).ok_or(cause)?;
        self.rows.reject(cause, self.request).map_err(|_| cause)?;
        self.parser.at = start + end;
        Ok(())
    }
}
