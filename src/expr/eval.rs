//! Evaluates a bound expression over a batch, one operator at a time.

use super::functions::Call;
use super::{Arithmetic, Expr, Function, Op, Pattern, operators};
use crate::batch::{Batch, Column, Position};
use crate::fold::{Aggregate, Finish};
use crate::value::{Arena, Fault, Number, Reading, Value};

pub fn evaluate<'a>(expr: &'a Expr, batch: &Batch<'a>, arena: &'a Arena) -> Column<'a> {
    Frame { batch, item: Column::MISSING, arena }.column(expr)
}

pub(super) struct Frame<'a, 'b> {
    pub batch: &'b Batch<'a>,
    pub item: Column<'a>,
    pub arena: &'a Arena,
}

/// How many rows it takes to combine these columns: one, if all are constant.
pub(super) fn rows_of(columns: &[Column<'_>]) -> usize {
    columns.iter().map(|column| column.stored().len()).max().unwrap_or(1)
}

impl<'a> Frame<'a, '_> {
    pub(super) fn column(&self, expr: &'a Expr) -> Column<'a> {
        match expr {
            Expr::Literal(value) => Column::constant(value.get(self.arena), self.arena),
            Expr::Slot(slot) => self.batch.columns[*slot],
            Expr::NumericSlot(slot) => self.batch.columns[*slot].numeric(),
            Expr::Item => self.item,
            Expr::Apply(..) if let Some(truths) = self.condition(expr) => truths.to_column(self.arena),
            Expr::Apply(op, operands) => {
                let columns = self.arena.alloc_slice_fill_iter(operands.iter().map(|operand| self.column(operand)));
                self.apply(op, columns)
            }
            Expr::Param(_) | Expr::Field(_) | Expr::Aggregate(..) | Expr::Fact(_) => {
                unreachable!("expressions are bound before they run")
            }
        }
    }

    fn apply(&self, op: &'a Op, columns: &[Column<'a>]) -> Column<'a> {
        let (arena, positions) = (self.arena, self.batch.positions);
        let operand = |index: usize| columns[index];
        match op {
            Op::Shown(_) => operand(0),
            Op::Percent => operand(0).map(arena, |value| percent(value, arena).into()),
            Op::Arithmetic(operator) => self.calculate(*operator, operand(0), operand(1)),
            Op::Call(function, pattern) => self.call(function, pattern.as_deref(), columns),
            Op::Fold { aggregate, skips_nulls } => Column::from_fn(rows_of(columns), arena, |row| {
                let setting = columns.get(1).map(|setting| setting.get(row));
                fold_list(aggregate, *skips_nulls, operand(0).get(row), &Finish { setting, arena }).into()
            }),
            Op::AsKey(key_type) => operand(0).map(arena, |value| key_type.read(value)),
            Op::List => Column::from_fn(rows_of(columns), arena, |row| {
                Value::List(arena.alloc_slice_fill_iter(columns.iter().map(|column| column.get(row))))
            }),
            Op::Walk(steps) => operand(0).walk(steps, arena),
            Op::Query(query) => operand(0).map(arena, |value| match (value, query.select(value, arena)) {
                (Value::Error(..), _) => value,
                (_, (_, Some(fault))) => Value::from(fault),
                (_, (nodes, None)) => Value::List(nodes),
            }),
            Op::UnlessGaps(query) => Column::from_fn(rows_of(columns), arena, |row| match operand(1).get(row) {
                Value::List(_) if query.has_gaps(operand(0).get(row), arena) => Value::from(Fault::NullInList),
                nodes => nodes,
            }),
            Op::Position => Column::from_fn(positions.len(), arena, |row| Value::count(positions[row].record)),
            Op::FileName(names) => {
                Column::from_fn(positions.len(), arena, |row| Value::Text(&names[positions[row].file as usize]))
            }
            Op::Transform(transform) => transform.apply(operand(0), arena),
            _ => unreachable!("the other operators are conditions"),
        }
    }

    #[inline(never)]
    fn calculate(&self, operator: Arithmetic, left: Column<'a>, right: Column<'a>) -> Column<'a> {
        let small = |row: usize| operators::calculate_small(operator, left.at(row).small()?, right.at(row).small()?);
        let general = |row: usize| operators::calculate(operator, left.get(row), right.get(row), self.arena).into();
        Column::of_numbers(rows_of(&[left, right]), self.arena, small, &general)
    }

    fn call(&self, function: &Function, pattern: Option<&'a Pattern>, columns: &[Column<'a>]) -> Column<'a> {
        let mut call = Call { arena: self.arena, searcher: pattern.map(Pattern::searcher), shapes: None };
        let mut arguments = vec![Value::Missing; columns.len()];
        Column::from_fn(rows_of(columns), self.arena, |row| {
            arguments.iter_mut().zip(columns).for_each(|(argument, column)| *argument = column.get(row));
            (function.body)(&arguments, &mut call).into()
        })
    }
}

fn percent<'a>(value: Value<'a>, arena: &'a Arena) -> Reading<Value<'a>> {
    Ok(Value::Number(value.number()?.times(Number::Small { mantissa: 1, scale: 2 }, arena)?))
}

fn fold_list<'a>(aggregate: &Aggregate, skips_nulls: bool, list: Value<'a>, finish: &Finish<'a>) -> Reading<Value<'a>> {
    let mut fold = aggregate.kind.start();
    for item in list.list(finish.arena).map_err(|fault| fault.or(Some(Fault::NotAList)))? {
        fold.add(aggregate.kind, item, &Value::Missing, &Position::default(), finish.arena);
    }
    if fold.nulls > 0 && !skips_nulls {
        return Err(Some(Fault::NullInList));
    }
    fold.settle();
    // Only a fold that was merged can have spilled, so finishing this one reads no file.
    aggregate.finish(&mut fold, None, finish).map_err(|_| None)
}
