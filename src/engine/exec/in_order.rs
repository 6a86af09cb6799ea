//! The operator for `previous.` on rows that come in file order.
//!
//! It judges the inner rows of a batch at once. Only those at its edges go through the exchange to meet their neighbours.

use super::operator::Operator;
use super::results::Results;
use super::send::Outlet;
use super::sequence_rows;
use crate::batch::Batch;
use crate::engine::context::RunContext;
use crate::engine::plan::{Send, Sequence};
use crate::error::Result;
use crate::value::Arena;
use crate::value::key::NO_KEY;

pub struct InOrder<'r> {
    edges: &'r Send,
    sequence: &'r Sequence,
    outlet: Outlet,
    /// What follows the sequence's stage.
    next: Box<dyn Operator<'r> + 'r>,
}

impl<'r> InOrder<'r> {
    pub fn new(run: &RunContext, edges: &'r Send, sequence: &'r Sequence, next: Box<dyn Operator<'r> + 'r>) -> Self {
        InOrder { edges, sequence, outlet: Outlet::new(run, edges.exchange), next }
    }
}

impl<'r> Operator<'r> for InOrder<'r> {
    fn push<'a>(&mut self, batch: Batch<'a>, results: &mut Results<'_>, arena: &'a Arena) -> Result<()>
    where
        'r: 'a,
    {
        // The last row is judged in the stage, which needs the one ahead of it for that.
        let last = batch.len() as u32 - 1;
        let mut edges = vec![0, last.saturating_sub(1), last];
        edges.dedup();
        let edge_rows = batch.gather(&edges, arena);
        let packer = edge_rows.packer(&self.edges.slots, arena);
        for (at, row) in edges.into_iter().enumerate() {
            let is_judged = row == 0 || row == last;
            self.outlet
                .outbox
                .push(NO_KEY, |out| sequence_rows::write(&packer, at, edge_rows.positions[at], &[], is_judged, out));
        }
        self.outlet.flush_if_full(results)?;

        let inner: Vec<u32> = (1..last).collect();
        if inner.is_empty() {
            return Ok(());
        }
        let judged = sequence_rows::with_neighbours(&batch, |_| NO_KEY, &inner, &self.sequence.previous, arena);
        self.next.push(judged, results, arena)
    }

    fn flush(&mut self, results: &mut Results<'_>) -> Result<()> {
        self.outlet.flush(results)?;
        self.next.flush(results)
    }
}
