//! One thread's share of a run: it takes batches through flows, and keeps what comes out.

use super::Job;
use super::groups::Groups;
use super::plan::{End, Flow, Key, Send, Step};
use super::sieve::Sifted;
use super::state::State;
use crate::batch::{Batch, Column, Position, Slot};
use crate::error::Result;
use crate::exchange::{Outbox, Run, Sorter, Spill};
use crate::expr::evaluate;
use crate::value::key::{self, Fingerprint};
use crate::value::pack::write_value;
use crate::value::{Arena, Path, Value};

/// An outbox is sorted into a run at this size. Whole records take larger runs, to be read back in larger pieces.
const RUN_SIZE: usize = 512 << 10;
const BULKY_RUN_SIZE: usize = 2 << 20;
const GROUPS_SIZE: usize = 4 << 20;

pub struct Worker<'j> {
    pub job: &'j Job,
    pub state: State,
    /// The finished runs, each with its exchange.
    runs: Vec<(usize, Run)>,
    pub sifted: Sifted,
    pub violations: Sorter,
    pub(super) outboxes: Vec<Outbox>,
    groups: Vec<Groups>,
    spill: Spill,
}

/// Each row's key.
pub fn fingerprints<'a>(parts: &[Column<'a>], rows: usize, arena: &'a Arena) -> &'a [Fingerprint] {
    let keys = arena.alloc_slice_fill_copy(rows, key::NO_KEY);
    for part in parts {
        keys.iter_mut()
            .enumerate()
            .for_each(|(row, key)| *key = key::extend(*key, key::of_value(*part.at(row), arena)));
    }
    keys
}

/// Writes a row's position and the values in these slots.
#[inline(always)]
pub fn pack_row(batch: &Batch<'_>, row: usize, slots: &[Slot], out: &mut Vec<u8>) {
    batch.positions[row].pack(out);
    slots.iter().for_each(|slot| write_value(batch.columns[*slot].at(row), out));
}

impl<'j> Worker<'j> {
    pub fn new(job: &'j Job) -> Self {
        let exchanges = || 0..job.plan.exchanges.len();
        Worker {
            job,
            state: State::new(&job.plan),
            runs: Vec::new(),
            sifted: Sifted::default(),
            violations: Sorter::default(),
            outboxes: exchanges().map(|_| Outbox::default()).collect(),
            groups: exchanges().map(|_| Groups::default()).collect(),
            spill: Spill::default(),
        }
    }

    /// An empty batch with the slots of this flow's case.
    pub fn batch<'a>(&self, flow: &Flow, positions: &'a [Position]) -> Batch<'a> {
        Batch::new(positions, self.job.plan.cases[flow.case].slots)
    }

    pub fn flow<'a>(&mut self, flow: &'a Flow, mut batch: Batch<'a>, arena: &'a Arena) -> Result<()>
    where
        'j: 'a,
    {
        for step in &flow.steps {
            if batch.positions.is_empty() {
                break;
            }
            match step {
                Step::Compute(slot, expr) => batch.columns[*slot] = evaluate(expr, &batch, arena),
                Step::Select(filter) => batch = self.select(flow.case, filter, batch, arena)?,
                Step::Key(guard) => batch = self.guard_key(flow.case, guard, batch, arena)?,
                Step::Count(counter) => self.count_drops(flow.case, counter, &batch, arena),
                Step::Explode { list, elements, kept } => {
                    batch = explode(evaluate(list, &batch, arena), elements, kept, &batch, arena);
                    self.state.tallies[flow.case].elements += batch.len() as u64;
                }
            }
        }
        if batch.positions.is_empty() { Ok(()) } else { self.end(flow, batch, arena) }
    }

    fn end<'a>(&mut self, flow: &'a Flow, batch: Batch<'a>, arena: &'a Arena) -> Result<()>
    where
        'j: 'a,
    {
        match &flow.end {
            End::Nothing => Ok(()),
            End::Check(check) => self.check(check, &batch, arena),
            End::Send(send) => self.send(send, &batch, arena),
            End::InOrder { edges, stage } => self.follow_in_order(edges, &self.job.plan.stages[*stage], batch, arena),
            End::Fold(folding) => {
                let groups = &mut self.groups[folding.exchange];
                groups.add(folding, &batch, &mut self.state.tallies[flow.case].ledger, arena);
                if groups.size > GROUPS_SIZE.min(self.job.memory.share()) {
                    groups.send(&mut self.outboxes[folding.exchange]);
                }
                self.seal_if_full(folding.exchange)
            }
        }
    }

    fn send<'a>(&mut self, send: &'a Send, batch: &Batch<'a>, arena: &'a Arena) -> Result<()> {
        let parts: Vec<Column<'a>> = match &send.key {
            Key::Values(parts) => parts.iter().map(|part| evaluate(part, batch, arena)).collect(),
            Key::Ordinal => vec![self.ordinals(batch.positions, arena)],
        };
        let keys = fingerprints(&parts, batch.len(), arena);
        if send.order.is_some() {
            return self.send_in_sequence(send, keys, batch, arena);
        }
        let outbox = &mut self.outboxes[send.exchange];
        keys.iter().enumerate().for_each(|(row, key)| outbox.push(*key, |out| pack_row(batch, row, &send.slots, out)));
        self.seal_if_full(send.exchange)
    }

    /// Each record's number over all files of its table.
    pub(super) fn ordinals<'a>(&self, positions: &[Position], arena: &'a Arena) -> Column<'a> {
        let ordinal = |position: &Position| self.job.records_before[position.file as usize] + position.record;
        Column::from_fn(positions.len(), arena, |row| Value::count(ordinal(&positions[row])))
    }

    pub(super) fn seal_if_full(&mut self, exchange: usize) -> Result<()> {
        let limit = if self.job.plan.exchanges[exchange].is_bulky { BULKY_RUN_SIZE } else { RUN_SIZE };
        if self.outboxes[exchange].size() >= limit { self.seal(exchange) } else { Ok(()) }
    }

    fn seal(&mut self, exchange: usize) -> Result<()> {
        let run = self.job.store(exchange, self.outboxes[exchange].take(), &mut self.spill)?;
        self.runs.push((exchange, run));
        Ok(())
    }

    /// Sends on whatever is still held, at the end of a round.
    pub fn flush(&mut self) -> Result<()> {
        for exchange in 0..self.outboxes.len() {
            std::mem::take(&mut self.groups[exchange]).send(&mut self.outboxes[exchange]);
            if self.outboxes[exchange].size() > 0 {
                self.seal(exchange)?;
            }
            self.outboxes[exchange] = Outbox::default();
        }
        self.spill = Spill::default();
        Ok(())
    }

    pub fn hand_over(&mut self, runs: &mut [Vec<Run>]) {
        self.runs.drain(..).for_each(|(exchange, run)| runs[exchange].push(run));
    }
}

/// A row for each element of the lists, with the slots in `kept` from its record.
fn explode<'a>(
    lists: Column<'a>,
    elements: &[(Slot, Path)],
    kept: &[Slot],
    batch: &Batch<'a>,
    arena: &'a Arena,
) -> Batch<'a> {
    let items = |row: usize| if let Value::List(items) = lists.at(row) { *items } else { &[] };
    let count = (0..batch.len()).map(|row| items(row).len()).sum();
    // Marking where each list starts, and then carrying the marks forward, needs no branch on a list's length.
    let (owners, mut start) = (arena.alloc_slice_fill_copy(count + 1, 0u32), 0);
    let starts = arena.alloc_slice_fill_with(batch.len(), |row| {
        owners[start] = row as u32;
        start += items(row).len();
        start - items(row).len()
    });
    let (owners, mut owner) = (&mut owners[..count], 0);
    for marked in owners.iter_mut() {
        owner = owner.max(*marked);
        *marked = owner;
    }
    let places = || owners.iter().enumerate().map(|(at, owner)| (*owner as usize, at - starts[*owner as usize]));
    let positions = places().map(|(row, index)| Position { element: index as u32 + 1, ..batch.positions[row] });
    let mut exploded = Batch::new(arena.alloc_slice_fill_iter(positions), batch.columns.len());
    kept.iter().for_each(|slot| exploded.columns[*slot] = batch.columns[*slot].gather(owners, arena));
    for (slot, path) in elements {
        exploded.columns[*slot] = Column::below(places().map(|(row, index)| &items(row)[index]), count, &path.0, arena);
    }
    exploded
}
