//! The layers between stored bytes and UTF-8: hashing, decompression and decoding.

use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8};
use sha2::{Digest, Sha256};

use super::Context;
use crate::error::{Code, Error};
use crate::sync::lock;

pub type Stream = Box<dyn Read + Send>;

pub const ENCODING_ADVICE: &str = "if the file has another encoding, set `input.encoding` (such as latin1 or utf-16le)";
pub const BUFFER_SIZE: usize = 128 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Compression {
    None,
    Gzip,
    Zstd,
}

/// The size and SHA-256 of a file, as far as it has been read.
#[derive(Clone, Default)]
pub struct Hashed(Arc<Hasher>);

#[derive(Default)]
struct Hasher {
    sha256: Mutex<Sha256>,
    count: AtomicU64,
    is_left_to_caller: AtomicBool,
}

impl Hashed {
    /// A stream that hashes what passes through it.
    pub fn wrap(&self, stream: Stream) -> Stream {
        Box::new(Hashing { stream, hashed: self.clone() })
    }

    /// Stops the stream's hashing. From here on, the caller has to `catch_up` with all that it reads.
    pub fn leave_to_caller(&self) -> Hashed {
        self.0.is_left_to_caller.store(true, Ordering::Relaxed);
        self.clone()
    }

    /// Takes the bytes at `offset` in the file, as far as they are not hashed yet.
    pub fn catch_up(&self, offset: u64, bytes: &[u8]) {
        self.update(bytes.get(self.count().saturating_sub(offset) as usize..).unwrap_or_default());
    }

    fn update(&self, bytes: &[u8]) {
        lock(&self.0.sha256).update(bytes);
        self.0.count.fetch_add(bytes.len() as u64, Ordering::Relaxed);
    }

    pub fn count(&self) -> u64 {
        self.0.count.load(Ordering::Relaxed)
    }

    pub fn digest(&self) -> (u64, String) {
        (self.count(), hex::encode(lock(&self.0.sha256).clone().finalize()))
    }
}

struct Hashing {
    stream: Stream,
    hashed: Hashed,
}

impl Read for Hashing {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.stream.read(buffer)?;
        if !self.hashed.0.is_left_to_caller.load(Ordering::Relaxed) {
            self.hashed.update(&buffer[..count]);
        }
        Ok(count)
    }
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
                _ if last => self.decoder = None,
                _ => {}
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
