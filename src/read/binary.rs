//! What the binary formats share: their first and last bytes, and calls into a library that may panic.

use std::io::Read;

use arrow_array::RecordBatch;
use arrow_schema::ArrowError;

use super::arrow::BatchStream;
use super::guard;
use crate::error::{Code, Error, Result};
use crate::store::Bytes;

#[derive(Clone)]
pub struct BinaryFile {
    pub bytes: Bytes,
    /// How messages name it, and its format.
    pub place: String,
    pub format: &'static str,
}

impl BinaryFile {
    pub fn unreadable(&self, cause: impl std::fmt::Display) -> Error {
        Code::Unreadable.because(format!("{}: cannot read it as {}: {cause}", self.place, self.format))
    }

    pub fn cut_before(&self, what: &str) -> Error {
        Code::Incomplete.because(format!("{}: it ends before {what}", self.place))
    }

    /// Runs a call into the library, which may panic on a damaged file.
    pub fn guarded<T>(&self, call: impl FnOnce() -> T) -> Result<T> {
        guard::catch_quietly(call).ok_or_else(|| self.unreadable("its data is damaged"))
    }

    /// The same, for a call that can also fail.
    pub fn attempt<T, E: ToString>(&self, call: impl FnOnce() -> Result<T, E>) -> Result<T> {
        self.guarded(call)?.map_err(|cause| self.unreadable(cause.to_string()))
    }

    pub fn batches(
        &self,
        mut batches: impl Iterator<Item = Result<RecordBatch, ArrowError>> + Send + 'static,
    ) -> BatchStream<'static> {
        let file = self.clone();
        Box::new(std::iter::from_fn(move || file.attempt(|| batches.next().transpose()).transpose()))
    }

    /// Also true of a file that is cut within these bytes.
    pub fn may_start_with(&self, magic: &[u8]) -> Result<bool> {
        Ok(magic.starts_with(&self.read(0, magic.len())?))
    }

    pub fn require_start(&self, magic: &[u8]) -> Result<()> {
        if !self.may_start_with(magic)? {
            let cause = format!("it does not start as a file in {} does; check `input.format`", self.format);
            return Err(Code::Unreadable.because(format!("{}: {cause}", self.place)));
        }
        if self.bytes.size() <= magic.len() as u64 { Err(self.cut_before("its header")) } else { Ok(()) }
    }

    /// `what` is the part of a whole file that has these last bytes.
    pub fn require_ending(&self, ending: &[u8], what: &str) -> Result<()> {
        // A file's first bytes may be the same as its last.
        let start = self.bytes.size().checked_sub(ending.len() as u64).filter(|start| *start >= ending.len() as u64);
        match start {
            Some(start) if self.read(start, ending.len())? == ending => Ok(()),
            _ => Err(self.cut_before(what)),
        }
    }

    /// Fewer bytes at the end of the file.
    pub fn read(&self, start: u64, length: usize) -> Result<Vec<u8>> {
        let mut found = Vec::new();
        self.bytes.at(start).take(length as u64).read_to_end(&mut found).map_err(|cause| self.unreadable(cause))?;
        Ok(found)
    }
}
