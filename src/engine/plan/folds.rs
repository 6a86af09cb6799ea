//! Plans aggregates: which rows feed each fold, and how a record gets at another table's aggregate.

use super::bind::{Builder, Pipe, View};
use super::keys::read_as;
use super::stream::{Feed, Lookup, SlotSource, Stream};
use super::{FoldInput, FoldResult};
use crate::batch::Slot;
use crate::engine::inputs::{BASELINE, OUTPUT};
use crate::expr::{Anchor, Expr, Fact, Op, Side, Test, Written, internal};
use crate::fold::{Aggregate, Finish};
use crate::value::key::KeyType;
use crate::value::pack::Owned;
use crate::value::{Arena, Value};

/// An aggregate that some rows are to be given.
pub struct AggregateCall {
    /// As the suite has it.
    label: String,
    side: Side,
    aggregate: &'static Aggregate,
    arguments: Vec<Expr>,
    slot: Slot,
}

/// A feed whose folds are still being added.
struct OpenFeed {
    side: Side,
    pipe: Pipe,
    folds: Vec<FoldInput>,
}

impl Builder<'_> {
    /// Two new slots in a row: an aggregate's value and its remark.
    fn slot_pair(&mut self, source: impl Fn(usize) -> SlotSource) -> Slot {
        self.slot_sources.extend([source(0), source(1)]);
        self.slot_sources.len() - 2
    }

    /// The slot that will hold `expr`, which is an aggregate.
    pub fn aggregate(&mut self, pipe: &mut Pipe, label: &str, expr: &Expr) -> Slot {
        let Expr::Aggregate(side, aggregate, arguments) = expr else { unreachable!("only aggregates are passed here") };
        let slot = self.slot_pair(|_| SlotSource::Stage);
        let wanted = AggregateCall {
            label: label.to_owned(),
            side: side.clone(),
            aggregate,
            arguments: arguments.clone(),
            slot,
        };
        if let Some(all) = &mut pipe.wanted {
            all.push(wanted);
            return slot;
        }

        // The rows are records, so each looks up the aggregate of its group.
        let number = self.next_lookup();
        let row_key = self.by(pipe);
        let arena = Arena::new();
        let of_nothing = aggregate.finish(&mut aggregate.kind.start(), None, &Finish { setting: None, arena: &arena });
        let absent = vec![(slot, Owned::new(of_nothing.unwrap_or(Value::Null)))];
        let (table, table_key) = self.groups(vec![wanted], None);
        pipe.stream.wrap(|rows| {
            Stream::Lookup(Lookup { number, rows: *rows, row_key, table, table_key, absent, join: None }.into())
        });
        self.slot_pair(|offset| SlotSource::Joined(number, slot + offset))
    }

    /// Plans `x in table.values(y)` as a join, which takes any number of values.
    pub fn membership(&mut self, pipe: &mut Pipe, op: &Op, operands: &[Expr], view: View) -> Option<Expr> {
        let (Op::In(_), [value, set], None) = (op, operands, &pipe.wanted) else { return None };
        let Expr::Aggregate(side @ Side::Source(_), aggregate, arguments) = set.bare() else { return None };
        let reads_item = value.any(&|part| matches!(part, Expr::Field(field) if field.anchor == Anchor::Item));
        if aggregate.name() != "values" || reads_item || !matches!(arguments[0].bare(), Expr::Field(_)) {
            return None;
        }
        let number = self.next_lookup();
        let mark = self.slot(SlotSource::Stage);
        let mut other = self.feed_rows(side);
        let label = if let Expr::Apply(Op::Shown(label), _) = set { label.clone() } else { String::new() };
        let types = self.types_of_key(pipe, value) | self.types_of_key(&other, &arguments[0]);
        let part = self.key_part(label.clone(), types);
        let value = self.bind(pipe, value, view);

        let mut row_key = self.by(pipe);
        row_key.push(self.keyed_with_errors(pipe, value.clone(), part));
        let mut table_key = self.by(&mut other);
        table_key.extend(self.keyed(&mut other, &label, arguments, &[part]));

        let table = Stream::Mark { rows: other.stream.into(), slot: mark };
        let absent = vec![(mark, Owned::new(Value::Bool(false)))];
        pipe.stream.wrap(|rows| {
            Stream::Lookup(Lookup { number, rows: *rows, row_key, table, table_key, absent, join: None }.into())
        });

        let is_found = Expr::Slot(self.slot(SlotSource::Joined(number, mark)));
        let found = value.clone().is(Test::Null).choose(Expr::literal(Value::Null), is_found);
        Some(Expr::call(&internal::UNLESS_ERROR, vec![value, found]))
    }

    /// The rows that an aggregate with this prefix folds.
    fn feed_rows(&mut self, side: &Side) -> Pipe {
        let table = self.context.table_of(self.case, side);
        let selection: Vec<&Written> = self.case.filters().chain(&self.case.by).collect();
        let mut pipe = match side {
            Side::Source(_) => Pipe::scan(table),
            Side::Baseline if selection.iter().any(|written| written.expr.reads_pair()) => {
                self.start(OUTPUT, View::OldFirst)
            }
            Side::Baseline => self.start(BASELINE, View::Own),
            Side::Own | Side::Previous => {
                self.start(table, if self.case.is_paired() { View::NewFirst } else { View::Own })
            }
        };
        if !matches!(side, Side::Source(_)) {
            self.narrow(&mut pipe, None);
            self.apply_find(&mut pipe);
        }
        pipe
    }

    /// One row for each group, and the values of `by` in it. `own_rows` replaces the case's own selection.
    pub fn groups(&mut self, wanted: Vec<AggregateCall>, own_rows: Option<Pipe>) -> (Stream, Vec<Expr>) {
        let mut open_feeds = Vec::new();
        if let Some(pipe) = own_rows {
            open_feeds.push(OpenFeed { side: Side::Own, pipe, folds: Vec::new() });
        }
        let mut results = Vec::new();
        for call in &wanted {
            results.push(self.add_aggregate(&mut open_feeds, call));
        }

        let mut feeds = Vec::new();
        for OpenFeed { mut pipe, folds, .. } in open_feeds {
            let by = self.by(&mut pipe);
            feeds.push(Feed { rows: pipe.stream, by, folds });
        }

        let mut labels = Vec::new();
        for _ in &self.case.by {
            labels.push(self.slot(SlotSource::Stage));
        }
        let values = labels.iter().copied().map(Expr::Slot).collect();
        (Stream::Groups { feeds, labels, results }, values)
    }

    /// Adds the folds from which an aggregate is finished.
    fn add_aggregate(&mut self, feeds: &mut Vec<OpenFeed>, call: &AggregateCall) -> FoldResult {
        let mut folds = vec![self.add_fold(feeds, call.side.clone(), call)];
        if call.aggregate.needs_baseline() {
            folds.push(self.add_fold(feeds, Side::Baseline, call));
        }

        let setting = call.arguments.get(call.aggregate.row_arguments());
        let setting = setting.map(|setting| self.bind_quietly(&mut Pipe::scan(OUTPUT), setting, View::Own));
        FoldResult { aggregate: call.aggregate, folds, setting, slot: call.slot }
    }

    /// The number of the feed for this side, which is opened if there is none.
    fn feed_for(&mut self, feeds: &mut Vec<OpenFeed>, side: Side) -> usize {
        if let Some(number) = feeds.iter().position(|feed| feed.side == side) {
            return number;
        }
        let pipe = self.feed_rows(&side);
        feeds.push(OpenFeed { side, pipe, folds: Vec::new() });
        feeds.len() - 1
    }

    /// Returns the number of the feed, and that of the fold in it.
    fn add_fold(&mut self, feeds: &mut Vec<OpenFeed>, side: Side, wanted: &AggregateCall) -> (usize, usize) {
        let number = self.feed_for(feeds, side);
        let OpenFeed { pipe, folds, .. } = &mut feeds[number];
        let kind = wanted.aggregate.kind;
        let of_rows = &wanted.arguments[..wanted.arguments.len().min(wanted.aggregate.row_arguments())];

        // Pairs hold the records of both sides, and a fold takes only those of its own.
        let side_rows = match pipe.view {
            View::OldFirst => Some(Expr::Fact(Fact::InBaseline).and(Expr::Fact(Fact::Repeats).then(Op::Not))),
            View::NewFirst if !of_rows.iter().any(Expr::reads_pair) => Some(Expr::Fact(Fact::InOutput)),
            View::NewFirst | View::Own => None,
        };
        let applies = side_rows.or_else(|| of_rows.iter().find_map(Expr::reach));
        let applies = applies.map(|applies| self.bind(pipe, &applies, View::Own));
        let view = if pipe.view == View::OldFirst { View::OldFirst } else { View::Own };
        let mut input = FoldInput { kind, arguments: Vec::new(), applies, nulls: Vec::new() };
        for (index, argument) in of_rows.iter().enumerate() {
            let mut bound = self.bind_quietly(pipe, argument, view);
            if index < wanted.aggregate.accounted_arguments {
                input.nulls.push(self.null_accounts(pipe, &wanted.label, argument, &bound));
            }
            if kind.reads_keys() {
                bound = read_as(self.key_type_of_fold(pipe, wanted.aggregate, argument), bound);
            }
            input.arguments.push(if kind.reads_numbers() { bound.marked_numeric() } else { bound });
        }
        folds.push(input);
        (number, folds.len() - 1)
    }

    /// What the values are read as, for an aggregate that counts them by their keys.
    fn key_type_of_fold(&self, pipe: &Pipe, aggregate: &Aggregate, argument: &Expr) -> KeyType {
        let on = |table| self.types_of_key(&Pipe { has_elements: pipe.has_elements, ..Pipe::scan(table) }, argument);
        let types =
            if aggregate.needs_baseline() { on(OUTPUT) | on(BASELINE) } else { self.types_of_lone_key(pipe, argument) };
        KeyType::for_types(types)
    }
}
