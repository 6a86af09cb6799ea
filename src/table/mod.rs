//! The engine's only view of an input: some splits, each of which can be read under a projection.

mod arrow;
#[cfg(feature = "databases")]
mod database;
#[cfg(feature = "delta")]
mod delta;
mod files;
#[cfg(feature = "python")]
mod partitioned;
mod records;
mod stream;

pub use arrow::ArrowTable;
#[cfg(all(feature = "databases", feature = "python"))]
pub use database::offer_driver;
#[cfg(feature = "databases")]
pub use database::{DatabaseTable, Param, Query};
#[cfg(feature = "delta")]
pub use delta::DeltaTable;
pub use files::{FileTable, ListedFile};
#[cfg(feature = "python")]
pub use partitioned::PartitionedTable;
pub use records::RecordTable;

use crate::artifact::Partition;
use crate::error::Result;
use crate::read::{self, Family, Reader};

pub trait Table: Send + Sync {
    /// Where it is, as the user named it.
    fn locations(&self) -> Vec<String>;

    /// Which state of it this is, if its states are numbered.
    fn version(&self) -> Option<u64> {
        None
    }

    /// In the order of their records.
    fn splits(&self) -> &[Split];

    /// Starts to read the split at `index`. `number` goes into the positions of its rows.
    fn open<'r>(&'r self, index: usize, number: u32, request: &'r read::Request<'r>) -> Result<Box<dyn Reader + 'r>>;

    /// The same for all names that lead to one split, if it can have several.
    fn identity(&self, index: usize) -> Option<String>;

    /// Fails if a split has come, gone or changed since the table was found.
    fn confirm_unchanged(&self) -> Result<()>;
}

/// What is known of a part of a table before it is read. A cluster gives each to one machine.
#[derive(Clone)]
pub struct Split {
    /// How a report names it, within its table.
    pub name: String,
    /// How a message names it.
    pub place: String,
    /// In bytes. One of size 0 has no records.
    pub size: u64,
    /// With the size, it tells one state of the split from another, and is the same on every machine.
    pub version: String,
    /// `None` if it is not known, and the split cannot be read.
    pub family: Option<Family>,
    /// The fields that its records get from where it lies.
    pub partitions: Vec<Partition>,
    /// Whether it costs little to read a few of its records a second time.
    pub is_cheap_to_reread: bool,
}

impl Split {
    /// Whether its format states its columns ahead of its records.
    pub fn has_header(&self) -> bool {
        matches!(self.family, Some(Family::Delimited | Family::Arrow | Family::Sheet))
    }

    /// The split of a table that no file holds. Even with no records it has a header, so its size is not 0.
    fn in_memory(name: &str, family: Family, size: u64) -> Split {
        Split {
            name: name.to_owned(),
            place: name.to_owned(),
            size: size.max(1),
            version: String::new(),
            family: Some(family),
            partitions: Vec::new(),
            is_cheap_to_reread: false,
        }
    }
}
