//! Arithmetic and comparisons on whole columns of decimals.
//!
//! Each first makes sure from the largest mantissas that nothing can overflow, and otherwise declines. The loop is then
//! plain integer work.

use super::{Arithmetic, Comparison};
use crate::column::{Column, Decimals, Nulls, Truths};
use crate::simd::widest;
use crate::value::compare::Tolerance;
use crate::value::{Arena, Truth, Value};

/// Two numbers below this can be added and subtracted.
const ROOM: u128 = 1 << 61;

/// Two operands with a mantissa for each row.
struct Operands<'a> {
    left: Operand<'a>,
    right: Operand<'a>,
    nulls: Nulls<'a>,
}

struct Operand<'a> {
    mantissas: &'a [i64],
    scale: u8,
    magnitude: u128,
}

impl<'a> Operands<'a> {
    /// Only where one side is typed. Two columns of values would cost as much to convert as to work on.
    fn of(left: Column<'a>, right: Column<'a>, arena: &'a Arena) -> Option<Operands<'a>> {
        let is_typed = |column| matches!(column, Column::Decimals(_) | Column::Floats(_));
        if !is_typed(left) && !is_typed(right) {
            return None;
        }
        let left = left.decimals(arena)?;
        let right = right.decimals(arena)?;
        let rows = left.mantissas.len().max(right.mantissas.len());
        let is_null_constant = |side: &Decimals<'_>| side.mantissas.len() < rows && side.nulls.flags().is_some();
        if is_null_constant(left) || is_null_constant(right) {
            return None;
        }
        let nulls = left.nulls.union(right.nulls, arena);
        Some(Operands { left: Operand::of(left, rows, arena), right: Operand::of(right, rows, arena), nulls })
    }

    #[inline(always)]
    fn zip<T: Copy>(&self, arena: &'a Arena, initial: T, of_row: impl Fn(i64, i64) -> T) -> &'a mut [T] {
        let results = arena.alloc_slice_fill_copy(self.left.mantissas.len(), initial);
        widest!(_ => zip_into(self.left.mantissas, self.right.mantissas, results, &of_row));
        results
    }
}

#[inline(always)]
fn zip_into<T>(left: &[i64], right: &[i64], results: &mut [T], of_row: &impl Fn(i64, i64) -> T) {
    for ((result, left), right) in results.iter_mut().zip(left).zip(right) {
        *result = of_row(*left, *right);
    }
}

impl<'a> Operand<'a> {
    fn of(decimals: &Decimals<'a>, rows: usize, arena: &'a Arena) -> Operand<'a> {
        let mantissas = match decimals.mantissas {
            [constant] => arena.alloc_slice_fill_copy(rows, *constant),
            each => each,
        };
        Operand { mantissas, scale: decimals.scale, magnitude: decimals.magnitude().into() }
    }

    /// What brings the mantissas to a scale that is no smaller than their own, if there is room for that.
    fn factor_to(&self, scale: u8) -> Option<i64> {
        let factor = 10i64.pow((scale - self.scale).into());
        (self.magnitude * (factor as u128) < ROOM).then_some(factor)
    }
}

pub fn calculate<'a>(
    operator: Arithmetic,
    left: Column<'a>,
    right: Column<'a>,
    arena: &'a Arena,
) -> Option<Decimals<'a>> {
    let sign = match operator {
        Arithmetic::Add => 1,
        Arithmetic::Subtract => -1,
        Arithmetic::Multiply => return multiply(&Operands::of(left, right, arena)?, arena),
        Arithmetic::Divide => return None,
    };
    let operands = Operands::of(left, right, arena)?;
    let scale = operands.left.scale.max(operands.right.scale);
    let left_factor = operands.left.factor_to(scale)?;
    let right_factor = sign * operands.right.factor_to(scale)?;
    let mantissas = operands.zip(arena, 0, |left, right| left * left_factor + right * right_factor);
    Some(Decimals { mantissas, scale, nulls: operands.nulls })
}

fn multiply<'a>(operands: &Operands<'a>, arena: &'a Arena) -> Option<Decimals<'a>> {
    let scale = operands.left.scale + operands.right.scale;
    if scale > Decimals::MAX_SCALE || operands.left.magnitude * operands.right.magnitude >= ROOM {
        return None;
    }
    Some(Decimals { mantissas: operands.zip(arena, 0, |left, right| left * right), scale, nulls: operands.nulls })
}

pub fn compare<'a>(
    comparison: Comparison,
    left: Column<'a>,
    right: Column<'a>,
    tolerance: &Tolerance<'a>,
    arena: &'a Arena,
) -> Option<Truths<'a>> {
    if tolerance.relative.is_some() {
        return None;
    }
    let operands = Operands::of(left, right, arena)?;
    let bound = Decimals::of(&[Value::Number(tolerance.absolute.unwrap_or(0.into()))], arena)?;
    let bound = Operand::of(&bound, 1, arena);
    let scale = operands.left.scale.max(operands.right.scale).max(bound.scale);
    let left_factor = operands.left.factor_to(scale)?;
    let right_factor = operands.right.factor_to(scale)?;
    let bound = bound.mantissas[0] * bound.factor_to(scale)?;

    // The comparison holds if the left side less the right is in this range.
    let allowed = match comparison {
        Comparison::Equal => -bound..=bound,
        Comparison::Less => i64::MIN..=-1,
        Comparison::AtMost => i64::MIN..=bound,
        Comparison::Greater => 1..=i64::MAX,
        Comparison::AtLeast => -bound..=i64::MAX,
        Comparison::NotEqual => return None,
    };
    let (least, greatest) = allowed.into_inner();
    let truths = operands.zip(arena, Truth::Unknown, |left, right| {
        let difference = left * left_factor - right * right_factor;
        Truth::from((least <= difference) & (difference <= greatest))
    });
    operands.nulls.overwrite(truths, Truth::Unknown);
    Some(Truths::new(truths))
}

/// `if` with two constant numbers, as in `if(label = truth, 1, 0)`.
pub fn choose<'a>(condition: Truths<'a>, choices: [Value<'a>; 2], arena: &'a Arena) -> Option<Decimals<'a>> {
    let truths = condition.stored();
    let choices = Decimals::of(&choices, arena).filter(|choices| choices.nulls.flags().is_none())?;
    if truths.len() == 1 || truths.iter().any(|truth| matches!(truth, Truth::Error(_))) {
        return None;
    }
    let mantissas =
        arena.alloc_slice_fill_iter(truths.iter().map(|truth| choices.mantissas[usize::from(!truth.is_true())]));
    let is_unknown = || Nulls::new(arena.alloc_slice_fill_iter(truths.iter().map(|truth| *truth == Truth::Unknown)));
    let nulls = if truths.contains(&Truth::Unknown) { is_unknown() } else { Nulls::NONE };
    Some(Decimals { mantissas, scale: choices.scale, nulls })
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::super::operators;
    use super::*;
    use crate::column::samples::{self, packed};
    use crate::value::Number;

    /// Two columns of numbers, of which the second may be constant.
    fn columns<'a>(rows: usize, rng: &mut Rng, arena: &'a Arena) -> [Column<'a>; 2] {
        let left = if rng.bool() { samples::decimals(rows, rng, arena) } else { samples::floats(rows, rng, arena) };
        let right = samples::scalars(rows, rng, arena);
        let mut sides = [left, if rng.u8(..3) == 0 { Column::constant(right.get(0, arena), arena) } else { right }];
        rng.shuffle(&mut sides);
        sides
    }

    #[test]
    fn arithmetic_on_columns_agrees_with_that_on_values() {
        let mut taken = 0;
        for seed in 0..3_000 {
            let mut rng = Rng::with_seed(seed);
            let arena = Arena::new();
            let rows = rng.usize(1..6);
            let [left, right] = columns(rows, &mut rng, &arena);
            let operator = rng.choice([Arithmetic::Add, Arithmetic::Subtract, Arithmetic::Multiply]).unwrap();
            let Some(results) = calculate(operator, left, right, &arena) else { continue };
            taken += 1;
            for row in 0..rows {
                let general = operators::calculate(operator, left.get(row, &arena), right.get(row, &arena), &arena);
                assert_eq!(packed(results.get(row)), packed(general.into()), "seed {seed}");
            }
        }
        assert!(taken > 500, "only {taken} were not declined");
    }

    #[test]
    fn comparisons_of_columns_agree_with_those_of_values() {
        use Comparison::{AtLeast, AtMost, Equal, Greater, Less};
        let mut taken = 0;
        for seed in 0..5_000 {
            let mut rng = Rng::with_seed(seed);
            let arena = Arena::new();
            let rows = rng.usize(1..6);
            let [left, right] = columns(rows, &mut rng, &arena);
            let comparison = rng.choice([Equal, Less, AtMost, Greater, AtLeast]).unwrap();
            let bound = rng.choice(["", "0", "0.1", "1", "0.00001", "1e2", "1e-30"]).unwrap();
            let tolerance = Tolerance { absolute: Number::parse(bound), ..Tolerance::NONE };
            let Some(truths) = compare(comparison, left, right, &tolerance, &arena) else { continue };
            taken += 1;
            for row in 0..rows {
                let general =
                    operators::compare(comparison, &left.get(row, &arena), &right.get(row, &arena), &tolerance, &arena);
                assert_eq!(truths.get(row), general.into(), "seed {seed}");
            }
        }
        assert!(taken > 500, "only {taken} were not declined");
    }
}
