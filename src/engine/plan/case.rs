//! Plans one case, from its kind's arrangement and the keys around it.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::bind::{Builder, Pipe, View};
use super::compile::Compiler;
use super::{CasePlan, Check, Plan, Role, Test};
use crate::cases::{Arrangement, Expectation, Lowered, Survey, unchanged};
use crate::engine::inputs::{BASELINE, FIRST_SOURCE, Inputs, OUTPUT};
use crate::engine::ledger::Account;
use crate::error::{Error, Result};
use crate::expr::{self, Comparison, Expr, Fact, Op, Side, Written, internal};
use crate::fold::Aggregate;
use crate::suite::{Case, Definition};
use crate::value::{Number, Path, Types, Value};

/// What all cases are planned against.
pub struct Context<'c> {
    pub suite: &'c Definition,
    pub inputs: &'c Inputs,
    pub file_names: Arc<[String]>,
    pub hides_folders: bool,
    pub survey: Survey,
    pub sampled_types: RefCell<BTreeMap<(usize, Path), Types>>,
}

impl<'c> Context<'c> {
    pub fn new(suite: &'c Definition, inputs: &'c Inputs, survey: Survey) -> Self {
        let file_names: Arc<[String]> = inputs.splits().map(|split| split.name.clone()).collect();
        let hides_folders = file_names.iter().any(|name| inputs.redactor.file(name) != *name);
        Context { suite, inputs, file_names, hides_folders, survey, sampled_types: RefCell::default() }
    }

    fn table_named(&self, name: Option<&String>) -> usize {
        self.suite
            .sources
            .iter()
            .position(|source| Some(&source.name) == name)
            .map_or(OUTPUT, |source| FIRST_SOURCE + source)
    }

    pub fn table_of(&self, case: &Case, side: &Side) -> usize {
        match side {
            Side::Own | Side::Previous => self.table_named(case.source.as_ref()),
            Side::Baseline => BASELINE,
            Side::Source(name) => self.table_named(Some(name)),
        }
    }

    pub fn joins_on(&self, table: usize) -> &'c [Path] {
        table.checked_sub(FIRST_SOURCE).map_or(&self.suite.input.key, |source| &self.suite.sources[source].joins_on)
    }

    /// A param's value, and whether it is text.
    fn param_text(&self, name: &str) -> Option<(&'c str, bool)> {
        let param = self.suite.params.iter().find(|param| param.name == name)?;
        let given = self.inputs.params.get(name).map(|value| (value.as_str(), false));
        given.or_else(|| Some((param.default.as_deref()?, param.is_quoted)))
    }

    pub fn param(&self, name: &str) -> Expr {
        let (text, is_text) = self.param_text(name).unwrap_or_default();
        match text.trim().strip_suffix('%').and_then(|digits| Number::parse(digits.trim())) {
            _ if is_text => Expr::literal(Value::Text(text)),
            Some(share) => Expr::literal(Value::Number(share)).then(Op::Percent),
            None => Expr::literal(Value::Cell(text)),
        }
    }

    /// Every table that the case reads.
    fn tables_of(&self, case: &Case) -> Vec<usize> {
        let mut tables = BTreeSet::from([self.table_of(case, &Side::Own)]);
        tables.extend(case.reads_baseline().then_some(BASELINE));
        for written in case.written() {
            written.expr.visit(&mut |part| {
                if let Expr::Field(expr::Field { side, .. }) | Expr::Aggregate(side, ..) = part {
                    tables.insert(self.table_of(case, side));
                }
            });
        }
        tables.into_iter().collect()
    }

    /// What the case needs and was not given.
    pub fn lack(&self, case: &Case) -> Option<String> {
        let mut params = Vec::new();
        for written in case.written() {
            written.expr.visit(&mut |part| {
                if let Expr::Param(name) = part {
                    params.push(name.as_str());
                }
            });
        }
        if let Some(options) = case.kind.comparison() {
            params.extend(options.params());
        }
        let absent = self.tables_of(case).into_iter().find(|table| self.inputs.tables[*table].is_none());
        match absent.map(|table| table.checked_sub(FIRST_SOURCE).map(|source| &self.suite.sources[source].name)) {
            Some(None) => Some("it needs a baseline; give one with --baseline".into()),
            Some(Some(name)) => Some(format!("it needs the source {name}; give it with --source {name}=PATH")),
            None => params
                .into_iter()
                .find(|name| self.param_text(name).is_none())
                .map(|name| format!("it needs the param {name}; give it with --param {name}=VALUE")),
        }
    }

    pub fn with_params(&self, options: &unchanged::Options, case: &Case) -> Result<unchanged::Options> {
        let options = options.with_params(|name| self.param_text(name).map(|(text, _)| text.to_owned()));
        options.ok_or_else(|| Error::Usage(format!("a param that the case {} uses as a tolerance is not one", case.id)))
    }

    fn lower(&self, case: &Case, is_blocked: bool) -> Result<Lowered> {
        match case.kind.comparison() {
            Some(options) if !is_blocked => Ok(self.with_params(options, case)?.lower(&self.survey)),
            _ => Ok(case.kind.lower(&self.survey)),
        }
    }
}

pub fn plan(plan: &mut Plan, context: &Context<'_>, number: usize) -> Result<CasePlan> {
    let case = &context.suite.cases[number];
    let (blocked, table) = (context.lack(case), context.table_of(case, &Side::Own));
    let lowered = context.lower(case, blocked.is_some())?;
    let mut builder = Builder::new(context, case, plan.cases.len());
    let tables = context.tables_of(case);
    let mut prefixes = Vec::new();
    if blocked.is_some() {
        lowered.expectations.iter().for_each(|expectation| _ = builder.register(expectation, Role::Declared));
    } else {
        builder.accounts.extend(case.reads_baseline().then_some(Account::Baseline));
        builder.watch_fields(plan, &lowered.arrangement, &tables);
        prefixes = builder.prefixes(plan);
        builder.presence(plan, table);
        builder.judge(plan, table, lowered);
        if case.kind.traits().judges_header && case.written().next().is_none() {
            let scan = &mut plan.scans[table];
            scan.header_flows.push(scan.flows.len() - 1);
        }
    }
    Ok(CasePlan {
        number,
        slots: builder.fillers.len(),
        expectations: builder.expectations,
        accounts: builder.accounts,
        prefixes,
        table,
        tables,
        blocked,
    })
}

fn count(side: Side, condition: Option<Expr>) -> Expr {
    let aggregate =
        Aggregate::named(if condition.is_some() { "count_if" } else { "count" }).expect("these aggregates exist");
    Expr::Aggregate(side, aggregate, condition.into_iter().collect())
}

fn is_positive(count: Expr) -> Expr {
    Expr::Apply(Op::Compare(Comparison::Greater), vec![count, Expr::literal(Value::integer(0))])
}

impl Builder<'_> {
    fn compiler<'c>(&'c self, plan: &'c mut Plan) -> Compiler<'c> {
        Compiler { plan, case: self.index, fillers: &self.fillers, transform: self.transform.clone() }
    }

    fn own_view(&self) -> View {
        if self.case.is_paired() && !self.case.is_multiset() { View::NewFirst } else { View::Own }
    }

    fn judge(&mut self, plan: &mut Plan, table: usize, Lowered { arrangement, expectations }: Lowered) {
        let mut pipe = match &arrangement {
            Arrangement::Groups => return self.overall(plan, table, &expectations),
            Arrangement::Pairs { multiset_key: Some(key), .. } => self.start_multisets(key),
            Arrangement::Sequence(guard) => self.selected_rows(table, guard.as_ref()),
            _ => self.selected_rows(table, None),
        };
        let mut key = Vec::new();
        match &arrangement {
            Arrangement::Sequence(guard) if !self.case.reads_previous() => self.sequence(&mut pipe, guard.as_ref()),
            Arrangement::Repeats(parts) => {
                key = [self.by(&mut pipe), self.own_key(&mut pipe, "unique", parts)].concat()
            }
            Arrangement::Pairs { multiset_key: None, .. } if self.case.filters().next().is_some() => {
                self.count_unpaired(&mut pipe)
            }
            _ => {}
        }
        let tests = expectations
            .iter()
            .map(|expectation| self.test(&mut pipe, expectation, Role::Declared, View::Own))
            .collect();
        let by = self.case.by.iter().map(|by| self.bind_quietly(&mut pipe, &by.expr, self.own_view())).collect();
        let mut check = Check { group: self.group(by), ..self.check(&mut pipe, tests) };
        match arrangement {
            Arrangement::Malformed => plan.scans[table].well_formed.push(Check { key: Vec::new(), ..check }),
            Arrangement::Repeats(_) => {
                check.tests[0].applies = None;
                self.compiler(plan).repeats(pipe.stream, key, check);
            }
            _ => self.compiler(plan).check(pipe.stream, check),
        }
    }

    fn selected_rows(&mut self, table: usize, sequence_guard: Option<&Expectation>) -> Pipe {
        let mut pipe = self.start(table, self.own_view());
        self.narrow(&mut pipe, sequence_guard);
        self.apply_find(&mut pipe);
        pipe
    }

    fn overall(&mut self, plan: &mut Plan, table: usize, expectations: &[Expectation]) {
        let mut pipe = Pipe { wanted: Some(Vec::new()), ..Pipe::scan(table) };
        let mut tests: Vec<Test> = expectations
            .iter()
            .map(|expectation| self.test(&mut pipe, expectation, Role::Declared, View::Own))
            .collect();
        let sides = [Side::Own].into_iter().chain(self.case.folds_baseline().then_some(Side::Baseline));
        let counts = sides
            .map(|side| is_positive(count(side, None)))
            .chain(self.case.is_paired().then(|| is_positive(count(Side::Own, Some(Expr::Fact(Fact::InBaseline))))));
        let has_records = counts
            .reduce(Expr::or)
            .filter(|_| self.case.by.is_empty())
            .map(|any| self.bind(&mut pipe, &any, View::Own));
        for test in &mut tests {
            // An error in any aggregate fails the expectation, even where `or` would pass over it.
            let condition = Expr::call(
                &internal::UNLESS_ERROR,
                test.shown.iter().map(|shown| shown.expr.clone()).chain(test.arguments.pop()).collect(),
            );
            let is_unknown = condition.clone().is(expr::Test::Null);
            test.applies = has_records.clone().map(|has_records| has_records.or(is_unknown.then(Op::Not)));
            test.arguments.push(condition);
        }
        self.check_groups(plan, pipe, None, tests);
    }

    /// Plans the check that `find` finds something, in every group.
    fn presence(&mut self, plan: &mut Plan, table: usize) {
        let Some(Written { expr, text, span }) = &self.case.find else { return };
        let mut rows = self.start(table, self.own_view());
        self.narrow(&mut rows, None);
        // The flow that judges the records reports those that cannot be read, so this one only drops them.
        rows.stream.drop_checks();
        let is_found = Expr::call(&internal::IS_TRUE, vec![expr.clone()]);
        let scope = if self.case.by.is_empty() { "a record" } else { "a record in every group" };
        let expectation =
            Expectation::condition(format!("{scope} with {text}"), span, is_positive(count(Side::Own, Some(is_found))));
        let mut pipe = Pipe { wanted: Some(Vec::new()), ..Pipe::scan(table) };
        let test = self.test(&mut pipe, &expectation, Role::Presence, View::Own);
        self.check_groups(plan, pipe, Some(rows), vec![test]);
    }

    fn check_groups(&mut self, plan: &mut Plan, pipe: Pipe, own_rows: Option<Pipe>, tests: Vec<Test>) {
        let is_aside = own_rows.is_some();
        let (groups, labels) = self.groups(pipe.wanted.unwrap_or_default(), own_rows);
        let check = Check {
            case: self.index,
            tests,
            group: self.group(labels),
            judges_groups: true,
            is_aside,
            ..Check::default()
        };
        self.compiler(plan).check(groups, check);
    }
}
