//! Binds the names in a case's expressions to slots, and joins in the tables that they read.

use std::sync::Arc;

use super::case::Context;
use super::folds::Wanted;
use super::stream::{Filler, Lookup, Stream};
use super::{Check, FACT_SLOTS, Planned, Role, Shown};
use crate::batch::Slot;
use crate::cases::Expectation;
use crate::expr::{Anchor, Expr, Fact, Field, Op, Read, Side, Transform, internal};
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
    /// The tables that are joined in, and the number of each lookup.
    pub joined: Vec<(usize, usize)>,
    /// If the rows will be groups, the aggregates that are asked of them.
    pub wanted: Option<Vec<Wanted>>,
}

impl Pipe {
    pub fn scan(table: usize) -> Pipe {
        Pipe {
            stream: Stream::Scan(table),
            table,
            view: View::Own,
            has_elements: false,
            joined: Vec::new(),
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
    pub fillers: Vec<Filler>,
    pub expectations: Vec<Planned>,
    pub transform: Option<Arc<dyn Transform>>,
    /// What the expressions that were bound last will show as observed.
    pub shown: Vec<Shown>,
    lookups: usize,
}

impl<'b> Builder<'b> {
    pub fn new(context: &'b Context<'b>, case: &'b Case, index: usize) -> Self {
        let unit = case.elements.as_ref().map(|list| list.expr.items().unwrap_or_else(|| Read::unknown(&list.expr)));
        let fillers = vec![Filler::Stage; FACT_SLOTS];
        Builder {
            context,
            case,
            index,
            unit,
            fillers,
            expectations: Vec::new(),
            transform: None,
            shown: Vec::new(),
            lookups: 0,
        }
    }

    pub fn slot(&mut self, filler: Filler) -> Slot {
        let known = self.fillers.iter().position(|known| *known == filler && filler != Filler::Stage);
        known.unwrap_or_else(|| {
            self.fillers.push(filler);
            self.fillers.len() - 1
        })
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
            Expr::Aggregate(..) => Expr::Slot(self.aggregate(pipe, expr)),
            Expr::Fact(Fact::File) => Expr::Apply(Op::FileName(self.context.file_names.clone()), Vec::new()),
            Expr::Fact(fact) => Expr::Slot(*fact as Slot),
            Expr::Apply(Op::Shown(label), operands) => self.bind_shown(pipe, label, &operands[0], view),
            Expr::Apply(op, operands) => self.membership(pipe, op, operands, view).unwrap_or_else(|| {
                Expr::prepared(op, operands.iter().map(|operand| self.bind(pipe, operand, view)).collect())
            }),
            Expr::Literal(_) | Expr::Slot(_) | Expr::NumericSlot(_) | Expr::Item => expr.clone(),
        }
    }

    fn bind_shown(&mut self, pipe: &mut Pipe, label: &str, inner: &Expr, view: View) -> Expr {
        let is_aggregate = matches!(inner, Expr::Aggregate(..));
        let known = self.shown.iter().find(|shown| shown.label == label);
        if let Some(known) = known.filter(|_| is_aggregate) {
            return known.expr.clone();
        }
        let (is_new, expr) = (known.is_none(), self.bind(pipe, inner, view));
        let remark = if let (Expr::Slot(slot), true) = (&expr, is_aggregate) { Some(slot + 1) } else { None };
        if is_new {
            self.shown.push(Shown {
                label: label.to_owned(),
                expr: expr.clone(),
                is_masked: self.is_secret(inner),
                remark,
            });
        }
        expr
    }

    pub fn is_secret(&self, expr: &Expr) -> bool {
        let names_file = self.context.hides_folders && expr.any(&|part| matches!(part, Expr::Fact(Fact::File)));
        let is_secret =
            |read: &Read| self.context.redaction(self.context.table_of(self.case, &read.side)).covers(&read.path);
        names_file || expr.reads(self.unit.as_ref()).iter().any(is_secret)
    }

    fn field(&mut self, pipe: &mut Pipe, field: &Field, view: View) -> Expr {
        if field.anchor == Anchor::Item {
            return Expr::Item.walk(&field.path.0);
        }
        let is_element =
            field.anchor == Anchor::Unit && pipe.has_elements && matches!(field.side, Side::Own | Side::Previous);
        let (names, steps) = if is_element { (field.path.clone(), &[][..]) } else { field.path.split_names() };
        let mut own = self.slot(if is_element { Filler::Element(names) } else { Filler::Field(names) });
        if let Some(transform) = &field.transform {
            self.transform = Some(transform.clone());
            own = self.slot(Filler::Transformed(own));
        }
        let choose = |fact: Fact, first, second| {
            Expr::call(&internal::CHOOSE, [fact as Slot, first, second].map(Expr::Slot).to_vec())
        };
        let value = match (&field.side, view) {
            (Side::Own, View::Own) => Expr::Slot(own),
            (Side::Own, View::NewFirst) => choose(Fact::InOutput, own, self.slot(Filler::Old(own))),
            (Side::Own, View::OldFirst) => choose(Fact::InBaseline, self.slot(Filler::Old(own)), own),
            (Side::Previous, _) => Expr::Slot(self.slot(Filler::Previous(own))),
            (Side::Baseline, _) => Expr::Slot(self.slot(Filler::Old(own))),
            (Side::Source(_), _) => {
                let lookup = self.join(pipe, self.context.table_of(self.case, &field.side));
                Expr::Slot(self.slot(Filler::Joined(lookup, own)))
            }
        };
        value.walk(steps)
    }

    pub fn record_field(&mut self, pipe: &mut Pipe, side: Side, path: &Path, view: View) -> Expr {
        self.bind(pipe, &Expr::field(side, Anchor::Record, path.clone()), view)
    }

    /// Joins a table to the rows by its key, once, and returns the lookup's number.
    fn join(&mut self, pipe: &mut Pipe, table: usize) -> usize {
        if let Some((_, number)) = pipe.joined.iter().find(|(joined, _)| *joined == table) {
            return *number;
        }
        let (context, number, mut other) = (self.context, self.next_lookup(), Pipe::scan(table));
        pipe.joined.push((table, number));
        let row_key = context.joins_on(table).iter().map(|path| {
            let of_record = self.record_field(pipe, Side::Own, path, pipe.view);
            let of_unit = self.bind(pipe, &Expr::field(Side::Own, Anchor::Unit, path.clone()), pipe.view);
            if pipe.has_elements { Expr::call(&internal::PRESENT, vec![of_unit, of_record]) } else { of_record }
        });
        let row_key = row_key.collect();
        let found = context.inputs.table(table);
        let table_key =
            found.spec.key.iter().map(|path| self.record_field(&mut other, Side::Own, path, View::Own)).collect();
        let on_repeat = Some(self.repeat_check(pipe, table, &Side::Source(found.name.clone())));
        let table = other.stream;
        pipe.stream.wrap(|rows| {
            Stream::Lookup(
                Lookup { number, rows: *rows, row_key, table, table_key, absent: Vec::new(), on_repeat }.into(),
            )
        });
        number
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
        let parts = context.inputs.table(table).spec.key.iter().map(|path| Shown {
            label: if path.0.len() == 1 { path.column_name() } else { path.to_string() },
            expr: self.record_field(pipe, side.clone(), path, pipe.view),
            is_masked: context.redaction(table).covers(path),
            remark: None,
        });
        parts.collect()
    }
}
