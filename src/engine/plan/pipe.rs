//! A stream that is being built, and what its builder remembers about it.

use indexmap::IndexMap;

use super::stream::Stream;
use crate::batch::Slot;
use crate::engine::ledger::AccountNumber;
use crate::expr::{Expr, Op, Side};
use crate::fold::Aggregate;
use crate::value::key::KeyType;

/// Which record of a pair a plain field is read from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum View {
    Own,
    /// The output's, or the baseline's if the record is lost.
    NewFirst,
    /// The baseline's, or the output's if the record is new.
    OldFirst,
}

pub struct Pipe {
    pub stream: Stream,
    pub table: usize,
    /// How the records are named, grouped and joined.
    pub view: View,
    pub has_elements: bool,
    pub joined: Vec<Joined>,
    /// The values of `by` as a key, once the rows that have none are taken out.
    pub by: Option<Vec<Expr>>,
    /// If the rows will be groups, the aggregates that are asked of them.
    pub wanted: Option<AggregateCalls>,
}

/// A table that is joined to the rows by its key.
#[derive(Clone, Copy)]
pub struct Joined {
    pub table: usize,
    pub lookup: usize,
    /// The table's slot that is true in each of its rows.
    pub mark: Slot,
}

/// By their side and label, so that an aggregate which is written twice is folded once.
pub type AggregateCalls = IndexMap<(Side, String), AggregateCall>;

impl Pipe {
    /// For rows that will be groups of this table's records.
    pub fn of_groups(table: usize) -> Pipe {
        Pipe { wanted: Some(AggregateCalls::new()), ..Pipe::scan(table) }
    }

    pub fn scan(table: usize) -> Pipe {
        Pipe {
            stream: Stream::Scan(table),
            table,
            view: View::Own,
            has_elements: false,
            joined: Vec::new(),
            by: None,
            wanted: None,
        }
    }
}

/// An aggregate that some rows are to be given.
pub struct AggregateCall {
    /// As the suite has it.
    pub label: String,
    pub side: Side,
    pub aggregate: &'static Aggregate,
    pub arguments: Vec<Expr>,
    pub slot: Slot,
}

/// How one part of a key is read, in all the tables that meet by it.
#[derive(Clone, Copy)]
pub struct KeyPart {
    pub key_type: KeyType,
    pub notes_spellings: bool,
    pub account: AccountNumber,
}

impl KeyPart {
    pub fn read(self, bound: Expr) -> Expr {
        read_as(self.key_type, bound)
    }
}

pub fn read_as(key_type: KeyType, bound: Expr) -> Expr {
    if key_type == KeyType::Untyped { bound } else { bound.then(Op::AsKey(key_type)) }
}
