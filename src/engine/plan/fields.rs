//! The guard against fields that no record has: what to look for, and where.

use super::Plan;
use super::bind::Builder;
use super::probe::Target;
use crate::cases::Arrangement;
use crate::engine::inputs::{BASELINE, OUTPUT};
use crate::engine::ledger::{Account, Level, ProbeNumber, Sought, Watch};
use crate::expr::{Beyond, Expr, Field, Read, Side, Written};
use crate::value::Path;

struct Named {
    read: Read,
    table: usize,
    level: Level,
}

impl Plan {
    fn watch(&mut self, table: usize, path: &Path, level: Level) -> Watch {
        let probes = vec![self.probe(table, path, Target::Anything)];
        Watch { sought: Sought::Field(path.clone()), probes, level, in_each_file: true }
    }

    fn watch_read(&mut self, Named { read, table, level }: &Named) -> Vec<Watch> {
        let mut beyond = |sought, target| Watch {
            sought,
            probes: vec![self.probe(*table, &read.path, target)],
            level: *level,
            in_each_file: false,
        };
        let mut watches: Vec<Watch> = match &read.beyond {
            Beyond::Nothing => Vec::new(),
            Beyond::Json(steps) => vec![beyond(Sought::Field(read.field()), Target::Json(steps.clone()))],
            Beyond::Names(names) => {
                names.iter().map(|name| beyond(Sought::Name(name.clone()), Target::Name(name.clone()))).collect()
            }
            Beyond::Words(names) => {
                names.iter().map(|name| beyond(Sought::Name(name.clone()), Target::Word(name.clone()))).collect()
            }
        };
        watches.extend((!read.path.0.is_empty()).then(|| self.watch(*table, &read.path, *level)));
        watches
    }

    /// Looks for the path and for a column of that name, in any of the tables.
    fn probe_both_spellings(&mut self, tables: &[usize], path: &Path, reads_whole_records: bool) -> Vec<ProbeNumber> {
        let mut probes = Vec::new();
        for spelling in [path.clone(), Path::name(&path.column_name())] {
            let (names, steps) =
                if reads_whole_records { (Path::default(), &spelling.0[..]) } else { spelling.split_names() };
            probes.extend(tables.iter().map(|table| self.probe_from(*table, &names, steps, Target::Anything)));
        }
        probes
    }
}

impl Builder<'_> {
    /// Each field that the case names, once for each table that it is read from.
    fn named_fields(&self) -> Vec<Named> {
        let (case, unit) = (self.case, self.unit.as_ref());
        // The selection also applies to the baseline, and the groups to every table that is folded.
        let baseline = Vec::from_iter(case.folds_baseline().then_some(BASELINE));
        let grouped =
            if unit.is_some() { baseline.clone() } else { [baseline.clone(), self.folded_sources()].concat() };
        let judged = case.order_by.iter().map(|key| &key.written).chain(case.kind.written());
        let mut named = self.name(&case.elements, None, Level::List, &baseline);
        named.extend(self.name(case.filters(), unit, Level::Filter, &baseline));
        named.extend(self.name(&case.by, unit, Level::Judgement, &grouped));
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
    ) -> Vec<Named> {
        let mut named = Vec::new();
        for read in written.into_iter().flat_map(|written| written.expr.reads(unit)) {
            let mut tables = vec![self.context.table_of(self.case, &read.side)];
            tables.extend(also.iter().filter(|_| read.side == Side::Own));
            named.extend(tables.into_iter().map(|table| Named { read: read.clone(), table, level }));
        }
        named
    }

    pub fn folded_sources(&self) -> Vec<usize> {
        let mut tables = Vec::new();
        for written in self.case.written() {
            written.expr.visit(&mut |part| {
                if let Expr::Aggregate(side @ Side::Source(_), ..) = part {
                    tables.push(self.context.table_of(self.case, side));
                }
            });
        }
        tables
    }

    /// Opens an account for each field that the case takes for granted.
    pub fn watch_fields(&mut self, plan: &mut Plan, arrangement: &Arrangement, tables: &[usize]) {
        let named = self.named_fields();
        let tested = named.iter().filter(|field| field.read.is_tested_for_absence);
        let tested: Vec<Path> = tested.map(|field| field.read.field()).collect();
        let is_tested = |field: &Path| tested.iter().any(|path| field.is_within(path));
        let mut watches = Vec::new();
        for field in named.iter().filter(|field| !is_tested(&field.read.field())) {
            watches.extend(plan.watch_read(field));
        }
        watches.extend(self.pairing_keys(plan));
        watches.extend(self.join_keys(plan, &named));
        watches.extend(self.schema_properties(plan));
        match arrangement {
            Arrangement::Malformed => return,
            Arrangement::Pairs { named, .. } => watches.extend(self.compared_fields(plan, named)),
            _ => {}
        }
        watches.extend(self.typed_fields(plan, tables, &is_tested));
        watches.retain(|watch| !self.is_optional(watch));
        self.accounts.extend(watches.into_iter().map(Account::Field));
    }

    fn is_optional(&self, watch: &Watch) -> bool {
        let spec = &self.context.inputs.table(watch.probes[0].table).spec;
        match &watch.sought {
            Sought::Field(path) | Sought::Typed(path) => path.0.is_empty() || spec.is_optional(path),
            Sought::Name(name) => spec.optional.iter().any(|path| path.names().last() == Some(name)),
            // The verdict looks at each of them.
            Sought::Properties(_) | Sought::List => false,
        }
    }

    /// The fields in the options of `unchanged`. Without a prefilter, the case reads whole records anyway.
    fn compared_fields(&self, plan: &mut Plan, paths: &[Path]) -> Vec<Watch> {
        let reads_whole_records = !plan.is_prefiltered(self.index);
        let watch = |path: &Path| Watch {
            sought: Sought::Field(path.clone()),
            probes: plan.probe_both_spellings(&[OUTPUT, BASELINE], path, reads_whole_records),
            level: Level::Judgement,
            in_each_file: false,
        };
        paths.iter().map(watch).collect()
    }

    /// The fields under `types`. The output and the baseline share that setting, so either may have them.
    fn typed_fields(&self, plan: &mut Plan, tables: &[usize], is_tested: &dyn Fn(&Path) -> bool) -> Vec<Watch> {
        let (runs, sources): (Vec<usize>, Vec<usize>) = tables.iter().partition(|table| **table <= BASELINE);
        let mut watches = Vec::new();
        for tables in sources.chunks(1).chain([&runs[..]]).filter(|tables| !tables.is_empty()) {
            let typed = &self.context.inputs.table(tables[0]).spec.read.cells.typed_paths;
            for (path, _) in typed.iter().filter(|(path, _)| !is_tested(path)) {
                let probes = plan.probe_both_spellings(tables, path, false);
                watches.push(Watch {
                    sought: Sought::Typed(path.clone()),
                    probes,
                    level: Level::List,
                    in_each_file: false,
                });
            }
        }
        watches
    }

    fn schema_properties(&self, plan: &mut Plan) -> Option<Watch> {
        let schema = self.case.kind.schema()?;
        let table = self.context.table_of(self.case, &Side::Own);
        let unit = self.unit.clone().unwrap_or_else(|| Read::of_record(Side::Own));
        if schema.judges_only_lists && unit.beyond == Beyond::Nothing {
            let probes = vec![plan.probe(table, &unit.path, Target::List)];
            return Some(Watch { sought: Sought::List, probes, level: Level::Judgement, in_each_file: false });
        }
        let names = Some(schema.properties()).filter(|names| !names.is_empty())?;
        let probes = match &unit.beyond {
            Beyond::Nothing => vec![plan.probe(table, &unit.path, Target::AnyOf(names.to_vec()))],
            _ => names.iter().map(|name| plan.probe(table, &unit.path, Target::Word(name.clone()))).collect(),
        };
        let sought = Sought::Properties(names.iter().map(|name| unit.field().join(&Path::name(name).0)).collect());
        Some(Watch { sought, probes, level: Level::Judgement, in_each_file: true })
    }

    fn pairing_keys(&self, plan: &mut Plan) -> Vec<Watch> {
        let key = self.context.suite.input.key.iter().filter(|_| self.case.is_paired() && !self.case.is_multiset());
        key.flat_map(|path| [OUTPUT, BASELINE].map(|table| plan.watch(table, path, Level::List))).collect()
    }

    fn join_keys(&self, plan: &mut Plan, named: &[Named]) -> Vec<Watch> {
        let is_joined = |side: &Side| {
            let is_field_of_it = |part: &Expr| matches!(part, Expr::Field(field) if field.side == *side);
            matches!(side, Side::Source(_)) && self.case.written().any(|written| written.expr.any(&is_field_of_it))
        };
        let (own, mut watches) = (self.context.table_of(self.case, &Side::Own), Vec::new());
        for table in named.iter().filter(|field| is_joined(&field.read.side)).map(|field| field.table) {
            let key = &self.context.inputs.table(table).spec.key;
            watches.extend(key.iter().map(|path| plan.watch(table, path, Level::List)));
            for path in self.context.joins_on(table) {
                let mut watch = plan.watch(own, path, Level::List);
                if let Some(unit) = &self.unit {
                    let probe = match unit.clone().below(&path.0) {
                        Read { path, beyond: Beyond::Nothing, .. } => plan.probe(own, &path, Target::Anything),
                        _ => plan.probe(own, &unit.path, Target::Word(path.column_name())),
                    };
                    watch.probes.push(probe);
                    watch.in_each_file = false;
                }
                watches.push(watch);
            }
        }
        watches
    }

    /// The prefixes that the case uses, each with a probe for a field of the same name.
    pub fn prefixes(&self, plan: &mut Plan) -> Vec<(String, ProbeNumber)> {
        let mut names = indexmap::IndexSet::new();
        for written in self.case.written() {
            written.expr.visit(&mut |part| match part {
                Expr::Field(Field { side, .. }) | Expr::Aggregate(side, ..) => names.extend(match side {
                    Side::Own => None,
                    Side::Previous => Some("previous"),
                    Side::Baseline => Some("baseline"),
                    Side::Source(name) => Some(name.as_str()),
                }),
                _ => {}
            });
        }
        let table = self.context.table_of(self.case, &Side::Own);
        names
            .into_iter()
            .map(|name| (name.to_owned(), plan.probe(table, &Path::name(name), Target::Anything)))
            .collect()
    }
}
