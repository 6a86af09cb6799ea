//! The lines of `--violations`, kept in the order of their cases and records until the verdict is known.

use std::io::{self, Write};

use super::plan::Role;
use super::worker::Worker;
use crate::batch::Position;
use crate::error::Result;
use crate::exchange::Sorter;
use crate::report::{Example, Export, Outcome, Report};
use crate::value::pack::Unpacker;

/// Stands between a line and the line to use if it turns out that every value has to be masked. No text has it.
const MASKED: u8 = 0xff;

impl Worker<'_> {
    /// Notes a violation, if `--violations` was asked for.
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
        self.violations.push(|out| {
            out.extend((case as u32).to_be_bytes());
            out.extend(position.sort_key());
            out.extend(format.line(&written.id, &written.labels, &expected, &example).as_bytes());
            if !self.job.plan.redacted.is_empty() {
                example.mask_all();
                out.push(MASKED);
                out.extend(format.line(&written.id, &written.labels, &expected, &example).as_bytes());
            }
        });
        self.violations.spill_if_full(&self.job.memory)
    }
}

pub fn write(
    format: Export,
    violations: &mut Sorter,
    report: &Report,
    masks_all: bool,
    out: &mut dyn Write,
) -> io::Result<()> {
    out.write_all(format.header().as_bytes())?;
    let mut sorted = violations.sorted();
    while let Some(mut violation) = sorted.next().map_err(io::Error::other)?.map(Unpacker) {
        let (case, _position): (_, [u8; 16]) = (u32::from_be_bytes(violation.array()), violation.array());
        let line = match memchr::memchr(MASKED, violation.0) {
            Some(mark) if masks_all => &violation.0[mark + 1..],
            Some(mark) => &violation.0[..mark],
            None => violation.0,
        };
        if report.cases[case as usize].outcome != Outcome::Blocked {
            out.write_all(line)?;
        }
    }
    Ok(())
}
