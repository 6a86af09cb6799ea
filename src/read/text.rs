//! Reads a text file on many threads: one at a time cuts a chunk, and all parse side by side.

use std::sync::{Condvar, Mutex, PoisonError};

use super::bytes::{self, ENCODING_ADVICE, Stream};
use super::chunks::{Chunker, Next, TOO_LONG};
use super::document::{Cutter, Piece};
use super::rows::{Flaw, Rows};
use super::{Context, Format, Scratch, Sink, csv, json, lines};
use crate::error::{Code, Error, Result};
use crate::json::Shapes;
use crate::sync::lock;
use crate::value::Arena;

const POLLS: usize = 1_000;

pub struct TextReader {
    syntax: Syntax,
    source: Mutex<Source>,
    progress: Mutex<Progress>,
    turn_changed: Condvar,
}

enum Syntax {
    Lines,
    JsonLines,
    Document,
    Csv(csv::Table),
}

struct Source {
    chunker: Chunker,
    cutter: Cutter,
    chunks: u64,
    is_done: bool,
}

/// The totals of the chunks before `turn`. Chunks add to them in file order.
#[derive(Default)]
struct Progress {
    turn: u64,
    records: u64,
    lines: u64,
    failure: Option<Error>,
}

/// A chunk's text, whether the file ends with it, and its pieces if it is part of a document.
struct Chunk<'a> {
    bytes: &'a [u8],
    is_last: bool,
    pieces: Vec<Piece>,
}

enum Failure {
    InChunk(Flaw),
    InFile(Error),
}

impl TextReader {
    pub fn open(context: &Context<'_>, format: Format, stream: Stream) -> Result<TextReader> {
        let mut chunker = Chunker::new(stream);
        let mut lines = skip_lines(context, &mut chunker)?;
        let syntax = match format {
            Format::JsonLines => Syntax::JsonLines,
            Format::Json => Syntax::Document,
            Format::Csv | Format::Tsv => Syntax::Csv(csv::read_header(context, format, &mut chunker, &mut lines)?),
            Format::Text | Format::Parquet => Syntax::Lines,
        };
        let cutter = Cutter::new(context.request.options.records.as_ref());
        Ok(TextReader {
            syntax,
            source: Mutex::new(Source { chunker, cutter, chunks: 0, is_done: false }),
            progress: Mutex::new(Progress { lines, ..Progress::default() }),
            turn_changed: Condvar::new(),
        })
    }

    pub fn drain(&self, context: &Context<'_>, scratch: &mut Scratch, sink: &mut Sink<'_>) -> Result<()> {
        let (mut shapes, mut capacity) = (Shapes::default(), 0);
        while let Some((number, chunk)) = self.cut(context, &mut scratch.buffer) {
            scratch.arena.reset();
            let mut rows = Rows::new(context.request.projection.paths().len(), capacity);
            let parsed = chunk.and_then(|chunk| {
                self.parse(context, &chunk, &mut shapes, &mut rows, &scratch.arena).map_err(Failure::InChunk)
            });
            capacity = rows.positions.len() * 9 / 8;
            let is_sound = self.take_turn(context, number, parsed, &mut rows);
            let wants_more = if is_sound { context.deliver(rows, &scratch.arena, sink) } else { Ok(false) };
            if !matches!(wants_more, Ok(true)) {
                lock(&self.source).is_done = true;
                return wants_more.map(drop);
            }
        }
        Ok(())
    }

    fn cut<'a>(&self, context: &Context<'_>, buffer: &'a mut Vec<u8>) -> Option<(u64, Result<Chunk<'a>, Failure>)> {
        let mut source = soon(|| self.source.try_lock().ok()).unwrap_or_else(|| lock(&self.source));
        let Source { chunker, cutter, chunks, is_done: is_done @ false } = &mut *source else { return None };
        let next = chunker.next(buffer, context.request.chunk_size, |bytes, at_end| match &self.syntax {
            Syntax::Document => cutter.cut(bytes, at_end),
            _ if at_end => Some((bytes.len(), Vec::new())),
            Syntax::Csv(table) => csv::last_row_end(bytes, table.delimiter).map(|end| (end, Vec::new())),
            Syntax::Lines | Syntax::JsonLines => lines::last_end(bytes).map(|end| (end, Vec::new())),
        });
        let chunk = match next {
            Next::Chunk(length, is_last, pieces) => Ok(Chunk { bytes: &buffer[..length], is_last, pieces }),
            Next::TooLong => Err(Failure::InChunk(Flaw { line: 1, cause: TOO_LONG.into(), is_cut: false })),
            Next::Failed(cause) => Err(Failure::InFile(bytes::describe(context, &cause))),
        };
        *is_done = !matches!(chunk, Ok(Chunk { is_last: false, .. }));
        *chunks += 1;
        Some((*chunks - 1, chunk))
    }

    fn parse<'a>(
        &'a self,
        context: &Context<'a>,
        chunk: &Chunk<'a>,
        shapes: &mut Shapes,
        rows: &mut Rows<'a>,
        arena: &'a Arena,
    ) -> Result<(), Flaw> {
        let (text, request) = (as_text(chunk.bytes, chunk.is_last)?, context.request);
        match &self.syntax {
            Syntax::JsonLines => json::parse_lines(text, request, shapes, rows, arena),
            Syntax::Document => json::parse_pieces(text, &chunk.pieces, request, shapes, rows, arena),
            Syntax::Csv(table) => table.parse(text, request, rows, arena),
            Syntax::Lines => {
                lines::parse(text, request, rows, arena);
                Ok(())
            }
        }
    }

    /// Waits for the chunks ahead to be counted, places the rows, and says whether all is sound so far.
    fn take_turn(&self, context: &Context<'_>, number: u64, parsed: Result<(), Failure>, rows: &mut Rows<'_>) -> bool {
        soon(|| (lock(&self.progress).turn == number).then_some(()));
        let waited = self.turn_changed.wait_while(lock(&self.progress), |progress| progress.turn != number);
        let mut progress = waited.unwrap_or_else(PoisonError::into_inner);
        let (records, lines) = (progress.records, progress.lines);
        if progress.failure.is_none() {
            progress.failure = parsed.err().map(|failure| match failure {
                Failure::InFile(error) => error,
                Failure::InChunk(Flaw { line, cause, is_cut: true }) => {
                    context.error(Code::Incomplete, lines + line, cause)
                }
                Failure::InChunk(Flaw { line, cause, .. }) => context.error(Code::Unreadable, lines + line, cause),
            });
        }
        (progress.turn, progress.records, progress.lines) = (number + 1, records + rows.records(), lines + rows.lines);
        let is_sound = progress.failure.is_none();
        drop(progress);
        self.turn_changed.notify_all();
        rows.place(context.number, records, lines);
        is_sound
    }

    pub fn header(&self) -> Vec<&str> {
        if let Syntax::Csv(table) = &self.syntax {
            table.names.iter().map(String::as_str).collect()
        } else {
            Vec::new()
        }
    }

    pub fn finish(&self) -> Result<u64> {
        let progress = lock(&self.progress);
        progress.failure.clone().map_or(Ok(progress.records), Err)
    }
}

/// Polls for a while before the caller goes to sleep. A wait here is shorter than a chunk, and
/// waking a core that has gone idle takes longer than that, above all in a virtual machine.
fn soon<T>(mut attempt: impl FnMut() -> Option<T>) -> Option<T> {
    (0..POLLS).find_map(|_| {
        attempt().or_else(|| {
            (0..16).for_each(|_| std::hint::spin_loop());
            std::thread::yield_now();
            None
        })
    })
}

pub fn as_text(bytes: &[u8], is_last: bool) -> Result<&str, Flaw> {
    simdutf8::compat::from_utf8(bytes).map_err(|error| {
        let line = lines::count_ends(&bytes[..error.valid_up_to()]) + 1;
        match error.error_len() {
            _ if bytes.starts_with(b"\x1f\x8b") || bytes.starts_with(b"\x28\xb5\x2f\xfd") => Flaw {
                line,
                cause: "it is compressed; give it the ending .gz or .zst, or unpack it first".into(),
                is_cut: false,
            },
            None if is_last => {
                Flaw { line, cause: format!("it ends inside a character; {ENCODING_ADVICE}"), is_cut: true }
            }
            _ => Flaw { line, cause: format!("the text is not UTF-8; {ENCODING_ADVICE}"), is_cut: false },
        }
    })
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
