//! The guard against fields that no record has: what to look for, and where.

use super::Plan;
use super::context::Context;
use super::probe::{self, Target};
use crate::cases::Arrangement;
use crate::cases::unchanged::NamedField;
use crate::engine::inputs::{BASELINE, OUTPUT};
use crate::engine::ledger::{Level, ProbeNumber, RequiredField, Sought};
use crate::expr::{Beyond, Expr, Field, Read, Side, Written};
use crate::suite::Case;
use crate::value::Path;

/// A field that a case names, and a table that it is read from.
struct FieldUse {
    read: Read,
    table: usize,
    level: Level,
}

fn required_field(plan: &mut Plan, table: usize, path: &Path, level: Level) -> RequiredField {
    let probes = vec![probe::add(plan, table, path, Target::Anything)];
    RequiredField { sought: Sought::Field(path.clone()), probes, level, in_each_file: true }
}

/// What must be present for a read to find anything: what it looks for inside the field, and the field.
fn required_by_read(plan: &mut Plan, FieldUse { read, table, level }: &FieldUse) -> Vec<RequiredField> {
    let mut required = Vec::new();
    let mut require_inside = |sought, target| {
        let probes = vec![probe::add(plan, *table, &read.path, target)];
        required.push(RequiredField { sought, probes, level: *level, in_each_file: false });
    };
    match &read.beyond {
        Beyond::Nothing => {}
        Beyond::Json(steps) => require_inside(Sought::Field(read.field()), Target::Json(steps.clone())),
        Beyond::Names(names) => {
            for name in names {
                require_inside(Sought::Name(name.clone()), Target::Name(name.clone()));
            }
        }
        Beyond::Words(names) => {
            for name in names {
                require_inside(Sought::Name(name.clone()), Target::Word(name.clone()));
            }
        }
    }

    if !read.path.0.is_empty() {
        required.push(required_field(plan, *table, &read.path, *level));
    }
    required
}

/// Looks for the path and for a column of that name, in any of the tables.
fn probe_both_spellings(plan: &mut Plan, tables: &[usize], path: &Path, reads_whole_records: bool) -> Vec<ProbeNumber> {
    let mut probes = Vec::new();
    for spelling in [path.clone(), Path::name(&path.column_name())] {
        let (names, steps) =
            if reads_whole_records { (Path::default(), &spelling.0[..]) } else { spelling.split_names() };
        for table in tables {
            probes.push(probe::add_from(plan, *table, &names, steps, Target::Anything));
        }
    }
    probes
}

fn prefix_of(side: &Side) -> Option<&str> {
    match side {
        Side::Own => None,
        Side::Previous => Some("previous"),
        Side::Baseline => Some("baseline"),
        Side::Source(name) => Some(name),
    }
}

/// Finds the fields that one case takes for granted, and adds the probes for them to the scans.
pub struct CaseFields<'c> {
    pub context: &'c Context<'c>,
    pub case: &'c Case,
    /// The case's number in the plan.
    pub index: usize,
    /// Where the elements of `for` are.
    pub unit: Option<&'c Read>,
}

impl CaseFields<'_> {
    /// Each field that the case names, once for each table that it is read from.
    fn named_fields(&self) -> Vec<FieldUse> {
        let case = self.case;
        let unit = self.unit;
        // The selection also applies to the baseline, and the groups to every table that is folded.
        let baseline = if case.folds_baseline() { vec![BASELINE] } else { Vec::new() };
        let mut grouped = baseline.clone();
        if unit.is_none() {
            grouped.extend(self.context.folded_sources(self.case));
        }
        let judged = case.order_by.iter().map(|key| &key.written).chain(case.kind.written());
        let mut named = self.name(&case.elements, None, Level::List, &baseline);
        named.extend(self.name(case.filters(), unit, Level::Filter, &baseline));
        named.extend(self.name(case.grouping(), unit, Level::Judgement, &grouped));
        named.extend(self.name(judged, unit, Level::Judgement, &[]));
        named
    }

    /// `also` are the tables besides the case's own from which plain fields are read.
    fn name<'w>(
        &self,
        written: impl IntoIterator<Item = &'w Written>,
        unit: Option<&Read>,
        level: Level,
        also: &[usize],
    ) -> Vec<FieldUse> {
        let mut named = Vec::new();
        for read in written.into_iter().flat_map(|written| written.expr.reads(unit)) {
            let mut tables = vec![self.context.table_of(self.case, &read.side)];
            if read.side == Side::Own {
                tables.extend(also);
            }
            for table in tables {
                let path = if table == BASELINE { self.case.old_path(&read.path) } else { read.path.clone() };
                named.push(FieldUse { read: Read { path, ..read.clone() }, table, level });
            }
        }
        named
    }

    /// Each field that some record must have.
    pub fn required(&self, plan: &mut Plan, arrangement: &Arrangement, tables: &[usize]) -> Vec<RequiredField> {
        let named = self.named_fields();
        let tested = named.iter().filter(|field| field.read.is_tested_for_absence);
        let tested: Vec<Path> = tested.map(|field| field.read.field()).collect();
        let is_tested = |field: &Path| tested.iter().any(|path| field.is_within(path));
        let mut required = Vec::new();
        for field in named.iter().filter(|field| !is_tested(&field.read.field())) {
            required.extend(required_by_read(plan, field));
        }
        required.extend(self.pairing_keys(plan));
        required.extend(self.join_keys(plan, &named));
        required.extend(self.schema_properties(plan));
        match arrangement {
            Arrangement::Malformed => return Vec::new(),
            Arrangement::Pairs { named, .. } => required.extend(self.compared_fields(plan, named)),
            Arrangement::Records
            | Arrangement::Groups
            | Arrangement::Shapes
            | Arrangement::Repeats(_)
            | Arrangement::Sequence(_) => {}
        }
        required.extend(self.typed_fields(plan, tables, &is_tested));

        required.retain(|field| !self.is_optional(field));
        required
    }

    fn is_optional(&self, field: &RequiredField) -> bool {
        let spec = &self.context.inputs.table(field.probes[0].table).spec;
        match &field.sought {
            Sought::Field(path) | Sought::Typed(path) => path.0.is_empty() || spec.is_optional(path),
            Sought::Name(name) => spec.optional.iter().any(|path| path.names().last() == Some(name)),
            // The verdict looks at each of them.
            Sought::Properties(_) | Sought::List => false,
        }
    }

    /// The fields in the options of `unchanged`. Without a prefilter, the case reads whole records anyway.
    fn compared_fields(&self, plan: &mut Plan, fields: &[NamedField]) -> Vec<RequiredField> {
        let reads_whole_records = !plan.prefilter.as_ref().is_some_and(|prefilter| prefilter.serves(self.index));
        let mut required = Vec::new();
        for NamedField { path, is_anywhere, search, is_of_baseline } in fields {
            let sought = if *is_anywhere { Sought::Name(path.column_name()) } else { Sought::Field(path.clone()) };
            let tables = if *is_of_baseline { &[BASELINE][..] } else { &[OUTPUT, BASELINE] };
            let probes = match search {
                None => probe_both_spellings(plan, tables, path, reads_whole_records),
                Some(search) => {
                    let in_table =
                        |table: &usize| probe::add(plan, *table, &Path::default(), Target::Searched(search.clone()));
                    tables.iter().map(in_table).collect()
                }
            };
            required.push(RequiredField { sought, probes, level: Level::Judgement, in_each_file: false });
        }
        required
    }

    /// The fields under `types`. The output and the baseline share that setting, so either may have them.
    fn typed_fields(&self, plan: &mut Plan, tables: &[usize], is_tested: &dyn Fn(&Path) -> bool) -> Vec<RequiredField> {
        let (runs, sources): (Vec<usize>, Vec<usize>) = tables.iter().partition(|table| **table <= BASELINE);
        let mut required = Vec::new();
        for tables in sources.chunks(1).chain([&runs[..]]).filter(|tables| !tables.is_empty()) {
            let typed = &self.context.inputs.table(tables[0]).spec.read.cells.typed_paths;
            for (path, _) in typed.iter().filter(|(path, _)| !is_tested(path)) {
                let probes = probe_both_spellings(plan, tables, path, false);
                required.push(RequiredField {
                    sought: Sought::Typed(path.clone()),
                    probes,
                    level: Level::List,
                    in_each_file: false,
                });
            }
        }
        required
    }

    fn schema_properties(&self, plan: &mut Plan) -> Option<RequiredField> {
        let schema = self.case.kind.schema()?;
        let table = self.context.table_of(self.case, &Side::Own);
        let unit = self.unit.cloned().unwrap_or_else(|| Read::of_record(Side::Own));
        if schema.judges_only_lists && unit.beyond == Beyond::Nothing {
            let probes = vec![probe::add(plan, table, &unit.path, Target::List)];
            return Some(RequiredField { sought: Sought::List, probes, level: Level::Judgement, in_each_file: false });
        }

        let names = schema.properties();
        if names.is_empty() {
            return None;
        }
        let probes = match &unit.beyond {
            Beyond::Nothing => vec![probe::add(plan, table, &unit.path, Target::AnyOf(names.to_vec()))],
            Beyond::Json(_) | Beyond::Names(_) | Beyond::Words(_) => {
                names.iter().map(|name| probe::add(plan, table, &unit.path, Target::Word(name.clone()))).collect()
            }
        };
        let sought = Sought::Properties(names.iter().map(|name| unit.field().join(&Path::name(name).0)).collect());
        Some(RequiredField { sought, probes, level: Level::Judgement, in_each_file: true })
    }

    fn pairing_keys(&self, plan: &mut Plan) -> Vec<RequiredField> {
        if !self.case.is_paired() || self.case.is_multiset() {
            return Vec::new();
        }
        let mut required = Vec::new();
        for path in &self.context.suite.input.key {
            required.push(required_field(plan, OUTPUT, path, Level::List));
            required.push(required_field(plan, BASELINE, &self.case.old_path(path), Level::List));
        }
        required
    }

    fn join_keys(&self, plan: &mut Plan, named: &[FieldUse]) -> Vec<RequiredField> {
        let is_joined = |side: &Side| {
            let is_field_of_it = |part: &Expr| matches!(part, Expr::Field(field) if field.side == *side);
            matches!(side, Side::Source(_)) && self.case.written().any(|written| written.expr.any(&is_field_of_it))
        };
        let own = self.context.table_of(self.case, &Side::Own);
        let mut required = Vec::new();
        for table in named.iter().filter(|field| is_joined(&field.read.side)).map(|field| field.table) {
            let key = &self.context.inputs.table(table).spec.key;
            for path in key {
                required.push(required_field(plan, table, path, Level::List));
            }
            for path in self.context.joins_on(table) {
                let mut field = required_field(plan, own, path, Level::List);
                // Under `for`, the element may have the field in place of the record.
                if let Some(unit) = self.unit {
                    let probe = match unit.clone().below(&path.0) {
                        Read { path, beyond: Beyond::Nothing, .. } => probe::add(plan, own, &path, Target::Anything),
                        _ => probe::add(plan, own, &unit.path, Target::Word(path.column_name())),
                    };
                    field.probes.push(probe);
                    field.in_each_file = false;
                }
                required.push(field);
            }
        }
        required
    }

    /// The prefixes that the case uses, each with a probe for a field of the same name.
    pub fn prefixes(&self, plan: &mut Plan) -> Vec<(String, ProbeNumber)> {
        let mut names = indexmap::IndexSet::new();
        for written in self.case.written() {
            written.expr.visit(&mut |part| {
                if let Expr::Field(Field { side, .. }) | Expr::Aggregate(side, ..) = part {
                    names.extend(prefix_of(side));
                }
            });
        }

        let table = self.context.table_of(self.case, &Side::Own);
        let mut prefixes = Vec::new();
        for name in names {
            let probe = probe::add(plan, table, &Path::name(name), Target::Anything);
            prefixes.push((name.to_owned(), probe));
        }
        for gauge in self.context.suite.gauges.iter().filter(|gauge| !gauge.is_of_baseline) {
            let field = Path::name("overall").join(&Path::name(&gauge.metric).0);
            let label = field.to_string();
            if self.case.written().any(|written| written.expr.any(&|part| part.label() == Some(&label))) {
                prefixes.push(("overall".to_owned(), probe::add(plan, table, &field, Target::Anything)));
            }
        }
        prefixes
    }
}
