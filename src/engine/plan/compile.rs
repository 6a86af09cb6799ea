//! Turns a stream into flows and stages, from its end back to its scans, so that rows carry only what is read later.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use super::stream::{Feed, Lookup, SlotSource, Stream};
use super::{
    Check, End, Exchange, FACT_SLOTS, Filter, Flow, FoldResult, Folding, Grouping, Inlet, Key, LookupJoin, Pairing,
    Pairs, Plan, Reducer, Repeats, ScanFlow, Send, Sequence, Stage, Step,
};
use crate::batch::Slot;
use crate::cases::unchanged::Renamer;
use crate::engine::inputs::BASELINE;
use crate::expr::{Expr, Fact, Op, Transform};
use crate::value::Value;

const PAIR_FACTS: [Fact; 4] = [Fact::InOutput, Fact::InBaseline, Fact::Repeats, Fact::OtherPosition];

pub struct Compiler<'c> {
    pub plan: &'c mut Plan,
    pub case: usize,
    pub slot_sources: &'c [SlotSource],
    pub transform: Option<Arc<dyn Transform>>,
    /// With it, the case sees the baseline's fields under the output's names.
    pub renamer: Option<Arc<Renamer>>,
}

/// The slots that what follows will read.
#[derive(Clone, Default)]
struct Needs {
    slots: BTreeSet<Slot>,
    numeric: BTreeSet<Slot>,
}

/// The part of a flow that is already compiled.
struct Rest {
    steps: VecDeque<Step>,
    end: End,
    needs: Needs,
}

impl Needs {
    fn add<'e>(&mut self, expressions: impl IntoIterator<Item = &'e Expr>) {
        for expr in expressions {
            expr.visit(&mut |part| self.add_slot_of(part));
        }
    }

    fn add_slot_of(&mut self, part: &Expr) {
        if let Expr::Slot(slot) | Expr::NumericSlot(slot) = part {
            self.slots.insert(*slot);
        }
        if let Expr::NumericSlot(slot) = part {
            self.numeric.insert(*slot);
        }
    }

    fn add_filter(&mut self, filter: &Filter) {
        self.add([&filter.condition]);
        self.add(filter.near_misses.iter().map(|counter| &counter.expr));
        self.add_check(filter.on_error.as_ref());
    }

    fn add_check(&mut self, check: Option<&Check>) {
        let Some(check) = check else { return };
        self.add(check.expressions());
        self.slots.extend(check.shown().filter_map(|shown| shown.remark));
    }
}

impl Rest {
    fn new(end: End, needs: Needs) -> Rest {
        Rest { steps: VecDeque::new(), end, needs }
    }

    fn into_flow(self, case: usize) -> Flow {
        Flow { case, steps: self.steps.into(), end: self.end }
    }
}

/// The needed slots that pass through a stage, which leaves out the facts that it states itself.
fn passing(needs: &Needs, facts: &[Fact]) -> Vec<(Slot, Slot)> {
    let is_stated = |slot: Slot| facts.iter().any(|fact| *fact as Slot == slot);
    needs.slots.iter().filter(|slot| !is_stated(**slot)).map(|slot| (*slot, *slot)).collect()
}

impl Compiler<'_> {
    pub fn check(&mut self, rows: Stream, check: Check) {
        let mut needs = Needs::default();
        needs.add_check(Some(&check));
        self.stream(rows, Rest::new(End::Check(check), needs));
    }

    pub fn repeats(&mut self, rows: Stream, key: Vec<Expr>, check: Check) {
        let mut needs = Needs::default();
        needs.add_check(Some(&check));
        let slots = passing(&needs, &[]);
        let (rows, round) = self.send(rows, Key::Values(key), None, slots);
        self.stage(Reducer::Repeats(Repeats { rows, check }), round, Rest::new(End::Nothing, Needs::default()));
    }

    /// Compiles `stream` to feed `rest`, and returns the round in which its rows come.
    fn stream(&mut self, stream: Stream, mut rest: Rest) -> usize {
        let (rows, step) = match stream {
            Stream::Scan(table) => return self.scan(table, rest),
            Stream::Pairs { sides, pairing } => return self.pairs(*sides, pairing, rest),
            Stream::Lookup(lookup) => return self.lookup(*lookup, rest),
            Stream::Sequence { rows, by, order, on_mixed } => return self.sequence(*rows, by, order, on_mixed, rest),
            Stream::Groups { feeds, labels, results } => return self.groups(feeds, labels, results, rest),
            Stream::Mark { rows, slot } => {
                rest.needs.slots.remove(&slot);
                (rows, Step::Compute(slot, Expr::literal(Value::Bool(true))))
            }
            Stream::Select { rows, filter } => {
                rest.needs.numeric.clear();
                rest.needs.add_filter(&filter);
                (rows, Step::Select(filter))
            }
            Stream::Key { rows, guard } => {
                rest.needs.add(guard.parts.iter().map(|part| &part.expr));
                if let Some(filter) = &guard.without_errors {
                    rest.needs.add_filter(filter);
                }
                (rows, Step::Key(guard))
            }
            Stream::Count { rows, counter } => {
                rest.needs.add([&counter.expr]);
                (rows, Step::Count(counter))
            }
            Stream::CountSlices { rows, slicer } => {
                rest.needs.add(&slicer.fields);
                (rows, Step::CountSlices(slicer))
            }
            Stream::Explode { rows, list } => {
                let elements = self.take(&mut rest.needs, |source| {
                    if let SlotSource::Element(path) = source { Some(path.clone()) } else { None }
                });
                let kept = (0..FACT_SLOTS).chain(rest.needs.slots.range(FACT_SLOTS..).copied()).collect();
                rest.needs.add([&list]);
                (rows, Step::Explode { list, elements, kept })
            }
        };
        rest.steps.push_front(step);
        self.stream(*rows, rest)
    }

    /// Takes the slots whose source `pick` accepts out of `needs`.
    fn take<T>(&self, needs: &mut Needs, pick: impl Fn(&SlotSource) -> Option<T>) -> Vec<(Slot, T)> {
        let taken: Vec<_> =
            needs.slots.iter().filter_map(|slot| Some((*slot, pick(&self.slot_sources[*slot])?))).collect();
        for (slot, _) in &taken {
            needs.slots.remove(slot);
        }
        taken
    }

    fn scan(&mut self, table: usize, mut rest: Rest) -> usize {
        let transformed =
            self.take(
                &mut rest.needs,
                |source| if let SlotSource::Transformed(field) = source { Some(*field) } else { None },
            );
        for ((slot, field), transform) in transformed.into_iter().zip(&self.transform) {
            rest.steps.push_front(Step::Compute(slot, Expr::Slot(field).then(Op::Transform(transform.clone()))));
            rest.needs.slots.insert(field);
        }

        let fields =
            self.take(
                &mut rest.needs,
                |source| if let SlotSource::Field(path) = source { Some(path.clone()) } else { None },
            );
        debug_assert!(rest.needs.slots.iter().all(|slot| *slot < FACT_SLOTS), "a slot is read and never filled");
        let scan = match &mut self.plan.prefilter {
            Some(prefilter) if prefilter.serves(self.case) => &mut prefilter.rereads[table],
            _ => &mut self.plan.scans[table],
        };

        let mut columns = Vec::new();
        for (slot, mut path) in fields {
            match self.renamer.clone().filter(|_| table == BASELINE) {
                Some(renamer) if path.0.is_empty() => {
                    rest.steps.push_front(Step::Compute(slot, Expr::Slot(slot).then(Op::Transform(renamer))))
                }
                Some(renamer) => path = renamer.old_path(&path),
                None => {}
            }
            let column = scan.projection.add(&path);
            if rest.needs.numeric.contains(&slot) {
                scan.projection.mark_numeric(column);
            }
            columns.push((slot, column));
        }
        scan.flows.push(ScanFlow { flow: rest.into_flow(self.case), columns, judges_header: false });

        // Scans are the first round.
        0
    }

    fn exchange(&mut self) -> usize {
        self.plan.add_exchange(Exchange { round: 0, is_bulky: self.transform.is_some() })
    }

    /// `slots` pairs the slot that a value arrives in with the slot that it leaves from.
    fn outlet(&mut self, key: Key, order: Option<Vec<(Expr, bool)>>, slots: Vec<(Slot, Slot)>) -> (Inlet, Send, Needs) {
        let exchange = self.exchange();
        let (to, from): (Vec<Slot>, Vec<Slot>) = slots.into_iter().unzip();
        let mut needs = Needs { slots: from.iter().copied().collect(), ..Needs::default() };
        needs.add(order.iter().flatten().map(|(expr, _)| expr));
        if let Key::Values(parts) = &key {
            needs.add(parts);
        }
        (Inlet { exchange, slots: to }, Send { exchange, key, order, slots: from }, needs)
    }

    fn send(
        &mut self,
        rows: Stream,
        key: Key,
        order: Option<Vec<(Expr, bool)>>,
        slots: Vec<(Slot, Slot)>,
    ) -> (Inlet, usize) {
        let (inlet, send, needs) = self.outlet(key, order, slots);
        let round = self.stream(rows, Rest::new(End::Send(send), needs));
        (inlet, round)
    }

    fn stage(&mut self, reducer: Reducer, after_round: usize, rest: Rest) -> usize {
        let round = after_round + 1;
        for exchange in reducer.exchanges() {
            self.plan.exchanges[exchange].round = round;
        }
        self.plan.stages.push(Stage { round, reducer, then: rest.into_flow(self.case) });
        round
    }

    fn pairs(&mut self, sides: [(Stream, Key); 2], pairing: Pairing, mut rest: Rest) -> usize {
        if let Pairing::ByKey(join) = &pairing {
            rest.needs.add_check(Some(&join.on_repeat));
        }
        let old_slots =
            self.take(&mut rest.needs, |source| if let SlotSource::Old(slot) = source { Some(*slot) } else { None });
        let [(new_rows, new_key), (old_rows, old_key)] = sides;
        let (new, new_round) = self.send(new_rows, new_key, None, passing(&rest.needs, &PAIR_FACTS));
        let (old, old_round) = self.send(old_rows, old_key, None, old_slots);
        for side in [&new, &old] {
            self.plan.exchanges[side.exchange].is_bulky = true;
        }
        self.stage(Reducer::Pairs(Pairs { new, old, pairing }), new_round.max(old_round), rest)
    }

    fn lookup(&mut self, lookup: Lookup, mut rest: Rest) -> usize {
        rest.needs.add_check(lookup.join.as_ref().map(|join| &join.on_repeat));
        let joined = self.take(&mut rest.needs, |source| match source {
            SlotSource::Joined(number, slot) if *number == lookup.number => Some(*slot),
            _ => None,
        });
        let absent = joined.iter().map(|(_, from)| lookup.absent_value(*from)).collect();

        let (rows, rows_round) = self.send(lookup.rows, Key::Values(lookup.row_key), None, passing(&rest.needs, &[]));
        let (table, table_round) = self.send(lookup.table, Key::Values(lookup.table_key), None, joined);
        self.stage(
            Reducer::Lookup(LookupJoin { rows, table, absent, join: lookup.join }),
            rows_round.max(table_round),
            rest,
        )
    }

    fn sequence(
        &mut self,
        rows: Stream,
        by: Vec<Expr>,
        order: Vec<(Expr, bool)>,
        on_mixed: Option<Check>,
        mut rest: Rest,
    ) -> usize {
        rest.needs.add_check(on_mixed.as_ref());
        let previous = self
            .take(&mut rest.needs, |source| if let SlotSource::Previous(slot) = source { Some(*slot) } else { None });
        rest.needs.slots.extend(previous.iter().map(|(_, slot)| slot));
        let slots = passing(&rest.needs, &[Fact::FirstInGroup, Fact::LastInGroup]);

        let order_keys = order.len();
        let stays_in_order = by.is_empty() && order.is_empty() && rows.is_in_file_order();
        let (inlet, send, mut needs) = self.outlet(Key::Values(by), Some(order), slots);
        let end = if stays_in_order {
            needs.numeric = rest.needs.numeric.clone();
            // A stream in file order has no stages, so the next number is this stage's.
            End::InOrder { edges: send, stage: self.plan.stages.len() }
        } else {
            needs.numeric.clear();
            End::Send(send)
        };
        let round = self.stream(rows, Rest::new(end, needs));
        self.stage(Reducer::Sequence(Sequence { rows: inlet, previous, order_keys, on_mixed }), round, rest)
    }

    fn groups(&mut self, feeds: Vec<Feed>, labels: Vec<Slot>, results: Vec<FoldResult>, rest: Rest) -> usize {
        let mut grouping = Grouping { feeds: Vec::new(), labels, results };
        let mut round = 0;
        for Feed { rows, by, folds } in feeds {
            let exchange = self.exchange();
            let mut needs = Needs::default();
            needs.add(&by);
            for fold in &folds {
                needs.add(&fold.arguments);
                needs.add(&fold.applies);
                for nulls in &fold.nulls {
                    needs.add(nulls.causes.iter().map(|cause| &cause.expr));
                }
            }

            let kinds = folds.iter().map(|fold| fold.kind).collect();
            grouping.feeds.push((exchange, kinds));

            let end = End::Fold(Folding { exchange, by, folds });
            let feed_round = self.stream(rows, Rest::new(end, needs));
            round = round.max(feed_round);
        }
        self.stage(Reducer::Groups(grouping), round, rest)
    }
}
