//! Judges a batch, and explains the few violations that are shown.

use indexmap::IndexMap;

use super::Job;
use super::masking::Evidence;
use super::plan::{Check, Shown, Test};
use super::worker::Worker;
use crate::batch::{Batch, Column, Position, Slot, Truths};
use crate::cases::Notes;
use crate::error::Result;
use crate::expr::{Expr, Fact, decide, evaluate};
use crate::report::{Datum, Example, Place, Redactor};
use crate::value::pack::Unpacker;
use crate::value::{Arena, Truth, Value};

const SKIPPED: u8 = 0;
const HELD: u8 = 1;
const BROKEN: u8 = 2;

/// What a test comes to over a batch, its mark for each row, and the arguments of its rule if it has one.
struct Judged<'a> {
    test: &'a Test,
    arguments: &'a [Column<'a>],
    truths: Truths<'a>,
    marks: &'a [u8],
}

fn judge<'a>(test: &'a Test, batch: &Batch<'a>, notes: &mut Notes<'_>, arena: &'a Arena) -> Judged<'a> {
    let (arguments, truths) = match &test.rule {
        None => (&[][..], decide(&test.arguments[0], batch, arena)),
        Some(rule) => {
            let arguments = test.arguments.iter().map(|argument| evaluate(argument, batch, arena));
            let (arguments, mut values) =
                (&*arena.alloc_slice_fill_iter(arguments), vec![Value::Missing; test.arguments.len()]);
            let holds = |row: usize| {
                values.iter_mut().zip(arguments).for_each(|(value, column)| *value = column.get(row));
                rule.holds(&values, notes, arena)
            };
            (arguments, Truths::from_fn(batch.len(), arena, holds))
        }
    };
    let mark = |truth: &Truth| if truth.is_true() { HELD } else { BROKEN };
    let marks = arena.alloc_slice_fill_copy(batch.len(), mark(&truths.get(0)));
    marks.iter_mut().zip(truths.stored()).for_each(|(place, truth)| *place = mark(truth));
    if let Some(applies) = test.applies.as_ref().map(|applies| decide(applies, batch, arena)) {
        let skipped = marks.iter_mut().enumerate().filter(|(row, _)| !applies.get(*row).is_true());
        skipped.for_each(|(_, mark)| *mark = SKIPPED);
    }
    Judged { test, arguments, truths, marks }
}

impl<'a> Judged<'a> {
    fn values(&self, row: usize, arena: &'a Arena) -> &'a [Value<'a>] {
        arena.alloc_slice_fill_iter(self.arguments.iter().map(|column| column.get(row)))
    }
}

fn count(marks: &[u8], wanted: impl Fn(u8) -> bool) -> u64 {
    // Sums that fit a byte let the compiler count sixteen marks at a time.
    marks.chunks(128).map(|some| u64::from(some.iter().map(|mark| u8::from(wanted(*mark))).sum::<u8>())).sum()
}

impl Worker<'_> {
    pub fn check<'a>(&mut self, check: &'a Check, batch: &Batch<'a>, arena: &'a Arena) -> Result<()> {
        let counts = &mut self.state.tallies[check.case].counts;
        let judged = check.tests.iter().map(|test| {
            judge(
                test,
                batch,
                &mut Notes { changes: &mut counts[test.expectation].changes, redactor: &check.redactor },
                arena,
            )
        });
        let judged: Vec<Judged<'a>> = judged.collect();
        let worst = arena.alloc_slice_fill_copy(batch.len(), if judged.is_empty() { HELD } else { SKIPPED });
        for judged in &judged {
            worst.iter_mut().zip(judged.marks).for_each(|(worst, mark)| *worst = (*worst).max(*mark));
            self.tally(check, judged, batch, arena);
        }
        let (tally, violations) = (&mut self.state.tallies[check.case], count(worst, |mark| mark == BROKEN));
        tally.examined += if check.is_aside { violations } else { count(worst, |mark| mark != SKIPPED) };
        tally.violations += violations;
        if violations > 0 && self.job.export.is_some() {
            for row in (0..batch.len()).filter(|row| worst[*row] == BROKEN) {
                let broken: Vec<&Judged<'a>> = judged.iter().filter(|judged| judged.marks[row] == BROKEN).collect();
                let evidence = self.evidence(check, &broken, &Row { batch, row, arena });
                let expectations = broken.iter().map(|judged| judged.test.expectation);
                self.job.export(check.case, expectations, &evidence, &mut self.violations)?;
            }
        }
        Ok(())
    }

    fn tally<'a>(&mut self, check: &'a Check, judged: &Judged<'a>, batch: &Batch<'a>, arena: &'a Arena) {
        let (limit, violations) = (self.job.example_limit(), count(judged.marks, |mark| mark == BROKEN));
        let mut own = std::mem::take(&mut self.state.tallies[check.case].counts[judged.test.expectation]);
        own.judged += count(judged.marks, |mark| mark != SKIPPED);
        own.violations += violations;
        if check.judges_groups && check.group.is_empty() {
            own.whole = Some(self.evidence(check, &[judged], &Row { batch, row: 0, arena }));
        }
        for row in memchr::memchr_iter(BROKEN, judged.marks) {
            let position = &batch.positions[row];
            if !check.judges_groups {
                own.spread.add(position);
            }
            if own.wants(position, limit) {
                own.keep(self.evidence(check, &[judged], &Row { batch, row, arena }), limit);
            }
        }
        self.state.tallies[check.case].counts[judged.test.expectation] = own;
    }

    fn evidence<'a>(&self, check: &'a Check, broken: &[&Judged<'a>], row: &Row<'a, '_>) -> Evidence {
        self.job.evidence(row.position(), &check.redactor, |redactor| self.explain(check, broken, row, redactor))
    }

    fn explain<'a>(&self, check: &'a Check, broken: &[&Judged<'a>], row: &Row<'a, '_>, redactor: &Redactor) -> Example {
        let position = row.position();
        let mut example =
            if check.judges_groups { Example::default() } else { self.job.example_at(&position, redactor) };
        example.key = row.show(&check.key, redactor);
        example.group = row.show(&check.group, redactor);
        if let Value::Packed(other) = row.slot(Fact::OtherPosition as Slot) {
            let other = Some(self.job.place(&Position::unpack(&mut Unpacker(other)), redactor));
            let is_pair = matches!(row.slot(Fact::InBaseline as Slot), Value::Bool(_));
            if is_pair { example.baseline = other } else { example.first = other }
        }
        for judged in broken {
            self.observe(judged, row, redactor, &mut example);
            if let Some(rule) = &judged.test.rule {
                rule.explain(judged.values(row.row, row.arena), redactor, &mut example, row.arena);
            }
        }
        if let Some(list) = &check.list {
            let inside =
                example.path.take().filter(|path| path != "$").map(|path| format!(".{path}")).unwrap_or_default();
            example.path = Some(element_path(list, position.element) + &inside);
        }
        example
    }

    fn observe<'a>(&self, judged: &Judged<'a>, row: &Row<'a, '_>, redactor: &Redactor, example: &mut Example) {
        if let Truth::Error(fault) = judged.truths.get(row.row) {
            example.add_note(fault);
        }
        for Shown { label, expr, clearance, remark } in &judged.test.shown {
            let value = row.value(expr);
            example.observed.insert(label.clone(), redactor.show(*clearance, value));
            match (value, remark.map(|slot| row.slot(slot))) {
                (Value::Missing, _) => example.add_note(format_args!("{label} is missing")),
                (_, Some(Value::Number(nulls))) => example.add_note(format_args!(
                    "{label} skipped {nulls} null{}",
                    if nulls.equals(1.into()) { "" } else { "s" }
                )),
                (_, Some(Value::Packed(first))) => {
                    let place = self.job.place(&Position::unpack(&mut Unpacker(first)), redactor);
                    example.add_note(format_args!("{label} met that first at {place}"));
                }
                _ => {}
            }
        }
    }

    /// Counts the records of a chunk for a `well_formed` case.
    pub fn check_form(&mut self, check: &Check, records: u64, malformed: &[(Position, String)]) -> Result<()> {
        let limit = self.job.example_limit();
        for (position, cause) in malformed {
            let evidence = self.job.evidence(*position, &check.redactor, |redactor| Example {
                note: Some(cause.clone()),
                ..self.job.example_at(position, redactor)
            });
            self.job.export(check.case, [0].into_iter(), &evidence, &mut self.violations)?;
            let own = &mut self.state.tallies[check.case].counts[0];
            own.spread.add(position);
            if own.wants(position, limit) {
                own.keep(evidence, limit);
            }
        }
        let tally = &mut self.state.tallies[check.case];
        tally.examined += records;
        tally.violations += malformed.len() as u64;
        tally.counts[0].judged = tally.examined;
        tally.counts[0].violations = tally.violations;
        Ok(())
    }
}

impl Job {
    pub(super) fn place(&self, position: &Position, redactor: &Redactor) -> Place {
        // A redactor for the elements of a list knows nothing of the record's own fields.
        let name = self.inputs.redactor.file(&self.inputs.files[position.file as usize].data.name);
        let file = if redactor.hides_everything() { redactor.file(&name).into_owned() } else { name.into_owned() };
        Place { file, record: position.record, line: Some(position.line).filter(|line| *line > 0) }
    }

    pub(super) fn example_at(&self, position: &Position, redactor: &Redactor) -> Example {
        let Place { file, record, line } = self.place(position, redactor);
        Example { file: Some(file), record: Some(record), line, ..Example::default() }
    }
}

struct Row<'a, 'b> {
    batch: &'b Batch<'a>,
    row: usize,
    arena: &'a Arena,
}

impl<'a> Row<'a, '_> {
    fn position(&self) -> Position {
        self.batch.positions[self.row]
    }

    fn slot(&self, slot: Slot) -> Value<'a> {
        self.batch.columns[slot].get(self.row)
    }

    fn value(&self, expr: &'a Expr) -> Value<'a> {
        match expr {
            Expr::Slot(slot) => self.slot(*slot),
            _ => evaluate(expr, &self.batch.gather(&[self.row as u32], self.arena), self.arena).get(0),
        }
    }

    fn show(&self, all: &'a [Shown], redactor: &Redactor) -> IndexMap<String, Datum> {
        all.iter().map(|shown| (shown.label.clone(), redactor.show(shown.clearance, self.value(&shown.expr)))).collect()
    }
}

/// `element` counts from 1, and positions in a path from 0.
fn element_path(list: &str, element: u32) -> String {
    match list.matches("[*]").count() {
        0 if !list.ends_with([']', ')']) => format!("{list}[{}]", element - 1),
        1 => list.replace("[*]", &format!("[{}]", element - 1)),
        _ => format!("{list} #{element}"),
    }
}
