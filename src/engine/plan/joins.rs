//! Plans the lookups by which rows read another table.

use super::Join;
use super::bind::{bind, labelled};
use super::builder::Builder;
use super::checks::repeat_check;
use super::folds::feed_rows;
use super::keys::{group_key, key_part, keyed, keyed_with_errors, types_of_key};
use super::pipe::{Joined, Pipe, View};
use super::stream::{Lookup, SlotSource, Stream};
use crate::engine::ledger::Account;
use crate::expr::{self, Anchor, Expr, Op, Side, internal};
use crate::value::pack::Owned;
use crate::value::{Path, Value};

/// Joins a table to the rows by its key, once, and returns the lookup's number.
pub fn join_table(builder: &mut Builder<'_>, pipe: &mut Pipe, side: &Side) -> usize {
    let context = builder.context;
    let table = context.table_of(builder.case, side);
    if let Some(known) = pipe.joined.iter().find(|joined| joined.table == table) {
        return known.lookup;
    }
    let number = builder.next_lookup();
    let mark = builder.slot(SlotSource::Stage);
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
        let types = types_of_key(builder, pipe, own) | types_of_key(builder, &other, theirs);
        parts.push(key_part(builder, path.to_string(), types));
    }
    let word = format!("the key of {}", context.inputs.table(table).name);
    let row_key = keyed(builder, pipe, &word, &own_fields, &parts);
    let table_key = keyed(builder, &mut other, &word, &other_fields, &parts);

    let account = builder.open(Account::Lookup { table, selects: selects_by(builder, side) });
    let join = Some(Join { on_repeat: repeat_check(builder, pipe, table, side), account });
    let table = Stream::Mark { rows: other.stream.into(), slot: mark };
    pipe.stream.wrap(|rows| {
        Stream::Lookup(Lookup { number, rows: *rows, row_key, table, table_key, absent: Vec::new(), join }.into())
    });
    number
}

/// Whether `when` reads a field of this source, and does not show that a record may have no match there.
fn selects_by(builder: &Builder<'_>, source: &Side) -> bool {
    let is_field_of_it = |part: &Expr| matches!(part, Expr::Field(field) if field.side == *source);
    let tests_for_absence = |part: &Expr| {
        matches!(part, Expr::Apply(Op::Is { test: expr::Test::Missing, .. }, _)) && part.any(&is_field_of_it)
    };
    builder.case.when.as_ref().is_some_and(|when| when.expr.any(&is_field_of_it) && !when.expr.any(&tests_for_absence))
}

/// Plans `x in table.values(y)` as a join, which takes any number of values.
pub fn membership(builder: &mut Builder<'_>, pipe: &mut Pipe, op: &Op, operands: &[Expr], view: View) -> Option<Expr> {
    let (Op::In(_), [value, set], None) = (op, operands, &pipe.wanted) else { return None };
    let Expr::Aggregate(side @ Side::Source(_), aggregate, arguments) = set.bare() else { return None };
    if aggregate.name() != "values" || value.reads_item() || !matches!(arguments[0].bare(), Expr::Field(_)) {
        return None;
    }
    let number = builder.next_lookup();
    let mark = builder.slot(SlotSource::Stage);
    let mut other = feed_rows(builder, side);
    let label = set.label().unwrap_or_default().to_owned();
    let types = types_of_key(builder, pipe, value) | types_of_key(builder, &other, &arguments[0]);
    let part = key_part(builder, label.clone(), types);
    let value = bind(builder, pipe, value, view);

    let mut row_key = group_key(builder, pipe);
    row_key.push(keyed_with_errors(pipe, value.clone(), part));
    let mut table_key = group_key(builder, &mut other);
    table_key.extend(keyed(builder, &mut other, &label, arguments, &[part]));

    let table = Stream::Mark { rows: other.stream.into(), slot: mark };
    let absent = vec![(mark, Owned::new(Value::Bool(false)))];
    pipe.stream.wrap(|rows| {
        Stream::Lookup(Lookup { number, rows: *rows, row_key, table, table_key, absent, join: None }.into())
    });

    let is_found = Expr::Slot(builder.slot(SlotSource::Joined(number, mark)));
    let found = value.clone().is(expr::Test::Null).choose(Expr::literal(Value::Null), is_found);
    Some(Expr::call(&internal::UNLESS_ERROR, vec![value, found]))
}
