//! Reads chosen records of a text file a second time.

use std::io::{self, BufReader, Read};
use std::sync::Mutex;

use super::bytes::{self, Decoded, Stream};
use super::document::{Piece, Role};
use super::rows::Rows;
use super::syntax::{Chunk, Parsers, Syntax};
use super::{Context, Scratch, Sink};
use crate::batch::Locator;
use crate::error::{Code, Result};
use crate::store::Bytes;
use crate::sync::lock;

/// Records that lie close together come from one read.
const BUFFER_SIZE: usize = 4 << 10;

pub struct ExcerptReader<'r> {
    syntax: Syntax,
    source: Mutex<Source<'r>>,
}

struct Source<'r> {
    text: Text,
    /// How far the text has been read.
    at: u64,
    wanted: &'r [Locator],
}

enum Text {
    Stored(BufReader<Bytes>),
    /// Text that is compressed or in another encoding, and has to be read through.
    Decoded(BufReader<Stream>),
}

impl<'r> ExcerptReader<'r> {
    /// `wanted` is in file order.
    pub fn new(syntax: Syntax, stored: &Bytes, decoded: Decoded, wanted: &'r [Locator]) -> Self {
        let text = match decoded.stored_from {
            Some(start) => Text::Stored(BufReader::with_capacity(BUFFER_SIZE, stored.at(start))),
            None => Text::Decoded(BufReader::with_capacity(bytes::BUFFER_SIZE, decoded.text)),
        };
        ExcerptReader { syntax, source: Mutex::new(Source { text, at: 0, wanted }) }
    }

    pub fn drain(&self, context: &Context<'_>, scratch: &mut Scratch, sink: &mut Sink<'_>) -> Result<()> {
        let Scratch { buffer, arena } = scratch;
        let request = context.request;
        let mut parsers = Parsers::default();
        loop {
            let taken = lock(&self.source).take(buffer, request.chunk_size);
            let taken = taken.map_err(|cause| bytes::describe(context, &cause))?;
            if taken.is_empty() {
                return Ok(());
            }
            arena.reset();
            let piece = Piece { range: 0..buffer.len(), role: Role::Records, has_commas: false, is_open: false };
            let chunk = Chunk { bytes: buffer, is_last: false, pieces: vec![piece] };
            let mut rows = Rows::new(request, taken.len(), arena);
            let parsed = self.syntax.parse(&chunk, request, &mut parsers, &mut rows, arena);
            if parsed.is_err() || rows.positions.len() != taken.len() || context.interpret(&mut rows).is_err() {
                return Err(context.error(Code::Incomplete, 0, "it changed while it was being read"));
            }
            rows.positions.iter_mut().zip(taken).for_each(|(position, locator)| *position = locator.position);
            if !sink(&context.completed(rows))? {
                return Ok(());
            }
        }
    }
}

impl<'r> Source<'r> {
    /// Fills `buffer` with the next wanted records, each ending in a CRLF, up to about `size` bytes.
    fn take(&mut self, buffer: &mut Vec<u8>, size: usize) -> io::Result<&'r [Locator]> {
        let wanted = std::mem::take(&mut self.wanted);
        let mut count = 0;
        buffer.clear();
        while let Some(Locator { stretch, .. }) = wanted.get(count).filter(|_| buffer.len() < size) {
            let start = buffer.len();
            let end = start + stretch.length as usize;
            buffer.resize(end, 0);
            // A mere LF would join a CR at the end of a dump's last cell.
            buffer.extend(b"\r\n");
            self.text.read_after(stretch.start - self.at, &mut buffer[start..end])?;
            self.at = stretch.start + u64::from(stretch.length);
            count += 1;
        }
        self.wanted = &wanted[count..];
        Ok(&wanted[..count])
    }
}

impl Text {
    fn read_after(&mut self, gap: u64, record: &mut [u8]) -> io::Result<()> {
        match self {
            Text::Stored(file) => file.seek_relative(gap.cast_signed()).and_then(|()| file.read_exact(record)),
            Text::Decoded(text) => io::copy(&mut text.take(gap), &mut io::sink()).and_then(|_| text.read_exact(record)),
        }
    }
}
