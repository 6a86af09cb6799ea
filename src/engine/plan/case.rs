//! Plans one case, from its kind's arrangement and the keys around it.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::bind::{Builder, Pipe, View};
use super::compile::Compiler;
use super::fields::CaseFields;
use super::{CasePlan, Check, Plan, Role, Test};
use crate::cases::unchanged::ToleratedFields;
use crate::cases::{Arrangement, Expectation, Lowered, Survey, unchanged};
use crate::engine::inputs::{BASELINE, FIRST_SOURCE, Inputs, OUTPUT};
use crate::engine::ledger::Account;
use crate::error::{Error, Result};
use crate::expr::{self, Comparison, Expr, Fact, Op, Side, Written, internal};
use crate::fold::Aggregate;
use crate::suite::{Case, Definition};
use crate::value::{Number, Path, Types, Value};

/// A param's value, as it was given or as the suite has its default.
#[derive(Default)]
struct ParamValue<'p> {
    text: &'p str,
    /// A quoted default is text, whatever it looks like.
    is_quoted: bool,
}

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

    /// The source with this name, or else the output.
    fn table_named(&self, name: Option<&String>) -> usize {
        match self.suite.sources.iter().position(|source| Some(&source.name) == name) {
            Some(source) => FIRST_SOURCE + source,
            None => OUTPUT,
        }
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

    fn param_value(&self, name: &str) -> Option<ParamValue<'c>> {
        let param = self.suite.params.iter().find(|param| param.name == name)?;
        match self.inputs.params.get(name) {
            Some(given) => Some(ParamValue { text: given, is_quoted: false }),
            None => Some(ParamValue { text: param.default.as_deref()?, is_quoted: param.is_quoted }),
        }
    }

    pub fn param(&self, name: &str) -> Expr {
        let ParamValue { text, is_quoted } = self.param_value(name).unwrap_or_default();
        if is_quoted {
            return Expr::literal(Value::Text(text));
        }

        let percentage = text.trim().strip_suffix('%').and_then(|digits| Number::parse(digits.trim()));
        match percentage {
            Some(percentage) => Expr::literal(Value::Number(percentage)).then(Op::Percent),
            None => Expr::literal(Value::Cell(text)),
        }
    }

    /// Every table that the case reads.
    fn tables_of(&self, case: &Case) -> Vec<usize> {
        let mut tables = BTreeSet::from([self.table_of(case, &Side::Own)]);
        if case.reads_baseline() {
            tables.insert(BASELINE);
        }
        for written in case.written() {
            written.expr.visit(&mut |part| {
                if let Expr::Field(expr::Field { side, .. }) | Expr::Aggregate(side, ..) = part {
                    tables.insert(self.table_of(case, side));
                }
            });
        }
        tables.into_iter().collect()
    }

    /// The sources that the case takes aggregates of.
    pub fn folded_sources(&self, case: &Case) -> Vec<usize> {
        let mut tables = Vec::new();
        for written in case.written() {
            written.expr.visit(&mut |part| {
                if let Expr::Aggregate(side @ Side::Source(_), ..) = part {
                    tables.push(self.table_of(case, side));
                }
            });
        }
        tables
    }

    /// What the case needs and was not given.
    pub fn lack(&self, case: &Case) -> Option<String> {
        self.missing_table(case).or_else(|| self.missing_param(case))
    }

    fn missing_table(&self, case: &Case) -> Option<String> {
        let table = self.tables_of(case).into_iter().find(|table| self.inputs.tables[*table].is_none())?;
        let Some(source) = table.checked_sub(FIRST_SOURCE) else {
            return Some("it needs a baseline; give one with --baseline".into());
        };
        let name = &self.suite.sources[source].name;
        Some(format!("it needs the source {name}; give it with --source {name}=PATH"))
    }

    fn missing_param(&self, case: &Case) -> Option<String> {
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

        let name = params.into_iter().find(|name| self.param_value(name).is_none())?;
        Some(format!("it needs the param {name}; give it with --param {name}=VALUE"))
    }

    pub fn with_params(&self, options: &unchanged::Options, case: &Case) -> Result<unchanged::Options> {
        let options = options.with_params(|name| self.param_value(name).map(|value| value.text.to_owned()));
        options.ok_or_else(|| Error::Usage(format!("a param that the case {} uses as a tolerance is not one", case.id)))
    }

    /// The fields that may differ, if the case holds every record against its pair and does nothing else.
    pub fn plain_comparison(&self, case: &Case) -> Result<Option<ToleratedFields>> {
        let Some(options) = case.kind.comparison() else { return Ok(None) };
        if options.any_order || case.written().next().is_some() || self.lack(case).is_some() {
            return Ok(None);
        }
        Ok(Some(ToleratedFields::new(&self.with_params(options, case)?, &self.survey)))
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
    let blocked = context.lack(case);
    let table = context.table_of(case, &Side::Own);
    let lowered = context.lower(case, blocked.is_some())?;

    let mut builder = Builder::new(context, case, plan.cases.len());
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

        let fields = CaseFields { context, case, index: builder.index, unit: builder.unit.as_ref() };
        let required = fields.required(plan, &lowered.arrangement, &tables);
        prefixes = fields.prefixes(plan);
        builder.accounts.extend(required.into_iter().map(Account::Field));
        builder.presence(plan, table);
        builder.judge(plan, table, lowered);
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
    })
}

fn count(side: Side, condition: Option<Expr>) -> Expr {
    let name = if condition.is_some() { "count_if" } else { "count" };
    let aggregate = Aggregate::named(name).expect("these aggregates exist");
    Expr::Aggregate(side, aggregate, condition.into_iter().collect())
}

fn is_positive(count: Expr) -> Expr {
    Expr::Apply(Op::Compare(Comparison::Greater), vec![count, Expr::literal(Value::integer(0))])
}

impl Builder<'_> {
    fn compiler<'c>(&'c self, plan: &'c mut Plan) -> Compiler<'c> {
        Compiler { plan, case: self.index, slot_sources: &self.slot_sources, transform: self.transform.clone() }
    }

    fn own_view(&self) -> View {
        if self.case.is_paired() && !self.case.is_multiset() { View::NewFirst } else { View::Own }
    }

    /// Arranges the rows as the case's kind asks, and plans the check of its expectations on them.
    fn judge(&mut self, plan: &mut Plan, table: usize, Lowered { arrangement, expectations }: Lowered) {
        let mut pipe = match &arrangement {
            Arrangement::Groups => return self.overall(plan, table, &expectations),
            Arrangement::Pairs { multiset_key: Some(key), .. } => self.start_multisets(key),
            Arrangement::Sequence(guard) => self.selected_rows(table, guard.as_ref()),
            Arrangement::Records
            | Arrangement::Repeats(_)
            | Arrangement::Pairs { multiset_key: None, .. }
            | Arrangement::Malformed => self.selected_rows(table, None),
        };

        let mut key = Vec::new();
        match &arrangement {
            Arrangement::Sequence(guard) if !self.case.reads_previous() => self.sequence(&mut pipe, guard.as_ref()),
            Arrangement::Repeats(parts) => {
                key = self.by(&mut pipe);
                key.extend(self.own_key(&mut pipe, "unique", parts));
            }
            Arrangement::Pairs { multiset_key: None, .. } if self.case.filters().next().is_some() => {
                self.count_unpaired(&mut pipe)
            }
            _ => {}
        }

        let tests = self.declared_tests(&mut pipe, &expectations);
        let mut by = Vec::new();
        for part in &self.case.by {
            by.push(self.bind_quietly(&mut pipe, &part.expr, self.own_view()));
        }
        let mut check = Check { group: self.group(by), ..self.check(&mut pipe, tests) };

        match arrangement {
            Arrangement::Malformed => plan.scans[table].well_formed.push(Check { key: Vec::new(), ..check }),
            Arrangement::Repeats(_) => {
                check.tests[0].applies = None;
                self.compiler(plan).repeats(pipe.stream, key, check);
            }
            Arrangement::Records | Arrangement::Groups | Arrangement::Sequence(_) | Arrangement::Pairs { .. } => {
                self.compiler(plan).check(pipe.stream, check)
            }
        }
    }

    fn selected_rows(&mut self, table: usize, sequence_guard: Option<&Expectation>) -> Pipe {
        let mut pipe = self.start(table, self.own_view());
        self.narrow(&mut pipe, sequence_guard);
        self.apply_find(&mut pipe);
        pipe
    }

    fn declared_tests(&mut self, pipe: &mut Pipe, expectations: &[Expectation]) -> Vec<Test> {
        let mut tests = Vec::new();
        for expectation in expectations {
            tests.push(self.test(pipe, expectation, Role::Declared, View::Own));
        }
        tests
    }

    /// The condition that any side which the case folds has records.
    fn has_records(&self) -> Expr {
        let mut condition = is_positive(count(Side::Own, None));
        if self.case.folds_baseline() {
            condition = condition.or(is_positive(count(Side::Baseline, None)));
        }
        if self.case.is_paired() {
            condition = condition.or(is_positive(count(Side::Own, Some(Expr::Fact(Fact::InBaseline)))));
        }
        condition
    }

    fn overall(&mut self, plan: &mut Plan, table: usize, expectations: &[Expectation]) {
        let mut pipe = Pipe { wanted: Some(Vec::new()), ..Pipe::scan(table) };
        let mut tests = self.declared_tests(&mut pipe, expectations);

        // With `by`, a group is there only if it has records.
        let mut has_records = None;
        if self.case.by.is_empty() {
            has_records = Some(self.bind(&mut pipe, &self.has_records(), View::Own));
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
