//! Bytes to rows. Any number of threads can drain one file, and a first reading checks and hashes every byte.

mod ahead;
mod bytes;
mod cells;
mod chunks;
mod csv;
mod document;
mod excerpts;
mod hashing;
mod json;
mod lines;
mod numbers;
mod options;
mod parquet;
mod partitions;
mod rows;
mod syntax;
mod text;
mod typing;

pub use cells::{CellRules, CellType};
pub use numbers::Marks;
pub use options::{Format, ReadOptions};
pub use rows::Rows;

use self::hashing::Hashed;
use self::partitions::{Contradiction, Partitions};
use self::typing::Typing;
use crate::artifact::DataFile;
use crate::batch::{Header, Locator, Projection};
use crate::digest::{FileDigest, Hash};
use crate::error::{Code, Error, Result};
use crate::value::Arena;

/// What to read from the files of one input.
#[derive(Clone, Copy)]
pub struct Request<'r> {
    pub options: &'r ReadOptions,
    pub projection: &'r Projection,
    /// Whether a malformed record is handed on as such, instead of ending the run.
    pub keeps_malformed: bool,
    pub chunk_size: usize,
    /// Whether a zstd file may get a thread of its own.
    pub has_spare_thread: bool,
    /// For a second reading: the only records to give, in the order of their positions. Nothing is hashed then.
    pub only: Option<&'r [Locator]>,
}

impl<'r> Request<'r> {
    /// A first reading on one thread, in which a malformed record ends the run.
    pub fn new(options: &'r ReadOptions, projection: &'r Projection, chunk_size: usize) -> Self {
        Request { options, projection, keeps_malformed: false, chunk_size, has_spare_thread: false, only: None }
    }
}

/// One thread's buffers, which it reuses from chunk to chunk.
#[derive(Default)]
pub struct Scratch {
    buffer: Vec<u8>,
    arena: Arena,
}

/// Takes the rows of a chunk, and says whether it wants more.
pub type Sink<'s> = dyn FnMut(&Rows<'_>) -> Result<bool> + 's;

/// A file that is being read.
pub struct Reader<'r> {
    context: Context<'r>,
    hashed: Hashed,
    kind: Kind<'r>,
}

enum Kind<'r> {
    Text(Box<text::TextReader>),
    Excerpts(Box<excerpts::ExcerptReader<'r>>),
    Parquet(Box<parquet::ParquetReader>),
}

/// What every part of a reader knows about its file.
struct Context<'r> {
    request: &'r Request<'r>,
    file: &'r DataFile,
    number: u32,
    partitions: Partitions,
    /// The request's projection and, after its columns, those that may contradict a partition folder.
    widened: Option<Projection>,
    /// Cells need none, since they are typed as they are read.
    typing: Option<Typing<'r>>,
}

impl<'r> Context<'r> {
    /// This file's part of `Request::only`.
    fn only(&self) -> Option<&'r [Locator]> {
        let all = self.request.only?;
        let [start, end] = [0, 1].map(|more| all.partition_point(|only| only.position.file < self.number + more));
        Some(&all[start..end])
    }

    /// The request as the parsers are to see it.
    fn widened_request(&self) -> Request<'_> {
        Request { projection: self.widened.as_ref().unwrap_or(self.request.projection), ..*self.request }
    }

    /// Asks for the columns that may contradict a partition folder, unless a first reading has checked them.
    fn watch_partitions(&mut self, header: Option<&Header>) {
        if self.request.only.is_none() {
            self.widened = self.partitions.watch(header, self.request.projection);
        }
    }

    fn open(&mut self, hashed: &Hashed) -> Result<Kind<'r>> {
        let (format, compression) = self.request.options.format_of(self.file)?;
        if !format.has_cells() {
            self.typing = Typing::new(&self.request.options.cells);
        }
        let source = self.file.location.open(&self.file.stamp)?;
        if format == Format::Parquet {
            return Ok(Kind::Parquet(Box::new(parquet::ParquetReader::open(self, source, compression, hashed)?)));
        }
        let decoded = |stored| {
            let decoded = bytes::decoded(stored, compression, self.request.options.encoding);
            decoded.map_err(|cause| bytes::describe(self, &cause))
        };
        if let Some(only) = self.only() {
            let mut start = chunks::Preamble::new(decoded(source.clone().stream())?.text);
            let (syntax, text) = (text::read_start(self, format, &mut start)?.0, decoded(source.clone().stream())?);
            return Ok(Kind::Excerpts(Box::new(excerpts::ExcerptReader::new(syntax, &source, text, only))));
        }
        let is_large = source.size() > self.request.chunk_size as u64;
        let mut decoded = decoded(hashed.wrap(source.clone().stream()))?;
        if compression == bytes::Compression::Zstd && self.request.has_spare_thread && is_large {
            decoded.text =
                Box::new(ahead::ReadAhead::new(decoded.text).map_err(|cause| bytes::describe(self, &cause))?);
        }
        let reader = text::TextReader::open(self, format, source, decoded, hashed)?;
        self.watch_partitions(reader.syntax.header().as_ref());
        Ok(Kind::Text(Box::new(reader)))
    }

    /// An error at a line of the file, or at the file if `line` is 0.
    fn error(&self, code: Code, line: u64, cause: impl std::fmt::Display) -> Error {
        let line = if line > 0 { format!(":{line}") } else { String::new() };
        code.because(format!("{}{line}: {cause}", self.file.location))
    }

    /// Gives the parsed values their declared types, and holds them against the partition folders.
    fn interpret(&self, rows: &mut Rows<'_>) -> Result<(), Contradiction> {
        if let Some(typing) = &self.typing {
            typing.apply(rows, self.widened_request().projection);
        }
        let contradiction = self.partitions.first_contradiction(rows, &self.request.options.cells);
        let asked_for = self.request.projection.paths().len();
        rows.columns.truncate(asked_for);
        rows.numeric.truncate(asked_for);
        contradiction.map_or(Ok(()), Err)
    }

    fn deliver<'a>(&'a self, mut rows: Rows<'a>, sink: &mut Sink<'_>) -> Result<bool> {
        self.partitions.add_fields(&mut rows, self.request);
        sink(&rows)
    }
}

impl<'r> Reader<'r> {
    /// `number` is the file's number in the positions of its rows.
    pub fn open(file: &'r DataFile, number: u32, hashes: &[Hash], request: &'r Request<'r>) -> Result<Reader<'r>> {
        let partitions = Partitions::new(file.partitions());
        let mut context = Context { request, file, number, partitions, widened: None, typing: None };
        let hashed = Hashed::new(hashes);
        let kind = context.open(&hashed).or_else(|error| file.confirm_unchanged().and(Err(error)))?;
        Ok(Reader { context, hashed, kind })
    }

    /// Hands chunks to `sink` until none is left. The first fault in the file is kept for `finish`.
    pub fn drain(&self, scratch: &mut Scratch, sink: &mut Sink<'_>) -> Result<()> {
        match &self.kind {
            Kind::Text(reader) => reader.drain(&self.context, scratch, sink),
            Kind::Excerpts(reader) => reader.drain(&self.context, scratch, sink),
            Kind::Parquet(reader) => reader.drain(&self.context, scratch, sink),
        }
    }

    /// How many records there were and what was hashed, once every thread has left `drain`.
    pub fn finish(&self) -> Result<(u64, FileDigest)> {
        // A file that changed may have looked like anything, so that cause comes first.
        self.context.file.confirm_unchanged()?;
        let records = match &self.kind {
            Kind::Text(reader) => reader.finish(),
            Kind::Excerpts(_) => Ok(0),
            Kind::Parquet(reader) => reader.finish(),
        }?;
        Ok((records, self.hashed.digest(&self.context.file.name)))
    }

    /// The columns, in a format that states them.
    pub fn header(&self) -> Option<Header> {
        let mut header = match &self.kind {
            Kind::Text(reader) => reader.syntax.header()?,
            Kind::Excerpts(_) => return None,
            Kind::Parquet(reader) => reader.header(),
        };
        if let Some(typing) = &self.context.typing {
            typing.restate(&mut header);
        }
        self.context.partitions.add_columns(&mut header);
        Some(header)
    }

    pub fn bytes_read(&self) -> u64 {
        self.hashed.count()
    }
}
