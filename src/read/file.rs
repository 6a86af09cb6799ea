//! Reads a file in any format. A first reading checks and hashes every byte.

use std::sync::Arc;

use super::ahead::ReadAhead;
use super::arrow::SequentialDecoder;
use super::binary::BinaryFile;
use super::bytes::{self, Compression, Decoded, Stream};
use super::chunks::Preamble;
use super::excerpts::ExcerptReader;
use super::hashing::{Hashed, HashingPass};
use super::parquet::{Overlay, ParquetReader};
use super::text::{self, TextReader};
use super::{Context, Format, Reader, Request, Scratch, Seekable, Sink, Totals, advice, ipc};
use crate::artifact::DataFile;
use crate::batch::Header;
use crate::digest::Hash;
use crate::error::{Code, Error, Result};
use crate::store::Bytes;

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
    Batches(Box<SequentialDecoder<'static>>, HashingPass),
    #[cfg(feature = "xlsx")]
    Sheet(Box<super::xlsx::SheetReader>, HashingPass),
}

impl<'r> FileReader<'r> {
    /// `number` is the file's number in the positions of its rows. A file with an `overlay` is Parquet.
    pub fn open(
        file: &'r DataFile,
        overlay: Option<Arc<dyn Overlay>>,
        number: u32,
        hashes: &[Hash],
        request: &'r Request<'r>,
    ) -> Result<FileReader<'r>> {
        let (format, compression) = match overlay {
            Some(_) => (Format::Parquet, Compression::None),
            None => request.options.format_of(file)?,
        };
        let has_cells = format.has_cells() || format == Format::Xlsx;
        let mut context = Context::new(request, file.location.to_string(), number, file.partitions(), has_cells);
        if overlay.is_some() {
            context.refuse_records_path()?;
        }
        let hashed = Hashed::new(hashes);
        let open = |stored| {
            if format.is_text() {
                let opened = Decoder::open_text(&mut context, stored, format, compression, &hashed);
                return opened.map_err(|error| advice::for_file(error, file, request.options));
            }
            let binary = binary_file(file, stored, format, compression)?;
            Decoder::open_binary(&mut context, binary, format, overlay, &hashed)
        };
        let decoder = unless_changed(file, file.location.open(&file.stamp).and_then(open))?;
        Ok(FileReader { file, context, hashed, decoder })
    }

    fn hash(&self, hashing: &HashingPass, scratch: &mut Scratch) -> Result<()> {
        hashing.join(&mut scratch.buffer).map_err(|cause| self.context.error(Code::Unreadable, 0, cause))
    }
}

/// A file that changed may have looked like anything, so that cause comes first.
fn unless_changed<T>(file: &DataFile, outcome: Result<T>) -> Result<T> {
    outcome.or_else(|error| file.confirm_unchanged().and(Err(error)))
}

impl<'r> Decoder<'r> {
    fn open_text(
        context: &mut Context<'r>,
        stored: Bytes,
        format: Format,
        compression: Compression,
        hashed: &Hashed,
    ) -> Result<Decoder<'r>> {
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

    fn open_binary(
        context: &mut Context<'r>,
        file: BinaryFile,
        format: Format,
        overlay: Option<Arc<dyn Overlay>>,
        hashed: &Hashed,
    ) -> Result<Decoder<'r>> {
        let hashing = HashingPass::new(file.bytes.clone(), hashed);
        Ok(match format {
            Format::Parquet => Decoder::Parquet(Box::new(ParquetReader::open(context, file, hashing, overlay)?)),
            Format::Arrow => Decoder::Batches(Box::new(ipc::open(context, &file)?), hashing),
            #[cfg(feature = "avro")]
            Format::Avro => Decoder::Batches(Box::new(super::avro::open(context, &file)?), hashing),
            #[cfg(feature = "xlsx")]
            Format::Xlsx => Decoder::Sheet(Box::new(super::xlsx::SheetReader::open(context, &file)?), hashing),
            _ => return Err(Error::not_built(&file.place, if format == Format::Avro { "avro" } else { "xlsx" })),
        })
    }
}

fn binary_file(file: &DataFile, bytes: Bytes, format: Format, compression: Compression) -> Result<BinaryFile> {
    let place = file.location.to_string();
    let format = match format {
        Format::Arrow => "Arrow",
        Format::Avro => "Avro",
        Format::Xlsx => "xlsx",
        _ => "Parquet",
    };
    if compression != Compression::None {
        let cause = format!("{format} inside a compressed file cannot be read in place; unpack it first");
        return Err(Code::Unreadable.because(format!("{place}: {cause}")));
    }
    Ok(BinaryFile { bytes, place, format })
}

impl Reader for FileReader<'_> {
    fn drain(&self, scratch: &mut Scratch, sink: &mut Sink<'_>) -> Result<()> {
        match &self.decoder {
            Decoder::Text(reader) => reader.drain(&self.context, scratch, sink),
            Decoder::Excerpts(reader) => unless_changed(self.file, reader.drain(&self.context, scratch, sink)),
            Decoder::Parquet(reader) => reader.drain(&self.context, scratch, sink),
            Decoder::Batches(decoder, hashing) => {
                decoder.drain(&self.context, scratch, sink);
                self.hash(hashing, scratch)
            }
            #[cfg(feature = "xlsx")]
            Decoder::Sheet(reader, hashing) => {
                unless_changed(self.file, reader.drain(&self.context, scratch, sink))?;
                self.hash(hashing, scratch)
            }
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
            Decoder::Batches(decoder, _) => decoder.finish()?,
            #[cfg(feature = "xlsx")]
            Decoder::Sheet(reader, _) => reader.records(),
        };
        Ok(Totals { records, digest: Some(self.hashed.digest(&self.file.name)), values: None })
    }

    fn header(&self) -> Option<Header> {
        let header = match &self.decoder {
            Decoder::Text(reader) => reader.syntax.header()?,
            Decoder::Excerpts(_) => return None,
            Decoder::Parquet(reader) => reader.header(),
            Decoder::Batches(decoder, _) => decoder.header(),
            #[cfg(feature = "xlsx")]
            Decoder::Sheet(reader, _) => reader.header()?,
        };
        Some(self.context.restated(header))
    }

    fn bytes_read(&self) -> u64 {
        self.hashed.count()
    }

    fn seekable(&self) -> Option<Box<dyn Seekable + '_>> {
        let Decoder::Parquet(reader) = &self.decoder else { return None };
        Some(reader.seekable(&self.context))
    }
}
