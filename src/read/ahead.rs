//! Reads a stream on a thread of its own.
//!
//! zstd looks back over megabytes of its output. If the workers took turns at it, that would
//! have to move from one core's cache to another's with every chunk, which can double its time.

use std::io::{self, Cursor, Read};
use std::sync::mpsc::{Receiver, sync_channel};

use super::bytes::Stream;

const BLOCK_SIZE: usize = 96 << 10;
const BLOCKS: usize = 16;

pub struct ReadAhead {
    /// Blocks, and last `None` for the end or an error.
    blocks: Receiver<io::Result<Option<Vec<u8>>>>,
    block: Option<Cursor<Vec<u8>>>,
}

impl ReadAhead {
    pub fn new(mut stream: Stream) -> io::Result<ReadAhead> {
        let (sender, blocks) = sync_channel(BLOCKS);
        std::thread::Builder::new().spawn(move || {
            loop {
                let mut block = Vec::with_capacity(BLOCK_SIZE);
                let read = stream.by_ref().take(BLOCK_SIZE as u64).read_to_end(&mut block);
                if sender.send(Ok(Some(block))).is_err() || !matches!(read, Ok(BLOCK_SIZE)) {
                    return drop(sender.send(read.map(|_| None)));
                }
            }
        })?;
        Ok(ReadAhead { blocks, block: Some(Cursor::default()) })
    }
}

impl Read for ReadAhead {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(block) = &mut self.block {
            match block.read(buffer)? {
                0 if !buffer.is_empty() => self.block = self.blocks.recv().map_err(io::Error::other)??.map(Cursor::new),
                count => return Ok(count),
            }
        }
        Ok(0)
    }
}
