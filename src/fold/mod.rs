//! Aggregates: states that take values, merge in any order, and finish to the same result.

mod binary;
mod catalog;
mod columns;
mod curves;
mod drift;
mod moments;
mod multiset;
mod ranks;
mod scores;
mod sorted_words;
mod student;
mod sum;

use std::cmp::Ordering;

pub use catalog::{AGGREGATES, Aggregate, Finish};
pub use columns::Rows;
use multiset::Multiset;
use serde::{Deserialize, Serialize};
use sum::Sum;

use crate::batch::Position;
use crate::error::Result;
use crate::exchange::Memory;
use crate::value::compare::cell_number;
use crate::value::key::Fingerprint;
use crate::value::order::Ordered;
use crate::value::ordinal::Ordinal;
use crate::value::pack::Owned;
use crate::value::{Arena, Fault, Number, Reading, Value, key, pack, set, spelling};

/// What a fold has to remember.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Count,
    Truths,
    Sum,
    Moments,
    Least,
    Greatest,
    Numbers,
    Keys,
    KeyTexts,
    Classes,
    Distribution,
    AbsoluteErrors,
    SquaredErrors,
    Comoments,
    LogLoss,
    Disagreements,
    Scores,
    Ranks,
}

#[derive(Serialize, Deserialize)]
enum State {
    Nothing,
    Truths(u64),
    Sum(Sum),
    /// One for each term that the kind makes of a row.
    Sums(Box<[Sum]>),
    /// The best number, time and text so far. To have more than one is an error.
    Extremes(Box<[Option<Owned>; 3]>, bool),
    /// Numbers, and whatever is counted by its key.
    Multisets(Box<[Multiset; 2]>),
    Scores(Box<curves::Scores>),
    Ranks(Box<ranks::Pairs>),
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct FirstFault {
    pub position: Position,
    pub fault: Fault,
    /// The packed value, for the advice on how to read it.
    pub value: Vec<u8>,
}

#[derive(Serialize, Deserialize)]
pub struct Fold {
    /// The values taken, which leaves out nulls and errors.
    pub count: u64,
    pub nulls: u64,
    /// The first error in file order.
    pub fault: Option<Box<FirstFault>>,
    state: State,
}

impl Kind {
    pub fn reads_numbers(self) -> bool {
        let is_of_pairs = self.reads_pairs() && self != Kind::Classes;
        is_of_pairs || matches!(self, Kind::Sum | Kind::Moments | Kind::Numbers | Kind::Least | Kind::Greatest)
    }

    /// Whether it takes two values of each row.
    pub const fn reads_pairs(self) -> bool {
        use Kind::{AbsoluteErrors, Classes, Comoments, Disagreements, LogLoss, Ranks, Scores, SquaredErrors};
        matches!(self, Classes | AbsoluteErrors | SquaredErrors | Comoments | LogLoss | Disagreements | Scores | Ranks)
    }

    /// Whether the values are counted by their keys.
    pub fn reads_keys(self) -> bool {
        matches!(self, Kind::Keys | Kind::Distribution)
    }

    #[inline]
    pub fn start(self) -> Fold {
        let sums = |count: usize| State::Sums(std::iter::repeat_with(Sum::default).take(count).collect());
        let state = match self {
            Kind::Count => State::Nothing,
            Kind::Truths => State::Truths(0),
            Kind::Sum => State::Sum(Sum::default()),
            Kind::AbsoluteErrors | Kind::LogLoss => sums(1),
            Kind::Moments | Kind::Disagreements => sums(2),
            Kind::SquaredErrors => sums(3),
            Kind::Comoments => sums(5),
            Kind::Scores => State::Scores(Box::default()),
            Kind::Ranks => State::Ranks(Box::default()),
            Kind::Least | Kind::Greatest => State::Extremes(Box::default(), self == Kind::Greatest),
            Kind::Numbers | Kind::Keys | Kind::KeyTexts | Kind::Classes | Kind::Distribution => {
                State::Multisets(Box::default())
            }
        };
        Fold { count: 0, nulls: 0, fault: None, state }
    }
}

#[inline(always)]
fn real(value: Value<'_>) -> Reading<Number<'_>> {
    match value.number()? {
        Number::NaN => Err(Some(Fault::NaN)),
        number => Ok(number),
    }
}

/// Two readings together. An error in either comes before a null in the other.
#[inline(always)]
fn both<A, B>(first: Reading<A>, second: Reading<B>) -> Reading<(A, B)> {
    match (first, second) {
        (Ok(first), Ok(second)) => Ok((first, second)),
        (first, second) => Err(first.err().flatten().or(second.err().flatten())),
    }
}

/// The value, unless it is null, an error or NaN.
#[inline(always)]
fn usable(value: Value<'_>) -> Reading<Value<'_>> {
    match value {
        Value::Missing | Value::Null | Value::Blank => Err(None),
        Value::Error(fault, _) => Err(Some(fault)),
        Value::Number(Number::NaN) => Err(Some(Fault::NaN)),
        _ => Ok(value),
    }
}

impl Fold {
    /// Takes one row, and returns by about how many bytes the state grew. Only a kind that reads pairs reads `second`.
    #[inline(always)]
    pub fn add<'a>(
        &mut self,
        kind: Kind,
        value: &Value<'a>,
        second: &Value<'a>,
        at: &Position,
        arena: &'a Arena,
    ) -> usize {
        let growth = match (&mut self.state, value.small()) {
            (State::Sum(sum), Some(small)) => sum.add_small(small).then_some(0),
            (State::Multisets(multisets), Some(small)) if kind == Kind::Numbers => Some(multisets[0].add_small(small)),
            (State::Extremes(best, greatest), Some(small)) => {
                let order = best[0].as_ref().and_then(|best| small.compare(best.get(arena).small()?));
                order.filter(|order| order.is_eq() || order.is_gt() != *greatest).map(|_| 0)
            }
            _ => None,
        };
        self.count += u64::from(growth.is_some());
        growth.unwrap_or_else(|| self.add_in_general(kind, *value, *second, at, arena))
    }

    #[inline(never)]
    fn add_in_general<'a>(
        &mut self,
        kind: Kind,
        value: Value<'a>,
        second: Value<'a>,
        at: &Position,
        arena: &'a Arena,
    ) -> usize {
        match self.state.add(kind, value, second, arena) {
            Ok(growth) => {
                self.count += 1;
                return growth;
            }
            Err(None) => self.nulls += 1,
            Err(Some(fault)) => {
                // Beside a null, the first value still fails if it is the one at fault.
                let is_second =
                    kind.reads_pairs() && kind.start().state.add(kind, value, Value::Null, arena) != Err(Some(fault));
                self.meet_fault(*at, fault, if is_second { second } else { value })
            }
        }
        0
    }

    #[cold]
    fn meet_fault(&mut self, position: Position, fault: Fault, value: Value<'_>) {
        if self.fault.as_ref().is_none_or(|first| position <= first.position) {
            let is_short = value.as_written().as_str().is_some_and(|text| text.len() <= spelling::MAX_LENGTH);
            let mut packed = Vec::new();
            pack::write_value(if is_short { &value } else { &Value::Missing }, &mut packed);
            self.note_fault(FirstFault { position, fault, value: packed });
        }
    }

    #[cold]
    fn note_fault(&mut self, fault: FirstFault) {
        if self.fault.as_ref().is_none_or(|first| fault < **first) {
            self.fault = Some(Box::new(fault));
        }
    }

    /// Makes the fold ready to be serialised or finished.
    pub fn settle(&mut self) {
        if let State::Multisets(multisets) = &mut self.state {
            multisets.iter_mut().for_each(Multiset::settle);
        }
    }

    /// Takes in a settled fold of the same kind.
    #[inline]
    pub fn merge(&mut self, other: Fold, memory: &Memory, arena: &Arena) -> Result<()> {
        self.count += other.count;
        self.nulls += other.nulls;
        other.fault.into_iter().for_each(|fault| self.note_fault(*fault));
        match (&mut self.state, other.state) {
            (State::Truths(own), State::Truths(other)) => *own += other,
            (State::Sum(own), State::Sum(other)) => own.merge(other),
            (State::Sums(own), State::Sums(other)) => {
                own.iter_mut().zip(other).for_each(|(own, other)| own.merge(other))
            }
            (State::Scores(own), State::Scores(other)) => own.merge(*other, memory)?,
            (State::Ranks(own), State::Ranks(other)) => own.merge(*other, memory)?,
            (State::Extremes(own, greatest), State::Extremes(other, _)) => {
                other.iter().flatten().for_each(|best| _ = keep_extreme(own, *greatest, best.get(arena), arena));
            }
            (State::Multisets(own), State::Multisets(other)) => {
                own.iter_mut().zip(*other).try_for_each(|(own, other)| own.merge(other, memory))?
            }
            _ => {}
        }
        Ok(())
    }

    fn sums(&self) -> &[Sum] {
        match &self.state {
            State::Sums(sums) => sums,
            _ => unreachable!("the catalog pairs each finish with its kind"),
        }
    }

    fn scores(&mut self) -> &mut curves::Scores {
        match &mut self.state {
            State::Scores(scores) => scores,
            _ => unreachable!("the catalog pairs each finish with its kind"),
        }
    }

    fn multisets(&mut self) -> &mut [Multiset; 2] {
        match &mut self.state {
            State::Multisets(multisets) => multisets,
            _ => unreachable!("the catalog pairs each finish with its kind"),
        }
    }
}

impl State {
    #[inline(always)]
    fn add<'a>(&mut self, kind: Kind, value: Value<'a>, second: Value<'a>, arena: &'a Arena) -> Reading<usize> {
        match self {
            State::Nothing => _ = usable(value)?,
            State::Truths(count) => {
                *count += u64::from(value.boolean().map_err(|fault| fault.or(Some(Fault::UnknownCondition)))?)
            }
            State::Sum(sum) => sum.add(real(value)?),
            State::Sums(sums) => match kind {
                Kind::Moments => moments::add_value(sums, value, arena)?,
                Kind::Disagreements => binary::add_disagreement(sums, value, second)?,
                Kind::LogLoss => {
                    let (actual, probability) = both(binary::outcome(value), binary::score(second))?;
                    let probability =
                        Some(probability).filter(|own| (0.0..=1.0).contains(own)).ok_or(Fault::NotAProbability)?;
                    sums[0].add(binary::loss(actual, probability).into())
                }
                _ => moments::add_pair(sums, kind, value, second, arena)?,
            },
            State::Scores(scores) => {
                let (actual, score) = both(binary::outcome(value), binary::score(second))?;
                return Ok(scores.add(actual, score));
            }
            State::Ranks(pairs) => {
                let (first, second) = both(binary::score(value), binary::score(second))?;
                return Ok(pairs.add(first, second));
            }
            State::Extremes(best, greatest) => keep_extreme(best, *greatest, value, arena)?,
            State::Multisets(multisets) if kind == Kind::Numbers => {
                return Ok(multisets[0].add(Ordinal::of_number(real(value)?)));
            }
            State::Multisets(multisets) => return add_to_multisets(multisets, kind, value, second, arena),
        }
        Ok(0)
    }
}

fn add_to_multisets<'a>(
    multisets: &mut [Multiset; 2],
    kind: Kind,
    value: Value<'a>,
    second: Value<'a>,
    arena: &'a Arena,
) -> Reading<usize> {
    let [numbers, keys] = multisets;
    let counted = |key: Fingerprint, tail| Ordinal { head: key as i128, tail };
    match (kind, value) {
        (Kind::Classes, _) => Ok(scores::count(keys, scores::outcomes(value, second, arena)?, 1)),
        (Kind::Distribution, Value::Number(_)) => Ok(numbers.add(Ordinal::of_number(real(value)?))),
        (Kind::Distribution, Value::Cell(cell)) if cell_number(cell).is_some() => {
            Ok(numbers.add(Ordinal::of_number(real(value)?)))
        }
        // Null is a bin of its own.
        (Kind::Distribution, _) if value.is_null() => Ok(keys.add(counted(key::of_value(value, arena), None))),
        (Kind::KeyTexts, _) => {
            let spelled = set::spell(usable(value)?, arena);
            Ok(keys.add(counted(key::of_text(&spelled), Some(spelled.into()))))
        }
        _ => Ok(keys.add(counted(key::of_value(usable(value)?, arena), None))),
    }
}

#[inline]
fn keep_extreme(best: &mut [Option<Owned>; 3], greatest: bool, value: Value<'_>, arena: &Arena) -> Reading<()> {
    let ordered = Ordered::of(value)?;
    let (place, value) = match ordered {
        Ordered::Number(number) => (&mut best[0], Value::Number(number)),
        Ordered::Time(_) => (&mut best[1], value),
        Ordered::Text(_) if matches!(value, Value::Verbatim(_)) => (&mut best[2], value),
        Ordered::Text(text) => (&mut best[2], Value::Text(text)),
    };
    let order = place.as_ref().and_then(|old| ordered.compare(Ordered::of(old.get(arena)).ok()?));
    let is_better = match order {
        None => true,
        // One instant has several spellings, and the one kept must not depend on the order of merging.
        Some(Ordering::Equal) => matches!(ordered, Ordered::Time(_)) && Some(Owned::new(value)) < *place,
        Some(order) => order.is_gt() == greatest,
    };
    if is_better {
        *place = Some(Owned::new(value));
    }
    Ok(())
}
