//! The operator that sends rows to the partitions of an exchange, by their keys.

use super::operator::Operator;
use super::results::Results;
use super::sequence_rows;
use crate::batch::{Batch, Position};
use crate::column::Column;
use crate::engine::context::RunContext;
use crate::engine::plan::{Key, Send};
use crate::error::Result;
use crate::exchange::Outbox;
use crate::expr::evaluate;
use crate::value::key::{self, Fingerprint};
use crate::value::{Arena, Value};

/// An outbox is sorted into a run at this size. Whole records and pairs take larger runs, to be read back in larger pieces.
const RUN_SIZE: usize = 512 << 10;
const BULKY_RUN_SIZE: usize = 2 << 20;

/// One thread's way into an exchange.
pub struct Outlet {
    pub outbox: Outbox,
    exchange: usize,
    run_size: usize,
}

impl Outlet {
    pub fn new(run: &RunContext, exchange: usize) -> Outlet {
        let run_size = if run.plan.exchanges[exchange].is_bulky { BULKY_RUN_SIZE } else { RUN_SIZE };
        Outlet { outbox: Outbox::default(), exchange, run_size }
    }

    pub fn flush_if_full(&mut self, results: &mut Results<'_>) -> Result<()> {
        if self.outbox.size() >= self.run_size { self.flush(results) } else { Ok(()) }
    }

    pub fn flush(&mut self, results: &mut Results<'_>) -> Result<()> {
        if self.outbox.size() > 0 { results.send(self.exchange, self.outbox.take()) } else { Ok(()) }
    }
}

pub struct Sender<'r> {
    send: &'r Send,
    outlet: Outlet,
}

impl<'r> Sender<'r> {
    pub fn new(run: &RunContext, send: &'r Send) -> Self {
        Sender { send, outlet: Outlet::new(run, send.exchange) }
    }
}

impl<'r> Operator<'r> for Sender<'r> {
    fn push<'a>(&mut self, batch: Batch<'a>, results: &mut Results<'_>, arena: &'a Arena) -> Result<()>
    where
        'r: 'a,
    {
        let parts: Vec<Column<'a>> = match &self.send.key {
            Key::Values(parts) => parts.iter().map(|part| evaluate(part, &batch, arena)).collect(),
            Key::Ordinal => vec![ordinals(results.run, batch.positions, arena)],
        };
        let keys = fingerprints(&parts, batch.len(), arena);
        let outbox = &mut self.outlet.outbox;
        match &self.send.order {
            Some(order) => sequence_rows::send_all(&batch, keys, order, &self.send.slots, outbox, arena),
            None => {
                let packer = batch.packer(&self.send.slots, arena);
                for (row, key) in keys.iter().enumerate() {
                    outbox.push(*key, |out| packer.pack(row, out));
                }
            }
        }
        self.outlet.flush_if_full(results)
    }

    fn flush(&mut self, results: &mut Results<'_>) -> Result<()> {
        self.outlet.flush(results)
    }
}

/// Each row's key.
pub fn fingerprints<'a>(parts: &[Column<'a>], rows: usize, arena: &'a Arena) -> &'a [Fingerprint] {
    let keys = arena.alloc_slice_fill_copy(rows, key::NO_KEY);
    for part in parts {
        if let Column::Dictionary(dictionary) = part {
            for (key, of_part) in keys.iter_mut().zip(dictionary.map(arena, |entry| key::of_value(*entry, arena))) {
                *key = key::extend(*key, *of_part);
            }
            continue;
        }
        let values = part.values(arena);
        for (row, key) in keys.iter_mut().enumerate() {
            *key = key::extend(*key, key::of_value(*values.at(row), arena));
        }
    }
    keys
}

/// Each record's number over all splits of its table.
pub fn ordinals<'a>(run: &RunContext, positions: &[Position], arena: &'a Arena) -> Column<'a> {
    let ordinal = |position: &Position| run.records_before[position.file as usize] + position.record;
    Column::from_fn(positions.len(), arena, |row| Value::count(ordinal(&positions[row])))
}
