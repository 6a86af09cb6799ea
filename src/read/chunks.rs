//! Text is read in blocks of a fixed size, and then cut into chunks of whole records.

use std::io::Read;
use std::ops::Range;

use super::Context;
use super::bytes::{self, Stream};
use crate::error::{Code, Error, Result};

const MAX_RECORD: usize = 256 << 20;
pub const TOO_LONG: &str = "a record is longer than the limit of 256 MiB, or a quote or bracket is never closed";
/// A block is read this far into its buffer, so that the rest of the block before it can be put in front.
pub const HEADROOM: usize = 32 << 10;
const START_BLOCK_SIZE: usize = 4 << 10;

/// Some text in a buffer.
pub struct Block {
    pub range: Range<usize>,
    /// If no text follows: whether the file has ended, or the reading has failed.
    pub end: Option<Result<()>>,
}

/// Reads the next `size` bytes. A block that is shorter is the last.
pub fn read_block(context: &Context<'_>, mut text: impl Read, size: usize, buffer: &mut Vec<u8>) -> Block {
    let mut end = HEADROOM;
    while end < HEADROOM + size {
        // Growing by steps keeps a small file from paying for a large buffer.
        let room = (HEADROOM + size).min(buffer.len().max(2 * end));
        buffer.resize(buffer.len().max(room), 0);
        match text.read(&mut buffer[end..room]) {
            Ok(0) => return Block { range: HEADROOM..end, end: Some(Ok(())) },
            Ok(count) => end += count,
            Err(cause) if cause.kind() == std::io::ErrorKind::Interrupted => {}
            Err(cause) => return Block { range: HEADROOM..end, end: Some(Err(bytes::describe(context, &cause))) },
        }
    }
    Block { range: HEADROOM..end, end: None }
}

/// Text that can only be read in order.
pub struct Sequential {
    stream: Stream,
    /// A decoder that has failed may go on as if its text had ended, so it is not asked again.
    end: Option<Result<()>>,
}

impl Sequential {
    pub fn next_block(&mut self, context: &Context<'_>, size: usize, buffer: &mut Vec<u8>) -> Block {
        if self.end.is_some() {
            return Block { range: 0..0, end: self.end.clone() };
        }
        let block = read_block(context, &mut self.stream, size, buffer);
        self.end.clone_from(&block.end);
        block
    }
}

/// The text that has been read and is in no chunk yet.
#[derive(Default)]
pub struct Remainder {
    bytes: Vec<u8>,
    /// Where in the text it starts.
    pub offset: u64,
    /// After a cut has failed, the text has to double before the next try. Otherwise a long record would take
    /// quadratic time.
    next_try: usize,
}

pub enum Cut<T> {
    /// Where the chunk is in the buffer, whether the file ends with it, and what the cut found.
    Chunk {
        range: Range<usize>,
        is_last: bool,
        found: T,
    },
    NeedsMore,
    TooLong,
    Failed(Error),
}

impl Remainder {
    pub fn at(offset: u64) -> Remainder {
        Remainder { offset, ..Remainder::default() }
    }

    /// Joins the next block on, and takes off as much as `find_end` says. At the end of the file it must find an end.
    pub fn cut<T>(
        &mut self,
        buffer: &mut Vec<u8>,
        block: Block,
        find_end: impl FnOnce(&[u8], bool) -> Option<(usize, T)>,
    ) -> Cut<T> {
        let length = self.bytes.len() + block.range.len();
        if length < self.next_try && block.end.is_none() {
            self.bytes.extend_from_slice(&buffer[block.range]);
            return Cut::NeedsMore;
        }
        let start = self.put_in_front(buffer, block.range);
        let text = &buffer[start..start + length];
        let is_too_long = length > MAX_RECORD + 2;
        let at_end = matches!(block.end, Some(Ok(()))) && !is_too_long;
        let found = find_end(&text[..length.min(MAX_RECORD + 2)], at_end);

        let taken = found.as_ref().map_or(0, |(end, _)| *end);
        self.bytes.clear();
        self.bytes.extend_from_slice(&text[taken..]);
        self.offset += taken as u64;
        self.next_try = if found.is_some() { 0 } else { (2 * length).min(MAX_RECORD + 1) };
        match (found, block.end) {
            (Some((_, found)), _) => {
                Cut::Chunk { range: start..start + taken, is_last: at_end && taken == length, found }
            }
            (None, Some(Err(error))) => Cut::Failed(error),
            (None, None) if length <= MAX_RECORD => Cut::NeedsMore,
            (None, _) => Cut::TooLong,
        }
    }

    /// Returns where in the buffer the joined text starts.
    fn put_in_front(&mut self, buffer: &mut Vec<u8>, block: Range<usize>) -> usize {
        if let Some(start) = block.start.checked_sub(self.bytes.len()) {
            buffer[start..block.start].copy_from_slice(&self.bytes);
            return start;
        }
        self.bytes.extend_from_slice(&buffer[block]);
        std::mem::swap(&mut self.bytes, buffer);
        0
    }
}

/// Takes what stands ahead of the records off the start of a text.
pub struct Preamble {
    pub text: Sequential,
    pub remainder: Remainder,
}

impl Preamble {
    pub fn new(stream: Stream) -> Preamble {
        Preamble { text: Sequential { stream, end: None }, remainder: Remainder::default() }
    }

    pub fn take<T>(
        &mut self,
        context: &Context<'_>,
        mut find_end: impl FnMut(&[u8], bool) -> Option<(usize, T)>,
    ) -> Result<T> {
        let mut buffer = Vec::new();
        loop {
            let block = self.text.next_block(context, START_BLOCK_SIZE, &mut buffer);
            match self.remainder.cut(&mut buffer, block, &mut find_end) {
                Cut::Chunk { found, .. } => return Ok(found),
                Cut::NeedsMore => {}
                Cut::TooLong => return Err(context.error(Code::Unreadable, 1, TOO_LONG)),
                Cut::Failed(error) => return Err(error),
            }
        }
    }
}
