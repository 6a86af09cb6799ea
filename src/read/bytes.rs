//! The layers between stored bytes and UTF-8: decompression and decoding.

use std::io::{self, BufRead, BufReader, ErrorKind, Read};

use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8};

use super::Context;
use crate::error::{Code, Error};

pub type Stream = Box<dyn Read + Send>;

pub const ENCODING_ADVICE: &str = "if the file has another encoding, set `input.encoding` (such as latin1 or utf-16le)";
pub const BUFFER_SIZE: usize = 128 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Compression {
    None,
    Gzip,
    Zstd,
}

/// A file as UTF-8 with no byte-order mark.
pub struct Decoded {
    pub text: Stream,
    /// Where the text starts in the file, if it is stored just as it is.
    pub stored_from: Option<u64>,
}

/// UTF-8 itself passes through, and is checked later.
pub fn decoded(stored: Stream, compression: Compression, declared: Option<&'static Encoding>) -> io::Result<Decoded> {
    let buffered = |stream| BufReader::with_capacity(BUFFER_SIZE, stream);
    let mut plain: Stream = match compression {
        Compression::None => stored,
        Compression::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(buffered(stored))),
        Compression::Zstd => Box::new(zstd::Decoder::with_buffer(buffered(stored))?),
    };

    let mut start = Vec::new();
    plain.by_ref().take(3).read_to_end(&mut start)?;
    // One such byte is half of a UTF-16 byte-order mark.
    if matches!(start[..], [0xfe | 0xff]) && declared.is_none() {
        return Err(ErrorKind::UnexpectedEof.into());
    }
    let (encoding, mark) = Encoding::for_bom(&start).unwrap_or((declared.unwrap_or(UTF_8), 0));
    let text: Stream = Box::new(io::Cursor::new(start.split_off(mark)).chain(plain));
    if encoding == UTF_8 {
        return Ok(Decoded { text, stored_from: (compression == Compression::None).then_some(mark as u64) });
    }

    let decoder = Some(encoding.new_decoder_without_bom_handling());
    let text = Box::new(buffered(Box::new(Decoding { stream: buffered(text), decoder })));
    Ok(Decoded { text, stored_from: None })
}

/// Unlike the ready-made adapters, this one fails where they put a replacement character.
struct Decoding {
    stream: BufReader<Stream>,
    /// `None` once the stream has ended.
    decoder: Option<Decoder>,
}

impl Read for Decoding {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(decoder) = &mut self.decoder {
            let input = self.stream.fill_buf()?;
            let last = input.is_empty();
            let (result, read, written) = decoder.decode_to_utf8_without_replacement(input, buffer, last);
            self.stream.consume(read);
            match result {
                DecoderResult::Malformed(..) if last => return Err(ErrorKind::UnexpectedEof.into()),
                DecoderResult::Malformed(..) => {
                    return Err(io::Error::other(format!(
                        "the text is not {}; {ENCODING_ADVICE}",
                        decoder.encoding().name()
                    )));
                }
                DecoderResult::InputEmpty | DecoderResult::OutputFull if last => self.decoder = None,
                DecoderResult::InputEmpty | DecoderResult::OutputFull => {}
            }
            if written > 0 {
                return Ok(written);
            }
        }
        Ok(0)
    }
}

pub fn describe(context: &Context<'_>, cause: &io::Error) -> Error {
    match cause.kind() {
        ErrorKind::UnexpectedEof => {
            context.error(Code::Incomplete, 0, "it ends inside a compressed stream or a character")
        }
        _ => context.error(Code::Unreadable, 0, cause),
    }
}
