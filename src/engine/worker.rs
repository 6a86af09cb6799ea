//! One thread's share of a run: it takes batches through flows, and keeps what comes out.

use serde::{Deserialize, Serialize};

use super::Job;
use super::groups::Groups;
use super::plan::{Check, End, Flow, Key, Level, Role, Send, Step};
use super::sieve::Sifted;
use super::state::State;
use crate::batch::{Batch, Column, Position, Slot};
use crate::error::Result;
use crate::exchange::{Outbox, Run, Sorter, Spill};
use crate::expr::{Expr, decide, evaluate};
use crate::report::Example;
use crate::value::key::{self, Fingerprint};
use crate::value::pack::write_value;
use crate::value::{Arena, ArenaVec, Path, Step as PathStep, Truth, Value, walk};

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
    pub violations: Sorter<Violation>,
    pub(super) outboxes: Vec<Outbox>,
    groups: Vec<Groups>,
    spill: Spill,
}

/// A line of the export, in the export's order.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Violation {
    pub case: usize,
    position: Position,
    pub line: String,
    /// The line to use if it turns out that every value has to be masked.
    pub masked_line: Option<String>,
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
                Step::Select { condition, on_error, counts_as } => {
                    batch = self.select(condition, on_error.as_ref(), batch, arena)?;
                    self.state.tallies[flow.case].selected +=
                        if *counts_as == Some(Level::Filter) { batch.len() as u64 } else { 0 };
                }
                Step::Explode { list, elements } => {
                    batch = explode(list, elements, &batch, arena);
                    self.state.tallies[flow.case].elements += batch.len() as u64;
                }
            }
        }
        if batch.positions.is_empty() { Ok(()) } else { self.end(&flow.end, batch, arena) }
    }

    fn end<'a>(&mut self, end: &'a End, batch: Batch<'a>, arena: &'a Arena) -> Result<()>
    where
        'j: 'a,
    {
        match end {
            End::Nothing => Ok(()),
            End::Check(check) => self.check(check, &batch, arena),
            End::Send(send) => self.send(send, &batch, arena),
            End::InOrder { edges, stage } => self.follow_in_order(edges, &self.job.plan.stages[*stage], batch, arena),
            End::Fold(folding) => {
                let groups = &mut self.groups[folding.exchange];
                groups.add(folding, &batch, arena);
                if groups.size > GROUPS_SIZE.min(self.job.memory.share()) {
                    groups.send(&mut self.outboxes[folding.exchange]);
                }
                self.seal_if_full(folding.exchange)
            }
        }
    }

    fn select<'a>(
        &mut self,
        condition: &'a Expr,
        on_error: Option<&'a Check>,
        batch: Batch<'a>,
        arena: &'a Arena,
    ) -> Result<Batch<'a>> {
        let truths = decide(condition, &batch, arena);
        let (kept, faulty) = (
            truths.rows(batch.len(), Truth::is_true),
            truths.rows(batch.len(), |truth| matches!(truth, Truth::Error(_))),
        );
        if let Some(check) = on_error.filter(|_| !faulty.is_empty()) {
            self.check(check, &batch.gather(&faulty, arena), arena)?;
        }
        Ok(if kept.len() == batch.len() { batch } else { batch.gather(&kept, arena) })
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

    /// Notes a violation for `--violations`, if that was asked for.
    pub(super) fn export(
        &mut self,
        case: usize,
        broken: impl Iterator<Item = usize>,
        position: Position,
        mut example: Example,
    ) -> Result<()> {
        let (Some(format), planned) = (self.job.export, &self.job.plan.cases[case]) else { return Ok(()) };
        let expectations =
            broken.map(|number| &planned.expectations[number]).filter(|expectation| expectation.role != Role::Pairing);
        let expected = expectations.map(|expectation| expectation.text.as_str()).collect::<Vec<_>>().join("; ");
        let written = &self.job.suite.0.cases[planned.number];
        let line = format.line(&written.id, &written.labels, &expected, &example);
        let masked_line = (!self.job.plan.redacted.is_empty()).then(|| {
            example.mask_all();
            format.line(&written.id, &written.labels, &expected, &example)
        });
        let size = line.capacity() + masked_line.as_ref().map_or(0, String::capacity);
        self.violations.push(Violation { case, position, line, masked_line }, size);
        self.violations.spill_if_full(&self.job.memory)
    }
}

fn explode<'a>(list: &'a Expr, elements: &[(Slot, Path)], batch: &Batch<'a>, arena: &'a Arena) -> Batch<'a> {
    let lists = evaluate(list, batch, arena);
    let (mut items, mut owners, mut positions) = (Vec::<&Value>::new(), Vec::new(), ArenaVec::new_in(arena));
    for (row, position) in batch.positions.iter().enumerate() {
        let list = lists.get(row).list(arena).unwrap_or_default();
        items.extend(list);
        owners.resize(items.len(), row as u32);
        positions.extend((1..=list.len() as u32).map(|element| Position { element, ..*position }));
    }
    let columns = batch.columns.iter().map(|column| column.gather(&owners, arena)).collect();
    let mut exploded = Batch { positions: positions.into_bump_slice(), columns };
    for (slot, path) in elements {
        let values = arena.alloc_slice_fill_with(items.len(), |_| Value::Missing);
        for (item, value) in items.iter().zip(values.iter_mut()) {
            match (item, path.0.as_slice()) {
                (Value::Object(members), [PathStep::Name(name)]) => {
                    members.iter().filter(|(own, _)| own == name).take(1).for_each(|(_, found)| *value = *found)
                }
                _ => *value = walk(**item, &path.0, arena),
            }
        }
        exploded.columns[*slot] = Column::new(values);
    }
    exploded
}
