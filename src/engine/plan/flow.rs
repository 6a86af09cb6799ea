//! The parts of a plan that rows pass through: flows, their steps and ends, and the stages between them.

use std::sync::Arc;

use crate::batch::Slot;
use crate::cases::Rule;
use crate::engine::ledger::AccountNumber;
use crate::expr::Expr;
use crate::fold::{self, Aggregate};
use crate::report::{Clearance, Redactor};
use crate::value::Path;
use crate::value::pack::Owned;

pub struct Flow {
    pub case: usize,
    pub steps: Vec<Step>,
    pub end: End,
}

pub enum Step {
    Compute(Slot, Expr),
    Select(Filter),
    Key(KeyGuard),
    /// Counts as many drops for each row as the expression gives.
    Count(Counter),
    CountSlices(Slicer),
    Explode {
        list: Expr,
        elements: Vec<(Slot, Path)>,
        /// The slots of the record that are read later.
        kept: Vec<Slot>,
    },
}

/// Keeps the rows that the condition is true of.
#[derive(Clone)]
pub struct Filter {
    pub condition: Expr,
    /// Takes the rows on which it ends in an error. Only a flow whose twin reports them has none.
    pub on_error: Option<Check>,
    /// Whether this is `when` or `find`.
    pub is_selection: bool,
    /// The condition without regard to letter case and outer spaces.
    pub near_misses: Option<Counter>,
    /// Counts the rows of which the condition is unknown.
    pub unknown: Option<AccountNumber>,
}

/// Notes the types of a key's parts, ahead of the exchange by that key.
#[derive(Clone)]
pub struct KeyGuard {
    pub parts: Vec<Counter>,
    /// Whether text meets cells, so that it matters how numbers are spelled.
    pub notes_spellings: bool,
    /// Takes out the rows that have an error in their key.
    pub without_errors: Option<Filter>,
}

/// An expression, and the account that takes what it gives.
#[derive(Clone)]
pub struct Counter {
    pub account: AccountNumber,
    pub expr: Expr,
}

pub enum End {
    Check(Check),
    Send(Send),
    /// Rows that come in file order need no exchange for `previous.`, except at the edges of a batch.
    InOrder {
        edges: Send,
        stage: usize,
    },
    Fold(Folding),
    /// The stage has dealt with the rows itself.
    Nothing,
}

pub struct Send {
    pub exchange: usize,
    pub key: Key,
    /// For a sequence: its `order_by` values, and whether each descends.
    pub order: Option<Vec<(Expr, bool)>>,
    pub slots: Vec<Slot>,
}

#[derive(Clone)]
pub enum Key {
    Values(Vec<Expr>),
    /// The record's number over all files of its table.
    Ordinal,
}

pub struct Folding {
    pub exchange: usize,
    pub by: Vec<Expr>,
    pub folds: Vec<FoldInput>,
}

#[derive(Clone)]
pub struct FoldInput {
    pub kind: fold::Kind,
    pub arguments: Vec<Expr>,
    pub applies: Option<Expr>,
    /// One for each of the first arguments, whose nulls could hide something.
    pub nulls: Vec<NullAccounts>,
}

#[derive(Clone)]
pub struct NullAccounts {
    /// Each cause, with the condition under which it is behind a null.
    pub causes: Vec<Counter>,
    /// Takes the nulls that have none of those causes.
    pub otherwise: AccountNumber,
}

/// An exchange, and the slots that its rows' values go to.
pub struct Inlet {
    pub exchange: usize,
    pub slots: Vec<Slot>,
}

pub struct Stage {
    pub round: usize,
    pub reducer: Reducer,
    pub then: Flow,
}

pub enum Reducer {
    Repeats(Repeats),
    Pairs(Pairs),
    Lookup(LookupJoin),
    Sequence(Sequence),
    Groups(Grouping),
}

/// Finds the rows whose key an earlier row has.
pub struct Repeats {
    pub rows: Inlet,
    pub check: Check,
}

/// Puts each row of the output beside the baseline's.
pub struct Pairs {
    pub new: Inlet,
    pub old: Inlet,
    pub pairing: Pairing,
}

/// Gives each row the values of the table's record that has its key.
pub struct LookupJoin {
    pub rows: Inlet,
    pub table: Inlet,
    /// The values for a row that finds no partner.
    pub absent: Vec<Owned>,
    pub join: Option<Join>,
}

/// Puts each row beside the one ahead of it in its group.
pub struct Sequence {
    pub rows: Inlet,
    /// Each slot for a value of the row ahead, and the slot in which that row has it.
    pub previous: Vec<(Slot, Slot)>,
    pub order_keys: usize,
    /// Takes the rows whose `order_by` values have other types than their group's first.
    pub on_mixed: Option<Check>,
}

#[derive(Clone)]
pub enum Pairing {
    ByKey(Box<Join>),
    /// The two sides are multisets. A row with no partner is new or lost, and at most one of those is allowed.
    Multisets,
}

/// A match of rows with the one record that has their key.
#[derive(Clone)]
pub struct Join {
    /// Takes the records that repeat a key.
    pub on_repeat: Check,
    pub account: AccountNumber,
}

pub struct Grouping {
    /// Each exchange, and the kinds of its folds.
    pub feeds: Vec<(usize, Vec<fold::Kind>)>,
    pub labels: Vec<Slot>,
    pub results: Vec<FoldResult>,
}

/// An aggregate's slot, and the feed and number of each fold that it is finished from.
#[derive(Clone)]
pub struct FoldResult {
    pub aggregate: &'static Aggregate,
    pub folds: Vec<(usize, usize)>,
    pub setting: Option<Expr>,
    /// The next slot takes a remark: how many nulls were skipped, or where the first error was.
    pub slot: Slot,
}

#[derive(Clone, Default)]
pub struct Check {
    pub case: usize,
    pub tests: Vec<Test>,
    pub key: Vec<Shown>,
    pub group: Vec<Shown>,
    /// The text of `for`, if the rows are elements.
    pub list: Option<String>,
    pub judges_groups: bool,
    /// Whether rows that pass stay out of the count of those examined.
    pub is_aside: bool,
    /// How many records a group has.
    pub size: Option<Expr>,
    pub slicer: Option<Slicer>,
    pub redactor: Redactor,
}

#[derive(Clone)]
pub struct Test {
    pub expectation: usize,
    pub arguments: Vec<Expr>,
    pub rule: Option<Arc<dyn Rule>>,
    pub applies: Option<Expr>,
    /// How far off a group is.
    pub shortfall: Option<Expr>,
    pub shown: Vec<Shown>,
}

#[derive(Clone)]
pub struct Shown {
    pub label: String,
    pub expr: Expr,
    pub clearance: Option<Clearance>,
    pub remark: Option<Slot>,
}

/// The values by which the rows of a check are sliced, beside their files.
#[derive(Clone)]
pub struct Slicer {
    pub table: usize,
    pub fields: Vec<Expr>,
}

impl Reducer {
    pub fn exchanges(&self) -> Vec<usize> {
        match self {
            Reducer::Repeats(repeats) => vec![repeats.rows.exchange],
            Reducer::Pairs(pairs) => vec![pairs.new.exchange, pairs.old.exchange],
            Reducer::Lookup(lookup) => vec![lookup.rows.exchange, lookup.table.exchange],
            Reducer::Sequence(sequence) => vec![sequence.rows.exchange],
            Reducer::Groups(grouping) => grouping.feeds.iter().map(|(exchange, _)| *exchange).collect(),
        }
    }
}

impl Check {
    pub(super) fn expressions(&self) -> impl Iterator<Item = &Expr> {
        let tests =
            self.tests.iter().flat_map(|test| test.arguments.iter().chain(&test.applies).chain(&test.shortfall));
        let slice_fields = self.slicer.iter().flat_map(|slicer| &slicer.fields);
        tests.chain(&self.size).chain(slice_fields).chain(self.shown().map(|shown| &shown.expr))
    }

    pub(super) fn shown(&self) -> impl Iterator<Item = &Shown> {
        self.key.iter().chain(&self.group).chain(self.tests.iter().flat_map(|test| &test.shown))
    }
}
