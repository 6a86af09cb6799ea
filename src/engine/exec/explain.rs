//! Makes the examples, for the few violations that are shown.

use indexmap::IndexMap;

use crate::batch::{Batch, Position, Slot};
use crate::column::{Truths, Values};
use crate::engine::context::RunContext;
use crate::engine::examples::{Evidence, Rank};
use crate::engine::plan::{Check, Shown, Test};
use crate::expr::{Comparison, Expr, Fact, Op, evaluate};
use crate::read::advice_for;
use crate::report::{Datum, Difference, Example, Redactor};
use crate::value::pack::Unpacker;
use crate::value::{Arena, Truth, Value};

/// Explains the rows of one batch under one check.
pub struct Explainer<'a, 'b> {
    pub run: &'b RunContext,
    pub check: &'a Check,
    pub batch: &'b Batch<'a>,
    pub arena: &'a Arena,
}

/// A test that a row broke, with what it came to over the batch.
#[derive(Clone, Copy)]
pub struct Broken<'a> {
    pub test: &'a Test,
    /// Those of its rule, if it has one.
    pub arguments: &'a [Values<'a>],
    pub truths: Truths<'a>,
}

impl<'a> Explainer<'a, '_> {
    pub fn evidence(&self, row: usize, rank: Rank, broken: &[Broken<'a>]) -> Evidence {
        Evidence::new(&self.run.inputs, rank, &self.check.redactor, |redactor| self.example(row, broken, redactor))
    }

    fn example(&self, row: usize, broken: &[Broken<'a>], redactor: &Redactor) -> Example {
        let position = self.batch.positions[row];
        let mut example =
            if self.check.judges_groups { Example::default() } else { self.run.example_at(&position, redactor) };
        example.key = self.show(row, &self.check.key, redactor);
        example.group = self.show(row, &self.check.group, redactor);
        let size = self.check.size.as_ref().and_then(|size| self.value(row, size).number().ok()?.to_i64());
        example.size = size.map(i64::unsigned_abs);
        if let Value::Packed(other) = self.slot(row, Fact::OtherPosition as Slot) {
            let other = self.run.place(&Position::unpack(&mut Unpacker(other)), redactor);
            match self.slot(row, Fact::InBaseline as Slot) {
                Value::Bool(_) => example.baseline = Some(other),
                _ => example.first = Some(other),
            }
        }
        for broken in broken {
            self.observe(row, broken, redactor, &mut example);
            example.differences.extend(self.difference_of_texts(row, broken.test, redactor));
            if let Some(rule) = &broken.test.rule {
                let arguments: Vec<Value<'a>> = broken.arguments.iter().map(|column| column.get(row)).collect();
                rule.explain(&arguments, redactor, &mut example, self.arena);
            }
        }
        if let Some(list) = &self.check.list {
            let inside = example.path.take().filter(|path| path != "$").map(|path| format!(".{path}"));
            example.path = Some(element_path(list, position.element) + &inside.unwrap_or_default());
        }
        example
    }

    fn observe(&self, row: usize, broken: &Broken<'a>, redactor: &Redactor, example: &mut Example) {
        if let Truth::Error(fault) = broken.truths.get(row) {
            example.add_note(fault);
        }
        for Shown { label, expr, clearance, remark } in &broken.test.shown {
            let value = self.value(row, expr);
            example.observed.insert(label.clone(), redactor.show(*clearance, value));
            // Advice tells of a value, so a masked one gets none.
            let advise = |met: Value<'_>, example: &mut Example| {
                if let Truth::Error(fault) = broken.truths.get(row)
                    && redactor.shows(*clearance)
                    && let Some(advice) = advice_for(fault, met)
                {
                    example.add_note(format_args!("for {label}, {advice}"));
                }
            };
            advise(value, example);
            if matches!(value, Value::Missing) {
                example.add_note(format_args!("{label} is missing"));
                continue;
            }
            match remark.map(|slot| self.slot(row, slot)) {
                Some(Value::Number(nulls)) => {
                    let plural = if nulls.equals(1.into()) { "" } else { "s" };
                    example.add_note(format_args!("{label} skipped {nulls} null{plural}"));
                }
                Some(Value::Text(cause)) => example.add_note(format_args!("{label} is undefined, since {cause}")),
                Some(Value::Packed(first)) => {
                    let mut first = Unpacker(first);
                    let place = self.run.place(&Position::unpack(&mut first), redactor);
                    advise(first.value(self.arena), example);
                    example.add_note(format_args!("{label} met that first at {place}"));
                }
                _ => {}
            }
        }
    }

    /// Where a condition is that two texts are equal, how they differ. Their values may be cut before that.
    fn difference_of_texts(&self, row: usize, test: &'a Test, redactor: &Redactor) -> Option<Difference> {
        let ([Expr::Apply(Op::Compare(Comparison::Equal), operands)], [own, other]) =
            (&test.arguments[..], &test.shown[..])
        else {
            return None;
        };
        let clearance = Redactor::clear_together([own.clearance, other.clearance]);
        let clearance = clearance.filter(|_| redactor.shows(clearance))?;
        let mut sides = [(own, self.value(row, &operands[0])), (other, self.value(row, &operands[1]))];
        sides.sort_by_key(|(shown, _)| shown.label.starts_with("baseline."));
        let [(own, new), (other, old)] = sides;
        let edits = clearance.edits(old, new);
        (!edits.is_empty()).then(|| Difference {
            path: format!("{} → {}", other.label, own.label),
            old: Some(clearance.show(old)),
            new: Some(clearance.show(new)),
            edits,
        })
    }

    pub fn slot(&self, row: usize, slot: Slot) -> Value<'a> {
        self.batch.columns[slot].get(row, self.arena)
    }

    fn value(&self, row: usize, expr: &'a Expr) -> Value<'a> {
        match expr {
            Expr::Slot(slot) => self.slot(row, *slot),
            _ => evaluate(expr, &self.batch.gather(&[row as u32], self.arena), self.arena).get(0, self.arena),
        }
    }

    fn show(&self, row: usize, all: &'a [Shown], redactor: &Redactor) -> IndexMap<String, Datum> {
        let datum = |shown: &'a Shown| redactor.show(shown.clearance, self.value(row, &shown.expr));
        all.iter().map(|shown| (shown.label.clone(), datum(shown))).collect()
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

#[cfg(test)]
mod tests {
    use super::element_path;

    #[test]
    fn an_element_is_named_by_its_index_where_that_is_a_path() {
        assert_eq!(element_path("items", 1), "items[0]");
        assert_eq!(element_path("items[*].price", 3), "items[2].price");
        assert_eq!(element_path("orders[*].items[*]", 3), "orders[*].items[*] #3");
    }
}
