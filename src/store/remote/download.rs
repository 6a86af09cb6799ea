//! Fetches one version of an object in large blocks, each when it is first needed.
//!
//! A single pass holds a few blocks in memory. Readers that go back and forth share a temporary file.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use object_store::GetOptions;
use object_store::path::Path;
use tokio::task::JoinHandle;

use super::{Remote, errors, listing};
use crate::store::Stamp;
use crate::sync::lock;

/// Small, since a look at the first records needs no more.
const FIRST_BLOCK_SIZE: u64 = 1 << 20;
const BLOCK_SIZE: u64 = 8 << 20;
const BLOCKS_AHEAD: usize = 4;
/// An object up to this size needs no temporary file.
const SMALL_OBJECT: u64 = 16 << 20;
const CACHE_SIZE: usize = 64 << 20;

pub struct Download {
    object: Remote,
    path: Path,
    stamp: Stamp,
    blocks: Vec<Mutex<Block>>,
    spool: Mutex<Option<File>>,
}

#[derive(Default)]
enum Block {
    #[default]
    Absent,
    Requested(JoinHandle<io::Result<Bytes>>),
    InMemory(Bytes),
    Spooled,
    /// Kept so that each waiting reader does not go through the retries again.
    Failed(String),
}

impl Download {
    /// Reading fails if the version that `stamp` names has been replaced.
    pub fn new(object: &Remote, stamp: &Stamp) -> io::Result<Download> {
        let count = block_at(stamp.size) + 1;
        Ok(Download {
            object: object.clone(),
            path: object.path()?,
            stamp: stamp.clone(),
            blocks: (0..count).map(|_| Mutex::default()).collect(),
            spool: Mutex::default(),
        })
    }

    pub fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        self.read(buffer, offset, self.stamp.size > SMALL_OBJECT)
    }

    /// A reader from `offset` to the end, which requests blocks before it needs them.
    pub fn stream(self: Arc<Self>, offset: u64) -> impl Read + Send {
        let is_only_reader = Arc::strong_count(&self) == 1;
        Pass { download: self, offset, is_only_reader }
    }

    fn read(&self, buffer: &mut [u8], offset: u64, spools: bool) -> io::Result<usize> {
        if offset >= self.stamp.size {
            return Ok(0);
        }
        let index = block_at(offset);
        let range = self.range_of(index);
        let count = buffer.len().min((range.end - offset) as usize);
        let buffer = &mut buffer[..count];
        let mut block = lock(&self.blocks[index]);
        loop {
            match &mut *block {
                Block::Absent => *block = self.request(index),
                Block::Requested(task) => *block = self.receive(task),
                Block::InMemory(bytes) if spools => {
                    self.in_spool(range.start, |file| file.write_all(bytes))?;
                    *block = Block::Spooled;
                }
                Block::InMemory(bytes) => {
                    let start = (offset - range.start) as usize;
                    buffer.copy_from_slice(&bytes[start..start + count]);
                    return Ok(count);
                }
                Block::Spooled => {
                    self.in_spool(offset, |file| file.read_exact(buffer))?;
                    return Ok(count);
                }
                Block::Failed(cause) => return Err(io::Error::other(cause.clone())),
            }
        }
    }

    fn range_of(&self, index: usize) -> Range<u64> {
        let end = FIRST_BLOCK_SIZE + index as u64 * BLOCK_SIZE;
        end.saturating_sub(BLOCK_SIZE)..end.min(self.stamp.size)
    }

    /// Requests the blocks from `first` on, as far as they are worth holding.
    fn request_ahead(&self, first: usize) {
        for (index, block) in self.blocks.iter().enumerate().skip(first).take(1 + BLOCKS_AHEAD) {
            // A block that is locked has a reader, which sees to it.
            if let Ok(mut block) = block.try_lock()
                && matches!(*block, Block::Absent)
                && !self.range_of(index).is_empty()
            {
                *block = self.request(index);
            }
        }
    }

    fn request(&self, index: usize) -> Block {
        let bucket = &self.object.bucket;
        let id = BlockId { path: self.path.clone(), version: self.stamp.version.clone(), range: self.range_of(index) };
        if let Some(bytes) = bucket.cache.get(&id) {
            return Block::InMemory(bytes);
        }
        // The task must not hold the bucket, since a runtime cannot be dropped from within.
        let store = bucket.store.clone();
        let cache = bucket.cache.clone();
        let address = bucket.address.clone();
        let expected = self.stamp.clone();
        Block::Requested(bucket.runtime.spawn(async move {
            let describe = |error| errors::describe(&error, &address);
            let answer = store.get_opts(&id.path, id.options()).await.map_err(describe)?;
            // Not every store honours `If-Match`.
            if listing::stamp(&answer.meta).portable() != expected.portable() {
                return Err(errors::replaced());
            }
            let bytes = answer.bytes().await.map_err(describe)?;
            if bytes.len() as u64 != id.range.end - id.range.start {
                return Err(io::Error::other("the store sent another number of bytes than it announced"));
            }
            cache.offer(id, &bytes);
            Ok(bytes)
        }))
    }

    fn receive(&self, task: &mut JoinHandle<io::Result<Bytes>>) -> Block {
        match self.object.bucket.runtime.block_on(task) {
            Ok(Ok(bytes)) => Block::InMemory(bytes),
            Ok(Err(cause)) => Block::Failed(cause.to_string()),
            Err(_) => Block::Failed("its download was broken off".into()),
        }
    }

    /// Reads or writes at an offset in the temporary file, which is made on first use.
    fn in_spool(&self, offset: u64, access: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<()> {
        let explain = |cause: io::Error| {
            io::Error::other(format!(
                "no temporary copy can be kept ({cause}); set TMPDIR to a folder with room for it"
            ))
        };
        let mut spool = lock(&self.spool);
        let file = match &mut *spool {
            Some(file) => file,
            None => spool.insert(tempfile::tempfile().map_err(explain)?),
        };
        file.seek(SeekFrom::Start(offset)).map_err(explain)?;
        access(file).map_err(explain)
    }
}

fn block_at(offset: u64) -> usize {
    match offset.checked_sub(FIRST_BLOCK_SIZE) {
        None => 0,
        Some(rest) => 1 + (rest / BLOCK_SIZE) as usize,
    }
}

/// One pass through an object.
struct Pass {
    download: Arc<Download>,
    offset: u64,
    /// If so, nobody will come back for a block that it has read.
    is_only_reader: bool,
}

impl Read for Pass {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let index = block_at(self.offset);
        // A reader that stays within the first block may want only a sample.
        if index > 0 {
            self.download.request_ahead(index);
        }
        let count = if self.is_only_reader {
            self.download.read(buffer, self.offset, false)?
        } else {
            self.download.read_at(buffer, self.offset)?
        };
        self.offset += count as u64;
        if self.is_only_reader && block_at(self.offset) > index {
            *lock(&self.download.blocks[index]) = Block::Absent;
        }
        Ok(count)
    }
}

#[derive(PartialEq, Eq, Hash)]
struct BlockId {
    path: Path,
    /// Empty if the store has no ETags.
    version: String,
    range: Range<u64>,
}

impl BlockId {
    fn options(&self) -> GetOptions {
        let if_match = (!self.version.is_empty()).then(|| self.version.clone());
        GetOptions { range: Some(self.range.clone().into()), if_match, ..GetOptions::default() }
    }
}

/// The first blocks that a run fetches from a bucket.
///
/// Nothing is evicted: a run starts by sampling, and those are the blocks that it will ask for again.
#[derive(Default)]
pub struct Cache(Mutex<Cached>);

#[derive(Default)]
struct Cached {
    blocks: HashMap<BlockId, Bytes>,
    size: usize,
}

impl Cache {
    fn get(&self, id: &BlockId) -> Option<Bytes> {
        lock(&self.0).blocks.get(id).cloned()
    }

    fn offer(&self, id: BlockId, bytes: &[u8]) {
        let mut cached = lock(&self.0);
        if !id.version.is_empty() && cached.size + bytes.len() <= CACHE_SIZE {
            cached.size += bytes.len();
            // A small answer is a slice of a far larger network buffer, which a copy does not hold on to.
            cached.blocks.insert(id, Bytes::copy_from_slice(bytes));
        }
    }
}
