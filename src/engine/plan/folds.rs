//! Plans aggregates: which rows feed each fold, and how a record gets at another table's aggregate.

use super::bind::{bind, bind_quietly};
use super::builder::Builder;
use super::keys::{group_key, types_of_key, types_of_lone_key};
use super::nulls::null_accounts;
use super::pipe::{AggregateCall, Pipe, View, read_as};
use super::rows::{apply_find, narrow, start_rows};
use super::stream::{Feed, Lookup, SlotSource, Stream};
use super::{FoldInput, FoldResult};
use crate::batch::Slot;
use crate::engine::inputs::{BASELINE, OUTPUT};
use crate::expr::{Expr, Fact, Op, Side, Written};
use crate::fold::{Aggregate, Finish};
use crate::value::key::KeyType;
use crate::value::pack::Owned;
use crate::value::{Arena, Value};

/// A feed whose folds are still being added.
struct OpenFeed {
    side: Side,
    pipe: Pipe,
    folds: Vec<FoldInput>,
}

/// The slot that will hold `expr`, which is an aggregate.
pub fn aggregate_slot(builder: &mut Builder<'_>, pipe: &mut Pipe, label: &str, expr: &Expr) -> Slot {
    let Expr::Aggregate(side, aggregate, arguments) = expr else { unreachable!("only aggregates are passed here") };
    let slot = builder.slot_pair(|_| SlotSource::Stage);
    let wanted =
        AggregateCall { label: label.to_owned(), side: side.clone(), aggregate, arguments: arguments.clone(), slot };
    if let Some(all) = &mut pipe.wanted {
        all.push(wanted);
        return slot;
    }

    // The rows are records, so each looks up the aggregate of its group.
    let number = builder.next_lookup();
    let row_key = group_key(builder, pipe);
    let arena = Arena::new();
    let of_nothing = aggregate.finish(&mut aggregate.kind.start(), None, &Finish { setting: None, arena: &arena });
    let absent = vec![(slot, Owned::new(of_nothing.unwrap_or(Value::Null)))];
    let (table, table_key) = group_rows(builder, vec![wanted], None);
    pipe.stream.wrap(|rows| {
        Stream::Lookup(Lookup { number, rows: *rows, row_key, table, table_key, absent, join: None }.into())
    });
    builder.slot_pair(|offset| SlotSource::Joined(number, slot + offset))
}

/// The rows that an aggregate with this prefix folds.
pub fn feed_rows(builder: &mut Builder<'_>, side: &Side) -> Pipe {
    let table = builder.context.table_of(builder.case, side);
    let selection: Vec<&Written> = builder.case.filters().chain(&builder.case.by).collect();
    let mut pipe = match side {
        Side::Source(_) => Pipe::scan(table),
        Side::Baseline if selection.iter().any(|written| written.expr.reads_pair()) => {
            start_rows(builder, OUTPUT, View::OldFirst)
        }
        Side::Baseline => start_rows(builder, BASELINE, View::Own),
        Side::Own | Side::Previous => {
            start_rows(builder, table, if builder.case.is_paired() { View::NewFirst } else { View::Own })
        }
    };
    if !matches!(side, Side::Source(_)) {
        narrow(builder, &mut pipe, None);
        apply_find(builder, &mut pipe);
    }
    pipe
}

/// One row for each group, and the values of `by` in it. `own_rows` replaces the case's own selection.
pub fn group_rows(
    builder: &mut Builder<'_>,
    wanted: Vec<AggregateCall>,
    own_rows: Option<Pipe>,
) -> (Stream, Vec<Expr>) {
    let mut open_feeds = Vec::new();
    if let Some(pipe) = own_rows {
        open_feeds.push(OpenFeed { side: Side::Own, pipe, folds: Vec::new() });
    }
    let mut results = Vec::new();
    for call in &wanted {
        results.push(add_aggregate(builder, &mut open_feeds, call));
    }

    let mut feeds = Vec::new();
    for OpenFeed { mut pipe, folds, .. } in open_feeds {
        let by = group_key(builder, &mut pipe);
        feeds.push(Feed { rows: pipe.stream, by, folds });
    }

    let mut labels = Vec::new();
    for _ in &builder.case.by {
        labels.push(builder.slot(SlotSource::Stage));
    }
    let values = labels.iter().copied().map(Expr::Slot).collect();
    (Stream::Groups { feeds, labels, results }, values)
}

/// Adds the folds from which an aggregate is finished.
fn add_aggregate(builder: &mut Builder<'_>, feeds: &mut Vec<OpenFeed>, call: &AggregateCall) -> FoldResult {
    let mut folds = vec![add_fold(builder, feeds, call.side.clone(), call)];
    if call.aggregate.needs_baseline() {
        folds.push(add_fold(builder, feeds, Side::Baseline, call));
    }

    let setting = call.arguments.get(call.aggregate.row_arguments());
    let setting = setting.map(|setting| bind_quietly(builder, &mut Pipe::scan(OUTPUT), setting, View::Own));
    FoldResult { aggregate: call.aggregate, folds, setting, slot: call.slot }
}

/// The number of the feed for this side, which is opened if there is none.
fn feed_for(builder: &mut Builder<'_>, feeds: &mut Vec<OpenFeed>, side: Side) -> usize {
    if let Some(number) = feeds.iter().position(|feed| feed.side == side) {
        return number;
    }
    let pipe = feed_rows(builder, &side);
    feeds.push(OpenFeed { side, pipe, folds: Vec::new() });
    feeds.len() - 1
}

/// Returns the number of the feed, and that of the fold in it.
fn add_fold(
    builder: &mut Builder<'_>,
    feeds: &mut Vec<OpenFeed>,
    side: Side,
    wanted: &AggregateCall,
) -> (usize, usize) {
    let number = feed_for(builder, feeds, side);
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
    let applies = applies.map(|applies| bind(builder, pipe, &applies, View::Own));
    let view = if pipe.view == View::OldFirst { View::OldFirst } else { View::Own };
    let mut input = FoldInput { kind, arguments: Vec::new(), applies, nulls: Vec::new() };
    for (index, argument) in of_rows.iter().enumerate() {
        let mut bound = bind_quietly(builder, pipe, argument, view);
        if index < wanted.aggregate.accounted_arguments {
            input.nulls.push(null_accounts(builder, pipe, &wanted.label, argument, &bound));
        }
        if kind.reads_keys() {
            bound = read_as(key_type_of_fold(builder, pipe, wanted.aggregate, argument), bound);
        }
        input.arguments.push(if kind.reads_numbers() { bound.marked_numeric() } else { bound });
    }
    folds.push(input);
    (number, folds.len() - 1)
}

/// What the values are read as, for an aggregate that counts them by their keys.
fn key_type_of_fold(builder: &Builder<'_>, pipe: &Pipe, aggregate: &Aggregate, argument: &Expr) -> KeyType {
    let on = |table| types_of_key(builder, &Pipe { has_elements: pipe.has_elements, ..Pipe::scan(table) }, argument);
    let types =
        if aggregate.needs_baseline() { on(OUTPUT) | on(BASELINE) } else { types_of_lone_key(builder, pipe, argument) };
    KeyType::for_types(types)
}
