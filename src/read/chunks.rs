//! Cuts a stream into chunks of whole records.

use std::io::{self, Read};

use super::bytes::Stream;

pub const MAX_RECORD: usize = 256 << 20;
pub const TOO_LONG: &str = "a record is longer than the limit of 256 MiB, or a quote or bracket is never closed";

pub struct Chunker {
    stream: Stream,
    /// What has been read and not yet handed out.
    carry: Vec<u8>,
    at_end: bool,
    /// How many bytes have been handed out.
    pub offset: u64,
    /// An error that waits until what was read before it has been handed out.
    pending: Option<io::Error>,
}

pub enum Next<T> {
    /// The chunk's length, whether the file ends with it, and what the cut found.
    Chunk(usize, bool, T),
    TooLong,
    Failed(io::Error),
}

impl Chunker {
    pub fn new(stream: Stream) -> Chunker {
        Chunker { stream, carry: Vec::new(), at_end: false, offset: 0, pending: None }
    }

    /// Fills `buffer` until `cut` finds where a chunk ends. At the end of the file it must find that.
    pub fn next<T>(
        &mut self,
        buffer: &mut Vec<u8>,
        size: usize,
        mut cut: impl FnMut(&[u8], bool) -> Option<(usize, T)>,
    ) -> Next<T> {
        let mut filled = self.carry.len();
        let mut wanted = size.max(filled + size / 2);
        grow(buffer, filled);
        buffer[..filled].copy_from_slice(&self.carry);
        loop {
            filled = self.fill(buffer, filled, wanted.min(MAX_RECORD + 2));
            if let Some((length, found)) = cut(&buffer[..filled], self.at_end) {
                self.offset += length as u64;
                self.carry.clear();
                self.carry.extend_from_slice(&buffer[length..filled]);
                return Next::Chunk(length, self.at_end && length == filled, found);
            }
            if let Some(cause) = self.pending.take() {
                return Next::Failed(cause);
            }
            if filled > MAX_RECORD || self.at_end {
                return Next::TooLong;
            }
            wanted = wanted.max(filled) * 2;
        }
    }

    fn fill(&mut self, buffer: &mut Vec<u8>, mut filled: usize, wanted: usize) -> usize {
        while filled < wanted && !self.at_end && self.pending.is_none() {
            // Growing by steps keeps a small file from paying for a large buffer.
            grow(buffer, wanted.min((2 * filled).max(64 << 10)));
            let end = wanted.min(buffer.len());
            match self.stream.read(&mut buffer[filled..end]) {
                Ok(0) => self.at_end = true,
                Ok(count) => filled += count,
                Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
                Err(cause) => self.pending = Some(cause),
            }
        }
        filled
    }
}

fn grow(buffer: &mut Vec<u8>, length: usize) {
    buffer.resize(buffer.len().max(length), 0);
}
