//! What one thread has found, and the rows that it has sent on.

use crate::batch::Position;
use crate::engine::context::RunContext;
use crate::engine::inputs::OUTPUT;
use crate::engine::ledger::{Account, AccountNumber, Entry};
use crate::engine::plan::Role;
use crate::engine::rejected::Rejected;
use crate::engine::slices::{Counted, SliceCounts};
use crate::engine::state::{Count, State, Tally};
use crate::error::Result;
use crate::exchange::{Run, Sorter, Spill};

pub struct Results<'r> {
    pub run: &'r RunContext,
    pub state: State,
    pub exports: Exports,
    /// The finished runs, each with its exchange.
    sent: Vec<(usize, Run)>,
    spill: Spill,
}

/// What waits for the verdict, to be written to files.
#[derive(Default)]
pub struct Exports {
    /// The lines for `--violations`.
    pub violations: Sorter,
    pub rejected: Rejected,
    /// Chunks of whole records, for `--rejects`.
    pub records: Sorter,
}

impl Exports {
    pub fn merge(&mut self, other: Exports) {
        self.violations.append(other.violations);
        self.rejected.merge(other.rejected);
        self.records.append(other.records);
    }
}

impl<'r> Results<'r> {
    pub fn new(run: &'r RunContext) -> Self {
        Results {
            run,
            state: State::new(&run.plan),
            exports: Exports::default(),
            sent: Vec::new(),
            spill: Spill::default(),
        }
    }

    pub fn tally(&mut self, case: usize) -> &mut Tally {
        &mut self.state.tallies[case]
    }

    pub fn entry(&mut self, case: usize, account: AccountNumber) -> &mut Entry {
        &mut self.tally(case).ledger[account]
    }

    pub fn slices(&mut self, table: usize) -> &mut SliceCounts {
        let input = self.run.inputs.table(table);
        let start = || SliceCounts::new(input.splits.clone(), input.slice_paths().len());
        self.state.slices.entry(table).or_insert_with(start)
    }

    /// Notes the output's records among these for `--rejects`, if that was asked for.
    pub fn reject<'p>(&mut self, case: usize, positions: impl Iterator<Item = &'p Position>) {
        if self.run.rejects.is_some() {
            let output = &self.run.inputs.table(OUTPUT).splits;
            for position in
                positions.filter(|position| position.record > 0 && output.contains(&(position.file as usize)))
            {
                self.exports.rejected.add(case, position);
            }
        }
    }

    /// Counts pairs that met every declared expectation of a case without going through its flows.
    pub fn count_as_held(&mut self, case: usize, pairs: u64) {
        let planned = &self.run.plan.cases[case];
        let tally = self.tally(case);
        tally.examined += pairs;
        for (count, expectation) in tally.counts.iter_mut().zip(&planned.expectations) {
            if expectation.role == Role::Declared {
                count.judged += pairs;
            }
        }
        for (entry, account) in tally.ledger.iter_mut().zip(&planned.accounts) {
            if matches!(account, Account::Pairs) {
                entry.kept += pairs;
            }
        }
    }

    /// Counts pairs that broke the one declared expectation of a case without going through its flows.
    pub fn count_as_broken(&mut self, case: usize, broken: Count) {
        self.count_as_held(case, broken.violations);
        let limit = self.run.example_limit();
        let mut expectations = self.run.plan.cases[case].expectations.iter();
        let declared = expectations.position(|expectation| expectation.role == Role::Declared).expect("it has one");
        if self.run.inputs.table(OUTPUT).has_slices() {
            for (file, counts) in &broken.spread.files {
                let counted = Counted::Broken { case, expectation: declared };
                self.slices(OUTPUT).add_to_file(counted, *file, counts.iter().sum());
            }
        }
        let tally = self.tally(case);
        tally.violations += broken.violations;
        tally.counts[declared].merge(broken, limit);
    }

    pub fn send(&mut self, exchange: usize, rows: Run) -> Result<()> {
        let stored = store(self.run, exchange, rows, &mut self.spill)?;
        self.sent.push((exchange, stored));
        Ok(())
    }

    pub fn hand_over(&mut self, runs: &mut Runs<'_>) {
        for (exchange, rows) in self.sent.drain(..) {
            runs.by_exchange[exchange].push(rows);
        }
        // A temporary file goes with the last of its runs, so each round gets its own.
        self.spill = Spill::default();
    }
}

/// Keeps a run in memory if the budget has room, and otherwise in a temporary file.
fn store(run: &RunContext, exchange: usize, rows: Run, spill: &mut Spill) -> Result<Run> {
    let has_room = run.memory.reserve(rows.resident_size(), run.plan.exchanges[exchange].is_bulky);
    if has_room { Ok(rows) } else { rows.spill(spill) }
}

/// The runs of all threads, which count against the memory budget until they are released.
pub struct Runs<'r> {
    run: &'r RunContext,
    by_exchange: Vec<Vec<Run>>,
    spill: Spill,
}

impl<'r> Runs<'r> {
    pub fn new(run: &'r RunContext) -> Self {
        Runs { run, by_exchange: run.plan.exchanges.iter().map(|_| Vec::new()).collect(), spill: Spill::default() }
    }

    pub fn of(&self, exchange: usize) -> &[Run] {
        &self.by_exchange[exchange]
    }

    /// Takes rows that another machine has sent.
    pub fn receive(&mut self, exchange: usize, rows: Run) -> Result<()> {
        let stored = store(self.run, exchange, rows, &mut self.spill)?;
        self.by_exchange[exchange].push(stored);
        Ok(())
    }

    /// Takes an exchange's runs out of the budget, and gives them away.
    pub fn release(&mut self, exchange: usize) -> Vec<Run> {
        let runs = std::mem::take(&mut self.by_exchange[exchange]);
        self.run.memory.release(runs.iter().map(Run::resident_size).sum());
        runs
    }
}

impl Drop for Runs<'_> {
    fn drop(&mut self) {
        for exchange in 0..self.by_exchange.len() {
            self.release(exchange);
        }
    }
}
