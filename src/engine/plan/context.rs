//! What all cases are planned against: the suite, the inputs and the params.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::cases::unchanged::ToleratedFields;
use crate::cases::{Lowered, Survey, unchanged};
use crate::engine::inputs::{BASELINE, FIRST_SOURCE, Inputs, OUTPUT, sample};
use crate::engine::recall::Shortage;
use crate::error::{Error, Result};
use crate::expr::{self, Expr, Op, Side};
use crate::suite::{Case, Definition, HISTORY, Origin, Source};
use crate::value::key::KeyType;
use crate::value::{Number, Path, Types, Value};

/// A param's value, as it was given or as the suite has its default.
#[derive(Default)]
struct ParamValue<'p> {
    text: &'p str,
    /// A quoted default is text, whatever it looks like.
    is_quoted: bool,
}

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
    pub fn tables_of(&self, case: &Case) -> Vec<usize> {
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
            let recall = self.inputs.recall.as_ref().filter(|recall| recall.seeks_baseline);
            let cause = recall.map(|_| ", and the history has no output that passed and is still there");
            return Some(format!("it needs a baseline{}; give one with --baseline", cause.unwrap_or_default()));
        };
        let Source { name, origin, .. } = &self.suite.sources[source];
        if matches!(origin, Origin::History) {
            return Some("it needs the earlier runs; name their folder with --history".into());
        }
        Some(format!("it needs the source {name}; give it with --source {name}=PATH"))
    }

    pub fn too_few_runs(&self, case: &Case) -> Option<Shortage> {
        let window = self.suite.history.filter(|_| case.reads_source(HISTORY))?;
        self.inputs.recall.as_ref()?.shortage(&case.fields_of_history(), window.at_least)
    }

    fn missing_param(&self, case: &Case) -> Option<String> {
        let name = case.params().into_iter().find(|name| self.param_value(name).is_none())?;
        Some(format!("it needs the param {name}; give it with --param {name}=VALUE"))
    }

    pub fn with_params(&self, options: &unchanged::Options, case: &Case) -> Result<unchanged::Options> {
        let options = options.with_params(|name| self.param_value(name).map(|value| value.text.to_owned()));
        options.ok_or_else(|| Error::Usage(format!("a param that the case {} uses as a tolerance is not one", case.id)))
    }

    /// The fields that may differ, if the case holds every record against its pair and does nothing else.
    pub fn plain_comparison(&self, case: &Case) -> Result<Option<ToleratedFields>> {
        let Some(options) = case.kind.comparison() else { return Ok(None) };
        let is_plain = !options.any_order && options.has_plain_paths() && options.keeps_keys(&self.suite.input.key);
        if !is_plain || case.written().next().is_some() || self.lack(case).is_some() {
            return Ok(None);
        }
        Ok(Some(ToleratedFields::new(&self.with_params(options, case)?, &self.survey)))
    }

    pub fn lower(&self, case: &Case, is_blocked: bool) -> Result<Lowered> {
        match case.kind.comparison() {
            Some(options) if !is_blocked => Ok(self.with_params(options, case)?.lower(&self.survey)),
            _ => Ok(case.kind.lower(&self.survey)),
        }
    }

    /// The types that a field seems to have. The ledger holds that against those which it turns out to have.
    pub fn types_of_field(&self, table: usize, path: &Path) -> Types {
        let mut sampled = self.sampled_types.borrow_mut();
        *sampled.entry((table, path.clone())).or_insert_with(|| sample::types(self.inputs, table, path))
    }

    /// The types of one part of the key that pairs the output with the baseline, by its path on each side.
    pub fn types_of_pair_key(&self, new: &Path, old: &Path) -> Types {
        self.types_of_field(OUTPUT, new) | self.types_of_field(BASELINE, old)
    }

    /// Whether the output and the baseline pair by their keys' values just as they are read.
    pub fn pairs_keys_as_read(&self) -> bool {
        self.suite
            .input
            .key
            .iter()
            .all(|path| KeyType::for_types(self.types_of_pair_key(path, path)) == KeyType::Untyped)
    }
}
