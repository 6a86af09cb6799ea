//! What has been planned of one case so far: its slots, accounts and expectations.

use std::collections::HashMap;
use std::sync::Arc;

use super::context::Context;
use super::pipe::{KeyPart, Pipe, View};
use super::stream::SlotSource;
use super::{FACT_SLOTS, Planned, Role, Shown};
use crate::batch::Slot;
use crate::cases::Expectation;
use crate::engine::ledger::{Account, AccountNumber};
use crate::expr::{Anchors, Expr, Fact, Op, Read, Side, Transform};
use crate::report::{Clearance, Redactor};
use crate::suite::Case;
use crate::value::Path;

/// Plans the parts of an expression that need other rows. Those rows have expressions of their own, so binding and
/// the planning of rows would otherwise import each other.
pub trait Subqueries {
    /// The slot that will hold `expr`, which is an aggregate.
    fn aggregate(&self, builder: &mut Builder<'_>, pipe: &mut Pipe, label: &str, expr: &Expr) -> Slot;

    /// Joins a source to the rows by its key, once, and returns the lookup's number.
    fn join(&self, builder: &mut Builder<'_>, pipe: &mut Pipe, side: &Side) -> usize;

    /// `x in table.values(y)` as a join, if this is of that form.
    fn membership(
        &self,
        builder: &mut Builder<'_>,
        pipe: &mut Pipe,
        op: &Op,
        operands: &[Expr],
        view: View,
    ) -> Option<Expr>;
}

pub struct Builder<'b> {
    pub context: &'b Context<'b>,
    pub case: &'b Case,
    /// The case's number in the plan.
    pub index: usize,
    pub subqueries: &'b dyn Subqueries,
    pub unit: Option<Read>,
    /// Where the elements are of each `any` or `all` that is being bound, outermost first.
    pub items: Vec<Option<Read>>,
    pub slot_sources: Vec<SlotSource>,
    shared_slots: HashMap<SlotSource, Slot>,
    pub accounts: Vec<Account>,
    /// How each part of `by` is read, which is the same in all tables.
    pub by_parts: Option<Vec<KeyPart>>,
    pub per_parts: Option<Vec<KeyPart>>,
    pub expectations: Vec<Planned>,
    pub transform: Option<Arc<dyn Transform>>,
    /// What the expressions that were bound last will show as observed.
    pub shown: Vec<Shown>,
    lookups: usize,
}

impl<'b> Builder<'b> {
    pub fn new(context: &'b Context<'b>, case: &'b Case, index: usize, subqueries: &'b dyn Subqueries) -> Self {
        let from_record = Anchors::new(None, Vec::new());
        let unit = case.elements.as_ref().map(|list| list.expr.items(&from_record).unwrap_or_else(Read::anywhere));
        let slot_sources = vec![SlotSource::Stage; FACT_SLOTS];
        Builder {
            context,
            case,
            index,
            subqueries,
            unit,
            items: Vec::new(),
            slot_sources,
            shared_slots: HashMap::new(),
            accounts: Vec::new(),
            by_parts: None,
            per_parts: None,
            expectations: Vec::new(),
            transform: None,
            shown: Vec::new(),
            lookups: 0,
        }
    }

    /// The slot with this source. A stage always gets a new one, and any other source shares its own.
    pub fn slot(&mut self, source: SlotSource) -> Slot {
        let next = self.slot_sources.len();
        let slot =
            if source == SlotSource::Stage { next } else { *self.shared_slots.entry(source.clone()).or_insert(next) };
        if slot == next {
            self.slot_sources.push(source);
        }
        slot
    }

    /// Two new slots in a row: an aggregate's value and its remark.
    pub fn slot_pair(&mut self, source: impl Fn(usize) -> SlotSource) -> Slot {
        self.slot_sources.extend([source(0), source(1)]);
        self.slot_sources.len() - 2
    }

    pub fn open(&mut self, account: Account) -> AccountNumber {
        self.accounts.push(account);
        self.accounts.len() - 1
    }

    /// The number of an expectation. One that the case implies in several places is listed once.
    pub fn register(&mut self, expectation: &Expectation, role: Role) -> usize {
        if role != Role::Declared
            && let Some(number) = self.expectations.iter().position(|known| known.text == expectation.text)
        {
            return number;
        }
        let reads = expectation.arguments.iter().flat_map(|argument| argument.reads(self.unit.as_ref()));
        let reads = reads.map(|read| read.path).collect();
        self.expectations.push(Planned { text: expectation.text.clone(), span: expectation.span.clone(), role, reads });
        self.expectations.len() - 1
    }

    /// What the names in an expression about these rows stand for.
    pub fn anchors(&self, pipe: &Pipe) -> Anchors<'_> {
        let has_units = pipe.has_elements || pipe.wanted.is_some();
        Anchors::new(self.unit.as_ref().filter(|_| has_units), self.items.clone())
    }

    pub fn table_of(&self, pipe: &Pipe, side: &Side) -> usize {
        if matches!(side, Side::Own | Side::Previous) { pipe.table } else { self.context.table_of(self.case, side) }
    }

    /// The first field that the expression reads and that is not nullable, with its table.
    pub fn undeclared_null(&self, pipe: &Pipe, expr: &Expr) -> Option<(usize, Path)> {
        let reads = expr.reads_from(&self.anchors(pipe));
        let fields = reads.iter().map(|read| (self.table_of(pipe, &read.side), read.field()));
        // The record itself is where a `$` path starts, and is never what is null.
        let mut fields = fields.filter(|(_, path)| !path.0.is_empty());
        fields.find(|(table, path)| !self.context.inputs.table(*table).spec.is_nullable(path))
    }

    pub fn next_lookup(&mut self) -> usize {
        self.lookups += 1;
        self.lookups
    }

    /// What an expression gives may be shown if all that it reads may be.
    pub fn clearance(&self, pipe: &Pipe, expr: &Expr) -> Option<Clearance> {
        if self.context.hides_folders && expr.any(&|part| matches!(part, Expr::Fact(Fact::File))) {
            return None;
        }
        let clear = |read: &Read| self.context.inputs.redactor_of(self.table_of(pipe, &read.side)).clear(&read.path);
        Redactor::clear_together(expr.reads_from(&self.anchors(pipe)).iter().map(clear))
    }

    pub fn own_view(&self) -> View {
        if self.case.is_paired() && !self.case.is_multiset() { View::NewFirst } else { View::Own }
    }
}
