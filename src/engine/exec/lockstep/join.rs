//! One pairing stage, as a thread feeds it in lockstep.

use std::ops::Range;

use crate::batch::{Batch, Slot, position_column};
use crate::column::Column;
use crate::engine::context::RunContext;
use crate::engine::exec::operator::Operator;
use crate::engine::exec::pipeline::Pipeline;
use crate::engine::exec::results::Results;
use crate::engine::ledger::AccountNumber;
use crate::engine::plan::{End, LockstepJoin, Pairing, Pairs, Reducer};
use crate::error::Result;
use crate::expr::Fact;
use crate::read::Rows;
use crate::value::{Arena, Value};

/// Some consecutive rows of one side.
#[derive(Clone)]
pub struct Window<'a> {
    pub rows: &'a Rows<'a>,
    pub range: Range<usize>,
}

impl<'a> Window<'a> {
    fn column(&self, column: usize, arena: &'a Arena) -> Column<'a> {
        self.rows.columns[column].slice(self.range.clone(), arena)
    }
}

pub struct Join<'r> {
    plan: &'r LockstepJoin,
    pairs: &'r Pairs,
    account: AccountNumber,
    /// The flow of each side into the exchange.
    sides: [Pipeline<'r>; 2],
    /// What follows the stage.
    next: Pipeline<'r>,
}

impl<'r> Join<'r> {
    pub fn new(run: &'r RunContext, plan: &'r LockstepJoin) -> Self {
        let stage = &run.plan.stages[plan.stage];
        let Reducer::Pairs(pairs @ Pairs { pairing: Pairing::ByKey(join), .. }) = &stage.reducer else {
            unreachable!("the plan names a pairing by key")
        };
        let sides = plan.flows.each_ref().map(|from| Pipeline::new(run, &from.flow));
        Join { plan, pairs, account: join.account, sides, next: Pipeline::new(run, &stage.then) }
    }

    /// Sends rows that are out of step through the exchange.
    pub fn push_unpaired(
        &mut self,
        side: usize,
        window: &Window<'_>,
        results: &mut Results<'_>,
        arena: &Arena,
    ) -> Result<()> {
        let batch = self.batch_of(side, window, arena);
        self.sides[side].push(batch, results, arena)
    }

    /// Takes as many rows of each side, which pair one by one.
    pub fn push_pairs(&mut self, windows: &[Window<'_>; 2], results: &mut Results<'_>, arena: &Arena) -> Result<()> {
        let mut batches = [0, 1].map(|side| self.batch_of(side, &windows[side], arena));
        if let Some(changed) = self.may_have_changed(windows, arena) {
            results.count_as_held(self.next.case(), (batches[0].len() - changed.len()) as u64);
            if changed.is_empty() {
                return Ok(());
            }
            batches = batches.map(|batch| batch.gather(&changed, arena));
        }
        // The steps drop only rows that have an error in their key, and such rows are never in step.
        let [new, old] = batches;
        let new = self.sides[0].run_steps(new, results, arena)?;
        let old = self.sides[1].run_steps(old, results, arena)?;
        results.entry(self.next.case(), self.account).kept += new.len() as u64;
        let pairs = self.side_by_side([&new, &old], arena);
        self.next.push(pairs, results, arena)
    }

    pub fn flush(&mut self, results: &mut Results<'_>) -> Result<()> {
        self.sides.iter_mut().chain([&mut self.next]).try_for_each(|pipeline| pipeline.flush(results))
    }

    fn batch_of<'a>(&self, side: usize, window: &Window<'a>, arena: &'a Arena) -> Batch<'a> {
        let mut batch = self.sides[side].batch(&window.rows.positions[window.range.clone()]);
        for (slot, column) in &self.plan.flows[side].columns {
            batch.columns[*slot] = window.column(*column, arena);
        }
        batch
    }

    /// The rows that the case has to look at, if it only compares them.
    fn may_have_changed(&self, [new, old]: &[Window<'_>; 2], arena: &Arena) -> Option<Vec<u32>> {
        let (tolerated, [new_records, old_records]) = self.plan.comparison.as_ref()?;
        let count = new.range.len();
        let are_unchanged =
            tolerated.unchanged_rows(new.column(*new_records, arena), old.column(*old_records, arena), count, arena);
        Some((0..count as u32).filter(|row| !are_unchanged[*row as usize]).collect())
    }

    /// The batch that the stage would have made of these pairs.
    fn side_by_side<'a>(&self, sides: [&Batch<'a>; 2], arena: &'a Arena) -> Batch<'a> {
        let [new, old] = sides;
        let mut pairs = self.next.batch(new.positions);
        for (side, inlet) in [&self.pairs.new, &self.pairs.old].into_iter().enumerate() {
            let End::Send(send) = &self.plan.flows[side].flow.end else { unreachable!("it sends to the stage") };
            for (to, from) in inlet.slots.iter().zip(&send.slots) {
                pairs.columns[*to] = sides[side].columns[*from];
            }
        }
        for (fact, is_true) in [(Fact::InOutput, true), (Fact::InBaseline, true), (Fact::Repeats, false)] {
            pairs.columns[fact as Slot] = Column::constant(Value::Bool(is_true), arena);
        }
        pairs.columns[Fact::OtherPosition as Slot] = position_column(old.positions.iter().copied().map(Some), arena);
        pairs
    }
}
