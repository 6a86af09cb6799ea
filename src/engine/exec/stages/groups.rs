//! Merges the folds of each group, and finishes them into one row.

use std::ops::Range;

use foldhash::{HashMap, HashMapExt};

use super::task::{BATCH_ROWS, Task};
use crate::batch::{Batch, Position};
use crate::column::Column;
use crate::engine::exec::part::{Buffers, Part};
use crate::engine::plan::{FoldResult, Grouping};
use crate::error::{Error, Result};
use crate::exchange::{self, Memory, partition_of};
use crate::fold::{Finish, Fold};
use crate::value::key::{Fingerprint, NO_KEY};
use crate::value::pack::Unpacker;
use crate::value::{Arena, Value};

/// Room for at most this many groups is made beforehand.
const MAX_RESERVED: usize = 1 << 14;

pub fn reduce<'r>(plan: &'r Grouping, part: &Part<'_>, task: &mut Task<'_, 'r>, buffers: &mut Buffers) -> Result<()> {
    let Buffers { rows: bytes, arena, .. } = buffers;
    let rows: usize = plan.feeds.iter().map(|(exchange, _)| part.rows(*exchange)).sum();
    let mut groups = Groups::new(plan, rows.min(MAX_RESERVED));
    // With no `by` there is one group, even if it has no rows.
    if plan.labels.is_empty() && part.partitions.contains(&partition_of(NO_KEY)) {
        groups.find_or_add(NO_KEY, Position::default(), &[]);
        groups.add_empty_folds(0..plan.feeds.len());
    }
    for (feed, (exchange, _)) in plan.feeds.iter().enumerate() {
        part.for_each_piece(*exchange, bytes, |piece| {
            arena.reset();
            groups.merge(feed, piece, &task.results.run.memory, arena)
        })?;
    }
    let count = groups.heads.len();
    for start in (0..count).step_by(BATCH_ROWS) {
        arena.reset();
        let batch = groups.finish(start..count.min(start + BATCH_ROWS), task, arena)?;
        task.push(batch, arena)?;
    }
    Ok(())
}

struct Groups<'r> {
    plan: &'r Grouping,
    /// Where each feed's folds start among those of a group, and last how many there are.
    starts: Vec<usize>,
    numbers: HashMap<Fingerprint, usize>,
    heads: Vec<Head>,
    labels: Vec<u8>,
    /// All folds of the first group, then of the second, and so on.
    folds: Vec<Fold>,
}

struct Head {
    first: Position,
    labels: Range<usize>,
}

impl<'r> Groups<'r> {
    fn new(plan: &'r Grouping, capacity: usize) -> Self {
        let mut starts = vec![0];
        for (feed, (_, kinds)) in plan.feeds.iter().enumerate() {
            starts.push(starts[feed] + kinds.len());
        }
        Groups {
            plan,
            numbers: HashMap::with_capacity(capacity),
            heads: Vec::with_capacity(capacity),
            labels: Vec::new(),
            folds: Vec::with_capacity(
                capacity.min(MAX_RESERVED / plan.results.len().max(1)) * starts[plan.feeds.len()],
            ),
            starts,
        }
    }

    fn folds_of(&mut self, group: usize) -> &mut [Fold] {
        let width = self.starts[self.plan.feeds.len()];
        &mut self.folds[group * width..][..width]
    }

    /// The group's number, and whether it is new. The caller then has to add its folds.
    #[inline]
    fn find_or_add(&mut self, key: Fingerprint, position: Position, labels: &[u8]) -> (usize, bool) {
        let number = *self.numbers.entry(key).or_insert(self.heads.len());
        if let Some(head) = self.heads.get_mut(number) {
            head.first = position.min(head.first);
            return (number, false);
        }
        let start = self.labels.len();
        self.labels.extend_from_slice(labels);
        self.heads.push(Head { first: position, labels: start..self.labels.len() });
        (number, true)
    }

    #[inline]
    fn add_empty_folds(&mut self, feeds: Range<usize>) {
        for (_, kinds) in &self.plan.feeds[feeds] {
            self.folds.extend(kinds.iter().map(|kind| kind.start()));
        }
    }

    /// Takes in rows of one feed. Each is a group's first position, its labels and its folds.
    fn merge(&mut self, feed: usize, rows: &[u8], memory: &Memory, arena: &Arena) -> Result<()> {
        let of_feed = self.starts[feed]..self.starts[feed + 1];
        for (key, mut row) in exchange::rows(rows) {
            let position = Position::unpack(&mut row);
            let (group, is_new) = self.find_or_add(key, position, row.bytes());
            if !is_new {
                for fold in &mut self.folds_of(group)[of_feed.clone()] {
                    fold.merge(unpack_fold(&mut row)?, memory, arena)?;
                }
                continue;
            }
            self.add_empty_folds(0..feed);
            for _ in of_feed.clone() {
                self.folds.push(unpack_fold(&mut row)?);
            }
            self.add_empty_folds(feed + 1..self.plan.feeds.len());
        }
        Ok(())
    }

    /// A row for each of these groups, with its labels and its aggregates.
    fn finish<'a>(&mut self, groups: Range<usize>, task: &Task<'_, 'r>, arena: &'a Arena) -> Result<Batch<'a>>
    where
        'r: 'a,
    {
        let memory = &task.results.run.memory;
        let heads = &self.heads[groups.clone()];
        let mut batch = task.batch(heads.iter().map(|head| head.first), arena);
        let labels = heads.iter().map(|head| Some(Unpacker(arena.alloc_slice_copy(&self.labels[head.labels.clone()]))));
        batch.unpack(&self.plan.labels, labels, |_| Value::Missing, arena);

        for result in &self.plan.results {
            let setting = result.setting.as_ref().and_then(|setting| setting.constant(arena));
            let finish = Finish { setting, memory: Some(memory), arena };
            let values = arena.alloc_slice_fill_copy(groups.len(), Value::Missing);
            let remarks = arena.alloc_slice_fill_copy(groups.len(), Value::Missing);
            for (row, group) in groups.clone().enumerate() {
                let (fold, baseline) = self.folds_for(group, result);
                remarks[row] = remark(fold, baseline.as_deref(), arena);
                let has_values = fold.count > 0;
                values[row] = result.aggregate.finish(fold, baseline, &finish)?;
                if let Some(cause) = result.aggregate.undefined.filter(|_| has_values && values[row].is_null()) {
                    remarks[row] = Value::Text(cause);
                }
            }
            batch.columns[result.slot] = Column::new(values);
            batch.columns[result.slot + 1] = Column::new(remarks);
        }
        Ok(batch)
    }

    /// The fold that an aggregate is finished from, and the baseline's if it compares two.
    fn folds_for(&mut self, group: usize, result: &FoldResult) -> (&mut Fold, Option<&mut Fold>) {
        let index = |at: usize| result.folds.get(at).map(|(feed, fold)| self.starts[*feed] + fold);
        let own = index(0).unwrap_or_default();
        let other = index(1).filter(|other| *other != own);
        let folds = self.folds_of(group);
        let Some(other) = other else { return (&mut folds[own], None) };
        let [fold, baseline] = folds.get_disjoint_mut([own, other]).expect("these are two folds of the group");
        (fold, Some(baseline))
    }
}

#[inline(always)]
fn unpack_fold(row: &mut Unpacker<'_>) -> Result<Fold> {
    let (fold, rest) = postcard::take_from_bytes(row.0).map_err(Error::temporary_file)?;
    row.0 = rest;
    Ok(fold)
}

/// Where the first error was and its value, or else how many nulls were skipped.
fn remark<'a>(fold: &Fold, baseline: Option<&Fold>, arena: &'a Arena) -> Value<'a> {
    match fold.fault.as_ref().or_else(|| baseline?.fault.as_ref()) {
        Some(first) => {
            let mut packed = Vec::new();
            first.position.pack(&mut packed);
            packed.extend(&first.value);
            Value::Packed(arena.alloc_slice_copy(&packed))
        }
        None if fold.nulls > 0 => Value::count(fold.nulls),
        None => Value::Missing,
    }
}
