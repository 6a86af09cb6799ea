//! A suite, its inputs and their plan, run on this machine's threads.

use std::io::Write;

use super::crew::Crew;
use super::inputs::{BASELINE, Inputs, OUTPUT};
use super::masking::Masking;
use super::plan::{End, Key, Plan, Scan};
use super::state::State;
use super::{PinPolicy, Request, verdict, violations};
use crate::digest::Hash;
use crate::error::{Code, Error, Result};
use crate::exchange::{Memory, PARTITIONS, Run, Sorter, Spill};
use crate::report::{Export, Report};
use crate::store::write_atomically;
use crate::suite::Suite;

/// What was found, and the lines for `--violations`.
type Findings = (State, Sorter);

const MAX_THREADS: usize = 1_024;

/// A run that is ready to start: its inputs are found, gated and held against the pin, and its plan is made.
pub struct Job {
    pub(super) suite: Suite,
    pub(super) request: Request,
    pub(super) inputs: Inputs,
    pub(super) plan: Plan,
    pub(super) memory: Memory,
    pub(super) export: Option<Export>,
    /// For each file, the records in the files before it. Only pairing by position needs them.
    pub(super) records_before: Vec<u64>,
    pub(super) threads: usize,
    /// The functions to hash every file by, beside those of its pins.
    pub(super) hashes: Vec<Hash>,
}

impl Job {
    /// Prepares a run. No record is judged yet.
    pub fn new(suite: &Suite, request: &Request) -> Result<Job> {
        let request = &request.start();
        let export = request.violations.as_deref().map(Export::of_path).transpose()?;
        let cases = super::plan::select_cases(&suite.0, &request.only)?;
        let inputs = Inputs::find(&suite.0, request)?;
        let plan = Plan::new(&suite.0, &inputs, &cases)?;
        Ok(Job { export, ..Job::assemble(suite, request, inputs, plan) })
    }

    /// A run that only reads and hashes, and looks at no pin of the output's.
    pub(super) fn without_cases(suite: &Suite, request: &Request) -> Result<Job> {
        let request = &request.start();
        let inputs = Inputs::find(&suite.0, &Request { pin: PinPolicy::Ignore, ..request.clone() })?;
        let plan = Plan::without_cases(&suite.0, &inputs)?;
        Ok(Job::assemble(suite, request, inputs, plan))
    }

    fn assemble(suite: &Suite, request: &Request, inputs: Inputs, plan: Plan) -> Job {
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        let threads = if request.threads == 0 { cores() } else { request.threads.min(MAX_THREADS) };
        let (memory, records_before) = (Memory::new(request.memory, threads), vec![0; inputs.files.len()]);
        Job {
            suite: suite.clone(),
            request: request.clone(),
            inputs,
            plan,
            memory,
            export: None,
            records_before,
            threads,
            hashes: Vec::from_iter(request.hash),
        }
    }

    /// Reads everything, and gives the report.
    pub fn run(mut self) -> Result<Report> {
        let counted = self.count(&self.files_to_count())?;
        self.set_counts(&counted);
        let (mut state, mut violations) = match self.compute_with_sieve()? {
            Some(findings) => findings,
            None => self.compute()?,
        };
        self.compare_headers(&mut state, &mut violations)?;
        let report = verdict::report(&self, &state)?;
        if let Some((format, path)) = self.export.zip(self.request.violations.as_ref()) {
            let masking = Masking::new(&self, &state);
            let write = |out: &mut dyn Write| {
                violations::write(format, &mut violations, &report, &masking, out)?;
                // The caller may have been given the empty result by now.
                self.may_go_on().map_err(std::io::Error::other)
            };
            write_atomically(path, write).map_err(|cause| Error::writing(path.display(), cause))?;
        }
        Ok(report)
    }

    pub(super) fn compute(&self) -> Result<Findings> {
        self.reduce_all(self.scan_all()?, self.no_runs())
    }

    /// `None` if a sieve does not apply or does not pay. The job is then as it was.
    fn compute_with_sieve(&mut self) -> Result<Option<Findings>> {
        let Some(sieved) = self.plan.with_sieve(&self.suite.0, &self.inputs)? else { return Ok(None) };
        let plain = std::mem::replace(&mut self.plan, sieved);
        if let Some(sieve) = &self.plan.sieve
            && self.sieve_pays(sieve)?
        {
            let (mut crew, mut runs) = (self.scan_all()?, self.no_runs());
            if self.apply_sieve(sieve, &mut crew, &mut runs)? {
                return self.reduce_all(crew, runs).map(Some);
            }
        }
        (self.plan, self.memory) = (plain, Memory::new(self.request.memory, self.threads));
        Ok(None)
    }

    fn scan_all(&self) -> Result<Crew<'_>> {
        self.request.control.start(self.inputs.files.iter().map(|file| file.data.stamp.size).sum());
        let mut crew = Crew::new(self)?;
        crew.scan(&Vec::from_iter(0..self.inputs.files.len()), &self.plan.scans, None)?;
        Ok(crew)
    }

    fn reduce_all(&self, mut crew: Crew<'_>, mut runs: Vec<Vec<Run>>) -> Result<Findings> {
        for round in 1..=self.plan.rounds() {
            crew.hand_over(&mut runs);
            crew.reduce(round, &runs, 0..PARTITIONS)?;
            let finished = runs.iter_mut().zip(&self.plan.exchanges).filter(|(_, exchange)| exchange.round == round);
            finished.for_each(|(runs, _)| self.release(runs));
        }
        let (state, violations) = crew.finish();
        self.confirm(&state)?;
        Ok((state, violations))
    }

    /// The last part of the gate: every table has records, and nothing has changed since it was listed.
    pub(super) fn confirm(&self, state: &State) -> Result<()> {
        self.may_go_on()?;
        self.confirm_inputs(state).map_err(|error| self.inputs.redact(error))
    }

    fn confirm_inputs(&self, state: &State) -> Result<()> {
        if let Some(unread) = (0..self.inputs.files.len()).find(|file| !state.files.contains_key(file)) {
            return Err(Code::NotFinished.because(format!("{} was not read", self.inputs.files[unread].data.location)));
        }
        for table in self.inputs.tables.iter().flatten() {
            table.confirm_unchanged(&self.inputs.files[table.files.clone()])?;
            if !table.spec.allow_empty && state.records_in(&table.files) == 0 {
                let records = if table.spec.read.records.is_some() { " at `input.records`" } else { "" };
                return Err(Code::Empty.because(format!(
                    "{}: it has no records{records}; if that can be right, set `input.allow_empty`",
                    table.location(&self.inputs.redactor)
                )));
            }
            self.refuse_lone_headers(table, state)?;
        }
        Ok(())
    }

    /// The files whose records must be counted before records can be paired by position.
    pub fn files_to_count(&self) -> Vec<usize> {
        let pairs_by_position = self.plan.scans[OUTPUT]
            .flows
            .iter()
            .any(|(_, flow)| matches!(&flow.end, End::Send(send) if matches!(send.key, Key::Ordinal)));
        let tables =
            [OUTPUT, BASELINE].into_iter().filter(|_| pairs_by_position).map(|table| &self.inputs.table(table).files);
        tables.flat_map(|files| files.start..files.end.saturating_sub(1)).collect()
    }

    /// Counts the records of these files.
    pub fn count(&self, files: &[usize]) -> Result<Vec<(usize, u64)>> {
        if files.is_empty() {
            return Ok(Vec::new());
        }
        let mut crew = Crew::new(self)?;
        crew.scan(files, &self.plan.scans.iter().map(|_| Scan::default()).collect::<Vec<_>>(), None)?;
        Ok(crew.finish().0.files.into_iter().map(|(number, file)| (number, file.records)).collect())
    }

    /// Takes the counts of all of [`Job::files_to_count`], in that order.
    pub fn set_counts(&mut self, counts: &[(usize, u64)]) {
        counts.iter().for_each(|(file, records)| self.records_before[file + 1] = self.records_before[*file] + records);
    }

    /// A blocked case names its repeated key by an example, so one is always kept.
    pub(super) fn example_limit(&self) -> usize {
        self.request.examples.max(1)
    }

    pub(super) fn may_go_on(&self) -> Result<()> {
        self.request.may_go_on()
    }

    /// An empty list of runs for each exchange.
    pub(super) fn no_runs(&self) -> Vec<Vec<Run>> {
        self.plan.exchanges.iter().map(|_| Vec::new()).collect()
    }

    /// Keeps a run in memory if the budget has room, and otherwise in a temporary file.
    pub(super) fn store(&self, exchange: usize, run: Run, spill: &mut Spill) -> Result<Run> {
        let has_room = self.memory.reserve(run.resident_size(), self.plan.exchanges[exchange].is_bulky);
        if has_room { Ok(run) } else { run.spill(spill) }
    }

    pub(super) fn release(&self, runs: &mut Vec<Run>) {
        runs.drain(..).for_each(|run| self.memory.release(run.resident_size()));
    }
}
