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

    pub(super) fn watch_redacted(&mut self, inputs: &Inputs) {
        for (number, table) in inputs.tables.iter().enumerate().filter(|(number, _)| *number != BASELINE) {
            for path in table.iter().flat_map(|table| &table.spec.redact) {
                let probe = self.probe_path(number, path);
                self.redacted.push((path.clone(), vec![probe]));
            }
        }
    }
}

impl Builder<'_> {
    /// Each field that the case names, with the table that it is read from and its level.
    fn named_fields(&self) -> Vec<(Read, usize, Level)> {
        let (case, mut named) = (self.case, Vec::new());
        let mut add = |written: &Written, unit: Option<&Read>, level, also: &[usize]| {
            for read in written.expr.reads(unit) {
                let also = also.iter().copied().filter(|_| read.side == Side::Own);
                named.extend(
                    [self.context.table_of(case, &read.side)]
                        .into_iter()
                        .chain(also)
                        .map(|table| (read.clone(), table, level)),
                );
            }
        };
        let baseline: Vec<usize> = case.folds_baseline().then_some(BASELINE).into_iter().collect();
        let mut grouped = baseline.clone();
        for written in case.written() {
            written.expr.visit(&mut |part| {
                if let Expr::Aggregate(side @ Side::Source(_), ..) = part {
                    grouped.push(self.context.table_of(case, side));
                }
            });
        }
        let unit = self.unit.as_ref();
        case.elements.iter().for_each(|list| add(list, None, Level::List, &baseline));
        case.filters().for_each(|filter| add(filter, unit, Level::Filter, &baseline));
        case.by
            .iter()
            .for_each(|by| add(by, unit, Level::Judgement, if unit.is_some() { &baseline } else { &grouped }));
        case.order_by
            .iter()
            .map(|key| &key.written)
            .chain(case.kind.written())
            .for_each(|written| add(written, unit, Level::Judgement, &[]));
        named
    }

    pub fn watches(&self, plan: &mut Plan, arrangement: &Arrangement) -> Vec<Watch> {
        let named = self.named_fields();
        let is_tested = |read: &Read| {
            named.iter().any(|(other, ..)| other.is_tested_for_absence && read.path.is_within(&other.path))
        };
        let mut watches = Vec::new();
        for (read, table, level) in named.iter().filter(|(read, ..)| !is_tested(read)) {
            watches.push(Watch {
                path: read.path.clone(),
                tables: vec![*table],
                probes: vec![plan.probe_path(*table, &read.path)],
                level: *level,
            });
        }
        self.watch_keys(plan, &named, &mut watches);
        if let Arrangement::Pairs { named, .. } = arrangement {
            for path in named {
                // These are looked for in the whole record, which is read anyway, under both of their spellings.
                let ways = [OUTPUT, BASELINE].map(|table| {
                    [path.0.clone(), Path::name(&path.column_name()).0]
                        .map(|steps| plan.probe(table, &Path::default(), &steps))
                });
                watches.push(Watch {
                    path: path.clone(),
                    tables: vec![OUTPUT, BASELINE],
                    probes: ways.concat(),
                    level: Level::Judgement,
                });
            }
        }
        let is_optional = |watch: &Watch| {
            self.context.inputs.table(watch.tables[0]).spec.optional.iter().any(|path| watch.path.is_within(path))
        };
        watches.retain(|watch| !watch.path.0.is_empty() && !is_optional(watch));
        watches
    }

    /// The keys that records are paired and joined by.
    fn watch_keys(&self, plan: &mut Plan, named: &[(Read, usize, Level)], watches: &mut Vec<Watch>) {
        let mut watch = |table: usize, path: &Path, unit: Option<&Read>| {
            let ways = [path.clone()].into_iter().chain(unit.map(|unit| unit.path.join(&path.0)));
            watches.push(Watch {
                path: path.clone(),
                tables: vec![table],
                probes: ways.map(|way| plan.probe_path(table, &way)).collect(),
                level: Level::List,
            });
        };
        let is_multiset = matches!(&self.case.kind, Kind::Unchanged(options) if options.any_order);
        for path in self.context.suite.input.key.iter().filter(|_| self.case.is_paired() && !is_multiset) {
            [OUTPUT, BASELINE].into_iter().for_each(|table| watch(table, path, None));
        }
        let joins = |side: &Side| {
            self.case
                .written()
                .any(|written| written.expr.any(&|part| matches!(part, Expr::Field(field) if field.side == *side)))
        };
        for (_, table, _) in named.iter().filter(|(read, ..)| matches!(read.side, Side::Source(_)) && joins(&read.side))
        {
            self.context.inputs.table(*table).spec.key.iter().for_each(|path| watch(*table, path, None));
            let own = self.context.table_of(self.case, &Side::Own);
            self.context.joins_on(*table).iter().for_each(|path| watch(own, path, self.unit.as_ref()));
        }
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
