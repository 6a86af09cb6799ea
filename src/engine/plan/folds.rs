//! Plans aggregates: which rows feed each fold, and how a record gets at another table's aggregate.

use std::collections::HashMap;

use indexmap::IndexSet;

use super::bind::{bind, bind_quietly};
use super::builder::Builder;
use super::keys::{group_key, per_key, types_of_key, types_of_lone_key};
use super::nulls::null_accounts;
use super::pipe::{AggregateCall, Pipe, View, read_as};
use super::rows::{apply_find, narrow, start_rows};
use super::stream::{Feed, Lookup, SlotSource, Stream};
use super::{FoldInput, FoldResult};
use crate::batch::Slot;
use crate::engine::inputs::{BASELINE, OUTPUT};
use crate::engine::ledger::Account;
use crate::expr::{Expr, Fact, Op, Side, Written, internal};
use crate::fold::{self, Aggregate, Finish};
use crate::value::key::KeyType;
use crate::value::pack::Owned;
use crate::value::{Arena, Value};

/// What some folds take.
#[derive(Clone, PartialEq)]
enum Units {
    Records(Side),
    /// The groups of `per` that any of these sides has.
    Groups(IndexSet<Side>),
}

/// A feed whose folds are still being added.
struct OpenFeed {
    units: Units,
    pipe: Pipe,
    folds: Vec<FoldInput>,
    /// The number of each fold. Aggregates that need the same of the same arguments share one.
    numbers: HashMap<FoldKey, usize>,
}

/// The kind, how many of the arguments have their nulls accounted for, and the arguments as they are written.
type FoldKey = (fold::Kind, usize, Vec<String>);

impl OpenFeed {
    fn new(units: Units, pipe: Pipe) -> OpenFeed {
        OpenFeed { units, pipe, folds: Vec::new(), numbers: HashMap::new() }
    }

    fn open(builder: &mut Builder<'_>, units: Units) -> OpenFeed {
        let pipe = match &units {
            Units::Records(side) => feed_rows(builder, side),
            Units::Groups(sides) => Pipe::of_groups(builder.context.table_of(builder.case, &sides[0])),
        };
        OpenFeed::new(units, pipe)
    }
}

/// The slot that will hold `expr`, which is an aggregate. One that the planner adds has no label.
pub fn aggregate_slot(builder: &mut Builder<'_>, pipe: &mut Pipe, label: &str, expr: &Expr) -> Slot {
    let Expr::Aggregate(side, aggregate, arguments) = expr else { unreachable!("only aggregates are passed here") };
    let name = (side.clone(), if label.is_empty() { builder.slot_sources.len().to_string() } else { label.to_owned() });
    if let Some(known) = pipe.wanted.as_ref().and_then(|all| all.get(&name)) {
        return known.slot;
    }
    let slot = builder.slot_pair(|_| SlotSource::Stage);
    let wanted =
        AggregateCall { label: label.to_owned(), side: side.clone(), aggregate, arguments: arguments.clone(), slot };
    if let Some(all) = &mut pipe.wanted {
        all.insert(name, wanted);
        return slot;
    }

    // The rows are records, so each looks up the aggregate of its group.
    let number = builder.next_lookup();
    let row_key = group_key(builder, pipe);
    let arena = Arena::new();
    let finish = Finish { setting: None, memory: None, arena: &arena };
    let of_nothing = aggregate.finish(&mut aggregate.kind.start(), None, &finish);
    let absent = vec![(slot, Owned::new(of_nothing.unwrap_or(Value::Null)))];
    let (table, table_key) = group_rows(builder, [wanted], None);
    pipe.stream.wrap(|rows| {
        Stream::Lookup(Lookup { number, rows: *rows, row_key, table, table_key, absent, join: None }.into())
    });
    builder.slot_pair(|offset| SlotSource::Joined(number, slot + offset))
}

/// The rows that an aggregate with this prefix folds.
pub fn feed_rows(builder: &mut Builder<'_>, side: &Side) -> Pipe {
    let table = builder.context.table_of(builder.case, side);
    let selection: Vec<&Written> = builder.case.filters().chain(builder.case.grouping()).collect();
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
    wanted: impl IntoIterator<Item = AggregateCall>,
    own_rows: Option<Pipe>,
) -> (Stream, Vec<Expr>) {
    let feeds = Vec::from_iter(own_rows.map(|pipe| OpenFeed::new(Units::Records(Side::Own), pipe)));
    groups(builder, wanted, feeds, false)
}

/// With `is_per`, the groups are those of `by` and `per` together.
fn groups(
    builder: &mut Builder<'_>,
    wanted: impl IntoIterator<Item = AggregateCall>,
    mut open_feeds: Vec<OpenFeed>,
    is_per: bool,
) -> (Stream, Vec<Expr>) {
    let mut results = Vec::new();
    for call in wanted {
        results.push(add_aggregate(builder, &mut open_feeds, &call));
    }
    let mut feeds = Vec::new();
    for feed in open_feeds {
        feeds.push(close(builder, feed, is_per));
    }

    let parts = if is_per { builder.case.grouping().count() } else { builder.case.by.len() };
    let labels: Vec<Slot> = (0..parts).map(|_| builder.slot(SlotSource::Stage)).collect();
    let values = labels.iter().copied().map(Expr::Slot).collect();
    (Stream::Groups { feeds, labels, results }, values)
}

fn close(builder: &mut Builder<'_>, OpenFeed { units, mut pipe, folds, .. }: OpenFeed, is_per: bool) -> Feed {
    let Units::Groups(sides) = units else {
        let mut by = group_key(builder, &mut pipe);
        if is_per {
            by.extend(per_key(builder, &mut pipe));
        }
        return Feed { rows: pipe.stream, by, folds };
    };
    let inner_feeds = sides.into_iter().map(|side| OpenFeed::open(builder, Units::Records(side))).collect();
    let (rows, mut by) = groups(builder, pipe.wanted.unwrap_or_default().into_values(), inner_feeds, true);
    by.truncate(builder.case.by.len());
    Feed { rows, by, folds }
}

/// Adds the folds from which an aggregate is finished.
fn add_aggregate(builder: &mut Builder<'_>, feeds: &mut Vec<OpenFeed>, call: &AggregateCall) -> FoldResult {
    let (of_rows, setting) = call.arguments.split_at(call.arguments.len().min(call.aggregate.row_arguments()));
    let mut folds = vec![add_fold(builder, feeds, &call.side, call, of_rows)];
    if call.aggregate.needs_baseline() {
        let of_old_rows: Vec<Expr> = of_rows.iter().map(|argument| argument.on_side(&Side::Baseline)).collect();
        folds.push(add_fold(builder, feeds, &Side::Baseline, call, &of_old_rows));
    }
    let setting = setting.first().map(|setting| bind_quietly(builder, &mut Pipe::scan(OUTPUT), setting, View::Own));
    FoldResult { aggregate: call.aggregate, folds, setting, slot: call.slot }
}

/// The aggregates in an expression, without those inside their arguments.
fn outer_aggregates<'e>(expr: &'e Expr, found: &mut Vec<&'e Expr>) {
    match expr {
        _ if matches!(expr.bare(), Expr::Aggregate(..)) => found.push(expr),
        _ => expr.operands().iter().for_each(|operand| outer_aggregates(operand, found)),
    }
}

/// What an aggregate of this side folds, and its arguments without the mark of `per`.
fn units_of<'e>(side: &Side, arguments: &'e [Expr]) -> (Units, Vec<&'e Expr>) {
    if !matches!(arguments, [Expr::Apply(Op::OfGroup, _), ..]) {
        return (Units::Records(side.clone()), arguments.iter().collect());
    }
    let mut inner = Vec::new();
    arguments.iter().for_each(|argument| outer_aggregates(argument, &mut inner));
    let mut sides = IndexSet::from([side.clone()]);
    for aggregate in inner {
        if let Expr::Aggregate(own, aggregate, _) = aggregate.bare() {
            sides.insert(own.clone());
            sides.extend(aggregate.needs_baseline().then_some(Side::Baseline));
        }
    }
    (Units::Groups(sides), arguments.iter().flat_map(Expr::operands).collect())
}

/// Returns the number of the feed, and that of the fold in it.
fn add_fold(
    builder: &mut Builder<'_>,
    feeds: &mut Vec<OpenFeed>,
    side: &Side,
    call: &AggregateCall,
    arguments: &[Expr],
) -> (usize, usize) {
    let (units, arguments) = units_of(side, arguments);
    let number = feeds.iter().position(|feed| feed.units == units).unwrap_or(feeds.len());
    if number == feeds.len() {
        feeds.push(OpenFeed::open(builder, units));
    }
    let OpenFeed { pipe, folds, numbers, .. } = &mut feeds[number];

    // Groups of both sides are one feed, in which the same text can be about either.
    let text = |argument: &&Expr| Some(format!("{side:?} {}", argument.label()?));
    let texts: Option<Vec<String>> = arguments.iter().map(text).collect();
    let key = texts.map(|texts| (call.aggregate.kind, call.aggregate.accounted_arguments, texts));
    let fold = key.map_or(folds.len(), |key| *numbers.entry(key).or_insert(folds.len()));
    match folds.get(fold) {
        Some(shared) => name_in_accounts(builder, shared, &call.label),
        None => folds.push(fold_input(builder, pipe, call, &arguments)),
    }
    (number, fold)
}

fn name_in_accounts(builder: &mut Builder<'_>, fold: &FoldInput, label: &str) {
    for nulls in &fold.nulls {
        for number in nulls.causes.iter().map(|cause| cause.account).chain([nulls.otherwise]) {
            if let Account::Nulls { aggregates, .. } = &mut builder.accounts[number] {
                aggregates.push(label.to_owned());
            }
        }
    }
}

fn fold_input(builder: &mut Builder<'_>, pipe: &mut Pipe, call: &AggregateCall, arguments: &[&Expr]) -> FoldInput {
    // Pairs hold the records of both sides, and a fold takes only those of its own.
    let side_rows = match pipe.view {
        View::OldFirst => Some(Expr::Fact(Fact::InBaseline).and(Expr::Fact(Fact::Repeats).then(Op::Not))),
        View::NewFirst if !arguments.iter().any(|argument| argument.reads_pair()) => Some(Expr::Fact(Fact::InOutput)),
        View::NewFirst | View::Own => None,
    };
    let applies = side_rows.or_else(|| arguments.iter().find_map(|argument| argument.reach()));
    let applies = applies.map(|applies| bind(builder, pipe, &applies, View::Own));
    let view = if pipe.view == View::OldFirst { View::OldFirst } else { View::Own };

    let kind = call.aggregate.kind;
    let mut input = FoldInput { kind, arguments: Vec::new(), applies, nulls: Vec::new() };
    for (index, argument) in arguments.iter().enumerate() {
        let mut bound = bind_quietly(builder, pipe, argument, view);
        if index < call.aggregate.accounted_arguments {
            input.nulls.push(null_accounts(builder, pipe, &call.label, argument, &bound));
        }
        if pipe.wanted.is_some() {
            bound = unless_error_in_group(builder, pipe, argument, bound);
        }
        if kind.reads_keys() {
            bound = read_as(key_type_of_fold(builder, pipe, call.aggregate, argument), bound);
        }
        input.arguments.push(if kind.reads_numbers() { bound.marked_numeric() } else { bound });
    }
    input
}

/// An error in an inner aggregate reaches the outer one, even where `or` would pass over it.
fn unless_error_in_group(builder: &mut Builder<'_>, pipe: &mut Pipe, argument: &Expr, bound: Expr) -> Expr {
    let mut inner = Vec::new();
    outer_aggregates(argument, &mut inner);
    let mut operands: Vec<Expr> = inner.into_iter().map(|one| bind_quietly(builder, pipe, one, View::Own)).collect();
    operands.push(bound);
    Expr::call(&internal::UNLESS_ERROR, operands)
}

/// What the values are read as, for an aggregate that counts them by their keys.
fn key_type_of_fold(builder: &Builder<'_>, pipe: &Pipe, aggregate: &Aggregate, argument: &Expr) -> KeyType {
    let on = |table| types_of_key(builder, &Pipe { has_elements: pipe.has_elements, ..Pipe::scan(table) }, argument);
    let types =
        if aggregate.needs_baseline() { on(OUTPUT) | on(BASELINE) } else { types_of_lone_key(builder, pipe, argument) };
    KeyType::for_types(types)
}
