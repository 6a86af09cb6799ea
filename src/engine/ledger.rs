//! What drops out between the files and the verdict.
//!
//! An operation that can leave out a value or a record cannot be planned without an [`Account`] to count that in.
//! A case passes only after `verdict::settle` has been through all of its accounts.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use crate::batch::Position;
use crate::suite::ColumnPattern;
use crate::value::key::KeyType;
use crate::value::{Path, Types};

/// An account's number among those of its case.
pub type AccountNumber = usize;

/// One way in which evidence can drop out of a case.
pub enum Account {
    /// A field or a setting that may match nothing.
    Field(RequiredField),
    /// The baseline, which is no evidence if it is the output itself.
    Baseline,
    /// The fields of a table with no header, of which there may be too many to keep track of.
    Shape(usize),
    /// The columns of these tables that match a pattern. One that the sample did not have was not judged.
    Columns {
        tables: Vec<usize>,
        patterns: Vec<ColumnPattern>,
        judged: HashSet<String>,
    },
    /// The records that found a partner in the baseline are kept.
    Pairs,
    /// The rows that found a record in this table are kept. `selects` if no other row can be judged.
    Lookup {
        table: usize,
        selects: bool,
    },
    /// The types that one part of a key has turned out to have. It was planned for some of them.
    Key {
        label: String,
        planned: KeyType,
    },
    /// The nulls that some aggregates skipped for one cause.
    Nulls {
        aggregates: Vec<String>,
        cause: NullCause,
    },
    /// The rows that `when` selected are kept. Those that only letter case or spaces kept out are dropped.
    NearMisses,
    /// The rows of which `when` was unknown are dropped. With it comes a field that it reads and that is not nullable.
    UnknownWhen {
        undeclared: Option<(usize, Path)>,
    },
    /// The rows in which a part of `per` is null are dropped, since they all make one group. With it comes a field as above.
    NullGroup {
        undeclared: (usize, Path),
    },
    /// The records that `unchanged` selected, and that only one side has. They are settled together.
    SelectedLost,
    SelectedNew {
        lost: AccountNumber,
    },
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum NullCause {
    Field {
        table: usize,
        path: Path,
    },
    /// The suite wrote it, as in `if(ok, x, null)`.
    Written,
    /// The record is new or lost.
    Unpaired,
    /// The lookup in this table found nothing.
    Unmatched(usize),
    /// This argument made a null out of values, as `extract` does.
    Computed(String),
    /// This argument has no value in a group of `per`.
    UndefinedInGroup(String),
}

/// Something that some record must have. Any of the probes will do.
pub struct RequiredField {
    pub sought: Sought,
    pub probes: Vec<ProbeNumber>,
    pub level: Level,
    /// Whether each file that has a header must have it too.
    pub in_each_file: bool,
}

/// What is required, as a note names it.
pub enum Sought {
    Field(Path),
    /// A member with this name, at any depth.
    Name(String),
    /// A field under `input.types`.
    Typed(Path),
    /// Any of a schema's properties.
    Properties(Vec<Path>),
    /// A list, for a schema that is about nothing else.
    List,
}

#[derive(Clone, Copy)]
pub struct ProbeNumber {
    pub table: usize,
    /// Among the probes of that table's scan.
    pub index: usize,
}

/// How far rows must have come for a field to matter.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    List,
    Filter,
    Judgement,
}

/// What an account has counted. Entries merge in any order.
#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Entry {
    pub kept: u64,
    pub dropped: u64,
    pub first_dropped: Option<Position>,
    pub types: Types,
}

impl Entry {
    pub fn drop_at(&mut self, position: Position, count: u64) {
        self.dropped += count;
        if count > 0 && self.first_dropped.is_none_or(|first| position < first) {
            self.first_dropped = Some(position);
        }
    }

    /// Counts each of these rows as dropped.
    pub fn drop_rows(&mut self, positions: &[Position], rows: &[u32]) {
        for row in rows {
            self.drop_at(positions[*row as usize], 1);
        }
    }

    /// Counts a row by whether it has found a partner.
    pub fn count_match(&mut self, position: Position, has_partner: bool) {
        if has_partner {
            self.kept += 1;
        } else {
            self.drop_at(position, 1);
        }
    }

    pub fn merge(&mut self, other: Entry) {
        self.kept += other.kept;
        self.types |= other.types;
        self.drop_at(other.first_dropped.unwrap_or_default(), other.dropped);
    }
}
