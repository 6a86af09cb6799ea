//! The guard against fields that no record has: what to look for, and where.

use super::Plan;
use super::bind::Builder;
use crate::cases::{Arrangement, Kind};
use crate::engine::inputs::{BASELINE, Inputs, OUTPUT};
use crate::expr::{Expr, Field, Read, Side, Written};
use crate::value::{Path, Step};

/// Looks for a path in a table: the projection's column, and the steps from there.
pub struct Probe {
    pub number: usize,
    pub column: usize,
    pub steps: Vec<Step>,
}

/// How far rows must have come for a field to matter.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    List,
    Filter,
    Judgement,
}

/// A field that some record must have. Any of the probes will do.
pub struct Watch {
    pub path: Path,
    pub tables: Vec<usize>,
    pub probes: Vec<usize>,
    pub level: Level,
}

struct Named {
    read: Read,
    table: usize,
    level: Level,
}

impl Plan {
    fn probe(&mut self, table: usize, names: &Path, steps: &[Step]) -> usize {
        let scan = &mut self.scans[table];
        let column = scan.projection.add(names);
        let known =
            scan.probes.iter().find(|probe| probe.column == column && probe.steps == steps).map(|probe| probe.number);
        known.unwrap_or_else(|| {
            scan.probes.push(Probe { number: self.probes, column, steps: steps.to_vec() });
            self.probes += 1;
            self.probes - 1
        })
    }

    fn probe_path(&mut self, table: usize, path: &Path) -> usize {
        let (names, steps) = path.split_names();
        self.probe(table, &names, steps)
    }

    fn watch(&mut self, table: usize, path: &Path, level: Level) -> Watch {
        Watch { path: path.clone(), tables: vec![table], probes: vec![self.probe_path(table, path)], level }
    }

    /// Looks for the path and for a column of that name. Without a sieve, the case reads whole records anyway.
    fn watch_either_side(&mut self, path: &Path, case: usize) -> Watch {
        let (tables, mut probes) = (vec![OUTPUT, BASELINE], Vec::new());
        for spelling in [path.clone(), Path::name(&path.column_name())] {
            let (names, steps) =
                if self.is_sieved(case) { spelling.split_names() } else { (Path::default(), &spelling.0[..]) };
            probes.extend(tables.iter().map(|table| self.probe(*table, &names, steps)));
        }
        Watch { path: path.clone(), tables, probes, level: Level::Judgement }
    }

    pub(super) fn watch_redacted(&mut self, inputs: &Inputs) {
        for (number, table) in inputs.tables.iter().enumerate().filter(|(number, _)| *number != BASELINE) {
            for path in table.iter().flat_map(|table| &table.spec.redact) {
                let probe = self.probe_path(number, path);
                self.redacted.push((path.clone(), probe));
            }
        }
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

    fn folded_sources(&self) -> Vec<usize> {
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

    pub fn watches(&self, plan: &mut Plan, arrangement: &Arrangement) -> Vec<Watch> {
        let named = self.named_fields();
        let tested: Vec<&Path> =
            named.iter().filter(|field| field.read.is_tested_for_absence).map(|field| &field.read.path).collect();
        let required = named.iter().filter(|field| !tested.iter().any(|path| field.read.path.is_within(path)));
        let mut watches: Vec<Watch> =
            required.map(|field| plan.watch(field.table, &field.read.path, field.level)).collect();
        watches.extend(self.pairing_keys(plan));
        watches.extend(self.join_keys(plan, &named));
        if let Arrangement::Pairs { named, .. } = arrangement {
            watches.extend(named.iter().map(|path| plan.watch_either_side(path, self.index)));
        }
        watches.retain(|watch| {
            let optional = &self.context.inputs.table(watch.tables[0]).spec.optional;
            !watch.path.0.is_empty() && !optional.iter().any(|path| watch.path.is_within(path))
        });
        watches
    }

    fn pairing_keys(&self, plan: &mut Plan) -> Vec<Watch> {
        let is_multiset = matches!(&self.case.kind, Kind::Unchanged(options) if options.any_order);
        let key = self.context.suite.input.key.iter().filter(|_| self.case.is_paired() && !is_multiset);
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
                watch.probes.extend(self.unit.as_ref().map(|unit| plan.probe_path(own, &unit.path.join(&path.0))));
                watches.push(watch);
            }
        }
        watches
    }

    /// The prefixes that the case uses, each with a probe for a field of the same name.
    pub fn prefixes(&self, plan: &mut Plan) -> Vec<(String, usize)> {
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
        names.into_iter().map(|name| (name.to_owned(), plan.probe_path(table, &Path::name(name)))).collect()
    }
}
