//! Reads a text file on many threads. All read, hash and parse side by side, and take turns only to cut and to count.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use super::bytes::Decoded;
use super::chunks::{self, Block, Cut, Preamble, Remainder, Sequential, TOO_LONG};
use super::document::{Cutter, Piece};
use super::hashing::Hashed;
use super::partitions::Contradiction;
use super::rows::{Flaw, Rows};
use super::syntax::{Chunk, Parsers, Syntax};
use super::{Context, Format, Scratch, Sink, csv, lines};
use crate::error::{Code, Error, Result};
use crate::store::Bytes;
use crate::sync::{Turns, lock, lock_soon};

pub struct TextReader {
    pub syntax: Syntax,
    skip_footer: u64,
    source: Source,
    next_block: AtomicU64,
    /// Once it is set, no thread takes another block.
    is_done: AtomicBool,
    cutting: Turns<Cutting>,
    progress: Turns<Progress>,
}

enum Source {
    /// A local file that holds the text just as it is. Its records begin at `start`.
    Stored { file: Bytes, start: u64, hashed: Hashed },
    /// Text that is downloaded, unpacked or decoded, and is hashed on its way.
    Stream(Mutex<Sequential>),
}

struct Cutting {
    remainder: Remainder,
    cutter: Cutter,
    /// How the text ended, once a block has shown that. Later blocks add nothing, even if the file has grown since.
    end: Option<Result<()>>,
    is_over: bool,
}

/// The totals of the chunks so far, which add to them in file order.
#[derive(Default)]
struct Progress {
    records: u64,
    lines: u64,
    failure: Option<Error>,
}

/// What one block has come to.
struct Taken {
    number: u64,
    /// Where in the text its chunk starts.
    offset: u64,
    cut: Cut<Vec<Piece>>,
}

enum Failure {
    InChunk(Flaw),
    InFile(Error),
}

impl TextReader {
    pub fn open(
        context: &Context<'_>,
        format: Format,
        local_file: Option<Bytes>,
        decoded: Decoded,
        hashed: &Hashed,
    ) -> Result<TextReader> {
        let mut preamble = Preamble::new(decoded.text);
        let (syntax, lines) = read_start(context, format, &mut preamble)?;
        let mut remainder = preamble.remainder;
        let source = match (decoded.stored_from, local_file) {
            (Some(text_start), Some(file)) => {
                hashed.restart();
                remainder = Remainder::at(remainder.offset);
                Source::Stored { file, start: text_start + remainder.offset, hashed: hashed.clone() }
            }
            _ => Source::Stream(Mutex::new(preamble.text)),
        };
        let cutter = Cutter::new(context.request.options.records.as_ref());
        Ok(TextReader {
            syntax,
            skip_footer: context.request.options.skip_footer,
            source,
            next_block: AtomicU64::new(0),
            is_done: AtomicBool::new(false),
            cutting: Turns::new(Cutting { remainder, cutter, end: None, is_over: false }),
            progress: Turns::new(Progress { lines, ..Progress::default() }),
        })
    }

    pub fn drain(&self, context: &Context<'_>, scratch: &mut Scratch, sink: &mut Sink<'_>) -> Result<()> {
        let request = context.widened_request();
        let mut parsers = Parsers::default();
        let mut capacity = 0;
        while !self.is_done.load(Ordering::Relaxed) {
            let Taken { number, offset, cut } = self.take_block(context, &mut scratch.buffer);
            scratch.arena.reset();
            let mut rows = Rows::new(&request, capacity, &scratch.arena);
            let parsed = match cut {
                Cut::Chunk { range, is_last, found } => {
                    let chunk = Chunk { bytes: &scratch.buffer[range], is_last, pieces: found };
                    let parsed = self.syntax.parse(&chunk, &request, &mut parsers, &mut rows, &scratch.arena);
                    parsed.map_err(Failure::InChunk).and_then(|()| Ok(context.interpret(&mut rows)?))
                }
                Cut::NeedsMore => {
                    drop(self.progress.wait_for(number));
                    continue;
                }
                Cut::TooLong => Err(Failure::InChunk(Flaw { line: 1, cause: TOO_LONG.into(), is_cut: false })),
                Cut::Failed(error) => Err(Failure::InFile(error)),
            };
            capacity = rows.positions.len() * 33 / 32 + 1;
            let is_sound = self.place(context, number, offset, parsed, &mut rows);
            let wants_more = if is_sound { sink(&context.completed(rows)) } else { Ok(false) };
            if !matches!(wants_more, Ok(true)) {
                self.is_done.store(true, Ordering::Relaxed);
                return wants_more.map(drop);
            }
        }
        Ok(())
    }

    fn take_block(&self, context: &Context<'_>, buffer: &mut Vec<u8>) -> Taken {
        let size = context.request.chunk_size;
        match &self.source {
            Source::Stream(text) => {
                let mut text = lock_soon(text);
                let number = self.next_block.fetch_add(1, Ordering::Relaxed);
                let block = text.next_block(context, size, buffer);
                drop(text);
                self.cut(&mut self.cutting.wait_for(number), number, block, buffer)
            }
            Source::Stored { file, start, hashed } => {
                let number = self.next_block.fetch_add(1, Ordering::Relaxed);
                let offset = number.saturating_mul(size as u64);
                let mut block = chunks::read_block(context, file.at(offset), size, buffer);
                let prepared = hashed.prepare(offset, &buffer[block.range.clone()]);
                let mut cutting = self.cutting.wait_for(number);
                if cutting.end.is_none() {
                    hashed.append(&prepared);
                }
                block.range.start += start.saturating_sub(offset).min(block.range.len() as u64) as usize;
                self.cut(&mut cutting, number, block, buffer)
            }
        }
    }

    fn cut(&self, cutting: &mut Cutting, number: u64, mut block: Block, buffer: &mut Vec<u8>) -> Taken {
        let offset = cutting.remainder.offset;
        if cutting.is_over {
            return Taken { number, offset, cut: Cut::NeedsMore };
        }
        match &cutting.end {
            Some(end) => block = Block { range: 0..0, end: Some(end.clone()) },
            None => cutting.end.clone_from(&block.end),
        }
        let find_end = |bytes: &[u8], at_end| self.syntax.cut(bytes, at_end, self.skip_footer, &mut cutting.cutter);
        let cut = cutting.remainder.cut(buffer, block, find_end);
        if !matches!(cut, Cut::Chunk { is_last: false, .. } | Cut::NeedsMore) {
            cutting.is_over = true;
            self.is_done.store(true, Ordering::Relaxed);
        }
        Taken { number, offset, cut }
    }

    /// Waits for the chunks ahead to be counted, places the rows, and says whether all is sound so far.
    fn place(
        &self,
        context: &Context<'_>,
        number: u64,
        offset: u64,
        parsed: Result<(), Failure>,
        rows: &mut Rows<'_>,
    ) -> bool {
        let mut progress = self.progress.wait_for(number);
        let records_before = progress.records;
        let lines_before = progress.lines;
        progress.records += rows.records();
        progress.lines += rows.lines;
        if progress.failure.is_none() {
            progress.failure = parsed.err().map(|failure| failure.into_error(context, lines_before));
        }
        let is_sound = progress.failure.is_none();
        drop(progress);

        rows.place(context.number, records_before, lines_before, offset);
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
                let code = if is_cut { Code::Incomplete } else { Code::Unreadable };
                context.error(code, lines_before + line, cause)
            }
        }
    }
}

/// Reads what stands ahead of the records, and gives the syntax and the number of lines passed.
pub fn read_start(context: &Context<'_>, format: Format, preamble: &mut Preamble) -> Result<(Syntax, u64)> {
    let mut lines = skip_lines(context, preamble)?;
    let syntax = match format {
        Format::JsonLines => Syntax::JsonLines,
        Format::Json => Syntax::Document,
        Format::Csv | Format::Tsv => Syntax::Csv(csv::read_header(context, format, preamble, &mut lines)?),
        Format::Text => Syntax::Lines,
        Format::Parquet | Format::Arrow | Format::Avro | Format::Xlsx => {
            unreachable!("these have readers of their own")
        }
    };
    Ok((syntax, lines))
}

fn skip_lines(context: &Context<'_>, preamble: &mut Preamble) -> Result<u64> {
    let count = context.request.options.skip_lines;
    let mut left = count;
    while left > 0 {
        preamble.take(context, |bytes, at_end| {
            let whole_lines = if at_end { bytes } else { &bytes[..lines::last_end(bytes)?] };
            let mut end = 0;
            while left > 0 && end < whole_lines.len() {
                end = lines::after_end(whole_lines, lines::end_of(whole_lines, end));
                left -= 1;
            }
            if at_end {
                left = 0;
            }
            Some((end, ()))
        })?;
    }
    Ok(count)
}
