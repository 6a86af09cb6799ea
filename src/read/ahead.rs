//! Reads a stream on a thread of its own.
//!
//! zstd looks back over megabytes of its output. If the workers took turns at it, that would
//! have to move from one core's cache to another's with every chunk, which can double its time.

use std::io::{self, Cursor, Read};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};

use super::bytes::Stream;

const BLOCK_SIZE: usize = 96 << 10;
const BLOCKS: usize = 16;

/// A block, or last of all `None` for the end or an error.
type Message = io::Result<Option<Vec<u8>>>;

pub struct ReadAhead {
    blocks: Receiver<Message>,
    /// `None` once the stream has ended.
    block: Option<Cursor<Vec<u8>>>,
}

impl ReadAhead {
    pub fn new(stream: Stream) -> io::Result<ReadAhead> {
        let (sender, blocks) = sync_channel(BLOCKS);
        std::thread::Builder::new().spawn(move || send_blocks(stream, &sender))?;
        Ok(ReadAhead { blocks, block: Some(Cursor::default()) })
    }
}

/// Goes on until the stream ends or fails, or the receiver is gone.
fn send_blocks(mut stream: Stream, sender: &SyncSender<Message>) {
    loop {
        let mut block = Vec::with_capacity(BLOCK_SIZE);
        let read = stream.by_ref().take(BLOCK_SIZE as u64).read_to_end(&mut block);

        // What was read ahead of an error is sent too.
        if sender.send(Ok(Some(block))).is_err() {
            return;
        }
        if !matches!(read, Ok(BLOCK_SIZE)) {
            let _ = sender.send(read.map(|_| None));
            return;
        }
    }
}

impl Read for ReadAhead {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(block) = &mut self.block {
            let count = block.read(buffer)?;
            if count > 0 || buffer.is_empty() {
                return Ok(count);
            }
            let message = self.blocks.recv().map_err(io::Error::other)?;
            self.block = message?.map(Cursor::new);
        }
        Ok(0)
    }
}
