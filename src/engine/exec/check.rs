//! The operator that judges rows, and counts what held and what broke.

use super::explain::{Broken, Explainer};
use super::operator::Operator;
use super::results::Results;
use super::slicing;
use crate::batch::{Batch, Position, Slot};
use crate::cases::Notes;
use crate::column::{Truths, Values};
use crate::engine::examples::{Evidence, Presence, Rank};
use crate::engine::plan::{Check, Slicer, Test};
use crate::engine::slices::Counted;
use crate::engine::state::Count;
use crate::engine::violations;
use crate::error::Result;
use crate::expr::{Fact, decide, evaluate};
use crate::report::Example;
use crate::value::{Arena, Truth, Value};

/// A row's mark under one test. Under several, its mark is the greatest.
const SKIPPED: u8 = 0;
const HELD: u8 = 1;
const BROKEN: u8 = 2;

pub struct Checker<'r>(pub &'r Check);

impl<'r> Operator<'r> for Checker<'r> {
    fn push<'a>(&mut self, batch: Batch<'a>, results: &mut Results<'_>, arena: &'a Arena) -> Result<()>
    where
        'r: 'a,
    {
        check(self.0, &batch, results, arena)
    }

    fn flush(&mut self, _: &mut Results<'_>) -> Result<()> {
        Ok(())
    }
}

/// What one test comes to over a batch.
struct Judged<'a> {
    details: Broken<'a>,
    marks: &'a [u8],
}

pub fn check<'a>(check: &'a Check, batch: &Batch<'a>, results: &mut Results<'_>, arena: &'a Arena) -> Result<()> {
    let explainer = Explainer { run: results.run, check, batch, arena };
    let tally = results.tally(check.case);
    let worst = arena.alloc_slice_fill_copy(batch.len(), if check.tests.is_empty() { HELD } else { SKIPPED });
    let mut all_judged = Vec::with_capacity(check.tests.len());
    for test in &check.tests {
        let count = &mut tally.counts[test.expectation];
        let mut notes = Notes { changes: &mut count.changes, redactor: &check.redactor };
        let judged = judge(test, batch, &mut notes, arena);
        add_to_count(&judged, &explainer, count);
        for (worst, mark) in worst.iter_mut().zip(judged.marks) {
            *worst = (*worst).max(*mark);
        }
        all_judged.push(judged);
    }

    let violations = count_marks(worst, BROKEN);
    let skipped = count_marks(worst, SKIPPED);
    tally.violations += violations;
    tally.examined += if check.is_aside { violations } else { batch.len() as u64 - skipped };

    if let Some(slicer) = &check.slicer {
        count_slices(slicer, check.case, &all_judged, batch, results, arena);
    }
    if !check.judges_groups {
        results.reject(check.case, memchr::memchr_iter(BROKEN, worst).map(|row| &batch.positions[row]));
    }
    if results.run.export.is_some() {
        for row in memchr::memchr_iter(BROKEN, worst) {
            let broken = all_judged.iter().filter(|judged| judged.marks[row] == BROKEN);
            let broken: Vec<Broken<'a>> = broken.map(|judged| judged.details).collect();
            let expectations = broken.iter().map(|broken| broken.test.expectation);
            let evidence = explainer.evidence(row, Rank::at(batch.positions[row]), &broken);
            violations::add(results.run, check.case, expectations, &evidence, &mut results.exports.violations)?;
        }
    }
    Ok(())
}

fn judge<'a>(test: &'a Test, batch: &Batch<'a>, notes: &mut Notes<'_>, arena: &'a Arena) -> Judged<'a> {
    let mut arguments: &[Values<'a>] = &[];
    let truths = match &test.rule {
        None => decide(&test.arguments[0], batch, arena),
        Some(rule) => {
            arguments = arena.alloc_slice_fill_iter(
                test.arguments.iter().map(|argument| evaluate(argument, batch, arena).values(arena)),
            );
            let mut values = vec![Value::Missing; arguments.len()];
            Truths::from_fn(batch.len(), arena, |row| {
                for (value, column) in values.iter_mut().zip(arguments) {
                    *value = column.get(row);
                }
                rule.holds(&values, notes, arena)
            })
        }
    };

    // A constant has one truth for all rows.
    let mark_of = |truth: Truth| if truth.is_true() { HELD } else { BROKEN };
    let marks = arena.alloc_slice_fill_copy(batch.len(), mark_of(truths.get(0)));
    for (mark, truth) in marks.iter_mut().zip(truths.stored()) {
        *mark = mark_of(*truth);
    }
    if let Some(applies) = &test.applies {
        for row in decide(applies, batch, arena).rows(batch.len(), |truth| !truth.is_true()) {
            marks[row as usize] = SKIPPED;
        }
    }
    Judged { details: Broken { test, arguments, truths }, marks }
}

fn add_to_count<'a>(judged: &Judged<'a>, explainer: &Explainer<'a, '_>, count: &mut Count) {
    let Explainer { run, check, batch, .. } = explainer;
    count.judged += batch.len() as u64 - count_marks(judged.marks, SKIPPED);
    count.violations += count_marks(judged.marks, BROKEN);
    if check.judges_groups && check.group.is_empty() {
        count.whole = Some(explainer.evidence(0, Rank::at(batch.positions[0]), &[judged.details]));
    }
    let limit = run.example_limit();
    let broken: Vec<u32> = memchr::memchr_iter(BROKEN, judged.marks).map(|row| row as u32).collect();
    let shortfalls = shortfalls(judged.details.test, explainer, &broken);
    for (index, row) in broken.into_iter().map(|row| row as usize).enumerate() {
        let position = batch.positions[row];
        if !check.judges_groups {
            count.spread.add(&position);
        }
        let shortfall = shortfalls.get(index).copied().unwrap_or(0.0);
        let rank = Rank { presence: presence(row, explainer), shortfall, position };
        if count.examples.wants(&rank, limit) {
            count.examples.keep(explainer.evidence(row, rank, &[judged.details]), limit);
        }
    }
}

fn presence(row: usize, explainer: &Explainer<'_, '_>) -> Presence {
    let is_false = |fact: Fact| matches!(explainer.slot(row, fact as Slot), Value::Bool(false));
    if is_false(Fact::InOutput) {
        Presence::Lost
    } else if is_false(Fact::InBaseline) {
        Presence::New
    } else {
        Presence::Usual
    }
}

/// One for each of these groups, if the test has a distance. A group that has vanished is the worst of all.
fn shortfalls<'a>(test: &'a Test, explainer: &Explainer<'a, '_>, rows: &[u32]) -> Vec<f64> {
    let Explainer { check, batch, arena, .. } = *explainer;
    let Some(shortfall) = test.shortfall.as_ref().filter(|_| !rows.is_empty()) else { return Vec::new() };
    let groups = batch.gather(rows, arena);
    let distances = evaluate(shortfall, &groups, arena).values(arena);
    let sizes = check.size.as_ref().map(|size| evaluate(size, &groups, arena).values(arena));
    let of_group = |row: usize| {
        let has_vanished = sizes.is_some_and(|sizes| sizes.get(row).small().is_some_and(|size| size.mantissa == 0));
        match distances.get(row).number().map(|distance| distance.to_f64()) {
            _ if has_vanished => f64::MAX,
            Ok(distance) if !distance.is_nan() => distance.clamp(f64::MIN, f64::MAX),
            _ => f64::MIN,
        }
    };
    (0..rows.len()).map(of_group).collect()
}

fn count_slices<'a>(
    slicer: &'a Slicer,
    case: usize,
    all_judged: &[Judged<'a>],
    batch: &Batch<'a>,
    results: &mut Results<'_>,
    arena: &'a Arena,
) {
    let run = results.run;
    if !run.case(case).selects_rows() && run.case(case).is_paired() {
        let own = &run.inputs.table(slicer.table).splits;
        let lost = (0..batch.len()).filter(|row| !own.contains(&(batch.positions[*row].file as usize)));
        slicing::count_some(slicer, Counted::Reached { case }, lost, batch, results, arena);
    }
    for Judged { details, marks } in all_judged {
        let expectation = details.test.expectation;
        let skipped = memchr::memchr_iter(SKIPPED, marks);
        slicing::count_some(slicer, Counted::Skipped { case, expectation }, skipped, batch, results, arena);
        let broken = memchr::memchr_iter(BROKEN, marks);
        slicing::count_some(slicer, Counted::Broken { case, expectation }, broken, batch, results, arena);
    }
}

fn count_marks(marks: &[u8], wanted: u8) -> u64 {
    memchr::memchr_iter(wanted, marks).count() as u64
}

/// Counts the records of a chunk for a `well_formed` case.
pub fn check_form(
    check: &Check,
    records: u64,
    malformed: &[(Position, String)],
    results: &mut Results<'_>,
) -> Result<()> {
    let run = results.run;
    for (position, cause) in malformed {
        let evidence = Evidence::new(&run.inputs, Rank::at(*position), &check.redactor, |redactor| Example {
            note: Some(cause.clone()),
            ..run.example_at(position, redactor)
        });
        violations::add(run, check.case, [0], &evidence, &mut results.exports.violations)?;
        let count = &mut results.tally(check.case).counts[0];
        count.spread.add(position);
        if count.examples.wants(&evidence.rank, run.example_limit()) {
            count.examples.keep(evidence, run.example_limit());
        }
    }
    results.reject(check.case, malformed.iter().map(|(position, _)| position));
    let tally = results.tally(check.case);
    tally.examined += records;
    tally.violations += malformed.len() as u64;
    tally.counts[0].judged += records;
    tally.counts[0].violations += malformed.len() as u64;
    Ok(())
}
