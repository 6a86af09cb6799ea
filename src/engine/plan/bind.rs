//! Binds the names in a case's expressions to slots, and joins in the tables that they read.

use std::sync::Arc;

use super::case::Context;
use super::folds::AggregateCall;
use super::keys::KeyPart;
use super::stream::{Lookup, SlotSource, Stream};
use super::{Check, FACT_SLOTS, Join, Planned, Role, Shown};
use crate::batch::Slot;
use crate::cases::Expectation;
use crate::engine::ledger::{Account, AccountNumber};
use crate::expr::{Anchor, Anchors, Expr, Fact, Field, Op, Read, Side, Test, Transform, internal};
use crate::report::{Clearance, Redactor};
use crate::suite::Case;
use crate::value::{Path, Value};

/// Which record of a pair a plain field is read from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum View {
    Own,
    /// The output's, or the baseline's if the record is lost.
    NewFirst,
    /// The baseline's, or the output's if the record is new.
    OldFirst,
}

/// A stream that is being built.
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
    pub wanted: Option<Vec<AggregateCall>>,
}

/// A table that is joined to the rows by its key.
#[derive(Clone, Copy)]
pub struct Joined {
    pub table: usize,
    pub lookup: usize,
    /// The table's slot that is true in each of its rows.
    pub mark: Slot,
}

impl Pipe {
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

/// Plans one case.
pub struct Builder<'b> {
    pub context: &'b Context<'b>,
    pub case: &'b Case,
    /// The case's number in the plan.
    pub index: usize,
    pub unit: Option<Read>,
    /// Where the elements are that the `any` or `all` which is being bound looks at.
    item: Option<Read>,
    pub slot_sources: Vec<SlotSource>,
    pub accounts: Vec<Account>,
    /// How each part of `by` is read, which is the same in all tables.
    pub by_parts: Option<Vec<KeyPart>>,
    pub expectations: Vec<Planned>,
    pub transform: Option<Arc<dyn Transform>>,
    /// What the expressions that were bound last will show as observed.
    pub shown: Vec<Shown>,
    lookups: usize,
}

impl<'b> Builder<'b> {
    pub fn new(context: &'b Context<'b>, case: &'b Case, index: usize) -> Self {
        let from_record = Anchors::new(None, None);
        let unit = case.elements.as_ref().map(|list| list.expr.items(&from_record).unwrap_or_else(Read::anywhere));
        let slot_sources = vec![SlotSource::Stage; FACT_SLOTS];
        Builder {
            context,
            case,
            index,
            unit,
            item: None,
            slot_sources,
            accounts: Vec::new(),
            by_parts: None,
            expectations: Vec::new(),
            transform: None,
            shown: Vec::new(),
            lookups: 0,
        }
    }

    /// The slot with this source. A stage always gets a new one, and any other source shares its own.
    pub fn slot(&mut self, source: SlotSource) -> Slot {
        if source != SlotSource::Stage
            && let Some(slot) = self.slot_sources.iter().position(|known| *known == source)
        {
            return slot;
        }
        self.slot_sources.push(source);
        self.slot_sources.len() - 1
    }

    pub fn open(&mut self, account: Account) -> AccountNumber {
        self.accounts.push(account);
        self.accounts.len() - 1
    }

    /// What the names in an expression about these rows stand for.
    pub fn anchors(&self, pipe: &Pipe) -> Anchors<'_> {
        let has_units = pipe.has_elements || pipe.wanted.is_some();
        Anchors::new(self.unit.as_ref().filter(|_| has_units), self.item.clone())
    }

    pub fn table_of(&self, pipe: &Pipe, side: &Side) -> usize {
        if matches!(side, Side::Own | Side::Previous) { pipe.table } else { self.context.table_of(self.case, side) }
    }

    pub fn next_lookup(&mut self) -> usize {
        self.lookups += 1;
        self.lookups
    }

    /// Binds an expression whose parts are not to be shown.
    pub fn bind_quietly(&mut self, pipe: &mut Pipe, expr: &Expr, view: View) -> Expr {
        let shown = std::mem::take(&mut self.shown);
        let bound = self.bind(pipe, expr, view);
        self.shown = shown;
        bound
    }

    pub fn bind(&mut self, pipe: &mut Pipe, expr: &Expr, view: View) -> Expr {
        match expr {
            Expr::Param(name) => self.context.param(name),
            Expr::Field(field) => self.field(pipe, field, view),
            Expr::Aggregate(..) => Expr::Slot(self.aggregate(pipe, "", expr)),
            Expr::Fact(Fact::File) => Expr::Apply(Op::FileName(self.context.file_names.clone()), Vec::new()),
            Expr::Fact(fact) => Expr::Slot(*fact as Slot),
            Expr::Apply(Op::Shown(label), operands) => self.bind_shown(pipe, label, &operands[0], view),
            Expr::Apply(op @ Op::Quantify { .. }, operands) => {
                let list = self.bind(pipe, &operands[0], view);
                let item = operands[0].items(&self.anchors(pipe));
                let outer = std::mem::replace(&mut self.item, item);
                let condition = self.bind(pipe, &operands[1], view);
                self.item = outer;
                Expr::prepared(op, vec![list, condition])
            }
            Expr::Apply(Op::Fold { aggregate, skips_nulls: false }, operands) => {
                self.fold_of_list(pipe, aggregate, operands, view)
            }
            Expr::Apply(op, operands) => match self.membership(pipe, op, operands, view) {
                Some(lookup) => lookup,
                None => Expr::prepared(op, self.bind_all(pipe, operands, view)),
            },
            Expr::Literal(_) | Expr::Slot(_) | Expr::NumericSlot(_) | Expr::Item => expr.clone(),
        }
    }

    pub fn bind_all(&mut self, pipe: &mut Pipe, exprs: &[Expr], view: View) -> Vec<Expr> {
        let mut bound = Vec::new();
        for expr in exprs {
            bound.push(self.bind(pipe, expr, view));
        }
        bound
    }

    fn bind_shown(&mut self, pipe: &mut Pipe, label: &str, inner: &Expr, view: View) -> Expr {
        let is_aggregate = matches!(inner, Expr::Aggregate(..));
        let known = self.shown.iter().find(|shown| shown.label == label);
        // An aggregate that is written twice is folded once.
        if is_aggregate && let Some(known) = known {
            return known.expr.clone();
        }
        let is_new = known.is_none();

        let mut remark = None;
        let expr = if is_aggregate {
            let slot = self.aggregate(pipe, label, inner);
            remark = Some(slot + 1);
            Expr::Slot(slot)
        } else {
            self.bind(pipe, inner, view)
        };

        if is_new {
            let clearance = self.clearance(pipe, inner);
            self.shown.push(Shown { label: label.to_owned(), expr: expr.clone(), clearance, remark });
        }
        expr
    }

    /// What an expression gives may be shown if all that it reads may be.
    pub fn clearance(&self, pipe: &Pipe, expr: &Expr) -> Option<Clearance> {
        if self.context.hides_folders && expr.any(&|part| matches!(part, Expr::Fact(Fact::File))) {
            return None;
        }
        let clear = |read: &Read| self.context.inputs.redactor_of(self.table_of(pipe, &read.side)).clear(&read.path);
        Redactor::clear_together(expr.reads_from(&self.anchors(pipe)).iter().map(clear))
    }

    fn field(&mut self, pipe: &mut Pipe, field: &Field, view: View) -> Expr {
        if field.anchor == Anchor::Item {
            return Expr::Item.walk(&field.path.0);
        }
        let is_element =
            field.anchor == Anchor::Unit && pipe.has_elements && matches!(field.side, Side::Own | Side::Previous);
        let (names, steps) = if is_element { (field.path.clone(), &[][..]) } else { field.path.split_names() };
        let mut own = self.slot(if is_element { SlotSource::Element(names) } else { SlotSource::Field(names) });
        if let Some(transform) = &field.transform {
            self.transform = Some(transform.clone());
            own = self.slot(SlotSource::Transformed(own));
        }

        let choose = |fact: Fact, first, second| Expr::Slot(fact as Slot).choose(Expr::Slot(first), Expr::Slot(second));
        let value = match (&field.side, view) {
            (Side::Own, View::Own) => Expr::Slot(own),
            (Side::Own, View::NewFirst) => choose(Fact::InOutput, own, self.slot(SlotSource::Old(own))),
            (Side::Own, View::OldFirst) => choose(Fact::InBaseline, self.slot(SlotSource::Old(own)), own),
            (Side::Previous, _) => Expr::Slot(self.slot(SlotSource::Previous(own))),
            (Side::Baseline, _) => Expr::Slot(self.slot(SlotSource::Old(own))),
            (Side::Source(_), _) => {
                let lookup = self.join(pipe, &field.side);
                Expr::Slot(self.slot(SlotSource::Joined(lookup, own)))
            }
        };
        value.walk(steps)
    }

    pub fn record_field(&mut self, pipe: &mut Pipe, side: Side, path: &Path, view: View) -> Expr {
        self.bind(pipe, &Expr::field(side, Anchor::Record, path.clone()), view)
    }

    /// Joins a table to the rows by its key, once, and returns the lookup's number.
    fn join(&mut self, pipe: &mut Pipe, side: &Side) -> usize {
        let context = self.context;
        let table = context.table_of(self.case, side);
        if let Some(known) = pipe.joined.iter().find(|joined| joined.table == table) {
            return known.lookup;
        }
        let number = self.next_lookup();
        let mark = self.slot(SlotSource::Stage);
        pipe.joined.push(Joined { table, lookup: number, mark });

        // Under `for`, the element's field comes before the record's.
        let has_elements = pipe.has_elements;
        let of_row = |path: &Path| {
            let of_record = labelled(Anchor::Record, path);
            if has_elements {
                Expr::call(&internal::PRESENT, vec![labelled(Anchor::Unit, path), of_record])
            } else {
                of_record
            }
        };
        let key = &context.inputs.table(table).spec.key;
        let own_fields: Vec<Expr> = context.joins_on(table).iter().map(of_row).collect();
        let other_fields: Vec<Expr> = key.iter().map(|path| labelled(Anchor::Record, path)).collect();

        let mut other = Pipe::scan(table);
        let mut parts = Vec::new();
        for ((path, own), theirs) in key.iter().zip(&own_fields).zip(&other_fields) {
            let types = self.types_of_key(pipe, own) | self.types_of_key(&other, theirs);
            parts.push(self.key_part(path.to_string(), types));
        }
        let word = format!("the key of {}", context.inputs.table(table).name);
        let row_key = self.keyed(pipe, &word, &own_fields, &parts);
        let table_key = self.keyed(&mut other, &word, &other_fields, &parts);

        let account = self.open(Account::Lookup { table, selects: self.selects_by(side) });
        let join = Some(Join { on_repeat: self.repeat_check(pipe, table, side), account });
        let table = Stream::Mark { rows: other.stream.into(), slot: mark };
        pipe.stream.wrap(|rows| {
            Stream::Lookup(Lookup { number, rows: *rows, row_key, table, table_key, absent: Vec::new(), join }.into())
        });
        number
    }

    /// Whether `when` reads a field of this source, and does not show that a record may have no match there.
    fn selects_by(&self, source: &Side) -> bool {
        let is_field_of_it = |part: &Expr| matches!(part, Expr::Field(field) if field.side == *source);
        let tests_for_absence = |part: &Expr| {
            matches!(part, Expr::Apply(Op::Is { test: Test::Missing, .. }, _)) && part.any(&is_field_of_it)
        };
        self.case.when.as_ref().is_some_and(|when| when.expr.any(&is_field_of_it) && !when.expr.any(&tests_for_absence))
    }

    /// The check that takes the records of `table` which repeat a key. `side` is how the rows read that table.
    pub fn repeat_check(&mut self, pipe: &mut Pipe, table: usize, side: &Side) -> Check {
        let name = &self.context.inputs.table(table).name;
        let text = if *side == Side::Baseline { "the baseline".to_owned() } else { format!("the source {name}") };
        let never = Expectation::condition(text, &self.case.span, Expr::literal(Value::Bool(false)));
        let tests = vec![self.test(pipe, &never, Role::Pairing, View::Own)];
        Check { case: self.index, tests, key: self.key(pipe, table, side), is_aside: true, ..Check::default() }
    }

    /// The key by which a record of `table` is named.
    pub fn key(&mut self, pipe: &mut Pipe, table: usize, side: &Side) -> Vec<Shown> {
        let context = self.context;
        let mut parts = Vec::new();
        for path in &context.inputs.table(table).spec.key {
            let expr = self.record_field(pipe, side.clone(), path, pipe.view);
            let clearance = context.inputs.redactor_of(table).clear(path);
            parts.push(Shown { label: label(path), expr, clearance, remark: None });
        }
        parts
    }
}

/// A field of a key, as a report names it.
pub fn label(path: &Path) -> String {
    if path.0.len() == 1 { path.column_name() } else { path.to_string() }
}

/// A field that a setting names, to be shown like one that an expression names.
pub fn labelled(anchor: Anchor, path: &Path) -> Expr {
    Expr::field(Side::Own, anchor, path.clone()).then(Op::Shown(label(path)))
}
