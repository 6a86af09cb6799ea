//! Merges the folds of each group, and finishes them into one row.

use std::ops::Range;

use foldhash::HashMap;

use super::{BATCH_ROWS, Buffers, Part, packed_position, unpack};
use crate::batch::{Column, Position};
use crate::engine::plan::{Flow, FoldResult, Grouping};
use crate::engine::worker::Worker;
use crate::error::{Error, Result};
use crate::exchange::{self, partition_of};
use crate::fold::{Finish, Fold};
use crate::value::key::{Fingerprint, NO_KEY};
use crate::value::pack::Unpacker;
use crate::value::{Arena, Value};

struct Merged<'g> {
    grouping: &'g Grouping,
    /// Where each feed's folds start among those of a group, and last how many there are.
    starts: Vec<usize>,
    numbers: HashMap<Fingerprint, usize>,
    groups: Vec<(Position, Range<usize>)>,
    labels: Vec<u8>,
    folds: Vec<Fold>,
}

impl<'g> Merged<'g> {
    fn new(grouping: &'g Grouping) -> Self {
        let ends =
            grouping.feeds.iter().scan(0, |end, (_, kinds)| Some(*end + kinds.len()).inspect(|next| *end = *next));
        Merged {
            grouping,
            starts: [0].into_iter().chain(ends).collect(),
            numbers: HashMap::default(),
            groups: Vec::new(),
            labels: Vec::new(),
            folds: Vec::new(),
        }
    }

    fn folds_of(&mut self, group: usize) -> &mut [Fold] {
        let width = self.starts[self.grouping.feeds.len()];
        &mut self.folds[group * width..][..width]
    }

    fn group(&mut self, key: Fingerprint, position: Position, labels: &[u8]) -> usize {
        let number = *self.numbers.entry(key).or_insert(self.groups.len());
        if number == self.groups.len() {
            self.groups.push((position, self.labels.len()..self.labels.len() + labels.len()));
            self.labels.extend_from_slice(labels);
            self.folds.extend(self.grouping.feeds.iter().flat_map(|(_, kinds)| kinds).map(|kind| kind.start()));
        }
        self.groups[number].0 = position.min(self.groups[number].0);
        number
    }

    /// An aggregate's value in one group, and its remark.
    fn finish<'a>(&mut self, group: usize, result: &FoldResult, finish: &Finish<'a>) -> Result<(Value<'a>, Value<'a>)> {
        let index = |at: usize| result.folds.get(at).map(|(feed, fold)| self.starts[*feed] + fold);
        let (own, other) = (index(0).unwrap_or_default(), index(1));
        let folds = self.folds_of(group);
        let (fold, baseline) = match other.and_then(|other| folds.get_disjoint_mut([own, other]).ok()) {
            Some([fold, baseline]) => (fold, Some(baseline)),
            None => (&mut folds[own], None),
        };
        let remark = match fold.fault.as_ref().or(baseline.as_ref().and_then(|baseline| baseline.fault.as_ref())) {
            Some(first) => packed_position(&first.0, &mut Vec::new(), finish.arena),
            None if fold.nulls > 0 => Value::count(fold.nulls),
            None => Value::Missing,
        };
        Ok((result.aggregate.finish(fold, baseline, finish)?, remark))
    }
}

impl<'j> Worker<'j> {
    pub(super) fn merge_groups(
        &mut self,
        grouping: &'j Grouping,
        flow: &'j Flow,
        part: &Part<'_>,
        buffers: &mut Buffers,
    ) -> Result<()> {
        let (Buffers { bytes: [bytes, _], arena }, mut merged) = (buffers, Merged::new(grouping));
        if grouping.labels.is_empty() && part.partitions.contains(&partition_of(NO_KEY)) {
            merged.group(NO_KEY, Position::default(), &[]);
        }
        for (feed, (exchange, kinds)) in grouping.feeds.iter().enumerate() {
            part.for_each_piece(*exchange, bytes, |piece| {
                arena.reset();
                for (key, mut row) in exchange::rows(piece) {
                    let (group, start) =
                        (merged.group(key, Position::unpack(&mut row), row.bytes()), merged.starts[feed]);
                    for fold in &mut merged.folds_of(group)[start..start + kinds.len()] {
                        let (more, rest) = postcard::take_from_bytes(row.0).map_err(Error::temporary_file)?;
                        fold.merge(more, &self.job.memory, arena)?;
                        row.0 = rest;
                    }
                }
                Ok(())
            })?;
        }
        let count = merged.groups.len();
        (0..count).step_by(BATCH_ROWS).try_for_each(|start| {
            arena.reset();
            self.finish_groups(&mut merged, start..count.min(start + BATCH_ROWS), flow, arena)
        })
    }

    fn finish_groups(
        &mut self,
        merged: &mut Merged<'j>,
        groups: Range<usize>,
        flow: &'j Flow,
        arena: &Arena,
    ) -> Result<()> {
        let (grouping, heads) = (merged.grouping, &merged.groups[groups.clone()]);
        let mut batch = self.batch(flow, arena.alloc_slice_fill_iter(heads.iter().map(|(first, _)| *first)));
        let labels =
            heads.iter().map(|(_, labels)| Some(Unpacker(arena.alloc_slice_copy(&merged.labels[labels.clone()]))));
        unpack(&mut batch, &grouping.labels, labels, |_| Value::Missing, arena);
        for result in &grouping.results {
            let finish = Finish { setting: result.setting.as_ref().and_then(|setting| setting.constant(arena)), arena };
            let (values, remarks): (Vec<_>, Vec<_>) =
                groups.clone().map(|group| merged.finish(group, result, &finish)).collect::<Result<_>>()?;
            batch.columns[result.slot] = Column::new(arena.alloc_slice_copy(&values));
            batch.columns[result.slot + 1] = Column::new(arena.alloc_slice_copy(&remarks));
        }
        self.flow(flow, batch, arena)
    }
}
