//! How the files of one input are written.

use super::CellRules;
use super::bytes::Compression;
use crate::artifact::DataFile;
use crate::error::{Code, Result};
use crate::json::Query;
use crate::store::Location;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    JsonLines,
    Json,
    Csv,
    Tsv,
    Parquet,
    Text,
    /// Arrow IPC, as a file or as a stream.
    Arrow,
    Avro,
    Xlsx,
}

impl Format {
    pub const NAMED: [(&str, Format); 9] = [
        ("jsonl", Format::JsonLines),
        ("json", Format::Json),
        ("csv", Format::Csv),
        ("tsv", Format::Tsv),
        ("parquet", Format::Parquet),
        ("text", Format::Text),
        ("arrow", Format::Arrow),
        ("avro", Format::Avro),
        ("xlsx", Format::Xlsx),
    ];

    /// What a file's endings say.
    pub fn of_name(name: &str) -> (Option<Format>, Compression) {
        let name = name.to_lowercase();
        let (name, compression) = match name.rsplit_once('.') {
            Some((stem, ending)) if let Some(compression) = Compression::of_ending(ending) => (stem, compression),
            _ => (name.as_str(), Compression::None),
        };
        (name.rsplit_once('.').and_then(|(_, ending)| Format::of_ending(ending)), compression)
    }

    fn of_ending(ending: &str) -> Option<Format> {
        match ending {
            "ndjson" => Some(Format::JsonLines),
            "arrows" | "feather" | "ipc" => Some(Format::Arrow),
            "xlsm" => Some(Format::Xlsx),
            "txt" | "log" => Some(Format::Text),
            _ => Format::NAMED.iter().find(|(name, _)| *name == ending).map(|(_, format)| *format),
        }
    }

    /// Whether it is text, which can be compressed, in any encoding, and cut into chunks.
    pub fn is_text(self) -> bool {
        !matches!(self, Format::Parquet | Format::Arrow | Format::Avro | Format::Xlsx)
    }

    pub fn has_cells(self) -> bool {
        matches!(self, Format::Csv | Format::Tsv)
    }
}

/// What encloses a cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quote {
    Double,
    None,
}

/// How a cell holds a character that would end it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Escape {
    /// A quote is written twice.
    #[default]
    Double,
    Backslash,
}

#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    pub format: Option<Format>,
    pub records: Option<Query>,
    pub encoding: Option<&'static encoding_rs::Encoding>,
    pub delimiter: Option<u8>,
    /// Undeclared, quotes enclose cells but may not span whole rows of a TSV.
    pub quote: Option<Quote>,
    pub escape: Escape,
    /// Whether a row may leave out empty cells at its end.
    pub pads_short_rows: bool,
    /// The column names of a file that has no header line.
    pub header: Option<Vec<String>>,
    pub skip_lines: u64,
    /// How many lines at the end, not counting blank ones, are no records.
    pub skip_footer: u64,
    /// The sheet of a workbook.
    pub sheet: Option<String>,
    pub cells: CellRules,
}

impl ReadOptions {
    pub(super) fn format_of(&self, file: &DataFile) -> Result<(Format, Compression)> {
        let (by_name, compression) = Format::of_name(&file.location.name());
        let of_stream = || matches!(file.location, Location::Spooled { .. }).then_some(Format::Json);
        let unreadable = |cause: &str| Code::Unreadable.because(format!("{}: {cause}", file.location));
        // A name such as `part.parquet.snappy` speaks of the pages inside.
        let may_be_text = self.format.is_none_or(Format::is_text);
        if may_be_text && let Some(packing) = unread_packing(&file.location.name()) {
            return Err(unreadable(&format!(
                "it is packed with {packing}, which is not read; unpack it first, or have it written as \
                 .gz, .zst, .bz2 or .xz"
            )));
        }
        match self.format.or(by_name).or_else(of_stream) {
            None if let Some(vendor) = database_vendor(&file.location.name()) => {
                Err(unreadable(&format!("it looks like a database; name it as {vendor}:{}#TABLE", file.location)))
            }
            None => Err(unreadable(
                "its ending names no known format; set `input.format`, or leave the file out with `input.path`",
            )),
            Some(format) if self.records.is_some() && !matches!(format, Format::Json | Format::JsonLines) => {
                Err(unreadable("`input.records` picks records from JSON, and this file is not JSON"))
            }
            Some(format) => Ok((format, compression)),
        }
    }

    /// `None` if the file's format is not known.
    pub fn family(&self, file: &DataFile) -> Option<Family> {
        let (format, _) = self.format_of(file).ok()?;
        Some(match format {
            Format::Json | Format::JsonLines => Family::Json,
            Format::Csv | Format::Tsv => Family::Delimited,
            Format::Text => Family::Lines,
            Format::Parquet | Format::Arrow | Format::Avro => Family::Arrow,
            Format::Xlsx => Family::Sheet,
        })
    }
}

fn database_vendor(name: &str) -> Option<&'static str> {
    match name.to_lowercase().rsplit_once('.')?.1 {
        "db" | "sqlite" | "sqlite3" => Some("sqlite"),
        "duckdb" | "ddb" => Some("duckdb"),
        _ => None,
    }
}

/// The compression or archive that a file's name ends in, if it is one that is not read.
fn unread_packing(name: &str) -> Option<&'static str> {
    let name = name.to_lowercase();
    let mut endings = name.split('.').skip(1).collect::<Vec<_>>();
    endings.pop_if(|ending| Compression::of_ending(ending).is_some());
    match *endings.last()? {
        "lz4" => Some("LZ4"),
        "snappy" | "sz" => Some("Snappy"),
        "br" => Some("Brotli"),
        "z" => Some("compress"),
        "deflate" | "zz" | "zlib" => Some("DEFLATE"),
        "lzo" | "lzo_deflate" => Some("LZO"),
        "lzma" => Some("LZMA"),
        "lz" => Some("lzip"),
        "zip" => Some("zip"),
        "7z" => Some("7-Zip"),
        "rar" => Some("RAR"),
        "tar" | "tgz" | "tbz2" | "txz" => Some("tar"),
        _ => None,
    }
}

/// The formats that hold the same kinds of value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Json,
    Delimited,
    Lines,
    Arrow,
    Sheet,
}
