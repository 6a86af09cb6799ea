//! Evaluates a bound expression over a batch, one operator at a time.

use super::functions::Call;
use super::{Arithmetic, Expr, Op, Pattern, kernels, operators};
use crate::batch::{Batch, Position};
use crate::column::{Column, Values};
use crate::fold::{Aggregate, Finish};
use crate::value::{Arena, Fault, Number, Reading, Value};

pub fn evaluate<'a>(expr: &'a Expr, batch: &Batch<'a>, arena: &'a Arena) -> Column<'a> {
    Frame { batch, items: &[], arena }.column(expr)
}

pub(super) struct Frame<'a, 'b> {
    pub batch: &'b Batch<'a>,
    /// The elements of each `any` or `all` around the expression, innermost first.
    pub items: &'a [Column<'a>],
    pub arena: &'a Arena,
}

/// How many rows it takes to combine these columns: one, if all are constant.
pub(super) fn rows_of(columns: &[Values<'_>]) -> usize {
    columns.iter().map(|column| column.stored().len()).max().unwrap_or(1)
}

impl<'a> Frame<'a, '_> {
    pub(super) fn column(&self, expr: &'a Expr) -> Column<'a> {
        match expr {
            Expr::Literal(value) => Column::constant(value.get(self.arena), self.arena),
            Expr::Slot(slot) => self.batch.columns[*slot],
            Expr::NumericSlot(slot) => self.batch.columns[*slot].numeric(),
            Expr::Item(outward) => self.items[*outward],
            Expr::Apply(..) if let Some(truths) = self.condition(expr) => truths.to_column(self.arena),
            Expr::Apply(..) if let Some(chosen) = self.chosen_number(expr) => chosen,
            Expr::Apply(op, operands) => self.apply(op, operands),
            Expr::Param(_) | Expr::Field(_) | Expr::Aggregate(..) | Expr::Fact(_) => {
                unreachable!("expressions are bound before they run")
            }
        }
    }

    pub(super) fn values(&self, expr: &'a Expr) -> Values<'a> {
        self.column(expr).values(self.arena)
    }

    pub(super) fn all_values(&self, operands: &'a [Expr]) -> &'a [Values<'a>] {
        self.arena.alloc_slice_fill_iter(operands.iter().map(|operand| self.values(operand)))
    }

    fn apply(&self, op: &'a Op, operands: &'a [Expr]) -> Column<'a> {
        let arena = self.arena;
        let positions = self.batch.positions;
        let operand = |index: usize| self.column(&operands[index]);
        match op {
            Op::Shown(_) | Op::OfGroup => operand(0),
            Op::Percent => operand(0).map(arena, |value| percent(value, arena).into()),
            Op::Arithmetic(operator) => self.calculate(*operator, operand(0), operand(1)),
            Op::Call(function, pattern) => {
                let mut call = Call { arena, searcher: pattern.as_deref().map(Pattern::searcher), shapes: None };
                self.row_by_row(operands, |arguments| (function.body)(arguments, &mut call).into())
            }
            Op::Fold { aggregate, skips_nulls } => self.row_by_row(operands, |arguments| {
                let finish = Finish { setting: arguments.get(1).copied(), memory: None, arena };
                fold_list(aggregate, *skips_nulls, arguments[0], &finish).into()
            }),
            Op::AsKey(key_type) => operand(0).map(arena, |value| key_type.read(value)),
            Op::List => self.row_by_row(operands, |items| Value::List(arena.alloc_slice_copy(items))),
            Op::Walk(steps) => operand(0).walk(steps, arena),
            Op::Query(query) => operand(0).map(arena, |value| match (value, query.select(value, arena)) {
                (Value::Error(..), _) => value,
                (_, (_, Some(fault))) => Value::from(fault),
                (_, (nodes, None)) => Value::List(nodes),
            }),
            Op::UnlessGaps(query) => self.row_by_row(operands, |arguments| match arguments[1] {
                Value::List(_) if query.has_gaps(arguments[0], arena) => Value::from(Fault::NullInList),
                nodes => nodes,
            }),
            Op::Position => Column::from_fn(positions.len(), arena, |row| Value::count(positions[row].record)),
            Op::FileName(names) => {
                Column::from_fn(positions.len(), arena, |row| Value::Text(&names[positions[row].file as usize]))
            }
            Op::Transform(transform) => transform.apply(operand(0), arena),
            Op::Not
            | Op::And
            | Op::Or
            | Op::Compare(_)
            | Op::Between
            | Op::InInterval(_)
            | Op::In(_)
            | Op::Contains
            | Op::HasElements { .. }
            | Op::Is { .. }
            | Op::Quantify { .. } => unreachable!("these operators are conditions"),
        }
    }

    fn chosen_number(&self, expr: &'a Expr) -> Option<Column<'a>> {
        let Expr::Apply(Op::Call(function, _), arguments) = expr else { return None };
        let [condition, Expr::Literal(first), Expr::Literal(second)] = &arguments[..] else { return None };
        let choices = [first.get(self.arena), second.get(self.arena)];
        if function.name() != "if" || choices.iter().any(|choice| choice.small().is_none()) {
            return None;
        }
        let truths = self.truths(condition);
        let of_row = |row: usize| truths.get(row).reading().map(|truth| choices[usize::from(!truth)]).into();
        Some(match kernels::choose(truths, choices, self.arena) {
            Some(decimals) => Column::Decimals(self.arena.alloc(decimals)),
            None => Column::from_fn(truths.stored().len(), self.arena, of_row),
        })
    }

    #[inline(never)]
    fn calculate(&self, operator: Arithmetic, left: Column<'a>, right: Column<'a>) -> Column<'a> {
        let arena = self.arena;
        if let Some(decimals) = kernels::calculate(operator, left, right, arena) {
            return Column::Decimals(arena.alloc(decimals));
        }
        let left = left.values(arena);
        let right = right.values(arena);
        let small = |row: usize| operators::calculate_small(operator, left.at(row).small()?, right.at(row).small()?);
        let general = |row: usize| operators::calculate(operator, left.get(row), right.get(row), arena).into();
        Column::new(Values::of_numbers(rows_of(&[left, right]), arena, small, &general))
    }

    /// Gives `of_row` the operands' values in each row.
    #[inline(always)]
    fn row_by_row(&self, operands: &'a [Expr], mut of_row: impl FnMut(&[Value<'a>]) -> Value<'a>) -> Column<'a> {
        let columns = self.all_values(operands);
        let mut arguments = vec![Value::Missing; columns.len()];
        Column::from_fn(rows_of(columns), self.arena, |row| {
            for (argument, column) in arguments.iter_mut().zip(columns) {
                *argument = column.get(row);
            }
            of_row(&arguments)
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
