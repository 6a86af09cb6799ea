//! Shortcuts by which a fold takes a whole batch. Each declines what it cannot settle, and the rows are then added one by one.

use foldhash::HashMap;

use super::{Fold, Kind, State, binary, scores};
use crate::batch::Position;
use crate::column::{Column, Decimals, Floats, Precision};
use crate::value::{Arena, Fixed, Number, Small, Value};

/// The rows of a batch, with the folds of their groups.
pub struct Rows<'a, 'r> {
    pub kind: Kind,
    pub folds: &'r mut [Fold],
    /// The index of each row's fold, or `None` if there is only one.
    pub groups: Option<&'r [u32]>,
    pub positions: &'r [Position],
    pub arena: &'a Arena,
}

/// A class as it is written. Two that differ may still be one class.
#[derive(PartialEq, Eq, Hash)]
enum Spelling<'a> {
    Bool(bool),
    Number(Small),
    Text(&'a str),
    Cell(&'a str),
}

impl<'a> Spelling<'a> {
    #[inline(always)]
    fn of(value: &Value<'a>) -> Option<Self> {
        match value {
            Value::Bool(truth) => Some(Spelling::Bool(*truth)),
            Value::Text(text) => Some(Spelling::Text(text)),
            Value::Cell(cell) => Some(Spelling::Cell(cell)),
            _ => value.small().map(Spelling::Number),
        }
    }
}

impl<'a> Rows<'a, '_> {
    #[inline(always)]
    fn group_of(&self, row: usize) -> usize {
        self.groups.map_or(0, |groups| groups[row] as usize)
    }

    /// Returns by about how many bytes the folds grew.
    pub fn add(mut self, arguments: &[Column<'a>]) -> usize {
        let growth = match (self.kind, arguments) {
            (_, []) => Some(self.count()),
            (Kind::Scores | Kind::LogLoss, [actual, score]) => self.add_scores(*actual, *score),
            (Kind::Classes, [actual, predicted]) => self.add_classes(*actual, *predicted),
            (_, [Column::Decimals(decimals)]) if decimals.nulls.flags().is_none() => self.add_decimals(decimals),
            _ => None,
        };
        growth.unwrap_or_else(|| self.add_one_by_one(arguments))
    }

    fn count(&mut self) -> usize {
        match self.groups {
            None => self.folds[0].count += self.positions.len() as u64,
            Some(groups) => groups.iter().for_each(|group| self.folds[*group as usize].count += 1),
        }
        0
    }

    fn add_one_by_one(self, arguments: &[Column<'a>]) -> usize {
        let first = arguments[0].values(self.arena);
        let second = arguments.get(1).unwrap_or(&Column::MISSING).values(self.arena);
        let mut growth = 0;
        for (row, position) in self.positions.iter().enumerate() {
            growth +=
                self.folds[self.group_of(row)].add(self.kind, first.at(row), second.at(row), position, self.arena);
        }
        growth
    }

    fn add_decimals(&mut self, decimals: &Decimals<'_>) -> Option<usize> {
        if decimals.mantissas.len() != self.positions.len() {
            return None;
        }
        if self.kind == Kind::Moments {
            return self.add_moments(decimals);
        }
        let mut growth = 0;
        match &mut self.folds[0].state {
            _ if self.groups.is_some() => return None,
            State::Nothing => {}
            State::Sum(sum) => {
                let mantissa = decimals.mantissas.iter().map(|mantissa| i128::from(*mantissa)).sum();
                sum.add(Number::Wide(&Fixed { mantissa, scale: decimals.scale.into() }));
            }
            State::Multisets(multisets) if self.kind == Kind::Numbers => growth = multisets[0].add_decimals(decimals),
            _ => return None,
        }
        Some(growth + self.count())
    }

    fn add_moments(&mut self, decimals: &Decimals<'_>) -> Option<usize> {
        let scale = i32::from(decimals.scale);
        for (row, mantissa) in decimals.mantissas.iter().map(|mantissa| i128::from(*mantissa)).enumerate() {
            let State::Sums(sums) = &mut self.folds[self.group_of(row)].state else { return None };
            sums[0].add(Number::Wide(&Fixed { mantissa, scale }));
            sums[1].add(Number::Wide(&Fixed { mantissa: mantissa * mantissa, scale: 2 * scale }));
        }
        Some(self.count())
    }

    /// What `read` makes of each row's value, if it takes them all.
    #[inline(always)]
    fn read_all<T: Copy>(&self, column: Column<'a>, read: impl Fn(&Value<'a>) -> Option<T>) -> Option<&'a [T]> {
        let values = column.values(self.arena);
        self.arena
            .alloc_slice_try_fill_with(self.positions.len(), |row| read(values.at(row)).ok_or(()))
            .ok()
            .map(|all| &*all)
    }

    fn add_scores(&mut self, actual: Column<'a>, score: Column<'a>) -> Option<usize> {
        let actual = self.read_all(actual, |value| binary::outcome(*value).ok())?;
        let scores = match score {
            Column::Floats(Floats { values: Precision::Double(floats), nulls }) if nulls.flags().is_none() => *floats,
            _ => self.read_all(score, |value| Some(Number::from(value.small()?).to_f64()))?,
        };
        let range = if self.kind == Kind::LogLoss { 0.0..=1.0 } else { f64::MIN..=f64::MAX };
        if scores.len() != actual.len() || !scores.iter().all(|score| range.contains(score)) {
            return None;
        }

        let mut growth = 0;
        if self.kind == Kind::LogLoss {
            // Logarithms are faster in a loop of their own.
            let losses = self.arena.alloc_slice_fill_with(scores.len(), |row| binary::loss(actual[row], scores[row]));
            for (row, loss) in losses.iter().enumerate() {
                let State::Sums(sums) = &mut self.folds[self.group_of(row)].state else { return None };
                sums[0].add((*loss).into());
            }
        } else {
            for (row, (actual, score)) in actual.iter().zip(scores).enumerate() {
                growth += self.folds[self.group_of(row)].scores().add(*actual, *score);
            }
        }
        Some(growth + self.count())
    }

    /// Most rows repeat a pair of classes, so each different pair is looked at once.
    fn add_classes(&mut self, actual: Column<'a>, predicted: Column<'a>) -> Option<usize> {
        let arena = self.arena;
        let actual = actual.values(arena);
        let predicted = predicted.values(arena);
        let mut numbers = HashMap::default();
        let mut pairs: Vec<(usize, u64)> = Vec::new();
        let mut others = Vec::new();
        for row in 0..self.positions.len() {
            let Some(pair) = Spelling::of(actual.at(row)).zip(Spelling::of(predicted.at(row))) else {
                others.push(row);
                continue;
            };
            let number = *numbers.entry((self.group_of(row), pair)).or_insert(pairs.len());
            match pairs.get_mut(number) {
                Some((_, count)) => *count += 1,
                None => pairs.push((row, 1)),
            }
        }
        let outcomes = pairs.iter().map(|(row, _)| scores::outcomes(actual.get(*row), predicted.get(*row), arena).ok());
        let outcomes: Vec<_> = outcomes.collect::<Option<_>>()?;

        let mut growth = 0;
        for ((row, count), outcomes) in pairs.into_iter().zip(outcomes) {
            let fold = &mut self.folds[self.group_of(row)];
            fold.count += count;
            growth += scores::count(&mut fold.multisets()[1], outcomes, count);
        }
        for row in others {
            growth += self.folds[self.group_of(row)].add(
                self.kind,
                actual.at(row),
                predicted.at(row),
                &self.positions[row],
                arena,
            );
        }
        Some(growth)
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;
    use crate::column::Nulls;
    use crate::column::samples::{self, packed};
    use crate::fold::{AGGREGATES, Finish};

    fn column<'a>(rows: usize, rng: &mut Rng, arena: &'a Arena) -> Column<'a> {
        let classes =
            [Value::Cell("1"), Value::Cell("1.0"), Value::Cell("0"), Value::integer(0), Value::Bool(true), Value::Null];
        let known = rng.usize(3..=classes.len());
        match rng.u8(..6) {
            0 => samples::decimals(rows, rng, arena),
            1 => samples::floats(rows, rng, arena),
            2 => {
                let values = Precision::Double(arena.alloc_slice_fill_with(rows, |_| rng.f64()));
                Column::Floats(arena.alloc(Floats { values, nulls: Nulls::NONE }))
            }
            _ => Column::from_fn(rows, arena, |_| classes[rng.usize(..known)]),
        }
    }

    #[test]
    fn a_batch_comes_to_what_its_rows_do() {
        for seed in 0..400 {
            let mut rng = Rng::with_seed(seed);
            let arena = &Arena::new();
            let positions =
                Vec::from_iter((0..rng.u64(2..30)).map(|record| Position { record, ..Position::default() }));
            let groups = Vec::from_iter(positions.iter().map(|_| rng.u32(..2)));
            let groups = rng.bool().then_some(&groups[..]);
            let columns = [(); 2].map(|()| column(positions.len(), &mut rng, arena));
            for aggregate in AGGREGATES.iter().filter(|aggregate| !aggregate.needs_baseline()) {
                let [whole, one_by_one] = [true, false].map(|is_whole| {
                    let kind = aggregate.kind;
                    let mut folds = [kind.start(), kind.start()];
                    let rows = Rows { kind, folds: &mut folds, groups, positions: &positions, arena };
                    let arguments = &columns[..aggregate.row_arguments()];
                    _ = if is_whole { rows.add(arguments) } else { rows.add_one_by_one(arguments) };
                    folds.map(|mut fold| {
                        fold.settle();
                        let value =
                            aggregate.finish(&mut fold, None, &Finish { setting: None, memory: None, arena }).unwrap();
                        (packed(value), fold.count, fold.nulls, fold.fault.map(|first| first.position))
                    })
                });
                assert_eq!(whole, one_by_one, "seed {seed}, {}", aggregate.name());
            }
        }
    }
}
