//! Reads a text file on many threads: one at a time cuts a chunk, one at a time hashes, and all parse side by side.

use std::sync::Mutex;

use super::bytes::{self, Decoded, Hashed};
use super::chunks::{Chunker, Next, TOO_LONG};
use super::document::Cutter;
use super::partitions::Contradiction;
use super::rows::{Flaw, Rows};
use super::syntax::{Chunk, Parsers, Syntax};
use super::{Context, Format, Scratch, Sink, csv, lines};
use crate::error::{Code, Error, Result};
use crate::sync::{Turns, lock, lock_soon};

pub struct TextReader {
    pub syntax: Syntax,
    source: Mutex<Source>,
    /// If the text is stored as it is, chunks are hashed apart from the reading, and this is where it starts in the file.
    hashing: Option<Turns<(Hashed, u64)>>,
    progress: Turns<Progress>,
}

struct Source {
    chunker: Chunker,
    cutter: Cutter,
    chunks: u64,
    is_done: bool,
}

/// The totals of the chunks so far, which add to them in file order.
#[derive(Default)]
struct Progress {
    records: u64,
    lines: u64,
    failure: Option<Error>,
}

/// A chunk's number, and where in the text it starts.
struct Turn {
    number: u64,
    offset: u64,
}

enum Failure {
    InChunk(Flaw),
    InFile(Error),
}

impl TextReader {
    pub fn open(context: &Context<'_>, format: Format, decoded: Decoded, hashed: &Hashed) -> Result<TextReader> {
        let mut chunker = Chunker::new(decoded.text);
        let (syntax, lines) = read_start(context, format, &mut chunker)?;
        let cutter = Cutter::new(context.request.options.records.as_ref());
        Ok(TextReader {
            syntax,
            source: Mutex::new(Source { chunker, cutter, chunks: 0, is_done: false }),
            hashing: decoded.stored_from.map(|start| Turns::new((hashed.leave_to_caller(), start))),
            progress: Turns::new(Progress { lines, ..Progress::default() }),
        })
    }

    pub fn drain(&self, context: &Context<'_>, scratch: &mut Scratch, sink: &mut Sink<'_>) -> Result<()> {
        let (mut parsers, mut capacity) = (Parsers::default(), 0);
        let request = context.widened_request();
        while let Some((turn, chunk)) = self.cut(context, &mut scratch.buffer) {
            if let Some(hashing) = &self.hashing {
                let bytes = chunk.as_ref().map_or(&[][..], |chunk| chunk.bytes);
                hashing.take(turn.number, |(hashed, start)| hashed.catch_up(*start + turn.offset, bytes));
            }
            scratch.arena.reset();
            let mut rows = Rows::new(&request, capacity, &scratch.arena);
            let parsed = chunk.and_then(|chunk| {
                let parsed = self.syntax.parse(&chunk, &request, &mut parsers, &mut rows, &scratch.arena);
                parsed.map_err(Failure::InChunk)?;
                context.interpret(&mut rows).map_err(Failure::from)
            });
            capacity = rows.positions.len() * 33 / 32 + 1;
            let is_sound = self.place(context, turn, parsed, &mut rows);
            let wants_more = if is_sound { context.deliver(rows, sink) } else { Ok(false) };
            if !matches!(wants_more, Ok(true)) {
                lock(&self.source).is_done = true;
                return wants_more.map(drop);
            }
        }
        Ok(())
    }

    fn cut<'a>(&self, context: &Context<'_>, buffer: &'a mut Vec<u8>) -> Option<(Turn, Result<Chunk<'a>, Failure>)> {
        let mut source = lock_soon(&self.source);
        let Source { chunker, cutter, chunks, is_done: is_done @ false } = &mut *source else { return None };
        let turn = Turn { number: *chunks, offset: chunker.offset };
        let next = chunker.next(buffer, context.request.chunk_size, |bytes, end| self.syntax.cut(bytes, end, cutter));
        let chunk = match next {
            Next::Chunk(length, is_last, pieces) => Ok(Chunk { bytes: &buffer[..length], is_last, pieces }),
            Next::TooLong => Err(Failure::InChunk(Flaw { line: 1, cause: TOO_LONG.into(), is_cut: false })),
            Next::Failed(cause) => Err(Failure::InFile(bytes::describe(context, &cause))),
        };
        *is_done = !matches!(chunk, Ok(Chunk { is_last: false, .. }));
        *chunks += 1;
        Some((turn, chunk))
    }

    /// Waits for the chunks ahead to be counted, places the rows, and says whether all is sound so far.
    fn place(&self, context: &Context<'_>, turn: Turn, parsed: Result<(), Failure>, rows: &mut Rows<'_>) -> bool {
        let (records, lines, is_sound) = self.progress.take(turn.number, |progress| {
            let (records, lines) = (progress.records, progress.lines);
            if progress.failure.is_none() {
                progress.failure = parsed.err().map(|failure| failure.into_error(context, lines));
            }
            (progress.records, progress.lines) = (records + rows.records(), lines + rows.lines);
            (records, lines, progress.failure.is_none())
        });
        rows.place(context.number, records, lines, turn.offset);
        is_sound
    }

    pub fn finish(&self) -> Result<u64> {
        let progress = lock(&self.progress.shared);
        progress.failure.clone().map_or(Ok(progress.records), Err)
    }
}

impl From<Contradiction> for Failure {
    fn from(Contradiction { position, cause }: Contradiction) -> Failure {
        Failure::InChunk(Flaw { line: position.line, cause, is_cut: false })
    }
}

impl Failure {
    fn into_error(self, context: &Context<'_>, lines_before: u64) -> Error {
        match self {
            Failure::InFile(error) => error,
            Failure::InChunk(Flaw { line, cause, is_cut }) => {
                context.error(if is_cut { Code::Incomplete } else { Code::Unreadable }, lines_before + line, cause)
            }
        }
    }
}

/// Reads what stands ahead of the records, and gives the syntax and the number of lines passed.
pub fn read_start(context: &Context<'_>, format: Format, chunker: &mut Chunker) -> Result<(Syntax, u64)> {
    let mut lines = skip_lines(context, chunker)?;
    let syntax = match format {
        Format::JsonLines => Syntax::JsonLines,
        Format::Json => Syntax::Document,
        Format::Csv | Format::Tsv => Syntax::Csv(csv::read_header(context, format, chunker, &mut lines)?),
        Format::Text | Format::Parquet => Syntax::Lines,
    };
    Ok((syntax, lines))
}

/// Takes something from the start of the file, before its records are read.
pub fn take_start<T>(
    context: &Context<'_>,
    chunker: &mut Chunker,
    cut: impl FnMut(&[u8], bool) -> Option<(usize, T)>,
) -> Result<T> {
    match chunker.next(&mut Vec::new(), 4096, cut) {
        Next::Chunk(_, _, found) => Ok(found),
        Next::TooLong => Err(context.error(Code::Unreadable, 1, TOO_LONG)),
        Next::Failed(cause) => Err(bytes::describe(context, &cause)),
    }
}

fn skip_lines(context: &Context<'_>, chunker: &mut Chunker) -> Result<u64> {
    let count = context.request.options.skip_lines;
    let mut left = count;
    while left > 0 {
        left = take_start(context, chunker, |bytes, at_end| {
            let whole = if at_end { bytes } else { &bytes[..lines::last_end(bytes)?] };
            let (mut at, mut left) = (0, left);
            while left > 0 && at < whole.len() {
                (at, left) = (lines::after_end(whole, lines::end_of(whole, at)), left - 1);
            }
            Some((at, if at_end { 0 } else { left }))
        })?;
    }
    Ok(count)
}
