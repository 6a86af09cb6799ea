//! Evaluates a bound expression over a batch, one operator at a time.

use super::functions::Call;
use super::operators::{self, any_of, either};
use super::{Arithmetic, Comparison, Expr, Function, Op, Pattern, Test, TextSet, internal};
use crate::batch::{Batch, Column, Position};
use crate::fold::{Aggregate, Finish};
use crate::value::compare::Tolerance;
use crate::value::{Arena, Fault, Number, Reading, Small, Value, walk};

pub fn evaluate<'a>(expr: &'a Expr, batch: &Batch<'a>, arena: &'a Arena) -> Column<'a> {
    Frame { batch, item: Column::MISSING, arena }.column(expr)
}

struct Frame<'a, 'b> {
    batch: &'b Batch<'a>,
    item: Column<'a>,
    arena: &'a Arena,
}

/// How many rows it takes to combine these columns: one, if all are constant.
fn rows_of(columns: &[Column<'_>]) -> usize {
    columns.iter().map(|column| column.stored().len()).max().unwrap_or(1)
}

impl<'a> Frame<'a, '_> {
    fn column(&self, expr: &'a Expr) -> Column<'a> {
        match expr {
            Expr::Literal(value) => Column::constant(value.get(self.arena), self.arena),
            Expr::Slot(slot) => self.batch.columns[*slot],
            Expr::NumericSlot(slot) => self.batch.columns[*slot].numeric(),
            Expr::Item => self.item,
            Expr::Apply(Op::Quantify { all }, operands) => self.quantify(self.column(&operands[0]), &operands[1], *all),
            Expr::Apply(op, operands) => {
                let columns = self.arena.alloc_slice_fill_iter(operands.iter().map(|operand| self.column(operand)));
                self.apply(op, operands, columns)
            }
            Expr::Param(_) | Expr::Field(_) | Expr::Aggregate(..) | Expr::Fact(_) => {
                unreachable!("expressions are bound before they run")
            }
        }
    }

    fn apply(&self, op: &'a Op, operands: &[Expr], columns: &[Column<'a>]) -> Column<'a> {
        let (arena, positions) = (self.arena, self.batch.positions);
        let operand = |index: usize| columns[index];
        match op {
            Op::Shown(_) | Op::Quantify { .. } => operand(0),
            Op::Not => {
                Column::of_truths(rows_of(columns), arena, |row| operand(0).at(row).boolean().map(|truth| !truth))
            }
            Op::And => self.join(columns, false),
            Op::Or => self.join(columns, true),
            Op::Compare(comparison) => self.compare(*comparison, &operands[2..], columns),
            Op::Percent => operand(0).map(arena, |value| percent(value, arena).into()),
            Op::Between => self.between([operand(0), operand(1), operand(2)]),
            Op::In(texts) => self.is_in(operand(0), operand(1), texts.as_deref()),
            Op::Contains => Column::of_truths(rows_of(columns), arena, |row| {
                operators::contains(operand(0).get(row), operand(1).get(row), arena)
            }),
            Op::Call(function, Some(pattern)) if std::ptr::eq(*function, &internal::MATCHES) => {
                self.matches(operand(0), pattern)
            }
            Op::Is { test, negated } => self.test(*test, *negated, operand(0)),
            Op::Arithmetic(operator) => self.calculate(*operator, operand(0), operand(1)),
            Op::Call(function, pattern) => self.call(function, pattern.as_deref(), columns),
            Op::Fold(aggregate) => Column::from_fn(rows_of(columns), arena, |row| {
                fold_list(aggregate, operand(0).get(row), columns.get(1).map(|setting| setting.get(row)), arena).into()
            }),
            Op::List => Column::from_fn(rows_of(columns), arena, |row| {
                Value::List(arena.alloc_slice_fill_iter(columns.iter().map(|column| column.get(row))))
            }),
            Op::Walk(steps) => operand(0).map(arena, |value| walk(value, steps, arena)),
            Op::Query(query) => operand(0).map(arena, |value| Value::List(query.select(value, arena))),
            Op::Position => Column::from_fn(positions.len(), arena, |row| Value::count(positions[row].record)),
            Op::FileName(names) => {
                Column::from_fn(positions.len(), arena, |row| Value::Text(&names[positions[row].file as usize]))
            }
            Op::Transform(transform) => transform.apply(operand(0), arena),
        }
    }

    fn join(&self, columns: &[Column<'a>], decisive: bool) -> Column<'a> {
        let pair = |left: Column<'a>, right: &Column<'a>| {
            Column::of_truths(rows_of(&[left, *right]), self.arena, |row| {
                either(left.at(row).boolean(), right.at(row).boolean(), decisive)
            })
        };
        columns[1..].iter().fold(columns[0], pair)
    }

    #[inline(never)]
    fn between(&self, columns: [Column<'a>; 3]) -> Column<'a> {
        let [value, low, high] = columns;
        Column::of_truths(rows_of(&columns), self.arena, |row| {
            operators::between(value.at(row), low.at(row), high.at(row))
        })
    }

    #[inline(never)]
    fn is_in(&self, values: Column<'a>, lists: Column<'a>, texts: Option<&TextSet>) -> Column<'a> {
        Column::of_truths(rows_of(&[values, lists]), self.arena, |row| match (values.at(row), texts) {
            (Value::Text(text) | Value::Cell(text), Some(texts)) => Ok(texts.contains(text)),
            (value, _) => operators::is_in(*value, lists.get(row), self.arena),
        })
    }

    #[inline(never)]
    fn matches(&self, values: Column<'a>, pattern: &Pattern) -> Column<'a> {
        let mut searcher = pattern.searcher();
        Column::of_truths(rows_of(&[values]), self.arena, |row| match values.at(row) {
            Value::Text(text) | Value::Cell(text) => Ok(searcher.is_match(text)),
            other => Ok(searcher.is_match(other.text(self.arena)?)),
        })
    }

    #[inline(never)]
    fn compare(&self, comparison: Comparison, bounds: &[Expr], columns: &[Column<'a>]) -> Column<'a> {
        let (left, right, rows, arena) = (columns[0], columns[1], rows_of(columns), self.arena);
        let tolerance_at = |row: usize| {
            let is_relative = bounds.iter().map(|bound| matches!(bound, Expr::Apply(Op::Percent, _)));
            operators::tolerance(is_relative.zip(columns[2..].iter().map(|column| column.get(row))))
        };
        let compare = |row: usize, tolerance: &Tolerance<'a>| {
            operators::compare(comparison, left.at(row), right.at(row), tolerance, arena)
        };
        if let ([], [bound]) = (bounds, right.stored())
            && let Some(bound) = bound.small()
        {
            return self.compare_with_number(comparison, left, bound);
        }
        match tolerance_at(0) {
            Ok(tolerance) if rows_of(&columns[2..]) == 1 => {
                Column::of_truths(rows, arena, |row| compare(row, &tolerance))
            }
            _ => Column::of_truths(rows, arena, |row| compare(row, &tolerance_at(row)?)),
        }
    }

    /// The commonest comparison gets a loop with nothing in it to decide but the order.
    #[inline(never)]
    fn compare_with_number(&self, comparison: Comparison, values: Column<'a>, bound: Small) -> Column<'a> {
        let (values, number) = (values.stored(), Value::Number(bound.into()));
        let compare = |value: &Value<'a>, other: &Value<'a>| {
            operators::compare(comparison, value, other, &Tolerance::NONE, self.arena)
        };
        let holds = [-1, 0, 1].map(|order| compare(&Value::integer(order), &Value::integer(0)) == Ok(true));
        Column::of_truths(values.len(), self.arena, |row| {
            match values[row].small().and_then(|value| value.compare(bound)) {
                Some(order) => Ok(holds[(order as i8 + 1) as usize]),
                None => compare(&values[row], &number),
            }
        })
    }

    #[inline(never)]
    fn calculate(&self, operator: Arithmetic, left: Column<'a>, right: Column<'a>) -> Column<'a> {
        let small = |row: usize| operators::calculate_small(operator, left.at(row).small()?, right.at(row).small()?);
        let general = |row: usize| operators::calculate(operator, left.get(row), right.get(row), self.arena).into();
        Column::of_numbers(rows_of(&[left, right]), self.arena, small, &general)
    }

    #[inline(never)]
    fn test(&self, test: Test, negated: bool, column: Column<'a>) -> Column<'a> {
        let mut shapes = None;
        // An error is not null, but it is no value either: `number(x) is not null` must not pass on it.
        let asks_for_presence = matches!(test, Test::Null | Test::Missing);
        Column::of_truths(rows_of(&[column]), self.arena, |row| match column.at(row) {
            Value::Error(_) if asks_for_presence => Ok(false),
            value => Ok(test.holds(value, &mut shapes, self.arena) != negated),
        })
    }

    fn call(&self, function: &Function, pattern: Option<&'a Pattern>, columns: &[Column<'a>]) -> Column<'a> {
        let mut call = Call { arena: self.arena, searcher: pattern.map(Pattern::searcher), shapes: None };
        let mut arguments = vec![Value::Missing; columns.len()];
        Column::from_fn(rows_of(columns), self.arena, |row| {
            arguments.iter_mut().zip(columns).for_each(|(argument, column)| *argument = column.get(row));
            (function.body)(&arguments, &mut call).into()
        })
    }

    /// Evaluates the condition once, over the elements of all rows' lists.
    fn quantify(&self, lists: Column<'a>, condition: &'a Expr, all: bool) -> Column<'a> {
        let lists: Vec<_> = (0..self.batch.len()).map(|row| lists.get(row).list(self.arena)).collect();
        let (mut items, mut owners) = (bumpalo::collections::Vec::new_in(self.arena), Vec::new());
        for (row, list) in lists.iter().enumerate() {
            items.extend_from_slice(list.unwrap_or_default());
            owners.resize(items.len(), row as u32);
        }
        let mut outer = Batch::new(self.batch.positions, self.batch.columns.len());
        condition.slots().into_iter().for_each(|slot| outer.columns[slot] = self.batch.columns[slot]);
        let truths = match owners.is_empty() {
            true => Column::MISSING,
            false => Frame {
                batch: &outer.gather(&owners, self.arena),
                item: Column::new(items.into_bump_slice()),
                arena: self.arena,
            }
            .column(condition),
        };
        let mut end = 0;
        Column::from_fn(lists.len(), self.arena, |row| {
            let outcome = lists[row].and_then(|list| {
                end += list.len();
                any_of((end - list.len()..end).map(|item| truths.at(item).boolean()), !all)
            });
            outcome.into()
        })
    }
}

fn percent<'a>(value: Value<'a>, arena: &'a Arena) -> Reading<Value<'a>> {
    Ok(Value::Number(value.number()?.times(Number::Small { mantissa: 1, scale: 2 }, arena)?))
}

fn fold_list<'a>(
    aggregate: &Aggregate,
    list: Value<'a>,
    setting: Option<Value<'a>>,
    arena: &'a Arena,
) -> Reading<Value<'a>> {
    let mut fold = aggregate.kind.start();
    for item in list.list(arena).map_err(|fault| fault.or(Some(Fault::NotAList)))? {
        fold.add(aggregate.kind, item, &Value::Missing, &Position::default(), arena);
    }
    fold.settle();
    // Only a fold that was merged can have spilled, so finishing this one reads no file.
    aggregate.finish(&mut fold, None, &Finish { setting, arena }).map_err(|_| None)
}
