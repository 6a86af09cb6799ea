//! Plans one case, from its kind's arrangement and the keys around it.

use super::bind::{bind, bind_quietly};
use super::builder::{Builder, Subqueries};
use super::checks::{bind_test, check_of, group_labels};
use super::compile::Compiler;
use super::context::Context;
use super::fields::CaseFields;
use super::folds::{aggregate_slot, group_rows};
use super::joins::{join_table, membership};
use super::keys::{group_key, own_key};
use super::pipe::{Pipe, View};
use super::rows::{apply_find, apply_order, count_unpaired, narrow, start_multisets, start_rows};
use super::{CasePlan, Check, Plan, Role, Test, columns, gauges, shortfall, slices};
use crate::batch::Slot;
use crate::cases::{Arrangement, Expectation, Lowered};
use crate::engine::inputs::{BASELINE, OUTPUT};
use crate::engine::ledger::Account;
use crate::error::Result;
use crate::expr::{self, Comparison, Expr, Fact, Op, Side, Written, internal};
use crate::fold::Aggregate;
use crate::value::Value;

struct Planner;

impl Subqueries for Planner {
    fn aggregate(&self, builder: &mut Builder<'_>, pipe: &mut Pipe, label: &str, expr: &Expr) -> Slot {
        aggregate_slot(builder, pipe, label, expr)
    }

    fn join(&self, builder: &mut Builder<'_>, pipe: &mut Pipe, side: &Side) -> usize {
        join_table(builder, pipe, side)
    }

    fn membership(
        &self,
        builder: &mut Builder<'_>,
        pipe: &mut Pipe,
        op: &Op,
        operands: &[Expr],
        view: View,
    ) -> Option<Expr> {
        membership(builder, pipe, op, operands, view)
    }
}

pub fn plan(plan: &mut Plan, context: &Context<'_>, number: usize) -> Result<CasePlan> {
    let written = context.suite.case(number);
    let expansion = (!written.columns.is_empty()).then(|| columns::expand(context, written));
    let case = expansion.as_ref().map_or(written, |expansion| &expansion.case);
    let blocked = context.lack(case).or_else(|| expansion.as_ref()?.blocked.clone());
    let shortage = context.too_few_runs(case).filter(|_| blocked.is_none());
    let remainder = shortage.as_ref().and_then(|_| case.without_history());
    let case = remainder.as_ref().unwrap_or(case);
    let blocked = blocked.or_else(|| Some(shortage.as_ref().filter(|_| remainder.is_none())?.note.clone()));
    let table = context.table_of(case, &Side::Own);
    let lowered = context.lower(case, blocked.is_some())?;

    let mut builder = Builder::new(context, case, plan.cases.len(), &Planner);
    let tables = context.tables_of(case);
    let mut prefixes = Vec::new();
    if blocked.is_some() {
        // The report lists a blocked case's expectations too.
        for expectation in &lowered.expectations {
            builder.register(expectation, Role::Declared);
        }
    } else {
        if case.reads_baseline() {
            builder.open(Account::Baseline);
        }
        if let Some(expansion) = &expansion {
            note_shapes(&mut builder, plan, &expansion.tables);
            builder.open(expansion.account());
        }

        let fields = CaseFields { context, case, index: builder.index, unit: builder.unit.as_ref() };
        let required = fields.required(plan, &lowered.arrangement, &tables);
        prefixes = fields.prefixes(plan);
        builder.accounts.extend(required.into_iter().map(Account::Field));
        presence(&mut builder, plan, table);
        judge(&mut builder, plan, table, lowered);
        if let Some(flow) = plan.scans[table].flows.last_mut().filter(|last| last.flow.case == builder.index) {
            flow.judges_header = case.kind.traits().judges_header && case.written().next().is_none();
        }
    }

    Ok(CasePlan {
        number,
        slots: builder.slot_sources.len(),
        expectations: builder.expectations,
        accounts: builder.accounts,
        prefixes,
        table,
        tables,
        blocked,
        shortage,
    })
}

fn note_shapes(builder: &mut Builder<'_>, plan: &mut Plan, tables: &[usize]) {
    for table in tables {
        plan.ask_for_shape(builder.context, *table);
        builder.open(Account::Shape(*table));
    }
}

fn count(side: Side, condition: Option<Expr>) -> Expr {
    let name = if condition.is_some() { "count_if" } else { "count" };
    let aggregate = Aggregate::named(name).expect("these aggregates exist");
    Expr::Aggregate(side, aggregate, condition.into_iter().collect())
}

fn is_positive(count: Expr) -> Expr {
    Expr::Apply(Op::Compare(Comparison::Greater), vec![count, Expr::literal(Value::integer(0))])
}

fn compiler_for<'c>(builder: &'c Builder<'_>, plan: &'c mut Plan) -> Compiler<'c> {
    let renamer = builder.case.kind.comparison().and_then(|options| options.renamer().cloned());
    Compiler {
        plan,
        case: builder.index,
        slot_sources: &builder.slot_sources,
        transform: builder.transform.clone(),
        renamer,
    }
}

/// Arranges the rows as the case's kind asks, and plans the check of its expectations on them.
fn judge(builder: &mut Builder<'_>, plan: &mut Plan, table: usize, Lowered { arrangement, expectations }: Lowered) {
    let mut pipe = match &arrangement {
        Arrangement::Groups => return overall(builder, plan, table, &expectations),
        Arrangement::Shapes => {
            builder.register(&expectations[0], Role::Declared);
            return note_shapes(builder, plan, &[OUTPUT, BASELINE]);
        }
        Arrangement::Pairs { multiset_key: Some(key), .. } => start_multisets(builder, key),
        Arrangement::Sequence(guard) => selected_rows(builder, table, guard.as_ref()),
        Arrangement::Records
        | Arrangement::Repeats(_)
        | Arrangement::Pairs { multiset_key: None, .. }
        | Arrangement::Malformed => selected_rows(builder, table, None),
    };

    let mut key = Vec::new();
    match &arrangement {
        Arrangement::Sequence(guard) if !builder.case.reads_previous() => {
            apply_order(builder, &mut pipe, guard.as_ref())
        }
        Arrangement::Repeats(parts) => {
            key = group_key(builder, &mut pipe);
            key.extend(own_key(builder, &mut pipe, "unique", parts));
        }
        Arrangement::Pairs { multiset_key: None, .. } if builder.case.filters().next().is_some() => {
            count_unpaired(builder, &mut pipe)
        }
        _ => {}
    }

    let tests = declared_tests(builder, &mut pipe, &expectations);
    let mut by = Vec::new();
    for part in &builder.case.by {
        by.push(bind_quietly(builder, &mut pipe, &part.expr, builder.own_view()));
    }
    let mut check = Check { group: group_labels(builder, by), ..check_of(builder, &mut pipe, tests) };
    if !matches!(arrangement, Arrangement::Malformed) {
        check.slicer = slices::slicer_for(builder, &mut pipe);
    }

    match arrangement {
        Arrangement::Malformed => plan.scans[table].well_formed.push(Check { key: Vec::new(), ..check }),
        Arrangement::Repeats(_) => {
            check.tests[0].applies = None;
            compiler_for(builder, plan).repeats(pipe.stream, key, check);
        }
        Arrangement::Records
        | Arrangement::Groups
        | Arrangement::Shapes
        | Arrangement::Sequence(_)
        | Arrangement::Pairs { .. } => compiler_for(builder, plan).check(pipe.stream, check),
    }
}

fn selected_rows(builder: &mut Builder<'_>, table: usize, sequence_guard: Option<&Expectation>) -> Pipe {
    let mut pipe = start_rows(builder, table, builder.own_view());
    narrow(builder, &mut pipe, sequence_guard);
    apply_find(builder, &mut pipe);
    pipe
}

fn declared_tests(builder: &mut Builder<'_>, pipe: &mut Pipe, expectations: &[Expectation]) -> Vec<Test> {
    let mut tests = Vec::new();
    for expectation in expectations {
        tests.push(bind_test(builder, pipe, expectation, Role::Declared, View::Own));
    }
    tests
}

/// The condition that any side which the case folds has records.
fn any_records(builder: &Builder<'_>) -> Expr {
    let mut condition = is_positive(count(Side::Own, None));
    if builder.case.folds_baseline() {
        condition = condition.or(is_positive(count(Side::Baseline, None)));
    }
    if builder.case.is_paired() {
        condition = condition.or(is_positive(count(Side::Own, Some(Expr::Fact(Fact::InBaseline)))));
    }
    condition
}

fn overall(builder: &mut Builder<'_>, plan: &mut Plan, table: usize, expectations: &[Expectation]) {
    let mut pipe = Pipe::of_groups(table);
    let mut tests = declared_tests(builder, &mut pipe, expectations);

    // With `by`, a group is there only if it has records.
    let mut has_records = None;
    let mut size = None;
    if builder.case.by.is_empty() {
        has_records = Some(bind(builder, &mut pipe, &any_records(builder), View::Own));
    } else {
        for (test, expectation) in tests.iter_mut().zip(expectations) {
            let shortfall = shortfall::of(&expectation.arguments[0]);
            test.shortfall = shortfall.map(|shortfall| bind_quietly(builder, &mut pipe, &shortfall, View::Own));
        }
        // Counting a side that the case does not fold would add that side's groups.
        if pipe.wanted.iter().flatten().any(|((side, _), _)| *side == Side::Own) {
            size = Some(bind(builder, &mut pipe, &count(Side::Own, None), View::Own));
        }
    }

    for test in &mut tests {
        // An error in any aggregate fails the expectation, even where `or` would pass over it.
        let mut operands: Vec<Expr> = test.shown.iter().map(|shown| shown.expr.clone()).collect();
        operands.extend(test.arguments.pop());
        let condition = Expr::call(&internal::UNLESS_ERROR, operands);

        let is_unknown = condition.clone().is(expr::Test::Null);
        test.applies = has_records.clone().map(|has_records| has_records.or(is_unknown.then(Op::Not)));
        test.arguments.push(condition);
    }
    tests.extend(gauges::observers(builder, plan, &mut pipe));
    check_groups(builder, plan, pipe, None, Check { tests, size, ..Check::default() });
}

/// Plans the check that `find` finds something, in every group.
fn presence(builder: &mut Builder<'_>, plan: &mut Plan, table: usize) {
    let Some(Written { expr, text, span }) = &builder.case.find else { return };
    let mut rows = start_rows(builder, table, builder.own_view());
    narrow(builder, &mut rows, None);
    // The flow that judges the records reports those that cannot be read, so this one only drops them.
    rows.stream.drop_checks();

    let is_found = Expr::call(&internal::IS_TRUE, vec![expr.clone()]);
    let scope = if builder.case.by.is_empty() { "a record" } else { "a record in every group" };
    let expectation =
        Expectation::condition(format!("{scope} with {text}"), span, is_positive(count(Side::Own, Some(is_found))));
    let mut pipe = Pipe::of_groups(table);
    let test = bind_test(builder, &mut pipe, &expectation, Role::Presence, View::Own);
    check_groups(builder, plan, pipe, Some(rows), Check { tests: vec![test], ..Check::default() });
}

fn check_groups(builder: &mut Builder<'_>, plan: &mut Plan, pipe: Pipe, own_rows: Option<Pipe>, check: Check) {
    let is_aside = own_rows.is_some();
    let (groups, labels) = group_rows(builder, pipe.wanted.unwrap_or_default().into_values(), own_rows);
    let check =
        Check { case: builder.index, group: group_labels(builder, labels), judges_groups: true, is_aside, ..check };
    compiler_for(builder, plan).check(groups, check);
}
