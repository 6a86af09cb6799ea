//! Evaluates the operators that give true or false, to a byte for each row.

use super::eval::{Frame, rows_of};
use super::operators::{self, any_of, either};
use super::{Comparison, Expr, Op, Test, TextSet, internal};
use crate::batch::{Batch, Column, Truths};
use crate::value::compare::Tolerance;
use crate::value::{Arena, ArenaVec, Truth, Value};

/// What an expression comes to as a condition.
pub fn decide<'a>(expr: &'a Expr, batch: &Batch<'a>, arena: &'a Arena) -> Truths<'a> {
    Frame { batch, item: Column::MISSING, arena }.truths(expr)
}

impl<'a> Frame<'a, '_> {
    fn truths(&self, expr: &'a Expr) -> Truths<'a> {
        self.condition(expr)
            .unwrap_or_else(|| Truths::of_each(self.column(expr), self.arena, |value| value.boolean().into()))
    }

    /// `None` if the expression's operator is not one of this file's.
    pub(super) fn condition(&self, expr: &'a Expr) -> Option<Truths<'a>> {
        let Expr::Apply(op, operands) = expr.bare() else { return None };
        let (arena, operand) = (self.arena, |index: usize| self.column(&operands[index]));
        Some(match op {
            Op::Not => self.not(self.truths(&operands[0])),
            Op::And => self.join(operands, false),
            Op::Or => self.join(operands, true),
            Op::Compare(comparison) => self.compare(*comparison, operands),
            Op::InInterval(interval) => interval.holds_of_each(operand(0), arena),
            Op::Between => self.between([operand(0), operand(1), operand(2)]),
            Op::In(texts) => self.is_in(operand(0), operand(1), texts.as_deref()),
            Op::Contains => {
                let columns @ [whole, part] = [operand(0), operand(1)];
                Truths::from_fn(rows_of(&columns), arena, |row| {
                    operators::contains(whole.get(row), part.get(row), arena)
                })
            }
            Op::Call(function, Some(pattern)) if std::ptr::eq(*function, &internal::MATCHES) => {
                pattern.match_each(operand(0).stored(), arena)
            }
            Op::HasElements { allows_null } => {
                Truths::of_each(operand(0), arena, |value| operators::has_elements(value, *allows_null))
            }
            Op::Is { test, negated } => self.test(*test, *negated, operand(0)),
            Op::Quantify { all } => self.quantify(operand(0), &operands[1], *all),
            _ => return None,
        })
    }

    fn not(&self, truths: Truths<'a>) -> Truths<'a> {
        Truths::from_fn(truths.stored().len(), self.arena, |row| truths.get(row).reading().map(|truth| !truth))
    }

    fn join(&self, operands: &'a [Expr], decisive: bool) -> Truths<'a> {
        operands[1..].iter().fold(self.truths(&operands[0]), |left, right| {
            let right = self.truths(right);
            Truths::from_fn(left.stored().len().max(right.stored().len()), self.arena, |row| {
                either(left.get(row), right.get(row), decisive)
            })
        })
    }

    #[inline(never)]
    fn between(&self, columns: [Column<'a>; 3]) -> Truths<'a> {
        let [value, low, high] = columns;
        Truths::from_fn(rows_of(&columns), self.arena, |row| {
            operators::between(value.at(row), low.at(row), high.at(row))
        })
    }

    #[inline(never)]
    fn is_in(&self, values: Column<'a>, lists: Column<'a>, texts: Option<&TextSet>) -> Truths<'a> {
        Truths::from_fn(rows_of(&[values, lists]), self.arena, |row| match (values.at(row), texts) {
            (Value::Text(text) | Value::Cell(text) | Value::Verbatim(text), Some(texts)) => Ok(texts.contains(text)),
            (value, _) => operators::is_in(*value, lists.get(row), self.arena),
        })
    }

    #[inline(never)]
    fn compare(&self, comparison: Comparison, operands: &'a [Expr]) -> Truths<'a> {
        let arena = self.arena;
        let columns = &*arena.alloc_slice_fill_iter(operands.iter().map(|operand| self.column(operand)));
        let (left, right, rows) = (columns[0], columns[1], rows_of(columns));
        let tolerance_at = |row: usize| {
            let is_relative = operands[2..].iter().map(|bound| matches!(bound, Expr::Apply(Op::Percent, _)));
            operators::tolerance(is_relative.zip(columns[2..].iter().map(|column| column.get(row))))
        };
        match tolerance_at(0) {
            Ok(tolerance) if rows_of(&columns[2..]) == 1 => self.compare_rows(comparison, [left, right], &tolerance),
            _ => Truths::from_fn(rows, arena, |row| {
                operators::compare(comparison, left.at(row), right.at(row), &tolerance_at(row)?, arena)
            }),
        }
    }

    /// Equality is the commonest, so it has a loop of its own.
    #[inline(never)]
    fn compare_rows(&self, comparison: Comparison, sides: [Column<'a>; 2], tolerance: &Tolerance<'a>) -> Truths<'a> {
        let ([left, right], rows, arena) = (sides, rows_of(&sides), self.arena);
        match comparison {
            Comparison::NotEqual => self.not(self.compare_rows(Comparison::Equal, sides, tolerance)),
            Comparison::Equal => Truths::from_fn(rows, arena, |row| {
                operators::compare(Comparison::Equal, left.at(row), right.at(row), tolerance, arena)
            }),
            _ => Truths::from_fn(rows, arena, |row| {
                operators::compare(comparison, left.at(row), right.at(row), tolerance, arena)
            }),
        }
    }

    #[inline(never)]
    fn test(&self, test: Test, negated: bool, column: Column<'a>) -> Truths<'a> {
        // An error is not null, but it is no value either: `number(x) is not null` must not pass on it.
        let presence = |test: Test, value: &Value<'a>| {
            Truth::from(!matches!(value, Value::Error(..)) & (test.holds(value, &mut None, self.arena) != negated))
        };
        let mut shapes = None;
        match test {
            Test::Null => Truths::of_each(column, self.arena, |value| presence(Test::Null, value)),
            Test::Missing => Truths::of_each(column, self.arena, |value| presence(Test::Missing, value)),
            _ => Truths::of_each(column, self.arena, |value| {
                (test.holds(value, &mut shapes, self.arena) != negated).into()
            }),
        }
    }

    /// Evaluates the condition once, over the elements of all rows' lists.
    fn quantify(&self, lists: Column<'a>, condition: &'a Expr, all: bool) -> Truths<'a> {
        let lists: Vec<_> = (0..self.batch.len()).map(|row| lists.get(row).list(self.arena)).collect();
        let (mut items, mut owners) = (ArenaVec::new_in(self.arena), Vec::new());
        for (row, list) in lists.iter().enumerate() {
            items.extend_from_slice_copy(list.unwrap_or_default());
            owners.resize(items.len(), row as u32);
        }
        let mut outer = Batch::new(self.batch.positions, self.batch.columns.len());
        condition.slots().into_iter().for_each(|slot| outer.columns[slot] = self.batch.columns[slot]);
        let truths = (!owners.is_empty()).then(|| {
            let (batch, item) = (&outer.gather(&owners, self.arena), Column::new(items.into_bump_slice()));
            Frame { batch, item, arena: self.arena }.truths(condition)
        });
        let mut end = 0;
        Truths::from_fn(lists.len(), self.arena, |row| {
            let start = end;
            end += lists[row]?.len();
            any_of((start..end).filter_map(|item| Some(truths?.get(item).reading())), !all)
        })
    }
}
