//! `unchanged`: the output equals the baseline.

mod automaton;
mod columns;
mod columnwise;
mod compare;
mod ignored;
mod matching;
mod multiset;
mod named;
mod options;
mod renamed;
mod rules;
mod selector;
mod snapshot;
mod summary;
mod tolerated;

use std::ops::ControlFlow;
use std::sync::Arc;

pub use columns::{ColumnChange, column_changes};
pub use compare::FieldTest;
use compare::{Change, Comparison};
pub use multiset::SPELLING_BITS;
pub use named::{NamedField, Search};
pub use options::Options;
pub use renamed::Renamer;
use snapshot::Snapshots;
pub use summary::Summary;
pub use tolerated::ToleratedFields;

use super::{Arrangement, Expectation, Lowered, Notes, Rule, Survey};
use crate::batch::Header;
use crate::expr::{Anchor, Expr, Fact, Field, Op, Side};
use crate::report::{Datum, Difference, Example, Redactor};
use crate::value::{Arena, Path, Value};

const MAX_DIFFERENCES_SHOWN: usize = 10;

impl Options {
    pub fn lower(&self, survey: &Survey) -> Lowered {
        let comparison = Arc::new(Comparison::new(self, survey));
        let snapshots = Arc::new(Snapshots::new(comparison.clone(), &survey.names));
        let snapshot = |side| {
            Expr::Field(Field {
                side,
                anchor: Anchor::Record,
                path: Path::default(),
                transform: Some(snapshots.clone()),
            })
        };
        let arguments = vec![snapshot(Side::Own), snapshot(Side::Baseline), Expr::Fact(Fact::Repeats)];
        let record_key = Op::Transform(Arc::new(multiset::RecordKey(comparison.clone())));
        let multiset_key =
            self.any_order.then(|| Expr::field(Side::Own, Anchor::Record, Path::default()).then(record_key));
        let rule = Unchanged { options: self.clone(), comparison, snapshots };
        let mut expectation = Expectation::rule(self.describe(), &self.span, rule, arguments);
        expectation.applies = self.examined_rows();
        Lowered {
            arrangement: Arrangement::Pairs { multiset_key, named: named::fields(self) },
            expectations: vec![expectation],
        }
    }

    /// A record that is allowed to be new or lost is not examined, so it does not dilute a share under `allow`.
    fn examined_rows(&self) -> Option<Expr> {
        let is_not_new = self.allows_new.then(|| Expr::Fact(Fact::InBaseline).or(Expr::Fact(Fact::Repeats)));
        let is_not_lost = self.allows_lost.then_some(Expr::Fact(Fact::InOutput));
        is_not_new.into_iter().chain(is_not_lost).reduce(Expr::and)
    }

    /// Whether records pair by their keys just as those are read.
    pub fn keeps_keys(&self, key: &[Path]) -> bool {
        self.renamer().is_none() && key.iter().all(|part| self.ignored_in(part).is_none())
    }

    /// Whether each field that the options name can be read without the rest of its record.
    pub fn has_plain_paths(&self) -> bool {
        named::fields(self).iter().all(|field| field.search.is_none())
    }

    /// The columns that the headers disagree on, as far as anything in them is compared.
    pub fn column_changes(&self, new: &[&Header], old: &[&Header]) -> Vec<ColumnChange> {
        let rules = rules::Rules::new(self, &[]);
        let renamed =
            |header: &&Header| self.renamer().map_or_else(|| (*header).clone(), |renamer| renamer.header(header));
        let old: Vec<Header> = old.iter().map(renamed).collect();
        let mut changes = column_changes(new, &Vec::from_iter(&old));
        changes.retain(|change| rules.start().reaches(&change.path.0));
        changes
    }
}

struct Unchanged {
    options: Options,
    comparison: Arc<Comparison>,
    snapshots: Arc<Snapshots>,
}

enum Pair<'a> {
    Both { new: &'a [u8], old: &'a [u8] },
    New(&'a [u8]),
    Lost(&'a [u8]),
    Duplicate,
}

impl<'a> Pair<'a> {
    #[inline(always)]
    fn of(arguments: &[Value<'a>]) -> Pair<'a> {
        match *arguments {
            [Value::Packed(new), Value::Packed(old), Value::Bool(false)] => Pair::Both { new, old },
            [Value::Packed(new), _, Value::Bool(false)] => Pair::New(new),
            [_, Value::Packed(old), Value::Bool(false)] => Pair::Lost(old),
            _ => Pair::Duplicate,
        }
    }
}

impl Unchanged {
    fn for_each_change<'a>(
        &'a self,
        new: &'a [u8],
        old: &'a [u8],
        arena: &'a Arena,
        mut visit: impl FnMut(Change<'a, '_>) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        self.snapshots
            .parts_to_compare(new, old, arena)
            .try_for_each(|(new, old)| self.comparison.for_each_change(new, old, arena, &mut visit))
    }

    /// Adds a pair's changes to the summary, and says whether there were any.
    fn note_changes<'a>(&'a self, new: &'a [u8], old: &'a [u8], notes: &mut Notes<'_>, arena: &'a Arena) -> bool {
        let mut is_changed = false;
        let _ = self.for_each_change(new, old, arena, |change| {
            notes.changes.get_or_insert_default().note(&change, !is_changed, notes.redactor, arena);
            is_changed = true;
            ControlFlow::Continue(())
        });
        is_changed
    }

    /// With no key to name it by, a record that is on one side only is shown itself.
    fn show_record(&self, snapshot: &[u8], redactor: &Redactor, example: &mut Example, arena: &Arena) {
        let members = self.snapshots.members(snapshot, arena);
        example.more_fields = members.len().saturating_sub(MAX_DIFFERENCES_SHOWN) as u64;
        for (name, value) in members.into_iter().take(MAX_DIFFERENCES_SHOWN) {
            let path = name.map(Path::name).unwrap_or_default();
            example.observed.insert(redactor.field(&path), redactor.value(&path, value));
        }
    }
}

fn difference(change: &Change<'_, '_>, redactor: &Redactor) -> Difference {
    let path = change.path(true);
    let clearance = redactor.clear(&path);
    let datum = |value| (!matches!(value, Value::Missing)).then(|| redactor.show(clearance, value));
    Difference {
        path: redactor.field(&path),
        old: datum(change.old),
        new: datum(change.new),
        edits: clearance.map(|clearance| clearance.edits(change.old, change.new)).unwrap_or_default(),
    }
}

impl Rule for Unchanged {
    fn holds<'a>(&'a self, arguments: &[Value<'a>], notes: &mut Notes<'_>, arena: &'a Arena) -> bool {
        let count: fn(&mut Summary) -> &mut u64 = match Pair::of(arguments) {
            Pair::Both { new, old } => return !self.note_changes(new, old, notes, arena),
            Pair::New(_) if self.options.allows_new => return true,
            Pair::Lost(_) if self.options.allows_lost => return true,
            Pair::New(_) => |summary| &mut summary.new,
            Pair::Lost(_) => |summary| &mut summary.lost,
            Pair::Duplicate => |summary| &mut summary.duplicate,
        };
        *count(notes.changes.get_or_insert_default()) += 1;
        false
    }

    fn explain<'a>(&'a self, arguments: &[Value<'a>], redactor: &Redactor, example: &mut Example, arena: &'a Arena) {
        let pair = Pair::of(arguments);
        example.add_note(match pair {
            Pair::Both { .. } => "changed",
            Pair::New(_) => "new",
            Pair::Lost(_) => "lost",
            Pair::Duplicate => "duplicate",
        });
        match pair {
            Pair::New(only) | Pair::Lost(only) if example.key.is_empty() || self.options.any_order => {
                self.show_record(only, redactor, example, arena)
            }
            Pair::Both { new, old } => {
                let _ = self.for_each_change(new, old, arena, |change| {
                    if example.differences.len() == MAX_DIFFERENCES_SHOWN {
                        example.more_fields += 1;
                        return ControlFlow::Continue(());
                    }
                    let difference = difference(&change, redactor);
                    let sides = [
                        (difference.path.clone(), &difference.new),
                        (format!("baseline.{}", difference.path), &difference.old),
                    ];
                    example
                        .observed
                        .extend(sides.map(|(label, value)| (label, value.clone().unwrap_or_else(Datum::null))));
                    example.differences.push(difference);
                    ControlFlow::Continue(())
                });
            }
            _ => {}
        }
    }
}
