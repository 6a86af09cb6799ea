//! The file of `--rejects`: whole records as JSON Lines, CSV or Parquet.

mod arrays;
mod parquet;
mod text;
mod types;

use std::io::{self, Write};
use std::path::Path;

pub use self::parquet::write as write_parquet;
use crate::batch::Header;
use crate::error::{Error, Result};
use crate::value::{Arena, Member};

/// The member that is added to each record.
pub const CASES: &str = "_cases";

pub type Record<'a> = &'a [Member<'a>];

/// Records that can be gone through more than once.
pub trait Records {
    /// Lets threads `encode` some records each, and gives `take` the results in order.
    fn for_each<T: Send>(
        &mut self,
        encode: impl Fn(&[Record<'_>], &Arena) -> io::Result<T> + Sync,
        take: impl FnMut(T) -> io::Result<()>,
    ) -> io::Result<()>;
}

#[derive(Clone, Copy)]
pub enum Format {
    JsonLines,
    Csv,
    Parquet,
}

impl Format {
    pub fn of_path(path: &Path) -> Result<Format> {
        match path.extension().map(|ending| ending.to_string_lossy().to_lowercase()).as_deref() {
            Some("jsonl" | "ndjson") => Ok(Format::JsonLines),
            Some("csv") => Ok(Format::Csv),
            Some("parquet") => Ok(Format::Parquet),
            _ => {
                Err(Error::Usage(format!("{}: a file for --rejects ends in .csv, .jsonl or .parquet", path.display())))
            }
        }
    }

    /// `headers` are those of the files that the records come from, if all of them have one.
    pub fn write(self, headers: &[Header], records: &mut impl Records, out: &mut dyn Write) -> io::Result<()> {
        match self {
            Format::JsonLines => text::write_json_lines(records, out),
            Format::Csv => text::write_csv(headers, records, out),
            Format::Parquet => write_parquet(headers, Some(CASES), records, out),
        }
    }
}
