//! Bytes or Arrow arrays to rows. Any number of threads can drain one reader.

mod advice;
mod ahead;
mod arrow;
#[cfg(feature = "avro")]
mod avro;
mod binary;
mod bytes;
mod cells;
mod chunks;
mod context;
mod csv;
mod document;
mod excerpts;
mod file;
mod footer;
mod guard;
mod hashing;
mod ipc;
mod json;
mod lines;
mod numbers;
mod options;
mod parquet;
mod partitions;
mod records;
mod rows;
mod syntax;
mod text;
mod typing;
mod values_digest;
#[cfg(feature = "xlsx")]
mod xlsx;

use std::ops::Range;

pub use advice::for_value as advice_for;
#[cfg(feature = "databases")]
pub use arrow::Meaning;
pub use arrow::{BatchReader, BatchSource, BatchStream, Cursor};
pub use cells::{CellRules, CellType};
use context::Context;
pub use file::FileReader;
pub use guard::catch_quietly;
pub use numbers::Marks;
pub use options::{Escape, Family, Format, Quote, ReadOptions};
pub use parquet::Overlay;
pub use records::{PackedRecords, RecordReader};
pub use rows::Rows;
pub use values_digest::ValuesDigest;

use crate::batch::{Header, Locator, Projection};
use crate::digest::{FileDigest, Hash};
use crate::error::Result;
use crate::value::Arena;

/// What to read from the splits of one table.
#[derive(Clone, Copy)]
pub struct Request<'r> {
    pub options: &'r ReadOptions,
    pub projection: &'r Projection,
    /// Whether a malformed record is handed on as such, instead of ending the run.
    pub keeps_malformed: bool,
    pub chunk_size: usize,
    /// Whether a zstd file may get a thread of its own.
    pub has_spare_thread: bool,
    /// For the reading that a report vouches for: the functions that the user asked to hash by.
    pub hashes: Option<&'r [Hash]>,
    /// For a second reading: the only records to give, in the order of their positions.
    pub only: Option<&'r [Locator]>,
}

impl<'r> Request<'r> {
    /// A reading on one thread, in which nothing is hashed and a malformed record ends the run.
    pub fn new(options: &'r ReadOptions, projection: &'r Projection, chunk_size: usize) -> Self {
        Request {
            options,
            projection,
            keeps_malformed: false,
            chunk_size,
            has_spare_thread: false,
            hashes: None,
            only: None,
        }
    }
}

/// One thread's buffers, which it reuses from chunk to chunk.
#[derive(Default)]
pub struct Scratch {
    buffer: Vec<u8>,
    arena: Arena,
}

/// Takes the rows of a chunk, and says whether it wants more.
pub type Sink<'s> = dyn FnMut(&Rows<'_>) -> Result<bool> + 's;

/// A split that is being read.
pub trait Reader: Send + Sync {
    /// Hands chunks to `sink` until none is left. A fault in the data may be kept for `finish`.
    fn drain(&self, scratch: &mut Scratch, sink: &mut Sink<'_>) -> Result<()>;

    /// What was read, once every thread has left `drain`.
    fn finish(&self) -> Result<Totals>;

    /// The columns, in a format that states them.
    fn header(&self) -> Option<Header>;

    /// For the progress bar.
    fn bytes_read(&self) -> u64;

    /// A way to read it in place of `drain`, if any stretch of its records can be read without those ahead.
    fn seekable(&self) -> Option<Box<dyn Seekable + '_>>;
}

pub trait Seekable {
    /// How many records come before each part that is cheapest to read whole, and last how many there are in all.
    fn boundaries(&self) -> &[u64];

    /// Starts to read these records, which count from 0.
    fn cursor(&self, records: Range<u64>) -> Cursor<'_>;

    /// Hashes the stored bytes, as `drain` would have. Any number of threads can join in.
    fn hash(&self, scratch: &mut Scratch) -> Result<()>;
}

pub struct Totals {
    pub records: u64,
    /// Only a file has one.
    pub digest: Option<FileDigest>,
    /// What is no file has this in its place.
    pub values: Option<ValuesDigest>,
}
