//! A case's rows as a tree of operations, before it is known which slots each must carry.

use super::{Check, Counter, Filter, FoldInput, FoldResult, Join, Key, KeyGuard, Pairing, Slicer};
use crate::batch::Slot;
use crate::expr::Expr;
use crate::value::pack::Owned;
use crate::value::{Path, Value};

/// Where a slot's value comes from.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum SlotSource {
    /// The scan, with the field at these names.
    Field(Path),
    /// The scan, with the case's transform of a field's slot.
    Transformed(Slot),
    /// The explode, with this path in each element.
    Element(Path),
    /// The pairing, with this slot of the baseline's row.
    Old(Slot),
    /// The lookup with this number, with this slot of the row that it finds.
    Joined(usize, Slot),
    /// The sequence, with this slot of the row ahead.
    Previous(Slot),
    /// The stage that made the slot for itself.
    Stage,
}

#[derive(Clone)]
pub enum Stream {
    Scan(usize),
    Select {
        rows: Box<Stream>,
        filter: Filter,
    },
    Key {
        rows: Box<Stream>,
        guard: KeyGuard,
    },
    Count {
        rows: Box<Stream>,
        counter: Counter,
    },
    CountSlices {
        rows: Box<Stream>,
        slicer: Slicer,
    },
    Explode {
        rows: Box<Stream>,
        list: Expr,
    },
    /// Sets a slot to true, so that a lookup can tell that it found a row.
    Mark {
        rows: Box<Stream>,
        slot: Slot,
    },
    /// The output's rows and the baseline's, each with its key.
    Pairs {
        sides: Box<[(Stream, Key); 2]>,
        pairing: Pairing,
    },
    Lookup(Box<Lookup>),
    Sequence {
        rows: Box<Stream>,
        by: Vec<Expr>,
        order: Vec<(Expr, bool)>,
        on_mixed: Option<Check>,
    },
    Groups {
        feeds: Vec<Feed>,
        labels: Vec<Slot>,
        results: Vec<FoldResult>,
    },
}

#[derive(Clone)]
pub struct Lookup {
    pub number: usize,
    pub rows: Stream,
    pub row_key: Vec<Expr>,
    pub table: Stream,
    pub table_key: Vec<Expr>,
    /// The table's slots that are not missing for a row that finds nothing.
    pub absent: Vec<(Slot, Owned)>,
    /// `None` where finding nothing is an answer too, as it is for an aggregate or for `in`.
    pub join: Option<Join>,
}

impl Lookup {
    /// What one of the table's slots holds for a row that finds nothing.
    pub fn absent_value(&self, slot: Slot) -> Owned {
        match self.absent.iter().find(|(known, _)| *known == slot) {
            Some((_, value)) => value.clone(),
            None => Owned::new(Value::Missing),
        }
    }
}

#[derive(Clone)]
pub struct Feed {
    pub rows: Stream,
    pub by: Vec<Expr>,
    pub folds: Vec<FoldInput>,
}

impl Stream {
    /// Whether each batch is a stretch of one file, in order.
    pub fn is_in_file_order(&self) -> bool {
        match self {
            Stream::Scan(_) => true,
            Stream::Select { rows, .. }
            | Stream::Key { rows, .. }
            | Stream::Count { rows, .. }
            | Stream::CountSlices { rows, .. }
            | Stream::Explode { rows, .. }
            | Stream::Mark { rows, .. } => rows.is_in_file_order(),
            Stream::Pairs { .. } | Stream::Lookup(_) | Stream::Sequence { .. } | Stream::Groups { .. } => false,
        }
    }

    /// Keeps the rows as they are, and leaves it to another stream to count and report them.
    pub fn drop_checks(&mut self) {
        match self {
            Stream::Select { rows, filter } => {
                filter.on_error = None;
                filter.is_selection = false;
                rows.drop_checks();
            }
            Stream::Key { rows, guard } => {
                if let Some(filter) = &mut guard.without_errors {
                    filter.on_error = None;
                }
                rows.drop_checks();
            }
            Stream::Pairs { sides, .. } => {
                for (rows, _) in sides.iter_mut() {
                    rows.drop_checks();
                }
            }
            Stream::Sequence { rows, on_mixed, .. } => {
                *on_mixed = None;
                rows.drop_checks();
            }
            Stream::Count { rows, .. }
            | Stream::CountSlices { rows, .. }
            | Stream::Explode { rows, .. }
            | Stream::Mark { rows, .. } => rows.drop_checks(),
            Stream::Lookup(lookup) => lookup.rows.drop_checks(),
            Stream::Scan(_) | Stream::Groups { .. } => {}
        }
    }

    /// Puts an operation on top of this stream.
    pub fn wrap(&mut self, operation: impl FnOnce(Box<Stream>) -> Stream) {
        // The scan only holds the place until the next line.
        let rows = std::mem::replace(self, Stream::Scan(0));
        *self = operation(Box::new(rows));
    }
}
