//! Reads a text that lies in memory, to see how some settings do on it.

use std::io::Cursor;

use bytes::Bytes;

use crate::batch::Projection;
use crate::read::bytes::{Compression, decoded};
use crate::read::chunks::Preamble;
use crate::read::hashing::Hashed;
use crate::read::syntax::Syntax;
use crate::read::text::{self, TextReader};
use crate::read::{Context, Format, ReadOptions, Request, Scratch};

const CHUNK_SIZE: usize = 256 << 10;

/// A file's bytes, unpacked.
pub struct Trial {
    pub bytes: Bytes,
    pub format: Format,
    /// Whether they are all of it, and not only its first lines.
    pub is_whole: bool,
}

impl Trial {
    /// The number of records, if all of the text can be read so.
    pub fn records(&self, options: &ReadOptions) -> Option<u64> {
        // The first lines of a file have no footer.
        let skip_footer = if self.is_whole { options.skip_footer } else { 0 };
        self.with_context(&ReadOptions { skip_footer, ..options.clone() }, |context| {
            let text = decoded(Box::new(Cursor::new(self.bytes.clone())), Compression::None, options.encoding).ok()?;
            let reader = TextReader::open(context, self.format, None, text, &Hashed::new(&[])).ok()?;
            reader.drain(context, &mut Scratch::default(), &mut |_| Ok(true)).ok()?;
            reader.finish().ok()
        })
    }

    /// What the start of the text comes to.
    pub fn syntax(&self, options: &ReadOptions) -> Option<Syntax> {
        self.with_context(options, |context| {
            let text = decoded(Box::new(Cursor::new(self.bytes.clone())), Compression::None, options.encoding).ok()?;
            let (syntax, _) = text::read_start(context, self.format, &mut Preamble::new(text.text)).ok()?;
            Some(syntax)
        })
    }

    /// The names in its header. There are none if that cannot be read.
    pub fn names(&self, options: &ReadOptions) -> Vec<String> {
        match self.syntax(options) {
            Some(Syntax::Csv(table)) => table.names,
            _ => Vec::new(),
        }
    }

    /// As much of it as can be decoded.
    pub fn text(&self, options: &ReadOptions) -> String {
        let encoding = options.encoding.unwrap_or(encoding_rs::UTF_8);
        let (text, ..) = encoding.decode(&self.bytes);
        text.into_owned()
    }

    fn with_context<T>(&self, options: &ReadOptions, read: impl FnOnce(&Context<'_>) -> T) -> T {
        let projection = Projection::default();
        let request = Request::new(options, &projection, CHUNK_SIZE);
        read(&Context::new(&request, String::new(), 0, Vec::new(), self.format.has_cells()))
    }
}
