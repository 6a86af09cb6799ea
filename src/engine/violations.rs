//! The lines of `--violations`, kept in the order of their cases and records until the verdict is known.

use std::io::{self, Write};

use super::context::RunContext;
use super::examples::Evidence;
use super::masking::Masking;
use super::plan::Role;
use crate::error::Result;
use crate::exchange::Sorter;
use crate::report::{Export, Outcome, Report};
use crate::value::pack::Unpacker;

/// Stands between the forms of a line, as they are and masked. No text has it.
const MASKED: u8 = 0xff;

/// Notes a row that broke these expectations of a case, if `--violations` was asked for.
pub fn add(
    run: &RunContext,
    case: usize,
    broken: impl IntoIterator<Item = usize>,
    evidence: &Evidence,
    violations: &mut Sorter,
) -> Result<()> {
    let Some(format) = run.export else { return Ok(()) };
    let expectations = broken.into_iter().map(|number| &run.plan.cases[case].expectations[number]);
    let shown = expectations.filter(|expectation| expectation.role != Role::Pairing);
    let expected = shown.map(|expectation| expectation.text.as_str()).collect::<Vec<_>>().join("; ");
    let written = run.case(case);
    violations.push(|out| {
        out.extend((case as u32).to_be_bytes());
        out.extend(evidence.rank.position.sort_key());
        for (index, example) in evidence.forms().enumerate() {
            if index > 0 {
                out.push(MASKED);
            }
            out.extend(format.line(&written.id, &written.labels, &expected, example).as_bytes());
        }
    });
    violations.spill_if_full(&run.memory)
}

pub fn write(
    format: Export,
    violations: &mut Sorter,
    report: &Report,
    masking: &Masking<'_>,
    out: &mut dyn Write,
) -> io::Result<()> {
    out.write_all(format.header().as_bytes())?;
    let mut sorted = violations.sorted();
    while let Some(mut violation) = sorted.next().map_err(io::Error::other)?.map(Unpacker) {
        let case = u32::from_be_bytes(violation.array()) as usize;
        let file = u32::from_be_bytes(violation.array());
        let _rest_of_position: [u8; 12] = violation.array();
        let line = match memchr::memchr(MASKED, violation.0) {
            Some(mark) if masking.masks(case, file) => &violation.0[mark + 1..],
            Some(mark) => &violation.0[..mark],
            None => violation.0,
        };
        if report.cases.get(case).is_some_and(|case| case.outcome != Outcome::Blocked) {
            out.write_all(line)?;
        }
    }
    Ok(())
}
