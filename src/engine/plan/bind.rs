//! Binds the names in a case's expressions to slots.

use super::builder::Builder;
use super::pipe::{Pipe, View};
use super::stream::{SlotSource, Stream};
use super::{Counter, Shown};
use crate::batch::Slot;
use crate::engine::ledger::{Account, NullCause};
use crate::expr::{Anchor, Expr, Fact, Field, Op, Read, Side, internal};
use crate::fold::Aggregate;
use crate::value::{Path, Value};

/// Binds an expression whose parts are not to be shown.
pub fn bind_quietly(builder: &mut Builder<'_>, pipe: &mut Pipe, expr: &Expr, view: View) -> Expr {
    let shown = std::mem::take(&mut builder.shown);
    let bound = bind(builder, pipe, expr, view);
    builder.shown = shown;
    bound
}

pub fn bind(builder: &mut Builder<'_>, pipe: &mut Pipe, expr: &Expr, view: View) -> Expr {
    match expr {
        Expr::Param(name) => builder.context.param(name),
        Expr::Field(field) => bind_field(builder, pipe, field, view),
        Expr::Aggregate(..) => Expr::Slot(builder.subqueries.aggregate(builder, pipe, "", expr)),
        Expr::Fact(Fact::File) => Expr::Apply(Op::FileName(builder.context.file_names.clone()), Vec::new()),
        Expr::Fact(Fact::Now) => Expr::literal(builder.context.inputs.now.map_or(Value::Null, Value::Time)),
        Expr::Fact(fact) => Expr::Slot(*fact as Slot),
        Expr::Apply(Op::Shown(label), operands) => bind_shown(builder, pipe, label, &operands[0], view),
        Expr::Apply(op @ Op::Quantify { .. }, operands) => {
            let list = bind(builder, pipe, &operands[0], view);
            let item = operands[0].items(&builder.anchors(pipe));
            builder.items.push(item);
            let condition = bind(builder, pipe, &operands[1], view);
            builder.items.pop();
            Expr::prepared(op, vec![list, condition])
        }
        Expr::Apply(Op::Fold { aggregate, skips_nulls: false }, operands) => {
            fold_of_list(builder, pipe, aggregate, operands, view)
        }
        Expr::Apply(op, operands) => match builder.subqueries.membership(builder, pipe, op, operands, view) {
            Some(lookup) => lookup,
            None => Expr::prepared(op, bind_all(builder, pipe, operands, view)),
        },
        Expr::Literal(_) | Expr::Slot(_) | Expr::NumericSlot(_) | Expr::Item(_) => expr.clone(),
    }
}

pub fn bind_all(builder: &mut Builder<'_>, pipe: &mut Pipe, exprs: &[Expr], view: View) -> Vec<Expr> {
    let mut bound = Vec::new();
    for expr in exprs {
        bound.push(bind(builder, pipe, expr, view));
    }
    bound
}

fn bind_shown(builder: &mut Builder<'_>, pipe: &mut Pipe, label: &str, inner: &Expr, view: View) -> Expr {
    let is_aggregate = matches!(inner, Expr::Aggregate(..));
    let known = builder.shown.iter().find(|shown| shown.label == label);
    // An aggregate that is written twice is folded once. Rows that are groups see to that themselves.
    if is_aggregate
        && pipe.wanted.is_none()
        && let Some(known) = known
    {
        return known.expr.clone();
    }
    let is_new = known.is_none();

    let mut remark = None;
    let expr = if is_aggregate {
        let slot = builder.subqueries.aggregate(builder, pipe, label, inner);
        remark = Some(slot + 1);
        Expr::Slot(slot)
    } else {
        bind(builder, pipe, inner, view)
    };

    if is_new {
        let clearance = builder.clearance(pipe, inner);
        builder.shown.push(Shown { label: label.to_owned(), expr: expr.clone(), clearance, remark });
    }
    expr
}

fn bind_field(builder: &mut Builder<'_>, pipe: &mut Pipe, field: &Field, view: View) -> Expr {
    if let Anchor::Item(outward) = field.anchor {
        return Expr::Item(outward).walk(&field.path.0);
    }
    let is_element =
        field.anchor == Anchor::Unit && pipe.has_elements && matches!(field.side, Side::Own | Side::Previous);
    let (names, steps) = if is_element { (field.path.clone(), &[][..]) } else { field.path.split_names() };
    let mut own = builder.slot(if is_element { SlotSource::Element(names) } else { SlotSource::Field(names) });
    if let Some(transform) = &field.transform {
        builder.transform = Some(transform.clone());
        own = builder.slot(SlotSource::Transformed(own));
    }

    let choose = |fact: Fact, first, second| Expr::Slot(fact as Slot).choose(Expr::Slot(first), Expr::Slot(second));
    let value = match (&field.side, view) {
        (Side::Own, View::Own) => Expr::Slot(own),
        (Side::Own, View::NewFirst) => choose(Fact::InOutput, own, builder.slot(SlotSource::Old(own))),
        (Side::Own, View::OldFirst) => choose(Fact::InBaseline, builder.slot(SlotSource::Old(own)), own),
        (Side::Previous, _) => Expr::Slot(builder.slot(SlotSource::Previous(own))),
        (Side::Baseline, _) => Expr::Slot(builder.slot(SlotSource::Old(own))),
        (Side::Source(_), _) => {
            let lookup = builder.subqueries.join(builder, pipe, &field.side);
            Expr::Slot(builder.slot(SlotSource::Joined(lookup, own)))
        }
    };
    value.walk(steps)
}

pub fn record_field(builder: &mut Builder<'_>, pipe: &mut Pipe, side: Side, path: &Path, view: View) -> Expr {
    bind(builder, pipe, &Expr::field(side, Anchor::Record, path.clone()), view)
}

/// Binds an aggregate over one record's list. It skips nulls only if the list's items are declared nullable.
fn fold_of_list(
    builder: &mut Builder<'_>,
    pipe: &mut Pipe,
    aggregate: &'static Aggregate,
    operands: &[Expr],
    view: View,
) -> Expr {
    let anchors = builder.anchors(pipe);
    let reads = match operands[0].items(&anchors) {
        Some(items) => vec![items],
        None => operands[0].reads_from(&anchors),
    };
    let field = |read: &Read| (builder.table_of(pipe, &read.side), read.field());
    let fields: Vec<(usize, Path)> = reads.iter().map(field).collect();
    let is_nullable = |(table, path): &(usize, Path)| builder.context.inputs.table(*table).spec.is_nullable(path);
    let skips_nulls = !fields.is_empty() && fields.iter().all(is_nullable);

    let mut bound = bind_all(builder, pipe, operands, view);
    // A JSONPath leaves out what is lacking, where a plain path has a null.
    if !skips_nulls && let Expr::Apply(Op::Query(query), root) = &bound[0] {
        bound[0] = Expr::Apply(Op::UnlessGaps(query.clone()), vec![root[0].clone(), bound[0].clone()]);
    }

    let is_of_row = pipe.wanted.is_none() && !bound[0].reads_item();
    if skips_nulls
        && is_of_row
        && let Some((table, path)) = fields.into_iter().next()
    {
        let label = format!("{}({path})", aggregate.name());
        let account = builder.open(Account::Nulls { aggregates: vec![label], cause: NullCause::Field { table, path } });
        let counter = Counter { account, expr: Expr::call(&internal::NULLS, vec![bound[0].clone()]) };
        pipe.stream.wrap(|rows| Stream::Count { rows, counter });
    }
    Expr::prepared(&Op::Fold { aggregate, skips_nulls }, bound)
}

/// A field of a key, as a report names it.
pub fn label(path: &Path) -> String {
    if path.0.len() == 1 { path.column_name() } else { path.to_string() }
}

/// A field that a setting names, to be shown like one that an expression names.
pub fn labelled(anchor: Anchor, path: &Path) -> Expr {
    Expr::field(Side::Own, anchor, path.clone()).then(Op::Shown(label(path)))
}
