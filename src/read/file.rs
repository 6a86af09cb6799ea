//! Reads a file in any format. A first reading checks and hashes every byte.

use super::ahead::ReadAhead;
use super::bytes::{self, Compression, Decoded, Stream};
use super::chunks::Preamble;
use super::excerpts::ExcerptReader;
use super::hashing::Hashed;
use super::parquet::ParquetReader;
use super::text::{self, TextReader};
use super::{Context, Format, Reader, Request, Scratch, Seekable, Sink, Totals, advice};
use crate::artifact::DataFile;
use crate::batch::Header;
use crate::digest::Hash;
use crate::error::Result;

pub struct FileReader<'r> {
    file: &'r DataFile,
    context: Context<'r>,
    hashed: Hashed,
    decoder: Decoder<'r>,
}

enum Decoder<'r> {
    Text(Box<TextReader>),
    Excerpts(Box<ExcerptReader<'r>>),
    Parquet(Box<ParquetReader>),
}

impl<'r> FileReader<'r> {
    /// `number` is the file's number in the positions of its rows.
    pub fn open(file: &'r DataFile, number: u32, hashes: &[Hash], request: &'r Request<'r>) -> Result<FileReader<'r>> {
        let (format, compression) = request.options.format_of(file)?;
        let mut context =
            Context::new(request, file.location.to_string(), number, file.partitions(), format.has_cells());
        let hashed = Hashed::new(hashes);
        let decoder = unless_changed(file, Decoder::open(&mut context, file, format, compression, &hashed));
        let decoder = decoder.map_err(|error| advice::for_file(error, file, request.options))?;
        Ok(FileReader { file, context, hashed, decoder })
    }
}

/// A file that changed may have looked like anything, so that cause comes first.
fn unless_changed<T>(file: &DataFile, outcome: Result<T>) -> Result<T> {
    outcome.or_else(|error| file.confirm_unchanged().and(Err(error)))
}

impl<'r> Decoder<'r> {
    fn open(
        context: &mut Context<'r>,
        file: &DataFile,
        format: Format,
        compression: Compression,
        hashed: &Hashed,
    ) -> Result<Decoder<'r>> {
        let stored = file.location.open(&file.stamp)?;
        if format == Format::Parquet {
            return Ok(Decoder::Parquet(Box::new(ParquetReader::open(context, stored, compression, hashed)?)));
        }
        let decode = |stream: Stream| -> Result<Decoded> {
            let decoded = bytes::decoded(stream, compression, context.request.options.encoding);
            decoded.map_err(|cause| bytes::describe(context, &cause))
        };
        if let Some(only) = context.only() {
            let mut preamble = Preamble::new(decode(stored.clone().stream())?.text);
            let (syntax, _) = text::read_start(context, format, &mut preamble)?;
            let text = decode(stored.clone().stream())?;
            return Ok(Decoder::Excerpts(Box::new(ExcerptReader::new(syntax, &stored, text, only))));
        }
        let is_large = stored.size() > context.request.chunk_size as u64;
        // A download with a second reader would keep a temporary copy for it.
        let local_file = stored.is_local().then(|| stored.clone());
        let mut decoded = decode(hashed.wrap(stored.stream()))?;
        if compression == Compression::Zstd && context.request.has_spare_thread && is_large {
            let ahead = ReadAhead::new(decoded.text).map_err(|cause| bytes::describe(context, &cause))?;
            decoded.text = Box::new(ahead);
        }
        let reader = TextReader::open(context, format, local_file, decoded, hashed)?;
        context.watch_partitions(reader.syntax.header().as_ref());
        Ok(Decoder::Text(Box::new(reader)))
    }
}

impl Reader for FileReader<'_> {
    fn drain(&self, scratch: &mut Scratch, sink: &mut Sink<'_>) -> Result<()> {
        match &self.decoder {
            Decoder::Text(reader) => reader.drain(&self.context, scratch, sink),
            Decoder::Excerpts(reader) => unless_changed(self.file, reader.drain(&self.context, scratch, sink)),
            Decoder::Parquet(reader) => reader.drain(&self.context, scratch, sink),
        }
    }

    fn finish(&self) -> Result<Totals> {
        self.file.confirm_unchanged()?;
        let records = match &self.decoder {
            Decoder::Text(reader) => {
                reader.finish().map_err(|error| advice::for_file(error, self.file, self.context.request.options))?
            }
            Decoder::Excerpts(_) => 0,
            Decoder::Parquet(reader) => reader.finish()?,
        };
        Ok(Totals { records, digest: Some(self.hashed.digest(&self.file.name)) })
    }

    fn header(&self) -> Option<Header> {
        let header = match &self.decoder {
            Decoder::Text(reader) => reader.syntax.header()?,
            Decoder::Excerpts(_) => return None,
            Decoder::Parquet(reader) => reader.header(),
        };
        Some(self.context.restated(header))
    }

    fn bytes_read(&self) -> u64 {
        self.hashed.count()
    }

    fn seekable(&self) -> Option<Box<dyn Seekable + '_>> {
        match &self.decoder {
            Decoder::Parquet(reader) => Some(reader.seekable(&self.context)),
            Decoder::Text(_) | Decoder::Excerpts(_) => None,
        }
    }
}
