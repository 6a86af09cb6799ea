//! Plans one case, from its kind's arrangement and the keys around it.

use std::sync::Arc;

use super::bind::{Builder, Pipe, View};
use super::compile::Compiler;
use super::{CasePlan, Check, Plan, Role, Test};
use crate::cases::{Arrangement, Expectation, Kind, Lowered, Survey, unchanged};
use crate::engine::inputs::{BASELINE, FIRST_SOURCE, Inputs, OUTPUT};
use crate::error::{Error, Result};
use crate::expr::{self, Comparison, Expr, Fact, Op, Side, Written, internal};
use crate::fold::Aggregate;
use crate::report::Redaction;
use crate::suite::{Case, Definition, Origin};
use crate::value::{Number, Path, Value};

/// What all cases are planned against.
pub struct Context<'c> {
    pub suite: &'c Definition,
    pub inputs: &'c Inputs,
    pub file_names: Arc<[String]>,
    pub hides_folders: bool,
    pub survey: Survey,
    /// For tables, and for views, whose paths start elsewhere in the same document.
    redactions: [Redaction; 2],
}

impl<'c> Context<'c> {
    pub fn new(suite: &'c Definition, inputs: &'c Inputs, survey: Survey) -> Self {
        let paths: Vec<Path> = suite.redacted_paths().cloned().collect();
        let redactions = [false, !paths.is_empty()].map(|everything| Redaction { paths: paths.clone(), everything });
        let file_names = inputs.files.iter().map(|file| file.data.name.clone()).collect();
        let hides_folders = inputs.files.iter().any(|file| file.shown != file.data.name);
        Context { suite, inputs, file_names, hides_folders, survey, redactions }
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

    pub fn redaction(&self, table: usize) -> &Redaction {
        let is_view = |source: &crate::suite::Source| matches!(source.origin, Origin::View);
        let shares_a_document = match table.checked_sub(FIRST_SOURCE) {
            Some(source) => is_view(&self.suite.sources[source]),
            None => self.suite.sources.iter().any(|source| is_view(source) && !source.spec.redact.is_empty()),
        };
        &self.redactions[usize::from(shares_a_document)]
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

    /// What the case needs and was not given.
    pub fn lack(&self, case: &Case) -> Option<String> {
        let (mut sides, mut params) = (vec![Side::Own], Vec::new());
        sides.extend((case.is_paired() || case.folds_baseline()).then_some(Side::Baseline));
        for written in case.written() {
            written.expr.visit(&mut |part| match part {
                Expr::Param(name) => params.push(name.as_str()),
                Expr::Field(expr::Field { side, .. }) | Expr::Aggregate(side, ..) => sides.push(side.clone()),
                _ => {}
            });
        }
        if let Kind::Unchanged(options) = &case.kind {
            params.extend(options.params());
        }
        let absent =
            sides.iter().map(|side| self.table_of(case, side)).find(|table| self.inputs.tables[*table].is_none());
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
        match &case.kind {
            Kind::Unchanged(options) if !is_blocked => Ok(self.with_params(options, case)?.lower(&self.survey)),
            kind => Ok(kind.lower(&self.survey)),
        }
    }
}

pub fn plan(plan: &mut Plan, context: &Context<'_>, number: usize) -> Result<CasePlan> {
    let case = &context.suite.cases[number];
    let (blocked, table) = (context.lack(case), context.table_of(case, &Side::Own));
    let lowered = context.lower(case, blocked.is_some())?;
    let mut builder = Builder::new(context, case, plan.cases.len());
    let (mut watches, mut prefixes) = (Vec::new(), Vec::new());
    if blocked.is_some() {
        lowered.expectations.iter().for_each(|expectation| _ = builder.register(expectation, Role::Declared));
    } else {
        (watches, prefixes) = (builder.watches(plan, &lowered.arrangement), builder.prefixes(plan));
        builder.presence(plan, table);
        builder.judge(plan, table, lowered);
        if matches!(case.kind, Kind::Fields(_)) && case.written().next().is_none() {
            let scan = &mut plan.scans[table];
            scan.header_flows.push(scan.flows.len() - 1);
        }
    }
    Ok(CasePlan {
        number,
        slots: builder.fillers.len(),
        expectations: builder.expectations,
        watches,
        prefixes,
        table,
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
        if self.case.is_paired() { View::NewFirst } else { View::Own }
    }

    fn judge(&mut self, plan: &mut Plan, table: usize, Lowered { arrangement, expectations }: Lowered) {
        let (multiset_key, guard) = match &arrangement {
            Arrangement::Groups => return self.overall(plan, table, &expectations),
            Arrangement::Pairs { multiset_key, .. } => (multiset_key.as_ref(), None),
            Arrangement::Sequence(guard) => (None, guard.as_ref()),
            _ => (None, None),
        };
        let mut pipe = self.start(table, self.own_view(), multiset_key);
        self.narrow(&mut pipe, guard);
        self.apply_find(&mut pipe);
        match (&arrangement, &self.case.kind) {
            (Arrangement::Sequence(_), _) if !self.case.reads_previous() => self.sequence(&mut pipe, guard),
            (_, Kind::Unique(keys)) => [("by", &self.case.by), ("unique", keys)]
                .into_iter()
                .for_each(|(word, parts)| self.refuse_errors(&mut pipe, word, parts)),
            _ => {}
        }
        let tests = expectations
            .iter()
            .map(|expectation| self.test(&mut pipe, expectation, Role::Declared, View::Own))
            .collect();
        let by = self.by(&mut pipe);
        let mut check = Check { group: self.group(by.clone()), ..self.check(&mut pipe, tests) };
        match arrangement {
            Arrangement::Malformed => plan.scans[table].well_formed.push(Check { key: Vec::new(), ..check }),
            Arrangement::Repeats(parts) => {
                let parts = parts.iter().map(|part| self.bind_quietly(&mut pipe, part, View::Own));
                let key = by.into_iter().chain(parts).collect();
                check.tests[0].applies = None;
                self.compiler(plan).repeats(pipe.stream, key, check);
            }
            _ => self.compiler(plan).check(pipe.stream, check),
        }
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
            let is_unknown = condition.clone().then(Op::Is { test: expr::Test::Null, negated: false });
            test.applies = has_records.clone().map(|has_records| has_records.or(is_unknown.then(Op::Not)));
            test.arguments.push(condition);
        }
        self.check_groups(plan, pipe, None, tests);
    }

    /// Plans the check that `find` finds something, in every group.
    fn presence(&mut self, plan: &mut Plan, table: usize) {
        let Some(Written { expr, text, span }) = &self.case.find else { return };
        let mut rows = self.start(table, self.own_view(), None);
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
