//! Compiles a suite into flows of batches, with exchanges between them.
//!
//! A flow starts at a scan or at a stage. It ends in a check, or in an exchange that a later stage reduces.

mod bind;
mod builder;
mod case;
mod checks;
mod columns;
mod compile;
mod context;
mod fields;
mod flow;
mod folds;
mod gauges;
mod joins;
mod keys;
mod lockstep;
mod nulls;
mod pipe;
mod prefilter;
mod probe;
mod rows;
mod shortfall;
mod slices;
mod stream;

use std::collections::BTreeMap;
use std::sync::Arc;

use context::Context;
pub use flow::*;
use gauges::GaugePlace;
pub use lockstep::{Lockstep, LockstepJoin};
pub use prefilter::{Prefilter, PrefilterFeed};
pub use probe::Probe;

use super::inputs::{BASELINE, Inputs, sample};
use super::ledger::{Account, ProbeNumber};
use super::recall::Shortage;
use super::rejected::Rejected;
use crate::batch::{Projection, Slot};
use crate::cases::Survey;
use crate::error::Result;
use crate::expr::Fact;
use crate::suite::Definition;
use crate::syntax::Span;
use crate::table::Split;
use crate::value::Path;

#[derive(Default)]
pub struct Plan {
    /// One for each table.
    pub scans: Vec<Scan>,
    pub stages: Vec<Stage>,
    pub exchanges: Vec<Exchange>,
    /// The suite's cases that were chosen, and then those that only compute a gauge.
    pub cases: Vec<CasePlan>,
    pub chosen_cases: usize,
    /// By the gauge's number in the suite.
    pub gauges: BTreeMap<usize, GaugePlace>,
    pub prefilter: Option<Prefilter>,
    pub lockstep: Option<Lockstep>,
    survey: Survey,
}

#[derive(Default)]
pub struct Scan {
    pub projection: Projection,
    pub flows: Vec<ScanFlow>,
    pub probes: Vec<Probe>,
    probes_by_column: BTreeMap<usize, Vec<usize>>,
    /// The probe for each of the table's `redact` paths.
    pub redacted: Vec<usize>,
    /// The `well_formed` cases that cover the table.
    pub well_formed: Vec<Check>,
    /// The column of the whole records, if the fields that they have are to be noted.
    pub shape: Option<usize>,
    pub prefilter: Option<PrefilterFeed>,
    /// The fields to slice by, if the records are counted for slices.
    pub slice_fields: Option<Vec<KeyColumn>>,
    pub kept_records: Option<KeptRecords>,
    /// Whether another scan has read these records before.
    pub is_second: bool,
}

/// The whole records that a scan keeps for `--rejects`.
pub struct KeptRecords {
    pub column: usize,
    /// `None` for all, while it is not known yet which are rejected.
    pub only: Option<Arc<Rejected>>,
}

/// A flow that starts at a scan.
pub struct ScanFlow {
    pub flow: Flow,
    /// The projection's column for each of its slots.
    pub columns: Vec<(Slot, usize)>,
    /// Whether it is shown the header of a file with no records, as a `fields` case is.
    pub judges_header: bool,
}

/// The projection's column for one part of a key, and the steps from there.
pub type KeyColumn = (usize, Vec<crate::value::Step>);

#[derive(Clone, Copy, Default)]
pub struct Exchange {
    /// The round in which it is reduced. Scans are round 0.
    pub round: usize,
    pub is_bulky: bool,
}

pub struct CasePlan {
    /// Its number in the suite.
    pub number: usize,
    pub slots: usize,
    pub expectations: Vec<Planned>,
    pub accounts: Vec<Account>,
    /// Each prefix that the case uses, and the probe for a field of that name.
    pub prefixes: Vec<(String, ProbeNumber)>,
    pub table: usize,
    /// Every table that it reads.
    pub tables: Vec<usize>,
    /// Why it cannot run, if that is known beforehand.
    pub blocked: Option<String>,
    /// If the history has too few runs for it, only what does not read them is planned, and it cannot pass.
    pub shortage: Option<Shortage>,
}

pub struct Planned {
    pub text: String,
    pub span: Span,
    pub role: Role,
    /// The fields that it judges.
    pub reads: Vec<Path>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Declared,
    /// It comes with `when`, `for`, `by` or an order, and is shown only if broken.
    Implied,
    /// That `find` found something.
    Presence,
    /// That a table's keys do not repeat. If they do, the case is blocked.
    Pairing,
    /// Nothing is expected. It only observes a metric.
    Gauge,
}

/// The facts take the first slots of every case.
pub const FACT_SLOTS: usize = Fact::File as usize;

impl Scan {
    pub fn second() -> Scan {
        Scan { is_second: true, ..Scan::default() }
    }

    pub fn keep_records(&mut self, only: Option<Arc<Rejected>>) {
        self.kept_records = Some(KeptRecords { column: self.projection.add(&Path::default()), only });
    }

    /// Asks for the parts of a key.
    pub fn add_key(&mut self, key: &[Path]) -> Vec<KeyColumn> {
        let parts = key.iter().map(Path::split_names);
        parts.map(|(names, steps)| (self.projection.add(&names), steps.to_vec())).collect()
    }
}

impl Plan {
    /// A plan that only reads. It still takes `well_formed` into account, which decides what can be read.
    pub fn without_cases(suite: &Definition, inputs: &Inputs) -> Result<Plan> {
        let numbers = (0..suite.cases.len()).filter(|number| suite.cases[*number].kind.traits().judges_form);
        let context = Context::new(suite, inputs, Survey::default());
        Plan::empty(&context).with_cases(&context, &numbers.collect::<Vec<_>>())
    }

    pub fn new(suite: &Definition, inputs: &Inputs, numbers: &[usize]) -> Result<Plan> {
        let compares = numbers.iter().any(|number| suite.cases[*number].kind.comparison().is_some());
        let survey = if compares { sample::survey(inputs) } else { Survey::default() };
        let context = Context::new(suite, inputs, survey);
        Plan::empty(&context).with_cases(&context, numbers)?.with_gauges(&context)
    }

    /// A plan for the same cases with a prefilter, if one can serve any. It is for one machine, which reads every file.
    /// The `volatile` fields are left out of its digests.
    pub fn with_prefilter(&self, suite: &Definition, inputs: &Inputs, volatile: &[String]) -> Result<Option<Plan>> {
        if !self.survey.has_digests {
            return Ok(None);
        }
        let numbers = self.case_numbers();
        let context = Context::new(suite, inputs, self.survey.clone());
        let mut plan = Plan::empty(&context);
        prefilter::add(&mut plan, &context, &numbers, volatile)?;
        plan.prefilter.is_some().then(|| plan.with_cases(&context, &numbers)?.with_gauges(&context)).transpose()
    }

    /// A plan for the same cases that reads the output and the baseline in lockstep, if it can. It too is for one machine.
    pub fn with_lockstep(&self, suite: &Definition, inputs: &Inputs) -> Result<Option<Plan>> {
        let context = Context::new(suite, inputs, self.survey.clone());
        if !lockstep::applies(self, &context) {
            return Ok(None);
        }
        let mut plan = Plan::empty(&context).with_cases(&context, &self.case_numbers())?.with_gauges(&context)?;
        lockstep::add(&mut plan, &context)?;
        Ok(Some(plan))
    }

    fn case_numbers(&self) -> Vec<usize> {
        self.cases[..self.chosen_cases].iter().map(|case| case.number).collect()
    }

    fn empty(context: &Context<'_>) -> Plan {
        let scans = context.inputs.tables.iter().map(|_| Scan::default()).collect();
        Plan { scans, survey: context.survey.clone(), ..Plan::default() }
    }

    fn with_cases(mut self, context: &Context<'_>, numbers: &[usize]) -> Result<Plan> {
        for number in numbers {
            let planned = case::plan(&mut self, context, *number)?;
            self.cases.push(planned);
        }
        self.chosen_cases = numbers.len();
        slices::add_to_scans(&mut self, context.inputs);
        probe::add_for_redaction(&mut self, context.inputs);
        Ok(self)
    }

    /// Later metrics come first, since they also compute those that they use.
    fn with_gauges(mut self, context: &Context<'_>) -> Result<Plan> {
        let has_baseline = context.inputs.tables[BASELINE].is_some();
        for (number, gauge) in context.suite.gauges.iter().enumerate().rev() {
            if !self.gauges.contains_key(&number) && (has_baseline || !gauge.is_of_baseline) {
                let planned = case::plan(&mut self, context, context.suite.cases.len() + number)?;
                self.cases.push(planned);
            }
        }
        Ok(self)
    }

    /// Has the scan note the fields of the table's records, where no header states them.
    fn ask_for_shape(&mut self, context: &Context<'_>, table: usize) {
        if !context.inputs.table(table).table.splits().iter().all(Split::has_header) {
            let scan = &mut self.scans[table];
            scan.shape = Some(scan.projection.add(&Path::default()));
        }
    }

    fn add_exchange(&mut self, exchange: Exchange) -> usize {
        self.exchanges.push(exchange);
        self.exchanges.len() - 1
    }

    pub fn rounds(&self) -> usize {
        self.stages.iter().map(|stage| stage.round).max().unwrap_or(0)
    }
}
