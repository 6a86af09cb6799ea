//! The layers between stored bytes and UTF-8: decompression and decoding.

use std::io::{self, BufRead, BufReader, ErrorKind, Read};

use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8};
use lzma_rust2::XzReader;

use super::Context;
use crate::error::{Code, Error};

pub type Stream = Box<dyn Read + Send>;

pub const ENCODING_ADVICE: &str = "if the file has another encoding, set `input.encoding` (such as latin1 or utf-16le)";
pub const BUFFER_SIZE: usize = 128 << 10;
/// `xz -9` needs 65 MiB. A damaged file may ask for any amount.
const XZ_MEMORY_IN_KIB: u32 = 2 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Compression {
    None,
    Gzip,
    Zstd,
    Bzip2,
    Xz,
}

impl Compression {
    /// What the ending of a file's name says, given in lower case.
    pub fn of_ending(ending: &str) -> Option<Compression> {
        match ending {
            "gz" => Some(Compression::Gzip),
            "zst" | "zstd" => Some(Compression::Zstd),
            "bz2" => Some(Compression::Bzip2),
            "xz" => Some(Compression::Xz),
            _ => None,
        }
    }
}

/// What to do about bytes that were taken for text, if they start as packed ones do.
pub fn packing_advice(start: &[u8]) -> Option<&'static str> {
    match start {
        [0x1f, 0x8b, ..] => Some("it is compressed with gzip; give it the ending .gz, or unpack it first"),
        [0x28, 0xb5, 0x2f, 0xfd, ..] => Some("it is compressed with zstd; give it the ending .zst, or unpack it first"),
        [b'B', b'Z', b'h', b'1'..=b'9', b'1', b'A', b'Y', ..] => {
            Some("it is compressed with bzip2; give it the ending .bz2, or unpack it first")
        }
        [0xfd, b'7', b'z', b'X', b'Z', ..] => {
            Some("it is compressed with xz; give it the ending .xz, or unpack it first")
        }
        [0x04, 0x22, 0x4d, 0x18, ..] => Some("it is compressed with LZ4; unpack it first"),
        [b'P', b'K', 3, 4, ..] => Some("it is a zip archive; unpack it first, or give a workbook the ending .xlsx"),
        _ => None,
    }
}

/// A file as UTF-8 with no byte-order mark.
pub struct Decoded {
    pub text: Stream,
    /// Where the text starts in the file, if it is stored just as it is.
    pub stored_from: Option<u64>,
}

fn buffered(stream: Stream) -> BufReader<Stream> {
    BufReader::with_capacity(BUFFER_SIZE, stream)
}

/// Each decoder goes on through all the streams that were joined in a file.
pub fn unpacked(stored: Stream, compression: Compression) -> io::Result<Stream> {
    Ok(match compression {
        Compression::None => stored,
        Compression::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(buffered(stored))),
        Compression::Zstd => Box::new(zstd::Decoder::with_buffer(buffered(stored))?),
        Compression::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(buffered(stored))),
        Compression::Xz => Box::new(XzReader::new_mem_limit(buffered(stored), true, XZ_MEMORY_IN_KIB)),
    })
}

/// UTF-8 itself passes through, and is checked later.
pub fn decoded(stored: Stream, compression: Compression, declared: Option<&'static Encoding>) -> io::Result<Decoded> {
    let mut plain = unpacked(stored, compression)?;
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
    // The xz decoder calls it invalid data if the cut is in the first bytes of a later stream.
    let is_cut = cause.kind() == ErrorKind::UnexpectedEof || cause.to_string() == "incomplete XZ magic bytes";
    if is_cut {
        return context.error(Code::Incomplete, 0, "it ends inside a compressed stream or a character");
    }
    context.error(Code::Unreadable, 0, cause)
}
