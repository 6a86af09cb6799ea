//! One thread's way through a stretch of the output and the same stretch of the baseline.

use super::alignment::{Move, next_move};
use super::give_up;
use super::join::{Join, Window};
use crate::engine::context::RunContext;
use crate::engine::exec::pair_key::PairKeys;
use crate::engine::exec::results::Results;
use crate::engine::exec::send::Outlet;
use crate::engine::plan::Lockstep;
use crate::error::Result;
use crate::read::{Cursor, Rows};
use crate::value::Arena;
use crate::value::key::Fingerprint;

/// A stretch may have so many records out of step, and one more for each `PAIRS_FOR_EACH_SKIP` pairs.
const FREE_SKIPS: usize = 3_000;
const PAIRS_FOR_EACH_SKIP: usize = 8;

/// Is shown each batch as it is read, with the number of its side.
pub type Visitor<'v> = dyn FnMut(usize, &Rows<'_>, &mut Results<'_>) -> Result<()> + 'v;

pub struct Pairer<'r> {
    plan: &'r Lockstep,
    joins: Vec<Join<'r>>,
    paired_keys: Outlet,
    unpaired_keys: Outlet,
    arena: Arena,
}

/// One side's current batch.
struct Side<'a> {
    rows: Option<Rows<'a>>,
    keys: Vec<Fingerprint>,
    /// How many rows have been dealt with.
    done: usize,
}

impl Side<'_> {
    fn needs_rows(&self) -> bool {
        self.rows.is_some() && self.done == self.keys.len()
    }

    fn keys_left(&self) -> &[Fingerprint] {
        &self.keys[self.done..]
    }

    /// The next rows, unless `count` is 0.
    fn window(&self, count: usize) -> Option<Window<'_>> {
        let rows = self.rows.as_ref().filter(|_| count > 0)?;
        Some(Window { rows, range: self.done..self.done + count })
    }
}

impl<'r> Pairer<'r> {
    pub fn new(run: &'r RunContext, plan: &'r Lockstep) -> Self {
        Pairer {
            plan,
            joins: plan.joins.iter().map(|join| Join::new(run, join)).collect(),
            paired_keys: Outlet::new(run, plan.paired_keys),
            unpaired_keys: Outlet::new(run, plan.unpaired_keys),
            arena: Arena::new(),
        }
    }

    pub fn read(&mut self, cursors: [Cursor<'_>; 2], results: &mut Results<'_>, visit: &mut Visitor<'_>) -> Result<()> {
        let [mut new_cursor, mut old_cursor] = cursors;
        let mut new = self.next_batch(0, &mut new_cursor, results, visit)?;
        let mut old = self.next_batch(1, &mut old_cursor, results, visit)?;
        let mut pairs = 0;
        let mut skips = 0;
        while new.rows.is_some() || old.rows.is_some() {
            match next_move(new.keys_left(), old.keys_left()) {
                Move::Pair(count) => {
                    self.pair(&mut new, &mut old, count, results)?;
                    pairs += count;
                }
                Move::Skip([new_count, old_count]) => {
                    self.skip(0, &mut new, new_count, results)?;
                    self.skip(1, &mut old, old_count, results)?;
                    // What is left after one side's end says nothing about their order.
                    if new.rows.is_some() && old.rows.is_some() {
                        skips += new_count + old_count;
                    }
                }
            }
            if skips > FREE_SKIPS + pairs / PAIRS_FOR_EACH_SKIP {
                return Err(give_up("they are in different orders"));
            }
            if new.needs_rows() {
                drop(new);
                new = self.next_batch(0, &mut new_cursor, results, visit)?;
            }
            if old.needs_rows() {
                drop(old);
                old = self.next_batch(1, &mut old_cursor, results, visit)?;
            }
        }
        Ok(())
    }

    pub fn flush(&mut self, results: &mut Results<'_>) -> Result<()> {
        self.paired_keys.flush(results)?;
        self.unpaired_keys.flush(results)?;
        self.joins.iter_mut().try_for_each(|join| join.flush(results))
    }

    fn next_batch<'a>(
        &mut self,
        side: usize,
        cursor: &'a mut Cursor<'_>,
        results: &mut Results<'_>,
        visit: &mut Visitor<'_>,
    ) -> Result<Side<'a>> {
        let Some(rows) = cursor.next_rows()? else { return Ok(Side { rows: None, keys: Vec::new(), done: 0 }) };
        visit(side, &rows, results)?;
        self.arena.reset();
        let PairKeys { fingerprints, in_error } = PairKeys::of(&rows, &self.plan.keys[side], results.run, &self.arena);
        let mut keys = fingerprints.to_vec();
        for row in in_error {
            // No row of the other side has this key.
            keys[row] = Fingerprint::MAX - side as Fingerprint;
        }
        Ok(Side { rows: Some(rows), keys, done: 0 })
    }

    fn pair(&mut self, new: &mut Side<'_>, old: &mut Side<'_>, count: usize, results: &mut Results<'_>) -> Result<()> {
        let Some(windows) = new.window(count).zip(old.window(count)).map(<[_; 2]>::from) else { return Ok(()) };
        for join in &mut self.joins {
            self.arena.reset();
            join.push_pairs(&windows, results, &self.arena)?;
        }
        send_keys(self.plan, &new.keys_left()[..count], &mut self.paired_keys, results)?;
        new.done += count;
        old.done += count;
        Ok(())
    }

    fn skip(&mut self, number: usize, side: &mut Side<'_>, count: usize, results: &mut Results<'_>) -> Result<()> {
        let Some(window) = side.window(count) else { return Ok(()) };
        for join in &mut self.joins {
            self.arena.reset();
            join.push_unpaired(number, &window, results, &self.arena)?;
        }
        send_keys(self.plan, &side.keys_left()[..count], &mut self.unpaired_keys, results)?;
        side.done += count;
        Ok(())
    }
}

fn send_keys(plan: &Lockstep, keys: &[Fingerprint], outlet: &mut Outlet, results: &mut Results<'_>) -> Result<()> {
    let pairs_by_position = plan.keys[0].is_empty();
    if pairs_by_position {
        return Ok(());
    }
    for key in keys {
        outlet.outbox.push(*key, |_| {});
    }
    outlet.flush_if_full(results)
}
