//! The memory budget, and the temporary files that take what is past it.

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::error::{Error, Result};
use crate::store::read_at;

const LEAST_SHARE: usize = 64 << 10;

pub struct Memory {
    budget: usize,
    threads: usize,
    resident: AtomicUsize,
    apart: AtomicUsize,
}

impl Memory {
    pub fn new(budget: u64, threads: usize) -> Memory {
        Memory {
            budget: budget.try_into().unwrap_or(usize::MAX),
            threads,
            resident: AtomicUsize::new(0),
            apart: AtomicUsize::new(0),
        }
    }

    /// Asks to keep rows in memory. They get half of the budget. Whole records and pairs get only an eighth,
    /// because writing them out is about as fast as the first touch of fresh memory.
    pub fn reserve(&self, size: usize, is_bulky: bool) -> bool {
        let limit = self.budget / if is_bulky { 8 } else { 2 };
        let add = |resident: usize| Some(resident + size).filter(|total| *total <= limit);
        self.resident.fetch_update(Ordering::Relaxed, Ordering::Relaxed, add).is_ok()
    }

    /// Asks to keep something that cannot spill, to the end of the run. All such get an eighth of the budget.
    pub fn reserve_apart(&self, size: usize) -> bool {
        self.apart.fetch_add(size, Ordering::Relaxed) + size <= self.budget / 8
    }

    pub fn release(&self, size: usize) {
        self.resident.fetch_sub(size, Ordering::Relaxed);
    }

    /// What one thread may hold while it sorts.
    pub fn share(&self) -> usize {
        (self.budget / 8 / self.threads).max(LEAST_SHARE)
    }
}

/// A temporary file with no name, so that nothing stays behind however the process ends.
#[derive(Default)]
pub struct Spill {
    file: Option<Arc<File>>,
    length: u64,
}

/// Bytes in a temporary file.
pub struct Extent {
    file: Arc<File>,
    start: u64,
    pub length: usize,
}

impl Spill {
    pub fn write(&mut self, bytes: &[u8]) -> Result<Extent> {
        let file = match &self.file {
            Some(file) => file.clone(),
            None => self.file.insert(Arc::new(tempfile::tempfile().map_err(Error::temporary_file)?)).clone(),
        };
        // Where a read at an offset moves the cursor, it must be put back.
        #[cfg(not(unix))]
        std::io::Seek::seek(&mut &*file, std::io::SeekFrom::End(0)).map_err(Error::temporary_file)?;
        (&*file).write_all(bytes).map_err(Error::temporary_file)?;
        let extent = Extent { file, start: self.length, length: bytes.len() };
        self.length += bytes.len() as u64;
        Ok(extent)
    }
}

impl Extent {
    /// Appends a part of these bytes to `out`.
    pub fn read(&self, part: Range<usize>, out: &mut Vec<u8>) -> Result<()> {
        let mut filled = out.len();
        let mut offset = self.start + part.start as u64;
        out.resize(filled + part.len(), 0);
        while filled < out.len() {
            let count = read_at(&self.file, &mut out[filled..], offset).map_err(Error::temporary_file)?;
            if count == 0 {
                return Err(Error::temporary_file(ErrorKind::UnexpectedEof));
            }
            filled += count;
            offset += count as u64;
        }
        Ok(())
    }
}
