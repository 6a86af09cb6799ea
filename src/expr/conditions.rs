//! Evaluates the operators that give true or false, to a byte for each row.

use super::eval::{Frame, rows_of};
use super::operators::{self, any_of, either};
use super::{Comparison, Expr, Interval, Op, Test, TextSet, cosine, internal, kernels};
use crate::batch::Batch;
use crate::column::{Column, Truths, Values};
use crate::value::compare::Tolerance;
use crate::value::{Arena, ArenaVec, Truth, Value};

/// What an expression comes to as a condition.
pub fn decide<'a>(expr: &'a Expr, batch: &Batch<'a>, arena: &'a Arena) -> Truths<'a> {
    Frame { batch, items: &[], arena }.truths(expr)
}

impl<'a> Frame<'a, '_> {
    pub(super) fn truths(&self, expr: &'a Expr) -> Truths<'a> {
        self.condition(expr)
            .unwrap_or_else(|| Truths::of_each(self.column(expr), self.arena, |value| value.boolean().into()))
    }

    /// `None` if the expression's operator is not one of this file's.
    pub(super) fn condition(&self, expr: &'a Expr) -> Option<Truths<'a>> {
        let Expr::Apply(op, operands) = expr.bare() else { return None };
        let arena = self.arena;
        let operand = |index: usize| self.column(&operands[index]);
        let values = |index: usize| self.values(&operands[index]);
        Some(match op {
            Op::Not => self.not(self.truths(&operands[0])),
            Op::And => self.join(operands, false),
            Op::Or => self.join(operands, true),
            Op::Compare(comparison) => self.compare(*comparison, operands),
            Op::InInterval(interval) => self.in_interval(interval, &operands[0]),
            Op::Between => self.between(values(0), values(1), values(2)),
            Op::In(texts) => self.is_in(operand(0), values(1), texts.as_deref()),
            Op::Contains => self.contains(values(0), values(1)),
            Op::Call(function, Some(pattern)) if std::ptr::eq(*function, &internal::MATCHES) => {
                pattern.match_each(operand(0), arena)
            }
            Op::HasElements { allows_null } => {
                Truths::of_each(operand(0).outline(arena), arena, |value| operators::has_elements(value, *allows_null))
            }
            Op::Is { test, negated } => self.test(*test, *negated, operand(0)),
            Op::Quantify { all } => self.quantify(values(0), &operands[1], *all),
            _ => return None,
        })
    }

    fn in_interval(&self, interval: &Interval, operand: &'a Expr) -> Truths<'a> {
        if let Some([left @ Expr::Slot(_), right @ Expr::Slot(_)]) = operand.arguments_of("cosine")
            && let Some(truths) = cosine::within(interval, self.column(left), self.column(right), self.arena)
        {
            return truths;
        }
        interval.holds_of_each(self.column(operand), self.arena)
    }

    fn not(&self, truths: Truths<'a>) -> Truths<'a> {
        Truths::from_fn(truths.stored().len(), self.arena, |row| truths.get(row).reading().map(|truth| !truth))
    }

    /// `or` if `decisive` is true, and `and` if it is false.
    fn join(&self, operands: &'a [Expr], decisive: bool) -> Truths<'a> {
        let mut joined = self.truths(&operands[0]);
        for operand in &operands[1..] {
            let next = self.truths(operand);
            let rows = joined.stored().len().max(next.stored().len());
            joined = Truths::from_fn(rows, self.arena, |row| either(joined.get(row), next.get(row), decisive));
        }
        joined
    }

    #[inline(never)]
    fn between(&self, value: Values<'a>, low: Values<'a>, high: Values<'a>) -> Truths<'a> {
        Truths::from_fn(rows_of(&[value, low, high]), self.arena, |row| {
            operators::between(value.at(row), low.at(row), high.at(row))
        })
    }

    fn contains(&self, whole: Values<'a>, part: Values<'a>) -> Truths<'a> {
        Truths::from_fn(rows_of(&[whole, part]), self.arena, |row| {
            operators::contains(whole.get(row), part.get(row), self.arena)
        })
    }

    /// `texts` are those of the list, if that is a constant list of texts.
    #[inline(never)]
    fn is_in(&self, column: Column<'a>, lists: Values<'a>, texts: Option<&TextSet>) -> Truths<'a> {
        let arena = self.arena;
        let [list] = lists.stored() else {
            let values = column.values(arena);
            return Truths::from_fn(lists.stored().len(), arena, |row| {
                operators::is_in(values.get(row), lists.get(row), arena)
            });
        };
        Truths::of_each(column, arena, |value| match (value.as_str(), texts) {
            (Some(text), Some(texts)) => texts.contains(text).into(),
            _ => operators::is_in(*value, *list, arena).into(),
        })
    }

    #[inline(never)]
    fn compare(&self, comparison: Comparison, operands: &'a [Expr]) -> Truths<'a> {
        let arena = self.arena;
        let left = self.column(&operands[0]);
        let right = self.column(&operands[1]);
        let bounds = self.all_values(&operands[2..]);
        let tolerance_at = |row: usize| {
            let is_relative = operands[2..].iter().map(|bound| matches!(bound, Expr::Apply(Op::Percent, _)));
            operators::tolerance(is_relative.zip(bounds.iter().map(|bound| bound.get(row))))
        };
        if rows_of(bounds) == 1
            && let Ok(tolerance) = tolerance_at(0)
        {
            return self.compare_rows(comparison, left, right, &tolerance);
        }
        let left = left.values(arena);
        let right = right.values(arena);
        Truths::from_fn(rows_of(&[left, right]).max(rows_of(bounds)), arena, |row| {
            operators::compare(comparison, left.at(row), right.at(row), &tolerance_at(row)?, arena)
        })
    }

    #[inline(never)]
    fn compare_rows(
        &self,
        comparison: Comparison,
        left: Column<'a>,
        right: Column<'a>,
        tolerance: &Tolerance<'a>,
    ) -> Truths<'a> {
        let arena = self.arena;
        if comparison == Comparison::NotEqual {
            return self.not(self.compare_rows(Comparison::Equal, left, right, tolerance));
        }
        if let Some(truths) = kernels::compare(comparison, left, right, tolerance, arena) {
            return truths;
        }
        let right = right.values(arena);
        if let (Column::Dictionary(_), [constant]) = (left, right.stored()) {
            return Truths::of_each(left, arena, |left| {
                operators::compare(comparison, left, constant, tolerance, arena).into()
            });
        }
        let left = left.values(arena);
        let rows = rows_of(&[left, right]);
        // Equality is the commonest, so it has a loop of its own.
        if comparison == Comparison::Equal {
            Truths::from_fn(rows, arena, |row| {
                operators::compare(Comparison::Equal, left.at(row), right.at(row), tolerance, arena)
            })
        } else {
            Truths::from_fn(rows, arena, |row| {
                operators::compare(comparison, left.at(row), right.at(row), tolerance, arena)
            })
        }
    }

    #[inline(never)]
    fn test(&self, test: Test, negated: bool, column: Column<'a>) -> Truths<'a> {
        let arena = self.arena;
        // An error is not null, but it is no value either: `number(x) is not null` must not pass on it.
        let presence = |test: Test, value: &Value<'a>| {
            Truth::from(!matches!(value, Value::Error(..)) & (test.holds(value, &mut None, arena) != negated))
        };
        let mut shapes = None;
        match test {
            Test::Null => Truths::of_each(column.outline(arena), arena, |value| presence(Test::Null, value)),
            Test::Missing => Truths::of_each(column.outline(arena), arena, |value| presence(Test::Missing, value)),
            _ => Truths::of_each(column, arena, |value| (test.holds(value, &mut shapes, arena) != negated).into()),
        }
    }

    /// Evaluates the condition once, over the elements of all rows' lists.
    fn quantify(&self, lists: Values<'a>, condition: &'a Expr, all: bool) -> Truths<'a> {
        let arena = self.arena;
        let lists: Vec<_> = (0..self.batch.len()).map(|row| lists.get(row).list(arena)).collect();
        let mut items = ArenaVec::new_in(arena);
        let mut owners = Vec::new();
        for (row, list) in lists.iter().enumerate() {
            items.extend_from_slice_copy(list.unwrap_or_default());
            owners.resize(items.len(), row as u32);
        }
        let mut outer = Batch::new(self.batch.positions, self.batch.columns.len());
        for slot in condition.slots() {
            outer.columns[slot] = self.batch.columns[slot];
        }
        let truths = if owners.is_empty() {
            Truths::new(&[])
        } else {
            let mut all_items = ArenaVec::from_iter_in([Column::new(items.into_bump_slice())], arena);
            for (outward, outer_items) in self.items.iter().enumerate() {
                let is_read = condition.any(&|part| matches!(part, Expr::Item(own) if *own > outward));
                all_items.push(if is_read { outer_items.gather(&owners, arena) } else { Column::MISSING });
            }
            Frame { batch: &outer.gather(&owners, arena), items: all_items.into_bump_slice(), arena }.truths(condition)
        };
        let mut end = 0;
        Truths::from_fn(lists.len(), arena, |row| {
            let start = end;
            end += lists[row]?.len();
            any_of((start..end).map(|item| truths.get(item).reading()), !all)
        })
    }
}
