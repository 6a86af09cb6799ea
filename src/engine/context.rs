//! What every step of a run reads, and none changes.

use std::sync::Arc;

use super::inputs::Inputs;
use super::plan::Plan;
use super::request::Request;
use crate::batch::Position;
use crate::digest::Hash;
use crate::error::Result;
use crate::exchange::Memory;
use crate::rejects;
use crate::report::{Example, Export, Place, Redactor};
use crate::suite::{Case, Suite};

pub struct RunContext {
    pub suite: Suite,
    pub request: Request,
    pub inputs: Arc<Inputs>,
    pub plan: Plan,
    pub memory: Memory,
    pub threads: usize,
    /// The format of `--violations`, if they were asked for.
    pub export: Option<Export>,
    pub rejects: Option<rejects::Format>,
    /// The functions to hash every file by, beside those of its pins.
    pub hashes: Vec<Hash>,
    /// For each split, the records in its table's splits before it. Only pairing by position needs them.
    pub records_before: Vec<u64>,
}

impl RunContext {
    pub fn new(suite: &Suite, request: &Request, inputs: Arc<Inputs>, plan: Plan) -> Result<RunContext> {
        let threads = request.thread_count();
        Ok(RunContext {
            suite: suite.clone(),
            request: request.clone(),
            records_before: vec![0; inputs.split_count()],
            inputs,
            plan,
            memory: Memory::new(request.memory, threads),
            threads,
            export: request.violations.as_deref().map(Export::of_path).transpose()?,
            rejects: request.rejects.as_deref().map(rejects::Format::of_path).transpose()?,
            hashes: Vec::from_iter(request.hash),
        })
    }

    /// The same run with another plan, and with all of its memory budget.
    pub fn with_plan(&self, plan: Plan) -> RunContext {
        RunContext {
            suite: self.suite.clone(),
            request: self.request.clone(),
            inputs: self.inputs.clone(),
            plan,
            memory: Memory::new(self.request.memory, self.threads),
            hashes: self.hashes.clone(),
            records_before: self.records_before.clone(),
            ..*self
        }
    }

    /// The case at this index of the plan.
    pub fn case(&self, index: usize) -> &Case {
        self.suite.0.case(self.plan.cases[index].number)
    }

    /// A blocked case names its repeated key by an example, so one is always kept.
    pub fn example_limit(&self) -> usize {
        self.request.examples.max(1)
    }

    pub fn may_go_on(&self) -> Result<()> {
        self.request.may_go_on()
    }

    pub fn place(&self, position: &Position, redactor: &Redactor) -> Place {
        // A redactor for the elements of a list knows nothing of the record's own fields.
        let name = self.inputs.redactor.file(&self.inputs.split(position.file as usize).name);
        let file = if redactor.hides_everything() { redactor.file(&name).into_owned() } else { name.into_owned() };
        Place { file, record: position.record, line: Some(position.line).filter(|line| *line > 0) }
    }

    pub fn example_at(&self, position: &Position, redactor: &Redactor) -> Example {
        let Place { file, record, line } = self.place(position, redactor);
        Example { file: Some(file), record: Some(record), line, ..Example::default() }
    }
}
