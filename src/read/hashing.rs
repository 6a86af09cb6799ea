//! Hashes a file as it is read.

use std::io::{self, Read};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use super::bytes::Stream;
use crate::digest::{FileDigest, Hash, Hasher, Prepared};
use crate::store::Bytes;
use crate::sync::{Turns, lock};

const BLOCK_SIZE: usize = 256 << 10;

/// The digests of a file, as far as it has been read. Clones share them.
#[derive(Clone)]
pub struct Hashed(Arc<Shared>);

struct Shared {
    hashes: Vec<Hash>,
    hasher: Mutex<Hasher>,
    count: AtomicU64,
}

impl Hashed {
    pub fn new(hashes: &[Hash]) -> Hashed {
        let hasher = Mutex::new(Hasher::new(hashes));
        Hashed(Arc::new(Shared { hashes: hashes.to_vec(), hasher, count: AtomicU64::new(0) }))
    }

    /// A stream that hashes what passes through it.
    pub fn wrap(&self, stream: Stream) -> Stream {
        Box::new(Hashing { stream, hashed: self.clone() })
    }

    /// Forgets what a stream has hashed, for a file that is then read from its start in blocks.
    pub fn restart(&self) {
        *lock(&self.0.hasher) = Hasher::new(&self.0.hashes);
        self.0.count.store(0, Ordering::Relaxed);
    }

    /// Does the part of the work on a block that needs no turn.
    pub fn prepare<'b>(&self, offset: u64, block: &'b [u8]) -> PreparedBlock<'b> {
        PreparedBlock { prepared: Prepared::new(&self.0.hashes, offset, block), length: block.len() as u64 }
    }

    /// Blocks have to be appended in file order.
    pub fn append(&self, block: &PreparedBlock<'_>) {
        lock(&self.0.hasher).append(&block.prepared);
        self.0.count.fetch_add(block.length, Ordering::Relaxed);
    }

    pub fn count(&self) -> u64 {
        self.0.count.load(Ordering::Relaxed)
    }

    pub fn digest(&self, path: &str) -> FileDigest {
        lock(&self.0.hasher).digest(path)
    }
}

pub struct PreparedBlock<'b> {
    prepared: Prepared<'b>,
    length: u64,
}

struct Hashing {
    stream: Stream,
    hashed: Hashed,
}

impl Read for Hashing {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.stream.read(buffer)?;
        lock(&self.hashed.0.hasher).update(&buffer[..count]);
        self.hashed.0.count.fetch_add(count as u64, Ordering::Relaxed);
        Ok(count)
    }
}

/// Hashes a file whose reader does not pass over all of its bytes. Any number of threads can join in.
pub struct HashingPass {
    file: Bytes,
    hashed: Hashed,
    next_block: AtomicU64,
    /// Whether a block could not be read, so that those after it have no place.
    has_gap: Turns<bool>,
}

impl HashingPass {
    pub fn new(file: Bytes, hashed: &Hashed) -> HashingPass {
        HashingPass { file, hashed: hashed.clone(), next_block: AtomicU64::new(0), has_gap: Turns::new(false) }
    }

    /// Whether several threads hash faster than one.
    pub fn is_parallel(&self) -> bool {
        !self.hashed.0.hashes.contains(&Hash::Sha256)
    }

    /// Hashes blocks until none is left.
    pub fn join(&self, buffer: &mut Vec<u8>) -> io::Result<()> {
        while !self.hashed.0.hashes.is_empty() {
            let number = self.next_block.fetch_add(1, Ordering::Relaxed);
            let offset = number * BLOCK_SIZE as u64;
            if offset >= self.file.size() {
                break;
            }
            buffer.resize(BLOCK_SIZE.min((self.file.size() - offset) as usize), 0);
            let read = self.file.at(offset).read_exact(buffer);
            let block = self.hashed.prepare(offset, buffer);
            let mut has_gap = self.has_gap.wait_for(number);
            *has_gap |= read.is_err();
            if !*has_gap {
                self.hashed.append(&block);
            }
            read?;
        }
        Ok(())
    }
}
